#include "linalg/dense_small.h"

#include "core/simd.h"

/* The length of a long operand that is worked on while it sits in the first-level cache. */
static constexpr int STRETCH = 256;

typedef struct product {
    size_t k, lda, down, across, ldc;
    double alpha, beta;
} product;

FAMMM_INLINE double kept(double beta, const double *c)
{
    return beta == 0.0 ? 0.0 : beta * *c;
}

/* A patch of C: `height` quads by `width` columns, leaving out its first `skip` rows. */
FAMMM_INLINE void patch(const product *p, size_t height, size_t width, size_t skip, const double *a,
                        const double *b, double *c)
{
    fammm_quad sums[4][4] = {};
    for (size_t l = 0; l < p->k; l++) {
#pragma GCC unroll 4
        for (size_t j = 0; j < width; j++)
#pragma GCC unroll 4
            for (size_t h = 0; h < height; h++)
                sums[j][h] +=
                    FAMMM_READ_QUAD(a + 4 * h + l * p->lda) * b[l * p->down + j * p->across];
    }
#pragma GCC unroll 4
    for (size_t j = 0; j < width; j++) {
        if (skip) {
            const fammm_quad sum = sums[j][0];
            for (size_t i = skip; i < 4; i++)
                c[i + j * p->ldc] = p->alpha * sum[i] + kept(p->beta, c + i + j * p->ldc);
            continue;
        }
#pragma GCC unroll 4
        for (size_t h = 0; h < height; h++) {
            fammm_quad *out = &FAMMM_QUAD(c + 4 * h + j * p->ldc);
            *out = p->beta == 0.0 ? p->alpha * sums[j][h] : p->alpha * sums[j][h] + p->beta * *out;
        }
    }
}

/* Rows `first` to `last` of `width` columns; there are at least four rows before `last`. */
FAMMM_INLINE void strip(const product *p, size_t first, size_t last, size_t width, const double *a,
                        const double *b, double *c)
{
    size_t i = first;
    for (; width <= 2 && i + 16 <= last; i += 16)
        patch(p, 4, width, 0, a + i, b, c + i);
    for (; i + 8 <= last; i += 8)
        patch(p, 2, width, 0, a + i, b, c + i);
    for (; i + 4 <= last; i += 4)
        patch(p, 1, width, 0, a + i, b, c + i);
    if (i < last)
        patch(p, 1, width, 4 - (last - i), a + last - 4, b, c + last - 4);
}

FAMMM_VECTORISED void fammm_small_product(size_t m, size_t n, size_t k, double alpha,
                                          const double *a, size_t lda, const double *b, size_t down,
                                          size_t across, double beta, double *c, size_t ldc)
{
    const product p = {k, lda, down, across, ldc, alpha, beta};
    for (size_t j = 0; m < 4 && j < n; j++)
        for (size_t i = 0; i < m; i++) {
            double sum = 0.0;
            for (size_t l = 0; l < k; l++)
                sum += a[i + l * lda] * b[l * down + j * across];
            c[i + j * ldc] = alpha * sum + kept(beta, c + i + j * ldc);
        }
    for (size_t first = 0; m >= 4 && first < m; first += STRETCH) {
        const size_t last = first + STRETCH < m ? first + STRETCH : m;
        for (size_t j = 0; j < n; j += 4) {
            if (n - j >= 4)
                strip(&p, first, last, 4, a, b + j * across, c + j * ldc);
            else if (n - j == 3)
                strip(&p, first, last, 3, a, b + j * across, c + j * ldc);
            else if (n - j == 2)
                strip(&p, first, last, 2, a, b + j * across, c + j * ldc);
            else
                strip(&p, first, last, 1, a, b + j * across, c + j * ldc);
        }
    }
}

/* Inner products of four columns of A, of which `rows` are real, with `width` columns of B. */
FAMMM_INLINE void dots(const product *p, size_t rows, size_t width, const double *a,
                       const double *b, double out[2][4])
{
    const double *column[4];
    for (size_t i = 0; i < 4; i++)
        column[i] = a + (i < rows ? i : 0) * p->lda;
    fammm_quad sums[2][4] = {};
    size_t l = 0;
    for (; l + 4 <= p->k; l += 4) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
#pragma GCC unroll 2
            for (size_t j = 0; j < width; j++)
                sums[j][i] +=
                    FAMMM_READ_QUAD(column[i] + l) * FAMMM_READ_QUAD(b + l + j * p->across);
    }
#pragma GCC unroll 2
    for (size_t j = 0; j < width; j++)
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            out[j][i] = (sums[j][i][0] + sums[j][i][2]) + (sums[j][i][1] + sums[j][i][3]);
    for (; l < p->k; l++)
        for (size_t j = 0; j < width; j++)
            for (size_t i = 0; i < 4; i++)
                out[j][i] += column[i][l] * b[l + j * p->across];
}

FAMMM_VECTORISED void fammm_small_inner_product(size_t m, size_t n, size_t k, double alpha,
                                                const double *a, size_t lda, const double *b,
                                                size_t ldb, bool lower, double *c, size_t ldc)
{
    /* With one patch of columns, nothing is read twice. */
    const size_t stretch = n <= 2 ? 16 * STRETCH : STRETCH;
    for (size_t l = 0; l < k; l += stretch) {
        const product p = {.k = k - l < stretch ? k - l : stretch, .lda = lda, .across = ldb};
        for (size_t i = 0; i < m; i += 4)
            for (size_t j = 0; j < n && (!lower || j < i + 4); j += 2) {
                double out[2][4];
                if (j + 1 < n)
                    dots(&p, m - i, 2, a + l + i * lda, b + l + j * ldb, out);
                else
                    dots(&p, m - i, 1, a + l + i * lda, b + l + j * ldb, out);
                for (size_t s = j; s < j + 2 && s < n; s++)
                    for (size_t r = lower && s > i ? s : i; r < i + 4 && r < m; r++)
                        c[r + s * ldc] += alpha * out[s - j][r - i];
            }
    }
}
