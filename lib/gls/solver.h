/* Solving with V, behind one interface: analyse once, factor once per theta, solve many times.
 *
 * A back end works in its own basis, y~ = T y and V~ = T V T', chosen so that V~ is cheap. Then
 * x~' V~^-1 y~ = x' V^-1 y, so callers enter their data once and stay there. Blocks of vectors are
 * column-major without gaps, and an input never overlaps an output. */
#ifndef FAMMM_GLS_SOLVER_H
#define FAMMM_GLS_SOLVER_H

#include "model/cov.h"
#include <fammm/fit.h>

/* The analysis. Immutable, so threads share it. */
typedef struct fammm_plan {
    const struct fammm_backend_ops *ops;
    const fammm_cov *cov;  /* borrowed; it must outlive the plan */
    fammm_backend backend; /* to report; what callers may depend on follows */
    bool is_blockwise;     /* V's connected components are solved apart, each in dense form */
    bool is_rotated; /* entering the basis is a dense product, which costs far more than a solve */
    size_t size;     /* the length of a vector in the basis */
    size_t n_obs;    /* the observations that the likelihood counts: the rows, less any probands' */
} fammm_plan;

/* A factorisation with its scratch, for one thread. */
typedef struct fammm_solver fammm_solver;

/* `with_diagonal`: each factorisation will add a diagonal of its own, as a working model does.
 * With probands, the plan stands for V (+) -V_probands, which turns every formula of the full
 * likelihood into that of the conditional one. */
FAMMM_NODISCARD fammm_status fammm_plan_new(const fammm_cov *cov, fammm_backend backend,
                                            bool with_diagonal, fammm_plan **out, fammm_error *err);
/* The same, but blockwise, whatever that costs. */
FAMMM_NODISCARD fammm_status fammm_plan_new_blockwise(const fammm_cov *cov, bool with_diagonal,
                                                      fammm_plan **out, fammm_error *err);
/* A copy of the listed rows (all for NULL) that is not conditional on probands, and its plan. The
 * caller frees both, after a failure too. */
FAMMM_NODISCARD fammm_status fammm_plan_unconditional(const fammm_cov *cov, size_t count,
                                                      const int32_t *rows, fammm_cov **copy,
                                                      fammm_plan **plan, fammm_error *err);
void fammm_plan_free(fammm_plan *plan);
/* T X: data, from cov->n rows to `size`. */
FAMMM_NODISCARD fammm_status fammm_plan_enter(const fammm_plan *plan, size_t m, const double *rows,
                                              double *basis, fammm_error *err);
/* The same to about 1e-6 of each column's length about its mean, where that is faster. */
FAMMM_NODISCARD fammm_status fammm_plan_enter_roughly(const fammm_plan *plan, size_t m,
                                                      const double *rows, double *basis,
                                                      fammm_error *err);
/* T' U: solutions, back to the rows, since V^-1 y = T' V~^-1 T y. */
FAMMM_NODISCARD fammm_status fammm_plan_leave(const fammm_plan *plan, size_t m, const double *basis,
                                              double *rows, fammm_error *err);

FAMMM_NODISCARD fammm_status fammm_solver_new(const fammm_plan *plan, fammm_solver **out,
                                              fammm_error *err);
void fammm_solver_free(fammm_solver *solver);

/* Factor V(theta) + diag(diagonal), which is in the rows' order or NULL, and give its own
 * log-determinant. FAMMM_ERR_NOT_POSITIVE_DEFINITE leaves the solver fit to factor again. */
FAMMM_NODISCARD fammm_status fammm_solver_factor(fammm_solver *solver, const double *theta,
                                                 const double *diagonal, double *logdet,
                                                 fammm_error *err);
/* V~^-1 X */
FAMMM_NODISCARD fammm_status fammm_solver_solve(fammm_solver *solver, size_t m, const double *x,
                                                double *out, fammm_error *err);

/* X = V^-1 X, in the rows' order. */
FAMMM_NODISCARD fammm_status fammm_solver_solve_rows(fammm_solver *solver, size_t m, double *x,
                                                     fammm_error *err);

/* Below, A is a kernel's matrix. The first two need no factorisation. */

/* A~ U */
FAMMM_NODISCARD fammm_status fammm_solver_apply(fammm_solver *solver, const fammm_kernel *kernel,
                                                size_t m, const double *u, double *out,
                                                fammm_error *err);
/* out[j + k m] = u_j' A~_k u_j */
FAMMM_NODISCARD fammm_status fammm_solver_quadratics(fammm_solver *solver, size_t count,
                                                     const fammm_kernel *kernels, size_t m,
                                                     const double *u, double *out,
                                                     fammm_error *err);
/* tr(V^-1 A_k) */
FAMMM_NODISCARD fammm_status fammm_solver_traces(fammm_solver *solver, size_t count,
                                                 const fammm_kernel *kernels, double *out,
                                                 fammm_error *err);
/* tr(V^-1 A_k V^-1 A_l), count by count */
FAMMM_NODISCARD fammm_status fammm_solver_trace_products(fammm_solver *solver, size_t count,
                                                         const fammm_kernel *kernels, double *out,
                                                         fammm_error *err);
/* The diagonal of V^-1, in the rows' order. */
FAMMM_NODISCARD fammm_status fammm_solver_inverse_diagonal(fammm_solver *solver, double *out,
                                                           fammm_error *err);
/* The diagonal of G - G Z' V^-1 Z G for a term that is not over times: n_levels by q, levels
 * without rows included. */
FAMMM_NODISCARD fammm_status fammm_solver_conditional_variances(fammm_solver *solver, size_t term,
                                                                double *out, fammm_error *err);

#endif
