/* Orthonormal columns, by the Gram-Schmidt process. */
#include "linalg/dense.h"

#include <math.h>

/* The second pass removes what rounding left in the first. */
double fammm_project_out(size_t n, size_t p, const double *basis, size_t ld, double *y)
{
    for (int pass = 0; pass < 2; pass++)
        for (const double *u = basis; u < basis + p * ld; u += ld)
            fammm_axpy(n, -fammm_dot(n, u, y), u, y);
    return sqrt(fammm_dot(n, y, y));
}

double fammm_orthonormalise(size_t n, size_t p, double *x)
{
    double log_volume = 0.0;
    for (size_t j = 0; j < p; j++) {
        const double length = fammm_project_out(n, j, x, n, x + j * n);
        for (size_t i = 0; i < n; i++)
            x[i + j * n] /= length;
        log_volume += log(length);
    }
    return log_volume;
}
