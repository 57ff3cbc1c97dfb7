#include "fit/working.h"

#include "core/error.h"
#include "fit/glm.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int MAX_SWEEPS = 150;
static constexpr int PATIENCE = 6; /* sweeps without a new best distance */

/* Where rounding stops the sites short of the tolerance, this distance will do. */
static constexpr double ROUNDING_DISTANCE = 1e-7;

static size_t state_bytes(const fammm_working *self)
{
    return self->design->n * self->approximation->width * sizeof(double);
}

void fammm_working_fixed_part(const fammm_working *self, double *out)
{
    const size_t n = self->ols.n, p = self->ols.p;
    fammm_gemm(false, false, n, 1, p, 1.0, self->ols.columns, n, self->own_beta, p, 0.0, out, n);
}

fammm_expansion fammm_working_expand(fammm_working *self, size_t i, double fitted)
{
    const fammm_design *design = self->design;
    fammm_expansion at = fammm_outcome_expand(fammm_family_outcome(design, i),
                                              fitted + fammm_design_offset(design, i));
    if (at.weight < FAMMM_LEAST_WEIGHT) {
        at.weight = FAMMM_LEAST_WEIGHT;
        at.skew = 0.0;
    }
    self->d[i] = 1.0 / at.weight;
    self->z[i] = fitted + at.score * self->d[i];
    return at;
}

static fammm_status unsettled(const fammm_working *self, const double *theta, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_NOT_POSITIVE_DEFINITE,
                      "the approximate likelihood cannot be evaluated at a latent variance of %.3g",
                      fammm_latent_variance(self->quantities, theta));
}

fammm_status fammm_working_solve(fammm_working *self, const double *theta, fammm_error *err)
{
    fammm_likelihood *model = self->likelihood;
    const size_t last = model->p * model->plan->size;
    for (size_t i = 0; i < self->design->n; i++)
        if (!(self->d[i] > 0.0) || !isfinite(self->z[i] * self->d[i]))
            return unsettled(self, theta, err);
    double loglik;
    FAMMM_TRY(fammm_plan_enter(model->plan, 1, self->z, model->data + last, err));
    FAMMM_TRY(model->objective.value(&model->objective, theta, &loglik, err));
    FAMMM_TRY(fammm_plan_leave(model->plan, 1, model->solved + last, self->score, err));
    memcpy(self->own_beta, model->beta, model->p * sizeof *self->own_beta);
    return fammm_solver_inverse_diagonal(model->solver, self->inverse_diagonal, err);
}

static fammm_status settle(fammm_working *self, const double *theta, fammm_error *err)
{
    double best = INFINITY;
    int waited = 0;
    fammm_anderson_restart(&self->anderson);
    for (int i = 0; i < MAX_SWEEPS; i++) {
        fammm_sweep sweep;
        FAMMM_TRY(self->approximation->sweep(self, theta, &sweep, err));
        if (!isfinite(sweep.loglik + sweep.distance))
            break;
        waited = sweep.distance < 0.9 * best ? 0 : waited + 1;
        best = fmin(best, sweep.distance);
        if (sweep.distance < self->tolerance ||
            (waited > 1 && sweep.distance < ROUNDING_DISTANCE)) {
            self->loglik = sweep.loglik + self->constant;
            return FAMMM_OK;
        }
        if (sweep.is_far || waited >= PATIENCE)
            fammm_anderson_relax(&self->anderson, self->next, self->state);
        else
            fammm_anderson_step(&self->anderson, self->next, self->state);
    }
    return unsettled(self, theta, err);
}

static void convert_estimates(fammm_working *self)
{
    const size_t p = self->design->p;
    memcpy(self->small, self->own_beta, p * sizeof *self->small);
    memcpy(self->small + p, self->likelihood->beta_cov, p * p * sizeof *self->small);
    fammm_ols_undo(&self->ols, self->small, self->small + p, self->beta, self->beta_cov);
}

/* Each value starts from the sites of the last one that succeeded. */
static fammm_status working_value(fammm_objective *objective, const double *theta, double *loglik,
                                  fammm_error *err)
{
    fammm_working *self = (fammm_working *)objective;
    if (!(fammm_latent_variance(self->quantities, theta) < 20.0 * FAMMM_RUNAWAY_VARIANCE))
        return unsettled(self, theta, err);
    if (self->is_resuming) {
        FAMMM_TRY(self->approximation->resume(self, theta, err));
        memcpy(self->settled, self->state, state_bytes(self));
        self->is_resuming = false;
    }
    memcpy(self->state, self->settled, state_bytes(self));
    FAMMM_TRY(settle(self, theta, err));
    memcpy(self->settled, self->next, state_bytes(self));
    convert_estimates(self);
    *loglik = self->loglik;
    return FAMMM_OK;
}

