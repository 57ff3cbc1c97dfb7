/* Centres and batches that cut across families. Written with an identity matrix, the same terms
 * are not set apart, and the scan must not change. */
#include "scan/forms.h"
#include "scan/moments.h"
#include "support/scanning.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int LEVELS = 4;
static constexpr int VARIANTS = 12;
static constexpr int PARTS = 6;

/* Centres go by person, act on the trait and have a slope. Batches go by row and do not. */
static fammm_fit *fit_with(const study *s, const fammm_matrix *matrix, fammm_family family)
{
    static const char *const NAMES[] = {"one", "age"};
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
    ASSERT_OK(fammm_design_new(s->n, s->p, y, s->x, nullptr, &design, &err));
    ASSERT_OK(fammm_design_set_family(design, family, &err));
    ASSERT_OK(fammm_design_set_people(design, s->person, nullptr, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "sex", s->sex, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "centre", centre, matrix, &err));
    ASSERT_OK(fammm_cov_set_columns(cov, "centre", 2, s->x, NAMES, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "batch", batch, matrix, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_design_free(design);
    fammm_cov_free(cov);
    free(centre);
    free(y);
    return fit;
}

/* Gives the columns set apart, and the jets of G'P G along two arbitrary directions. */
static size_t find_jets(const fammm_fit *fit, const fammm_genotypes *genotypes,
                        const double *dosage, double jets[3][PARTS])
{
    fammm_error err;
    const size_t n = fit->cov->n_theta, place = 0;
    double basis[2 * STUDY_MAX_PARAMETERS];
    const fammm_directions directions = {2, n, fit->theta, basis, fammm_kernels_new(fit->cov, n)};
    for (size_t k = 0; k < n; k++) {
        fammm_cov_derivative(fit->cov, fit->theta, k, FAMMM_NONE, &directions.first[k]);
        basis[k] = 1e-2 * sin((double)k);
        basis[n + k] = 1e-2 * cos((double)k);
    }
    fammm_null null;
    fammm_tables *tables;
    fammm_moments *moments;
    fammm_arena arena = {};
    ASSERT_OK(
        fammm_null_start(fit, genotypes, &(fammm_null_changes){.interaction = "sex"}, &null, &err));
    ASSERT_OK(fammm_tables_new(&null, &directions, &tables, &err));
    ASSERT_OK(fammm_tables_extend(tables, &err));
    ASSERT_OK(fammm_moments_new(tables, 1, &moments, &err));
    fammm_carriers variant = fammm_carriers_room(&null.cohort, &arena);
    fammm_carriers_find(&null.cohort, &(fammm_variant){.dosage = dosage}, &variant);
    for (int stage = 0; stage < 2; stage++)
        ASSERT_OK(fammm_moments_sum(moments, stage, &variant, 1, &place, &err));
    const fammm_products products = fammm_moments_products(moments, 1, place);
    for (size_t f = 0; f < 3; f++)
        memcpy(jets[f], products.b[f], sizeof jets[f]);
    const size_t q = fammm_tables_forms(tables)->crossing->q;
    fammm_arena_release(&arena);
    fammm_moments_free(moments);
    fammm_tables_free(tables);
    fammm_null_release(&null);
    fammm_free(directions.first);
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
    fammm_scan_options *options = scanning_options(test, _i / 3 ? "sex" : nullptr, 1e-3);
    fammm_genotypes *genotypes;
    fammm_matrix *identity;
    ASSERT_OK(fammm_genotypes_from_dosages(s->n_people, VARIANTS, variants, nullptr, nullptr,
                                           &genotypes, &err));
    ASSERT_OK(fammm_matrix_from_dense(LEVELS, IDENTITY, nullptr, &identity, &err));
    scanned got[2];
    double jets[2][3][PARTS];
    for (size_t k = 0; k < 2; k++) {
        fammm_fit *fit = fit_with(s, k ? identity : nullptr, family);
        ck_assert_uint_eq(find_jets(fit, genotypes, variants, jets[k]), k ? 0 : 3 * LEVELS);
        got[k] = scanning_dosages(fit, s->n_people, VARIANTS, variants, options);
        fammm_fit_free(fit);
    }
    for (size_t f = 0; f < 3; f++)
        for (size_t t = 0; t < PARTS; t++)
            ck_assert_double_eq_tol(jets[0][f][t], jets[1][f][t], 1e-6 * fabs(jets[1][f][t]));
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
    fammm_scan *scan = nullptr;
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
    study *s = study_new(1, STUDY_POLYGENIC, 200);
    double *variants = scanning_variants(s, 2, false);
    fammm_fit *fit = fit_with(s, nullptr, FAMMM_GAUSSIAN);
    job self = {fit, nullptr};
    ASSERT_OK(fammm_genotypes_from_dosages(s->n_people, 2, variants, nullptr, nullptr,
                                           &self.genotypes, &err));
    double jets[3][PARTS];
    ck_assert_uint_gt(find_jets(fit, self.genotypes, variants, jets), 0);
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
