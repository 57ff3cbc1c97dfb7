/* The front of every back end: checks, and the operations that follow from the others. */
#include "gls/backend.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"

#include <string.h>

fammm_status fammm_plan_with(const fammm_backend_ops *ops, const fammm_cov *cov, bool with_diagonal,
                             fammm_plan **out, fammm_error *err)
{
    *out = nullptr;
    fammm_plan *plan = nullptr;
    const fammm_status status = ops->plan_new(cov, with_diagonal, &plan, err);
    if (status != FAMMM_OK) {
        if (plan)
            ops->plan_free(plan);
        return status;
    }
    plan->ops = ops;
    plan->cov = cov;
    plan->backend = ops->backend;
    plan->is_blockwise = ops->backend == FAMMM_BACKEND_BLOCKS;
    plan->is_rotated = ops->backend == FAMMM_BACKEND_SPECTRAL;
    plan->size = plan->size ? plan->size : cov->n;
    plan->n_obs = cov->n;
    *out = plan;
    return FAMMM_OK;
}

fammm_status fammm_plan_new(const fammm_cov *cov, fammm_backend backend, bool with_diagonal,
                            fammm_plan **out, fammm_error *err)
{
    *out = nullptr;
    if (cov->is_proband)
        return fammm_proband_plan_new(cov, backend, with_diagonal, out, err);
    return fammm_plan_choose(cov, backend, with_diagonal, out, err);
}

fammm_status fammm_plan_new_blockwise(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                      fammm_error *err)
{
    return fammm_plan_new(cov, FAMMM_BACKEND_BLOCKS, with_diagonal, out, err);
}

void fammm_plan_free(fammm_plan *plan)
{
    if (plan)
        plan->ops->plan_free(plan);
}

fammm_status fammm_plan_enter(const fammm_plan *plan, size_t m, const double *rows, double *basis,
                              fammm_error *err)
{
    if (plan->ops->enter)
        return plan->ops->enter(plan, m, rows, basis, err);
    memcpy(basis, rows, plan->size * m * sizeof *basis);
    return FAMMM_OK;
}

fammm_status fammm_plan_enter_roughly(const fammm_plan *plan, size_t m, const double *rows,
                                      double *basis, fammm_error *err)
{
    if (plan->ops->enter_roughly)
        return plan->ops->enter_roughly(plan, m, rows, basis, err);
    return fammm_plan_enter(plan, m, rows, basis, err);
}

fammm_status fammm_plan_leave(const fammm_plan *plan, size_t m, const double *basis, double *rows,
                              fammm_error *err)
{
    if (plan->ops->leave)
        return plan->ops->leave(plan, m, basis, rows, err);
    memcpy(rows, basis, plan->size * m * sizeof *rows);
    return FAMMM_OK;
}

fammm_status fammm_solver_new(const fammm_plan *plan, fammm_solver **out, fammm_error *err)
{
    *out = nullptr;
    fammm_solver *solver = nullptr;
    fammm_status status = plan->ops->solver_new(plan, &solver, err);
    if (solver)
        solver->plan = plan;
    if (solver && status == FAMMM_OK) {
        solver->kernels = fammm_kernels_new(plan->cov, plan->cov->n_terms);
        if (!solver->kernels)
            status = fammm_no_memory(err, "the solver");
    }
    if (status == FAMMM_OK)
        *out = solver;
    else
        fammm_solver_free(solver);
    return status;
}

void fammm_solver_free(fammm_solver *solver)
{
    if (!solver)
        return;
    fammm_free(solver->kernels);
    fammm_free(solver->scratch.values);
    fammm_free(solver->levels.values);
    solver->plan->ops->solver_free(solver);
}

fammm_status fammm_solver_factor(fammm_solver *solver, const double *theta, const double *diagonal,
                                 double *logdet, fammm_error *err)
{
    const fammm_cov *cov = solver->plan->cov;
    solver->is_factored = false;
    if (!fammm_is_finite(cov->n_theta, theta) || (diagonal && !fammm_is_finite(cov->n, diagonal)))
        return fammm_not_positive_definite(err);
    fammm_cov_kernels(cov, theta, solver->kernels);
    FAMMM_TRY(solver->plan->ops->factor(solver, theta, diagonal, logdet, err));
    solver->is_factored = true;
    return FAMMM_OK;
}

static fammm_status require_factor(const fammm_solver *solver, fammm_error *err)
{
    if (solver->is_factored)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the covariance matrix has not been factored");
}

