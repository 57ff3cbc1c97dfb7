/* Conditional variances when V itself is factored. */
#ifndef FAMMM_GLS_SPARSE_DIRECT_VARIANCES_H
#define FAMMM_GLS_SPARSE_DIRECT_VARIANCES_H

#include "gls/backend.h"
#include "gls/sparse/row_pairs.h"
#include "linalg/supernodal.h"

/* fammm_solver_conditional_variances, for the solver whose V has these pairs and this factor. */
FAMMM_NODISCARD fammm_status fammm_direct_variances(fammm_solver *solver,
                                                    const fammm_row_pairs *pairs,
                                                    const fammm_supernodal *factor, size_t term,
                                                    double *out, fammm_error *err);

#endif
