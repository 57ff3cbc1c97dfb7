/* The model without its random effects: a starting point, and the test for separation. */
#ifndef FAMMM_FIT_GLM_H
#define FAMMM_FIT_GLM_H

#include "varcomp/ols.h"

/* The fitted X beta, without the offset. FAMMM_ERR_NUMERICAL, naming the coefficients, if some
 * direction of beta raises the likelihood for ever; it then does so under any random effects. */
FAMMM_NODISCARD fammm_status fammm_glm_fit(const fammm_design *design, const fammm_ols *ols,
                                           double *fitted, fammm_error *err);

#endif
