/* Fits of the sex-specific model to random studies of 30 to 1,000 people, by ML and REML in turn,
 * each beside a multi-start search of the tests' dense oracle. FAMMM_TEST_SEEDS sets their number.
 * It runs under Check, because the tests' support code does. */
#include "support/oracle.h"
#include "support/testing.h"

#include <stdio.h>

static constexpr int STARTS = 4;

START_TEST(every_fit_converges_to_the_highest_peak)
{
    const int count = study_seed_count(1000);
    int unconverged = 0, lower = 0;
    for (int seed = 0; seed < count; seed++) {
        study *s = study_new((uint64_t)seed, STUDY_SEX_SPECIFIC, 0);
        const oracle_model model = {.study = s, .restricted = seed % 2};
        fammm_fit *fit = study_fit(s, model.restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML,
                                   FAMMM_ALGORITHM_AUTO);
        const double shortfall =
            oracle_multistart(&model, STARTS).loglik - fammm_fit_inspect(fit).loglik;
        unconverged += !fammm_fit_converged(fit);
        lower += shortfall > 1e-6;
        if (shortfall > 1e-6 || !fammm_fit_converged(fit))
            printf("seed %d, %zu people: %g below, %zu iterations\n", seed, s->n, shortfall,
                   fammm_fit_inspect(fit).iterations);
        fammm_fit_free(fit);
        study_free(s);
    }
    printf("fits %d\nunconverged %d\nlower %d\n", count, unconverged, lower);
    (void)fflush(stdout);
    ck_assert(unconverged == 0 && lower == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_fit_converges_to_the_highest_peak);
}
