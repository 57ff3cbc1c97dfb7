/* Two models are comparable if they see the same data, and nested in the mean if the full one's
 * columns span the null's. */
#include "core/error.h"
#include "infer/nesting.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static fammm_status check_observations(const fammm_fit *null, const fammm_fit *full,
                                       fammm_error *err)
{
    const fammm_design *a = null->design, *b = full->design;
    if (a->family != b->family || null->options.method != full->options.method)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "the two fits differ in their family or method, so their likelihoods "
                          "cannot be compared");
    if (a->n != b->n)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "the null model has %zu observations and the full one %zu: fit both to "
                          "the same rows",
                          a->n, b->n);
    for (size_t i = 0; i < a->n; i++) {
        const bool *given[] = {null->cov->is_proband, full->cov->is_proband};
        const char *differs = nullptr;
        if (a->y[i] != b->y[i])
            differs = "response";
        else if (a->family != FAMMM_GAUSSIAN &&
                 fammm_design_weight(a, i) != fammm_design_weight(b, i))
            differs = "weight";
        else if ((given[0] && given[0][i]) != (given[1] && given[1][i]))
            differs = "proband flag";
        if (differs)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "the two models must have the same observations, but the %s of "
                              "number %zu differs",
                              differs, i + 1);
    }
    return FAMMM_OK;
}

/* The usual case, which needs no arithmetic: the null's columns are among the full model's. */
static bool is_subset(const fammm_design *null, const fammm_design *full)
{
    const size_t n = null->n;
    for (size_t i = 0; i < n; i++)
        if (fammm_design_offset(null, i) != fammm_design_offset(full, i))
            return false;
    for (size_t j = 0; j < null->p; j++) {
        size_t k = 0;
        while (k < full->p && memcmp(null->x + j * n, full->x + k * n, n * sizeof *null->x) != 0)
            k++;
        if (k == full->p)
            return false;
    }
    return true;
}

/* `basis` and `own` start as the two X; `column` is scratch. */
static fammm_status check_span(const fammm_design *null, const fammm_design *full, double *basis,
                               double *own, double *column, double *shift, fammm_error *err)
{
    const size_t n = null->n;
    *shift = -fammm_orthonormalise(n, full->p, basis);
    for (size_t j = 0; j <= null->p; j++) {
        for (size_t i = 0; i < n; i++)
            column[i] = j < null->p ? own[i + j * n]
                                    : fammm_design_offset(null, i) - fammm_design_offset(full, i);
        const double length = sqrt(fammm_dot(n, column, column));
        if (fammm_project_out(n, full->p, basis, n, column) > 1e-7 * length)
            return fammm_fail(err, FAMMM_ERR_MODEL,
                              "the models are not nested: the full one lacks the null's %s%s",
                              j < null->p ? "fixed effect " : "offset",
                              j < null->p ? null->names[j] : "");
    }
    *shift += fammm_orthonormalise(n, null->p, own);
    return FAMMM_OK;
}

static fammm_status check_columns(const fammm_design *null, const fammm_design *full, double *shift,
                                  fammm_error *err)
{
    if (is_subset(null, full))
        return FAMMM_OK;
    double *basis = fammm_duplicate(full->x, full->n * full->p, sizeof *basis);
    double *own = fammm_duplicate(null->x, null->n * null->p, sizeof *own);
    double *column = fammm_alloc(null->n, sizeof *column);
    const fammm_status status = basis && own && column
                                    ? check_span(null, full, basis, own, column, shift, err)
                                    : fammm_no_memory(err, "comparing the fixed effects");
    fammm_free(basis);
    fammm_free(own);
    fammm_free(column);
    return status;
}

fammm_status fammm_nest_means(const fammm_fit *null, const fammm_fit *full, fammm_nesting *nesting,
                              fammm_error *err)
{
    double shift = 0.0;
    FAMMM_TRY(check_observations(null, full, err));
    FAMMM_TRY(check_columns(null->design, full->design, &shift, err));
    const bool restricted = full->options.method == FAMMM_METHOD_REML;
    if (restricted && null->design->p != full->design->p)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "REML likelihoods of models with different fixed effects cannot be "
                          "compared: fit both by maximum likelihood (the method ML)");
    nesting->shift = restricted ? shift : 0.0;
    return FAMMM_OK;
}
