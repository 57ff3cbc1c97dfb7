/* Profile-likelihood intervals. With a quantity held at a distance d from its estimate, the root
 * deviance zeta(d) = sqrt(2 (the maximum - the profile)) is nearly linear. So each end is found
 * by interpolating d in zeta, and each refit starts on the line through the last two optima.
 * A refit that stops on a lower peak would shorten the interval, so doubtful ones are repeated. */
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "dist/tails.h"
#include "fit/family.h"
#include "infer/refit.h"
#include "linalg/dense.h"
#include "varcomp/spread.h"

#include <fammm/infer.h>
#include <math.h>
#include <string.h>

static constexpr double NEAR_ENOUGH = 1e-3; /* in zeta, before a last interpolation */

static constexpr int MAX_REFITS = 100;
static constexpr int FEW_ROWS = 150; /* for each parameter */

typedef struct job {
    const fammm_fit *fit;
    fammm_spread spread;
    size_t first;  /* quantity */
    double target; /* zeta at the ends; 0 for a curve */
    double *ends[2];
    const double *values; /* of a curve */
    double *deviance;
} job;

typedef struct point {
    double distance, zeta;
} point;

/* The search for one end. */
typedef struct profile {
    const fammm_fit *fit;
    fammm_refit refit;
    size_t quantity;
    double target, estimate, side, bound;
    double *theta;
    double *anchor, anchor_distance; /* the last optimum that was not far outside */
    double *drift;                   /* from there, per distance */
    point recent[3];                 /* finite ones, the newest first */
    size_t n_recent;
    point inside, outside; /* the bracket */
} profile;

/* Keep the result in `theta` if it beats `loglik`. The constraints or the domain may leave none. */
static fammm_status climb(profile *self, fammm_space *space, const double *start, double *loglik,
                          fammm_error *err)
{
    const fammm_fit *found = &self->refit.fit;
    const fammm_status status = fammm_refit_climb(&self->refit, space, start, err);
    if (status == FAMMM_OK && found->loglik > *loglik) {
        *loglik = found->loglik;
        memcpy(self->theta, found->theta, found->cov->n_theta * sizeof *self->theta);
    }
    return status == FAMMM_ERR_NOT_POSITIVE_DEFINITE || status == FAMMM_ERR_NUMERICAL ||
                   status == FAMMM_ERR_MODEL
               ? FAMMM_OK
               : status;
}

static double root_deviance(const profile *self, double loglik)
{
    return sqrt(2.0 * fmax(self->fit->loglik - loglik, 0.0));
}

/* From the extrapolated start; and afresh if that fails, or is to end a small study's interval. */
static fammm_status refit(profile *self, fammm_space *space, double distance, double *loglik,
                          fammm_error *err)
{
    const size_t n = self->fit->cov->n_theta;
    memcpy(self->theta, self->anchor, n * sizeof *self->theta);
    fammm_axpy(n, distance - self->anchor_distance, self->drift, self->theta);
    FAMMM_TRY(climb(self, space, self->theta, loglik, err));
    const bool is_end =
        self->target == 0.0 || fabs(root_deviance(self, *loglik) - self->target) < NEAR_ENOUGH;
    if (isfinite(*loglik) && self->refit.fit.converged &&
        !(is_end && self->fit->plan->n_obs < FEW_ROWS * n))
        return FAMMM_OK;
    return climb(self, space, nullptr, loglik, err);
}

static double value_at(const profile *self, double distance)
{
    return distance < fabs(self->bound - self->estimate) ? self->estimate + self->side * distance
                                                         : self->bound;
}

static fammm_status visit(profile *self, double distance, point *out, fammm_error *err)
{
    const fammm_fit *fit = self->fit;
    double loglik = -INFINITY;
    fammm_space *space;
    fammm_status status = fammm_space_new(fit->cov, fit->quantities, self->quantity,
                                          value_at(self, distance), &space, err);
    if (status == FAMMM_OK)
        status = refit(self, space, distance, &loglik, err);
    fammm_space_free(space);
    *out = (point){distance, root_deviance(self, loglik)};
    if (status != FAMMM_OK || !isfinite(loglik))
        return status == FAMMM_ERR_MODEL ? FAMMM_OK : status;
    if (out->zeta < 1.2 * self->target && distance != self->anchor_distance) {
        for (size_t k = 0; k < fit->cov->n_theta; k++) {
            self->drift[k] =
                (self->theta[k] - self->anchor[k]) / (distance - self->anchor_distance);
            self->anchor[k] = self->theta[k];
        }
        self->anchor_distance = distance;
    }
    memmove(self->recent + 1, self->recent, 2 * sizeof *self->recent);
    self->recent[0] = *out;
    self->n_recent += self->n_recent < 3;
    return FAMMM_OK;
}

