/* Generalised least squares at given variance parameters. */
#ifndef FAMMM_GLS_H
#define FAMMM_GLS_H

#include <fammm/cov.h>
#include <fammm/design.h>

FAMMM_BEGIN_DECLS

/** Solve for beta = (X'V^-1 X)^-1 X'V^-1 y. Any output may be NULL.
 * @param design         Gaussian, with columns that are linearly independent.
 * @param parameters     In the order of fammm_cov_inspect(). Constraints are not applied.
 * @param[out] beta      One for each of the design's columns.
 * @param[out] beta_cov  (X'V^-1 X)^-1.
 * @param[out] logdet    log|V|.
 * @param[out] rss       r'V^-1 r, for the residual r = y - X beta.
 * @retval FAMMM_ERR_NOT_POSITIVE_DEFINITE  V is singular or indefinite at these parameters. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_gls_solve(const fammm_design *design,
                                                       const fammm_cov *cov,
                                                       const double *parameters, double *beta,
                                                       double *beta_cov, double *logdet,
                                                       double *rss, fammm_error *err);

FAMMM_END_DECLS

#endif