/* Past the runaway variance the gradient is given as 0, which ends the climb. */
static fammm_status working_slope(fammm_objective *objective, double *gradient, double *information,
                                  fammm_error *err)
{
    fammm_working *self = (fammm_working *)objective;
    fammm_likelihood *model = self->likelihood;
    const size_t k = model->plan->cov->n_theta;
    FAMMM_TRY(model->objective.slope(&model->objective, gradient, information, err));
    if (self->curvature)
        memcpy(information, self->curvature, k * k * sizeof *information);
    if (fammm_latent_variance(self->quantities, model->theta) > FAMMM_RUNAWAY_VARIANCE)
        memset(gradient, 0, k * sizeof *gradient);
    else if (self->approximation->complete_gradient)
        return self->approximation->complete_gradient(self, gradient, err);
    return FAMMM_OK;
}

static void working_free(fammm_objective *objective)
{
    fammm_working *self = (fammm_working *)objective;
    if (!self)
        return;
    fammm_likelihood_free(self->likelihood);
    fammm_ols_release(&self->ols);
    fammm_free(self->kernel);
    fammm_arena_release(&self->arena);
    fammm_free(self);
}

static bool allocate(fammm_working *self, const fammm_plan *plan)
{
    const size_t n = self->design->n, p = self->design->p, length = n * self->approximation->width;
    fammm_arena *arena = &self->arena;
    self->own_beta = FAMMM_NEW(arena, double, p);
    self->beta = FAMMM_NEW(arena, double, p);
    self->beta_cov = FAMMM_NEW(arena, double, (p * p));
    self->z = FAMMM_NEW(arena, double, n);
    self->d = FAMMM_NEW(arena, double, n);
    self->score = FAMMM_NEW(arena, double, n);
    self->inverse_diagonal = FAMMM_NEW(arena, double, n);
    self->state = FAMMM_NEW(arena, double, length);
    self->next = FAMMM_NEW(arena, double, length);
    self->settled = FAMMM_NEW(arena, double, length);
    self->rows = FAMMM_NEW(arena, double, n);
    self->basis = FAMMM_NEW(arena, double, 3 * plan->size);
    self->small = FAMMM_NEW(arena, double, (p * p + 2 * p + 3));
    self->anderson = fammm_anderson_start(length, arena);
    self->kernel = fammm_kernels_new(plan->cov, 1);
    return self->kernel && !arena->failed;
}

fammm_status fammm_working_new(const fammm_design *design, const fammm_plan *plan,
                               const fammm_quantities *quantities, fammm_method method,
                               fammm_working **out, fammm_error *err)
{
    *out = nullptr;
    fammm_working *self = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the working model");
    self->objective =
        (fammm_objective){.value = working_value, .slope = working_slope, .free = working_free};
    self->approximation = method == FAMMM_METHOD_EP ? &FAMMM_PROPAGATION : &FAMMM_LAPLACE;
    self->design = design;
    self->quantities = quantities;
    self->tolerance = 1e-12;
    self->constant = fammm_family_constant(design);
    const fammm_status status =
        allocate(self, plan) ? fammm_likelihood_new(plan, design->p, false, &self->likelihood, err)
                             : fammm_no_memory(err, "the working model");
    if (status != FAMMM_OK) {
        working_free(&self->objective);
        return status;
    }
    self->likelihood->diagonal = self->d;
    *out = self;
    return FAMMM_OK;
}

static fammm_status restart(fammm_working *self, fammm_error *err)
{
    self->is_resuming = true;
    fammm_ols_release(&self->ols);
    FAMMM_TRY(fammm_ols_start(self->design, &self->ols, err));
    memset(self->ols.beta, 0, self->ols.p * sizeof *self->ols.beta); /* z keeps its fixed part */
    return fammm_plan_enter(self->likelihood->plan, self->ols.p, self->ols.columns,
                            self->likelihood->data, err);
}

fammm_status fammm_working_resume(fammm_working *self, const double *z, const double *d,
                                  fammm_error *err)
{
    memcpy(self->z, z, self->design->n * sizeof *z);
    memcpy(self->d, d, self->design->n * sizeof *d);
    return restart(self, err);
}

/* A count, or a row of many trials, says much of its own eta, and starts near what it says. */
static double first_guess(fammm_outcome outcome, double eta)
{
    if (outcome.is_poisson)
        return log((outcome.count + 1.0) / (outcome.size + exp(fmin(-eta, 50.0))));
    if (outcome.size == 1.0)
        return eta;
    const double p = 1.0 / (1.0 + exp(fmin(fmax(-eta, -30.0), 30.0)));
    return log((outcome.count + 2.0 * p) / (outcome.size - outcome.count + 2.0 * (1.0 - p)));
}

fammm_status fammm_working_begin(fammm_working *self, fammm_error *err)
{
    const fammm_design *design = self->design;
    FAMMM_TRY(restart(self, err));
    FAMMM_TRY(fammm_glm_fit(design, &self->ols, self->rows, err));
    for (size_t i = 0; i < design->n; i++) {
        const double offset = fammm_design_offset(design, i);
        fammm_working_expand(
            self, i, first_guess(fammm_family_outcome(design, i), self->rows[i] + offset) - offset);
    }
    return FAMMM_OK;
}
