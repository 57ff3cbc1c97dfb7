/* The quadratic model's maximum under cones, equations and a curved chart, by an augmented
 * Lagrangian. It works on the model alone, so its cost does not depend on the sample. */
#ifndef FAMMM_VARCOMP_LAGRANGIAN_H
#define FAMMM_VARCOMP_LAGRANGIAN_H

#include "varcomp/quadratic.h"

typedef struct fammm_lagrangian fammm_lagrangian;

/* Check the arena afterwards. */
fammm_lagrangian *fammm_lagrangian_start(fammm_quadratic *model, fammm_arena *arena);
/* Climb from the given variables, which are within their bounds. */
FAMMM_NODISCARD fammm_status fammm_lagrangian_solve(fammm_lagrangian *self, double *variables,
                                                    fammm_error *err);

#endif
