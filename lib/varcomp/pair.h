/* The step's shortcut for a 2 by 2 Sigma that has left its cone. A slope's variance often sits on
 * that boundary, and a scan then needs this for every variant. */
#ifndef FAMMM_VARCOMP_PAIR_H
#define FAMMM_VARCOMP_PAIR_H

#include "varcomp/quadratic.h"

/* What depends on the curvature and the face alone. Start from {}. */
typedef struct fammm_pair_cone {
    double covariance[9]; /* G: that of m = (var, var, cov) under the model */
    double axes[9];       /* B, with B G B' = I */
    double weight[3];     /* |Sigma| = sum of weight (B m)^2; only the last is positive */
} fammm_pair_cone;

/* Move `variables`, which model->box has just solved for, to the best point with the cone's matrix
 * positive semi-definite. False, with nothing changed, unless the cone is a free 2 by 2 and the
 * same bounds stay active. */
bool fammm_pair_project(fammm_pair_cone *pair, fammm_quadratic *model, const fammm_cone *cone,
                        double *variables);

#endif
