/* The likelihood-ratio and Wald tests of a binomial or Poisson trait: a refit for every variant,
 * from the null's sites and with its observed information as the curvature. */
#include "scan/tester.h"

#include "core/error.h"
#include "fit/glm.h"
#include "fit/maximise.h"
#include "fit/working.h"
#include "scan/moments.h"

#include <math.h>
#include <string.h>

typedef struct refit_test {
    fammm_procedure procedure;
    const fammm_null *null;
    fammm_tables *tables; /* to tell collinear variants */
    bool is_ratio;
    double gain; /* at which a refit has converged */
} refit_test;

typedef struct refitter {
    fammm_tester tester;
    const refit_test *shared;
    fammm_moments *moments;
    /* With one tested column, and with two. Both are views of the null's design with one X. */
    fammm_design design[2];
    fammm_working *working[2];
    double *x, *theta, *scratch;
} refitter;

static fammm_effect wald_effect(const fammm_working *working, size_t m)
{
    return fammm_wald_effect(working->design->p, working->beta, working->beta_cov, m);
}

/* A failure that is the variant's own becomes its status. */
static fammm_status refit(refitter *self, size_t g, fammm_effect *effect, const char **fault,
                          fammm_error *err)
{
    const fammm_fit *fit = self->shared->null->fit;
    fammm_working *working = self->working[g];
    fammm_status status = fammm_working_resume(working, fit->working_y, fit->working_variance, err);
    if (status == FAMMM_OK)
        status = fammm_glm_fit(&self->design[g], &working->ols, self->scratch, err);
    if (status == FAMMM_ERR_NO_MEMORY)
        return status;
    if (status != FAMMM_OK) {
        *fault = status == FAMMM_ERR_NUMERICAL ? "separation" : "collinear";
        return FAMMM_OK;
    }

    fammm_search search = {.max_iterations = 200, .tolerance = self->shared->gain};
    memcpy(self->theta, fit->theta, fit->cov->n_theta * sizeof *self->theta);
    status = fammm_maximise(&working->objective, fit->space, &search, self->theta, err);
    if (status == FAMMM_OK && !self->shared->is_ratio &&
        wald_effect(working, g + 1).joint > FAMMM_WALD_HIT) {
        search.tolerance *= FAMMM_WALD_HIT_GAIN;
        status = fammm_maximise(&working->objective, fit->space, &search, self->theta, err);
    }
    if (status == FAMMM_ERR_NO_MEMORY)
        return status;
    if (status != FAMMM_OK || !search.converged)
        *fault = "not_converged";
    else if (fammm_latent_variance(working->quantities, self->theta) > FAMMM_RUNAWAY_VARIANCE)
        *fault = "variance_runs_away";
    if (*fault)
        return FAMMM_OK;
    *effect = wald_effect(working, g + 1);
    if (self->shared->is_ratio)
        effect->joint = 2.0 * (search.loglik - fit->loglik);
    return FAMMM_OK;
}

static fammm_status test_variant(refitter *self, const fammm_carriers *variant, size_t m,
                                 fammm_scan_result *result, fammm_error *err)
{
    const fammm_null *null = self->shared->null;
    const fammm_design *design = null->fit->design;
    fammm_effect effects[2];
    size_t done = 0;
    fammm_null_columns(null, variant, m, self->scratch, self->x + design->n * design->p);
    for (; done < m; done++) {
        const char *fault = nullptr;
        FAMMM_TRY(refit(self, done, &effects[done], &fault, err));
        if (fault) {
            result->status = done ? "interaction_not_fitted" : fault;
            break;
        }
    }
    self->tester.tally[FAMMM_SCAN_REFITTED] += done == null->m;
    fammm_result_fill(result, self->shared->is_ratio, done, effects);
    return FAMMM_OK;
}

static fammm_status test(fammm_tester *tester, const fammm_carriers *variants, size_t count,
                         const size_t *chosen, fammm_scan_result *results, fammm_error *err)
{
    refitter *self = (refitter *)tester;
    FAMMM_TRY(fammm_moments_sum(self->moments, 0, variants, count, chosen, err));
    for (size_t v = 0; v < count; v++) {
        const fammm_products products = fammm_moments_products(self->moments, 0, chosen[v]);
        const size_t m = fammm_result_columns(&results[chosen[v]], self->shared->null, &products);
        FAMMM_TRY(test_variant(self, &variants[chosen[v]], m, &results[chosen[v]], err));
    }
    return FAMMM_OK;
}

static void free_tester(fammm_tester *tester)
{
    refitter *self = (refitter *)tester;
    for (size_t g = 0; g < 2; g++)
        if (self->working[g])
            self->working[g]->objective.free(&self->working[g]->objective);
    fammm_moments_free(self->moments);
    fammm_free(self->x);
    fammm_free(self);
}

static fammm_status start(fammm_procedure *procedure, size_t capacity, fammm_tester **out,
                          fammm_error *err)
{
    const refit_test *shared = (refit_test *)procedure;
    const fammm_fit *fit = shared->null->fit;
    const size_t n = fit->design->n, p = fit->design->p, m = shared->null->m;
    refitter *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_tester *)self;
    if (!self)
        return fammm_no_memory(err, "a refit");
    *self = (refitter){.tester = {.test = test, .free = free_tester},
                       .shared = shared,
                       .x = fammm_alloc(n * (p + m + 1) + fit->cov->n_theta, sizeof *self->x)};
    if (!self->x)
        return fammm_no_memory(err, "a refit");
    self->scratch = self->x + n * (p + m);
    self->theta = self->scratch + n;
    memcpy(self->x, fit->design->x, n * p * sizeof *self->x);
    for (size_t g = 0; g < m; g++) {
        self->design[g] = *fit->design;
        self->design[g].x = self->x;
        self->design[g].p = p + g + 1;
        self->design[g].names = nullptr;
        fammm_working *working;
        FAMMM_TRY(fammm_working_new(&self->design[g], fit->plan, fit->quantities,
                                    fit->options.method, &working, err));
        working->curvature = fit->information;
        self->working[g] = working;
    }
    return fammm_moments_new(shared->tables, capacity, &self->moments, err);
}

static void free_test(fammm_procedure *procedure)
{
    fammm_tables_free(((refit_test *)procedure)->tables);
    fammm_free(procedure);
}

fammm_status fammm_glmm_refit_test_new(const fammm_null *null, fammm_scan_test kind,
                                       double tolerance, fammm_procedure **out, fammm_error *err)
{
    refit_test *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_procedure *)self;
    if (!self)
        return fammm_no_memory(err, "a refit");
    /* A gain of tolerance^2 / 20 leaves theta within a third of `tolerance` standard errors. */
    *self = (refit_test){{.start = start, .free = free_test, .most_variants = 4},
                         null,
                         nullptr,
                         kind == FAMMM_SCAN_LRT,
                         fmax(tolerance * tolerance / 20.0, FAMMM_FIT_TOLERANCE)};
    FAMMM_TRY(fammm_tables_new(null, nullptr, &self->tables, err));
    return FAMMM_OK;
}
