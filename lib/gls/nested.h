/* Blocks under a plain grouping: families or sites whose members share nothing else.
 *
 * V = R + Z (I x Sigma) Z', where the top term has no matrix and each of R's small components lies
 * within one of its levels. R has a block solver of its own. In each level, with Sigma = B B',
 *
 *     I + B'Z'R^-1 Z B = L L',    W = R^-1 Z B L'^-1,    V^-1 = R^-1 - W W',    |V| = |R| |L|^2.
 *
 * Levels share no rows, so q columns hold all their W, and the work is linear in a level's size.
 * This needs R^-1: where R is singular or nearly so, the plain block back end takes over. */
#ifndef FAMMM_GLS_NESTED_H
#define FAMMM_GLS_NESTED_H

#include "gls/backend.h"

static constexpr int FAMMM_WIDEST_TOP = 4;

typedef struct fammm_nested_plan {
    fammm_plan base;
    bool with_diagonal;
    size_t top;
    fammm_cov rest; /* borrows all but its list of terms; theta keeps its meaning */
    fammm_plan *inner;
    double *z; /* the top term's, n by q */
} fammm_nested_plan;

typedef struct fammm_nested_solver {
    fammm_solver base;
    fammm_solver *inner;
    double *w;      /* n by q */
    double *moment; /* q by q for each level */
    /* The plain back end: made when first needed, unless it would be too costly. */
    bool has_tried_plain, uses_plain;
    fammm_plan *plain_plan;
    fammm_solver *plain;
} fammm_nested_solver;

static inline const fammm_nested_plan *fammm_nested_plan_of(const fammm_solver *solver)
{
    return (const fammm_nested_plan *)solver->plan;
}

static inline const fammm_term *fammm_nested_top(const fammm_solver *solver)
{
    return &solver->plan->cov->terms[fammm_nested_plan_of(solver)->top];
}

/* nested_plan.c */
fammm_status fammm_nested_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                   fammm_error *err);
fammm_status fammm_nested_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                   fammm_error *err);
void fammm_nested_plan_free(fammm_plan *base);

/* nested.c: A'B within each level, for A of the top term's width and B of m columns. Entry (a, j)
 * of level l is out[a + q (j + m l)]. */
void fammm_nested_moments(const fammm_solver *solver, const double *a, size_t m, const double *b,
                          double *out);

/* nested_traces.c */
fammm_status fammm_nested_traces(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                 double *out, fammm_error *err);
fammm_status fammm_nested_trace_products(fammm_solver *solver, size_t count,
                                         const fammm_kernel *kernels, double *out,
                                         fammm_error *err);
fammm_status fammm_nested_inverse_diagonal(fammm_solver *solver, double *out, fammm_error *err);
fammm_status fammm_nested_conditional_variances(fammm_solver *solver, size_t t, double *out,
                                                fammm_error *err);

#endif
