/* Boundaries are ordinary results, and the model that was asked for is the one fitted. */
#include "support/testing.h"

#include <math.h>
#include <string.h>

static bool has_note(const fammm_fit *fit, const char *words)
{
    for (size_t i = 0; i < fammm_fit_inspect(fit).n_notes; i++)
        if (strstr(fammm_fit_inspect(fit).notes[i], words))
            return true;
    return false;
}

/* Four pairs, with an intercept and a term for the pairs. */
static fammm_fit *fit_pairs(const double *y, const fammm_matrix *matrix, fammm_family family)
{
    static const double ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    static const int64_t pair[8] = {0, 0, 1, 1, 2, 2, 3, 3}, own[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    fammm_error err;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
    ASSERT_OK(fammm_design_new(8, 1, y, ones, nullptr, &design, &err));
    ASSERT_OK(fammm_design_set_family(design, family, &err));
    ASSERT_OK(fammm_cov_new(8, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "pair", matrix ? own : pair, matrix, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    ck_assert(fammm_fit_converged(fit));
    fammm_cov_free(cov);
    fammm_design_free(design);
    return fit;
}

START_TEST(a_term_without_variance_is_flagged_and_stays_in_the_model)
{
    fammm_fit *fit = fit_pairs((double[]){1, -1, 2, -2, 3, -3, 4, -4}, nullptr, FAMMM_GAUSSIAN);
    ck_assert_uint_eq(fammm_fit_count(fit, FAMMM_VARIANCE), 2);
    ck_assert_uint_eq(fammm_fit_inspect(fit).degrees_of_freedom, 3);
    ck_assert(fammm_fit_get(fit, FAMMM_VARIANCE, 0).value == 0.0);
    ck_assert_int_eq(fammm_fit_get(fit, FAMMM_VARIANCE, 0).state, FAMMM_STATE_BOUNDARY);
    ck_assert_double_eq_tol(fammm_fit_get(fit, FAMMM_VARIANCE, 1).value, 60.0 / 7, 1e-4);
    ck_assert(has_note(fit, "var(pair)"));
    fammm_fit_free(fit);
}
END_TEST

/* Siblings who are more alike than their genes can explain. */
START_TEST(a_residual_of_zero_is_flagged_and_leaves_exact_predictions)
{
    fammm_error err;
    const double y[8] = {1, 1.1, 5, 5.2, -3, -3.1, 9, 8.8};
    double siblings[64] = {}, residuals[8], lower[2], upper[2];
    for (size_t i = 0; i < 8; i++) {
        siblings[i + 8 * i] = 1.0;
        siblings[i + 8 * (i ^ 1)] = 0.5;
    }
    fammm_matrix *matrix;
    ASSERT_OK(fammm_matrix_from_dense(8, siblings, nullptr, &matrix, &err));
    fammm_fit *fit = fit_pairs(y, matrix, FAMMM_GAUSSIAN);
    ck_assert(fammm_fit_get(fit, FAMMM_VARIANCE, 1).value == 0.0);
    ck_assert_int_eq(fammm_fit_get(fit, FAMMM_VARIANCE, 1).state, FAMMM_STATE_BOUNDARY);
    ck_assert(has_note(fit, "var(residual)"));
    ASSERT_OK(fammm_fit_predict(fit, true, nullptr, residuals, &err));
    for (size_t i = 0; i < 8; i++)
        ck_assert_double_eq_tol(residuals[i], 0.0, 1e-10);
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, lower, upper, &err));
    ck_assert(upper[0] == 1.0 && lower[1] == 0.0);
    ck_assert_double_eq_tol(lower[0], 1.0 - upper[1], 1e-3);
    fammm_fit_free(fit);
    fammm_matrix_free(matrix);
}
END_TEST

START_TEST(a_binary_trait_counts_the_link_in_its_heritability)
{
    fammm_fit *fit = fit_pairs((double[]){1, 1, 0, 0, 1, 0, 0, 0}, nullptr, FAMMM_BINOMIAL);
    const double variance = fammm_fit_get(fit, FAMMM_VARIANCE, 0).value;
    ck_assert_double_gt(variance, 0.1);
    ck_assert_double_eq_tol(fammm_fit_get(fit, FAMMM_SHARE, 0).value,
                            variance / (variance + M_PI * M_PI / 3), 1e-12);
    fammm_fit_free(fit);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_term_without_variance_is_flagged_and_stays_in_the_model);
    tcase_add_test(tests, a_residual_of_zero_is_flagged_and_leaves_exact_predictions);
    tcase_add_test(tests, a_binary_trait_counts_the_link_in_its_heritability);
}
