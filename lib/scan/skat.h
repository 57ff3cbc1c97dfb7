/* The tests of a set of variants that follow from their weighted scores U ~ N(0, Phi). */
#ifndef FAMMM_SCAN_SKAT_H
#define FAMMM_SCAN_SKAT_H

#include <fammm/status.h>

typedef struct fammm_skat {
    double log_p_skat;    /* of sum U^2 */
    double log_p_optimal; /* SKAT-O: of the best (1 - rho) sum U^2 + rho (sum U)^2 over a grid of
                             rho */
} fammm_skat;

/* `squares` is sum U^2, and `burden` is (sum U)^2 over its variance, or NaN if that is 0.
 * `covariance` is m by m, with both triangles and a positive trace, and is destroyed. Both tails
 * are exact under normality. O(m^3). */
FAMMM_NODISCARD fammm_status fammm_skat_test(size_t m, double squares, double burden,
                                             double *covariance, fammm_skat *out, fammm_error *err);

#endif
