#include "scan/spare.h"

#include "core/error.h"

#include <pthread.h>
#include <string.h>

struct fammm_spare {
    const fammm_null *given;
    fammm_scan_test kind;
    double tolerance;
    pthread_mutex_t lock;
    bool is_tried;
    fammm_null null;
    fammm_procedure *procedure; /* may stay NULL */
};

fammm_spare *fammm_spare_new(const fammm_null *null, fammm_scan_test kind, double tolerance)
{
    const fammm_spare spare = {.given = null, .kind = kind, .tolerance = tolerance};
    fammm_spare *self = fammm_duplicate(&spare, 1, sizeof spare);
    if (self)
        self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return self;
}

static void forget(fammm_spare *self)
{
    if (self->procedure)
        self->procedure->free(self->procedure);
    self->procedure = nullptr;
    fammm_null_release(&self->null);
}

void fammm_spare_free(fammm_spare *spare)
{
    if (!spare)
        return;
    forget(spare);
    pthread_mutex_destroy(&spare->lock);
    fammm_free(spare);
}

void fammm_spare_work_release(fammm_spare_work *work)
{
    if (work->tester)
        work->tester->free(work->tester);
    fammm_arena_release(&work->arena);
    *work = (fammm_spare_work){};
}

/* A model that cannot be fitted is no spare, and no error of the scan's. */
static fammm_status make_procedure(fammm_spare *self, fammm_error *err)
{
    fammm_status status = fammm_null_uncentre(self->given, &self->null, err);
    if (status == FAMMM_OK && self->null.fit)
        status =
            fammm_refit_test_new(&self->null, self->kind, self->tolerance, &self->procedure, err);
    if (status != FAMMM_OK)
        forget(self);
    self->is_tried = status != FAMMM_ERR_NO_MEMORY;
    return self->is_tried ? FAMMM_OK : status;
}

static fammm_status start_work(fammm_spare *spare, fammm_spare_work *work, fammm_error *err)
{
    pthread_mutex_lock(&spare->lock);
    fammm_status status = spare->is_tried ? FAMMM_OK : make_procedure(spare, err);
    fammm_procedure *procedure = spare->procedure;
    pthread_mutex_unlock(&spare->lock);
    if (!procedure)
        return status;
    work->listed = fammm_carriers_room(&spare->null.cohort, &work->arena);
    status = work->arena.failed ? fammm_no_memory(err, "a refit")
                                : procedure->start(procedure, 1, &work->tester, err);
    if (status != FAMMM_OK)
        fammm_spare_work_release(work);
    return status;
}

fammm_status fammm_spare_test(fammm_spare *spare, fammm_spare_work *work,
                              const fammm_carriers *variant, fammm_scan_result *result, bool *found,
                              fammm_error *err)
{
    *found = false;
    if (!work->tester)
        FAMMM_TRY(start_work(spare, work, err));
    if (!work->tester)
        return FAMMM_OK;
    fammm_scan_result other = *result;
    FAMMM_TRY(work->tester->test(work->tester, fammm_carriers_list(variant, &work->listed), 1,
                                 &(size_t){0}, &other, err));
    *found = strcmp(other.status, result->status) == 0;
    if (*found)
        *result = other;
    return FAMMM_OK;
}
