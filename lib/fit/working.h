/* The Gaussian working model behind both approximations.
 *
 * Row i's likelihood is replaced by a normal one, its site: z_i ~ N(eta_i - offset_i, d_i). Then
 * z ~ N(X beta, V) with V = G(theta) + D, which the Gaussian machinery solves. An approximation is
 * a rule for the sites, and its fixed point gives the likelihood at one theta. */
#ifndef FAMMM_FIT_WORKING_H
#define FAMMM_FIT_WORKING_H

#include "fit/anderson.h"
#include "fit/family.h"
#include "model/quantity.h"
#include "varcomp/likelihood.h"
#include "varcomp/ols.h"

/* A mean variance of the random effects beyond this is no estimate: one deviation of them would
 * multiply the odds or the rate by 22,000. */
static constexpr double FAMMM_RUNAWAY_VARIANCE = 100.0;

typedef struct fammm_working fammm_working;

/* What one pass of an approximation found. */
typedef struct fammm_sweep {
    double loglik;   /* right to second order in the distance from the fixed point */
    double distance; /* squared, in units of log-likelihood */
    bool is_far;     /* too far for acceleration */
} fammm_sweep;

typedef struct fammm_approximation {
    size_t width; /* the numbers in a row's state */
    /* Set the state from the sites, solving with them at theta if need be. */
    fammm_status (*resume)(fammm_working *self, const double *theta, fammm_error *err);
    /* Set the sites from `state`, solve, and put the improved state in `next`. */
    fammm_status (*sweep)(fammm_working *self, const double *theta, fammm_sweep *out,
                          fammm_error *err);
    /* Add what the working model's own gradient lacks; NULL if nothing. */
    fammm_status (*complete_gradient)(fammm_working *self, double *gradient, fammm_error *err);
} fammm_approximation;

extern const fammm_approximation FAMMM_LAPLACE, FAMMM_PROPAGATION;

/* For one thread. */
struct fammm_working {
    fammm_objective objective;
    const fammm_approximation *approximation;
    const fammm_design *design;
    const fammm_quantities *quantities;
    double tolerance;        /* the distance at which the sites have settled */
    const double *curvature; /* NULL, or a fixed matrix for objective.slope to give */

    /* Results of the last objective.value. */
    fammm_likelihood *likelihood; /* of the working model */
    double loglik;
    double *beta, *beta_cov;
    double *z, *d;
    double *score;            /* V^-1 (z - X beta), in the rows */
    double *inverse_diagonal; /* of V */

    fammm_ols ols;    /* the work is done on its orthonormal columns, */
    double *own_beta; /* with these coefficients */
    double constant;  /* of the family */
    bool is_resuming; /* the sites are set, and the state is not */
    double *state, *next, *settled;
    double *rows, *basis; /* scratch: one column, and three */
    double *small;        /* scratch: p^2 + 2 p + 3 */
    fammm_kernel *kernel;
    fammm_anderson anderson;
    fammm_arena arena;
};

/* The design, plan and quantities are borrowed. Sites must be set before the first value. Release
 * with objective.free. */
FAMMM_NODISCARD fammm_status fammm_working_new(const fammm_design *design, const fammm_plan *plan,
                                               const fammm_quantities *quantities,
                                               fammm_method method, fammm_working **out,
                                               fammm_error *err);
/* Start from an earlier working model, as after a change to the design's columns. */
FAMMM_NODISCARD fammm_status fammm_working_resume(fammm_working *self, const double *z,
                                                  const double *d, fammm_error *err);
/* Start from the fit without random effects, which fails under separation. */
FAMMM_NODISCARD fammm_status fammm_working_begin(fammm_working *self, fammm_error *err);

/* For the approximations: solve with the current sites, for `own_beta`, `score` and the diagonal.
 */
FAMMM_NODISCARD fammm_status fammm_working_solve(fammm_working *self, const double *theta,
                                                 fammm_error *err);

/* X beta for the current coefficients. */
void fammm_working_fixed_part(const fammm_working *self, double *out);
/* Set row i's site to the quadratic expansion at eta = offset + fitted, and give that. */
fammm_expansion fammm_working_expand(fammm_working *self, size_t i, double fitted);

#endif
