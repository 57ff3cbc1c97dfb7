/* The fit: resolve the model, check it, find a start, climb, and describe the result. */
#include "fit/fit.h"

#include "core/error.h"
#include "fit/attempt.h"
#include "fit/family.h"
#include "fit/glmm.h"
#include "fit/pilot.h"
#include "fit/spike.h"
#include "linalg/dense.h"
#include "varcomp/identify.h"
#include "varcomp/likelihood.h"

#include <math.h>

/* IGLS is taken as published for this long; a slower search then gets secant updates. */
static constexpr int PLAIN_IGLS_ITERATIONS = 10;

static bool is_gaussian(const fammm_fit *fit)
{
    return fit->design->family == FAMMM_GAUSSIAN;
}

static fammm_status choose_method(fammm_fit *fit, fammm_error *err)
{
    fammm_method *method = &fit->options.method;
    if (*method > FAMMM_METHOD_EP || fit->options.algorithm > FAMMM_ALGORITHM_IGLS ||
        fit->options.backend > FAMMM_BACKEND_SPARSE)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the method, algorithm or back end is unknown");
    if (!is_gaussian(fit))
        return fammm_glmm_choose(fit->design, method, err);
    if (*method == FAMMM_METHOD_DEFAULT)
        *method = FAMMM_METHOD_REML;
    if (*method != FAMMM_METHOD_REML && *method != FAMMM_METHOD_ML)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "a Gaussian trait needs no approximation: it is fitted by REML or ML");
    return FAMMM_OK;
}

fammm_status fammm_fit_start(const fammm_design *design, const fammm_cov *cov,
                             const fammm_fit_options *options, fammm_fit **out, fammm_error *err)
{
    fammm_fit *fit = *out = fammm_alloc(1, sizeof *fit);
    if (!fit)
        return fammm_no_memory(err, "a fit");
    fit->options = *options;
    fit->options.progress = nullptr;
    fit->options.user = nullptr;
    fit->options.start = nullptr;
    FAMMM_TRY(fammm_cov_resolve(cov, design, &fit->cov, err));
    FAMMM_TRY(fammm_design_copy(design, 0, nullptr, &fit->design, err));
    FAMMM_TRY(fammm_design_drop_aliased(fit->design, err));
    FAMMM_TRY(choose_method(fit, err));
    FAMMM_TRY(fammm_quantities_new(fit->cov, fammm_family_link_variance(fit->design),
                                   &fit->quantities, err));
    FAMMM_TRY(fammm_space_new(fit->cov, fit->quantities, FAMMM_NONE, 0.0, &fit->space, err));

    const size_t n = fit->cov->n_theta, p = fit->design->p;
    const size_t count = fammm_quantities_count(fit->quantities);
    fit->theta = fammm_alloc(n, sizeof *fit->theta);
    fit->information = fammm_alloc(n * n, sizeof *fit->information);
    fit->beta = fammm_alloc(p, sizeof *fit->beta);
    fit->beta_cov = fammm_alloc(p * p, sizeof *fit->beta_cov);
    fit->estimate = fammm_alloc(count, sizeof *fit->estimate);
    fit->se = fammm_alloc(count, sizeof *fit->se);
    fit->state = fammm_alloc(count, sizeof *fit->state);
    if (!fit->theta || !fit->information || !fit->beta || !fit->beta_cov || !fit->estimate ||
        !fit->se || !fit->state)
        return fammm_no_memory(err, "a fit");
    FAMMM_TRY(fammm_notes_extend(&fit->notes, &fit->design->notes, err));
    return fammm_notes_extend(&fit->notes, &fit->cov->notes, err);
}

/* The likelihood of the least-squares residual on orthonormal columns, which is the same. */
static fammm_status gaussian_objective(const fammm_fit *fit, const fammm_ols *ols,
                                       fammm_objective **out, fammm_error *err)
{
    const bool restricted = fit->options.method == FAMMM_METHOD_REML;
    fammm_likelihood *likelihood;
    FAMMM_TRY(fammm_likelihood_new(fit->plan, ols->p, restricted, &likelihood, err));
    *out = &likelihood->objective;
    likelihood->constant = restricted ? -0.5 * ols->logdet : 0.0;
    return fammm_plan_enter(fit->plan, ols->p + 1, ols->columns, likelihood->data, err);
}

