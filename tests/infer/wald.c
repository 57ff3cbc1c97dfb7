/* Wald tests, against exact F tests of balanced layouts and against numerical derivatives. */
#include "dist/tails.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int PEOPLE = 9;
static constexpr int VISITS = 3;
static constexpr int ROWS = PEOPLE * VISITS;

/* Three groups of three people, each seen at three visits: a split plot. */
static fammm_fit *fit_split_plot(double *y, fammm_method method)
{
    static const char *const names[] = {"(Intercept)", "g1", "g1-b", "factor(visit)2", "I(v - 3)"};
    study random = {.random = 4};
    double x[5][ROWS], own = 0.0;
    int64_t person[ROWS];
    for (int i = 0; i < ROWS; i++) {
        person[i] = i / VISITS;
        own = i % VISITS ? own : 2 * study_normal(&random);
        y[i] = own + study_normal(&random);
        x[0][i] = 1.0;
        for (int k = 1; k < 3; k++) {
            x[k][i] = person[i] % 3 == k;
            x[2 + k][i] = i % VISITS == k;
        }
    }
    fammm_error err;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit_options *options;
    fammm_fit *fit;
    ASSERT_OK(fammm_design_new(ROWS, 5, y, (double *)x, names, &design, &err));
    ASSERT_OK(fammm_cov_new(ROWS, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "id", person, nullptr, &err));
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    ASSERT_OK(fammm_fit_new(design, cov, options, &fit, &err));
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return fit;
}

static double f_between_groups(const double *y)
{
    double person[PEOPLE] = {}, group[3] = {}, mean = 0.0, between = 0.0, within = 0.0;
    for (int i = 0; i < ROWS; i++) {
        person[i / VISITS] += y[i] / VISITS;
        group[i / VISITS % 3] += y[i] / 9;
        mean += y[i] / ROWS;
    }
    for (int j = 0; j < PEOPLE; j++) {
        between += pow(group[j % 3] - mean, 2) / 2;
        within += pow(person[j] - group[j % 3], 2) / 6;
    }
    return between / within;
}

START_TEST(both_methods_give_the_exact_tests_of_a_split_plot)
{
    fammm_error err;
    double y[ROWS];
    fammm_fit *fit = fit_split_plot(y, FAMMM_METHOD_REML);
    fammm_wald each[5], test;
    ASSERT_OK(fammm_fit_test_fixed(fit, (fammm_df)_i, each, &err));
    ck_assert_double_eq_tol(each[1].denominator_df, 6, 1e-3);
    ck_assert_double_eq_tol(each[3].denominator_df, 16, 1e-3);
    ck_assert_double_eq_tol(each[1].se, fammm_fit_get(fit, FAMMM_FIXED, 1).se, 1e-9);
    ASSERT_OK(fammm_fit_test_hypothesis(fit, (fammm_df)_i, "g1; g1-b; g1 = g1-b", &test, &err));
    ck_assert(test.df == 2);
    ck_assert_double_eq_tol(test.denominator_df, 6, 1e-3);
    ck_assert_double_eq_tol(test.statistic, f_between_groups(y), 1e-4);
    ck_assert_double_eq_tol(test.log_p, fammm_f_log_tail(f_between_groups(y), 2, 6), 1e-4);
    ASSERT_OK(fammm_fit_test_hypothesis(fit, (fammm_df)_i, "I(v-3)", &test, &err));
    ck_assert_double_eq_tol(test.p, each[4].p, 1e-10);
    fammm_fit_free(fit);
}
END_TEST

