/* Inside the options of comparisons and intervals. */
#ifndef FAMMM_INFER_OPTIONS_H
#define FAMMM_INFER_OPTIONS_H

#include <fammm/infer.h>

struct fammm_infer_options {
    double level;
    size_t simulations, threads;
    uint64_t seed;
    fammm_progress_fn *progress;
    void *user;
};

/* A copy, or the defaults for NULL. */
fammm_infer_options fammm_infer_options_or_defaults(const fammm_infer_options *options);

#endif
