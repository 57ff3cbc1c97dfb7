/* Starting from a sample of the families changes no result. */
#include "fit/pilot.h"

#include "support/study.h"
#include "support/testing.h"

#include <stdlib.h>

static constexpr int GROUPS = 34000;
static constexpr int SIZE = 3;
static constexpr int N = GROUPS * SIZE;

/* In a balanced one-way layout, REML gives the estimates of the analysis of variance. */
static void analyse_variance(const double *y, double *between, double *within)
{
    double grand = 0.0, means = 0.0, squares = 0.0;
    for (size_t g = 0; g < GROUPS; g++) {
        double mean = 0.0;
        for (size_t i = g * SIZE; i < (g + 1) * SIZE; i++) {
            mean += y[i] / SIZE;
            squares += y[i] * y[i];
        }
        grand += mean / GROUPS;
        means += mean * mean;
    }
    *within = (squares - SIZE * means) / (N - GROUPS);
    *between = (means - GROUPS * grand * grand) / (GROUPS - 1) - *within / SIZE;
}

START_TEST(large_fit_matches_analysis_of_variance)
{
    fammm_error err;
    study *s = study_new(1, STUDY_INDEPENDENT, 30); /* for its random numbers */
    double *y = study_alloc(N, sizeof *y), *ones = study_alloc(N, sizeof *ones), effect = 0.0;
    int64_t *group = study_alloc(N, sizeof *group);
    for (size_t i = 0; i < N; i++) {
        effect = i % SIZE ? effect : 2.0 * study_normal(s);
        y[i] = effect + study_normal(s);
        ones[i] = 1.0;
        group[i] = (int64_t)(i / SIZE);
    }
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit, *pilot;
    ASSERT_OK(fammm_design_new(N, 1, y, ones, nullptr, &design, &err));
    ASSERT_OK(fammm_cov_new(N, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "group", group, nullptr, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    double between, within;
    analyse_variance(y, &between, &within);
    ck_assert(fit->converged);
    ck_assert_double_eq_tol(fit->estimate[0], between, 1e-3 * fit->se[0]);
    ck_assert_double_eq_tol(fit->estimate[1], within, 1e-3 * fit->se[1]);

    ASSERT_OK(fammm_fit_pilot(fit, &fit->options, &pilot, &err));
    ck_assert_ptr_nonnull(pilot);
    ck_assert_uint_eq(pilot->cov->n % SIZE, 0);
    ck_assert_uint_lt(pilot->cov->n, N / 10);
    fammm_fit_free(pilot);
    fammm_fit_free(fit);
    fammm_cov_free(cov);
    fammm_design_free(design);
    study_free(s);
    free(y);
    free(ones);
    free(group);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, large_fit_matches_analysis_of_variance);
}
