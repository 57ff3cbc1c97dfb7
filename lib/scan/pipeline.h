/* A stream of jobs: filled and drained in order on the caller's thread, and worked on by any. */
#ifndef FAMMM_SCAN_PIPELINE_H
#define FAMMM_SCAN_PIPELINE_H

#include <fammm/status.h>

/* A job lives in a slot from its `fill` to its `drain`. */
typedef struct fammm_pipeline {
    size_t threads;
    void *context;
    /* Sets `filled` to false at the end of the stream. */
    fammm_status (*fill)(void *context, size_t slot, bool *filled, fammm_error *err);
    /* `worker` is below `threads`. */
    fammm_status (*work)(void *context, size_t slot, size_t worker, fammm_error *err);
    fammm_status (*drain)(void *context, size_t slot, fammm_error *err);
} fammm_pipeline;

/* How many slots the callbacks must provide. */
size_t fammm_pipeline_slots(size_t threads);
/* Every job before the first that fails is drained, whatever the thread count. */
FAMMM_NODISCARD fammm_status fammm_pipeline_run(const fammm_pipeline *pipeline, fammm_error *err);

#endif
