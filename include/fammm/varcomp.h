/* Variance-component least squares, one step at a time. */
#ifndef FAMMM_VARCOMP_H
#define FAMMM_VARCOMP_H

#include <fammm/cov.h>
#include <fammm/design.h>

FAMMM_BEGIN_DECLS

/** One step of iterative generalised least squares: regress the residuals' cross-products on the
 * terms' matrices, within the parameters' bounds and constraints. Repeating it leads to the ML
 * estimates, or with @p restricted (RIGLS) to REML's; fammm_fit_new() adds a line search.
 * @param design       Gaussian, with columns that are linearly independent.
 * @param parameters   In the order of fammm_cov_inspect().
 * @param[out] next    The new parameters. It may be the same array.
 * @param[out] loglik  The log-likelihood at @p parameters, unless NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_varcomp_step(const fammm_design *design,
                                                          const fammm_cov *cov, bool restricted,
                                                          const double *parameters, double *next,
                                                          double *loglik, fammm_error *err);

FAMMM_END_DECLS

#endif
