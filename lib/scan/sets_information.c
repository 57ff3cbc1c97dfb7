#include "scan/sets_information.h"

#include "core/alloc.h"
#include "fit/family.h"

#include <math.h>

/* Each person's total weight: in the working model, and from the fixed effects alone. */
static void add_weights(const fammm_null *null, fammm_person_information *people)
{
    const fammm_fit *fit = null->fit;
    const fammm_design *design = fit->design;
    for (size_t i = 0; i < design->n; i++) {
        double eta = fammm_design_offset(design, i);
        for (size_t j = 0; j < design->p; j++)
            eta += design->x[i + j * design->n] * fit->beta[j];
        fammm_person_information *person = &people[null->person[i]];
        person->observed += 1.0 / fit->working_variance[i];
        person->expected += fmax(fammm_outcome_expand(fammm_family_outcome(design, i), eta).weight,
                                 FAMMM_LEAST_WEIGHT);
    }
}

/* The expectation is the power of the fixed effects' weight that fits the observed values best.
 * Without random effects the two are equal. */
static void regress(size_t n, fammm_person_information *people)
{
    double mean = 0.0, spread = 0.0, covariance = 0.0, observed = 0.0, expected = 0.0;
    for (size_t i = 0; i < n; i++) {
        people[i].expected = log(people[i].expected);
        mean += people[i].expected / (double)n;
    }
    for (size_t i = 0; i < n; i++) {
        people[i].expected -= mean;
        spread += people[i].expected * people[i].expected;
        covariance += people[i].expected * log(people[i].observed);
    }
    const double power =
        spread > 1e-12 * (double)n ? fmin(fmax(covariance / spread, 0.0), 1.0) : 0.0;
    for (size_t i = 0; i < n; i++) {
        people[i].expected = exp(power * people[i].expected);
        observed += people[i].observed;
        expected += people[i].expected;
    }
    for (size_t i = 0; i < n; i++)
        people[i].expected *= observed / expected;
}

fammm_person_information *fammm_person_information_new(const fammm_null *null)
{
    const fammm_fit *fit = null->fit;
    const size_t n = null->cohort.n;
    const double latent = fammm_latent_variance(fit->quantities, fit->theta);
    fammm_person_information *people = fammm_alloc(n, sizeof *people);
    if (!people)
        return nullptr;
    add_weights(null, people);
    for (size_t i = 0; i < n; i++)
        people[i].observed /= 1.0 + people[i].observed * latent;
    regress(n, people);
    return people;
}

double fammm_expected_share(const fammm_person_information *people, const fammm_carriers *variant)
{
    double observed = 0.0, expected = 0.0;
    for (size_t c = 0; c < variant->count; c++) {
        const double square = variant->value[c] * variant->value[c];
        observed += square * people[variant->person[c]].observed;
        expected += square * people[variant->person[c]].expected;
    }
    return expected / observed;
}
