#include "varcomp/ols.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"

#include <string.h>

/* T = L'^-1 for X'X = L L'. It only has to be invertible and near, so a shift keeps L safe. */
static bool find_change(const fammm_design *design, double *factor, fammm_ols *out)
{
    const size_t n = design->n, p = design->p;
    fammm_syrk(true, p, n, 1.0, design->x, n, 0.0, factor, p);
    for (size_t j = 0; j < p; j++) {
        factor[j + j * p] *= 1.0 + 1e-14;
        out->back[j + j * p] = 1.0;
    }
    if (!fammm_cholesky(p, factor, p))
        return false;
    out->logdet = fammm_cholesky_logdet(p, factor, p);
    fammm_solve_lower(true, p, p, factor, p, out->back, p);
    return true;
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
    if (!find_change(design, scratch, out))
        return fammm_fail(
            err, FAMMM_ERR_DATA,
            "the fixed effects are too nearly collinear, or too large: centre or scale them");
    fammm_times_upper(n, p, design->x, out->back, out->columns);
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
    *ols = (fammm_ols){0};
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
    fammm_gemm(false, false, p, p, p, 1.0, ols->back, p, own_cov, p, 0.0, beta_cov, p);
    memcpy(own_cov, beta_cov, p * p * sizeof *own_cov);
    fammm_gemm(false, true, p, p, p, 1.0, own_cov, p, ols->back, p, 0.0, beta_cov, p);
    fammm_mirror(p, beta_cov, p);
}
