#include "fit/attempt.h"

#include "core/error.h"
#include "fit/spike.h"

#include <math.h>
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
    if (status == FAMMM_ERR_NOT_POSITIVE_DEFINITE && fit->design->family == FAMMM_GAUSSIAN)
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

static const fammm_guess OTHERS[] = {{.random = 100.0, .correlation = 0.9, .tilt = 1.0},
                                     {.random = 2.0, .correlation = -0.6, .tilt = 10.0},
                                     {.random = 200.0, .correlation = 0.02, .tilt = 0.1},
                                     {.random = 0.05, .correlation = 0.6, .tilt = 1.0}};
static constexpr int N_OTHERS = sizeof OTHERS / sizeof *OTHERS;
static constexpr int N_SCATTERED = 12;

/* A search that fails after this many iterations was not just cut short by the host. */
static constexpr int PATIENCE = 30;

/* Second maxima, such as one that a few identical twins make near a residual of zero, fade as the
 * sample grows. */
static size_t starts_for_sample(const fammm_fit *fit)
{
    const size_t n = fit->plan->n_obs, free = fammm_space_dimension(fit->space);
    if (fit->design->family != FAMMM_GAUSSIAN || free < 2 || n >= 1000 || n >= 100 * free)
        return 0;
    return N_OTHERS + (n < 200 && n < 25 * free ? N_SCATTERED : 0);
}

bool fammm_attempt_has_other_starts(const fammm_fit *fit)
{
    return starts_for_sample(fit) > 0 || may_be_saddle(fit);
}

static fammm_guess other_guess(const fammm_attempt *self, size_t i)
{
    fammm_guess guess =
        i < N_OTHERS ? OTHERS[i] : (fammm_guess){.random = 1.0, .tilt = 1.0, .scatter = i};
    guess.residual = self->guess.residual;
    return guess;
}

/* A peak at a residual variance of 0 can have too narrow a basin for any start to find. So climb
 * from `theta` with variance k held there, and then let it go. */
static fammm_status climb_from_face(fammm_attempt *self, const double *theta, size_t k,
                                    fammm_error *err)
{
    fammm_fit *fit = self->fit;
    fammm_space *face;
    FAMMM_TRY(fammm_space_new(fit->cov, fit->quantities, k, 0.0, &face, err));
    memcpy(fit->theta, theta, fit->cov->n_theta * sizeof *theta);
    const fammm_status status =
        fammm_maximise(self->objective, face, &self->search, fit->theta, err);
    fammm_space_free(face);
    return status == FAMMM_OK ? climb_from(self, fit->theta, err) : status;
}

/* Two terms that can stand in for each other, such as kinship and person, may each have a maximum
 * of its own. So start with nearly all of their variance in one; if `alone`, the residual's too. */
static fammm_status climb_from_term(fammm_attempt *self, size_t favoured, bool alone,
                                    fammm_error *err)
{
    fammm_fit *fit = self->fit;
    const fammm_cov *cov = fit->cov;
    FAMMM_TRY(fammm_start_values(fit->space, &self->guess, fit->theta, err));
    for (size_t k = 0; k < cov->n_theta; k++) {
        const size_t t = (size_t)(fammm_cov_owner(cov, k) - cov->terms);
        if ((alone || t != cov->residual) && !fammm_space_is_fixed(fit->space, k))
            fit->theta[k] *= pow(t == favoured ? 2.0
                                 : alone       ? 1e-3
                                               : 1e-2,
                                 fammm_cov_scale_power(cov, k));
    }
    return climb_from(self, fit->theta, err);
}

/* Start i of `count` guesses, then two for each term, then one for each of the residual's faces.
 * A start that does not apply leaves the search unconverged. */
static fammm_status climb_from_other(fammm_attempt *self, size_t i, size_t count,
                                     const double *best, fammm_error *err)
{
    const fammm_cov *cov = self->fit->cov;
    self->search.converged = false;
    if (i < count)
        return climb_from_guess(self, other_guess(self, i), err);
    const size_t term = (i - count) / 2;
    const bool alone = (i - count) % 2;
    if (term >= cov->n_terms)
        return climb_from_face(self, best,
                               cov->terms[cov->residual].first + i - count - 2 * cov->n_terms, err);
    const bool applies = starts_for_sample(self->fit) && cov->n_terms > 2 &&
                         term != cov->residual && (!alone || cov->terms[term].matrix);
    return applies ? climb_from_term(self, term, alone, err) : FAMMM_OK;
}

