/* Products. Whether one runs inline depends on its shape alone, so results are reproducible. */
#include "linalg/dense.h"

#include "core/simd.h"
#include "linalg/blas.h"
#include "linalg/dense_small.h"

#include <limits.h>
#include <string.h>

/* Packing the operands costs BLAS more than it gains below these sizes. */
static constexpr int SMALL_SOLVE = 1024;     /* multiplications */
static constexpr int SMALL_PRODUCT = 32768;  /* multiplications */
static constexpr int SMALL_MATRIX = 1 << 16; /* entries, when it meets THIN columns at most */
static constexpr int THIN = 12;

FAMMM_INLINE double dot(size_t n, const double *x, const double *y)
{
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

FAMMM_INLINE void axpy(size_t n, double alpha, const double *x, double *y)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        y[i] += alpha * x[i];
}

/* Sixteen running sums hide the latency of addition. */
FAMMM_VECTORISED double fammm_dot(size_t n, const double *x, const double *y)
{
    if (n < 32)
        return dot(n, x, y);
    double sums[16] = {};
    size_t i = 0;
    for (; i + 16 <= n; i += 16)
#pragma omp simd
        for (size_t l = 0; l < 16; l++)
            sums[l] += x[i + l] * y[i + l];
    double sum = dot(n - i, x + i, y + i);
    for (size_t l = 0; l < 16; l++)
        sum += sums[l];
    return sum;
}

FAMMM_VECTORISED void fammm_axpy(size_t n, double alpha, const double *x, double *y)
{
    axpy(n, alpha, x, y);
}

/* As in BLAS, a beta of zero discards whatever C holds. */
FAMMM_INLINE void scale(size_t n, double beta, double *c)
{
    if (beta == 0.0)
        memset(c, 0, n * sizeof *c);
    else if (beta != 1.0)
        for (size_t i = 0; i < n; i++)
            c[i] *= beta;
}

/* As fammm_gemm, for any shape. */
static void multiply_inline(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k,
                            double alpha, const double *a, size_t lda, const double *b, size_t ldb,
                            double beta, double *c, size_t ldc)
{
    const size_t down = transpose_b ? ldb : 1, across = transpose_b ? 1 : ldb;
    if (!transpose_a && k > 0) {
        /* A few columns of a tall A at a time, so that they are read in order. */
        const size_t step = m * k > SMALL_MATRIX ? THIN : k;
        for (size_t l = 0; l < k; l += step)
            fammm_small_product(m, n, k - l < step ? k - l : step, alpha, a + l * lda, lda,
                                b + l * down, down, across, l ? 1.0 : beta, c, ldc);
        return;
    }
    for (size_t j = 0; j < n; j++)
        scale(m, beta, c + j * ldc);
    if (transpose_b)
        for (size_t j = 0; j < n; j++)
            fammm_small_product(1, m, k, alpha, b + j, ldb, a, 1, lda, 1.0, c + j * ldc, 1);
    else if (m == 1 && n == 1)
        c[0] += alpha * fammm_dot(k, a, b);
    else
        fammm_small_inner_product(m, n, k, alpha, a, lda, b, ldb, false, c, ldc);
}

static bool is_small(bool transpose_a, size_t m, size_t n, size_t k)
{
    const bool is_thin = n <= THIN && (m * k <= SMALL_MATRIX || (transpose_a ? m : k) <= THIN);
    return is_thin || n <= 2 || m * n * k <= (transpose_a ? SMALL_SOLVE : SMALL_PRODUCT);
}

/* A bad argument would make BLAS print or exit, so it only sees what it accepts. */
static bool suits_blas(size_t rows, size_t columns, size_t ld)
{
    return rows > 0 && columns > 0 && columns <= INT_MAX && ld >= rows && ld <= INT_MAX;
}

static bool operand_suits_blas(bool transpose, size_t rows, size_t columns, size_t ld)
{
    return suits_blas(transpose ? columns : rows, transpose ? rows : columns, ld);
}

