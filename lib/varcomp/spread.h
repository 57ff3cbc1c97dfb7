/* The covariance W of the estimate of theta, as a root: W = R R' = T (T' I T)^+ T', for the
 * information I and a basis T of the directions in which theta can move. */
#ifndef FAMMM_VARCOMP_SPREAD_H
#define FAMMM_VARCOMP_SPREAD_H

#include "model/space.h"

typedef struct fammm_spread {
    size_t n, rank;
    double *root;      /* n_theta by rank */
    size_t directions; /* the columns of T; more than `rank` if the information is singular */
    size_t informed;   /* those of them that have any information, unlike an idle correlation */
} fammm_spread;

/* `on_face` is as for fammm_space_tangent. The arena holds the result. */
FAMMM_NODISCARD fammm_status fammm_spread_find(const fammm_space *space, const double *theta,
                                               bool on_face, const double *information,
                                               fammm_arena *arena, fammm_spread *out,
                                               fammm_error *err);
/* g'W g; and W g unless `direction` is NULL. */
double fammm_spread_variance(const fammm_spread *spread, const double *gradient, double *direction);

#endif
