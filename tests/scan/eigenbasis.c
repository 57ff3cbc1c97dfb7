/* Forms in the families' eigenvectors, alone and shared between traits. */
#include "scan/eigenbasis.h"
#include "scan/moments.h"
#include "scan/scan.h"
#include "scan/surface.h"
#include "support/scanning.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static constexpr int VARIANTS = 70;
static constexpr int TRAITS = 3;

typedef struct setup {
    study *s;
    double *variants;
    fammm_fit *fits[TRAITS];
    fammm_genotypes *genotypes;
} setup;

/* Weights would tell relatives apart. */
static setup set_up(uint64_t seed, study_kind kind, size_t size)
{
    fammm_error err;
    setup out = {.s = study_new(seed, kind, size)};
    double *weights = out.s->weights;
    out.s->weights = nullptr;
    out.variants = scanning_variants(out.s, VARIANTS, seed % 2);
    for (size_t t = 0; t < TRAITS; t++) {
        study_draw_trait(out.s);
        out.fits[t] = scanning_fit(out.s, FAMMM_METHOD_ML, FAMMM_BACKEND_BLOCKS);
        ck_assert_ptr_nonnull(out.fits[t]);
    }
    out.s->weights = weights;
    ASSERT_OK(fammm_genotypes_from_dosages(out.s->n_people, VARIANTS, out.variants, nullptr,
                                           nullptr, &out.genotypes, &err));
    return out;
}

static void tear_down(setup *all)
{
    fammm_genotypes_free(all->genotypes);
    for (size_t t = 0; t < TRAITS; t++)
        fammm_fit_free(all->fits[t]);
    free(all->variants);
    study_free(all->s);
}

static fammm_products products_of(fammm_moments *moments, const fammm_carriers *variant)
{
    fammm_error err;
    ASSERT_OK(fammm_moments_sum(moments, 0, variant, 1, &(size_t){0}, &err));
    return fammm_moments_products(moments, 0, 0);
}

/* The exact sums go over the carriers' pairs, in double precision and in no basis. The bound
 * is that of fammm_moments_allow_rounding. */
static void expect_exact_sums(const setup *all, const fammm_null *null, const fammm_tables *tables,
                              size_t d)
{
    fammm_error err;
    fammm_moments *rounded, *exact;
    fammm_arena arena = {};
    ASSERT_OK(fammm_moments_new(tables, 1, &rounded, &err));
    ASSERT_OK(fammm_moments_new(tables, 1, &exact, &err));
    fammm_moments_allow_rounding(rounded);
    fammm_carriers variant = fammm_carriers_room(&null->cohort, &arena);
    size_t common = 0;
    for (size_t v = 0; v < VARIANTS; v++) {
        const fammm_variant site = {.dosage = all->variants + v * all->s->n_people};
        fammm_carriers_find(&null->cohort, &site, &variant);
        if (variant.untestable || variant.count < fammm_tables_common_from(tables))
            continue;
        const fammm_products got = products_of(rounded, &variant);
        const fammm_products expected = products_of(exact, &variant);
        for (size_t t = 0; t <= d; t++)
            ck_assert_double_eq_tol(got.b[0][t], expected.b[0][t], 1e-5 * expected.b[0][0]);
        common++;
    }
    ck_assert_uint_gt(common, 5);
    fammm_arena_release(&arena);
    fammm_moments_free(rounded);
    fammm_moments_free(exact);
}

START_TEST(only_kinship_alone_has_a_basis_and_it_changes_no_sum)
{
    fammm_error err;
    const study_kind kind = _i % 3 ? STUDY_POLYGENIC : STUDY_HOUSEHOLD;
    setup all = set_up((uint64_t)_i + 1, kind, 300);
    fammm_eigenbasis *bases = nullptr;
    fammm_null null;
    fammm_surface surface;
    fammm_tables *tables;
    ASSERT_OK(fammm_null_start(all.fits[0], all.genotypes, &(fammm_null_changes){}, &null, &err));
    null.bases = &bases;
    ASSERT_OK(fammm_surface_start(&null, &surface, &err));
    ASSERT_OK(fammm_tables_new(&null, &surface.directions, &tables, &err));
    ck_assert_int_eq(fammm_tables_forms(tables)->rounded.basis != nullptr, kind == STUDY_POLYGENIC);
    expect_exact_sums(&all, &null, tables, surface.directions.d);
    fammm_tables_free(tables);
    fammm_surface_release(&surface);
    fammm_null_release(&null);
    fammm_eigenbases_free(bases);
    tear_down(&all);
}
END_TEST

static fammm_status start_together(const setup *all, fammm_scan **scan, fammm_error *err)
{
    fammm_status status = fammm_scan_new(all->fits[0], all->genotypes, nullptr, scan, err);
    for (size_t t = 1; status == FAMMM_OK && t < TRAITS; t++)
        status = fammm_scan_add_trait(*scan, all->fits[t], err);
    return status;
}

START_TEST(traits_share_one_basis_and_keep_their_own_results)
{
    fammm_error err;
    setup all = set_up((uint64_t)_i + 1, STUDY_POLYGENIC, 300);
    fammm_scan *scan;
    ASSERT_OK(start_together(&all, &scan, &err));
    ck_assert(scan->bases && !scan->bases->next);
    const scanned together = scanning_run(scan);
    fammm_scan_free(scan);
    for (size_t t = 0; t < TRAITS; t++) {
        const scanned alone =
            scanning_dosages(all.fits[t], all.s->n_people, VARIANTS, all.variants, nullptr);
        for (size_t v = 0; v < VARIANTS; v++) {
            const fammm_scan_result *got = &together.result[TRAITS * v + t];
            ck_assert_mem_eq(&got->beta, &alone.result[v].beta, sizeof got->beta);
            ck_assert_mem_eq(&got->log_p, &alone.result[v].log_p, sizeof got->log_p);
        }
        free(alone.result);
    }
    free(together.result);
    tear_down(&all);
}
END_TEST

static fammm_status score_together(void *context, fammm_error *err)
{
    const setup *all = context;
    fammm_scan_options *options = nullptr;
    fammm_scan *scan = nullptr;
    fammm_status status = fammm_scan_options_new(&options, err);
    fammm_scan_options_set_test(options, FAMMM_SCAN_SCORE);
    if (status == FAMMM_OK)
        status = fammm_scan_new(all->fits[0], all->genotypes, options, &scan, err);
    if (status == FAMMM_OK)
        status = fammm_scan_add_trait(scan, all->fits[1], err);
    if (status == FAMMM_OK)
        status = fammm_scan_collect(scan, VARIANTS, nullptr, nullptr, nullptr, err);
    if (status == FAMMM_OK && !scan->bases)
        status = FAMMM_ERR_MODEL;
    fammm_scan_free(scan);
    fammm_scan_options_free(options);
    return status;
}

START_TEST(every_allocation_may_fail)
{
    setup all = set_up(2, STUDY_POLYGENIC, 100);
    fail_every_allocation(score_together, &all);
    tear_down(&all);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_kinship_alone_has_a_basis_and_it_changes_no_sum, 0, 6);
    tcase_add_loop_test(tests, traits_share_one_basis_and_keep_their_own_results, 0, 2);
    tcase_add_test(tests, every_allocation_may_fail);
}
