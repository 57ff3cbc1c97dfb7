/* Each family's eigenvectors U of the model's one known matrix. Where nothing else tells relatives
 * apart, every quadratic form is diagonal in U'g, at any theta. So the forms of all derivatives
 * and of all traits share one product with U, and then cost as little as linear ones. */
#ifndef FAMMM_SCAN_EIGENBASIS_H
#define FAMMM_SCAN_EIGENBASIS_H

#include "scan/forms.h"

/* Immutable. Both arrays hold a square for each family, in the order of their places. */
typedef struct fammm_eigenbasis {
    size_t n, length;
    double *matrix, *vectors;
    float *rounded; /* a copy of the vectors for scan/panel.h */
    struct fammm_eigenbasis *next;
} fammm_eigenbasis;

/* The basis in which the quadratic forms are diagonal, and in `diagonal` their n_quadratic weights
 * for each place; or NULL, if there is none or it would not pay. It is taken from the list of
 * `known` ones, or joins it, and is the same to the last bit either way. */
FAMMM_NODISCARD fammm_status fammm_eigenbasis_find(const fammm_forms *forms,
                                                   fammm_eigenbasis **known, fammm_eigenbasis **out,
                                                   double *diagonal, fammm_error *err);
void fammm_eigenbases_free(fammm_eigenbasis *list);

#endif
