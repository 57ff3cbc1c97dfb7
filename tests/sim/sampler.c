/* Drawn traits have the model's mean and covariance. */
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static constexpr int DRAWS = 4000;

static void expect_covariance(const fammm_sampler *sampler, size_t n, const double *mean,
                              const double *v)
{
    fammm_error err;
    double *y = study_alloc(n, sizeof *y), *moment = study_alloc(n * n, sizeof *moment);
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        if (fammm_sampler_draw(sampler, 7, draw, y, &err) != FAMMM_OK)
            ck_abort_msg("%s", err.message);
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i <= j; i++)
                moment[i + j * n] += (y[i] - mean[i]) * (y[j] - mean[j]) / DRAWS;
    }
    double worst = 0.0; /* in standard errors */
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j; i++)
            worst =
                fmax(worst, fabs(moment[i + j * n] - v[i + j * n]) /
                                sqrt((v[i + i * n] * v[j + j * n] + pow(v[i + j * n], 2)) / DRAWS));
    ck_assert_double_lt(worst, 5.5);
    free(y);
    free(moment);
}

static fammm_matrix *implied_relationship(const study *s)
{
    fammm_error err;
    fammm_pedigree *pedigree;
    fammm_matrix *matrix;
    int64_t *group = study_alloc(s->n_people, sizeof *group);
    for (size_t i = 0; i < s->n_people; i++)
        if (s->twin[i] >= 0)
            group[i] = group[s->twin[i]] = (int64_t)i;
    ASSERT_OK(fammm_pedigree_new(s->n_people, s->father, s->mother, nullptr, group, nullptr,
                                 &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &matrix, &err));
    fammm_pedigree_free(pedigree);
    free(group);
    return matrix;
}

START_TEST(every_structure_has_its_dense_covariance)
{
    static const double beta[] = {3, 0.1, -2};
    fammm_error err;
    study *s = study_new(11, (study_kind)(_i / 2), 24);
    fammm_matrix *implied = _i % 2 ? implied_relationship(s) : nullptr;
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov_with(s, implied);
    fammm_sampler *sampler;
    ASSERT_OK(fammm_sampler_new(design, cov, beta, s->truth, &sampler, &err));
    fammm_design_free(design);
    fammm_cov_free(cov);
    fammm_matrix_free(implied);
    double *mean = oracle_product(s->n, s->p, 1, s->x, beta), *v = oracle_covariance(s, s->truth);
    expect_covariance(sampler, s->n, mean, v);
    fammm_sampler_free(sampler);
    free(mean);
    free(v);
    study_free(s);
}
END_TEST

/* Two observations whose matrix has the eigenvalues 2.5 and -0.5. */
static fammm_status indefinite_pair(double residual, fammm_sampler **sampler, fammm_error *err)
{
    fammm_matrix *matrix = nullptr;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    *sampler = nullptr;
    fammm_status status =
        fammm_matrix_from_dense(2, (double[]){1, 1.5, 1.5, 1}, nullptr, &matrix, err);
    if (status == FAMMM_OK)
        status = fammm_design_new(2, 1, (double[]){0, 0}, (double[]){1, 1}, nullptr, &design, err);
    if (status == FAMMM_OK)
        status = fammm_cov_new(2, &cov, err);
    if (status == FAMMM_OK)
        status = fammm_cov_add_term(cov, "id", (int64_t[]){0, 1}, matrix, err);
    if (status == FAMMM_OK)
        status = fammm_sampler_new(design, cov, nullptr, (double[]){1, residual}, sampler, err);
    fammm_cov_free(cov);
    fammm_design_free(design);
    fammm_matrix_free(matrix);
    return status;
}

START_TEST(an_indefinite_matrix_serves_while_the_sum_is_valid)
{
    fammm_error err;
    fammm_sampler *sampler;
    ASSERT_FAILS(indefinite_pair(0.25, &sampler, &err), FAMMM_ERR_NOT_POSITIVE_DEFINITE, "-0.25");
    ASSERT_FAILS(indefinite_pair(-1, &sampler, &err), FAMMM_ERR_ARGUMENT, "var(residual)");
    ASSERT_OK(indefinite_pair(1, &sampler, &err));
    expect_covariance(sampler, 2, (double[]){0, 0}, (double[]){2, 1.5, 1.5, 2});
    fammm_sampler_free(sampler);
}
END_TEST

static fammm_status prepare_and_draw(void *, fammm_error *err)
{
    fammm_sampler *sampler;
    double y[2];
    fammm_status status = indefinite_pair(1, &sampler, err);
    if (status == FAMMM_OK)
        status = fammm_sampler_draw(sampler, 1, 0, y, err);
    fammm_sampler_free(sampler);
    return status;
}

START_TEST(every_allocation_may_fail)
{
    fail_every_allocation(prepare_and_draw, nullptr);
}
END_TEST

/* With a normal effect of variance 1/2, a count's mean is exp(eta + 1/4); by symmetry, a
 * proportion's is 1/2 at eta = 0. */
START_TEST(other_families_have_their_means)
{
    fammm_error err;
    const fammm_family family = _i ? FAMMM_POISSON : FAMMM_BINOMIAL;
    fammm_design *design;
    fammm_cov *cov;
    fammm_sampler *sampler;
    ASSERT_OK(fammm_design_new(1, 1, (double[]){0}, (double[]){1}, nullptr, &design, &err));
    ASSERT_OK(fammm_design_set_family(design, family, &err));
    ASSERT_OK(_i ? fammm_design_set_offset(design, (double[]){1}, &err)
                 : fammm_design_set_weights(design, (double[]){4}, &err));
    ASSERT_OK(fammm_cov_new(1, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "id", (int64_t[]){0}, nullptr, &err));
    ASSERT_OK(fammm_sampler_new(design, cov, nullptr, (double[]){0.5, 9}, &sampler, &err));
    double mean = 0.0, y;
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        ASSERT_OK(fammm_sampler_draw(sampler, 1, draw, &y, &err));
        ck_assert(4 * y == floor(4 * y));
        mean += y / DRAWS;
    }
    ck_assert_double_eq_tol(mean, _i ? exp(1.25) : 0.5, _i ? 0.2 : 0.02);
    fammm_sampler_free(sampler);
    fammm_cov_free(cov);
    fammm_design_free(design);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_structure_has_its_dense_covariance, 0, 2 * STUDY_KINDS);
    tcase_add_test(tests, an_indefinite_matrix_serves_while_the_sum_is_valid);
    tcase_add_test(tests, every_allocation_may_fail);
    tcase_add_loop_test(tests, other_families_have_their_means, 0, 2);
}
