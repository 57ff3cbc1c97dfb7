/* With a large dense matrix, single precision keeps far inside the accuracy promise. */
#include "support/study.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static constexpr int VARIANTS = 40;

typedef struct results {
    double beta[VARIANTS], se[VARIANTS], log_p[VARIANTS];
} results;

static results scan_with(const study *s, const fammm_fit *fit, const double *dosages,
                         double tolerance)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
    fammm_scan *scan;
    results out;
    ASSERT_OK(fammm_genotypes_from_dosages(s->n_people, VARIANTS, dosages, nullptr, nullptr,
                                           &genotypes, &err));
    ASSERT_OK(fammm_scan_options_new(&options, &err));
    ASSERT_OK(fammm_scan_options_set_number(options, FAMMM_SCAN_TOLERANCE, tolerance, &err));
    ASSERT_OK(fammm_scan_new(fit, genotypes, options, &scan, &err));
    ASSERT_OK(fammm_scan_collect(scan, VARIANTS, out.beta, out.se, out.log_p, &err));
    fammm_scan_free(scan);
    fammm_scan_options_free(options);
    fammm_genotypes_free(genotypes);
    return out;
}

START_TEST(rounded_scan_matches_refits)
{
    fammm_error err;
    study *s = study_new(1, STUDY_DENSE, 520);
    double *dosages = study_alloc(s->n_people * VARIANTS, sizeof *dosages);
    for (size_t v = 2; v < VARIANTS; v++)
        study_variant(s, dosages + v * s->n_people);
    study_add_effect(s, dosages + 2 * s->n_people, 1.5);
    /* The first is the covariate sex, and the second all but that. */
    for (size_t i = 0; i < s->n_people; i++) {
        dosages[i] = s->is_male[i];
        dosages[i + s->n_people] = dosages[i] + 1e-3 * (double)(i % 3);
    }
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    fammm_fit_options *options;
    fammm_fit *fit;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_backend(options, FAMMM_BACKEND_SPECTRAL);
    ASSERT_OK(fammm_fit_new(design, cov, options, &fit, &err));

    const results rounded = scan_with(s, fit, dosages, 1e-3), exact = scan_with(s, fit, dosages, 0);
    ck_assert(isnan(rounded.beta[0]));
    for (size_t v = 1; v < VARIANTS; v++) {
        ck_assert_double_eq_tol(rounded.beta[v], exact.beta[v], 2e-3 * exact.se[v]);
        ck_assert_double_eq_tol(rounded.se[v], exact.se[v], 1e-3 * exact.se[v]);
        if (exact.log_p[v] < log(1e-4))
            ck_assert_double_eq_tol(rounded.log_p[v], exact.log_p[v], -1e-5 * exact.log_p[v]);
    }
    fammm_fit_free(fit);
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    free(dosages);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounded_scan_matches_refits);
}
