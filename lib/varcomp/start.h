/* Where the search begins. */
#ifndef FAMMM_VARCOMP_START_H
#define FAMMM_VARCOMP_START_H

#include "model/space.h"

typedef struct fammm_guess {
    const double *residual; /* of least squares, whose variance the terms share; NULL for 1 */
    double random;          /* a random term's weight, against the residual's 1 */
    double correlation;     /* between neighbouring visits */
    double tilt;            /* moves the first column's variance from the residual to the terms */
    uint64_t scatter; /* unless 0, the seed of random correlations and factors on the variances */
} fammm_guess;

static inline fammm_guess fammm_usual_guess(const double *residual)
{
    return (fammm_guess){.residual = residual, .random = 0.5, .correlation = 0.3, .tilt = 1.0};
}

/* A point of the space, inside it where the constraints allow. */
FAMMM_NODISCARD fammm_status fammm_start_values(const fammm_space *space, const fammm_guess *guess,
                                                double *theta, fammm_error *err);

#endif
