#include "linalg/supernodal.h"
#include "dist/random.h"
#include "linalg/dense.h"
#include "support/testing.h"

#include <string.h>

static constexpr int N = 260;
static constexpr int MOST_PAIRS = 12 * N;

typedef struct example {
    size_t count;
    int32_t row[MOST_PAIRS], column[MOST_PAIRS], slot[MOST_PAIRS];
    double value[MOST_PAIRS], dense[N * N];
} example;

static void add(example *e, int32_t i, int32_t j, double value)
{
    e->row[e->count] = i;
    e->column[e->count] = j;
    e->value[e->count++] = value;
    e->dense[i + j * N] += value;
    e->dense[j + i * N] += i == j ? 0 : value;
}

/* Diagonally dominant, with repeated pairs. More links give wider supernodes. */
static void draw(example *e, int links, fammm_random *random)
{
    memset(e, 0, sizeof *e);
    for (int32_t i = 0; i < N; i++)
        add(e, i, i, 0.1);
    for (int k = 0; k < links; k++) {
        const int32_t i = (int32_t)fammm_random_below(random, N);
        const int32_t j = (int32_t)fammm_random_below(random, N);
        const double value = fammm_random_normal(random);
        add(e, i, j, value);
        add(e, i, i, fabs(value));
        add(e, j, j, fabs(value));
    }
}

static void check_solve(fammm_supernodal *factor, const double *inverse, size_t width)
{
    const int32_t *position = factor->analysis->position;
    memset(factor->panel, 0, N * width * sizeof *factor->panel);
    for (size_t c = 0; c < width; c++)
        factor->panel[position[13 * c] * width + c] = 1;
    fammm_supernodal_solve(factor, width);
    double worst = 0;
    for (size_t k = 0; k < N * width; k++) {
        const size_t i = k / width, c = k % width;
        worst += fabs(factor->panel[position[i] * width + c] - inverse[i + 13 * c * N]);
    }
    ck_assert_double_lt(worst, 1e-10);
}

START_TEST(factor_solve_and_selected_inverse_match_the_dense_ones)
{
    fammm_error err;
    static example e;
    fammm_random random = fammm_random_start(5, _i);
    draw(&e, 100 * _i, &random);
    fammm_analysis *analysis;
    if (!fammm_supernodal_is_available()) {
        ASSERT_FAILS(fammm_analysis_new(N, e.count, e.row, e.column, e.slot, &analysis, &err),
                     FAMMM_ERR_UNSUPPORTED, "CHOLMOD");
        return;
    }
    ASSERT_OK(fammm_analysis_new(N, e.count, e.row, e.column, e.slot, &analysis, &err));
    fammm_arena arena = {};
    fammm_supernodal factor;
    ASSERT_OK(fammm_supernodal_start(&factor, analysis, &arena, &err));
    double logdet;
    const double spoilers[] = {-1, 0, NAN, INFINITY};
    factor.values[0] = spoilers[_i % 4];
    ASSERT_FAILS(fammm_supernodal_factor(&factor, &logdet, &err), FAMMM_ERR_NOT_POSITIVE_DEFINITE,
                 "not positive definite");
    factor.values[0] = 0;
    for (size_t p = 0; p < e.count; p++)
        factor.values[e.slot[p]] += e.value[p];
    ASSERT_OK(fammm_supernodal_factor(&factor, &logdet, &err));
    fammm_supernodal_invert(&factor);

    ck_assert(fammm_cholesky(N, e.dense, N));
    ck_assert_double_eq_tol(logdet, fammm_cholesky_logdet(N, e.dense, N), 1e-10);
    fammm_cholesky_invert(N, e.dense, N);
    for (size_t p = 0; p < e.count; p++)
        ck_assert_double_eq_tol(factor.inverse[e.slot[p]], e.dense[e.row[p] + e.column[p] * N],
                                1e-12);
    check_solve(&factor, e.dense, FAMMM_NARROW_PANEL);
    check_solve(&factor, e.dense, FAMMM_WIDE_PANEL);
    fammm_arena_release(&arena);
    fammm_analysis_free(analysis);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, factor_solve_and_selected_inverse_match_the_dense_ones, 0, 10);
}
