/* A refit on paper: maximising a variant's likelihood with every part replaced by its expansion. */
#ifndef FAMMM_SCAN_CLIMB_H
#define FAMMM_SCAN_CLIMB_H

#include "scan/moments.h"
#include "scan/surface.h"
#include "scan/tester.h"

/* How far a result may be from the refit's. */
typedef struct fammm_doubt {
    double gain; /* in twice the log-likelihood */
    double beta; /* in standard errors */
    double se;   /* relative */
} fammm_doubt;

typedef struct fammm_summit {
    fammm_effect effect;
    fammm_doubt doubt;
    fammm_doubt doubt_if_exact; /* were the likelihood evaluated exactly at `theta` */
    double *theta;              /* the caller's room; the null fit's if the climb went too far */
    double scale;               /* by which V(theta) is then to be multiplied */
} fammm_summit;

/* For one thread. */
typedef struct fammm_climber fammm_climber;

/* Free `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_climber_new(const fammm_surface *surface, bool is_ratio,
                                               double tolerance, fammm_climber **out,
                                               fammm_error *err);
void fammm_climber_free(fammm_climber *climber);

/* With the first m tested columns, and the jets up to `stage`. */
FAMMM_NODISCARD fammm_status fammm_climb(fammm_climber *climber, const fammm_products *products,
                                         int stage, size_t m, fammm_summit *out, fammm_error *err);

/* Whether all that is reported of the first `count` nested models keeps the accuracy promise. */
bool fammm_summits_suffice(const fammm_summit *summits, size_t count, bool if_exact, bool is_ratio,
                           double tolerance);

#endif
