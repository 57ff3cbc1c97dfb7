/* Inside a covariance structure.
 *
 * V depends on coordinates theta, chosen by each pattern so that V is as near linear in them as
 * it can be: variances and covariances for `us`, variances and correlations for `ar1`, standard
 * deviations for `arh1`. The parameters that users see are functions of theta (model/quantity.h),
 * and constraints only restrict where theta may go (model/space.h). */
#ifndef FAMMM_MODEL_COV_H
#define FAMMM_MODEL_COV_H

#include "core/notes.h"
#include "model/pattern.h"
#include <fammm/cov.h>
#include <fammm/design.h>

/* Limits on a term's columns, and on the parameters of a whole structure. */
static constexpr int FAMMM_MAX_COLUMNS = 200;
static constexpr int FAMMM_MAX_PARAMETERS = 2000;

struct fammm_cov {
    size_t n, n_terms;
    fammm_term *terms;
    size_t residual; /* the term that weights divide, or FAMMM_NONE in a non-Gaussian model */
    size_t n_theta;  /* also the number of parameters */
    char **parameter_names;
    size_t n_constraints;
    char **constraints;
    bool *is_proband; /* NULL, or the rows that the likelihood is conditional on */
    bool resolved;    /* see fammm_cov_resolve */
    fammm_notes notes;
};

/* The listed rows, or all of them for NULL. Levels and theta keep their meaning. */
FAMMM_NODISCARD fammm_status fammm_cov_copy(const fammm_cov *cov, size_t count, const int32_t *rows,
                                            fammm_cov **out, fammm_error *err);

/* The number of rows that are probands'; `rows` lists them, unless it is NULL. */
size_t fammm_cov_probands(const fammm_cov *cov, int32_t *rows);
/* After a change to the terms: number their coordinates and name their parameters. */
FAMMM_NODISCARD fammm_status fammm_cov_lay_out(fammm_cov *cov, fammm_error *err);
/* The term that coordinate or parameter k belongs to. */
const fammm_term *fammm_cov_owner(const fammm_cov *cov, size_t k);

/* A copy with a Gaussian design's weights folded in, and with the same parameters. */
FAMMM_NODISCARD fammm_status fammm_cov_weigh(const fammm_cov *cov, const fammm_design *design,
                                             fammm_cov **out, fammm_error *err);
/* The structure that is really fitted to a design: weights are folded into the residual's z, a
 * non-Gaussian model has no residual, and a pattern that hides the residual takes its place. A
 * structure that is already resolved is only copied. */
FAMMM_NODISCARD fammm_status fammm_cov_resolve(const fammm_cov *cov, const fammm_design *design,
                                               fammm_cov **out, fammm_error *err);

/* Label the rows from 0 so that V is zero between different labels. Rows with the same `group`
 * (NULL for none; values below `n_groups`) are kept together too. */
FAMMM_NODISCARD fammm_status fammm_cov_components(const fammm_cov *cov, size_t n_groups,
                                                  const int32_t *group, int32_t *label,
                                                  size_t *count, fammm_error *err);

/* Room for `count` kernels of any of the terms, as one block to release with fammm_free. */
fammm_kernel *fammm_kernels_new(const fammm_cov *cov, size_t count);
/* One kernel for each term; V is their sum. */
void fammm_cov_kernels(const fammm_cov *cov, const double *theta, fammm_kernel *out);
/* The diagonal entry i of their sum. */
double fammm_cov_variance(const fammm_cov *cov, const fammm_kernel *kernels, size_t i);
/* dV / dtheta_k, or the second derivative unless l is FAMMM_NONE. False if it is zero always. */
bool fammm_cov_derivative(const fammm_cov *cov, const double *theta, size_t k, size_t l,
                          fammm_kernel *out);

/* out = base + h direction, for kernels of one term. `base` may be NULL for zero; any may be `out`.
 */
void fammm_kernel_combine(const fammm_cov *cov, const fammm_kernel *base, double h,
                          const fammm_kernel *direction, fammm_kernel *out);

/* V(scaled theta) = factor V(theta). Coordinate k is multiplied by factor^power(k): 1 for a
 * variance or covariance, 1/2 for a standard deviation, 0 for a correlation. */
double fammm_cov_scale_power(const fammm_cov *cov, size_t k);
void fammm_cov_scale(const fammm_cov *cov, double factor, double *theta);

/* From the users' parameters, whose ranges are checked, and back. */
FAMMM_NODISCARD fammm_status fammm_cov_to_theta(const fammm_cov *cov, const double *parameters,
                                                double *theta, fammm_error *err);
/* The coordinate at which parameter k has that value; a correlation of `us` stays as it is. */
double fammm_cov_coordinate(const fammm_cov *cov, size_t k, double parameter);
/* Parameter k, NaN if undefined. Unless NULL, its gradient is added to `gradient`. */
double fammm_cov_parameter(const fammm_cov *cov, size_t k, const double *theta, double *gradient);
void fammm_cov_parameter_range(const fammm_cov *cov, size_t k, double *lower, double *upper);
/* A correlation that a zero variance leaves undefined is given a value that restores V. */
double fammm_cov_usable_parameter(const fammm_cov *cov, size_t k, const double *theta);
void fammm_cov_to_parameters(const fammm_cov *cov, const double *theta, double *parameters);

/* The terms before the residual. */
static inline size_t fammm_cov_random_count(const fammm_cov *cov)
{
    return cov->n_terms - (cov->residual != FAMMM_NONE);
}

#endif