fammm_status fammm_solver_solve(fammm_solver *solver, size_t m, const double *x, double *out,
                                fammm_error *err)
{
    FAMMM_TRY(require_factor(solver, err));
    return solver->plan->ops->solve(solver, m, x, out, err);
}

fammm_status fammm_solver_solve_rows(fammm_solver *solver, size_t m, double *x, fammm_error *err)
{
    const fammm_plan *plan = solver->plan;
    double *entered = fammm_alloc_aligned(2 * m * plan->size, sizeof *entered);
    if (!entered)
        return fammm_no_memory(err, "a solve");
    double *solved = entered + m * plan->size;
    fammm_status status = fammm_plan_enter(plan, m, x, entered, err);
    if (status == FAMMM_OK)
        status = fammm_solver_solve(solver, m, entered, solved, err);
    if (status == FAMMM_OK)
        status = fammm_plan_leave(plan, m, solved, x, err);
    fammm_free(entered);
    return status;
}

fammm_status fammm_solver_apply(fammm_solver *solver, const fammm_kernel *kernel, size_t m,
                                const double *u, double *out, fammm_error *err)
{
    const fammm_plan *plan = solver->plan;
    if (plan->ops->apply)
        return plan->ops->apply(solver, kernel, m, u, out, err);
    return fammm_kernel_multiply_in(&solver->levels, &plan->cov->terms[kernel->term], kernel,
                                    plan->size, m, u, out, err);
}

/* In the rows' basis, each run of kernels from one term shares a pass over the rows. */
static fammm_status quadratics_by_term(fammm_solver *solver, size_t count,
                                       const fammm_kernel *kernels, size_t m, const double *u,
                                       double *out, fammm_error *err)
{
    const fammm_cov *cov = solver->plan->cov;
    for (size_t first = 0, last = 0; first < count; first = last) {
        while (last < count && kernels[last].term == kernels[first].term)
            last++;
        FAMMM_TRY(fammm_kernel_quadratics(&solver->levels, &cov->terms[kernels[first].term],
                                          last - first, kernels + first, cov->n, m, u,
                                          out + first * m, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_solver_quadratics(fammm_solver *solver, size_t count,
                                     const fammm_kernel *kernels, size_t m, const double *u,
                                     double *out, fammm_error *err)
{
    if (solver->plan->ops->quadratics)
        return solver->plan->ops->quadratics(solver, count, kernels, m, u, out, err);
    if (!solver->plan->ops->apply)
        return quadratics_by_term(solver, count, kernels, m, u, out, err);
    const size_t size = solver->plan->size, step = fammm_columns_at_once(size, m);
    FAMMM_TRY(fammm_workspace_fit(&solver->scratch, size * step, err));
    for (size_t first = 0; first < m; first += step) {
        const size_t width = m - first < step ? m - first : step;
        const double *part = u + first * size;
        for (size_t k = 0; k < count; k++) {
            FAMMM_TRY(
                fammm_solver_apply(solver, &kernels[k], width, part, solver->scratch.values, err));
            for (size_t j = 0; j < width; j++)
                out[first + j + k * m] =
                    fammm_dot(size, part + j * size, solver->scratch.values + j * size);
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_solver_traces(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                 double *out, fammm_error *err)
{
    FAMMM_TRY(require_factor(solver, err));
    return solver->plan->ops->traces(solver, count, kernels, out, err);
}

fammm_status fammm_solver_trace_products(fammm_solver *solver, size_t count,
                                         const fammm_kernel *kernels, double *out, fammm_error *err)
{
    FAMMM_TRY(require_factor(solver, err));
    return solver->plan->ops->trace_products(solver, count, kernels, out, err);
}

fammm_status fammm_solver_inverse_diagonal(fammm_solver *solver, double *out, fammm_error *err)
{
    FAMMM_TRY(require_factor(solver, err));
    return solver->plan->ops->inverse_diagonal(solver, out, err);
}

fammm_status fammm_solver_conditional_variances(fammm_solver *solver, size_t term, double *out,
                                                fammm_error *err)
{
    FAMMM_TRY(require_factor(solver, err));
    const fammm_cov *cov = solver->plan->cov;
    if (term >= cov->n_terms || cov->terms[term].time)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "term %zu has no coefficients to predict", term);
    if (solver->plan->ops->conditional_variances)
        return solver->plan->ops->conditional_variances(solver, term, out, err);
    return fammm_conditional_variances_by_solves(solver, term, out, err);
}
