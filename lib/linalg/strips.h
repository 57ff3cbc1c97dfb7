/* C = A'B in single precision, for one A and many B. The BLAS is not used: it would pack A again
 * for each B, and OpenBLAS rounds a column differently in different places of B. Here a column of C
 * depends on its own column of B alone. */
#ifndef FAMMM_LINALG_STRIPS_H
#define FAMMM_LINALG_STRIPS_H

#include <stddef.h>

/* The floats that hold an n by n matrix. */
size_t fammm_strips_length(size_t n);
/* Round A, in the order in which a product reads it. */
void fammm_strips_pack(size_t n, const double *a, float *strips);
/* B and C are n by `columns`, without gaps. */
void fammm_strips_multiply(size_t n, const float *strips, size_t columns, const float *b, float *c);

#endif
