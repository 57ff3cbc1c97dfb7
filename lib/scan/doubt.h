/* How far an approximate refit may be from the real one, and what work would keep the promise. */
#ifndef FAMMM_SCAN_DOUBT_H
#define FAMMM_SCAN_DOUBT_H

#include "scan/tester.h"

typedef struct fammm_doubt {
    double gain; /* in twice the log-likelihood */
    double beta; /* in standard errors */
    double se;   /* relative */
} fammm_doubt;

/* The maximum of a variant's expanded likelihood. All numbers are NaN if the climb went too far. */
typedef struct fammm_summit {
    fammm_effect effect;
    fammm_doubt omitted;  /* from the terms that the expansion lacks */
    double tilt;          /* how steep the real likelihood may be here, in standard errors */
    fammm_doubt per_tilt; /* from a unit of that; the gain grows with its square */
    double *theta;        /* the caller's room; the null fit's if the climb went too far */
    double scale;         /* by which V(theta) is then to be multiplied */
} fammm_summit;

typedef struct fammm_promise {
    bool is_ratio;
    double tolerance;
} fammm_promise;

/* Whether all that is reported of the first `count` nested models keeps the promise. */
bool fammm_summits_suffice(const fammm_summit *summits, size_t count, fammm_promise promise);

typedef enum fammm_effort {
    FAMMM_EFFORT_NONE,
    FAMMM_EFFORT_VALUE,  /* evaluate the likelihood at the summit */
    FAMMM_EFFORT_UPHILL, /* climb from there */
    FAMMM_EFFORT_ALL     /* and from as many other starts as a fit would */
} fammm_effort;

typedef struct fammm_remedy {
    fammm_effort effort;
    double gain; /* the predicted gain at which a climb may stop */
} fammm_remedy;

/* The least work on each model after which they would suffice. */
void fammm_summits_remedy(const fammm_summit *summits, size_t count, fammm_promise promise,
                          fammm_remedy *out);

#endif
