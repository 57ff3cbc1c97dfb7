/* How the covariance C of the fixed effects depends on the estimated variance parameters. */
#ifndef FAMMM_INFER_ADJUST_H
#define FAMMM_INFER_ADJUST_H

#include "fit/fit.h"
#include <fammm/infer.h>

typedef struct fammm_adjustment {
    /* The derivatives of C along `count` uncorrelated directions of theta, each one standard
     * error long, so that every sum over W_kl is a plain sum. Each is p by p. */
    size_t count;
    double *slopes;
    const double *covariance; /* C, inflated for Kenward-Roger */
} fammm_adjustment;

/* The arena holds the result. O(n_theta) solves with p columns each. */
FAMMM_NODISCARD fammm_status fammm_adjustment_find(const fammm_fit *fit, fammm_df df,
                                                   fammm_arena *arena, fammm_adjustment *out,
                                                   fammm_error *err);

#endif
