#include "fit/maximise.h"

#include "core/error.h"
#include "fit/secant.h"
#include "varcomp/step.h"

#include <math.h>
#include <string.h>

/* Below this predicted gain, a search that rounding stops has converged. */
static constexpr double NEAR_ENOUGH = 1e-6;
/* The gain of a step of about a third of a standard error. */
static constexpr double SHORT_STEP = 0.05;

typedef struct climb {
    fammm_objective *objective;
    size_t n;
    fammm_step *step;
    fammm_secant secant;
    double *theta, loglik;
    double *gradient, *information, *curvature;
    double *next, *scaled;
} climb;

static fammm_status evaluate(climb *self, fammm_error *err)
{
    FAMMM_TRY(self->objective->value(self->objective, self->theta, &self->loglik, err));
    return self->objective->slope(self->objective, self->gradient, self->information, err);
}

static fammm_status accept(climb *self, double loglik, fammm_error *err)
{
    memcpy(self->theta, self->next, self->n * sizeof *self->theta);
    self->loglik = loglik;
    return self->objective->slope(self->objective, self->gradient, self->information, err);
}

/* Damping scales the gradient, not the step, since a space with equations is not convex. */
static fammm_status propose(climb *self, double damping, double *gain, fammm_error *err)
{
    for (size_t k = 0; k < self->n; k++)
        self->scaled[k] = damping * self->gradient[k];
    *gain = fammm_step_solve(self->step, self->scaled, self->next);
    return fammm_step_status(self->step, err);
}

static double squared_length(climb *self)
{
    double sum = 0.0;
    for (size_t k = 0; k < self->n; k++) {
        const double move = self->next[k] - self->theta[k];
        sum += move * move * fabs(self->curvature[k + k * self->n]);
    }
    return sum;
}

static void prepare_diagonal(climb *self)
{
    for (size_t i = 0; i < self->n * self->n; i++)
        self->curvature[i] = i % (self->n + 1) ? 0.0 : fabs(self->information[i]);
    fammm_step_prepare(self->step, self->theta, self->curvature);
}

/* From outside: by the Newton step if the model foretells it well, else to the nearest point. */
static fammm_status enter_space(climb *self, fammm_error *err)
{
    const size_t n = self->n;
    double gain, loglik;
    fammm_step_prepare(self->step, self->theta, self->information);
    FAMMM_TRY(propose(self, 1.0, &gain, err));
    FAMMM_TRY(fammm_objective_try(self->objective, self->next, &loglik, err));
    if (loglik >= self->loglik + gain - fmax(1.0, fabs(gain)))
        return accept(self, loglik, err);
    prepare_diagonal(self);
    FAMMM_TRY(propose(self, 0.0, &gain, err));
    memcpy(self->theta, self->next, n * sizeof *self->theta);
    return evaluate(self, err);
}

/* From the full step in `next`, halve its length until the likelihood rises. */
static fammm_status search_line(climb *self, double gain, bool *moved, fammm_error *err)
{
    const double noise = 1e-12 + 2e-14 * fabs(self->loglik);
    const int trials = gain < NEAR_ENOUGH ? 2 : 40;
    double damping = 1.0, loglik;
    for (int trial = 0; trial < trials; trial++) {
        FAMMM_TRY(fammm_objective_try(self->objective, self->next, &loglik, err));
        *moved = loglik >= self->loglik + 1e-4 * gain - noise;
        if (*moved)
            return accept(self, loglik, err);
        /* Against a bound, less slope does not at once mean a shorter step. */
        const double length = squared_length(self);
        do {
            damping *= 0.4;
            const fammm_status status = propose(self, damping, &gain, err);
            if (status != FAMMM_OK)
                return status == FAMMM_ERR_NO_MEMORY ? status : evaluate(self, err);
        } while (squared_length(self) > 0.3 * length && damping > 1e-30);
    }
    return evaluate(self, err);
}

/* Near a singular V the curvature can be too ill-conditioned for the step, which then fails or
 * predicts a loss. Its diagonal alone still gives a way uphill. */
