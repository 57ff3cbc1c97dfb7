#include "scan/exact.h"

#include "core/error.h"
#include "fit/attempt.h"

#include <math.h>
#include <string.h>

/* With fewer rows than this for each free parameter, any variant may raise a maximum of its own. A
 * constrained correlation makes that easier, since the space is then not convex. */
static constexpr size_t FEWEST_ROWS = 15;
static constexpr size_t FEWEST_ROWS_IF_POLAR = 25;
/* So it may with a few more, if one standard error changes V by this share. */
static constexpr size_t FEW_ROWS = 100;
static constexpr double VAGUE = 0.45;

fammm_status fammm_exact_load(fammm_exact *exact, const fammm_carriers *variant, size_t count,
                              fammm_error *err)
{
    const fammm_null *null = exact->null;
    const fammm_plan *plan = null->fit->plan;
    const size_t n = plan->cov->n, first = null->fit->design->p * plan->size;
    if (!exact->rows)
        exact->rows = fammm_alloc(null->m * n + null->cohort.n, sizeof *exact->rows);
    if (!exact->rows)
        return fammm_no_memory(err, "a refit");
    for (size_t m = 1; m <= count; m++)
        if (!exact->likelihood[m - 1])
            FAMMM_TRY(fammm_null_likelihood(null, m, &exact->likelihood[m - 1], err));
    double *entered = exact->likelihood[count - 1]->data + first;
    fammm_null_columns(null, variant, count, exact->rows + null->m * n, exact->rows);
    FAMMM_TRY(fammm_plan_enter(plan, count, exact->rows, entered, err));
    if (count == 2)
        memcpy(exact->likelihood[0]->data + first, entered, plan->size * sizeof *entered);
    return FAMMM_OK;
}

/* From the last evaluation, at the best multiple of its V if any multiple is allowed. */
static void describe(const fammm_exact *exact, size_t m, fammm_maximum *out)
{
    const fammm_likelihood *at = exact->likelihood[m - 1];
    const size_t p = at->p;
    const double freedom = (double)at->plan->n_obs - (at->restricted ? (double)p : 0.0);
    const double scale = fammm_space_is_cone(exact->null->fit->space) ? at->rss / freedom : 1.0;
    const fammm_effect unscaled = fammm_wald_effect(p, at->beta, at->beta_cov, m);
    const double gain =
        at->loglik - exact->null->loglik - 0.5 * (freedom * log(scale) + at->rss / scale - at->rss);
    out->effect = (fammm_effect){unscaled.beta, sqrt(scale) * unscaled.se,
                                 exact->is_ratio ? 2.0 * gain : unscaled.joint / scale};
    const double *last = at->beta_cov + p * p - 1;
    out->volume = m == 1 ? out->effect.se
                         : scale * sqrt(fmax(*(last - p - 1) * *last - last[-1] * last[-1], 0.0));
    out->loglik = at->loglik;
    out->is_found =
        isfinite(out->effect.beta) && isfinite(out->effect.joint) && out->effect.se > 0.0;
}

/* `fit` is a shallow copy of the null's, whose theta is the caller's own. */
static fammm_attempt start_attempt(const fammm_null *null, fammm_fit *fit,
                                   fammm_likelihood *likelihood)
{
    return (fammm_attempt){.fit = fit,
                           .objective = &likelihood->objective,
                           .guess = fammm_usual_guess(null->residual),
                           .search = {.max_iterations = fammm_fit_defaults().max_iterations,
                                      .tolerance = FAMMM_FIT_TOLERANCE}};
}

static bool is_too_vague(const fammm_surface *surface)
{
    const fammm_fit *fit = surface->null->fit;
    const size_t free = fammm_space_dimension(fit->space);
    const size_t fewest = fit->space->any_polar ? FEWEST_ROWS_IF_POLAR : FEWEST_ROWS;
    bool is_vague = fit->plan->n_obs < fewest * free;
    for (size_t j = 0; fit->plan->n_obs < FEW_ROWS * free && j < surface->directions.d; j++)
        is_vague |= surface->reach[j] * sqrt(surface->softness) > VAGUE;
    return is_vague;
}

fammm_status fammm_exact_lead(const fammm_surface *surface, bool shuns_spike, double *out,
                              fammm_error *err)
{
    const fammm_null *null = surface->null;
    *out = surface->directions.d > 0 && is_too_vague(surface) ? 0.0 : INFINITY;
    if (*out == 0.0 || !fammm_attempt_has_other_starts(null->fit))
        return FAMMM_OK;
    fammm_fit fit = *null->fit;
    fammm_likelihood *likelihood;
    FAMMM_TRY(fammm_null_likelihood(null, 0, &likelihood, err));
    fit.theta = fammm_alloc(fit.cov->n_theta, sizeof *fit.theta);
    fammm_attempt attempt = start_attempt(null, &fit, likelihood);
    attempt.is_thorough = true;
    attempt.shuns_spike = shuns_spike;
    const fammm_status status = fit.theta ? fammm_attempt_climb(&attempt, null->fit->theta, err)
                                          : fammm_no_memory(err, "a refit");
    if (status == FAMMM_OK)
        *out = attempt.search.loglik - attempt.rival;
    fammm_free(fit.theta);
    fammm_likelihood_free(likelihood);
    return status;
}