void fammm_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, double alpha,
                const double *a, size_t lda, const double *b, size_t ldb, double beta, double *c,
                size_t ldc)
{
    if (m == 0)
        return;
    if (is_small(transpose_a, m, n, k) || !operand_suits_blas(transpose_a, m, k, lda) ||
        !operand_suits_blas(transpose_b, k, n, ldb) || !suits_blas(m, n, ldc)) {
        multiply_inline(transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
        return;
    }
    const bool locked = fammm_blas_enter();
    cblas_dgemm(CblasColMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, (int)m, (int)n, (int)k, alpha, a, (int)lda,
                b, (int)ldb, beta, c, (int)ldc);
    fammm_blas_leave(locked);
}

/* Wide enough to repay packing the other operand again. */
static size_t band_width(size_t n, size_t first)
{
    const size_t width = n / 8 > 96 ? n / 8 : 96;
    return n - first < width + width / 2 ? n - first : width;
}

void fammm_lower_product(size_t n, size_t k, double alpha, const double *a, const double *b,
                         double beta, double *c)
{
    for (size_t j = 0; j < n; j += band_width(n, j))
        fammm_gemm(true, false, n - j, band_width(n, j), k, alpha, a + j * k, k, b + j * k, k, beta,
                   c + j + j * n, n);
}

void fammm_times_upper(size_t m, size_t n, const double *a, const double *u, double *c)
{
    for (size_t j = 0; j < n; j += band_width(n, j))
        fammm_gemm(false, false, m, band_width(n, j), j + band_width(n, j), 1.0, a, m, u + j * n, n,
                   0.0, c + j * m, m);
}

void fammm_upper_congruence(size_t n, const double *u, double *a, double *c)
{
    for (size_t j = 0; j < n; j += band_width(n, j))
        fammm_gemm(false, false, band_width(n, j), n, n - j, 1.0, u + j + j * n, n, a + j, n, 0.0,
                   c + j, n);
    memcpy(a, c, n * n * sizeof *a);
    for (size_t j = 0; j < n; j += band_width(n, j))
        fammm_gemm(false, true, n - j, band_width(n, j), n - j, 1.0, a + j + j * n, n,
                   u + j + j * n, n, 0.0, c + j + j * n, n);
    fammm_mirror(n, c, n);
}

void fammm_inverse_transposed(size_t n, const double *l, double *u)
{
    memset(u, 0, n * n * sizeof *u);
    for (size_t j = 0; j < n; j++)
        u[j + j * n] = 1.0;
    for (size_t j = 0; j < n; j += band_width(n, j))
        fammm_solve_lower(true, j + band_width(n, j), band_width(n, j), l, n, u + j * n, n);
}

void fammm_syrk(bool transpose, size_t n, size_t k, double alpha, const double *a, size_t lda,
                double beta, double *c, size_t ldc)
{
    if (n <= THIN || !operand_suits_blas(transpose, n, k, lda) || !suits_blas(n, n, ldc)) {
        for (size_t j = 0; j < n; j++) {
            scale(n - j, beta, c + j + j * ldc);
            if (!transpose)
                fammm_small_product(n - j, 1, k, alpha, a + j, lda, a + j, lda, 1, 1.0,
                                    c + j + j * ldc, ldc);
        }
        if (transpose)
            fammm_small_inner_product(n, n, k, alpha, a, lda, a, lda, true, c, ldc);
        return;
    }
    const bool locked = fammm_blas_enter();
    cblas_dsyrk(CblasColMajor, CblasLower, transpose ? CblasTrans : CblasNoTrans, (int)n, (int)k,
                alpha, a, (int)lda, beta, c, (int)ldc);
    fammm_blas_leave(locked);
}

FAMMM_VECTORISED static void substitute(bool transpose, size_t n, const double *l, size_t ldl,
                                        double *b)
{
    for (size_t step = 0; step < n; step++) {
        const size_t j = transpose ? n - 1 - step : step;
        const double *column = l + j + j * ldl;
        if (transpose) {
            b[j] = (b[j] - fammm_dot(n - j - 1, column + 1, b + j + 1)) / column[0];
        } else {
            b[j] /= column[0];
            axpy(n - j - 1, -b[j], column + 1, b + j + 1);
        }
    }
}

void fammm_solve_lower(bool transpose, size_t n, size_t m, const double *l, size_t ldl, double *b,
                       size_t ldb)
{
    if (m == 1 || n * n * m <= SMALL_SOLVE || !suits_blas(n, n, ldl) || !suits_blas(n, m, ldb)) {
        for (size_t j = 0; j < m; j++)
            substitute(transpose, n, l, ldl, b + j * ldb);
        return;
    }
    const bool locked = fammm_blas_enter();
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, transpose ? CblasTrans : CblasNoTrans,
                CblasNonUnit, (int)n, (int)m, 1.0, l, (int)ldl, b, (int)ldb);
    fammm_blas_leave(locked);
}

FAMMM_VECTORISED void fammm_divide_by_lower(bool transpose, size_t m, size_t n, const double *l,
                                            size_t ldl, double *b, size_t ldb)
{
    if (n > 4 && n * n * m > SMALL_PRODUCT && suits_blas(n, n, ldl) && suits_blas(m, n, ldb)) {
        const bool locked = fammm_blas_enter();
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, transpose ? CblasTrans : CblasNoTrans,
                    CblasNonUnit, (int)m, (int)n, 1.0, l, (int)ldl, b, (int)ldb);
        fammm_blas_leave(locked);
        return;
    }
    for (size_t step = 0; step < n; step++) {
        const size_t j = transpose ? step : n - 1 - step;
        for (size_t k = transpose ? 0 : j + 1; k < (transpose ? j : n); k++)
            axpy(m, -l[transpose ? j + k * ldl : k + j * ldl], b + k * ldb, b + j * ldb);
        scale(m, 1.0 / l[j + j * ldl], b + j * ldb);
    }
}

/* In bands, so that the strided writes stay in the cache. */
void fammm_mirror(size_t n, double *a, size_t lda)
{
    for (size_t band = 0; band < n; band += 8)
        for (size_t i = band + 1; i < n; i++)
            for (size_t j = band; j < band + 8 && j < i; j++)
                a[j + i * lda] = a[i + j * lda];
}

void fammm_mirror_upper(size_t n, double *a, size_t lda)
{
    for (size_t top = 0; top < n; top += 8)
        for (size_t j = top; j < n; j++)
            for (size_t i = top; i < top + 8 && i < j; i++)
                a[j + i * lda] = a[i + j * lda];
}

FAMMM_VECTORISED bool fammm_is_finite(size_t n, const double *x)
{
    double sum = 0.0; /* x times zero is NaN unless x is finite */
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += x[i] * 0.0;
    return sum == 0.0;
}

bool fammm_lower_is_finite(size_t n, const double *a, size_t lda)
{
    for (size_t j = 0; j < n; j++)
        if (!fammm_is_finite(n - j, a + j + j * lda))
            return false;
    return true;
}
