#include "fit/solution.h"

#include "core/error.h"
#include "linalg/dense.h"
#include <fammm/predict.h>

#include <math.h>

fammm_status fammm_add_terms(const fammm_fit *fit, size_t count, const double *x, double *y,
                             fammm_error *err)
{
    const fammm_cov *cov = fit->cov;
    fammm_kernel *kernels = fammm_kernels_new(cov, cov->n_terms);
    double *product = fammm_alloc(cov->n, sizeof *product);
    fammm_status status = kernels && product ? FAMMM_OK : fammm_no_memory(err, "a prediction");
    if (status == FAMMM_OK)
        fammm_cov_kernels(cov, fit->theta, kernels);
    for (size_t t = 0; status == FAMMM_OK && t < count; t++) {
        status = fammm_kernel_multiply(&cov->terms[t], &kernels[t], cov->n, 1, x, product, err);
        fammm_axpy(cov->n, 1.0, product, y);
    }
    fammm_free(kernels);
    fammm_free(product);
    return status;
}

static fammm_status start_mean(const fammm_fit *fit, fammm_solution *out, fammm_error *err)
{
    const fammm_design *design = fit->design;
    *out = (fammm_solution){.mean = fammm_alloc(2 * design->n, sizeof *out->mean)};
    if (!out->mean)
        return fammm_no_memory(err, "a prediction");
    for (size_t j = 0; j < design->p; j++)
        fammm_axpy(design->n, fit->beta[j], design->x + j * design->n, out->mean);
    return FAMMM_OK;
}

fammm_status fammm_solution_start(const fammm_fit *fit, fammm_solution *out, fammm_error *err)
{
    const fammm_design *design = fit->design;
    double logdet;
    FAMMM_TRY(start_mean(fit, out, err));
    if (fit->cov->is_proband)
        FAMMM_TRY(
            fammm_plan_unconditional(fit->cov, 0, nullptr, &out->own_cov, &out->own_plan, err));

    out->solved = out->mean + design->n;
    for (size_t i = 0; i < design->n; i++) {
        const double y = design->y[i] - fammm_design_offset(design, i);
        out->solved[i] = (fit->working_y ? fit->working_y[i] : y) - out->mean[i];
    }
    FAMMM_TRY(fammm_solver_new(out->own_plan ? out->own_plan : fit->plan, &out->solver, err));
    FAMMM_TRY(fammm_solver_factor(out->solver, fit->theta, fit->working_variance, &logdet, err));
    return fammm_solver_solve_rows(out->solver, 1, out->solved, err);
}

void fammm_solution_release(fammm_solution *solution)
{
    fammm_solver_free(solution->solver);
    fammm_plan_free(solution->own_plan);
    fammm_cov_free(solution->own_cov);
    fammm_free(solution->mean);
}

static double inverse_link(fammm_family family, double eta)
{
    if (family == FAMMM_BINOMIAL)
        return 1.0 / (1.0 + exp(-eta));
    return family == FAMMM_POISSON ? exp(eta) : eta;
}

fammm_status fammm_fit_predict(const fammm_fit *fit, bool conditional, double *fitted,
                               double *residuals, fammm_error *err)
{
    FAMMM_REQUIRE(fit);
    const fammm_design *design = fit->design;
    fammm_solution solution;
    fammm_status status =
        conditional ? fammm_solution_start(fit, &solution, err) : start_mean(fit, &solution, err);
    if (status == FAMMM_OK && conditional)
        status = fammm_add_terms(fit, fammm_cov_random_count(fit->cov), solution.solved,
                                 solution.mean, err);
    for (size_t i = 0; status == FAMMM_OK && i < design->n; i++) {
        const double offset = fammm_design_offset(design, i);
        const double mean = inverse_link(design->family, solution.mean[i] + offset);
        if (fitted)
            fitted[i] = mean;
        if (residuals)
            residuals[i] = design->y[i] - mean;
    }
    fammm_solution_release(&solution);
    return status;
}
