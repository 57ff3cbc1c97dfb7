/* A variant's own likelihood, where no expansion will do. */
#ifndef FAMMM_SCAN_EXACT_H
#define FAMMM_SCAN_EXACT_H

#include "scan/doubt.h"
#include "scan/surface.h"

/* Refitting never shrinks a standard error this much, unless V becomes singular. */
#define FAMMM_COLLAPSED 0.02

/* For one thread; start from {.null, .is_ratio}. It allocates when first used. */
typedef struct fammm_exact {
    const fammm_null *null;
    bool is_ratio;
    fammm_likelihood *likelihood[2]; /* with one and with two tested columns */
    double *rows;
} fammm_exact;

/* Enter a variant into the first `count` nested models. */
FAMMM_NODISCARD fammm_status fammm_exact_load(fammm_exact *exact, const fammm_carriers *variant,
                                              size_t count, fammm_error *err);
/* The model with m columns. `found` is false if there is no usable value or maximum. */
FAMMM_NODISCARD fammm_status fammm_exact_test(fammm_exact *exact, size_t m, fammm_remedy remedy,
                                              double *theta, fammm_effect *out, bool *found,
                                              fammm_error *err);

/* Points from which climbs reach every maximum. */
typedef struct fammm_starts {
    size_t count;
    double *theta;  /* of each, which its climb overwrites */
    double null_se; /* the standard error at the null fit */
} fammm_starts;

/* The highest regular maximum that they lead to. If `found` is false, theta is as it was. */
FAMMM_NODISCARD fammm_status fammm_exact_test_from(fammm_exact *exact, size_t m,
                                                   fammm_starts starts, double *theta,
                                                   fammm_effect *out, bool *found,
                                                   fammm_error *err);

/* How far the null likelihood's second maximum lies below its first; infinite if none is found, and
 * 0 if the sample is too small or its likelihood too flat to tell. */
FAMMM_NODISCARD fammm_status fammm_exact_lead(const fammm_surface *surface, double *out,
                                              fammm_error *err);
void fammm_exact_release(fammm_exact *exact);

#endif
