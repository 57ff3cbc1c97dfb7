/* Generalised least squares with a factored V. */
#ifndef FAMMM_GLS_ESTIMATE_H
#define FAMMM_GLS_ESTIMATE_H

#include "gls/solver.h"

/* The caller provides the room. */
typedef struct fammm_estimate {
    double *solved; /* [V^-1 X, P y], size by p + 1 */
    double *factor; /* L, with L L' = X'V^-1 X */
    double *beta, *beta_cov;
    double rss; /* y'P y */
} fammm_estimate;

/* `data` is [X y] in the plan's basis. */
FAMMM_NODISCARD fammm_status fammm_gls_estimate(fammm_solver *solver, size_t size, size_t p,
                                                const double *data, fammm_estimate *out,
                                                fammm_error *err);
/* Enter a design into the first design->p columns of `data`, and y less any offset into column p.
 */
FAMMM_NODISCARD fammm_status fammm_gls_load(const fammm_plan *plan, const fammm_design *design,
                                            size_t p, double *data, fammm_error *err);

#endif
