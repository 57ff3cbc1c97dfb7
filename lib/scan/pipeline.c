#include "scan/pipeline.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/parallel.h"

#include <pthread.h>

typedef struct job {
    bool done;
    fammm_status status;
    fammm_error err;
} job;

/* Jobs are numbered from 0, and drained <= taken <= filled <= drained + slots. */
typedef struct ring {
    const fammm_pipeline *pipeline;
    size_t slots;
    job *jobs;
    size_t drained, taken, filled;
    bool at_end, stopped;
    pthread_mutex_t lock;
    pthread_cond_t job_filled, job_done;
} ring;

size_t fammm_pipeline_slots(size_t threads)
{
    /* Enough for the others to go on while the caller works on a slow job. */
    return threads > 1 ? 2 * threads + 2 : 1;
}

/* These three are called with the lock, and release it while the callback runs. */

static void work_next(ring *self, size_t worker)
{
    const size_t slot = self->taken++ % self->slots;
    job *next = &self->jobs[slot];
    pthread_mutex_unlock(&self->lock);
    if (next->status == FAMMM_OK)
        next->status = self->pipeline->work(self->pipeline->context, slot, worker, &next->err);
    pthread_mutex_lock(&self->lock);
    next->done = true;
    pthread_cond_signal(&self->job_done);
}

static void fill_next(ring *self)
{
    const size_t slot = self->filled % self->slots;
    job *next = &self->jobs[slot];
    bool filled = false;
    pthread_mutex_unlock(&self->lock);
    next->status = self->pipeline->fill(self->pipeline->context, slot, &filled, &next->err);
    pthread_mutex_lock(&self->lock);
    self->at_end = !filled || next->status != FAMMM_OK;
    if (filled || next->status != FAMMM_OK) {
        self->filled++;
        pthread_cond_signal(&self->job_filled);
    }
}

static fammm_status drain_next(ring *self, fammm_error *err)
{
    const size_t slot = self->drained++ % self->slots;
    job *next = &self->jobs[slot];
    next->done = false;
    if (next->status != FAMMM_OK) {
        *err = next->err;
        return next->status;
    }
    pthread_mutex_unlock(&self->lock);
    const fammm_status status = self->pipeline->drain(self->pipeline->context, slot, err);
    pthread_mutex_lock(&self->lock);
    return status;
}

static fammm_status lead(ring *self, fammm_error *err)
{
    fammm_status status = FAMMM_OK;
    while (status == FAMMM_OK && !(self->at_end && self->drained == self->filled)) {
        if (!self->at_end && self->filled < self->drained + self->slots)
            fill_next(self);
        else if (self->jobs[self->drained % self->slots].done)
            status = drain_next(self, err);
        else if (self->taken < self->filled)
            work_next(self, 0);
        else
            pthread_cond_wait(&self->job_done, &self->lock);
    }
    self->stopped = true;
    pthread_cond_broadcast(&self->job_filled);
    return status;
}

static void follow(ring *self, size_t worker)
{
    while (!self->stopped) {
        if (self->taken < self->filled)
            work_next(self, worker);
        else
            pthread_cond_wait(&self->job_filled, &self->lock);
    }
}

/* Each task lasts until the end, so every thread that starts takes exactly one. */
static fammm_status take_part(size_t, size_t worker, void *context, fammm_error *err)
{
    ring *self = context;
    fammm_status status = FAMMM_OK;
    pthread_mutex_lock(&self->lock);
    if (worker == 0)
        status = lead(self, err);
    else
        follow(self, worker);
    pthread_mutex_unlock(&self->lock);
    return status;
}

fammm_status fammm_pipeline_run(const fammm_pipeline *pipeline, fammm_error *err)
{
    ring self = {.pipeline = pipeline,
                 .slots = fammm_pipeline_slots(pipeline->threads),
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .job_filled = PTHREAD_COND_INITIALIZER,
                 .job_done = PTHREAD_COND_INITIALIZER};
    self.jobs = fammm_alloc(self.slots, sizeof *self.jobs);
    if (!self.jobs)
        return fammm_no_memory(err, "threads");
    const fammm_status status = fammm_parallel_for(pipeline->threads, pipeline->threads, take_part,
                                                   &self, nullptr, nullptr, err);
    pthread_cond_destroy(&self.job_filled);
    pthread_cond_destroy(&self.job_done);
    pthread_mutex_destroy(&self.lock);
    fammm_free(self.jobs);
    return status;
}
