/* How much each person tells of a binomial or Poisson score, with and without their own outcome.
 *
 * Under random effects a case has a larger working weight than a control, so a rare variant's
 * g'P g grows with its own score. As a weight in SKAT, it would count a large score twice. */
#ifndef FAMMM_SCAN_SETS_INFORMATION_H
#define FAMMM_SCAN_SETS_INFORMATION_H

#include "scan/null.h"

typedef struct fammm_person_information {
    double observed, expected;
} fammm_person_information;

/* One for each of the null's people, to release with fammm_free; NULL without memory. */
fammm_person_information *fammm_person_information_new(const fammm_null *null);
/* What turns the variant's g'P g into its expectation over the carriers' outcomes. */
double fammm_expected_share(const fammm_person_information *people, const fammm_carriers *variant);

#endif
