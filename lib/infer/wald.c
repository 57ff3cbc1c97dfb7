/* Wald tests of linear contrasts of the fixed effects. */
#include "core/error.h"
#include "dist/tails.h"
#include "infer/adjust.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* With less than this share of its variance left, a contrast follows from earlier ones. */
static constexpr double DEPENDENT = 1e-12;

/* Satterthwaite's degrees of freedom, 2 v^2 / Var(v), are also Kenward and Roger's for one. */
static fammm_wald single_test(fammm_df df, double estimate, double variance, double denominator_df)
{
    fammm_wald test = fammm_z_test(estimate, sqrt(variance));
    if (df == FAMMM_DF_NONE)
        return test;
    test.denominator_df = denominator_df;
    test.log_p = M_LN2 + fammm_t_log_tail(fabs(test.statistic), denominator_df);
    test.p = exp(test.log_p);
    return test;
}

fammm_status fammm_fit_test_fixed(const fammm_fit *fit, fammm_df df, fammm_wald *tests,
                                  fammm_error *err)
{
    FAMMM_REQUIRE(fit, tests);
    const size_t p = fit->design->p;
    fammm_arena arena = {};
    fammm_adjustment adjustment;
    const fammm_status status = fammm_adjustment_find(fit, df, &arena, &adjustment, err);
    for (size_t j = 0; status == FAMMM_OK && j < p; j++) {
        const size_t at = j + j * p;
        double unsteadiness = 0.0;
        for (size_t r = 0; r < adjustment.count; r++)
            unsteadiness += pow(adjustment.slopes[at + r * p * p] / fit->beta_cov[at], 2);
        tests[j] = single_test(df, fit->beta[j], adjustment.covariance[at], 2.0 / unsteadiness);
    }
    fammm_arena_release(&arena);
    return status;
}

/* Independent contrasts L. */
typedef struct hypothesis {
    size_t p, q;
    double *l;          /* p by q */
    double *excess;     /* L'beta less the values */
    double *tall;       /* scratch, p by q */
    double *square[3];  /* scratch, q by q */
    double *per_column; /* scratch, 2 q */
} hypothesis;

/* out = L'A L */
static void sandwich(const hypothesis *h, const double *a, double *out)
{
    fammm_gemm(false, false, h->p, h->q, h->p, 1.0, a, h->p, h->l, h->p, 0.0, h->tall, h->p);
    fammm_gemm(true, false, h->q, h->q, h->p, 1.0, h->l, h->p, h->tall, h->p, 0.0, out, h->q);
}

/* Keep the contrast if it adds to those before it: a row of the Cholesky factor of L'C L, whose
 * leading dimension is `room`. `white` holds the excesses, whitened by that factor. */
static fammm_status add_contrast(hypothesis *h, const fammm_fit *fit, const double *contrast,
                                 double value, size_t room, size_t number, fammm_error *err)
{
    const size_t p = h->p, q = h->q;
    double *factor = h->square[0], *row = h->per_column, *white = h->per_column + room;
    fammm_gemm(false, false, p, 1, p, 1.0, fit->beta_cov, p, contrast, p, 0.0, h->tall, p);
    fammm_gemm(true, false, q, 1, p, 1.0, h->l, p, h->tall, p, 0.0, row, room);
    fammm_solve_lower(false, q, 1, factor, room, row, room);
    const double variance = fammm_dot(p, contrast, h->tall);
    const double excess = fammm_dot(p, contrast, fit->beta) - value;
    const double left = variance - fammm_dot(q, row, row);
    const double unexplained = excess - fammm_dot(q, row, white);
    if (!isfinite(left + excess))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "contrast %zu is not finite", number);
    if (left <= DEPENDENT * variance)
        return fabs(unexplained) <= 1e-5 * (sqrt(variance) + fabs(excess))
                   ? FAMMM_OK
                   : fammm_fail(err, FAMMM_ERR_MODEL,
                                "contrast %zu contradicts itself or those before it", number);
    for (size_t j = 0; j < q; j++)
        factor[q + j * room] = row[j];
    factor[q + q * room] = sqrt(left);
    white[q] = unexplained / sqrt(left);
    memcpy(h->l + q * p, contrast, p * sizeof *contrast);
    h->excess[h->q++] = excess;
    return FAMMM_OK;
}

/* Turn L to the eigenvectors of L'C L, each scaled to a variance of 1. */
static fammm_status standardise(hypothesis *h, const double *covariance, fammm_error *err)
{
    const size_t p = h->p, q = h->q;
    double *vectors = h->square[0], *values = h->per_column;
    sandwich(h, covariance, vectors);
    FAMMM_TRY(fammm_eigen(q, vectors, true, values, err));
    if (!(values[0] > 0.0))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the contrasts' scales are too far apart: rescale the covariates");
    for (size_t k = 0; k < q * q; k++)
        vectors[k] /= sqrt(values[k / q]);
    fammm_gemm(false, false, p, q, q, 1.0, h->l, p, vectors, q, 0.0, h->tall, p);
    memcpy(h->l, h->tall, p * q * sizeof *h->l);
    fammm_gemm(true, false, q, 1, q, 1.0, vectors, q, h->excess, q, 0.0, values, q);
    memcpy(h->excess, values, q * sizeof *values);
    return FAMMM_OK;
}

/* Fai and Cornelius: the F whose mean is that of the standardised contrasts' squared t's. Each
 * has 2 / nu = unsteadiness[j], and a mean of nu / (nu - 2). */
