/* The dense kernels against plain loops, on each side of every size at which the method changes. */
#include "linalg/dense.h"

#include "core/parallel.h"
#include "linalg/dense_thin.h"
#include "linalg/strips.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

static const size_t SIZES[] = {
    0, 1, 2, 3, 4, 5, 7, 8, 12, 13, 19, 25, 32, 33, FAMMM_LARGEST_SWEPT + 1};
static constexpr int N_SIZES = sizeof SIZES / sizeof *SIZES;

static double *filled(size_t length, double seed)
{
    double *a = study_alloc(length + 1, sizeof *a);
    for (size_t e = 0; e < length; e++)
        a[e] = fmod(seed + 0.37 * (double)(e * e % 1009), 2.0) - 1.0;
    return a;
}

static double *definite(size_t n)
{
    double *root = filled(n * n, 0.1), *a = study_alloc(n * n + 1, sizeof *a);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++) {
            a[i + j * n] = i == j;
            for (size_t l = 0; l < n; l++)
                a[i + j * n] += root[l + i * n] * root[l + j * n];
        }
    free(root);
    return a;
}

static void assert_close(size_t length, const double *got, const double *expected)
{
    size_t wrong = 0;
    for (size_t e = 0; e < length; e++)
        wrong += !(fabs(got[e] - expected[e]) <= 1e-10 * (1.0 + fabs(expected[e])));
    ck_assert_uint_eq(wrong, 0);
}

/* With gaps between the columns; a square product of A with itself is also tried as a syrk. */
static void check_product(bool ta, bool tb, size_t m, size_t n, size_t k, bool symmetric)
{
    const size_t lda = (ta ? k : m) + 1, ldb = (tb ? n : k) + 1, ldc = m + 2;
    double *a = filled(lda * (ta ? m : k), 0.2);
    double *b = filled(ldb * (tb ? k : n), symmetric ? 0.2 : 0.7);
    double *c = filled(ldc * n, 0.4), *expected = filled(ldc * n, 0.4);
    const double beta = (double)((m + k) % 3);
    for (size_t j = 0; j < n; j++)
        for (size_t i = symmetric ? j : 0; i < m; i++) {
            expected[i + j * ldc] *= beta;
            c[i + j * ldc] = beta == 0.0 ? NAN : c[i + j * ldc];
            for (size_t l = 0; l < k; l++)
                expected[i + j * ldc] -=
                    0.5 * a[ta ? l + i * lda : i + l * lda] * b[tb ? j + l * ldb : l + j * ldb];
        }
    if (symmetric)
        fammm_syrk(ta, n, k, -0.5, a, lda, beta, c, ldc);
    else
        fammm_gemm(ta, tb, m, n, k, -0.5, a, lda, b, ldb, beta, c, ldc);
    assert_close(ldc * n, c, expected);
    free(a);
    free(b);
    free(c);
    free(expected);
}

START_TEST(products)
{
    for (size_t m = 0; m < N_SIZES; m++)
        for (size_t k = 0; k < N_SIZES; k++) {
            for (size_t n = 0; n < N_SIZES - 1; n++)
                check_product(_i & 1, _i & 2, SIZES[m], SIZES[n], SIZES[k], false);
            if (_i < 2)
                check_product(_i, !_i, SIZES[m], SIZES[m], SIZES[k], true);
        }
    check_product(_i & 1, _i & 2, 5, 2, 20001, false);
    check_product(_i & 1, _i & 2, 20001, 2, 15, false);
}
END_TEST

START_TEST(half_products_match_whole_ones)
{
    const size_t n = SIZES[_i], k = 7;
    double *a = filled(k * n, 0.2), *b = filled(k * n, 0.7), *upper = filled(n * n, 0.3);
    double *got = filled(n * (n + k), 0.4), *expected = filled(n * (n + k), 0.4);
    fammm_lower_product(n, k, -0.5, a, b, 2.0, got);
    fammm_gemm(true, false, n, n, k, -0.5, a, k, b, k, 2.0, expected, n);
    for (size_t j = 0; j < n; j++) {
        assert_close(n - j, got + j + j * n, expected + j + j * n);
        memset(upper + j + 1 + j * n, 0, (n - j - 1) * sizeof *upper);
    }
    fammm_times_upper(k, n, a, upper, got);
    fammm_gemm(false, false, k, n, n, 1.0, a, k, upper, n, 0.0, expected, k);
    assert_close(k * n, got, expected);
    free(a);
    free(b);
    free(upper);
    free(got);
    free(expected);
}
END_TEST

