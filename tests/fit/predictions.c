/* BLUPs, their errors and fitted values, against G Z'P y and G - G Z'P Z G written out. */
#include "fit/fit.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct dense {
    const study *s;
    double parameters[STUDY_MAX_PARAMETERS];
    double *inverse;           /* of V */
    double *solved, *solved_x; /* V^-1 (y - X beta) and V^-1 X */
    const double *beta_cov;
} dense;

static dense dense_start(const study *s, const fammm_fit *fit)
{
    dense d = {.s = s, .beta_cov = fit->beta_cov};
    study_estimates(fit, d.parameters);
    d.inverse = oracle_covariance(s, d.parameters);
    for (size_t i = 0; fit->working_y && i < s->n; i++)
        d.inverse[i + i * s->n] += fit->working_variance[i];
    oracle_invert(s->n, d.inverse);
    double *residual = oracle_product(s->n, s->p, 1, s->x, fit->beta);
    for (size_t i = 0; i < s->n; i++)
        residual[i] = (fit->working_y ? fit->working_y[i] : s->y[i]) - residual[i];
    d.solved = oracle_product(s->n, s->n, 1, d.inverse, residual);
    d.solved_x = oracle_product(s->n, s->n, s->p, d.inverse, s->x);
    free(residual);
    return d;
}

static double form(size_t n, const double *a, const double *x)
{
    double sum = 0.0;
    for (size_t k = 0; k < n * n; k++)
        sum += x[k % n] * a[k] * x[k / n];
    return sum;
}

/* Fill the effect's covariance with each row, and give its variance. */
static double covary_with_rows(const dense *d, const fammm_blup *effect, double *with)
{
    const study *s = d->s;
    const study_term *term = s->terms;
    size_t a = 0;
    while (strcmp(term->name, effect->term) != 0)
        term++;
    const bool over_times = !strcmp(term->pattern, "car1");
    while (!over_times && strcmp(term->column_names[a], effect->column) != 0)
        a++;
    double sigma[STUDY_MAX_COLUMNS * STUDY_MAX_COLUMNS];
    oracle_sigma(term, d->parameters, sigma);
    const double *k = term->matrix ? term->matrix + effect->index * term->n_levels : nullptr;
    for (size_t i = 0; i < s->n; i++) {
        with[i] = 0.0;
        for (size_t b = 0; b < term->q; b++)
            with[i] += sigma[a + b * term->q] * term->z[i + b * s->n];
        with[i] *= k ? k[term->level[i]] : (size_t)term->level[i] == effect->index;
        if (over_times)
            with[i] *= pow(d->parameters[term->first + 1],
                           fabs(s->time[i] - strtod(effect->column, nullptr)));
    }
    return sigma[a + a * term->q] * (k ? k[effect->index] : 1.0);
}

static void expect_effect(const dense *d, const fammm_blup *effect)
{
    const study *s = d->s;
    double *with = study_alloc(s->n, sizeof *with);
    const double prior = covary_with_rows(d, effect, with);
    double *estimate = oracle_product(1, s->n, 1, with, d->solved);
    double *b = oracle_product(1, s->n, s->p, with, d->solved_x);
    ck_assert_double_eq_tol(effect->estimate, *estimate, 1e-7);
    ck_assert_double_eq_tol(effect->se * effect->se,
                            prior - form(s->n, d->inverse, with) + form(s->p, d->beta_cov, b),
                            1e-7);
    free(with);
    free(estimate);
    free(b);
}

static void expect_fitted(const dense *d, const fammm_fit *fit)
{
    fammm_error err;
    const study *s = d->s;
    double *fitted = study_alloc(s->n, sizeof *fitted), *rest = study_alloc(s->n, sizeof *rest);
    double *eta = oracle_product(s->n, s->p, 1, s->x, fit->beta);
    for (size_t t = 0; t < fit->cov->n_terms - !fit->working_y; t++) {
        double *v = oracle_term_covariance(s, t, d->parameters);
        for (size_t k = 0; k < s->n * s->n; k++)
            eta[k % s->n] += v[k] * d->solved[k / s->n];
        free(v);
    }
    ASSERT_OK(fammm_fit_predict(fit, true, fitted, rest, &err));
    for (size_t i = 0; i < s->n; i++) {
        ck_assert_double_eq_tol(fitted[i], fit->working_y ? exp(eta[i]) : eta[i], 1e-7);
        ck_assert_double_eq_tol(fitted[i] + rest[i], s->y[i], 1e-12);
    }
    free(fitted);
    free(rest);
    free(eta);
}

typedef struct effects {
    const dense *expected; /* NULL to only count */
    size_t count, most;
} effects;

static int take_effect(const fammm_blup *effect, void *user)
{
    effects *seen = user;
    if (seen->expected)
        expect_effect(seen->expected, effect);
    return ++seen->count == seen->most;
}

/* Gives the number of effects. */
static size_t expect_predictions(const study *s, fammm_fit *fit)
{
    fammm_error err;
    dense d = dense_start(s, fit);
    effects all = {.expected = &d}, first = {.most = 1};
    ASSERT_OK(fammm_fit_blups(fit, take_effect, &all, &err));
    if (all.count)
        ASSERT_FAILS(fammm_fit_blups(fit, take_effect, &first, &err), FAMMM_ERR_CANCELLED,
                     "cancelled");
    ck_assert_uint_le(first.count, 1);
    expect_fitted(&d, fit);
    free(d.inverse);
    free(d.solved);
    free(d.solved_x);
    return all.count;
}

START_TEST(predictions_are_the_dense_ones_on_the_traits_scale)
{
    study *s = study_new(3, (study_kind)_i, 40);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    const size_t count = expect_predictions(s, fit);
    if (s->kind == STUDY_POLYGENIC)
        ck_assert(count == s->n_people && count > s->n);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

START_TEST(a_count_is_predicted_through_its_working_model)
{
    fammm_error err;
    study *s = study_new(4, STUDY_MULTILEVEL, 40);
    free(s->weights);
    s->weights = nullptr;
    for (size_t i = 0; i < s->n; i++)
        s->y[i] = floor(exp(s->y[i] / 3));
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    fammm_fit *fit;
    ASSERT_OK(fammm_design_set_family(design, FAMMM_POISSON, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    expect_predictions(s, fit);
    /* At the joint mode, the intercept's score is near zero; Laplace's term moves it a little. */
    double *residuals = study_alloc(s->n, sizeof *residuals), mean = 0.0;
    ASSERT_OK(fammm_fit_predict(fit, true, nullptr, residuals, &err));
    for (size_t i = 0; i < s->n; i++)
        mean += residuals[i] / (double)s->n;
    ck_assert_double_eq_tol(mean, 0.0, 0.05);
    free(residuals);
    fammm_fit_free(fit);
    fammm_cov_free(cov);
    fammm_design_free(design);
    study_free(s);
}
END_TEST

static fammm_status predict(void *fit, fammm_error *err)
{
    const fammm_status status = fammm_fit_blups(fit, take_effect, &(effects){}, err);
    return status == FAMMM_OK ? fammm_fit_predict(fit, true, nullptr, nullptr, err) : status;
}

START_TEST(every_allocation_may_fail)
{
    study *s = study_new(1, _i ? STUDY_PROBANDS : STUDY_TERM_CAR1, 30);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    fail_every_allocation(predict, fit);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, predictions_are_the_dense_ones_on_the_traits_scale, 0, STUDY_KINDS);
    tcase_add_test(tests, a_count_is_predicted_through_its_working_model);
    tcase_add_loop_test(tests, every_allocation_may_fail, 0, 2);
}
