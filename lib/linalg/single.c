#include "linalg/single.h"

#include "core/simd.h"
#include "linalg/blas.h"

/* From these sizes on, the eighth product costs more than the sums that replace it. */
static constexpr int HALVED_SIDE = 448;
static constexpr int HALVED_DEPTH = 256;

typedef struct factor {
    const float *at;
    size_t ld;
} factor;

static factor part(factor x, size_t row, size_t column)
{
    return (factor){x.at + row + column * x.ld, x.ld};
}

/* C += sign A B' */
static void add_product(size_t m, size_t n, size_t k, float sign, factor a, factor b, float *c,
                        size_t ldc)
{
    if (m && n && k)
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, (int)m, (int)n, (int)k, sign, a.at,
                    (int)a.ld, b.at, (int)b.ld, 1.0F, c, (int)ldc);
}

/* X + sign Y, in `room`, where either may lie. */
FAMMM_VECTORISED static factor sum(size_t m, size_t k, factor x, float sign, factor y, float *room)
{
    for (size_t j = 0; j < k; j++) {
        const float *left = x.at + j * x.ld, *right = y.at + j * y.ld;
        float *to = room + j * m;
#pragma omp simd
        for (size_t i = 0; i < m; i++)
            to[i] = left[i] + sign * right[i];
    }
    return (factor){room, m};
}

FAMMM_VECTORISED static void share_products(size_t m, size_t n, float *c, size_t ldc)
{
    for (size_t j = 0; j < n; j++) {
        float *c11 = c + j * ldc, *c21 = c11 + m, *c12 = c11 + n * ldc, *c22 = c12 + m;
#pragma omp simd
        for (size_t i = 0; i < m; i++) {
            const float common = c11[i] + c12[i];
            c12[i] = common + c22[i];
            c21[i] += common;
            c22[i] += c21[i];
        }
    }
}

/* Winograd's form of Strassen's method: seven products of quarters, whose sizes these are. */
static void multiply_quarters(size_t m, size_t n, size_t k, factor a11, factor b11, float *c11,
                              size_t ldc, float *work)
{
    const factor a21 = part(a11, m, 0), a12 = part(a11, 0, k), a22 = part(a11, m, k);
    const factor b21 = part(b11, n, 0), b12 = part(b11, 0, k), b22 = part(b11, n, k);
    float *c21 = c11 + m, *c12 = c11 + n * ldc, *c22 = c12 + m, *left = work, *right = work + m * k;
    factor s = sum(m, k, a11, -1, a21, left), t = sum(n, k, b22, -1, b21, right);
    add_product(m, n, k, 1, s, t, c21, ldc);
    s = sum(m, k, a21, 1, a22, left);
    t = sum(n, k, b21, -1, b11, right);
    add_product(m, n, k, 1, s, t, c22, ldc);
    s = sum(m, k, s, -1, a11, left);
    t = sum(n, k, b22, -1, t, right);
    add_product(m, n, k, 1, s, t, c12, ldc);
    add_product(m, n, k, 1, a11, b11, c11, ldc);
    share_products(m, n, c11, ldc);
    add_product(m, n, k, 1, sum(m, k, a12, -1, s, left), b22, c12, ldc);
    add_product(m, n, k, -1, a22, sum(n, k, t, -1, b12, right), c21, ldc);
    add_product(m, n, k, 1, a12, b12, c11, ldc);
}

static void multiply(size_t m, size_t n, size_t k, factor a, factor b, float *c, size_t ldc,
                     float *work)
{
    if (m < HALVED_SIDE || n < HALVED_SIDE || k < HALVED_DEPTH) {
        add_product(m, n, k, 1, a, b, c, ldc);
        return;
    }
    const size_t even_m = m - m % 2, even_n = n - n % 2, even_k = k - k % 2;
    multiply_quarters(m / 2, n / 2, k / 2, a, b, c, ldc, work);
    add_product(even_m, even_n, k % 2, 1, part(a, 0, even_k), part(b, 0, even_k), c, ldc);
    add_product(m % 2, even_n, k, 1, part(a, even_m, 0), b, c + even_m, ldc);
    add_product(m, n % 2, k, 1, a, part(b, even_n, 0), c + even_n * ldc, ldc);
}

static void add_square(size_t m, size_t k, factor a, float *c, size_t ldc)
{
    if (m)
        cblas_ssyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)m, (int)k, 1.0F, a.at, (int)a.ld,
                    1.0F, c, (int)ldc);
}

size_t fammm_single_work(size_t side, size_t k)
{
    return side * (k / 2);
}

void fammm_single_products(size_t m, size_t n, size_t k, const float *a, const float *b, size_t ld,
                           float *c, float *work)
{
    const factor left = {a, ld};
    const bool locked = fammm_blas_enter();
    if (a == b) {
        const size_t top = m / 2 < HALVED_SIDE ? 0 : m / 32 * 16;
        const factor lower = part(left, top, 0);
        add_square(top, k, left, c, m);
        multiply(top, m - top, k, left, lower, c + top * m, m, work);
        add_square(m - top, k, lower, c + top + top * m, m);
    } else {
        multiply(m, n, k, left, (factor){b, ld}, c, m, work);
    }
    fammm_blas_leave(locked);
}
