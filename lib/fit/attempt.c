#include "fit/attempt.h"

#include "core/error.h"

#include <string.h>

static fammm_status climb_from(fammm_attempt *self, const double *theta, fammm_error *err)
{
    fammm_fit *fit = self->fit;
    memmove(fit->theta, theta, fit->cov->n_theta * sizeof *theta);
    return fammm_maximise(self->objective, fit->space, &self->search, fit->theta, err);
}

/* An indefinite matrix may leave V definite only while its variance is small. */
static fammm_status climb_from_guess(fammm_attempt *self, fammm_guess guess, fammm_error *err)
{
    fammm_fit *fit = self->fit;
    fammm_status status = FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    for (int tries = 0; tries < 8 && status == FAMMM_ERR_NOT_POSITIVE_DEFINITE; tries++) {
        FAMMM_TRY(fammm_start_values(fit->space, &guess, fit->theta, err));
        status = climb_from(self, fit->theta, err);
        guess.random /= 8.0;
    }
    if (status == FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        return fammm_fail(err, status,
                          "the model's covariance matrix is singular or indefinite at every "
                          "starting value: check the residual%s",
                          fit->cov->n_constraints ? " and the constraints" : " and the matrices");
    return status;
}

/* Where Sigma is not linear in its parameters, a zero variance hides the slope in its correlation,
 * so the point may be a saddle. */
static bool may_be_saddle(const fammm_fit *fit)
{
    for (size_t t = 0; t < fit->cov->n_terms; t++) {
        const fammm_term *term = &fit->cov->terms[t];
        if (term->pattern->scales == FAMMM_SCALES_VARIANCE && !fit->space->is_polar[t])
            continue;
        for (size_t k = term->first; k < term->first + fammm_term_scale_count(term); k++)
            if (fit->theta[k] == 0.0 && !fammm_space_is_fixed(fit->space, k))
                return true;
    }
    return false;
}

/* Second maxima, such as one that a few identical twins make near a residual of zero, fade as the
 * sample grows. */
static bool is_small_sample(const fammm_fit *fit)
{
    const size_t n = fit->plan->n_obs, free = fammm_space_dimension(fit->space);
    return fit->design->family == FAMMM_GAUSSIAN && free > 1 && n < 1000 && n < 100 * free;
}

static fammm_status try_other_starts(fammm_attempt *self, fammm_error *err)
{
    static const fammm_guess OTHERS[] = {{NULL, 100.0, 0.9, 1.0},
                                         {NULL, 2.0, -0.6, 10.0},
                                         {NULL, 200.0, 0.02, 0.1},
                                         {NULL, 0.05, 0.6, 1.0}};
    fammm_fit *fit = self->fit;
    const size_t bytes = fit->cov->n_theta * sizeof *fit->theta;
    double *best = fammm_duplicate(fit->theta, 1, bytes);
    fammm_search best_search = self->search;
    fammm_status status = best ? FAMMM_OK : fammm_no_memory(err, "a fit");
    for (size_t i = 0; status == FAMMM_OK && i < sizeof OTHERS / sizeof *OTHERS; i++) {
        fammm_guess guess = OTHERS[i];
        guess.residual = self->guess.residual;
        status = climb_from_guess(self, guess, err);
        if (status == FAMMM_OK && self->search.converged &&
            self->search.loglik > best_search.loglik + 1e-7) {
            best_search = self->search;
            memcpy(best, fit->theta, bytes);
        }
        if (status != FAMMM_ERR_NO_MEMORY && status != FAMMM_ERR_CANCELLED)
            status = FAMMM_OK; /* a start that leads nowhere is no loss */
    }
    if (status == FAMMM_OK) {
        self->search.max_iterations = 0; /* only return there */
        status = climb_from(self, best, err);
        self->search = best_search;
    }
    fammm_free(best);
    return status;
}

fammm_status fammm_attempt_climb(fammm_attempt *self, const double *start, fammm_error *err)
{
    fammm_fit *fit = self->fit;
    fammm_status status = start ? climb_from(self, start, err) : FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    if (status == FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        status = climb_from_guess(self, self->guess, err);
    if (status == FAMMM_OK && self->search.converged &&
        (may_be_saddle(fit) || (!start && is_small_sample(fit))))
        status = try_other_starts(self, err);
    fit->loglik = self->search.loglik;
    fit->iterations = self->search.iterations;
    fit->converged = self->search.converged;
    return status;
}
