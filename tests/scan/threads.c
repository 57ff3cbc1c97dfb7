/* No byte of a scan depends on the threads, the shard or the other variants; and how it stops. */
#include "fit/fit.h"
#include "gls/backend.h"
#include "support/scanning.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 1100; /* three batches */

typedef struct setup {
    study *s;
    double *variants;
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
} setup;

static setup set_up(study_kind kind, size_t size, fammm_backend backend, fammm_scan_test test,
                    const char *interaction)
{
    fammm_error err;
    setup out = {.s = study_new(2, kind, size),
                 .options = scanning_options(test, interaction, 0.02)};
    out.variants = scanning_variants(out.s, VARIANTS, true);
    scanning_add_effects(out.s, out.variants);
    out.fit = scanning_fit(out.s, FAMMM_METHOD_REML, backend);
    ASSERT_OK(fammm_genotypes_from_dosages(out.s->n_people, VARIANTS, out.variants, nullptr,
                                           nullptr, &out.genotypes, &err));
    return out;
}

static void tear_down(setup *all)
{
    fammm_scan_options_free(all->options);
    fammm_genotypes_free(all->genotypes);
    fammm_fit_free(all->fit);
    free(all->variants);
    study_free(all->s);
}

static scanned scan_on(const setup *all, size_t threads)
{
    fammm_error err;
    fammm_scan *scan;
    fammm_genotypes_set_threads(all->genotypes, threads);
    ASSERT_OK(fammm_scan_new(all->fit, all->genotypes, all->options, &scan, &err));
    const scanned results = scanning_run(scan);
    fammm_scan_free(scan);
    return results;
}

static void expect_shards_agree(const setup *all)
{
    fammm_error err;
    const scanned whole = scan_on(all, 1);
    for (size_t shards = 1; shards <= 3; shards += 2) {
        size_t seen = 0;
        for (size_t shard = 0; shard < shards; shard++) {
            ASSERT_OK(fammm_genotypes_set_shard(all->genotypes, shard, shards, &err));
            const scanned part = scan_on(all, 3);
            ck_assert_uint_le(seen + part.count, VARIANTS);
            for (size_t v = 0; v < part.count; v++) {
                ck_assert_uint_eq(part.result[v].variant, v);
                scanning_expect_same_bits(&part.result[v], &whole.result[seen++]);
            }
            free(part.result);
        }
        ck_assert_uint_eq(seen, VARIANTS);
    }
    free(whole.result);
}

START_TEST(threads_and_shards_change_no_bit)
{
    static const struct {
        study_kind kind;
        fammm_backend backend;
        fammm_scan_test test;
        const char *interaction;
        size_t size;
    } CASES[] = {{STUDY_MULTILEVEL, FAMMM_BACKEND_BLOCKS, FAMMM_SCAN_LRT, nullptr, 320},
                 {STUDY_HOUSEHOLD, FAMMM_BACKEND_BLOCKS, FAMMM_SCAN_WALD, "sex", 320},
                 {STUDY_SLOPES, FAMMM_BACKEND_BLOCKS, FAMMM_SCAN_SCORE, "time", 320},
                 {STUDY_DENSE, FAMMM_BACKEND_SPECTRAL, FAMMM_SCAN_LRT, nullptr, 320},
                 {STUDY_DENSE, FAMMM_BACKEND_SPECTRAL, FAMMM_SCAN_WALD, "sex", 523},
                 {STUDY_CROSSED, FAMMM_BACKEND_SPARSE, FAMMM_SCAN_LRT, nullptr, 320}};
    setup all = set_up(CASES[_i].kind, CASES[_i].size, CASES[_i].backend, CASES[_i].test,
                       CASES[_i].interaction);
    if (all.fit)
        expect_shards_agree(&all);
    tear_down(&all);
}
END_TEST

static fammm_status enter_unevenly(const fammm_plan *plan, size_t m, const double *rows,
                                   double *basis, fammm_error *err)
{
    const fammm_status status = fammm_spectral_ops.enter(plan, m, rows, basis, err);
    for (size_t e = 0; e < m * plan->size; e++)
        basis[e] *= e / plan->size % 5 == 3 ? 1 + 1e-15 : 1;
    return status;
}

START_TEST(lanes_that_round_differently_go_unused)
{
    setup all = set_up(STUDY_DENSE, 100, FAMMM_BACKEND_SPECTRAL, FAMMM_SCAN_SCORE, nullptr);
    fammm_backend_ops uneven = fammm_spectral_ops;
    uneven.enter = enter_unevenly;
    all.fit->plan->ops = &uneven;
    expect_shards_agree(&all);
    tear_down(&all);
}
END_TEST

