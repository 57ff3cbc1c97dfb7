#include "scan/exact.h"

#include "core/error.h"
#include "fit/maximise.h"

#include <math.h>
#include <string.h>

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
static fammm_effect find_effect(const fammm_exact *exact, size_t m)
{
    const fammm_likelihood *at = exact->likelihood[m - 1];
    const size_t p = at->p;
    const double freedom = (double)at->plan->n_obs - (at->restricted ? (double)p : 0.0);
    const double scale = fammm_space_is_cone(exact->null->fit->space) ? at->rss / freedom : 1.0;
    const double beta = at->beta[p - 1], variance = at->beta_cov[p * p - 1];
    double joint = beta * beta / variance;
    if (m == 2) {
        const double overlap = at->beta_cov[p * p - 2],
                     rest = at->beta[p - 2] - overlap * beta / variance;
        joint += rest * rest / (at->beta_cov[p * p - p - 2] - overlap * overlap / variance);
    }
    const double gain =
        at->loglik - exact->null->loglik - 0.5 * (freedom * log(scale) + at->rss / scale - at->rss);
    return (fammm_effect){beta, sqrt(scale * variance),
                          exact->is_ratio ? 2.0 * gain : joint / scale};
}

fammm_status fammm_exact_test(fammm_exact *exact, size_t m, bool refit, double *theta,
                              fammm_effect *out, bool *found, fammm_error *err)
{
    fammm_objective *objective = &exact->likelihood[m - 1]->objective;
    fammm_search search = {.max_iterations = fammm_fit_defaults().max_iterations,
                           .tolerance = FAMMM_FIT_TOLERANCE,
                           .converged = true};
    const fammm_status status =
        refit ? fammm_maximise(objective, exact->null->fit->space, &search, theta, err)
              : objective->value(objective, theta, &search.loglik, err);
    *found = status == FAMMM_OK && search.converged;
    if (*found) {
        *out = find_effect(exact, m);
        *found = isfinite(out->beta) && isfinite(out->joint) && out->se > 0.0;
    }
    return status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_OK;
}

void fammm_exact_release(fammm_exact *exact)
{
    fammm_likelihood_free(exact->likelihood[0]);
    fammm_likelihood_free(exact->likelihood[1]);
    fammm_free(exact->rows);
}
