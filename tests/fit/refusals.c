/* Models that cannot be fitted as asked, on 12 people with 3 visits in 4 families. */
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int N = 36;

typedef struct panel {
    int64_t person[N], family[N], visit[N], row[N], sex[N], zero[N];
    double y[N], x[4 * N]; /* an intercept, and three families' indicators */
    fammm_design *design;
    fammm_cov *cov;
} panel;

static const char *const VISITS[] = {"visit1", "visit2", "visit3"};
static const char *const SEXES[] = {"sexF", "sexM"};

static panel data;
static fammm_error err;

static void start(size_t p)
{
    for (int i = 0; i < N; i++) {
        const int person = i / 3, family = i / 9;
        data.person[i] = person;
        data.family[i] = family;
        data.visit[i] = i % 3;
        data.row[i] = i;
        data.sex[i] = person % 2;
        data.y[i] = sin(1.7 * i * i) + 2.0 * cos(2.3 * person);
        for (int j = 0; j < 4; j++)
            data.x[i + j * N] = j == 0 || j == family;
    }
    ASSERT_OK(fammm_design_new(N, p, data.y, data.x, nullptr, &data.design, &err));
    ASSERT_OK(fammm_cov_new(N, &data.cov, &err));
}

static void finish(void)
{
    fammm_design_free(data.design);
    fammm_cov_free(data.cov);
}

