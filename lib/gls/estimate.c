#include "gls/estimate.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"
#include "model/design.h"

#include <string.h>

/* r'P y for r = y - X beta. That equals y'P y, but errors in beta cancel to first order. */
static double weighted_rss(size_t size, size_t p, const double *data,
                           const fammm_estimate *estimate)
{
    constexpr int CHUNK = 512;
    double sum = 0.0, residual[CHUNK];
    for (size_t first = 0; first < size; first += CHUNK) {
        const size_t count = size - first < CHUNK ? size - first : CHUNK;
        memcpy(residual, data + p * size + first, count * sizeof *residual);
        for (size_t j = 0; j < p; j++)
            fammm_axpy(count, -estimate->beta[j], data + j * size + first, residual);
        sum += fammm_dot(count, residual, estimate->solved + p * size + first);
    }
    return sum;
}

fammm_status fammm_gls_estimate(fammm_solver *solver, size_t size, size_t p, const double *data,
                                fammm_estimate *out, fammm_error *err)
{
    double *py = out->solved + p * size;
    FAMMM_TRY(fammm_solver_solve(solver, p + 1, data, out->solved, err));
    fammm_lower_product(p, size, 1.0, data, out->solved, 0.0, out->factor);
    fammm_gemm(true, false, p, 1, size, 1.0, data, size, py, size, 0.0, out->beta, p);
    if (!fammm_cholesky(p, out->factor, p))
        return fammm_fail(err, FAMMM_ERR_NOT_POSITIVE_DEFINITE,
                          "the fixed effects are collinear under this covariance matrix");
    fammm_cholesky_solve(p, 1, out->factor, p, out->beta, p);
    memcpy(out->beta_cov, out->factor, p * p * sizeof *out->factor);
    fammm_cholesky_invert(p, out->beta_cov, p);
    fammm_gemm(false, false, size, 1, p, -1.0, out->solved, size, out->beta, p, 1.0, py, size);
    out->rss = weighted_rss(size, p, data, out);
    return FAMMM_OK;
}

fammm_status fammm_gls_load(const fammm_plan *plan, const fammm_design *design, size_t p,
                            double *data, fammm_error *err)
{
    FAMMM_TRY(fammm_plan_enter(plan, design->p, design->x, data, err));
    double *y = fammm_duplicate(design->y, design->n, sizeof *y);
    if (!y)
        return fammm_no_memory(err, "the response");
    if (design->offset)
        fammm_axpy(design->n, -1.0, design->offset, y);
    const fammm_status status = fammm_plan_enter(plan, 1, y, data + p * plan->size, err);
    fammm_free(y);
    return status;
}
