#include "scan/skat.h"
#include "dist/cauchy.h"
#include "dist/mixture.h"
#include "dist/random.h"
#include "dist/tails.h"
#include "linalg/dense.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int MOST = 12;
static constexpr int N_RHO = 8;

static const double RHO[N_RHO] = {0, 0.01, 0.04, 0.09, 0.16, 0.25, 0.5, 1};

/* U = root x for standard normal x. */
typedef struct problem {
    size_t m, rank;
    double root[MOST * MOST], scores[MOST];
    double weight[N_RHO][MOST];
    double log_skat, log_least;
} problem;

static double statistic(const problem *p, const double *x, int r)
{
    double squares = 0, sum = 0;
    for (size_t i = 0; i < p->m; i++) {
        double u = 0;
        for (size_t k = 0; k < p->rank; k++)
            u += p->root[i + k * p->m] * x[k];
        squares += u * u;
        sum += u;
    }
    return (1 - RHO[r]) * squares + RHO[r] * sum * sum;
}

/* `linkage` is the size of a factor that all variants share, and `size` that of the signal. */
static problem draw_problem(uint64_t seed, size_t m, size_t rank, double linkage, double size)
{
    fammm_error err;
    fammm_random random = fammm_random_start(seed, 0);
    problem p = {.m = m, .rank = rank};
    double x[MOST] = {}, sums[MOST] = {}, form[MOST * MOST];
    for (size_t k = 0; k < rank; k++) {
        x[k] = size * fammm_random_normal(&random);
        for (size_t i = 0; i < m; i++) {
            p.root[i + k * m] = fammm_random_normal(&random) + (k ? 0 : linkage);
            p.scores[i] += p.root[i + k * m] * x[k];
            sums[k] += p.root[i + k * m];
        }
    }
    for (int r = 0; r < N_RHO; r++) {
        fammm_gemm(true, false, rank, rank, m, 1 - RHO[r], p.root, m, p.root, m, 0, form, rank);
        fammm_gemm(false, true, rank, rank, 1, RHO[r], sums, rank, sums, rank, 1, form, rank);
        ASSERT_OK(fammm_eigen(rank, form, false, p.weight[r], &err));
        for (size_t k = 0; k < rank; k++)
            p.weight[r][k] = fmax(p.weight[r][k], 0);
        const double tail = fammm_mixture_log_tail(&(fammm_mixture){rank, p.weight[r], nullptr},
                                                   statistic(&p, x, r));
        p.log_skat = r ? p.log_skat : tail;
        p.log_least = fmin(p.log_least, tail);
    }
    return p;
}

/* Along a random direction, the radius at which some test rejects is known, and so is its tail. */
static double union_by_directions(const problem *p, int count, double *relative_error)
{
    fammm_random random = fammm_random_start(1, 1);
    double quantile[N_RHO], sum = 0, squares = 0;
    for (int r = 0; r < N_RHO; r++)
        quantile[r] =
            fammm_mixture_quantile(&(fammm_mixture){p->rank, p->weight[r], nullptr}, p->log_least);
    for (int i = 0; i < count; i++) {
        double x[MOST] = {cos(M_PI * i / count), sin(M_PI * i / count)}, radius = INFINITY;
        for (size_t k = 0; p->rank > 2 && k < p->rank; k++)
            x[k] = fammm_random_normal(&random);
        for (int r = 0; r < N_RHO; r++)
            radius = fmin(radius, quantile[r] * fammm_dot(p->rank, x, x) / statistic(p, x, r));
        const double share = exp(fammm_chisq_log_tail(radius, (double)p->rank) - p->log_least);
        sum += share;
        squares += share * share;
    }
    *relative_error = p->rank > 2 ? sqrt(squares) / sum : 0;
    return log(sum / count) + p->log_least;
}

static void check_problem(const problem *p, int directions)
{
    fammm_error err;
    fammm_skat got;
    double covariance[MOST * MOST], error;
    fammm_gemm(false, true, p->m, p->m, p->rank, 1, p->root, p->m, p->root, p->m, 0, covariance,
               p->m);
    double sum = 0, variance = 0;
    for (size_t i = 0; i < p->m * p->m; i++) {
        sum += i < p->m ? p->scores[i] : 0;
        variance += covariance[i];
    }
    ASSERT_OK(fammm_skat_test(p->m, fammm_dot(p->m, p->scores, p->scores), sum * sum / variance,
                              covariance, &got, &err));
    ck_assert_double_eq_tol(got.log_p_skat, p->log_skat, 1e-5);
    const double expected = union_by_directions(p, directions, &error);
    ck_assert_double_eq_tol(got.log_p_optimal, expected, 5e-4 + 4 * error);
}

/* In two dimensions the directions are an even grid, which is exact far beyond 1e-30. */
START_TEST(the_far_tail_is_exact_at_rank_two)
{
    static const double LINKAGE[] = {0, 1, 5, 300}, SIZE[] = {0.3, 2, 6, 14};
    const problem p = draw_problem(_i, 2 + _i % 3 * 4, 2, LINKAGE[_i % 4], SIZE[_i / 4 % 4]);
    check_problem(&p, 5000);
}
END_TEST

START_TEST(larger_ranks_match_simulation)
{
    const problem p = draw_problem(50 + _i, 4 + _i, 3 + _i, _i % 3, 1.5);
    check_problem(&p, 30000);
}
END_TEST

START_TEST(rank_one_is_a_single_test)
{
    const problem p = draw_problem(80 + _i, 1 + _i, 1, 0.5, 5);
    check_problem(&p, 1);
}
END_TEST

START_TEST(the_cauchy_combination_follows_its_formula)
{
    const double weight[] = {1, 3}, ordinary[] = {log(0.02), log(0.7)}, tiny[] = {-900, log(0.7)};
    const double mean = (tan(0.48 * M_PI) + 3 * tan(-0.2 * M_PI)) / 4;
    ck_assert_double_eq_tol(fammm_cauchy_log_p(2, ordinary, weight), log(0.5 - atan(mean) / M_PI),
                            1e-12);
    ck_assert_double_eq_tol(fammm_cauchy_log_p(2, tiny, weight), -900 + log(4), 1e-12);
    ck_assert_double_eq_tol(fammm_cauchy_log_p(2, (double[]){-80, 0}, weight), -80 + log(4), 1e-12);
    ck_assert_double_eq_tol(fammm_cauchy_log_p(1, ordinary + 1, weight), log(0.7), 1e-12);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_far_tail_is_exact_at_rank_two, 0, 48);
    tcase_add_loop_test(tests, larger_ranks_match_simulation, 0, 9);
    tcase_add_loop_test(tests, rank_one_is_a_single_test, 0, 4);
    tcase_add_test(tests, the_cauchy_combination_follows_its_formula);
}
