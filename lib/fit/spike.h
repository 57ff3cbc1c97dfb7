/* A matrix that is centred on the analysed people, as their own GRM is, has no variance along the
 * intercept, which fits that direction exactly. As the residual variance falls to 0, the ML
 * likelihood then rises until only the matrix's rounding stops it. That spike is no estimate. */
#ifndef FAMMM_FIT_SPIKE_H
#define FAMMM_FIT_SPIKE_H

#include "fit/fit.h"

/* Whether 1'V 1 at theta is under a thousandth of V's trace. */
FAMMM_NODISCARD fammm_status fammm_is_singular_along_intercept(const fammm_cov *cov,
                                                               const double *theta, bool *out,
                                                               fammm_error *err);
/* Whether that is so, and the fit is by ML. */
FAMMM_NODISCARD fammm_status fammm_is_spike(const fammm_fit *fit, const double *theta, bool *out,
                                            fammm_error *err);

/* REML has no spike, but V turns singular there all the same, and no variant can be tested with it.
 * Whether the fit is by REML and could come near that point. */
FAMMM_NODISCARD fammm_status fammm_is_near_singular(const fammm_fit *fit, bool *out,
                                                    fammm_error *err);

/* Beside an intercept, a constant added to the matrix cures both. It changes neither the restricted
 * likelihood nor, at given variances, any other coefficient. This gives such a structure, or NULL
 * if the model allows none. Free `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_uncentre(const fammm_fit *fit, fammm_cov **out,
                                            fammm_error *err);

#endif
