#include "gls/point.h"

#include "core/alloc.h"
#include "core/error.h"
#include "gls/estimate.h"
#include "model/design.h"

#include <fammm/gls.h>
#include <string.h>

fammm_status fammm_point_start(const fammm_design *design, const fammm_cov *cov,
                               const double *parameters, fammm_point *out, fammm_error *err)
{
    *out = (fammm_point){};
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
    fammm_status status = fammm_solver_factor(solver, point->theta, nullptr, logdet, err);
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
    fammm_arena arena = {};
    fammm_estimate estimate = {};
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
