#include "dist/random.h"
#include "support/testing.h"

#include <math.h>

static constexpr int DRAWS = 100000;

typedef enum law {
    UNIFORM,
    BELOW,
    NORMAL,
    CHISQ,
    POISSON,
    BINOMIAL
} law;

static const struct {
    law law;
    double a, b, mean, variance;
} CASES[] = {
    {UNIFORM, 0, 0, 0.5, 1.0 / 12}, {BELOW, 7, 0, 3, 4},
    {NORMAL, 0, 0, 0, 1},           {CHISQ, 1, 0, 1, 2},
    {CHISQ, 30.5, 0, 30.5, 61},     {POISSON, 0.4, 0, 0.4, 0.4},
    {POISSON, 40, 0, 40, 40},       {POISSON, 1e5, 0, 1e5, 1e5},
    {BINOMIAL, 1, 0.3, 0.3, 0.21},  {BINOMIAL, 1000, 0.02, 20, 19.6},
};

static double draw(fammm_random *random, int c)
{
    switch (CASES[c].law) {
    case UNIFORM:
        return fammm_random_uniform(random);
    case BELOW:
        return (double)fammm_random_below(random, (uint64_t)CASES[c].a);
    case NORMAL:
        return fammm_random_normal(random);
    case CHISQ:
        return fammm_random_chisq(random, CASES[c].a);
    case POISSON:
        return fammm_random_poisson(random, CASES[c].a);
    default:
        return fammm_random_binomial(random, CASES[c].a, CASES[c].b);
    }
}

START_TEST(draws_have_their_mean_and_variance)
{
    fammm_random random = fammm_random_start(1, (uint64_t)_i);
    double first = 0, second = 0, fourth = 0;
    for (int i = 0; i < DRAWS; i++) {
        const double z = (draw(&random, _i) - CASES[_i].mean) / sqrt(CASES[_i].variance);
        first += z / DRAWS;
        second += z * z / DRAWS;
        fourth += z * z * z * z / DRAWS;
    }
    ck_assert_double_eq_tol(first, 0, 4 / sqrt(DRAWS));
    ck_assert_double_eq_tol(second, 1, 4 * sqrt((fourth - 1) / DRAWS));
}
END_TEST

START_TEST(neighbouring_streams_and_seeds_are_unrelated)
{
    double across_streams = 0, across_seeds = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        fammm_random a = fammm_random_start(5, i), b = fammm_random_start(5, i + 1);
        fammm_random c = fammm_random_start(6, i);
        const double z = fammm_random_normal(&a);
        across_streams += z * fammm_random_normal(&b) / DRAWS;
        across_seeds += z * fammm_random_normal(&c) / DRAWS;
    }
    ck_assert_double_eq_tol(across_streams, 0, 4 / sqrt(DRAWS));
    ck_assert_double_eq_tol(across_seeds, 0, 4 / sqrt(DRAWS));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, draws_have_their_mean_and_variance, 0, sizeof CASES / sizeof *CASES);
    tcase_add_test(tests, neighbouring_streams_and_seeds_are_unrelated);
}