START_TEST(text_is_read_as_a_linear_equation)
{
    fammm_error err;
    double y[ROWS];
    fammm_fit *fit = fit_split_plot(y, FAMMM_METHOD_ML);
    const double contrast[] = {-1, 2, -0.5, 0, 0};
    double estimate = -2.5, variance = 0.0;
    for (size_t i = 0; i < 5; i++) {
        estimate += contrast[i] * fammm_fit_get(fit, FAMMM_FIXED, i).value;
        for (size_t j = 0; j < 5; j++)
            variance +=
                contrast[i] * contrast[j] * fammm_fit_inspect(fit).fixed_covariance[i + 5 * j];
    }
    fammm_wald test;
    ASSERT_OK(fammm_fit_test_hypothesis(
        fit, FAMMM_DF_NONE, " -(Intercept) + 2 * g1 - 1 = g1-b / 2 + 1.5e0;", &test, &err));
    ck_assert_double_eq_tol(test.estimate, estimate, 1e-12);
    ck_assert_double_eq_tol(test.se, sqrt(variance), 1e-12);
    ck_assert(isnan(test.denominator_df));
    static const char *const wrong[][2] = {
        {"g3 = 0", "'g3', but the fixed effects are (Intercept), g1"},
        {"g1 * g1-b", "not linear"},
        {"g1 +", "at its end"},
        {"g1 = g1-b = 0", "one '='"},
        {"g1 = 1; 2 * g1 = 1", "contradicts"},
        {"g1 = g1", "no fixed effect"},
        {"", "no fixed effect"}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        ASSERT_FAILS(fammm_fit_test_hypothesis(fit, FAMMM_DF_NONE, wrong[i][0], &test, &err),
                     FAMMM_ERR_MODEL, wrong[i][1]);
    ASSERT_FAILS(fammm_fit_test_hypothesis(fit, FAMMM_DF_KENWARD_ROGER, "g1", &test, &err),
                 FAMMM_ERR_UNSUPPORTED, "REML");
    fammm_fit_free(fit);
}
END_TEST

static oracle_result nudged(const oracle_model *model, const double *at, size_t k, double by_k,
                            size_t l, double by_l)
{
    double moved[STUDY_MAX_PARAMETERS];
    memcpy(moved, at, sizeof moved);
    moved[k] += by_k;
    moved[l] += by_l;
    return oracle_evaluate(model, moved);
}

/* 2 v^2 / (g' H^-1 g) for the last coefficient's variance v, all by differences. */
static double dense_satterthwaite(const oracle_model *model, const double *at)
{
    const size_t m = model->study->n_parameters, last = model->study->p * model->study->p - 1;
    const double h = 1e-4;
    double g[STUDY_MAX_PARAMETERS], hessian[STUDY_MAX_PARAMETERS * STUDY_MAX_PARAMETERS], sum = 0.0;
    for (size_t k = 0; k < m; k++) {
        g[k] = (nudged(model, at, k, h, 0, 0).beta_cov[last] -
                nudged(model, at, k, -h, 0, 0).beta_cov[last]) /
               (2 * h);
        for (size_t l = 0; l <= k; l++)
            hessian[k + l * m] = hessian[l + k * m] =
                (nudged(model, at, k, h, l, -h).loglik + nudged(model, at, k, -h, l, h).loglik -
                 nudged(model, at, k, h, l, h).loglik - nudged(model, at, k, -h, l, -h).loglik) /
                (4 * h * h);
    }
    oracle_invert(m, hessian);
    for (size_t e = 0; e < m * m; e++)
        sum += g[e % m] * hessian[e] * g[e / m];
    return 2 * pow(oracle_evaluate(model, at).beta_cov[last], 2) / sum;
}

START_TEST(satterthwaite_matches_numerical_derivatives)
{
    fammm_error err;
    study *s = study_new(6, (study_kind)_i, 150);
    const oracle_model model = {.study = s, .restricted = _i % 3 != 0};
    fammm_fit *fit =
        study_fit(s, model.restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    fammm_wald tests[3];
    ASSERT_OK(fammm_fit_test_fixed(fit, FAMMM_DF_SATTERTHWAITE, tests, &err));
    ck_assert(tests[2].denominator_df > 2 && tests[2].p > 0);
    bool interior = s->n_constraints == 0 && s->kind != STUDY_AS_PUBLISHED;
    for (size_t k = 0; interior && k < s->n_parameters; k++)
        interior = fammm_fit_get(fit, FAMMM_VARIANCE, k).state == FAMMM_STATE_FREE;
    double at[STUDY_MAX_PARAMETERS] = {};
    study_estimates(fit, at);
    if (interior)
        ck_assert_double_eq_tol(tests[2].denominator_df / dense_satterthwaite(&model, at), 1, 2e-3);
    if (model.restricted) {
        ASSERT_OK(fammm_fit_test_fixed(fit, FAMMM_DF_KENWARD_ROGER, tests, &err));
        const double inflation = tests[2].se / fammm_fit_get(fit, FAMMM_FIXED, 2).se;
        ck_assert(inflation > 1 - 1e-9 && inflation < 1.15 && tests[2].denominator_df > 2);
    }
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

static fammm_status test_jointly(void *fit, fammm_error *err)
{
    fammm_wald test;
    return fammm_fit_test_hypothesis(fit, FAMMM_DF_KENWARD_ROGER, "g1; g1-b", &test, err);
}

START_TEST(every_allocation_may_fail)
{
    double y[ROWS];
    fammm_fit *fit = fit_split_plot(y, FAMMM_METHOD_REML);
    fail_every_allocation(test_jointly, fit);
    fammm_fit_free(fit);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, both_methods_give_the_exact_tests_of_a_split_plot,
                        FAMMM_DF_SATTERTHWAITE, FAMMM_DF_KENWARD_ROGER + 1);
    tcase_add_test(tests, text_is_read_as_a_linear_equation);
    tcase_add_loop_test(tests, satterthwaite_matches_numerical_derivatives, 0, STUDY_KINDS);
    tcase_add_test(tests, every_allocation_may_fail);
}
