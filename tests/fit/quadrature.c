#include "fit/family.h"
#include "support/testing.h"

#include <math.h>

static const fammm_outcome OUTCOMES[] = {{false, 1, 1},  {false, 0, 1}, {false, 3, 10},
                                         {false, 0, 40}, {true, 0, 1},  {true, 2, 1},
                                         {true, 900, 1}};

/* The logarithm of a very fine Riemann sum. */
static double plain_integral(fammm_outcome o, double mean, double variance)
{
    const double step = fmin(0.01, sqrt(variance) / 10), centre = o.count > 100 ? 6.8 : 0;
    const double reach = 10 * sqrt(variance) + variance * (o.count > 100 ? 1000 : 40);
    const int count = (int)(fmin(reach, 150) / step);
    const long double base = o.count * centre - (o.count > 100 ? exp(centre) : 0);
    long double sum = 0;
    for (int k = -count; k <= count; k++) {
        const double x = k * step, eta = mean + x;
        const double mass = o.size * (o.is_poisson ? exp(eta) : log1p(exp(eta)));
        sum += expl(o.count * eta - mass - x * x / (2 * variance) - base);
    }
    return (double)(base + logl(sum * step / sqrt(2 * M_PI * variance)));
}

START_TEST(integrals_and_their_derivatives_match_a_riemann_sum)
{
    static const double MEANS[] = {-9, -2.5, 0.3, 6}, VARIANCES[] = {1e-7, 0.02, 1, 6, 90};
    const fammm_outcome outcome = OUTCOMES[_i];
    for (int m = 0; m < 4; m++)
        for (int v = 0; v < 5; v++) {
            const double mean = MEANS[m], variance = VARIANCES[v], h = 1e-3;
            const fammm_expansion at = fammm_outcome_integrate(outcome, mean, variance);
            const fammm_expansion up = fammm_outcome_integrate(outcome, mean + h, variance);
            const fammm_expansion down = fammm_outcome_integrate(outcome, mean - h, variance);
            const double tolerance = 1e-5 * (1 + at.weight);
            if (outcome.count < 100 || mean > 0 || variance > 0.5) /* else the sum underflows */
                ck_assert_double_eq_tol(at.value, plain_integral(outcome, mean, variance), 1e-7);
            ck_assert_double_eq_tol(at.score, (up.value - down.value) / (2 * h), tolerance);
            ck_assert_double_eq_tol(at.weight, (down.score - up.score) / (2 * h), tolerance);
            ck_assert_double_eq_tol(at.weight * at.skew, (up.weight - down.weight) / (2 * h),
                                    100 * tolerance);
        }
}
END_TEST

START_TEST(no_variance_gives_the_plain_likelihood)
{
    const fammm_expansion plain = fammm_outcome_expand(OUTCOMES[_i], -1.2);
    const fammm_expansion at = fammm_outcome_integrate(OUTCOMES[_i], -1.2, 0);
    ck_assert_double_eq_tol(at.value, plain.value, 1e-10);
    ck_assert_double_eq_tol(at.score, plain.score, 1e-10);
    ck_assert_double_eq_tol(at.weight, plain.weight, 1e-10);
    ck_assert_double_eq_tol(at.skew, plain.skew, 1e-10);
}
END_TEST

void add_tests(TCase *tests)
{
    const int count = sizeof OUTCOMES / sizeof *OUTCOMES;
    tcase_add_loop_test(tests, integrals_and_their_derivatives_match_a_riemann_sum, 0, count);
    tcase_add_loop_test(tests, no_variance_gives_the_plain_likelihood, 0, count);
}
