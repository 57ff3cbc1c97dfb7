/* A fit's equations at its estimates, solved in the rows' order: what predictions are made of. */
#ifndef FAMMM_FIT_SOLUTION_H
#define FAMMM_FIT_SOLUTION_H

#include "fit/fit.h"

/* V is that of all the rows, probands included, and the working one of a non-Gaussian fit. */
typedef struct fammm_solution {

    fammm_solver *solver; /* factored */
    double *mean;         /* X beta, without the offset */
    double *solved;       /* V^-1 (y - offset - X beta) */
    fammm_cov *own_cov;
    fammm_plan *own_plan;
} fammm_solution;

/* Release it after a failure too. */
FAMMM_NODISCARD fammm_status fammm_solution_start(const fammm_fit *fit, fammm_solution *out,
                                                  fammm_error *err);
void fammm_solution_release(fammm_solution *solution);

/* y += (the sum of the fit's first `count` terms) x */
FAMMM_NODISCARD fammm_status fammm_add_terms(const fammm_fit *fit, size_t count, const double *x,
                                             double *y, fammm_error *err);

#endif
