/* Whether one fitted model is a special case of another, and where in it it lies. */
#ifndef FAMMM_INFER_NESTING_H
#define FAMMM_INFER_NESTING_H

#include "fit/fit.h"

/* The most variances at zero for which a mixture's weights have a closed form. */
static constexpr int FAMMM_MAX_ZEROS = 3;

typedef struct fammm_nesting {
    size_t df;
    /* Added to the null's restricted likelihood where its fixed effects are coded differently. */
    double shift;
    double *image; /* the null's estimate, as the full model's theta */

    /* Of a typical point of the null, within the full model's space: */
    bool regular;                          /* every parameter is still identified there */
    size_t n_bounds;                       /* the directions in which it is on a boundary */
    size_t n_zeros, zero[FAMMM_MAX_ZEROS]; /* coordinates that are uncorrelated variances at 0 */
} fammm_nesting;

/* Check the observations, the methods and the fixed effects, and set `shift`. */
FAMMM_NODISCARD fammm_status fammm_nest_means(const fammm_fit *null, const fammm_fit *full,
                                              fammm_nesting *nesting, fammm_error *err);
/* Check the covariance structures, and set the rest. The arena holds `image`. */
FAMMM_NODISCARD fammm_status fammm_nest_covariances(const fammm_fit *null, const fammm_fit *full,
                                                    fammm_arena *arena, fammm_nesting *nesting,
                                                    fammm_error *err);

#endif
