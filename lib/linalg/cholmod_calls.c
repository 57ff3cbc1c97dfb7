#include "linalg/cholmod_calls.h"

#include "core/error.h"
#include "fammm_config.h"

bool fammm_supernodal_is_available(void)
{
    return FAMMM_HAVE_CHOLMOD;
}

#if FAMMM_HAVE_CHOLMOD
#include "linalg/blas.h"

#include <dlfcn.h>
#include FAMMM_CHOLMOD_HEADER

/* Silent, and AMD only: METIS reseeds the host's rand() and may exit. */
static void start(cholmod_common *common)
{
    cholmod_l_start(common);
    common->print = 0;
    common->nmethods = 1;
    common->method[0].ordering = CHOLMOD_AMD;
    common->supernodal = CHOLMOD_SUPERNODAL;
    common->quick_return_if_not_posdef = true;
    common->useGPU = 0;
}

static fammm_status finish(cholmod_common *common, fammm_error *err)
{
    const int status = common->status;
    cholmod_l_finish(common);
    if (status == CHOLMOD_OUT_OF_MEMORY || status == CHOLMOD_TOO_LARGE)
        return fammm_no_memory(err, "a sparse factorisation");
    if (status < CHOLMOD_OK)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "CHOLMOD failed with status %d", status);
    return FAMMM_OK;
}

static cholmod_sparse view_pattern(const fammm_analysis *analysis)
{
    return (cholmod_sparse){.nrow = analysis->n,
                            .ncol = analysis->n,
                            .nzmax = analysis->start[analysis->n],
                            .p = analysis->start,
                            .i = analysis->index,
                            .stype = -1,
                            .itype = CHOLMOD_LONG,
                            .xtype = CHOLMOD_PATTERN,
                            .dtype = CHOLMOD_DOUBLE,
                            .sorted = true,
                            .packed = true};
}

fammm_status fammm_cholmod_analyse(fammm_analysis *analysis, fammm_error *err)
{
    cholmod_common common;
    start(&common);
    cholmod_sparse lower = view_pattern(analysis);
    cholmod_factor *symbolic = cholmod_l_analyze(&lower, &common);
    analysis->symbolic = symbolic;
    FAMMM_TRY(finish(&common, err));
    const int64_t *order = symbolic->Perm;
    for (size_t k = 0; k < analysis->n; k++)
        analysis->position[order[k]] = (int32_t)k;
    analysis->n_supernodes = symbolic->nsuper;
    analysis->first = symbolic->super;
    analysis->row_start = symbolic->pi;
    analysis->rows = symbolic->s;
    analysis->value_start = symbolic->px;
    return FAMMM_OK;
}

void fammm_cholmod_release(void *symbolic)
{
    cholmod_common common;
    cholmod_factor *factor = symbolic;
    start(&common);
    cholmod_l_free_factor(&factor, &common);
    cholmod_l_finish(&common);
}

/* CHOLMOD asks OpenMP for four threads, whatever the host allows; with no active level it gets one.
 * The setting belongs to the calling thread. Returns the one that it replaced. */
static int set_openmp_levels(int levels)
{
    int (*get)(void);
    void (*set)(int);
    *(void **)&get = dlsym(RTLD_DEFAULT, "omp_get_max_active_levels");
    *(void **)&set = dlsym(RTLD_DEFAULT, "omp_set_max_active_levels");
    if (!get || !set)
        return levels;
    const int before = get();
    set(levels);
    return before;
}

/* The matrix is already in its order, and a shallow copy of the analysis takes our own values. */
fammm_status fammm_cholmod_factor(fammm_supernodal *factor, bool *is_definite, fammm_error *err)
{
    cholmod_sparse lower = view_pattern(factor->analysis);
    lower.xtype = CHOLMOD_REAL;
    lower.x = factor->values;
    cholmod_factor numeric = *(const cholmod_factor *)factor->analysis->symbolic;
    numeric.xtype = CHOLMOD_REAL;
    numeric.x = factor->l;

    cholmod_common common;
    double shift[2] = {0.0, 0.0};
    start(&common);
    const bool locked = fammm_blas_enter();
    const int levels = set_openmp_levels(0);
    cholmod_l_super_numeric(&lower, nullptr, shift, &numeric, &common);
    set_openmp_levels(levels);
    fammm_blas_leave(locked);
    *is_definite = common.status == CHOLMOD_OK;
    return finish(&common, err);
}

#else

static fammm_status absent(fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                      "the sparse back end needs CHOLMOD, and this build of libfammm lacks it");
}

fammm_status fammm_cholmod_analyse(fammm_analysis *, fammm_error *err)
{
    return absent(err);
}

void fammm_cholmod_release(void *)
{
}

fammm_status fammm_cholmod_factor(fammm_supernodal *, bool *is_definite, fammm_error *err)
{
    *is_definite = false;
    return absent(err);
}

#endif
