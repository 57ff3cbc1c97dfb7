#include "varcomp/start.h"

#include "core/error.h"
#include "dist/random.h"
#include "linalg/matrix.h"
#include "varcomp/step.h"

#include <math.h>

/* The scales at which the term explains that part of the residual variance: in each of a factor's
 * levels, which may be different traits, or equally through each of its other columns. */
static void share_variance(size_t n, const fammm_term *term, const double *residual, double part,
                           double *own)
{
    double wanted[FAMMM_MAX_COLUMNS] = {}, unit[FAMMM_MAX_COLUMNS] = {};
    double all_wanted = 0.0, all_unit = 0.0;
    const double *diagonal = term->matrix ? fammm_matrix_diagonal(term->matrix) : nullptr;
    for (size_t i = 0; i < n; i++) {
        const double variance =
            part * (residual ? residual[i] * residual[i] : 1.0) / (double)term->width;
        const double k = diagonal ? fabs(diagonal[term->level[i]]) : 1.0;
        for (size_t w = i * term->width; w < (i + 1) * term->width; w++) {
            wanted[term->column[w]] += variance;
            unit[term->column[w]] += k * term->z[w] * term->z[w];
        }
    }
    for (size_t a = 0; a < term->q; a++) {
        all_wanted += wanted[a];
        all_unit += unit[a];
    }
    const double common = all_unit > 0.0 ? all_wanted / all_unit : 1.0;
    for (size_t a = 0; a < fammm_term_scale_count(term); a++) {
        const bool apart = term->pattern->scales != FAMMM_SCALES_COMMON && unit[a] > 0.0 &&
                           wanted[a] > 1e-24 * all_wanted;
        own[a] = apart ? wanted[a] / unit[a] : common;
        if (term->pattern->scales == FAMMM_SCALES_DEVIATION)
            own[a] = sqrt(own[a]);
    }
}

/* Also gives each coordinate's natural size. */
static fammm_status guess_correlations(size_t n, const fammm_term *term, double correlation,
                                       double *own, double *size, fammm_error *err)
{
    const size_t n_scales = fammm_term_scale_count(term);
    for (size_t k = 0; k < term->count; k++) {
        size[k] = k < n_scales ? own[k] : 1.0;
        if (k < n_scales)
            continue;
        if (term->time) {
            double unit, mean_gap;
            FAMMM_TRY(fammm_term_measure_gaps(term, n, &unit, &mean_gap, err));
            own[k] = pow(fabs(correlation), term->time_unit / mean_gap);
        } else if (term->pattern->scales == FAMMM_SCALES_VARIANCE) {
            size_t a, b;
            fammm_pair_columns(term->q, k - n_scales, &a, &b);
            size[k] = sqrt(own[a]) * sqrt(own[b]);
            own[k] = term->is_factor ? size[k] * fmax(correlation, -0.5 / (double)term->q) : 0.0;
        } else {
            own[k] = fmax(pow(correlation, (double)(k - n_scales + 1)),
                          0.8 * fammm_term_least_correlation(term));
        }
    }
    return FAMMM_OK;
}

/* The nearest point of the space, with each coordinate measured against its size. */
static fammm_status project(const fammm_space *space, const double *size, double *theta,
                            fammm_error *err)
{
    const size_t n = space->cov->n_theta;
    fammm_step *step;
    FAMMM_TRY(fammm_step_new(space, &step, err));
    double *metric = fammm_alloc((n + 1) * n, sizeof *metric); /* then a gradient of zero */
    fammm_status status = metric ? FAMMM_OK : fammm_no_memory(err, "starting values");
    if (status == FAMMM_OK) {
        for (size_t k = 0; k < n; k++)
            metric[k + k * n] = 1.0 / (size[k] * size[k]);
        fammm_step_prepare(step, theta, metric);
        fammm_step_solve(step, metric + n * n, theta);
        status = fammm_step_status(step, err);
    }
    fammm_free(metric);
    fammm_step_free(step);
    return status;
}

fammm_status fammm_start_values(const fammm_space *space, const fammm_guess *guess, double *theta,
                                fammm_error *err)
{
    const fammm_cov *cov = space->cov;
    double *size = fammm_alloc(cov->n_theta, sizeof *size);
    if (!size)
        return fammm_no_memory(err, "starting values");
    const double total = 1.0 + guess->random * (double)fammm_cov_random_count(cov);
    fammm_random random = fammm_random_start(guess->scatter, 0);
    fammm_status status = FAMMM_OK;
    for (size_t t = 0; status == FAMMM_OK && t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        share_variance(cov->n, term, guess->residual,
                       (t == cov->residual ? 1.0 : guess->random) / total, theta + term->first);
        const double tilt = t == cov->residual ? 1.0 / (guess->tilt * guess->tilt) : guess->tilt;
        if (fammm_term_scale_count(term) > 1)
            theta[term->first] *= pow(tilt, fammm_cov_scale_power(cov, term->first));
        for (size_t a = 0; guess->scatter && a < fammm_term_scale_count(term); a++)
            theta[term->first + a] *= pow(10.0, (1.0 - 4.0 * fammm_random_uniform(&random)) *
                                                    fammm_cov_scale_power(cov, term->first));
        const double correlation =
            guess->scatter ? 1.8 * fammm_random_uniform(&random) - 0.9 : guess->correlation;
        status = guess_correlations(cov->n, term, correlation, theta + term->first,
                                    size + term->first, err);
    }
    bool inside = false;
    if (status == FAMMM_OK)
        status = fammm_space_contains(space, theta, &inside, err);
    if (status == FAMMM_OK && !inside)
        status = project(space, size, theta, err);
    fammm_free(size);
    return status;
}
