/* A fit's equations at its estimates, solved in the rows' order: what predictions are made of. */
#ifndef FAMMM_FIT_SOLUTION_H
#define FAMMM_FIT_SOLUTION_H

#include "fit/fit.h"

/* V is that of all the rows, probands included, and the working one of a non-Gaussian fit. */
typedef struct fammm_solution {
    const fammm_plan *plan;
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

/* A copy of the listed rows (all for NULL) that is not conditional on probands, and its plan. The
 * caller frees both, after a failure too. */
FAMMM_NODISCARD fammm_status fammm_plan_unconditional(const fammm_cov *cov, size_t count,
                                                      const int32_t *rows, fammm_cov **copy,
                                                      fammm_plan **plan, fammm_error *err);
/* X = V^-1 X for m columns in the rows' order. */
FAMMM_NODISCARD fammm_status fammm_solve_rows(const fammm_plan *plan, fammm_solver *solver,
                                              size_t m, double *x, fammm_error *err);
/* y += (the sum of the fit's first `count` terms) x */
FAMMM_NODISCARD fammm_status fammm_add_terms(const fammm_fit *fit, size_t count, const double *x,
                                             double *y, fammm_error *err);

/* The terms before the residual. */
static inline size_t fammm_random_term_count(const fammm_cov *cov)
{
    return cov->n_terms - (cov->residual != FAMMM_NONE);
}

#endif
