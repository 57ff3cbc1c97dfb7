/* Centres and batches that cut across families. Written with an identity matrix, the same terms
 * are not set apart, and the scan must not change. */
#include "scan/crossing.h"

#include "support/scanning.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEVELS = 4,
    VARIANTS = 40
};

/* Centres go by person and act on the trait. Batches go by row and do not. */
static fammm_fit *fit_with(const study *s, const fammm_matrix *matrix, fammm_family family)
{
    fammm_error err;
    int64_t *centre = study_alloc(2 * s->n, sizeof *centre), *batch = centre + s->n;
    double *y = study_alloc(s->n, sizeof *y), mean = 0.0;
    for (size_t i = 0; i < s->n; i++) {
        centre[i] = s->person[i] % LEVELS;
        batch[i] = (int64_t)(i % LEVELS);
        y[i] = s->y[i] + (double)centre[i];
        mean += y[i] / (double)s->n;
    }
    for (size_t i = 0; family == FAMMM_BINOMIAL && i < s->n; i++)
        y[i] = y[i] + 5.0 * sin((double)(i * i)) > mean + 3.0;
    fammm_design *design;
    fammm_cov *cov = study_cov(s);
    fammm_fit *fit;
    ASSERT_OK(fammm_design_new(s->n, s->p, y, s->x, NULL, &design, &err));
    ASSERT_OK(fammm_design_set_family(design, family, &err));
    ASSERT_OK(fammm_design_set_people(design, s->person, NULL, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "sex", s->sex, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "centre", centre, matrix, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "batch", batch, matrix, &err));
    ASSERT_OK(fammm_fit_new(design, cov, NULL, &fit, &err));
    fammm_design_free(design);
    fammm_cov_free(cov);
    free(centre);
    free(y);
    return fit;
}

static size_t columns_set_apart(const fammm_fit *fit, const fammm_genotypes *genotypes)
{
    fammm_error err;
    fammm_null null;
    fammm_crossing crossing;
    const fammm_directions none = {0};
    ASSERT_OK(fammm_null_start(fit, genotypes, &(fammm_null_changes){0}, &null, &err));
    ASSERT_OK(fammm_crossing_start(&null, &none, &crossing, &err));
    const size_t q = crossing.q;
    fammm_crossing_release(&crossing);
    fammm_null_release(&null);
    return q;
}

START_TEST(setting_terms_apart_changes_no_result)
{
    static const double IDENTITY[LEVELS * LEVELS] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    fammm_error err;
    const fammm_scan_test test = (fammm_scan_test)(FAMMM_SCAN_LRT + _i % 3);
    const fammm_family family = test == FAMMM_SCAN_SCORE ? FAMMM_BINOMIAL : FAMMM_GAUSSIAN;
    study *s = study_new((uint64_t)_i, STUDY_POLYGENIC, 200);
    double *variants = scanning_variants(s, VARIANTS, true);
    scanning_add_effects(s, variants);
    fammm_scan_options *options = scanning_options(test, _i / 3 ? "sex" : NULL, 1e-3);
    fammm_genotypes *genotypes;
    fammm_matrix *identity;
    ASSERT_OK(fammm_genotypes_from_dosages(s->n_people, VARIANTS, variants, NULL, NULL, &genotypes,
                                           &err));
    ASSERT_OK(fammm_matrix_from_dense(LEVELS, IDENTITY, NULL, &identity, &err));
    scanned got[2];
    for (size_t k = 0; k < 2; k++) {
        fammm_fit *fit = fit_with(s, k ? identity : NULL, family);
        ck_assert_uint_eq(columns_set_apart(fit, genotypes), k ? 0 : 2 * LEVELS);
        got[k] = scanning_dosages(fit, s->n_people, VARIANTS, variants, options);
        fammm_fit_free(fit);
    }
    ck_assert_uint_eq(got[0].tally[FAMMM_SCAN_SECOND_ORDER], got[1].tally[FAMMM_SCAN_SECOND_ORDER]);
    ck_assert(family == FAMMM_BINOMIAL || got[0].tally[FAMMM_SCAN_SECOND_ORDER] > 0);
    for (size_t v = 0; v < VARIANTS; v++)
        ck_assert_double_le(scanning_excess(&got[0].result[v], &got[1].result[v]), 0.1);
    free(got[0].result);
    free(got[1].result);
    fammm_matrix_free(identity);
    fammm_genotypes_free(genotypes);
    fammm_scan_options_free(options);
    free(variants);
    study_free(s);
}
END_TEST

typedef struct job {
    const fammm_fit *fit;
    fammm_genotypes *genotypes;
} job;

static fammm_status prepare_scan(void *context, fammm_error *err)
{
    const job *self = context;
    fammm_scan_options *options;
    fammm_scan *scan = NULL;
    fammm_status status = fammm_scan_options_new(&options, err);
    if (status == FAMMM_OK) {
        fammm_scan_options_set_test(options, FAMMM_SCAN_SCORE);
        status = fammm_scan_new(self->fit, self->genotypes, options, &scan, err);
    }
    fammm_scan_free(scan);
    fammm_scan_options_free(options);
    return status;
}

START_TEST(any_allocation_may_fail)
{
    fammm_error err;
    study *s = study_new(1, STUDY_POLYGENIC, 120);
    double *variants = scanning_variants(s, 2, false);
    fammm_fit *fit = fit_with(s, NULL, FAMMM_GAUSSIAN);
    job self = {fit, NULL};
    ASSERT_OK(
        fammm_genotypes_from_dosages(s->n_people, 2, variants, NULL, NULL, &self.genotypes, &err));
    ck_assert_uint_gt(columns_set_apart(fit, self.genotypes), 0);
    fail_every_allocation(prepare_scan, &self);
    fammm_genotypes_free(self.genotypes);
    fammm_fit_free(fit);
    free(variants);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, setting_terms_apart_changes_no_result, 0, 6);
    tcase_add_test(tests, any_allocation_may_fail);
}
