/* The four tests of one set. */
#ifndef FAMMM_SCAN_SETS_TEST_H
#define FAMMM_SCAN_SETS_TEST_H

#include "scan/saddlepoint.h"
#include "scan/score.h"
#include "scan/sets_information.h"
#include <fammm/sets.h>

static constexpr int FAMMM_LARGEST_SET = 10000; /* tested variants; their covariance takes 800 MB */

/* For one thread. */
typedef struct fammm_set_tester {
    const fammm_score_test *shared;
    const fammm_person_information *people; /* NULL without the saddlepoint */
    fammm_projection projection;
    fammm_saddlepoint saddlepoint;
    fammm_carriers sum; /* a weighted sum of variants */
    double *dosage;     /* the same for each person; zero between uses */
    fammm_arena arena;
} fammm_set_tester;

/* Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_set_tester_start(const fammm_score_test *shared,
                                                    const fammm_person_information *people,
                                                    fammm_set_tester *out, fammm_error *err);
void fammm_set_tester_release(fammm_set_tester *tester);

/* Set the result's n_variants, and its status or its tests, from m > 0 polymorphic variants whose
 * weights are not 0. Both lists are overwritten. */
FAMMM_NODISCARD fammm_status fammm_set_test(fammm_set_tester *tester, size_t m,
                                            const fammm_carriers **variants, double *weights,
                                            fammm_set_result *result, fammm_error *err);

#endif
