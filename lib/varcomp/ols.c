#include "varcomp/ols.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense_thin.h"

/* T = L'^-1 for X'X = L L'. It only has to be invertible and near, so a shift keeps L safe. */
static fammm_status change_columns(const fammm_thin *x, double *factor, fammm_ols *out,
                                   fammm_error *err)
{
    const size_t p = x->p;
    fammm_thin_gram(x, factor);
    for (size_t j = 0; j < p; j++)
        factor[j + j * p] *= 1.0 + 1e-14;
    if (!fammm_cholesky(p, factor, p))
        return fammm_fail(
            err, FAMMM_ERR_DATA,
            "the fixed effects are too nearly collinear, or too large: centre or scale them");
    out->logdet = fammm_cholesky_logdet(p, factor, p);
    fammm_inverse_transposed(p, factor, out->back);
    fammm_thin_times_upper(x, out->back, out->columns);
    return FAMMM_OK;
}

fammm_status fammm_ols_start(const fammm_design *design, fammm_ols *out, fammm_error *err)
{
    const size_t n = design->n, p = design->p;
    *out = (fammm_ols){.n = n, .p = p};
    out->columns = fammm_alloc(n * (p + 1), sizeof(double));
    out->back = fammm_alloc(p * p, sizeof(double));
    out->beta = fammm_alloc(p + p * p, sizeof(double));
    if (!out->columns || !out->back || !out->beta)
        return fammm_no_memory(err, "the fixed effects");
    double *scratch = out->beta + p, *residual = out->columns + n * p;
    fammm_arena arena = {};
    const fammm_thin x = fammm_thin_start(n, p, design->x, &arena);
    const fammm_status status = arena.failed ? fammm_no_memory(err, "the fixed effects")
                                             : change_columns(&x, scratch, out, err);
    fammm_arena_release(&arena);
    FAMMM_TRY(status);
    for (size_t i = 0; i < n; i++)
        residual[i] = design->y[i] - fammm_design_offset(design, i);
    out->total = fammm_dot(n, residual, residual);
    for (int pass = 0; pass < 2; pass++) {
        fammm_ols_remove(out, 1.0, 1, residual, scratch);
        fammm_axpy(p, 1.0, scratch, out->beta);
    }
    return FAMMM_OK;
}

void fammm_ols_release(fammm_ols *ols)
{
    fammm_free(ols->columns);
    fammm_free(ols->back);
    fammm_free(ols->beta);
    *ols = (fammm_ols){};
}

void fammm_ols_remove(const fammm_ols *ols, double part, size_t m, double *v, double *coefficients)
{
    const size_t n = ols->n, p = ols->p;
    fammm_gemm(true, false, p, m, n, 1.0, ols->columns, n, v, n, 0.0, coefficients, p);
    fammm_gemm(false, false, n, m, p, -part, ols->columns, n, coefficients, p, 1.0, v, n);
}

void fammm_ols_undo(const fammm_ols *ols, double *own_beta, double *own_cov, double *beta,
                    double *beta_cov)
{
    const size_t p = ols->p;
    fammm_axpy(p, 1.0, ols->beta, own_beta);
    fammm_gemm(false, false, p, 1, p, 1.0, ols->back, p, own_beta, p, 0.0, beta, p);
    fammm_upper_congruence(p, ols->back, own_cov, beta_cov);
}

fammm_status fammm_ols_spans(const fammm_ols *ols, const double *column, bool *out,
                             fammm_error *err)
{
    double *rest = fammm_alloc(ols->n + ols->p, sizeof *rest);
    if (!rest)
        return fammm_no_memory(err, "the fixed effects");
    for (size_t i = 0; i < ols->n; i++)
        rest[i] = column ? column[i] : 1.0;
    const double before = fammm_dot(ols->n, rest, rest);
    fammm_ols_remove(ols, 1.0, 1, rest, rest + ols->n);
    *out = fammm_dot(ols->n, rest, rest) <= 1e-18 * before;
    fammm_free(rest);
    return FAMMM_OK;
}

fammm_status fammm_design_spans(const fammm_design *design, const double *column, bool *out,
                                fammm_error *err)
{
    fammm_ols ols;
    fammm_status status = fammm_ols_start(design, &ols, err);
    if (status == FAMMM_OK)
        status = fammm_ols_spans(&ols, column, out, err);
    fammm_ols_release(&ols);
    return status;
}
