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

static size_t quantity(const fammm_fit *fit, fammm_part part, size_t i)
{
    return part == FAMMM_SHARE ? fit->cov->n_theta + i : i;
}

const char *fammm_fit_name(const fammm_fit *fit, fammm_part part, size_t i)
{
    if (i >= fammm_fit_count(fit, part))
        return NULL;
    return part == FAMMM_FIXED ? fit->design->names[i]
                               : fammm_quantity_name(fit->quantities, quantity(fit, part, i));
}

double fammm_fit_estimate(const fammm_fit *fit, fammm_part part, size_t i)
{
    if (i >= fammm_fit_count(fit, part))
        return NAN;
    return part == FAMMM_FIXED ? fit->beta[i] : fit->estimate[quantity(fit, part, i)];
}

double fammm_fit_se(const fammm_fit *fit, fammm_part part, size_t i)
{
    if (i >= fammm_fit_count(fit, part))
        return NAN;
    return part == FAMMM_FIXED ? sqrt(fammm_fit_fixed_covariance(fit, i, i))
                               : fit->se[quantity(fit, part, i)];
}

fammm_state fammm_fit_state(const fammm_fit *fit, fammm_part part, size_t i)
{
    if (part == FAMMM_FIXED || i >= fammm_fit_count(fit, part))
        return FAMMM_STATE_FREE;
    return fit->state[quantity(fit, part, i)];
}

double fammm_fit_fixed_covariance(const fammm_fit *fit, size_t i, size_t j)
{
    if (!fit)
        return NAN;
    const size_t p = fit->design->p;
    return i < p && j < p ? fit->beta_cov[i + j * p] : NAN;
}

fammm_method fammm_fit_method(const fammm_fit *fit)
{
    return fit ? fit->options.method : FAMMM_METHOD_DEFAULT;
}

fammm_family fammm_fit_family(const fammm_fit *fit)
{
    return fit ? fit->design->family : FAMMM_GAUSSIAN;
}

fammm_backend fammm_fit_backend(const fammm_fit *fit)
{
    return fit ? fit->plan->backend : FAMMM_BACKEND_AUTO;
}

size_t fammm_fit_rows(const fammm_fit *fit)
{
    return fit ? fit->design->n : 0;
}

double fammm_fit_loglik(const fammm_fit *fit)
{
    return fit ? fit->loglik : NAN;
}

size_t fammm_fit_degrees_of_freedom(const fammm_fit *fit)
{
    return fit ? fit->design->p + fammm_space_dimension(fit->space) : 0;
}

double fammm_fit_aic(const fammm_fit *fit)
{
    return fit ? 2.0 * (double)fammm_fit_degrees_of_freedom(fit) - 2.0 * fit->loglik : NAN;
}

double fammm_fit_bic(const fammm_fit *fit)
{
    return fit ? log((double)fit->plan->n_obs) * (double)fammm_fit_degrees_of_freedom(fit) -
                     2.0 * fit->loglik
               : NAN;
}

bool fammm_fit_converged(const fammm_fit *fit)
{
    return fit && fit->converged;
}

size_t fammm_fit_iterations(const fammm_fit *fit)
{
    return fit ? fit->iterations : 0;
}

size_t fammm_fit_term_count(const fammm_fit *fit)
{
    return fit ? fit->cov->n_terms : 0;
}

const char *fammm_fit_term_name(const fammm_fit *fit, size_t term)
{
    return fit && term < fit->cov->n_terms ? fit->cov->terms[term].name : NULL;
}

size_t fammm_fit_term_levels(const fammm_fit *fit, size_t term)
{
    return fit && term < fit->cov->n_terms ? fit->term_levels[term] : 0;
}

size_t fammm_fit_note_count(const fammm_fit *fit)
{
    return fit ? fit->notes.count : 0;
}

const char *fammm_fit_note(const fammm_fit *fit, size_t i)
{
    return fit && i < fit->notes.count ? fit->notes.text[i] : NULL;
}