fammm_status fammm_fit_objective(const fammm_fit *fit, fammm_objective **out, fammm_error *err)
{
    *out = nullptr;
    if (!is_gaussian(fit))
        return fammm_glmm_objective(fit, out, err);
    fammm_ols ols;
    fammm_status status = fammm_ols_start(fit->design, &ols, err);
    if (status == FAMMM_OK)
        status = gaussian_objective(fit, &ols, out, err);
    fammm_ols_release(&ols);
    if (status != FAMMM_OK && *out) {
        (*out)->free(*out);
        *out = nullptr;
    }
    return status;
}

fammm_design fammm_fit_working_design(const fammm_fit *fit)
{
    fammm_design working = *fit->design;
    if (fit->working_y) {
        working.y = fit->working_y;
        working.offset = nullptr;
    }
    return working;
}

fammm_status fammm_fit_likelihood(const fammm_fit *fit, fammm_likelihood **out, fammm_error *err)
{
    const fammm_design working = fammm_fit_working_design(fit);
    FAMMM_TRY(fammm_likelihood_new(fit->plan, working.p, fit->options.method == FAMMM_METHOD_REML,
                                   out, err));
    (*out)->diagonal = fit->working_variance;
    double loglik;
    fammm_status status = fammm_likelihood_load(*out, &working, err);
    if (status == FAMMM_OK)
        status = (*out)->objective.value(&(*out)->objective, fit->theta, &loglik, err);
    if (status != FAMMM_OK) {
        fammm_likelihood_free(*out);
        *out = nullptr;
    }
    return status;
}

static fammm_status check_response(const fammm_fit *fit, const fammm_ols *ols, fammm_error *err)
{
    const size_t rows = ols->n - fammm_cov_probands(fit->cov, nullptr);
    const bool estimates_variance = is_gaussian(fit) && fit->space->n_variables > 0;
    if (rows < ols->p + estimates_variance)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "%zu observations are too few for %zu fixed effects and a variance", rows,
                          ols->p);
    if (!estimates_variance)
        return FAMMM_OK;
    const double *residual = ols->columns + ols->n * ols->p;
    const double left = fammm_dot(ols->n, residual, residual);
    if (isfinite(left) && left <= 1e-27 * ols->total)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "the response is constant, or the fixed effects explain it exactly: no "
                          "variance is left to estimate");
    /* The information is in the variance's units to the power -2, and its products to -4. */
    if (!(left / (double)ols->n > 1e-60 && left / (double)ols->n < 1e60))
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "the response varies on a scale outside 1e-30 to 1e30: change its unit");
    return FAMMM_OK;
}

static fammm_status judge_maximum(const fammm_attempt *self, fammm_error *err)
{
    static const char SPIKE[] =
        "the ML likelihood rises as the residual variance falls to 0, only because a matrix is "
        "centred on these people, and it has no other maximum: fit by REML, and scan by the Wald "
        "test";
    fammm_fit *fit = self->fit;
    if (self->is_spike && !fit->converged && fit->iterations < fit->options.max_iterations)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "%s", SPIKE);
    if (self->is_spike)
        return fammm_notes_add(&fit->notes, err, "%s", SPIKE);
    if (!self->is_local)
        return FAMMM_OK;
    return fammm_notes_add(&fit->notes, err,
                           "this is the highest regular maximum: the likelihood rises higher only "
                           "as the covariance matrix becomes singular");
}