START_TEST(traits_in_one_pass_match_their_own_scans)
{
    fammm_error err;
    setup all = set_up(STUDY_MULTILEVEL, 200, FAMMM_BACKEND_AUTO, FAMMM_SCAN_LRT, nullptr);
    fammm_fit *fits[3] = {all.fit};
    study_draw_trait(all.s);
    fits[1] = scanning_fit(all.s, FAMMM_METHOD_ML, FAMMM_BACKEND_AUTO);
    /* The third has other people: those of the first rows are given somebody else's genotypes. */
    const int64_t moved = all.s->person[0];
    for (size_t i = 0; i < all.s->n; i++)
        all.s->person[i] = all.s->person[i] == moved ? (moved + 1) % 100 : all.s->person[i];
    fits[2] = scanning_fit(all.s, FAMMM_METHOD_ML, FAMMM_BACKEND_AUTO);

    fammm_scan *scan;
    fammm_genotypes_set_threads(all.genotypes, 2);
    ASSERT_OK(fammm_scan_new(fits[0], all.genotypes, all.options, &scan, &err));
    ASSERT_OK(fammm_scan_add_trait(scan, fits[1], &err));
    ASSERT_OK(fammm_scan_add_trait(scan, fits[2], &err));
    const scanned together = scanning_run(scan);
    fammm_scan_free(scan);
    ck_assert_uint_eq(together.count, (size_t)3 * VARIANTS);
    for (size_t t = 0; t < 3; t++) {
        all.fit = fits[t];
        const scanned alone = scan_on(&all, 1);
        for (size_t v = 0; v < VARIANTS; v++) {
            ck_assert_uint_eq(together.result[3 * v + t].trait, t);
            scanning_expect_same_bits(&together.result[3 * v + t], &alone.result[v]);
        }
        free(alone.result);
    }
    free(together.result);
    fammm_fit_free(fits[0]);
    fammm_fit_free(fits[1]);
    tear_down(&all);
}
END_TEST

typedef struct watcher {
    pthread_t thread;
    size_t results, reports, most_results, most_reports;
} watcher;

static int count_result(const fammm_scan_result *result, void *user)
{
    watcher *self = user;
    ck_assert(pthread_equal(self->thread, pthread_self()));
    ck_assert_uint_eq(result->variant, self->results);
    return ++self->results == self->most_results;
}

static int count_report(size_t done, size_t total, void *user)
{
    watcher *self = user;
    ck_assert(pthread_equal(self->thread, pthread_self()));
    ck_assert_uint_le(done, total);
    return ++self->reports == self->most_reports;
}

START_TEST(either_callback_cancels_and_the_scan_can_run_again)
{
    fammm_error err;
    fammm_scan *scan;
    setup all = set_up(STUDY_POLYGENIC, 100, FAMMM_BACKEND_AUTO, FAMMM_SCAN_SCORE, nullptr);
    watcher seen = {.thread = pthread_self(), .most_results = 700};
    fammm_genotypes_set_threads(all.genotypes, (size_t)_i);
    fammm_genotypes_set_progress(all.genotypes, count_report, &seen);
    ASSERT_OK(fammm_scan_new(all.fit, all.genotypes, all.options, &scan, &err));
    ASSERT_FAILS(fammm_scan_run(scan, count_result, &seen, &err), FAMMM_ERR_CANCELLED, "cancelled");
    ck_assert_uint_eq(seen.results, 700);
    seen = (watcher){.thread = pthread_self(), .most_reports = 1};
    ASSERT_FAILS(fammm_scan_run(scan, count_result, &seen, &err), FAMMM_ERR_CANCELLED, "cancelled");
    ck_assert_uint_lt(seen.results, VARIANTS);
    seen = (watcher){.thread = pthread_self()};
    ASSERT_OK(fammm_scan_run(scan, count_result, &seen, &err));
    ck_assert_uint_eq(seen.results, VARIANTS);
    fammm_scan_free(scan);
    tear_down(&all);
}
END_TEST

START_TEST(a_bad_dosage_stops_the_scan_after_the_batches_before_it)
{
    fammm_error err;
    fammm_scan *scan;
    setup all = set_up(STUDY_POLYGENIC, 100, FAMMM_BACKEND_AUTO, FAMMM_SCAN_SCORE, nullptr);
    all.variants[600 * all.s->n_people] = 7.0;
    watcher seen = {.thread = pthread_self()};
    fammm_genotypes_set_threads(all.genotypes, (size_t)_i);
    ASSERT_OK(fammm_scan_new(all.fit, all.genotypes, all.options, &scan, &err));
    ck_assert_int_ne(fammm_scan_run(scan, count_result, &seen, &err), FAMMM_OK);
    ck_assert(seen.results > 0 && seen.results <= 600);
    fammm_scan_free(scan);
    tear_down(&all);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, threads_and_shards_change_no_bit, 0, 6);
    tcase_add_test(tests, lanes_that_round_differently_go_unused);
    tcase_add_test(tests, traits_in_one_pass_match_their_own_scans);
    tcase_add_loop_test(tests, either_callback_cancels_and_the_scan_can_run_again, 1, 4);
    tcase_add_loop_test(tests, a_bad_dosage_stops_the_scan_after_the_batches_before_it, 1, 3);
}