/* A climb that is found to head for `known`, which may be NULL, ends with a copy of it. */
static fammm_status search(fammm_exact *exact, size_t m, fammm_remedy remedy,
                           const fammm_maximum *known, fammm_maximum *out, fammm_error *err)
{
    const fammm_effort effort = remedy.effort;
    double *theta = out->theta;
    fammm_fit fit = *exact->null->fit;
    fit.theta = theta;
    fammm_attempt attempt = start_attempt(exact->null, &fit, exact->likelihood[m - 1]);
    attempt.is_thorough = effort == FAMMM_EFFORT_ALL;
    attempt.shuns_spike = exact->shuns_spike;
    attempt.search.tolerance = fmax(remedy.gain, FAMMM_FIT_TOLERANCE);
    if (known && known->is_found) {
        attempt.search.known = known->theta;
        attempt.search.known_loglik = known->loglik;
    }
    fammm_status status = effort == FAMMM_EFFORT_VALUE
                              ? attempt.objective->value(attempt.objective, theta, &fit.loglik, err)
                              : fammm_attempt_climb(&attempt, theta, err);
    *out = known && attempt.search.is_repeat
               ? *known
               : (fammm_maximum){theta, false, {NAN, NAN, NAN}, NAN, NAN};
    attempt.search.known = nullptr;
    if (status == FAMMM_OK && fit.converged && !attempt.is_spike)
        describe(exact, m, out);
    if (fit.converged && out->is_found && !exact->is_ratio && out->effect.joint > FAMMM_WALD_HIT &&
        effort != FAMMM_EFFORT_VALUE && remedy.gain <= FAMMM_FIT_TOLERANCE) {
        attempt.search.tolerance *= FAMMM_WALD_HIT_GAIN;
        status = fammm_maximise(attempt.objective, fit.space, &attempt.search, theta, err);
        if (status == FAMMM_OK && attempt.search.converged)
            describe(exact, m, out);
    }
    /* Another start may converge below the point from which the first one failed to. */
    if (status == FAMMM_OK && attempt.is_local) {
        double start;
        status = attempt.objective->value(attempt.objective, exact->null->fit->theta, &start, err);
        out->is_found &= !(status == FAMMM_OK && start > fit.loglik + 1e-6);
    }
    return status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_OK;
}

static const fammm_remedy VALUE = {FAMMM_EFFORT_VALUE, 0.0}, UPHILL = {FAMMM_EFFORT_UPHILL, 0.0};

/* A variant that differs within a study's only pair of identical twins fits their difference
 * exactly. V can then turn singular, and the standard error vanish with it. That is no evidence. */
fammm_status fammm_exact_test(fammm_exact *exact, size_t m, fammm_remedy remedy, fammm_maximum *out,
                              fammm_error *err)
{
    const fammm_fit *fit = exact->null->fit;
    fammm_maximum start = {.theta = out->theta, .volume = NAN};
    if (remedy.effort == FAMMM_EFFORT_ALL)
        FAMMM_TRY(search(exact, m, VALUE, nullptr, &start, err));
    FAMMM_TRY(search(exact, m, remedy, nullptr, out, err));
    if (fammm_is_degenerate(out->volume / start.volume)) {
        memcpy(out->theta, fit->theta, fit->cov->n_theta * sizeof *out->theta);
        FAMMM_TRY(search(exact, m, UPHILL, nullptr, out, err));
    }
    out->is_found &= !fammm_is_degenerate(out->volume / start.volume);
    return FAMMM_OK;
}

fammm_status fammm_exact_improve(fammm_exact *exact, size_t m, fammm_starts starts,
                                 fammm_maximum *best, fammm_error *err)
{
    const fammm_fit *fit = exact->null->fit;
    fammm_objective *objective = &exact->likelihood[m - 1]->objective;
    fammm_maximum top = {};
    bool all_regular = true;
    for (size_t i = 0; i < starts.count; i++) {
        fammm_maximum next = {.theta = starts.theta + i * fit->cov->n_theta};
        FAMMM_TRY(search(exact, m, UPHILL, &top, &next, err));
        next.is_found &= !fammm_is_degenerate(next.volume / starts.null_volume);
        all_regular &= next.is_found;
        if (next.is_found && (!top.is_found || next.loglik > top.loglik))
            top = next;
    }
    /* If the likelihood rises towards a singular V, what is left may lie below the null fit. */
    double at_null = -INFINITY;
    if (top.is_found && !all_regular)
        FAMMM_TRY(fammm_objective_try(objective, fit->theta, &at_null, err));
    if (top.is_found && top.loglik > (best->is_found ? best->loglik + 1e-7 : at_null - 1e-6)) {
        top.theta = memcpy(best->theta, top.theta, fit->cov->n_theta * sizeof *top.theta);
        *best = top;
    }
    return FAMMM_OK;
}

void fammm_exact_release(fammm_exact *exact)
{
    fammm_likelihood_free(exact->likelihood[0]);
    fammm_likelihood_free(exact->likelihood[1]);
    fammm_free(exact->rows);
}
