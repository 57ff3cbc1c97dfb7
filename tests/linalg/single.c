/* Single-precision products against plain sums, at sizes on both sides of the halving. */
#include "linalg/single.h"

#include "core/alloc.h"
#include "dist/random.h"
#include "support/testing.h"

#include <math.h>

START_TEST(products_match_plain_sums)
{
    /* m, n, k; an n of 0 stands for A A'. */
    static const size_t SIZES[][3] = {{5, 3, 7},       {448, 450, 256}, {449, 452, 258},
                                      {452, 449, 257}, {451, 453, 259}, {9, 0, 4},
                                      {929, 0, 257}};
    const bool is_square = !SIZES[_i][1];
    const size_t m = SIZES[_i][0], n = is_square ? m : SIZES[_i][1], k = SIZES[_i][2], ld = m + n;
    fammm_arena arena = {};
    float *a = FAMMM_NEW(&arena, float, (ld * k)), *c = FAMMM_NEW(&arena, float, (m * n));
    float *work = FAMMM_NEW(&arena, float, fammm_single_work(m > n ? m : n, k));
    ck_assert(!arena.failed);
    fammm_random random = fammm_random_start(3, _i);
    for (size_t i = 0; i < ld * k; i++)
        a[i] = (float)fammm_random_normal(&random);
    const float *b = is_square ? a : a + m;
    fammm_single_products(m, n, k, a, b, ld, c, work);
    size_t wrong = 0;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < m; i++) {
            double sum = 0.0;
            for (size_t l = 0; l < k && (i <= j || !is_square); l++)
                sum += (double)a[i + l * ld] * b[j + l * ld];
            wrong += !(fabs(c[i + j * m] - sum) < 1e-6 * (double)k);
        }
    ck_assert_uint_eq(wrong, 0);
    fammm_arena_release(&arena);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, products_match_plain_sums, 0, 7);
}
