/* The bounded Newton step: the best point of a quadratic model within the parameter space. */
#ifndef FAMMM_VARCOMP_STEP_H
#define FAMMM_VARCOMP_STEP_H

#include "model/space.h"

/* One thread's scratch, and the model's fixed part. */
typedef struct fammm_step fammm_step;

FAMMM_NODISCARD fammm_status fammm_step_new(const fammm_space *space, fammm_step **out,
                                            fammm_error *err);
void fammm_step_free(fammm_step *step);

/* Set the centre and the curvature H (minus a Hessian; n_theta by n_theta). Where H is not
 * positive definite it is made so, and false is returned. */
bool fammm_step_prepare(fammm_step *step, const double *theta, const double *curvature);

/* Maximise g'd - d'H d / 2 over theta + d in the space, and give that maximum, or NaN if no point
 * of the space was found. Bounds are reached exactly, and the centre may be outside the space.
 * The result depends only on the last prepare and on g. With plain bounds it takes O(n_theta^2)
 * while the same ones stay active, so that a scan can call it for every variant. */
double fammm_step_solve(fammm_step *step, const double *gradient, double *next);
/* Why the last solve gave NaN, or FAMMM_OK. */
FAMMM_NODISCARD fammm_status fammm_step_status(const fammm_step *step, fammm_error *err);

#endif
