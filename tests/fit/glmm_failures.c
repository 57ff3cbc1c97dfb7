/* Traits that have no usable maximum are refused with the cause. */
#include "support/testing.h"

#include <math.h>

static constexpr int ROWS = 120;
static constexpr int GROUP = 4;

typedef struct problem {
    fammm_family family;
    fammm_method method;
    double y[ROWS], x[3 * ROWS];
    const double *weights;
    double loglik;
} problem;

/* An intercept, a dose and a rare exposure; groups of four differ in risk. */
static problem ordinary(fammm_family family)
{
    problem p = {.family = family};
    for (int i = 0; i < ROWS; i++) {
        p.x[i] = 1;
        p.x[ROWS + i] = 50 + 10 * sin(i * 1.7);
        p.x[2 * ROWS + i] = i % 17 == 3;
        p.y[i] = i * 7 % 11 < 1 + 3 * (i / GROUP % 4);
    }
    return p;
}

static fammm_status fit_problem(void *context, fammm_error *err)
{
    static const char *const NAMES[] = {"(Intercept)", "dose", "exposed"};
    problem *p = context;
    int64_t level[ROWS];
    for (int i = 0; i < ROWS; i++)
        level[i] = i / GROUP;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_fit_options *options = nullptr;
    fammm_fit *fit = nullptr;
    fammm_status status = fammm_design_new(ROWS, 3, p->y, p->x, NAMES, &design, err);
    if (status == FAMMM_OK)
        status = fammm_design_set_family(design, p->family, err);
    if (status == FAMMM_OK && p->weights)
        status = fammm_design_set_weights(design, p->weights, err);
    if (status == FAMMM_OK)
        status = fammm_cov_new(ROWS, &cov, err);
    if (status == FAMMM_OK)
        status = fammm_cov_add_term(cov, "home", level, nullptr, err);
    if (status == FAMMM_OK)
        status = fammm_fit_options_new(&options, err);
    if (status == FAMMM_OK) {
        fammm_fit_options_set_method(options, p->method);
        status = fammm_fit_new(design, cov, options, &fit, err);
    }
    p->loglik = fit ? fammm_fit_inspect(fit).loglik : NAN;
    fammm_fit_free(fit);
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return status;
}

START_TEST(a_constant_trait_is_refused)
{
    fammm_error err;
    problem p = ordinary(FAMMM_BINOMIAL);
    for (int i = 0; i < ROWS; i++)
        p.y[i] = 0;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_DATA, "no cases");
    for (int i = 0; i < ROWS; i++)
        p.y[i] = 1;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_DATA, "no controls");
}
END_TEST

START_TEST(values_must_suit_the_family)
{
    fammm_error err;
    problem p = ordinary(FAMMM_BINOMIAL);
    double trials[ROWS];
    for (int i = 0; i < ROWS; i++)
        trials[i] = 3;
    p.y[4] = 0.333;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_DATA,
                 "0.333 is not a whole number of its 1 trial");
    p.family = FAMMM_POISSON;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_DATA, "not a count");
    p.family = FAMMM_BINOMIAL;
    p.weights = trials;
    ASSERT_OK(fit_problem(&p, &err));
    const double rounded = p.loglik;
    p.y[4] = 1.0 / 3;
    ASSERT_OK(fit_problem(&p, &err));
    ck_assert_double_eq(p.loglik, rounded);
    p.y[4] = 0.5;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_DATA, "of its 3 trials");
}
END_TEST

START_TEST(separation_names_the_covariate)
{
    fammm_error err;
    problem p = ordinary(_i ? FAMMM_POISSON : FAMMM_BINOMIAL);
    for (int i = 0; i < ROWS; i++)
        p.y[i] *= 1 - p.x[2 * ROWS + i];
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_NUMERICAL, "of exposed");
    p.y[3] = 1; /* one exposed case is enough */
    ASSERT_OK(fit_problem(&p, &err));
    p.family = FAMMM_BINOMIAL;
    for (int i = 0; i < ROWS; i++)
        p.y[i] = p.x[ROWS + i] > 53;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_NUMERICAL, "dose");
}
END_TEST

START_TEST(a_variance_that_runs_away_is_named)
{
    fammm_error err;
    problem p = ordinary(FAMMM_BINOMIAL);
    p.method = _i ? FAMMM_METHOD_LAPLACE : FAMMM_METHOD_EP;
    for (int i = 0; i < ROWS; i++)
        p.y[i] = i / GROUP % 3 == 0;
    ASSERT_FAILS(fit_problem(&p, &err), FAMMM_ERR_NUMERICAL, "the variance of home runs away");
}
END_TEST

/* A year and its square span what the centred ones do. */
START_TEST(nearly_collinear_covariates_change_nothing)
{
    fammm_error err;
    problem centred = ordinary(_i == 2 ? FAMMM_POISSON : FAMMM_BINOMIAL);
    centred.method = _i ? FAMMM_METHOD_LAPLACE : FAMMM_METHOD_EP;
    problem raw = centred;
    for (int i = 0; i < ROWS; i++) {
        const double years = i * 5 % 7 - 3;
        for (int power = 1; power <= 2; power++) {
            centred.x[power * ROWS + i] = pow(years, power);
            raw.x[power * ROWS + i] = pow(2000 + years, power);
        }
    }
    ASSERT_OK(fit_problem(&centred, &err));
    ASSERT_OK(fit_problem(&raw, &err));
    ck_assert_double_eq_tol(raw.loglik, centred.loglik, 1e-7);
}
END_TEST

/* Counts from 0 to billions, which the fixed effects miss by as much. */
START_TEST(wildly_dispersed_counts_are_fitted)
{
    fammm_error err;
    problem p = ordinary(FAMMM_POISSON);
    for (int i = 0; i < ROWS; i++)
        p.y[i] += floor(exp(i / GROUP % 25 - 2));
    ASSERT_OK(fit_problem(&p, &err));
    const double laplace = p.loglik;
    p.method = FAMMM_METHOD_EP;
    ASSERT_OK(fit_problem(&p, &err));
    ck_assert_double_eq_tol(p.loglik, laplace, 1);
}
END_TEST

START_TEST(every_failed_allocation_is_reported)
{
    problem p = ordinary(FAMMM_BINOMIAL);
    p.method = _i ? FAMMM_METHOD_LAPLACE : FAMMM_METHOD_EP;
    fail_every_allocation(fit_problem, &p);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_constant_trait_is_refused);
    tcase_add_test(tests, values_must_suit_the_family);
    tcase_add_loop_test(tests, separation_names_the_covariate, 0, 2);
    tcase_add_loop_test(tests, a_variance_that_runs_away_is_named, 0, 2);
    tcase_add_loop_test(tests, nearly_collinear_covariates_change_nothing, 0, 3);
    tcase_add_test(tests, wildly_dispersed_counts_are_fitted);
    tcase_add_loop_test(tests, every_failed_allocation_is_reported, 0, 2);
}