static fammm_status propose_newton(climb *self, double *gain, fammm_error *err)
{
    fammm_step_prepare(self->step, self->theta, self->curvature);
    const fammm_status status = propose(self, 1.0, gain, err);
    if (status == FAMMM_ERR_NO_MEMORY || (status == FAMMM_OK && *gain > -NEAR_ENOUGH))
        return status;
    prepare_diagonal(self);
    return propose(self, 1.0, gain, err);
}

static bool reaches_zero(const climb *self)
{
    for (size_t k = 0; k < self->n; k++)
        if (self->next[k] == 0.0 && self->theta[k] != 0.0)
            return true;
    return false;
}

/* Whether a short step points at the known maximum, and foretells its height. */
static bool heads_for_known(const climb *self, const fammm_search *search, double gain)
{
    if (!search->known || gain > SHORT_STEP ||
        fabs(self->loglik + gain - search->known_loglik) > 0.3 * gain)
        return false;
    double miss = 0.0;
    for (size_t l = 0; l < self->n; l++)
        for (size_t k = 0; k < self->n; k++)
            miss += (self->next[k] - search->known[k]) * self->curvature[k + l * self->n] *
                    (self->next[l] - search->known[l]);
    return fabs(miss) < 0.1 * gain;
}

static fammm_status iterate(climb *self, fammm_search *search, fammm_error *err)
{
    size_t near = 0; /* iterations spent within NEAR_ENOUGH */
    for (;;) {
        memcpy(self->curvature, self->information, self->n * self->n * sizeof *self->curvature);
        if (search->iterations >= search->plain_iterations)
            fammm_secant_refine(&self->secant, self->theta, self->gradient, self->curvature);
        double gain;
        FAMMM_TRY(propose_newton(self, &gain, err));
        near += gain < NEAR_ENOUGH;
        search->converged = gain < search->tolerance || (gain < NEAR_ENOUGH && near > 20);
        search->is_repeat = !search->converged && heads_for_known(self, search, gain);
        if (search->is_repeat || (search->converged && (near > 20 || !reaches_zero(self))) ||
            search->iterations >= search->max_iterations)
            return FAMMM_OK;

        bool moved;
        FAMMM_TRY(search_line(self, gain, &moved, err));
        if (!moved && (gain < NEAR_ENOUGH || !fammm_secant_forget(&self->secant))) {
            search->converged = gain < NEAR_ENOUGH;
            return FAMMM_OK;
        }
        search->iterations++;
        if (search->progress && search->progress(search->iterations, 0, search->user))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "the fit was cancelled");
    }
}

fammm_status fammm_maximise(fammm_objective *objective, const fammm_space *space,
                            fammm_search *search, double *theta, fammm_error *err)
{
    const size_t n = space->cov->n_theta;
    fammm_arena arena = {};
    climb self = {
        .objective = objective,
        .n = n,
        .secant = fammm_secant_start(n, &arena),
        .theta = theta,
        .gradient = FAMMM_NEW(&arena, double, n),
        .information = FAMMM_NEW(&arena, double, (n * n)),
        .curvature = FAMMM_NEW(&arena, double, (n * n)),
        .next = FAMMM_NEW(&arena, double, n),
        .scaled = FAMMM_NEW(&arena, double, n),
    };
    bool inside = true;
    search->iterations = 0;
    search->converged = search->is_repeat = false;
    fammm_status status =
        arena.failed ? fammm_no_memory(err, "the search") : fammm_step_new(space, &self.step, err);
    if (status == FAMMM_OK)
        status = fammm_space_contains(space, theta, &inside, err);
    if (status == FAMMM_OK)
        status = evaluate(&self, err);
    if (status == FAMMM_OK && !inside)
        status = enter_space(&self, err);
    if (status == FAMMM_OK)
        status = iterate(&self, search, err);
    search->loglik = self.loglik;
    if (status == FAMMM_OK && search->information)
        memcpy(search->information, self.information, n * n * sizeof *self.information);
    fammm_step_free(self.step);
    fammm_arena_release(&arena);
    return status;
}
