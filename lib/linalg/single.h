/* Products in single precision. */
#ifndef FAMMM_LINALG_SINGLE_H
#define FAMMM_LINALG_SINGLE_H

#include <stddef.h>

/* The numbers that `work` holds, for m and n up to `side`. */
size_t fammm_single_work(size_t side, size_t k);
/* C = A B', with A m by k, B n by k, and the leading dimensions `ld` and, for C, m. C must be zero
 * beforehand. If B is A, only the upper triangle is set. Sizes are positive and fit an int.
 * Rounding errors go with the largest entries, and not with each one's own size. */
void fammm_single_products(size_t m, size_t n, size_t k, const float *a, const float *b, size_t ld,
                           float *c, float *work);

#endif
