/* The oracle is itself checked, against closed forms and its own explicit matrices. */
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static double quadratic(size_t n, const double *a, const double *y)
{
    double *product = oracle_product(n, n, 1, a, y), sum = 0.0;
    for (size_t i = 0; i < n; i++)
        sum += y[i] * product[i];
    free(product);
    return sum;
}

START_TEST(blocks_agree_with_the_whole_matrix)
{
    study *s = study_new(1, (study_kind)_i, 40);
    free(s->is_proband);
    s->is_proband = nullptr;
    const oracle_model model = {.study = s};
    const oracle_result result = oracle_evaluate(&model, s->truth);
    double *v = oracle_covariance(s, s->truth), *projection = oracle_projection(&model, s->truth);
    ck_assert_double_eq_tol(result.logdet, oracle_invert(s->n, v), 1e-8);
    ck_assert_double_eq_tol(result.rss, quadratic(s->n, projection, s->y), 1e-7);
    free(v);
    free(projection);
    study_free(s);
}
END_TEST

/* Without a fixed variance, the best scale makes y'P y the degrees of freedom. */
START_TEST(a_maximum_has_the_best_scale_and_stays_put)
{
    study *s = study_new(2, (study_kind)_i, 40);
    const oracle_model model = {.study = s, .restricted = _i % 2};
    const oracle_result best = oracle_maximise(&model, s->truth);
    double df = (double)(s->n - (model.restricted ? s->p : 0));
    for (size_t i = 0; s->is_proband && i < s->n; i++)
        df -= s->is_proband[i];
    if (s->kind != STUDY_FIXED_VARIANCE && s->kind != STUDY_FIXED_IN_US)
        ck_assert_double_eq_tol(best.rss, df, 1e-2);
    ck_assert_double_eq_tol(oracle_maximise(&model, best.parameters).loglik, best.loglik, 1e-6);
    study_free(s);
}
END_TEST

START_TEST(dropped_genes_have_the_tabulated_covariance)
{
    constexpr int DRAWS = 20000;
    study *s = study_new(5, STUDY_POLYGENIC, 50);
    const size_t n = s->n_people;
    double *dosage = study_alloc(n, sizeof *dosage), *mean = study_alloc(n * n, sizeof *mean);
    for (int draw = 0; draw < DRAWS; draw++) {
        study_genotype(s, 0.5, dosage);
        for (size_t k = 0; k < n * n; k++)
            mean[k] += 2 * (dosage[k / n] - 1) * (dosage[k % n] - 1) / DRAWS;
    }
    for (size_t k = 0; k < n * n; k++)
        ck_assert_double_eq_tol(mean[k], s->relationship[k], 0.04);
    free(dosage);
    free(mean);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, blocks_agree_with_the_whole_matrix, 0, STUDY_KINDS);
    tcase_add_loop_test(tests, a_maximum_has_the_best_scale_and_stays_put, 0, STUDY_KINDS);
    tcase_add_test(tests, dropped_genes_have_the_tabulated_covariance);
}