static fammm_status look_for_spike(fammm_attempt *self, fammm_error *err)
{
    self->is_spike = false;
    return self->shuns_spike ? fammm_is_spike(self->fit, self->fit->theta, &self->is_spike, err)
                             : FAMMM_OK;
}

typedef enum rank {
    UNCONVERGED,
    SPIKE,
    REGULAR
} rank;

static rank rank_of(const fammm_attempt *self)
{
    return !self->search.converged ? UNCONVERGED : self->is_spike ? SPIKE : REGULAR;
}

/* Keep the highest search of the best rank. */
static fammm_status try_other_starts(fammm_attempt *self, size_t count, fammm_error *err)
{
    fammm_fit *fit = self->fit;
    const size_t bytes = fit->cov->n_theta * sizeof *fit->theta;
    double *best = fammm_duplicate(fit->theta, 1, bytes);
    const fammm_search first = self->search;
    fammm_search best_search = first;
    rank best_rank = rank_of(self);
    fammm_status status = best ? FAMMM_OK : fammm_no_memory(err, "a fit");
    /* The smallest samples, which are Gaussian, also try each of a diagonal residual's faces. */
    const fammm_term *residual = count > N_OTHERS ? &fit->cov->terms[fit->cov->residual] : nullptr;
    const size_t faces = residual && !fammm_term_correlation_count(residual) ? residual->count : 0;
    for (size_t i = 0; status == FAMMM_OK && i < count + 2 * fit->cov->n_terms + faces; i++) {
        self->search.known = best_search.converged ? best : nullptr;
        self->search.known_loglik = best_search.loglik;
        status = climb_from_other(self, i, count, best, err);
        if (status == FAMMM_OK && self->search.converged)
            status = look_for_spike(self, err);
        const rank own = status == FAMMM_OK ? rank_of(self) : UNCONVERGED;
        const double gain = self->search.loglik - best_search.loglik;
        if (own == REGULAR && best_rank == REGULAR && fabs(gain) > 1e-5)
            self->rival = fmax(self->rival, fmin(self->search.loglik, best_search.loglik));
        if (own > best_rank || (own != UNCONVERGED && own == best_rank && gain > 1e-7)) {
            best_search = self->search;
            best_rank = own;
            memcpy(best, fit->theta, bytes);
        }
        if (status != FAMMM_ERR_NO_MEMORY && status != FAMMM_ERR_CANCELLED)
            status = FAMMM_OK; /* a start that leads nowhere is no loss */
    }
    self->search.known = best_search.known = nullptr;
    if (status == FAMMM_OK) {
        self->search.max_iterations = 0; /* only return there */
        status = climb_from(self, best, err);
        self->search = best_search;
        self->is_local = best_search.loglik < first.loglik - 1e-6;
    }
    fammm_free(best);
    return status == FAMMM_OK ? look_for_spike(self, err) : status;
}

fammm_status fammm_attempt_climb(fammm_attempt *self, const double *start, fammm_error *err)
{
    fammm_fit *fit = self->fit;
    fammm_status status = start ? climb_from(self, start, err) : FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    if (status == FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        status = climb_from_guess(self, self->guess, err);
    if (status == FAMMM_OK)
        status = look_for_spike(self, err);
    const bool is_thorough = !start || self->is_thorough;
    size_t count = is_thorough ? starts_for_sample(fit) : 0;
    self->rival = -INFINITY;
    if (count == 0 &&
        ((self->search.converged && may_be_saddle(fit)) || (is_thorough && self->is_spike)))
        count = N_OTHERS;
    if (status == FAMMM_OK && count &&
        (self->search.converged || self->is_spike || self->search.iterations >= PATIENCE))
        status = try_other_starts(self, count, err);
    fit->loglik = self->search.loglik;
    fit->iterations = self->search.iterations;
    fit->converged = self->search.converged;
    return status;
}
