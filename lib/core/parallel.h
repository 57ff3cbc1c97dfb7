/* Running independent tasks on the threads that the host allows. */
#ifndef FAMMM_CORE_PARALLEL_H
#define FAMMM_CORE_PARALLEL_H

#include "core/limits.h"
#include <fammm/status.h>

/* The count that a host's request for threads stands for. */
static inline size_t fammm_threads_allowed(size_t asked)
{
    const size_t most = 1024;
    if (asked == FAMMM_ALL_CORES)
        asked = fammm_available_cores();
    return asked < 1 ? 1 : asked > most ? most : asked;
}

/* `worker` is below the thread count, for indexing scratch; 0 is the caller's thread. */
typedef fammm_status fammm_task_fn(size_t task, size_t worker, void *context, fammm_error *err);

/* Run tasks 0 to count - 1, handed out in order. Stops early on a failure and reports that of the
 * lowest task. `progress`, which may be NULL, is called on the caller's thread. */
FAMMM_NODISCARD fammm_status fammm_parallel_for(size_t count, size_t threads, fammm_task_fn *task,
                                                void *context, fammm_progress_fn *progress,
                                                void *user, fammm_error *err);

#endif
