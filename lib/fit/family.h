/* One binomial or Poisson observation, as a function of its linear predictor eta. */
#ifndef FAMMM_FIT_FAMILY_H
#define FAMMM_FIT_FAMILY_H

#include "model/design.h"

#include <math.h>

/* No row's working weight goes below this, so that its working variance can be factored. */
static constexpr double FAMMM_LEAST_WEIGHT = 1e-9;

/* log p = count eta - size log(1 + exp(eta)), or count eta - size exp(eta), plus a constant. */
typedef struct fammm_outcome {
    bool is_poisson;
    double count, size;
} fammm_outcome;

/* A log-likelihood at one point. */
typedef struct fammm_expansion {
    double value;
    double score;  /* the first derivative */
    double weight; /* minus the second */
    double skew;   /* the derivative of log(weight) */
} fammm_expansion;

static inline fammm_outcome fammm_family_outcome(const fammm_design *design, size_t row)
{
    fammm_outcome outcome = {design->family == FAMMM_POISSON, design->y[row], 1.0};
    if (design->weights) {
        outcome.size = design->weights[row];
        outcome.count *= outcome.size;
        if (!outcome.is_poisson)
            outcome.count = round(outcome.count); /* proportions are written to a few digits */
    }
    return outcome;
}

fammm_expansion fammm_outcome_expand(fammm_outcome outcome, double eta);

/* The expansion in `mean` of log E p(y | eta) for eta ~ N(mean, variance). Its score and weight
 * fix the mean and variance of eta given y, which is what expectation propagation matches. */
fammm_expansion fammm_outcome_integrate(fammm_outcome outcome, double mean, double variance);

/* The sum of the constants that the expansions leave out. */
double fammm_family_constant(const fammm_design *design);
/* The variance that the link adds on the latent scale; 0 for a Gaussian trait. */
double fammm_family_link_variance(const fammm_design *design);
/* Whether every row is one trial. */
bool fammm_family_is_binary(const fammm_design *design);
/* Whether the response suits the family and has both cases and controls. */
FAMMM_NODISCARD fammm_status fammm_family_check(const fammm_design *design, fammm_error *err);

#endif