/* The distance at the target, on the polynomial in zeta through the recent points. */
static double interpolate(const profile *self)
{
    double distance = 0.0;
    for (size_t i = 0; i < self->n_recent; i++) {
        double weight = 1.0;
        for (size_t j = 0; j < self->n_recent; j++)
            if (j != i)
                weight *= (self->target - self->recent[j].zeta) /
                          (self->recent[i].zeta - self->recent[j].zeta);
        distance += weight * self->recent[i].distance;
    }
    return distance;
}

/* The interpolation where it is sensible; else bisection, or a step outwards. */
static double propose(const profile *self, bool cautious)
{
    const double guess = interpolate(self), near = self->inside.distance;
    const double far = self->outside.distance;
    if (isinf(far))
        return guess > near && guess < 4.0 * near && !cautious ? guess : 4.0 * near;
    return guess > near && guess < far && !cautious ? guess : (near + far) / 2.0;
}

static fammm_status narrow(profile *self, double distance, point *found, fammm_error *err)
{
    FAMMM_TRY(visit(self, distance, found, err));
    *(found->zeta <= self->target ? &self->inside : &self->outside) = *found;
    if (self->outside.distance <= self->inside.distance)
        self->outside = (point){INFINITY, INFINITY};
    return FAMMM_OK;
}

/* How far to look before taking the bound as the end. On a latent scale the likelihood levels off,
 * and is soon no longer computable; and a link's variance puts a share of 1 at infinity. */
static double search_room(const profile *self, double first_step)
{
    const fammm_fit *fit = self->fit;
    const bool is_latent = fit->design->family != FAMMM_GAUSSIAN;
    if (isinf(self->bound))
        return first_step * (is_latent ? 1e3 : 1e8);
    const bool is_infinite = is_latent && self->quantity >= fit->cov->n_theta && self->side > 0.0 &&
                             fammm_family_link_variance(fit->design) > 0.0;
    return fabs(self->bound - self->estimate) - (is_infinite ? 1e-3 : 0.0);
}

static fammm_status search_end(profile *self, double first_step, double *end, fammm_error *err)
{
    const double room = search_room(self, first_step);
    double distance = first_step;
    *end = self->bound;
    for (int refits = 1; room > 0.0; refits++) {
        point found;
        FAMMM_TRY(narrow(self, fmin(distance, room), &found, err));
        /* A slow search may be closing in on a point that is outside only on a lower peak. */
        if (refits % 4 == 0 && fabs(found.zeta - self->target) >= NEAR_ENOUGH &&
            isfinite(self->outside.distance))
            FAMMM_TRY(narrow(self, self->outside.distance, &found, err));
        if (self->inside.distance == room)
            break;
        const bool arrived = fabs(found.zeta - self->target) < NEAR_ENOUGH;
        distance = propose(self, !arrived && refits > 4 && refits % 2);
        if (arrived && fabs(distance - found.distance) > 0.05 * found.distance)
            distance = found.distance;
        if (arrived || refits == MAX_REFITS ||
            self->outside.distance - self->inside.distance < 1e-6 * fmin(first_step, room)) {
            *end = value_at(self, distance);
            break;
        }
    }
    return FAMMM_OK;
}

/* Wald's distance, with the direction in which the other parameters follow; 0 for a quantity
 * that cannot move. */
static double aim(profile *self, const job *task)
{
    const fammm_fit *fit = self->fit;
    double lower, upper;
    fammm_quantity_range(fit->quantities, self->quantity, &lower, &upper);
    self->bound = self->side > 0.0 ? upper : lower;
    self->estimate = fammm_quantity_value(fit->quantities, self->quantity, fit->theta, self->theta);
    const double variance = fammm_spread_variance(&task->spread, self->theta, self->drift);
    const double unit =
        isinf(upper) ? fammm_total_variance(fit->quantities, fit->theta, nullptr) : 1;
    const bool moves = variance > 1e-20 * self->estimate * self->estimate;
    for (size_t k = 0; k < fit->cov->n_theta; k++)
        self->drift[k] *= moves ? self->side / variance : 0.0;
    if (moves)
        return task->target * sqrt(variance);
    return fit->state[self->quantity] == FAMMM_STATE_BOUNDARY ? 0.1 * unit : 0.0;
}

/* At the estimate. Release self->theta afterwards. */
static fammm_status start(profile *self, const job *task, size_t quantity, double side,
                          fammm_error *err)
{
    const size_t n = task->fit->cov->n_theta;
    *self = (profile){.fit = task->fit,
                      .quantity = quantity,
                      .side = side,
                      .target = task->target,
                      .theta = fammm_alloc(3 * n, sizeof *self->theta),
                      .n_recent = 1,
                      .outside = {INFINITY, INFINITY}};
    if (!self->theta)
        return fammm_no_memory(err, "a profile");
    self->anchor = memcpy(self->theta + n, task->fit->theta, n * sizeof *self->theta);
    self->drift = self->theta + 2 * n;
    return FAMMM_OK;
}

