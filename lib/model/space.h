/* Where theta may go: the patterns' bounds and cones, and the users' constraints. */
#ifndef FAMMM_MODEL_SPACE_H
#define FAMMM_MODEL_SPACE_H

#include "model/quantity.h"

/* Immutable. */
typedef struct fammm_space fammm_space;

/* The structure's own constraints; and quantity `pinned` held at `value`, for a profile, unless
 * it is FAMMM_NONE. The structure and the quantities must outlive the result. */
FAMMM_NODISCARD fammm_status fammm_space_new(const fammm_cov *cov,
                                             const fammm_quantities *quantities, size_t pinned,
                                             double value, fammm_space **out, fammm_error *err);
void fammm_space_free(fammm_space *space);

/* The number of free parameters. */
size_t fammm_space_dimension(const fammm_space *space);
/* Whether every multiple of an allowed V is allowed, so that the scale can be profiled out. */
bool fammm_space_is_cone(const fammm_space *space);
/* Whether a constraint sets this parameter to a number. */
bool fammm_space_is_fixed(const fammm_space *space, size_t parameter);

/* The directions in which theta can move, as columns of `basis` (room for n_theta by n_theta).
 * With `on_face`, only those that also stay on every bound that theta has reached. */
FAMMM_NODISCARD fammm_status fammm_space_tangent(const fammm_space *space, const double *theta,
                                                 bool on_face, double *basis, size_t *count,
                                                 fammm_error *err);

#endif
