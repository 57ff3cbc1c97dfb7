/* Where theta may go: the patterns' bounds and cones, and the users' constraints. */
#ifndef FAMMM_MODEL_SPACE_H
#define FAMMM_MODEL_SPACE_H

#include "core/alloc.h"
#include "model/constraint.h"
#include "model/quantity.h"

/* The space is described in a chart, whose coordinates are theta's except in a polar term: a `us`
 * term with a constrained correlation, which has deviations and correlations in place of variances
 * and covariances. Most constraints then just remove a variable. */

/* Chart coordinate = factor * variable, or just `factor` if the variable is FAMMM_NONE. */
typedef struct fammm_tie {
    size_t variable;
    double factor;
} fammm_tie;

/* A matrix that must be positive semi-definite. Each entry is a chart coordinate, or 1 for
 * FAMMM_NONE. */
typedef struct fammm_cone {
    const fammm_term *term;
    size_t order;
    size_t *entry;
} fammm_cone;

/* A constraint that the chart cannot absorb: quantity = other quantity, or = value. */
typedef fammm_constraint fammm_equation;

/* Immutable. */
typedef struct fammm_space {
    const fammm_cov *cov;
    const fammm_quantities *quantities;
    bool *is_polar; /* for each term */
    bool any_polar;
    fammm_tie *tie; /* for each coordinate */
    size_t n_variables;
    double *lower, *upper; /* for each variable; infinite where a cone does the bounding */
    size_t n_cones, n_equations;
    size_t largest_cone; /* its order */
    fammm_cone *cones;
    fammm_equation *equations;
    fammm_arena arena;
} fammm_space;

/* The structure's own constraints; and quantity `pinned` held at `value`, for a profile, unless
 * it is FAMMM_NONE. The structure and the quantities must outlive the result. */
FAMMM_NODISCARD fammm_status fammm_space_new(const fammm_cov *cov,
                                             const fammm_quantities *quantities, size_t pinned,
                                             double value, fammm_space **out, fammm_error *err);
void fammm_space_free(fammm_space *space);

/* The number of free parameters. */
size_t fammm_space_dimension(const fammm_space *space);
/* Whether every multiple of an allowed V is allowed, so that the scale can be profiled out. */
bool fammm_space_is_cone(const fammm_space *space);
/* Whether a constraint sets this parameter to a number. */
bool fammm_space_is_fixed(const fammm_space *space, size_t parameter);

/* Whether theta is in the space, up to rounding. */
FAMMM_NODISCARD fammm_status fammm_space_contains(const fammm_space *space, const double *theta,
                                                  bool *out, fammm_error *err);
/* Whether one cone's matrix is singular at theta. */
FAMMM_NODISCARD fammm_status fammm_space_is_singular(const fammm_space *space, const double *theta,
                                                     size_t cone, bool *out, fammm_error *err);

/* The directions in which theta can move, as columns of `basis` (room for n_theta by n_theta).
 * With `on_face`, only those that also stay on every bound that theta has reached. */
FAMMM_NODISCARD fammm_status fammm_space_tangent(const fammm_space *space, const double *theta,
                                                 bool on_face, double *basis, size_t *count,
                                                 fammm_error *err);

/* From theta to the chart, and on to the variables nearest to it within their bounds. */
void fammm_space_locate(const fammm_space *space, const double *theta, double *chart,
                        double *variables);
/* From the variables to the chart, and on to theta. */
void fammm_space_place(const fammm_space *space, const double *variables, double *chart,
                       double *theta);
/* Turn a direction in the chart into one in theta, in place. */
void fammm_space_push(const fammm_space *space, const double *chart, double *direction);
/* Turn a gradient in theta into one in the variables. */
void fammm_space_pull(const fammm_space *space, const double *chart, const double *gradient,
                      double *out);
/* Add sum_k weight_k (the Hessian of theta_k in the variables) to `hessian`. */
void fammm_space_add_curvature(const fammm_space *space, const double *chart, const double *weight,
                               double *hessian);
/* An equation's left side less its right; and its gradient in theta unless that is NULL, which
 * needs room for two. */
double fammm_space_excess(const fammm_space *space, const fammm_equation *equation,
                          const double *theta, double *gradient);
/* A cone's matrix M at a point of the chart, as diag(scale) M diag(scale). */
void fammm_cone_fill(const fammm_cone *cone, const double *chart, const double *scale,
                     double *matrix);

#endif
