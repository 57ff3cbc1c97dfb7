/* What is reported of theta: the parameters, then the shares of variance. */
#ifndef FAMMM_MODEL_QUANTITY_H
#define FAMMM_MODEL_QUANTITY_H

#include "model/cov.h"

/* Immutable. Quantity i is parameter i below cov->n_theta, and a share from there on. */
typedef struct fammm_quantities fammm_quantities;

/* `link_variance` is added to the shares' total: pi^2 / 3 for a logit, 0 for a Gaussian trait.
 * The structure must outlive the result. */
FAMMM_NODISCARD fammm_status fammm_quantities_new(const fammm_cov *cov, double link_variance,
                                                  fammm_quantities **out, fammm_error *err);
void fammm_quantities_free(fammm_quantities *quantities);

size_t fammm_quantities_count(const fammm_quantities *quantities);
const char *fammm_quantity_name(const fammm_quantities *quantities, size_t i);
/* The value, NaN if undefined; and its gradient in theta, unless that is NULL. */
double fammm_quantity_value(const fammm_quantities *quantities, size_t i, const double *theta,
                            double *gradient);
/* The ends of its range; the upper may be infinite. */
void fammm_quantity_range(const fammm_quantities *quantities, size_t i, double *lower,
                          double *upper);
/* Whether parameter k is a variance within share i's total, and whether it is of its own term. */
bool fammm_share_holds(const fammm_quantities *quantities, size_t i, size_t k, bool *is_own);
/* The mean of V's diagonal plus the link's variance, and its gradient unless NULL. */
double fammm_total_variance(const fammm_quantities *quantities, const double *theta,
                            double *gradient);

/* The same without the link's variance. */
double fammm_latent_variance(const fammm_quantities *quantities, const double *theta);

#endif
