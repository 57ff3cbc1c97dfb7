/* A host's Gaussian model at given parameters, analysed. */
#ifndef FAMMM_GLS_POINT_H
#define FAMMM_GLS_POINT_H

#include "gls/solver.h"

typedef struct fammm_point {
    fammm_cov *cov;
    fammm_plan *plan;
    double *theta;
} fammm_point;

/* Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_point_start(const fammm_design *design, const fammm_cov *cov,
                                               const double *parameters, fammm_point *out,
                                               fammm_error *err);
void fammm_point_release(fammm_point *point);

#endif