/* With A = L L' and U = L'^-1, U U' is the inverse of A. */
START_TEST(a_triangle_is_inverted_and_applied_on_both_sides)
{
    const size_t n = SIZES[_i];
    double *a = definite(n), *l = definite(n), *inverse = definite(n), *u = filled(n * n, 0.1);
    double *half = filled(n * n, 0.2), *got = filled(n * n, 0.3);
    ck_assert(fammm_cholesky(n, l, n));
    fammm_inverse_transposed(n, l, u);
    (void)oracle_invert(n, inverse);
    fammm_gemm(false, true, n, n, n, 1.0, u, n, u, n, 0.0, got, n);
    assert_close(n * n, got, inverse);
    fammm_gemm(false, false, n, n, n, 1.0, u, n, a, n, 0.0, half, n);
    fammm_gemm(false, true, n, n, n, 1.0, half, n, u, n, 0.0, inverse, n);
    fammm_upper_congruence(n, u, a, got);
    assert_close(n * n, got, inverse);
    free(a);
    free(l);
    free(inverse);
    free(u);
    free(half);
    free(got);
}
END_TEST

START_TEST(products_that_skip_zeros_match_whole_ones)
{
    const size_t n = 200, p = 90;
    double *x = filled(n * p, 0.2), *upper = filled(p * p, 0.3);
    double *got = filled(n * p, 0.4), *expected = filled(n * p, 0.5);
    for (size_t k = n; k < n * p; k++) /* after one full column; some are left empty */
        x[k] = k % 71 == 0 && k / n % 9 ? x[k] : 0.0;
    fammm_arena arena = {};
    const fammm_thin thin = fammm_thin_start(n, p, x, &arena);
    ck_assert(!arena.failed && thin.row);
    fammm_thin_gram(&thin, got);
    fammm_gemm(true, false, p, p, n, 1.0, x, n, x, n, 0.0, expected, p);
    for (size_t j = 0; j < p; j++) {
        assert_close(p - j, got + j + j * p, expected + j + j * p);
        memset(upper + j + 1 + j * p, 0, (p - j - 1) * sizeof *upper);
    }
    fammm_thin_times_upper(&thin, upper, got);
    fammm_gemm(false, false, n, p, p, 1.0, x, n, upper, p, 0.0, expected, n);
    assert_close(n * p, got, expected);
    fammm_arena_release(&arena);
    free(x);
    free(upper);
    free(got);
    free(expected);
}
END_TEST

START_TEST(inverses)
{
    const size_t n = SIZES[_i];
    double *expected = definite(n), *a = definite(n), *l = definite(n), *b = filled(n * 9, 0.3);
    double *work = study_alloc(fammm_invert_work(n), sizeof *work);
    const double logdet = oracle_invert(n, expected);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < j; i++)
            a[i + j * n] = l[i + j * n] = NAN;
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    ck_assert(fammm_invert(n, a, work, &determinant));
    assert_close(n * n, a, expected);
    ck_assert_double_eq_tol(fammm_log_product_value(&determinant), logdet, 1e-9);

    ck_assert(fammm_cholesky(n, l, n));
    ck_assert_double_eq_tol(fammm_cholesky_logdet(n, l, n), logdet, 1e-9);
    double *solved = oracle_product(n, n, 9, expected, b);
    fammm_cholesky_solve(n, 1, l, n, b, n);
    fammm_cholesky_solve(n, 8, l, n, b + n, n);
    assert_close(n * 9, b, solved);
    fammm_cholesky_invert(n, l, n);
    assert_close(n * n, l, expected);
    double *const blocks[] = {expected, a, l, b, work, solved};
    for (size_t i = 0; i < 6; i++)
        free(blocks[i]);
}
END_TEST

