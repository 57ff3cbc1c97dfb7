#include "dist/mixture.h"
#include "dist/random.h"
#include "dist/tails.h"
#include "support/testing.h"

#include <math.h>

static constexpr int MOST = 3000;

static const double MULTIPLES[] = {1e-6, 0.01, 0.3, 0.8, 0.99, 1, 1.01, 1.2, 2, 5, 30, 150, 1e4};
static constexpr int N_MULTIPLES = sizeof MULTIPLES / sizeof *MULTIPLES;

START_TEST(equal_weights_give_a_chi_square)
{
    static const size_t COUNTS[] = {1, 2, 3, 7, 50, 400, MOST};
    static double weight[MOST + 1]; /* the last stays 0, and must not matter */
    const size_t count = COUNTS[_i];
    const double scale = pow(1e7, _i - 3);
    for (size_t j = 0; j <= count; j++)
        weight[j] = j < count ? scale : 0;
    const fammm_mixture mixture = {count + 1, weight, nullptr};
    for (int k = 0; k < N_MULTIPLES; k++) {
        const double x = MULTIPLES[k] * (double)count;
        ck_assert_double_eq_tol(fammm_mixture_log_tail(&mixture, scale * x),
                                fammm_chisq_log_tail(x, (double)count), 2e-6);
    }
}
END_TEST

/* With each weight twice, Q is a sum of exponentials, whose tail is a sum of partial fractions. */
START_TEST(paired_weights_give_partial_fractions)
{
    fammm_random random = fammm_random_start(3, _i);
    const size_t pairs = 2 + _i % 6;
    double weight[16] = {}, mean = 0;
    for (size_t j = 0; j < pairs; j++) {
        weight[2 * j] = weight[2 * j + 1] =
            j ? weight[2 * j - 1] * 0.8 * pow(fammm_random_uniform(&random), 1 + _i % 4) : 1;
        mean += 2 * weight[2 * j];
    }
    const fammm_mixture mixture = {2 * pairs, weight, nullptr};
    for (int k = 0; k < N_MULTIPLES; k++) {
        const double x = MULTIPLES[k] * mean;
        double sum = 0;
        for (size_t j = 0; j < 2 * pairs; j += 2) {
            double term = exp(x / 2 - x / (2 * weight[j]));
            for (size_t l = 0; l < 2 * pairs; l += 2)
                term *= l == j ? 1 : weight[j] / (weight[j] - weight[l]);
            sum += term;
        }
        const double expected = log(sum) - x / 2;
        ck_assert_double_eq_tol(fammm_mixture_log_tail(&mixture, x), expected, 2e-6);
        if (expected < -1e-3)
            ck_assert_double_eq_tol(fammm_mixture_quantile(&mixture, expected) / x, 1, 1e-4);
    }
}
END_TEST

/* (Z + m)^2, plus a constant in the form of a shift without weight. */
START_TEST(a_shifted_square_is_two_normal_tails)
{
    static const double MEANS[] = {0.01, 1, 4, 30, 1000};
    const double m = MEANS[_i % 5], constant = _i < 5 ? 0 : 3.5;
    const double weight[] = {1, 0}, shift[] = {m * m, constant};
    const fammm_mixture mixture = {2, weight, shift};
    for (int k = 0; k < N_MULTIPLES; k++) {
        const double x = MULTIPLES[k] * (1 + m * m);
        const double expected =
            fammm_log_add(fammm_normal_log_tail(sqrt(x) - m), fammm_normal_log_tail(sqrt(x) + m));
        ck_assert_double_eq_tol(fammm_mixture_log_tail(&mixture, x + constant), expected,
                                2e-6 - 1e-12 * expected);
    }
    ck_assert_double_eq(fammm_mixture_log_tail(&mixture, 0.5 * constant), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, equal_weights_give_a_chi_square, 0, 7);
    tcase_add_loop_test(tests, paired_weights_give_partial_fractions, 0, 36);
    tcase_add_loop_test(tests, a_shifted_square_is_two_normal_tails, 0, 10);
}
