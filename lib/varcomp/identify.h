/* Whether the data can tell the variance parameters apart. */
#ifndef FAMMM_VARCOMP_IDENTIFY_H
#define FAMMM_VARCOMP_IDENTIFY_H

#include "model/space.h"
#include "varcomp/ols.h"

/* Fails with FAMMM_ERR_NOT_IDENTIFIABLE, naming the terms, if the derivatives of V in the free
 * directions are linearly dependent once the fixed effects are removed. `theta` is a generic point.
 * With `binary`, they must also be independent of the identity: a 0/1 trait has no variance of its
 * own to estimate. */
FAMMM_NODISCARD fammm_status fammm_check_identifiable(const fammm_space *space, const double *theta,
                                                      const fammm_ols *ols, bool binary,
                                                      fammm_error *err);

#endif
