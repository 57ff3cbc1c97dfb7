/* Register-blocked kernels for shapes where BLAS and LAPACK spend their time on overhead: small
 * matrices, and long thin ones. Private to lib/linalg. */
#ifndef FAMMM_LINALG_DENSE_SMALL_H
#define FAMMM_LINALG_DENSE_SMALL_H

#include <stddef.h>

/* C = alpha A B + beta C, where entry (l, j) of B is b[l * down + j * across]. */
void fammm_small_product(size_t m, size_t n, size_t k, double alpha, const double *a, size_t lda,
                         const double *b, size_t down, size_t across, double beta, double *c,
                         size_t ldc);
/* C += alpha A'B; with `lower`, only on and below the diagonal. */
void fammm_small_inner_product(size_t m, size_t n, size_t k, double alpha, const double *a,
                               size_t lda, const double *b, size_t ldb, bool lower, double *c,
                               size_t ldc);

#endif
