/* The upper tail of a quadratic form in normal variables. */
#ifndef FAMMM_DIST_MIXTURE_H
#define FAMMM_DIST_MIXTURE_H

#include <stddef.h>

/* Q = sum_j (sqrt(weight_j) Z_j + mean_j)^2, for independent standard normal Z_j. */
typedef struct fammm_mixture {
    size_t count;
    const double *weight; /* none negative */
    const double *shift;  /* mean_j^2, or NULL for zeros */
} fammm_mixture;

/* log P(Q > x), to about six digits of the probability however small it is. O(count). */
double fammm_mixture_log_tail(const fammm_mixture *mixture, double x);
/* The x with that log tail, for a mixture without shifts. */
double fammm_mixture_quantile(const fammm_mixture *mixture, double log_tail);

#endif
