/* Kernels, their derivatives and the shares, against the dense V. */
#include "model/quantity.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int MOST = STUDY_MAX_PARAMETERS;

static fammm_cov *weighed(const study *s, double *theta)
{
    fammm_error err;
    fammm_design *design = study_design(s);
    fammm_cov *asked = study_cov(s), *cov;
    ASSERT_OK(fammm_cov_weigh(asked, design, &cov, &err));
    ASSERT_OK(fammm_cov_to_theta(cov, s->truth, theta, &err));
    fammm_cov_free(asked);
    fammm_design_free(design);
    return cov;
}

START_TEST(products_match_the_dense_terms)
{
    fammm_error err;
    study *s = study_new(3, _i, 30);
    double theta[MOST];
    fammm_cov *cov = weighed(s, theta);
    fammm_kernel *kernels = fammm_kernels_new(cov, cov->n_terms);
    double *got = study_alloc(s->n * s->p, sizeof *got);
    fammm_cov_kernels(cov, theta, kernels);
    for (size_t t = 0; t < cov->n_terms; t++) {
        double *dense = oracle_term_covariance(s, t, s->truth);
        double *expected = oracle_product(s->n, s->n, s->p, dense, s->x);
        ASSERT_OK(fammm_kernel_multiply(&cov->terms[t], &kernels[t], s->n, s->p, s->x, got, &err));
        for (size_t i = 0; i < s->n * s->p; i++)
            ck_assert_double_eq_tol(got[i], expected[i], 1e-10 * (1.0 + fabs(expected[i])));
        free(dense);
        free(expected);
    }
    free(got);
    free(kernels);
    fammm_cov_free(cov);
    study_free(s);
}
END_TEST

/* A weighted sum of the entries of term t's kernel, or of its derivative by k and l. */
static double digest(const fammm_cov *cov, const double *theta, size_t t, size_t k, size_t l)
{
    fammm_kernel *kernels = fammm_kernels_new(cov, cov->n_terms);
    fammm_cov_kernels(cov, theta, kernels);
    if (k != FAMMM_NONE)
        fammm_cov_derivative(cov, theta, k, l, &kernels[t]);
    double sum = 0.0;
    for (size_t i = 0; i < 12; i++)
        for (size_t j = 0; j < 12; j++)
            sum += sin((double)(i + 7 * j)) * fammm_kernel_entry(&cov->terms[t], &kernels[t], i, j);
    free(kernels);
    return sum;
}

START_TEST(derivatives_match_differences)
{
    const double h = 1e-6;
    study *s = study_new(5, _i, 30);
    double theta[MOST], up[MOST], down[MOST], gradient[MOST];
    fammm_cov *cov = weighed(s, theta);
    fammm_quantities *quantities;
    ck_assert_int_eq(fammm_quantities_new(cov, 0.5, &quantities, nullptr), FAMMM_OK);
    for (size_t l = 0; l < cov->n_theta; l++) {
        memcpy(up, theta, sizeof up);
        memcpy(down, theta, sizeof down);
        up[l] += h;
        down[l] -= h;
        for (size_t k = 0; k < cov->n_theta; k++) {
            const size_t t = (size_t)(fammm_cov_owner(cov, k) - cov->terms);
            const double second = digest(cov, theta, t, k, l);
            ck_assert_double_eq_tol(
                (digest(cov, up, t, k, FAMMM_NONE) - digest(cov, down, t, k, FAMMM_NONE)) / (2 * h),
                second, 1e-6 * (1.0 + fabs(second)));
        }
        const size_t t = (size_t)(fammm_cov_owner(cov, l) - cov->terms);
        const double first = digest(cov, theta, t, l, FAMMM_NONE);
        ck_assert_double_eq_tol((digest(cov, up, t, FAMMM_NONE, FAMMM_NONE) -
                                 digest(cov, down, t, FAMMM_NONE, FAMMM_NONE)) /
                                    (2 * h),
                                first, 1e-6 * (1.0 + fabs(first)));
        for (size_t i = cov->n_theta; i < fammm_quantities_count(quantities); i++) {
            fammm_quantity_value(quantities, i, theta, gradient);
            ck_assert_double_eq_tol((fammm_quantity_value(quantities, i, up, nullptr) -
                                     fammm_quantity_value(quantities, i, down, nullptr)) /
                                        (2 * h),
                                    gradient[l], 1e-7);
        }
    }
    fammm_quantities_free(quantities);
    fammm_cov_free(cov);
    study_free(s);
}
END_TEST

/* The sum of term t's diagonal over the rows in a factor's level, or over all rows. */
static double diagonal_sum(const study *s, size_t t, const int64_t *column, int64_t level)
{
    double *dense = oracle_term_covariance(s, t, s->truth), sum = 0.0;
    for (size_t i = 0; i < s->n; i++)
        sum += !column || column[i] == level ? dense[i + i * s->n] : 0.0;
    free(dense);
    return sum;
}

static double dense_share(const study *s, size_t t, const int64_t *column, int64_t level)
{
    double total = 0.0;
    for (size_t other = 0; other < s->n_terms; other++)
        total += diagonal_sum(s, other, column, level);
    return diagonal_sum(s, t, column, level) / total;
}

START_TEST(shares_are_parts_of_the_mean_diagonal)
{
    study *s = study_new(7, _i, 30);
    double theta[MOST];
    fammm_cov *cov = weighed(s, theta);
    fammm_quantities *quantities;
    ck_assert_int_eq(fammm_quantities_new(cov, 0.0, &quantities, nullptr), FAMMM_OK);
    size_t i = cov->n_theta;
    for (size_t t = 0; t < s->n_terms; t++)
        ck_assert_double_eq_tol(fammm_quantity_value(quantities, i++, theta, nullptr),
                                dense_share(s, t, nullptr, 0), 1e-12);
    for (size_t t = 0; t < s->n_terms; t++)
        for (size_t a = 0; s->terms[t].column && a < s->terms[t].q; a++)
            ck_assert_double_eq_tol(fammm_quantity_value(quantities, i++, theta, nullptr),
                                    dense_share(s, t, s->terms[t].column, (int64_t)a), 1e-12);
    ck_assert_uint_eq(i, fammm_quantities_count(quantities));
    fammm_quantities_free(quantities);
    fammm_cov_free(cov);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, products_match_the_dense_terms, 0, STUDY_KINDS);
    tcase_add_loop_test(tests, derivatives_match_differences, 0, STUDY_KINDS);
    tcase_add_loop_test(tests, shares_are_parts_of_the_mean_diagonal, 0, STUDY_KINDS);
}
