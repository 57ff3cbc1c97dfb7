/* The two jobs that CHOLMOD does. Private to lib/linalg. */
#ifndef FAMMM_LINALG_CHOLMOD_CALLS_H
#define FAMMM_LINALG_CHOLMOD_CALLS_H

#include "linalg/supernodal.h"

/* Order the lower triangle that the analysis's `start` and `index` hold for now, and fill in
 * `position`, the supernodes and `symbolic`. */
FAMMM_NODISCARD fammm_status fammm_cholmod_analyse(fammm_analysis *analysis, fammm_error *err);
void fammm_cholmod_release(void *symbolic);
/* From `values` to `l`. `is_definite` is false if a pivot was not positive. */
FAMMM_NODISCARD fammm_status fammm_cholmod_factor(fammm_supernodal *factor, bool *is_definite,
                                                  fammm_error *err);

#endif