START_TEST(bad_matrices_are_refused)
{
    fammm_error err;
    const size_t n = SIZES[_i];
    const double faults[] = {NAN, INFINITY, -INFINITY, -1e6};
    double *good = definite(n), *a = definite(n);
    double *work = study_alloc(fammm_invert_work(n), sizeof *work);
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    for (size_t f = 0; f < 8; f++) {
        const size_t place = f % 2 ? n - 1 : n * n - 1;
        const double kept = good[place];
        good[place] = faults[f / 2];
        ck_assert(!fammm_cholesky(n, memcpy(a, good, n * n * sizeof *a), n));
        ck_assert(!fammm_invert(n, memcpy(a, good, n * n * sizeof *a), work, &determinant));
        if (!isfinite(good[place]))
            ASSERT_FAILS(fammm_eigen(n, good, true, work, &err), FAMMM_ERR_NUMERICAL, "not finite");
        good[place] = kept;
    }
    free(good);
    free(a);
    free(work);
}
END_TEST

START_TEST(eigenvectors)
{
    fammm_error err;
    const size_t n = SIZES[_i];
    double *a = definite(n), *u = definite(n), *values = filled(2 * n, 0.0);
    ASSERT_OK(fammm_eigen(n, u, true, values, &err));
    double *image = oracle_product(n, n, n, a, u);
    for (size_t j = 0; j < n; j++) {
        ck_assert_double_eq_tol(fammm_dot(n, u + j * n, u + j * n), 1.0, 1e-12);
        ck_assert(j == 0 || values[j] >= values[j - 1]);
        for (size_t i = 0; i < n; i++)
            u[i + j * n] *= values[j];
    }
    assert_close(n * n, image, u);
    ASSERT_OK(fammm_eigen(n, a, false, values + n, &err));
    assert_close(n, values + n, values);
    free(a);
    free(u);
    free(values);
    free(image);
}
END_TEST

static constexpr int ORDER = 48;
static constexpr int TASKS = 200;

static fammm_status factor_square(size_t task, size_t, void *context, fammm_error *)
{
    double *a = definite(ORDER), square[ORDER * ORDER];
    fammm_gemm(false, false, ORDER, ORDER, ORDER, 1.0, a, ORDER, a, ORDER, 0.0, square, ORDER);
    free(a);
    if (!fammm_cholesky(ORDER, square, ORDER))
        return FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    ((double *)context)[task] = fammm_cholesky_logdet(ORDER, square, ORDER);
    return FAMMM_OK;
}

START_TEST(threads_change_no_result)
{
    fammm_error err = {""};
    double alone, together[TASKS];
    ASSERT_OK(factor_square(0, 0, &alone, &err));
    ASSERT_OK(fammm_parallel_for(TASKS, 4, factor_square, together, nullptr, nullptr, &err));
    for (size_t task = 0; task < TASKS; task++)
        ck_assert_double_eq(together[task], alone);
}
END_TEST

START_TEST(a_column_meets_strips_alike_in_any_place)
{
    const size_t n = SIZES[_i], columns = 1 + (size_t)_i;
    double *a = filled(n * n, 0.3), *x = filled(n * columns, 0.6);
    float *strips = study_alloc(fammm_strips_length(n), sizeof *strips);
    float *b = study_alloc(n * (2 * columns + 1), sizeof *b), *c = b + n * columns;
    float *alone = c + n * columns;
    for (size_t e = 0; e < n * columns; e++)
        b[e] = (float)x[e];
    fammm_strips_pack(n, a, strips);
    fammm_strips_multiply(n, strips, columns, b, c);
    for (size_t j = 0; j < columns; j++) {
        fammm_strips_multiply(n, strips, 1, b + j * n, alone);
        ck_assert_mem_eq(alone, c + j * n, n * sizeof *c);
        for (size_t i = 0; i < n; i++)
            ck_assert_double_eq_tol((double)alone[i], fammm_dot(n, a + i * n, x + j * n),
                                    3e-7 * (double)n);
    }
    free(a);
    free(x);
    free(strips);
    free(b);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_column_meets_strips_alike_in_any_place, 1, N_SIZES);
    tcase_add_loop_test(tests, products, 0, 4);
    tcase_add_loop_test(tests, half_products_match_whole_ones, 0, N_SIZES);
    tcase_add_loop_test(tests, a_triangle_is_inverted_and_applied_on_both_sides, 0, N_SIZES);
    tcase_add_test(tests, products_that_skip_zeros_match_whole_ones);
    tcase_add_loop_test(tests, inverses, 0, N_SIZES);
    tcase_add_loop_test(tests, bad_matrices_are_refused, 1, N_SIZES);
    tcase_add_loop_test(tests, eigenvectors, 0, N_SIZES);
    tcase_add_test(tests, threads_change_no_result);
}
