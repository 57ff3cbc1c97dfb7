/* Positive definite matrices: factors, solves and inverses. */
#include "linalg/dense.h"

#include "core/simd.h"
#include "linalg/blas.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Up to this order, plain loops beat a call to LAPACK. */
static constexpr int SMALL_ORDER = 24;

static bool suits_lapack(size_t n, size_t lda)
{
    return n > SMALL_ORDER && lda >= n && lda <= INT_MAX;
}

/* Anything not finite reaches a pivot. */
FAMMM_VECTORISED static bool factor_small(size_t n, double *a, size_t lda)
{
    for (size_t j = 0; j < n; j++) {
        double *column = a + j * lda;
        if (!(column[j] > 0.0 && column[j] < INFINITY))
            return false;
        column[j] = sqrt(column[j]);
        const double reciprocal = 1.0 / column[j];
        for (size_t i = j + 1; i < n; i++)
            column[i] *= reciprocal;
        for (size_t k = j + 1; k < n; k++)
#pragma omp simd
            for (size_t i = k; i < n; i++)
                a[i + k * lda] -= column[i] * column[k];
    }
    return true;
}

bool fammm_cholesky(size_t n, double *a, size_t lda)
{
    if (!suits_lapack(n, lda))
        return factor_small(n, a, lda);
    if (!fammm_lower_is_finite(n, a, lda))
        return false;
    const int order = (int)n, ld = (int)lda;
    int info = 0;
    const bool locked = fammm_blas_enter();
    dpotrf_("L", &order, a, &ld, &info, 1);
    fammm_blas_leave(locked);
    /* OpenBLAS reports success after an overflow. */
    for (size_t j = 0; j < n && info == 0; j++)
        info = !(a[j + j * lda] > 0.0 && a[j + j * lda] < INFINITY);
    return info == 0;
}

double fammm_cholesky_logdet(size_t n, const double *l, size_t ldl)
{
    fammm_log_product product = FAMMM_EMPTY_PRODUCT;
    for (size_t j = 0; j < n; j++)
        fammm_log_product_times(&product, l[j + j * ldl]);
    return 2.0 * fammm_log_product_value(&product);
}

void fammm_cholesky_solve(size_t n, size_t m, const double *l, size_t ldl, double *b, size_t ldb)
{
    fammm_solve_lower(false, n, m, l, ldl, b, ldb);
    fammm_solve_lower(true, n, m, l, ldl, b, ldb);
}

/* X = L^-1 from the last column back, then X'X. */
FAMMM_VECTORISED static void invert_small(size_t n, double *l, size_t ldl)
{
    for (size_t j = n; j-- > 0;) {
        double *column = l + j * ldl;
        column[j] = 1.0 / column[j];
        for (size_t k = n - 1; k > j; k--) {
            const double weight = -column[j] * column[k];
            column[k] = 0.0;
#pragma omp simd
            for (size_t i = k; i < n; i++)
                column[i] += weight * l[i + k * ldl];
        }
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++) {
            double sum = 0.0;
            for (size_t k = i; k < n; k++)
                sum += l[k + i * ldl] * l[k + j * ldl];
            l[i + j * ldl] = sum;
        }
}

void fammm_cholesky_invert(size_t n, double *l, size_t ldl)
{
    if (suits_lapack(n, ldl)) {
        const int order = (int)n, ld = (int)ldl;
        int info = 0; /* a factor's diagonal is positive, so this cannot fail */
        const bool locked = fammm_blas_enter();
        dpotri_("L", &order, l, &ld, &info, 1);
        fammm_blas_leave(locked);
    } else {
        invert_small(n, l, ldl);
    }
    fammm_mirror(n, l, ldl);
}

bool fammm_cholesky_root(size_t n, double *a)
{
    if (!fammm_cholesky(n, a, n))
        return false;
    for (size_t j = 0; j < n; j++)
        memset(a + j * n, 0, j * sizeof *a);
    return true;
}

bool fammm_semidefinite_root(size_t n, const double *a, double *root)
{
    memset(root, 0, n * n * sizeof *root);
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++) {
            double left = a[i + j * n];
            for (size_t k = 0; k < j; k++)
                left -= root[i + k * n] * root[j + k * n];
            const double noise = 1e-14 * sqrt(a[i + i * n]) * sqrt(a[j + j * n]);
            if (i == j && left > noise)
                root[j + j * n] = sqrt(left);
            else if (root[j + j * n] > 0.0)
                root[i + j * n] = left / root[j + j * n];
            else if (!(fabs(left) <= noise))
                return false;
        }
    return true;
}

bool fammm_cholesky_regular(size_t n, double *a, double *work, fammm_log_product *determinant)
{
    for (size_t j = 0; j < n; j++)
        work[j] = a[j + j * n];
    if (!fammm_cholesky(n, a, n))
        return false;
    for (size_t j = 0; j < n; j++) {
        const double pivot = a[j + j * n] * a[j + j * n];
        if (!(pivot > FAMMM_SMALLEST_PIVOT * work[j]))
            return false;
        fammm_log_product_times(determinant, pivot);
    }
    return true;
}
