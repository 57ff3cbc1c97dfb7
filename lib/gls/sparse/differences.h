/* tr(V^-1 A_k V^-1 A_l) for a back end that knows V^-1 only on a sparse pattern. */
#ifndef FAMMM_GLS_SPARSE_DIFFERENCES_H
#define FAMMM_GLS_SPARSE_DIFFERENCES_H

#include "gls/backend.h"

/* Factor again, with solver->kernels as they now are and the same added diagonal. */
typedef fammm_status fammm_refactor_fn(fammm_solver *solver, fammm_error *err);

/* The step for traces that are exact to rounding; it gives about eight digits. */
static constexpr double FAMMM_DIFFERENCE_STEP = 5e-5;

/* By differences of traces, with V moved by `step` times itself at most. Costs two factorisations
 * with traces for each kernel, or four if it is not diagonal, and leaves the solver as it was. */
FAMMM_NODISCARD fammm_status fammm_trace_products_by_differences(fammm_solver *solver,
                                                                 fammm_refactor_fn *refactor,
                                                                 double step, size_t count,
                                                                 const fammm_kernel *kernels,
                                                                 double *out, fammm_error *err);

#endif
