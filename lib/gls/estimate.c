#include "gls/estimate.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"
#include "model/design.h"

#include <fammm/gls.h>
#include <string.h>

/* r'P y for r = y - X beta. That equals y'P y, but errors in beta cancel to first order. */
static double weighted_rss(size_t size, size_t p, const double *data,
                           const fammm_estimate *estimate)
{
    enum {
        CHUNK = 512
    };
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

fammm_status fammm_point_start(const fammm_design *design, const fammm_cov *cov,
                               const double *parameters, fammm_point *out, fammm_error *err)
{
    *out = (fammm_point){0};
    if (design->family != FAMMM_GAUSSIAN)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "least squares needs a Gaussian design");
    FAMMM_TRY(fammm_cov_weigh(cov, design, &out->cov, err));
    out->theta = fammm_alloc(cov->n_theta, sizeof *out->theta);
    if (!out->theta)
        return fammm_no_memory(err, "the parameters");
    FAMMM_TRY(fammm_cov_to_theta(out->cov, parameters, out->theta, err));
    return fammm_plan_new(out->cov, FAMMM_BACKEND_AUTO, false, &out->plan, err);
}

void fammm_point_release(fammm_point *point)
{
    fammm_plan_free(point->plan);
    fammm_cov_free(point->cov);
    fammm_free(point->theta);
}

static fammm_status solve_at(const fammm_point *point, const fammm_design *design,
                             fammm_arena *arena, fammm_estimate *estimate, double *logdet,
                             fammm_error *err)
{
    const size_t size = point->plan->size, p = design->p;
    double *data = FAMMM_NEW(arena, double, (p + 1) * size);
    estimate->solved = FAMMM_NEW(arena, double, (p + 1) * size);
    estimate->factor = FAMMM_NEW(arena, double, (p * p));
    estimate->beta_cov = FAMMM_NEW(arena, double, (p * p));
    estimate->beta = FAMMM_NEW(arena, double, p);
    if (arena->failed)
        return fammm_no_memory(err, "a least-squares solve");
    FAMMM_TRY(fammm_gls_load(point->plan, design, p, data, err));
    fammm_solver *solver;
    FAMMM_TRY(fammm_solver_new(point->plan, &solver, err));
    fammm_status status = fammm_solver_factor(solver, point->theta, NULL, logdet, err);
    if (status == FAMMM_OK)
        status = fammm_gls_estimate(solver, size, p, data, estimate, err);
    fammm_solver_free(solver);
    return status;
}

fammm_status fammm_gls_solve(const fammm_design *design, const fammm_cov *cov,
                             const double *parameters, double *beta, double *beta_cov,
                             double *logdet, double *rss, fammm_error *err)
{
    FAMMM_REQUIRE(design, cov, parameters);
    fammm_point point;
    fammm_arena arena = {0};
    fammm_estimate estimate = {0};
    double own_logdet = 0.0;
    fammm_status status = fammm_point_start(design, cov, parameters, &point, err);
    if (status == FAMMM_OK)
        status = solve_at(&point, design, &arena, &estimate, &own_logdet, err);
    if (status == FAMMM_OK) {
        if (beta)
            memcpy(beta, estimate.beta, design->p * sizeof *beta);
        if (beta_cov)
            memcpy(beta_cov, estimate.beta_cov, design->p * design->p * sizeof *beta_cov);
        if (logdet)
            *logdet = own_logdet;
        if (rss)
            *rss = estimate.rss;
    }
    fammm_arena_release(&arena);
    fammm_point_release(&point);
    return status;
}
