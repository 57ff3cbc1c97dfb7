/* The Cauchy combination of p-values, which holds however they are correlated. */
#ifndef FAMMM_DIST_CAUCHY_H
#define FAMMM_DIST_CAUCHY_H

#include <stddef.h>

/* The weights are positive. */
double fammm_cauchy_log_p(size_t count, const double *log_p, const double *weight);

#endif
