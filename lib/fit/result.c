/* Reading a fit. */
#include "fit/fit.h"

#include <math.h>

size_t fammm_fit_count(const fammm_fit *fit, fammm_part part)
{
    if (!fit)
        return 0;
    switch (part) {
    case FAMMM_FIXED:
        return fit->design->p;
    case FAMMM_VARIANCE:
        return fit->cov->n_theta;
    case FAMMM_SHARE:
        return fammm_quantities_count(fit->quantities) - fit->cov->n_theta;
    }
    return 0;
}

fammm_fit_estimate fammm_fit_get(const fammm_fit *fit, fammm_part part, size_t i)
{
    if (i >= fammm_fit_count(fit, part))
        return (fammm_fit_estimate){nullptr, NAN, NAN, FAMMM_STATE_FREE};
    if (part == FAMMM_FIXED)
        return (fammm_fit_estimate){fit->design->names[i], fit->beta[i],
                                    sqrt(fit->beta_cov[i + i * fit->design->p]), FAMMM_STATE_FREE};
    const size_t k = part == FAMMM_SHARE ? fit->cov->n_theta + i : i;
    return (fammm_fit_estimate){fammm_quantity_name(fit->quantities, k), fit->estimate[k],
                                fit->se[k], fit->state[k]};
}

bool fammm_fit_converged(const fammm_fit *fit)
{
    return fit && fit->converged;
}

fammm_fit_info fammm_fit_inspect(const fammm_fit *fit)
{
    if (!fit)
        return (fammm_fit_info){.loglik = NAN, .aic = NAN, .bic = NAN};
    const size_t df = fit->design->p + fammm_space_dimension(fit->space);
    return (fammm_fit_info){.family = fit->design->family,
                            .method = fit->options.method,
                            .backend = fit->plan->backend,
                            .rows = fit->design->n,
                            .iterations = fit->iterations,
                            .degrees_of_freedom = df,
                            .loglik = fit->loglik,
                            .aic = 2.0 * (double)df - 2.0 * fit->loglik,
                            .bic = log((double)fit->plan->n_obs) * (double)df - 2.0 * fit->loglik,
                            .fixed_covariance = fit->beta_cov,
                            .n_terms = fit->cov->n_terms,
                            .term_names = fit->term_names,
                            .term_levels = fit->term_levels,
                            .n_notes = fit->notes.count,
                            .notes = (const char *const *)fit->notes.text};
}
