/* The accuracy promise: default scans against full refits, over many variants and back ends. */
#include "support/scanning.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 10;

static scanned scan_with(const fammm_fit *fit, const study *s, const double *variants,
                         fammm_scan_test test, const char *interaction, double tolerance)
{
    fammm_scan_options *options = scanning_options(test, interaction, tolerance);
    const scanned all = scanning_dosages(fit, s->n_people, VARIANTS, variants, options);
    fammm_scan_options_free(options);
    ck_assert_uint_eq(all.count, VARIANTS);
    return all;
}

static void expect_promise(const study *s, const scanned *got, const scanned *exact)
{
    for (size_t v = 0; v < VARIANTS; v++) {
        const fammm_scan_result *own = &got->result[v], *refit = &exact->result[v];
        if (strcmp(refit->status, "not_converged") == 0)
            continue;
        ck_assert_msg(scanning_excess(own, refit) <= 1.0,
                      "%s, seed %d, %zu rows, variant %zu (%s): %g times the allowed error; "
                      "statistics %.8g and %.8g, jointly %.8g and %.8g",
                      s->name, (int)s->seed, s->n, v, own->status, scanning_excess(own, refit),
                      own->statistic, refit->statistic, own->statistic_joint,
                      refit->statistic_joint);
    }
}

START_TEST(the_default_is_as_good_as_a_refit)
{
    static const size_t SIZES[] = {250, 30, 120, 60};
    const int seed = _i / STUDY_KINDS, kind = _i % STUDY_KINDS, choice = seed / 4 + kind;
    study *s = study_new((uint64_t)seed, (study_kind)kind, SIZES[(seed + kind / 4) % 4]);
    double *variants = scanning_variants(s, VARIANTS, true);
    scanning_add_effects(s, variants);
    const fammm_scan_test test = choice % 3 ? FAMMM_SCAN_LRT : FAMMM_SCAN_WALD;
    const char *interaction = choice % 4 ? nullptr : "sex";
    fammm_fit *fit = scanning_fit(s, test == FAMMM_SCAN_LRT ? FAMMM_METHOD_ML : FAMMM_METHOD_REML,
                                  FAMMM_BACKEND_AUTO);
    if (fit) {
        const scanned got = scan_with(fit, s, variants, test, interaction, 1e-3);
        const scanned exact = scan_with(fit, s, variants, test, interaction, 0.0);
        ck_assert_uint_ge(exact.info.refitted, exact.info.tested);
        expect_promise(s, &got, &exact);
        free(got.result);
        free(exact.result);
    }
    fammm_fit_free(fit);
    free(variants);
    study_free(s);
}
END_TEST

START_TEST(most_variants_of_a_fair_sample_need_no_factorisation)
{
    study *s = study_new(1, _i % 2 ? STUDY_MULTILEVEL : STUDY_RESIDUAL_AR1, 1000);
    double *variants = scanning_variants(s, VARIANTS, true);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    const scanned got =
        scan_with(fit, s, variants, _i / 2 ? FAMMM_SCAN_WALD : FAMMM_SCAN_LRT, nullptr, 1e-3);
    ck_assert_uint_le(got.info.factored + got.info.refitted, 1);
    ck_assert_uint_le(got.info.second_order, VARIANTS / 2);
    free(got.result);
    free(variants);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

START_TEST(every_back_end_gives_the_same_scan)
{
    static const study_kind KINDS[] = {STUDY_POLYGENIC,      STUDY_DENSE,    STUDY_CROSSED,
                                       STUDY_MULTILEVEL,     STUDY_PROBANDS, STUDY_SEX_SPECIFIC,
                                       STUDY_FIXED_VARIANCE, STUDY_SLOPES};
    study *s = study_new((uint64_t)_i, KINDS[_i / 3 % 8], 150);
    double *variants = scanning_variants(s, VARIANTS, true);
    scanning_add_effects(s, variants);
    const fammm_scan_test test = (fammm_scan_test)(FAMMM_SCAN_LRT + _i % 3);
    const char *interaction = _i % 2 ? "sex" : nullptr;
    fammm_fit *blocks = scanning_fit(s, FAMMM_METHOD_REML, FAMMM_BACKEND_BLOCKS);
    ck_assert_ptr_nonnull(blocks);
    const scanned exact = scan_with(blocks, s, variants, test, interaction, 0.0);
    for (int backend = FAMMM_BACKEND_BLOCKS; backend <= FAMMM_BACKEND_SPARSE; backend++) {
        fammm_fit *fit = scanning_fit(s, FAMMM_METHOD_REML, (fammm_backend)backend);
        if (!fit)
            continue;
        const scanned got = scan_with(fit, s, variants, test, interaction, 1e-3);
        expect_promise(s, &got, &exact);
        free(got.result);
        fammm_fit_free(fit);
    }
    free(exact.result);
    free(variants);
    fammm_fit_free(blocks);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_default_is_as_good_as_a_refit, 0,
                        STUDY_KINDS * study_seed_count(1));
    tcase_add_loop_test(tests, most_variants_of_a_fair_sample_need_no_factorisation, 0, 4);
    tcase_add_loop_test(tests, every_back_end_gives_the_same_scan, 0, 24 * study_seed_count(1));
}