static fammm_status find_end(size_t number, size_t, void *context, fammm_error *err)
{
    const job *task = context;
    const fammm_fit *fit = task->fit;
    double *end = &task->ends[number % 2][number / 2];
    *end = NAN;
    if (fit->state[task->first + number / 2] == FAMMM_STATE_CONSTRAINED)
        return FAMMM_OK;
    profile self;
    FAMMM_TRY(start(&self, task, task->first + number / 2, number % 2 ? 1.0 : -1.0, err));
    const double first_step = aim(&self, task);
    fammm_status status = FAMMM_OK;
    if (isnan(self.estimate) || isnan(fit->estimate[self.quantity])) {
        *end = self.bound; /* beside a variance of 0, every correlation fits equally well */
    } else if (first_step > 0.0) {
        /* Its own, so that the result does not depend on what the thread did before. */
        status = fammm_refit_start(fit, nullptr, &self.refit, err);
        if (status == FAMMM_OK)
            status = search_end(&self, first_step, end, err);
        fammm_refit_release(&self.refit);
    }
    fammm_free(self.theta);
    return status;
}

/* One point of a curve, from the estimate along Wald's direction. */
static fammm_status find_height(size_t number, size_t, void *context, fammm_error *err)
{
    const job *task = context;
    const double value = task->values[number];
    profile self;
    FAMMM_TRY(start(&self, task, task->first, value > task->fit->estimate[task->first] ? 1.0 : -1.0,
                    err));
    (void)aim(&self, task);
    point found = {0.0, INFINITY};
    fammm_status status = fammm_refit_start(task->fit, nullptr, &self.refit, err);
    if (status == FAMMM_OK && isfinite(value) && self.side * value <= self.side * self.bound)
        status = visit(&self, fabs(value - self.estimate), &found, err);
    task->deviance[number] = found.zeta * found.zeta;
    fammm_refit_release(&self.refit);
    fammm_free(self.theta);
    return status;
}

static fammm_status run(job *task, size_t count, fammm_task_fn *step,
                        const fammm_fit_options *chosen, fammm_error *err)
{
    const fammm_fit *fit = task->fit;
    FAMMM_TRY(fammm_memory_require(0.0, chosen->threads, err, "profiling on threads"));
    fammm_arena arena = {};
    fammm_status status = fammm_spread_find(fit->space, fit->theta, false, fit->information, &arena,
                                            &task->spread, err);
    if (status == FAMMM_OK)
        status = fammm_parallel_for(count, chosen->threads, step, task, chosen->progress,
                                    chosen->user, err);
    fammm_arena_release(&arena);
    return status;
}

fammm_status fammm_fit_intervals(const fammm_fit *fit, fammm_part part, double level,
                                 const fammm_fit_options *options, double *lower, double *upper,
                                 fammm_error *err)
{
    FAMMM_REQUIRE(fit, lower, upper);
    const fammm_fit_options chosen = options ? *options : fammm_fit_defaults();
    const size_t count = fammm_fit_count(fit, part);
    if ((unsigned)part > FAMMM_SHARE)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a fit has no part %d", part);
    if (!(level > 0.0 && level < 1.0))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "an interval's level is %g, but must be between 0 and 1", level);
    if (!fit->converged)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "intervals need a fit that has converged");
    job task = {.fit = fit,
                .first = part == FAMMM_SHARE ? fit->cov->n_theta : 0,
                .target = fammm_normal_quantile(0.5 + level / 2.0),
                .ends = {lower, upper}};
    if (part == FAMMM_FIXED) {
        for (size_t j = 0; j < count; j++) {
            lower[j] = fit->beta[j] - task.target * fammm_fit_get(fit, part, j).se;
            upper[j] = fit->beta[j] + task.target * fammm_fit_get(fit, part, j).se;
        }
        return FAMMM_OK;
    }
    return run(&task, 2 * count, find_end, &chosen, err);
}

fammm_status fammm_fit_profile(const fammm_fit *fit, fammm_part part, size_t i,
                               const fammm_fit_options *options, size_t count, const double *values,
                               double *deviance, fammm_error *err)
{
    FAMMM_REQUIRE(fit, values, deviance);
    const fammm_fit_options chosen = options ? *options : fammm_fit_defaults();
    if (part == FAMMM_FIXED || i >= fammm_fit_count(fit, part))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "a profile needs one of the fit's variances, correlations or shares");
    if (!fit->converged)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "a profile needs a fit that has converged");
    job task = {.fit = fit,
                .first = (part == FAMMM_SHARE ? fit->cov->n_theta : 0) + i,
                .values = values,
                .deviance = deviance};
    if (fit->state[task.first] == FAMMM_STATE_CONSTRAINED || isnan(fit->estimate[task.first]))
        return fammm_fail(err, FAMMM_ERR_MODEL, "%s has no profile, as it is not estimated",
                          fammm_fit_get(fit, part, i).name);
    return run(&task, count, find_height, &chosen, err);
}
