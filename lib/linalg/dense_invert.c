/* The inverse of a positive definite matrix by the sweep operator, four pivots at a time.
 *
 * Sweeping pivot k takes a_ik a_kj / a_kk from every other entry, divides row and column k by a_kk,
 * and leaves -1 / a_kk there. After all n pivots, which are those of a Cholesky factorisation, A
 * has become -A^-1. That is n^3 / 2 multiplications in one kind of loop, where LAPACK needs three.
 */
#include "linalg/dense.h"

#include "core/simd.h"

#include <string.h>

/* A, padded with the identity to a multiple of four. Its diagonal blocks of four are whole. */
typedef struct sweep {
    size_t n, ld;
    double *a;
    double *panel;           /* the four pivots' columns, whole */
    double *column, *scaled; /* each as it was at its own step, and divided by its pivot */
} sweep;

static size_t padded(size_t n)
{
    return (n + 3) / 4 * 4;
}

size_t fammm_invert_work(size_t n)
{
    const size_t swept = padded(n < FAMMM_LARGEST_SWEPT ? n : FAMMM_LARGEST_SWEPT);
    return swept * (swept + 20) + n + 4;
}

/* Sweep the panel's pivot t, which is A's pivot k + t, within the panel. */
FAMMM_INLINE void sweep_panel(const sweep *s, size_t k, size_t t)
{
    const size_t n = s->n;
    double *own = s->panel + t * n;
    const double reciprocal = 1.0 / own[k + t];
    const fammm_quad row = FAMMM_QUAD(own + k);
    for (size_t i = 0; i < n; i += 4) {
        const fammm_quad column = FAMMM_QUAD(own + i), scaled = column * reciprocal;
        FAMMM_QUAD(s->column + i + t * n) = column;
        FAMMM_QUAD(s->scaled + i + t * n) = FAMMM_QUAD(own + i) = scaled;
#pragma GCC unroll 4
        for (size_t u = 0; u < 4; u++)
            if (u != t)
                FAMMM_QUAD(s->panel + i + u * n) -= scaled * row[u];
    }
#pragma GCC unroll 4
    for (size_t u = 0; u < 4; u++)
        s->panel[k + t + u * n] = u == t ? -reciprocal : row[u] * reciprocal;
}

/* The four pivots' update of `height` quads of rows from i, as far as their diagonal block. */
FAMMM_INLINE void update_rows(const sweep *s, size_t i, size_t height)
{
    const size_t n = s->n;
    const size_t ld = s->ld;
    const double *column = s->column;
    double *a = s->a + i;
    fammm_quad scaled[4][2];
#pragma GCC unroll 4
    for (size_t t = 0; t < 4; t++)
#pragma GCC unroll 2
        for (size_t h = 0; h < height; h++)
            scaled[t][h] = FAMMM_QUAD(s->scaled + i + 4 * h + t * n);
    for (size_t j = 0; j < i + 4 * height; j++) {
        const double c[] = {column[j], column[j + n], column[j + 2 * n], column[j + 3 * n]};
#pragma GCC unroll 2
        for (size_t h = 0; h < height; h++)
            FAMMM_QUAD(a + 4 * h + j * ld) = FAMMM_QUAD(a + 4 * h + j * ld) - scaled[0][h] * c[0] -
                                             scaled[1][h] * c[1] - scaled[2][h] * c[2] -
                                             scaled[3][h] * c[3];
    }
}

FAMMM_INLINE void read_panel(const sweep *s, size_t k)
{
    const size_t n = s->n;
    for (size_t j = 0; j < k; j++)
        for (size_t t = 0; t < 4; t++)
            s->panel[j + t * n] = s->a[k + t + j * s->ld];
    for (size_t i = k; i < n; i += 4)
        for (size_t t = 0; t < 4; t++)
            FAMMM_QUAD(s->panel + i + t * n) = FAMMM_QUAD(s->a + i + (k + t) * s->ld);
}

FAMMM_INLINE void write_panel(const sweep *s, size_t k)
{
    const size_t n = s->n;
    for (size_t j = 0; j < k; j++)
        FAMMM_QUAD(s->a + k + j * s->ld) =
            (fammm_quad){s->panel[j], s->panel[j + n], s->panel[j + 2 * n], s->panel[j + 3 * n]};
    for (size_t i = k; i < n; i += 4)
        for (size_t t = 0; t < 4; t++)
            FAMMM_QUAD(s->a + i + (k + t) * s->ld) = FAMMM_QUAD(s->panel + i + t * n);
}

FAMMM_INLINE bool take_pivot(double pivot, double diagonal, fammm_log_product *determinant)
{
    if (!(pivot > FAMMM_SMALLEST_PIVOT * fabs(diagonal)))
        return false;
    fammm_log_product_times(determinant, pivot);
    return true;
}

FAMMM_INLINE void pad(size_t n, const double *a, const sweep *s)
{
    for (size_t j = 0; j < s->n; j++) {
        double *column = s->a + j * s->ld;
        FAMMM_QUAD(column + s->n - 4) = (fammm_quad){};
        for (size_t i = j / 8 * 8; i < j; i++)
            column[i] = j < n ? a[j + i * n] : 0.0;
        if (j < n)
            memcpy(column + j, a + j + j * n, (n - j) * sizeof *a);
        else
            column[j] = 1.0;
    }
}

FAMMM_VECTORISED static bool invert_by_sweeps(size_t n, double *a, double *work,
                                              fammm_log_product *determinant)
{
    const size_t order = padded(n);
    double *aligned = work + (32 - (uintptr_t)work % 32) / sizeof *work;
    const size_t ld = order % 16 ? order : order + 8; /* spread a row over the cache's sets */
    double *panel = aligned + order * ld;
    const sweep s = {order, ld, aligned, panel, panel + 4 * order, panel + 8 * order};
    pad(n, a, &s);
    for (size_t k = 0; k < order; k += 4) {
        read_panel(&s, k);
#pragma GCC unroll 4
        for (size_t t = 0; t < 4; t++) {
            if (k + t < n &&
                !take_pivot(panel[k + t + t * order], a[(k + t) * (n + 1)], determinant))
                return false;
            sweep_panel(&s, k, t);
        }
        size_t i = 0;
        for (; i + 8 <= order; i += 8)
            update_rows(&s, i, 2);
        if (i < order)
            update_rows(&s, i, 1);
        write_panel(&s, k);
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            a[i + j * n] = a[j + i * n] = -s.a[i + j * ld];
    return true;
}

static bool invert_tiny(size_t n, double *a, fammm_log_product *determinant)
{
    if (!take_pivot(a[0], a[0], determinant))
        return false;
    a[0] = 1.0 / a[0];
    if (n == 1)
        return true;
    const double slope = a[1] * a[0], pivot = a[3] - slope * a[1];
    if (!take_pivot(pivot, a[3], determinant))
        return false;
    a[3] = 1.0 / pivot;
    a[1] = a[2] = -slope * a[3];
    a[0] -= slope * a[1];
    return true;
}

bool fammm_invert(size_t n, double *a, double *work, fammm_log_product *determinant)
{
    if (n <= 2)
        return n == 0 || invert_tiny(n, a, determinant);
    if (n <= FAMMM_LARGEST_SWEPT)
        return invert_by_sweeps(n, a, work, determinant);
    if (!fammm_cholesky_regular(n, a, work, determinant))
        return false;
    fammm_cholesky_invert(n, a, n);
    return true;
}
