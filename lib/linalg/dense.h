/* Dense kernels: the only calls to CBLAS and LAPACK. Small sizes run inline, since a call would
 * cost more than the arithmetic. All are safe from any number of threads, and for any size of 0. */
#ifndef FAMMM_LINALG_DENSE_H
#define FAMMM_LINALG_DENSE_H

#include "core/simd.h"
#include "linalg/log_product.h"
#include <fammm/status.h>

/* C = alpha op(A) op(B) + beta C, with C m by n and the inner dimension k. */
void fammm_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, double alpha,
                const double *a, size_t lda, const double *b, size_t ldb, double beta, double *c,
                size_t ldc);
/* Two products that skip about half of the work when n is large; no matrix has gaps. The first
 * sets at least the lower triangle of C = alpha A'B + beta C, for A and B k by n. The second sets
 * C = A U, for A m by n and a U that is zero below its diagonal. */
void fammm_lower_product(size_t n, size_t k, double alpha, const double *a, const double *b,
                         double beta, double *c);
void fammm_times_upper(size_t m, size_t n, const double *a, const double *u, double *c);
/* C = U A U' for such a U and a symmetric A, which is destroyed. */
void fammm_upper_congruence(size_t n, const double *u, double *a, double *c);
/* U = L'^-1, with its zeros. */
void fammm_inverse_transposed(size_t n, const double *l, double *u);
/* The lower triangle of C = alpha A'A + beta C if `transpose`, else alpha A A' + beta C. */
void fammm_syrk(bool transpose, size_t n, size_t k, double alpha, const double *a, size_t lda,
                double beta, double *c, size_t ldc);
double fammm_dot(size_t n, const double *x, const double *y);
/* The same, without a call where n is small. */
FAMMM_INLINE double fammm_short_dot(size_t n, const double *x, const double *y)
{
    if (n >= 32)
        return fammm_dot(n, x, y);
    double sum = 0.0;
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
/* y += alpha x */
void fammm_axpy(size_t n, double alpha, const double *x, double *y);
/* Copy the lower triangle to the upper. */
void fammm_mirror(size_t n, double *a, size_t lda);
/* The other way. */
void fammm_mirror_upper(size_t n, double *a, size_t lda);
bool fammm_is_finite(size_t n, const double *x);
bool fammm_lower_is_finite(size_t n, const double *a, size_t lda);

/* Take p orthonormal columns out of y, and give the length that is left. */
double fammm_project_out(size_t n, size_t p, const double *basis, size_t ld, double *y);
/* Replace the p independent columns of x by an orthonormal basis, and give log|X'X| / 2. */
double fammm_orthonormalise(size_t n, size_t p, double *x);

/* A = L L', in the lower triangle. False unless A is finite and positive definite. */
bool fammm_cholesky(size_t n, double *a, size_t lda);
/* The same with zeros above the diagonal, so that L can be used as a full matrix. */
bool fammm_cholesky_root(size_t n, double *a);
/* log|L L'| */
double fammm_cholesky_logdet(size_t n, const double *l, size_t ldl);
/* B = L^-1 B, or L'^-1 B, for m columns. */
void fammm_solve_lower(bool transpose, size_t n, size_t m, const double *l, size_t ldl, double *b,
                       size_t ldb);
/* B = B L^-1, or B L'^-1, for m rows. */
void fammm_divide_by_lower(bool transpose, size_t m, size_t n, const double *l, size_t ldl,
                           double *b, size_t ldb);
/* B = (L L')^-1 B */
void fammm_cholesky_solve(size_t n, size_t m, const double *l, size_t ldl, double *b, size_t ldb);
/* Replace L by (L L')^-1, both triangles. */
void fammm_cholesky_invert(size_t n, double *l, size_t ldl);

/* A = B B', by a Cholesky factorisation that passes over zero pivots. False if A is indefinite. */
bool fammm_semidefinite_root(size_t n, const double *a, double *root);

/* A pivot below this share of its diagonal entry is rounding error: the matrix is singular. */
static constexpr double FAMMM_SMALLEST_PIVOT = 1e-13;
/* As fammm_cholesky, but false for such a pivot too; multiplies `determinant` by |A|. `work` has
 * room for n. */
bool fammm_cholesky_regular(size_t n, double *a, double *work, fammm_log_product *determinant);
/* Likewise, but A's lower triangle is replaced by A^-1, both triangles. */
bool fammm_invert(size_t n, double *a, double *work, fammm_log_product *determinant);
size_t fammm_invert_work(size_t n);
/* Up to this order fammm_invert has a faster way than through the factor. */
static constexpr int FAMMM_LARGEST_SWEPT = 320;

/* Eigenvalues of a symmetric matrix (its lower triangle), ascending. With `vectors`, they replace
 * A, which is otherwise destroyed. Allocates nothing up to order 8. */
FAMMM_NODISCARD fammm_status fammm_eigen(size_t n, double *a, bool vectors, double *values,
                                         fammm_error *err);

/* The tridiagonal Q'A Q, from A's lower triangle, which is destroyed. Q leaves the first coordinate
 * alone. `beside` gets n - 1 entries. */
FAMMM_NODISCARD fammm_status fammm_tridiagonalise(size_t n, double *a, double *diagonal,
                                                  double *beside, fammm_error *err);
/* Replace its diagonal by its eigenvalues, in no order, and give each eigenvector's first entry.
 * They are right to 1e-12 of the matrix's scale, which must be within 1e-100 to 1e100. O(n^2). */
void fammm_tridiagonal_eigen(size_t n, double *diagonal, double *beside, double *first);

#endif
