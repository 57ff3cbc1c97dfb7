/* Products with a matrix that is stored dense, but may be nearly all zeros, as the columns of a
 * factor with many levels are. */
#ifndef FAMMM_LINALG_DENSE_THIN_H
#define FAMMM_LINALG_DENSE_THIN_H

#include "core/alloc.h"
#include "linalg/dense.h"

typedef struct fammm_thin {
    size_t n, p;
    const double *x;
    /* The non-zeros, and where each column's end; NULL if they are too many to gain by. */
    size_t *row, *end;
    double *value;
} fammm_thin;

/* For X, n by p, which is borrowed. Check the arena afterwards. */
fammm_thin fammm_thin_start(size_t n, size_t p, const double *x, fammm_arena *arena);
/* The lower triangle of C = X'X. */
void fammm_thin_gram(const fammm_thin *thin, double *c);
/* C = X U, for a U that is zero below its diagonal. */
void fammm_thin_times_upper(const fammm_thin *thin, const double *u, double *c);

#endif