static double pooled_df(size_t q, const double *unsteadiness)
{
    double mean = 0.0;
    for (size_t j = 0; j < q; j++) {
        if (unsteadiness[j] >= 1.0)
            return 2.0;
        mean += 1.0 / (1.0 - unsteadiness[j]);
    }
    return 2.0 * mean / fmax(mean - (double)q, 0.0);
}

/* Kenward and Roger's match of two moments to a scaled F. */
static double matched_df(double q, double a1, double a2, double *scale)
{
    *scale = 1.0;
    if (a2 < 1e-12)
        return INFINITY;
    const double b = (a1 + 6 * a2) / (2 * q), g = ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2);
    const double c = b / (3 * q + 2 * (1 - g)), inverse_mean = 1 - a2 / q;
    const double rho =
        pow(inverse_mean / (1 - (q - g) * c), 2) * (1 + g * c) / (1 - (q + 2 - g) * c) / q;
    const double df = 4 + (q + 2) / (q * rho - 1);
    *scale = df * inverse_mean / (df - 2);
    return df;
}

/* For standardised contrasts: the denominator's degrees of freedom, and the factor on F. */
static double denominator(const hypothesis *h, fammm_df df, const fammm_adjustment *adjustment,
                          double *scale)
{
    const size_t q = h->q;
    double *slope = h->square[0], *unsteadiness = h->per_column, a1 = 0.0, a2 = 0.0;
    memset(unsteadiness, 0, q * sizeof *unsteadiness);
    for (size_t r = 0; r < adjustment->count; r++) {
        double trace = 0.0;
        sandwich(h, adjustment->slopes + r * h->p * h->p, slope);
        for (size_t j = 0; j < q; j++) {
            trace += slope[j + j * q];
            unsteadiness[j] += slope[j + j * q] * slope[j + j * q];
        }
        a1 += trace * trace;
        a2 += fammm_dot(q * q, slope, slope);
    }
    *scale = 1.0;
    if (q == 1)
        return 2.0 / a2;
    return df == FAMMM_DF_SATTERTHWAITE ? pooled_df(q, unsteadiness)
                                        : matched_df((double)q, a1, a2, scale);
}

static fammm_status run_test(hypothesis *h, const fammm_fit *fit, fammm_df df,
                             const fammm_adjustment *adjustment, fammm_wald *test, fammm_error *err)
{
    const double q = (double)h->q, estimate = h->excess[0];
    double *covariance = h->square[1], *white = h->square[2], scale = 1.0, denominator_df = NAN;
    sandwich(h, adjustment->covariance, covariance);
    memcpy(white, h->excess, h->q * sizeof *white);
    if (df != FAMMM_DF_NONE) {
        FAMMM_TRY(standardise(h, fit->beta_cov, err));
        denominator_df = denominator(h, df, adjustment, &scale);
    }
    if (h->q == 1) {
        *test = single_test(df, estimate, covariance[0], denominator_df);
        return FAMMM_OK;
    }
    if (!fammm_cholesky(h->q, covariance, h->q) || !(scale > 0.0) || denominator_df <= 0.0)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "there are too few observations for this test of %zu contrasts", h->q);
    fammm_solve_lower(false, h->q, 1, covariance, h->q, white, h->q);
    const double chisq = fammm_dot(h->q, white, white);
    const double statistic = df == FAMMM_DF_NONE ? chisq : scale * chisq / q;
    const double log_p = df == FAMMM_DF_NONE ? fammm_chisq_log_tail(chisq, q)
                                             : fammm_f_log_tail(statistic, q, denominator_df);
    *test = (fammm_wald){NAN, NAN, statistic, q, denominator_df, exp(log_p), log_p};
    return FAMMM_OK;
}

static fammm_status test_contrasts(const fammm_fit *fit, fammm_df df, size_t count,
                                   const double *contrasts, const double *values,
                                   fammm_arena *arena, fammm_wald *test, fammm_error *err)
{
    const size_t p = fit->design->p, room = (count < p ? count : p) + 1;
    hypothesis h = {.p = p,
                    .l = FAMMM_NEW(arena, double, (p * room)),
                    .excess = FAMMM_NEW(arena, double, room),
                    .tall = FAMMM_NEW(arena, double, (p * room)),
                    .per_column = FAMMM_NEW(arena, double, 2 * room)};
    for (size_t k = 0; k < 3; k++)
        h.square[k] = FAMMM_NEW(arena, double, (room * room));
    if (arena->failed)
        return fammm_no_memory(err, "a Wald test");
    for (size_t c = 0; c < count && h.q < room; c++)
        FAMMM_TRY(
            add_contrast(&h, fit, contrasts + c * p, values ? values[c] : 0.0, room, c + 1, err));
    if (h.q == 0)
        return fammm_fail(err, FAMMM_ERR_MODEL, "the hypothesis involves no fixed effect");
    fammm_adjustment adjustment;
    FAMMM_TRY(fammm_adjustment_find(fit, df, arena, &adjustment, err));
    return run_test(&h, fit, df, &adjustment, test, err);
}

fammm_status fammm_fit_test_contrasts(const fammm_fit *fit, fammm_df df, size_t count,
                                      const double *contrasts, const double *values,
                                      fammm_wald *test, fammm_error *err)
{
    FAMMM_REQUIRE(fit, contrasts, test);
    fammm_arena arena = {};
    const fammm_status status =
        test_contrasts(fit, df, count, contrasts, values, &arena, test, err);
    fammm_arena_release(&arena);
    return status;
}
