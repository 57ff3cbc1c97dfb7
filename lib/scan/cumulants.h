/* The distribution of a score g'P y when the trait is binomial or Poisson.
 *
 * An effect t of the variant moves row i's linear predictor by t h_i, with h = D P g: the dosage
 * less what the covariates and the random effects absorb. Along that path the log-likelihood is
 * t s - K(t), where each row adds its own cumulant generating function at t h_i, and the random
 * effects add a normal term that brings K''(0) to g'P g. So relatives and visits count as far as
 * their shared effects allow, and without random effects K is that of independent rows. */
#ifndef FAMMM_SCAN_CUMULANTS_H
#define FAMMM_SCAN_CUMULANTS_H

#include "scan/null.h"

/* A row adds trials (log(1 - p + p exp(x)) - p x), at x = t scale (P g)_unit. A Poisson row has a
 * tiny p. */
typedef struct fammm_law {
    double trials, p, scale;
} fammm_law;

static constexpr int FAMMM_SERIES_TERMS = 5; /* cumulants 2 to 6 */

/* Rows that share one h: those of a person, for a column that is constant within people. */
typedef struct fammm_unit {
    double largest_scale;
    double cumulant[FAMMM_SERIES_TERMS]; /* for (P g)_unit = 1 */
} fammm_unit;

/* Immutable. */
typedef struct fammm_units {
    size_t count;
    fammm_unit *unit;
    size_t *first; /* each unit's first law, and the end */
    fammm_law *law;
    fammm_arena arena;
} fammm_units;

/* The null model's people, or its rows, as units. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_units_start(const fammm_null *null, bool by_row,
                                               fammm_units *out, fammm_error *err);
void fammm_units_release(fammm_units *units);

#endif