static fammm_status estimate(fammm_attempt *self, fammm_ols *ols, const fammm_fit_options *options,
                             fammm_error *err)
{
    fammm_fit *fit = self->fit;
    FAMMM_TRY(fammm_ols_start(fit->design, ols, err));
    FAMMM_TRY(check_response(fit, ols, err));
    self->guess = fammm_usual_guess(is_gaussian(fit) ? ols->columns + ols->n * ols->p : nullptr);
    FAMMM_TRY(fammm_start_values(fit->space, &self->guess, fit->theta, err));
    FAMMM_TRY(fammm_check_identifiable(fit->space, fit->theta, ols,
                                       fammm_family_is_binary(fit->design), err));
    FAMMM_TRY(fammm_fit_pilot(fit, options, &self->pilot, err));
    FAMMM_TRY(fammm_plan_new(fit->cov, options->backend, !is_gaussian(fit), &fit->plan, err));
    FAMMM_TRY(is_gaussian(fit) ? gaussian_objective(fit, ols, &self->objective, err)
                               : fammm_glmm_objective(fit, &self->objective, err));
    if (is_gaussian(fit) && options->algorithm == FAMMM_ALGORITHM_IGLS)
        ((fammm_likelihood *)self->objective)->information = FAMMM_INFORMATION_EXPECTED;
    self->search = (fammm_search){
        .max_iterations = options->max_iterations,
        /* A sum over very many rows cannot show a smaller gain than its rounding. */
        .tolerance = fmax(FAMMM_FIT_TOLERANCE, fmin(1e-8, 2e-14 * (double)fit->cov->n)),
        .plain_iterations = options->algorithm == FAMMM_ALGORITHM_IGLS ? PLAIN_IGLS_ITERATIONS : 0,
        .progress = options->progress,
        .user = options->user,
        .information = fit->information,
    };
    self->shuns_spike = true;
    FAMMM_TRY(fammm_attempt_climb(self, self->pilot ? self->pilot->theta : options->start, err));
    if (!is_gaussian(fit))
        return fammm_glmm_finish(self->objective, fit, err);
    const fammm_likelihood *likelihood = (fammm_likelihood *)self->objective;
    fammm_ols_undo(ols, likelihood->beta, likelihood->beta_cov, fit->beta, fit->beta_cov);
    return FAMMM_OK;
}

/* Free `self->fit` on failure too. */
static fammm_status fit_once(const fammm_design *design, const fammm_cov *cov,
                             const fammm_fit_options *options, fammm_attempt *self,
                             fammm_error *err)
{
    fammm_ols ols = {};
    *self = (fammm_attempt){};
    fammm_status status = fammm_fit_start(design, cov, options, &self->fit, err);
    if (status == FAMMM_OK)
        status = estimate(self, &ols, options, err);
    if (self->objective)
        self->objective->free(self->objective);
    fammm_fit_free(self->pilot);
    fammm_ols_release(&ols);
    return status;
}

/* Where a search ends at a centred matrix's singularity, rounding decides what it reports. */
static fammm_status avoid_singularity(const fammm_design *design, fammm_fit_options options,
                                      fammm_attempt *self, fammm_error *err)
{
    bool is_there = self->is_spike;
    if (self->fit->options.method == FAMMM_METHOD_REML)
        FAMMM_TRY(
            fammm_is_singular_along_intercept(self->fit->cov, self->fit->theta, &is_there, err));
    fammm_cov *shifted = nullptr;
    fammm_status status = is_there ? fammm_uncentre(self->fit, &shifted, err) : FAMMM_OK;
    if (status == FAMMM_OK && shifted)
        status = fammm_notes_add(&shifted->notes, err,
                                 "a constant was added to all entries of a matrix that is centred "
                                 "on these people, since the fit has no regular maximum without");
    if (status == FAMMM_OK && shifted) {
        fammm_fit_free(self->fit);
        options.start = nullptr;
        status = fit_once(design, shifted, &options, self, err);
    }
    fammm_cov_free(shifted);
    return status;
}

fammm_status fammm_fit_new(const fammm_design *design, const fammm_cov *cov,
                           const fammm_fit_options *options, fammm_fit **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(design, cov);
    const fammm_fit_options chosen = options ? *options : fammm_fit_defaults();
    fammm_attempt self;
    fammm_status status = fit_once(design, cov, &chosen, &self, err);
    if (status == FAMMM_OK)
        status = avoid_singularity(design, chosen, &self, err);
    if (status == FAMMM_OK)
        status = judge_maximum(&self, err);
    if (status == FAMMM_OK)
        status = fammm_fit_describe(self.fit, err);
    if (status == FAMMM_OK)
        *out = self.fit;
    else
        fammm_fit_free(self.fit);
    return status;
}

void fammm_fit_free(fammm_fit *fit)
{
    if (!fit)
        return;
    fammm_plan_free(fit->plan);
    fammm_space_free(fit->space);
    fammm_quantities_free(fit->quantities);
    fammm_cov_free(fit->cov);
    fammm_design_free(fit->design);
    void *const blocks[] = {fit->theta,     fit->information,      fit->beta,       fit->beta_cov,
                            fit->working_y, fit->working_variance, fit->estimate,   fit->se,
                            fit->state,     fit->term_names,       fit->term_levels};
    for (size_t b = 0; b < sizeof blocks / sizeof *blocks; b++)
        fammm_free(blocks[b]);
    fammm_notes_release(&fit->notes);
    fammm_free(fit);
}
