/* From theta and its information to estimates, standard errors, boundaries and notes. */
#include "core/error.h"
#include "fit/fit.h"
#include "varcomp/spread.h"

#include <math.h>

/* A correlation between columns of which fewer than two vary. */
static bool is_idle(const fammm_fit *fit, size_t k)
{
    const fammm_term *term = fammm_cov_owner(fit->cov, k);
    const size_t n_scales = fammm_term_scale_count(term);
    size_t alive = 0;
    for (size_t a = 0; a < n_scales; a++)
        alive += fit->theta[term->first + a] > 0.0;
    return k - term->first >= n_scales && alive < (n_scales > 1 ? 2U : 1U);
}

static void classify(fammm_fit *fit, size_t i)
{
    const bool is_parameter = i < fit->cov->n_theta;
    double lower, upper;
    fammm_quantity_range(fit->quantities, i, &lower, &upper);
    fit->estimate[i] = is_parameter && is_idle(fit, i)
                           ? NAN
                           : fammm_quantity_value(fit->quantities, i, fit->theta, nullptr);
    /* A car1 correlation can underflow in the users' time unit, far from its bound. */
    const double place =
        is_parameter && fammm_cov_owner(fit->cov, i)->time && !isnan(fit->estimate[i])
            ? fit->theta[i]
            : fit->estimate[i];
    if (is_parameter && fammm_space_is_fixed(fit->space, i))
        fit->state[i] = FAMMM_STATE_CONSTRAINED;
    else
        fit->state[i] = place > lower && place < upper ? FAMMM_STATE_FREE : FAMMM_STATE_BOUNDARY;
}

/* Report a constraint's own number, which the chart may have rounded. */
static fammm_status restore_constants(fammm_fit *fit, fammm_error *err)
{
    for (size_t c = 0; c < fit->cov->n_constraints; c++) {
        fammm_constraint constraint;
        FAMMM_TRY(fammm_constraint_parse(fit->cov, fit->cov->constraints[c], &constraint, err));
        if (constraint.other == FAMMM_NONE)
            fit->estimate[constraint.parameter] = constraint.value;
    }
    return FAMMM_OK;
}

/* By the delta method, along the directions that stay on theta's face. An information that is not
 * finite, or not definite there, gives no errors. */
static fammm_status find_errors(fammm_fit *fit, fammm_arena *arena, size_t *face_dimension,
                                fammm_error *err)
{
    fammm_spread spread;
    double *gradient = FAMMM_NEW(arena, double, fit->cov->n_theta);
    const fammm_status status =
        fammm_spread_find(fit->space, fit->theta, true, fit->information, arena, &spread, err);
    const bool curved = status == FAMMM_OK && spread.rank == spread.informed;
    for (size_t i = 0; i < fammm_quantities_count(fit->quantities); i++) {
        fit->se[i] = NAN;
        if (!curved || fit->state[i] != FAMMM_STATE_FREE)
            continue;
        fammm_quantity_value(fit->quantities, i, fit->theta, gradient);
        const double variance = fammm_spread_variance(&spread, gradient, nullptr);
        fit->se[i] = variance > 0.0 ? sqrt(variance) : NAN;
    }
    *face_dimension = spread.directions;
    return status == FAMMM_ERR_NUMERICAL ? FAMMM_OK : status;
}

static fammm_status note_boundaries(fammm_fit *fit, size_t face_dimension, fammm_error *err)
{
    size_t flagged = 0;
    for (size_t k = 0; k < fit->cov->n_theta; k++) {
        if (fit->state[k] != FAMMM_STATE_BOUNDARY)
            continue;
        flagged++;
        const char *name = fit->cov->parameter_names[k];
        if (isnan(fit->estimate[k]))
            FAMMM_TRY(fammm_notes_add(&fit->notes, err,
                                      "%s is undefined, since a variance beside it is 0", name));
        else if (fit->estimate[k] == rint(fit->estimate[k]))
            FAMMM_TRY(fammm_notes_add(&fit->notes, err, "%s is estimated on its boundary, at %d",
                                      name, (int)fit->estimate[k]));
        else
            FAMMM_TRY(
                fammm_notes_add(&fit->notes, err, "%s is estimated on its lower boundary", name));
    }
    if (flagged || face_dimension >= fammm_space_dimension(fit->space))
        return FAMMM_OK;
    for (size_t c = 0; c < fit->space->n_cones; c++) {
        bool singular;
        FAMMM_TRY(fammm_space_is_singular(fit->space, fit->theta, c, &singular, err));
        if (singular)
            FAMMM_TRY(fammm_notes_add(
                &fit->notes, err,
                "the covariance matrix of '%s' is estimated on its boundary: it is singular",
                fit->space->cones[c].term->name));
    }
    return FAMMM_OK;
}

static fammm_status list_terms(fammm_fit *fit, fammm_error *err)
{
    fit->term_names = fammm_alloc(fit->cov->n_terms, sizeof *fit->term_names);
    fit->term_levels = fammm_alloc(fit->cov->n_terms, sizeof *fit->term_levels);
    if (!fit->term_names || !fit->term_levels)
        return fammm_no_memory(err, "counting levels");
    for (size_t t = 0; t < fit->cov->n_terms; t++) {
        const fammm_term *term = &fit->cov->terms[t];
        fit->term_names[t] = term->name;
        int32_t *tally = fammm_alloc(term->n_levels, sizeof *tally);
        if (!tally)
            return fammm_no_memory(err, "counting levels");
        fit->term_levels[t] = fammm_term_tally(term, fit->cov->n, tally);
        fammm_free(tally);
    }
    return FAMMM_OK;
}

fammm_status fammm_fit_describe(fammm_fit *fit, fammm_error *err)
{
    for (size_t i = 0; i < fammm_quantities_count(fit->quantities); i++)
        classify(fit, i);
    FAMMM_TRY(restore_constants(fit, err));
    FAMMM_TRY(list_terms(fit, err));
    fammm_arena arena = {};
    size_t face_dimension;
    const fammm_status status = find_errors(fit, &arena, &face_dimension, err);
    fammm_arena_release(&arena);
    FAMMM_TRY(status);
    if (!fit->converged)
        return fammm_notes_add(
            &fit->notes, err, "the fit did not converge in %zu iterations%s", fit->iterations,
            fit->iterations < 30 ? ""
                                 : ": the likelihood may rise without end as the covariance matrix "
                                   "becomes singular, so try a simpler structure");
    return note_boundaries(fit, face_dimension, err);
}
