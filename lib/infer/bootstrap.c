/* The parametric bootstrap: draw traits from the null fit, and fit both models to each, from
 * the starts that the observed trait had. */
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fit/solution.h"
#include "infer/refit.h"
#include "infer/simulated.h"
#include <fammm/sampler.h>

#include <stdatomic.h>

/* The probands' own model. */
typedef struct probands {
    size_t count;
    int32_t *rows;
    fammm_cov *cov;
    fammm_plan *plan;
} probands;

typedef struct bootstrap {
    const fammm_fit *null, *full;
    double shift, statistic;
    uint64_t seed;
    fammm_sampler *sampler;
    probands given;
    atomic_size_t draws, reached;
} bootstrap;

static fammm_status find_probands(const fammm_cov *cov, probands *self, fammm_error *err)
{
    self->rows = fammm_alloc(cov->n, sizeof *self->rows);
    if (!self->rows)
        return fammm_no_memory(err, "the probands");
    self->count = fammm_cov_probands(cov, self->rows);
    if (self->count == 0)
        return FAMMM_OK;
    return fammm_plan_unconditional(cov, self->count, self->rows, &self->cov, &self->plan, err);
}

/* A draw y becomes one given the probands' values by y += V[, P] V[P, P]^-1 (observed - y)[P].
 * `work` has room for 2 n. */
static fammm_status condition(const bootstrap *self, double *y, double *work, fammm_error *err)
{
    const fammm_fit *fit = self->null;
    const probands *given = &self->given;
    double *spread = work + fit->cov->n, logdet;
    fammm_solver *solver;
    FAMMM_TRY(fammm_solver_new(given->plan, &solver, err));
    for (size_t k = 0; k < given->count; k++)
        work[k] = fit->design->y[given->rows[k]] - y[given->rows[k]];
    fammm_status status = fammm_solver_factor(solver, fit->theta, nullptr, &logdet, err);
    if (status == FAMMM_OK)
        status = fammm_solver_solve_rows(solver, 1, work, err);
    fammm_solver_free(solver);
    for (size_t k = 0; k < given->count; k++)
        spread[given->rows[k]] = work[k];
    return status == FAMMM_OK ? fammm_add_terms(fit, fit->cov->n_terms, spread, y, err) : status;
}

static fammm_status draw_statistic(const bootstrap *self, size_t replicate, double *y,
                                   double *statistic, fammm_error *err)
{
    double null, full;
    FAMMM_TRY(fammm_sampler_draw(self->sampler, self->seed, replicate, y, err));
    if (self->given.count > 0)
        FAMMM_TRY(condition(self, y, y + self->null->cov->n, err));
    FAMMM_TRY(fammm_refit_loglik(self->null, y, nullptr, &null, err));
    FAMMM_TRY(fammm_refit_loglik(self->full, y, nullptr, &full, err));
    *statistic = 2.0 * (full - null - self->shift);
    return FAMMM_OK;
}

static fammm_status run_replicate(size_t replicate, size_t, void *context, fammm_error *err)
{
    bootstrap *self = context;
    double statistic = 0.0, *y = fammm_alloc(3 * self->null->cov->n, sizeof *y);
    if (!y)
        return fammm_no_memory(err, "a simulated trait");
    const fammm_status status = draw_statistic(self, replicate, y, &statistic, err);
    fammm_free(y);
    /* A trait that cannot be fitted, such as one without cases, would never have been tested. */
    if (status == FAMMM_ERR_NUMERICAL || status == FAMMM_ERR_NOT_POSITIVE_DEFINITE ||
        status == FAMMM_ERR_DATA)
        return FAMMM_OK;
    atomic_fetch_add(&self->draws, 1);
    atomic_fetch_add(&self->reached, statistic >= self->statistic);
    return status;
}

static fammm_status run(bootstrap *self, const fammm_draws *options, fammm_error *err)
{
    FAMMM_TRY(fammm_memory_require(0.0, options->threads, err, "a bootstrap on threads"));
    FAMMM_TRY(fammm_sampler_from_fit(self->null, &self->sampler, err));
    FAMMM_TRY(find_probands(self->null->cov, &self->given, err));
    FAMMM_TRY(fammm_parallel_for(options->simulations, options->threads, run_replicate, self,
                                 options->progress, options->user, err));
    const size_t draws = atomic_load(&self->draws);
    if (draws <= options->simulations / 2)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "only %zu of %zu traits drawn from the null could be fitted", draws,
                          options->simulations);
    return FAMMM_OK;
}

fammm_status fammm_bootstrap_tally(const fammm_fit *null, const fammm_fit *full, double shift,
                                   double statistic, const fammm_draws *options, fammm_tally *tally,
                                   fammm_error *err)
{
    bootstrap self = {
        .null = null, .full = full, .shift = shift, .statistic = statistic, .seed = options->seed};
    const fammm_status status = run(&self, options, err);
    *tally = (fammm_tally){atomic_load(&self.draws), atomic_load(&self.reached)};
    fammm_plan_free(self.given.plan);
    fammm_cov_free(self.given.cov);
    fammm_free(self.given.rows);
    fammm_sampler_free(self.sampler);
    return status;
}
