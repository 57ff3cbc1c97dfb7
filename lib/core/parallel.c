#include "core/parallel.h"

#include "core/alloc.h"
#include "core/error.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct job {
    size_t count;
    fammm_task_fn *task;
    void *context;
    fammm_progress_fn *progress;
    void *user;
    atomic_size_t next, done;
    atomic_bool stop;
} job;

typedef struct worker {
    job *job;
    size_t index, last_task;
    pthread_t thread;
    fammm_status status;
    fammm_error err;
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    job *shared = self->job;
    while (!atomic_load(&shared->stop)) {
        self->last_task = atomic_fetch_add(&shared->next, 1);
        if (self->last_task >= shared->count)
            break;
        self->status = shared->task(self->last_task, self->index, shared->context, &self->err);
        const size_t done = atomic_fetch_add(&shared->done, 1) + 1;
        if (self->status == FAMMM_OK && self->index == 0 && shared->progress &&
            shared->progress(done, shared->count, shared->user))
            self->status = fammm_fail(&self->err, FAMMM_ERR_CANCELLED, "cancelled");
        if (self->status != FAMMM_OK)
            atomic_store(&shared->stop, true);
    }
    return nullptr;
}

fammm_status fammm_parallel_for(size_t count, size_t threads, fammm_task_fn *task, void *context,
                                fammm_progress_fn *progress, void *user, fammm_error *err)
{
    job shared = {
        .count = count, .task = task, .context = context, .progress = progress, .user = user};
    worker *workers = fammm_alloc(threads ? threads : 1, sizeof *workers);
    if (!workers)
        return fammm_no_memory(err, "threads");
    /* A thread that cannot start leaves its share to the others. */
    size_t started = 1;
    for (; started < threads && started < count; started++) {
        workers[started] = (worker){.job = &shared, .index = started};
        if (pthread_create(&workers[started].thread, nullptr, work, &workers[started]) != 0)
            break;
    }
    workers[0].job = &shared;
    work(&workers[0]);

    const worker *failed = nullptr;
    for (size_t w = 0; w < started; w++) {
        if (w > 0)
            pthread_join(workers[w].thread, nullptr);
        if (workers[w].status != FAMMM_OK && (!failed || workers[w].last_task < failed->last_task))
            failed = &workers[w];
    }
    const fammm_status status = failed ? failed->status : FAMMM_OK;
    if (failed && err)
        *err = failed->err;
    fammm_free(workers);
    return status;
}
