/* Null distributions by simulation. Each counts the draws whose statistic reaches the observed
 * one, and draw i depends only on the seed and i. */
#ifndef FAMMM_INFER_SIMULATED_H
#define FAMMM_INFER_SIMULATED_H

#include "fit/fit.h"
#include <fammm/infer.h>

/* How many to draw, and how. */
typedef struct fammm_draws {
    size_t simulations, threads;
    uint64_t seed;
    fammm_progress_fn *progress;
    void *user;
} fammm_draws;

typedef struct fammm_tally {
    size_t draws, reached;
} fammm_tally;

/* Whether the test is the restricted one of a Gaussian model's only variance beside the residual,
 * and small enough for one dense eigendecomposition. */
bool fammm_exact_applies(const fammm_fit *null, const fammm_fit *full, size_t simulations);
FAMMM_NODISCARD fammm_status fammm_exact_tally(const fammm_fit *full, double statistic,
                                               const fammm_draws *options, fammm_tally *tally,
                                               fammm_error *err);

/* `shift` is as in fammm_nesting. */
FAMMM_NODISCARD fammm_status fammm_bootstrap_tally(const fammm_fit *null, const fammm_fit *full,
                                                   double shift, double statistic,
                                                   const fammm_draws *options, fammm_tally *tally,
                                                   fammm_error *err);

#endif
