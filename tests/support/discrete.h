/* The random studies with a binomial or Poisson trait. */
#ifndef FAMMM_TESTS_DISCRETE_H
#define FAMMM_TESTS_DISCRETE_H

#include "support/study.h"

typedef enum discrete_kind {
    DISCRETE_BINARY,
    DISCRETE_TRIALS, /* 1 to 8 of them, with an offset */
    DISCRETE_COUNTS, /* with an offset */
    DISCRETE_KINDS
} discrete_kind;

/* Replace the study's y and weights, drawing around its centred Gaussian trait, and give the
 * design. */
fammm_design *discrete_design(study *s, discrete_kind kind);
/* A fit, which must succeed and converge. */
fammm_fit *discrete_fit(const study *s, const fammm_design *design, fammm_method method);

#endif