static void add_pattern(const char *pattern, size_t q, const int64_t *column,
                        const char *const *names)
{
    ASSERT_OK(fammm_cov_add_term(data.cov, "id", data.person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_factor(data.cov, "id", q, column, names, &err));
    ASSERT_OK(fammm_cov_set_pattern(data.cov, "id", pattern, nullptr, &err));
}

static void assert_refused(fammm_status status, const char *words)
{
    fammm_fit *fit;
    ASSERT_FAILS(fammm_fit_new(data.design, data.cov, nullptr, &fit, &err), status, words);
    ck_assert_ptr_null(fit);
    finish();
}

static fammm_fit *fit_and_finish(void)
{
    fammm_fit *fit;
    ASSERT_OK(fammm_fit_new(data.design, data.cov, nullptr, &fit, &err));
    ck_assert(fammm_fit_converged(fit));
    finish();
    return fit;
}

START_TEST(a_term_that_is_the_residual_is_named)
{
    start(1);
    ASSERT_OK(fammm_cov_add_term(data.cov, "fam", data.family, nullptr, &err));
    ASSERT_OK(fammm_cov_add_term(data.cov, "row", data.row, nullptr, &err));
    assert_refused(FAMMM_ERR_NOT_IDENTIFIABLE, "terms 'row' and 'residual' cannot be told apart");
}
END_TEST

START_TEST(a_matrix_that_combines_other_terms_is_named)
{
    double k[12 * 12];
    for (int i = 0; i < 12 * 12; i++)
        k[i] = 0.25 * (i % 12 / 3 == i / 12 / 3) + 0.5 * (i % 12 == i / 12);
    fammm_matrix *matrix;
    start(1);
    ASSERT_OK(fammm_matrix_from_dense(12, k, nullptr, &matrix, &err));
    ASSERT_OK(fammm_cov_add_term(data.cov, "fam", data.family, nullptr, &err));
    ASSERT_OK(fammm_cov_add_term(data.cov, "id.K", data.person, matrix, &err));
    ASSERT_OK(fammm_cov_add_term(data.cov, "id", data.person, nullptr, &err));
    fammm_matrix_free(matrix);
    assert_refused(FAMMM_ERR_NOT_IDENTIFIABLE, "terms 'fam' and 'id.K' and 'id' cannot");
}
END_TEST

START_TEST(a_constraint_can_make_a_model_identifiable)
{
    start(1);
    ASSERT_OK(fammm_cov_add_term(data.cov, "row", data.row, nullptr, &err));
    ASSERT_OK(fammm_cov_constrain(data.cov, " var( row )==var(residual)", &err));
    double mean = 0.0, squares = 0.0;
    for (int i = 0; i < N; i++)
        mean += data.y[i] / N;
    for (int i = 0; i < N; i++)
        squares += (data.y[i] - mean) * (data.y[i] - mean);
    fammm_fit *fit = fit_and_finish();
    ck_assert_double_eq_tol(fammm_fit_get(fit, FAMMM_VARIANCE, 0).value, squares / (N - 1) / 2,
                            1e-5);
    ck_assert_uint_eq(fammm_fit_inspect(fit).degrees_of_freedom, 2);
    fammm_fit_free(fit);
}
END_TEST

START_TEST(a_term_within_the_fixed_effects_is_named)
{
    start(_i ? 4 : 1);
    ASSERT_OK(fammm_cov_add_term(data.cov, "fam", _i ? data.family : data.zero, nullptr, &err));
    assert_refused(FAMMM_ERR_NOT_IDENTIFIABLE, "'fam' cannot be told apart from the fixed effects");
}
END_TEST

START_TEST(a_correlation_that_no_group_shows_is_refused)
{
    start(1);
    add_pattern("us", 2, data.sex, SEXES);
    assert_refused(FAMMM_ERR_NOT_IDENTIFIABLE, "nothing about cor(id,sexF,sexM): too few visits");
}
END_TEST

START_TEST(a_pattern_over_one_visit_is_refused)
{
    start(1);
    add_pattern("ar1", 1, data.zero, VISITS);
    assert_refused(FAMMM_ERR_NOT_IDENTIFIABLE, "too few visits to estimate the pattern ar1");
}
END_TEST

START_TEST(a_residual_pattern_needs_distinct_visits)
{
    start(1);
    ASSERT_OK(fammm_cov_set_levels(data.cov, "residual", data.family, nullptr, &err));
    ASSERT_OK(fammm_cov_set_factor(data.cov, "residual", 3, data.visit, VISITS, &err));
    assert_refused(FAMMM_ERR_DATA, "has two rows at visit");
}
END_TEST

/* With a positive correlation, both are a person's intercept plus an independent residual. */
START_TEST(a_pattern_that_hides_the_residual_takes_its_place)
{
    start(1);
    ASSERT_OK(fammm_cov_add_term(data.cov, "id", data.person, nullptr, &err));
    fammm_fit *plain = fit_and_finish();
    start(1);
    add_pattern("cs", 3, data.visit, VISITS);
    fammm_fit *published = fit_and_finish();
    const double person = fammm_fit_get(plain, FAMMM_VARIANCE, 0).value;
    const double total = person + fammm_fit_get(plain, FAMMM_VARIANCE, 1).value;
    ck_assert_double_eq_tol(fammm_fit_inspect(published).loglik, fammm_fit_inspect(plain).loglik,
                            1e-8);
    ck_assert_uint_eq(fammm_fit_count(published, FAMMM_VARIANCE), 2);
    ck_assert_double_eq_tol(fammm_fit_get(published, FAMMM_VARIANCE, 0).value, total, 1e-4);
    ck_assert_double_eq_tol(fammm_fit_get(published, FAMMM_VARIANCE, 1).value, person / total,
                            1e-5);
    ck_assert_ptr_nonnull(
        strstr(fammm_fit_inspect(published).notes[0], "equivalent identifiable model"));
    fammm_fit_free(plain);
    fammm_fit_free(published);
}
END_TEST

START_TEST(a_wrong_constraint_says_why)
{
    static const char *const CASES[][2] = {
        {"var(id) = 1", "there are var(id,visit1) var(id,visit2)"},
        {"var(id,visit1) = -1", "its range is 0 to inf"},
        {"cor(id,visit2,visit1) = 1.5", "cor(id,visit1,visit2) cannot be 1.5"},
        {"cor(id,visit1,visit2) = var(residual)", "one is a variance"},
        {"var(residual) >= 1", "is not 'parameter = number'"},
        {"var(residual)", "is not 'parameter = number'"},
    };
    start(1);
    add_pattern("us", 3, data.visit, VISITS);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        ASSERT_FAILS(fammm_cov_constrain(data.cov, CASES[i][0], &err), FAMMM_ERR_MODEL,
                     CASES[i][1]);
    finish();
}
END_TEST

START_TEST(contradictory_constraints_are_refused)
{
    static const char *const CASES[][3] = {
        {"var(id,visit1) = 1", "var(id,visit2) = 2", "var(id,visit1) = var(id,visit2)"},
        {"cor(id,visit1,visit2) = 0.9", "cor(id,visit1,visit3) = 0.9",
         "cor(id,visit2,visit3) = -0.9"},
        {"cor(id,visit1,visit2) = 1", "cor(id,visit1,visit3) = 0.5", "cor(id,visit2,visit3) = 0.4"},
    };
    start(1);
    add_pattern("us", 3, data.visit, VISITS);
    for (size_t c = 0; c < 3; c++)
        ASSERT_OK(fammm_cov_constrain(data.cov, CASES[_i][c], &err));
    assert_refused(FAMMM_ERR_MODEL, "contradict");
}
END_TEST

START_TEST(constraints_that_leave_no_valid_matrix_are_refused)
{
    start(1);
    ASSERT_OK(fammm_cov_add_term(data.cov, "id", data.person, nullptr, &err));
    ASSERT_OK(fammm_cov_constrain(data.cov, "var(residual) = 0", &err));
    assert_refused(FAMMM_ERR_NOT_POSITIVE_DEFINITE, "check the residual and the constraints");
}
END_TEST

START_TEST(a_response_without_variance_is_refused)
{
    start(4);
    fammm_design_free(data.design);
    for (int i = 0; i < N; i++)
        data.y[i] = 0.1 + 0.7 * (double)data.family[i];
    ASSERT_OK(fammm_design_new(N, 4, data.y, data.x, nullptr, &data.design, &err));
    assert_refused(FAMMM_ERR_DATA, "explain it exactly");
}
END_TEST

START_TEST(a_failed_call_leaves_the_structure_as_it_was)
{
    start(1);
    data.person[5] = -1;
    data.y[7] = NAN;
    ASSERT_FAILS(fammm_cov_add_term(data.cov, "id", data.person, nullptr, &err), FAMMM_ERR_ARGUMENT,
                 "observation 5 has level -1");
    ASSERT_FAILS(fammm_cov_add_term(data.cov, "residual", data.row, nullptr, &err), FAMMM_ERR_MODEL,
                 "already");
    ASSERT_FAILS(fammm_cov_set_pattern(data.cov, "residual", "car1", data.y, &err), FAMMM_ERR_DATA,
                 "observation 7");
    ASSERT_FAILS(fammm_cov_set_factor(data.cov, "residual", 2, data.visit, nullptr, &err),
                 FAMMM_ERR_ARGUMENT, "column 2");
    ASSERT_FAILS(fammm_cov_set_pattern(data.cov, "residual", "ar2", nullptr, &err), FAMMM_ERR_MODEL,
                 "ar2");
    ck_assert_uint_eq(fammm_cov_inspect(data.cov).n_parameters, 1);
    ck_assert_str_eq(fammm_cov_inspect(data.cov).parameter_names[0], "var(residual)");
    fammm_fit_free(fit_and_finish());
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_term_that_is_the_residual_is_named);
    tcase_add_test(tests, a_matrix_that_combines_other_terms_is_named);
    tcase_add_test(tests, a_constraint_can_make_a_model_identifiable);
    tcase_add_loop_test(tests, a_term_within_the_fixed_effects_is_named, 0, 2);
    tcase_add_test(tests, a_correlation_that_no_group_shows_is_refused);
    tcase_add_test(tests, a_pattern_over_one_visit_is_refused);
    tcase_add_test(tests, a_residual_pattern_needs_distinct_visits);
    tcase_add_test(tests, a_pattern_that_hides_the_residual_takes_its_place);
    tcase_add_test(tests, a_wrong_constraint_says_why);
    tcase_add_loop_test(tests, contradictory_constraints_are_refused, 0, 3);
    tcase_add_test(tests, constraints_that_leave_no_valid_matrix_are_refused);
    tcase_add_test(tests, a_response_without_variance_is_refused);
    tcase_add_test(tests, a_failed_call_leaves_the_structure_as_it_was);
}
