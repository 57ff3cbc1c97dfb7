/* Maximising a concave quadratic within bounds, by a primal active-set method. */
#ifndef FAMMM_VARCOMP_BOX_H
#define FAMMM_VARCOMP_BOX_H

#include "core/alloc.h"

#include <fammm/status.h>

/* A scan meets the same few faces again and again. */
static constexpr int FAMMM_BOX_FACES = 4;

typedef struct fammm_box {
    size_t n;
    const double *lower, *upper;
    double *centre;    /* within the bounds */
    double *curvature; /* positive definite */

    size_t faces_made;
    bool *face[FAMMM_BOX_FACES];      /* which variables are held */
    double *inverse[FAMMM_BOX_FACES]; /* of the curvature among the others */
    bool *held;
    double *slope, *move;
} fammm_box;

/* Check the arena afterwards. */
fammm_box fammm_box_start(size_t n, const double *lower, const double *upper, fammm_arena *arena);
/* Call after changing the curvature. */
void fammm_box_forget(fammm_box *box);
/* The maximum of g'd - d'H d / 2, at x = centre + d; NaN if H is not definite after all. */
double fammm_box_solve(fammm_box *box, const double *gradient, double *x);
/* On the face where the last solve ended: the inverse curvature, zero for the held variables. */
const double *fammm_box_inverse(fammm_box *box);
/* Whether x is within the bounds, and none of that face's held variables would leave its own. */
bool fammm_box_keeps_face(fammm_box *box, const double *gradient, const double *x);

/* Make a symmetric matrix positive definite, if it is not, by taking the size of its eigenvalues
 * at a unit diagonal, which must not hold zeros. `scratch` has n (n + 2) values. */
FAMMM_NODISCARD fammm_status fammm_make_definite(size_t n, double *matrix, double *scratch,
                                                 bool *was_definite, fammm_error *err);

#endif
