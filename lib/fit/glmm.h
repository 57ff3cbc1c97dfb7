/* Binomial and Poisson traits, by Laplace's method or expectation propagation. */
#ifndef FAMMM_FIT_GLMM_H
#define FAMMM_FIT_GLMM_H

#include "fit/fit.h"

/* Check the response against the family, and decide a default or ML method. */
FAMMM_NODISCARD fammm_status fammm_glmm_choose(const fammm_design *design, fammm_method *method,
                                               fammm_error *err);

/* The approximate likelihood, from the fit's design, plan and method. */
FAMMM_NODISCARD fammm_status fammm_glmm_objective(const fammm_fit *fit, fammm_objective **out,
                                                  fammm_error *err);
/* After that objective has been maximised: set the fit's beta, beta_cov, working model, notes and
 * observed information, or fail because of separation or a variance that ran away. */
FAMMM_NODISCARD fammm_status fammm_glmm_finish(fammm_objective *objective, fammm_fit *fit,
                                               fammm_error *err);

/* What the other rows say of one row's linear predictor, less its offset. */
typedef struct fammm_cavity {
    double mean, variance;
} fammm_cavity;

/* From the row's working response and variance, (P z)_i and (V^-1)_ii. */
fammm_cavity fammm_glmm_cavity(double z, double d, double score, double inverse_diagonal);

#endif
