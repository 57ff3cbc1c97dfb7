/* All three tests against refits by the dense oracle, for every structure and constraint. */
#include "support/oracle.h"
#include "support/scanning.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 5;

typedef struct trial {
    study *s;
    fammm_scan_test test;
    bool restricted, interacts;
    bool is_thorough;                   /* look for other maxima too, which is slow */
    double start[STUDY_MAX_PARAMETERS]; /* the null fit */
    double null_loglik;
} trial;

static oracle_result dense_fit(const trial *t, size_t n_extra, const double *extra)
{
    const oracle_model model = {
        .study = t->s, .restricted = t->restricted, .n_extra = n_extra, .extra = extra};
    if (t->test == FAMMM_SCAN_SCORE || n_extra == 0)
        return oracle_evaluate(&model, t->start);
    const oracle_result near = oracle_maximise(&model, t->start);
    if (!t->is_thorough)
        return near;
    const oracle_result far = oracle_multistart(&model, 12);
    return far.loglik > near.loglik + 1e-6 ? far : near;
}

static fammm_scan_result dense_result(const trial *t, const double *dosage, size_t m)
{
    const study *s = t->s;
    double *extra = study_alloc(2 * s->n, sizeof *extra);
    scanning_column(s, dosage, nullptr, extra);
    scanning_column(s, dosage, s->sex, extra + s->n);
    oracle_result fits[2];
    for (size_t g = 0; g < m; g++)
        fits[g] = dense_fit(t, g + 1, extra);
    free(extra);
    return scanning_expected(t->test == FAMMM_SCAN_LRT, t->null_loglik, m, fits);
}

static void check_tails(const fammm_scan_result *got)
{
    ck_assert_double_eq_tol(exp(got->log_p), erfc(sqrt(got->statistic / 2.0)), 1e-12);
    if (!isnan(got->statistic_joint))
        ck_assert_double_eq_tol(got->log_p_joint, -got->statistic_joint / 2.0, 1e-9);
}

static void compare(trial *t)
{
    study *s = t->s;
    double *variants = scanning_variants(s, VARIANTS, true);
    scanning_add_effects(s, variants);
    fammm_fit *fit =
        study_fit(s, t->restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    study_estimates(fit, t->start);
    t->null_loglik = dense_fit(t, 0, nullptr).loglik;
    fammm_scan_options *options = scanning_options(t->test, t->interacts ? "sex" : nullptr, 1e-3);
    const scanned got = scanning_dosages(fit, s->n_people, VARIANTS, variants, options);
    ck_assert_uint_eq(got.count, VARIANTS);
    size_t compared = 0;
    for (size_t v = 0; v < VARIANTS; v++) {
        const fammm_scan_result *own = &got.result[v];
        const bool is_ok = strcmp(own->status, "ok") == 0;
        if (!is_ok && strcmp(own->status, "interaction_collinear") != 0)
            continue;
        const size_t m = is_ok && t->interacts ? 2 : 1;
        fammm_scan_result dense = dense_result(t, variants + v * s->n_people, m);
        t->is_thorough = scanning_excess(own, &dense) > 1.0;
        if (t->is_thorough)
            dense = dense_result(t, variants + v * s->n_people, m);
        t->is_thorough = false;
        ck_assert_msg(scanning_excess(own, &dense) <= 1.0,
                      "%s, seed %d, %zu rows, test %d, variant %zu: %g times the allowed error; "
                      "statistics %.8g and %.8g",
                      s->name, (int)s->seed, s->n, t->test, v, scanning_excess(own, &dense),
                      own->statistic, dense.statistic);
        check_tails(own);
        compared++;
    }
    ck_assert_uint_ge(compared, VARIANTS - 1);
    free(got.result);
    free(variants);
    fammm_scan_options_free(options);
    fammm_fit_free(fit);
    study_free(s);
}

static trial numbered_trial(int number, study *s)
{
    const fammm_scan_test test = (fammm_scan_test)(FAMMM_SCAN_LRT + number % 3);
    return (trial){.s = s,
                   .test = test,
                   .restricted = test != FAMMM_SCAN_LRT && number / 3 % 4 > 0,
                   .interacts = (number / 3 + number) % 2};
}

/* The score test, and one of the two others, which swap from seed to seed. */
START_TEST(every_structure_matches_dense_refits)
{
    const int kind = _i / 2 % STUDY_KINDS, seed = _i / 2 / STUDY_KINDS;
    const int number = 3 * (kind / 2 + seed / 2) + (_i % 2 ? 2 : (kind + seed) % 2);
    trial t = numbered_trial(number, study_new((uint64_t)seed, (study_kind)kind, 100));
    compare(&t);
}
END_TEST

START_TEST(family_models_of_any_size_match_dense_refits)
{
    static const study_kind KINDS[] = {STUDY_POLYGENIC, STUDY_HOUSEHOLD, STUDY_MULTILEVEL};
    static const size_t SIZES[] = {30, 60, 300, 1000};
    trial t = numbered_trial(_i, study_new((uint64_t)_i, KINDS[_i / 3 % 3], SIZES[_i / 9 % 4]));
    compare(&t);
}
END_TEST

void add_tests(TCase *tests)
{
    const int seeds = study_seed_count(1);
    tcase_add_loop_test(tests, every_structure_matches_dense_refits, 0, 2 * STUDY_KINDS * seeds);
    tcase_add_loop_test(tests, family_models_of_any_size_match_dense_refits, 0, 36 * seeds);
}
