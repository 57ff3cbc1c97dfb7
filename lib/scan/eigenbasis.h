/* Each family's eigenvectors U of the model's one known matrix. Where nothing else tells relatives
 * apart, every quadratic form is diagonal in U'g, at any theta. So the forms of all derivatives
 * and of all traits share one product with U, and then cost as little as linear ones.
 *
 * Contrasts of full siblings all have one eigenvalue, and so one weight w. A family's commonest
 * eigenvalue is therefore left out of the product:
 *
 *     g'W g = w g'g + the sum over the kept eigenvectors of (w_k - w) (u_k'g)^2. */
#ifndef FAMMM_SCAN_EIGENBASIS_H
#define FAMMM_SCAN_EIGENBASIS_H

#include "scan/forms.h"

/* What the families before some place take: the squares, one for each kept eigenvector and then
 * g'g; and the entries of those vectors. */
typedef struct fammm_basis_start {
    size_t square, weight;
} fammm_basis_start;

/* Immutable. Both arrays hold a matrix for each family, in the order of their places. */
typedef struct fammm_eigenbasis {
    size_t n;
    uint16_t *rank;           /* at each place, as in the families */
    double *matrix, *vectors; /* the kept ones come first */
    fammm_basis_start *start; /* at each family's first place, and at n */
    float *rounded;           /* a copy of the kept vectors for scan/panel.h */
    struct fammm_eigenbasis *next;
} fammm_eigenbasis;

static inline size_t fammm_eigenbasis_kept(const fammm_eigenbasis *basis, size_t first, size_t size)
{
    return basis->start[first + size].square - basis->start[first].square - 1;
}

/* The basis in which the quadratic forms are diagonal, and in `diagonal` their n_quadratic weights
 * for each square; or NULL, if there is none or it would not pay. It is taken from the list of
 * `known` ones, or joins it, and is the same to the last bit either way. */
FAMMM_NODISCARD fammm_status fammm_eigenbasis_find(const fammm_forms *forms,
                                                   fammm_eigenbasis **known, fammm_eigenbasis **out,
                                                   double *diagonal, fammm_error *err);
void fammm_eigenbases_free(fammm_eigenbasis *list);

#endif
