/* A variant's own likelihood, where no expansion will do. */
#ifndef FAMMM_SCAN_EXACT_H
#define FAMMM_SCAN_EXACT_H

#include "scan/doubt.h"
#include "scan/surface.h"

/* The tested columns' volume is the root of the determinant of their estimates' covariance: for
 * one, its standard error. A refit multiplies it by a tiny factor only if V becomes singular, and
 * by a huge one only if they become collinear, as when probands alone carry them and kinship
 * vanishes. */
static inline bool fammm_is_degenerate(double factor)
{
    return factor < 0.02 || factor > 1e4;
}

/* For one thread; start from {.null, .is_ratio, .shuns_spike}. It allocates when first used. */
typedef struct fammm_exact {
    const fammm_null *null;
    bool is_ratio;
    bool shuns_spike; /* the null fit is not at that of fit/spike.h, so no variant may be */
    fammm_likelihood *likelihood[2]; /* with one and with two tested columns */
    double *rows;
} fammm_exact;

/* Enter a variant into the first `count` nested models. */
FAMMM_NODISCARD fammm_status fammm_exact_load(fammm_exact *exact, const fammm_carriers *variant,
                                              size_t count, fammm_error *err);

typedef struct fammm_maximum {
    double *theta; /* the caller's room */
    bool is_found; /* false if there is no usable value or regular maximum */
    fammm_effect effect;
    double loglik, volume;
} fammm_maximum;

/* The model with m columns, from the theta in `out`. */
FAMMM_NODISCARD fammm_status fammm_exact_test(fammm_exact *exact, size_t m, fammm_remedy remedy,
                                              fammm_maximum *out, fammm_error *err);

/* Points from which climbs reach every maximum. */
typedef struct fammm_starts {
    size_t count;
    double *theta;      /* of each, which its climb overwrites */
    double null_volume; /* at the null fit */
} fammm_starts;

/* Replace `best` by the highest regular maximum that they lead to, if that is higher. */
FAMMM_NODISCARD fammm_status fammm_exact_improve(fammm_exact *exact, size_t m, fammm_starts starts,
                                                 fammm_maximum *best, fammm_error *err);

/* How far the null likelihood's second maximum lies below its first; infinite if none is found, and
 * 0 if the sample is too small or its likelihood too flat to tell. */
FAMMM_NODISCARD fammm_status fammm_exact_lead(const fammm_surface *surface, bool shuns_spike,
                                              double *out, fammm_error *err);
void fammm_exact_release(fammm_exact *exact);

#endif
