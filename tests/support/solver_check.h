/* Checking every operation of a solver against plain dense algebra. */
#ifndef FAMMM_TESTS_SOLVER_CHECK_H
#define FAMMM_TESTS_SOLVER_CHECK_H

#include "gls/solver.h"

/* Factor at theta, with `diagonal` (or NULL) added, and compare all the rest; `label` names the
 * case in a failure. O(n^3) for each parameter. */
void check_solver(fammm_solver *solver, const fammm_plan *plan, const double *theta,
                  const double *diagonal, const char *label);

/* For a back end whose traces, or traces of products, are not exact to rounding. */
typedef struct trace_tolerance {
    double traces, products;
} trace_tolerance;
void check_solver_within(fammm_solver *solver, const fammm_plan *plan, const double *theta,
                         const double *diagonal, const char *label, trace_tolerance tolerance);

#endif
