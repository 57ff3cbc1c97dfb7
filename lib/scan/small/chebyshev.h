/* The polynomial through a tile's values at the Chebyshev points of [-1, 1], ends included. */
#ifndef FAMMM_SCAN_SMALL_CHEBYSHEV_H
#define FAMMM_SCAN_SMALL_CHEBYSHEV_H

#include "scan/small/nodes.h"

/* Evenly spaced points, ends included, at which slopes are looked at. */
static constexpr int FAMMM_MARKS = 48;

typedef struct fammm_chebyshev {
    double node[FAMMM_TILE];                    /* ascending */
    double derivative[FAMMM_TILE * FAMMM_TILE]; /* from values to slopes, both at the nodes */
    double to_marks[FAMMM_MARKS * FAMMM_TILE];  /* from values at the nodes to the marks */
} fammm_chebyshev;

void fammm_chebyshev_start(fammm_chebyshev *out);

/* The weights of the nodes' values in the polynomial at x. */
void fammm_chebyshev_weights(const fammm_chebyshev *basis, double x, double *weight);
/* The size of its last two coefficients, which is more than the error for a smooth function. */
double fammm_chebyshev_tail(const fammm_chebyshev *basis, const double *values);

typedef struct fammm_peaks {
    size_t count;
    double x[FAMMM_MARKS / 2]; /* where the slope turns from positive to negative */
    double slope[2];           /* at -1 and at 1; NaN if a value is */
} fammm_peaks;

void fammm_chebyshev_peaks(const fammm_chebyshev *basis, const double *values, fammm_peaks *out);

#endif
