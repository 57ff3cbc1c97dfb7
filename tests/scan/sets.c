#include "dist/mixture.h"
#include "dist/tails.h"
#include "linalg/dense.h"
#include "support/discrete.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 60;
static constexpr int MOST_SETS = 40;
static constexpr int SIZE = 19;

/* Variant v is "v<v>", at position 10 (v % 30 + 1) of chromosome 1 or X. */
typedef struct example {
    study *s;
    double *dosage;
    char names[VARIANTS][16];
    fammm_site sites[VARIANTS];
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
    fammm_sets *sets;
    size_t count;
    fammm_set_result results[MOST_SETS];
    char set_names[MOST_SETS][32], note[256];
} example;

static example *make_example(uint64_t seed, study_kind kind, size_t size, bool is_binary)
{
    fammm_error err;
    example *e = study_alloc(1, sizeof *e);
    study *s = e->s = study_new(seed, kind, size);
    e->dosage = study_alloc(s->n_people * VARIANTS, sizeof *e->dosage);
    for (int v = 0; v < VARIANTS; v++) {
        study_variant(s, e->dosage + v * s->n_people);
        if (v < 3)
            study_add_effect(s, e->dosage + v * s->n_people, 1.5);
        (void)snprintf(e->names[v], sizeof e->names[v], "v%d", v);
        e->sites[v] = (fammm_site){v < 30 ? "1" : "X", e->names[v], "A", "C", 10L * (v % 30 + 1)};
    }
    fammm_design *design = is_binary ? discrete_design(s, DISCRETE_BINARY) : nullptr;
    e->fit = design ? discrete_fit(s, design, FAMMM_METHOD_DEFAULT)
                    : study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    fammm_design_free(design);
    ASSERT_OK(fammm_genotypes_from_dosages(s->n_people, VARIANTS, e->dosage, nullptr, e->sites,
                                           &e->genotypes, &err));
    ASSERT_OK(fammm_scan_options_new(&e->options, &err));
    ASSERT_OK(fammm_sets_new(&e->sets, &err));
    return e;
}

static void free_example(example *e)
{
    fammm_sets_free(e->sets);
    fammm_scan_options_free(e->options);
    fammm_genotypes_free(e->genotypes);
    fammm_fit_free(e->fit);
    free(e->dosage);
    study_free(e->s);
    free(e);
}

static int keep(const fammm_set_result *result, void *context)
{
    example *e = context;
    if (e->count == MOST_SETS)
        return 1;
    (void)snprintf(e->set_names[e->count], sizeof *e->set_names, "%s", result->set);
    e->results[e->count++] = *result;
    return 0;
}

static fammm_status test_sets(example *e, const fammm_sets *sets, fammm_error *err)
{
    fammm_scan *scan;
    e->count = 0;
    fammm_status status = fammm_scan_from_sets(e->fit, e->genotypes, sets, e->options, &scan, err);
    if (status == FAMMM_OK && fammm_scan_inspect(scan, 0).n_notes)
        (void)snprintf(e->note, sizeof e->note, "%s", fammm_scan_inspect(scan, 0).notes[0]);
    if (status == FAMMM_OK)
        status = fammm_scan_run_sets(scan, keep, e, err);
    fammm_scan_free(scan);
    return status;
}

static void add_markers(example *e, const char *set, int from, int to)
{
    fammm_error err;
    for (int v = from; v <= to; v++)
        ASSERT_OK(fammm_sets_add_marker(e->sets, set, e->names[v], NAN, &err));
}

static void assert_same(const fammm_set_result *a, const fammm_set_result *b)
{
    ck_assert_str_eq(a->status, "ok");
    ck_assert_uint_eq(a->n_variants, b->n_variants);
    ck_assert_double_eq(a->log_p_burden, b->log_p_burden);
    ck_assert_double_eq(a->log_p_skat, b->log_p_skat);
    ck_assert_double_eq(a->log_p_skato, b->log_p_skato);
    ck_assert_double_eq(a->log_p_acat, b->log_p_acat);
}

/* The minor allele's frequency and count among the people with rows; a column of its dosage. */
static double minor_column(const example *e, size_t v, double *count, double *column)
{
    const study *s = e->s;
    const double *dosage = e->dosage + v * s->n_people;
    bool *seen = study_alloc(s->n_people, sizeof *seen);
    double sum = 0, alleles = 0;
    for (size_t i = 0; i < s->n; i++) {
        sum += seen[s->person[i]] ? 0 : dosage[s->person[i]];
        alleles += seen[s->person[i]] ? 0 : 2;
        seen[s->person[i]] = true;
    }
    free(seen);
    for (size_t i = 0; i < s->n; i++)
        column[i] = 2 * sum > alleles ? 2 - dosage[s->person[i]] : dosage[s->person[i]];
    *count = fmin(sum, alleles - sum);
    return *count / alleles;
}

static double sum_statistic(const double *in_sum, const double *u, const double *phi)
{
    double variance = 0;
    for (size_t k = 0; k < (size_t)SIZE * SIZE; k++)
        variance += in_sum[k % SIZE] * in_sum[k / SIZE] * phi[k];
    return pow(fammm_dot(SIZE, in_sum, u), 2) / variance;
}

static double cauchy(double statistic)
{
    return 1 / tan(M_PI * fmin(exp(fammm_chisq_log_tail(statistic, 1)), 0.999));
}

START_TEST(the_tests_match_a_dense_computation)
{
    static const study_kind KINDS[] = {STUDY_INDEPENDENT, STUDY_HOUSEHOLD, STUDY_MULTILEVEL,
                                       STUDY_DENSE,       STUDY_CROSSED,   STUDY_SLOPES,
                                       STUDY_RESIDUAL_AR1};
    fammm_error err;
    example *e = make_example(_i, KINDS[_i], 100, false);
    const size_t n = e->s->n;
    double parameters[STUDY_MAX_PARAMETERS], *g = study_alloc(n * SIZE, sizeof *g);
    double u[SIZE], phi[SIZE * SIZE], ones[SIZE], rarest[SIZE], share[SIZE], eigen[SIZE];
    for (size_t v = 0; v < SIZE; v++) {
        double count, *column = g + v * n;
        const double f = minor_column(e, v, &count, column),
                     weight = _i % 2 ? 25 * pow(1 - f, 24) : 1e-9 * (1.0 + (double)v);
        for (size_t i = 0; i < n; i++)
            column[i] = weight * (_i % 2 ? column[i]
                                         : e->dosage[v * e->s->n_people + (size_t)e->s->person[i]]);
        ones[v] = 1;
        rarest[v] = count <= 10;
        share[v] = weight * weight * f * (1 - f);
        ASSERT_OK(fammm_sets_add_marker(e->sets, "gene", e->names[v], _i % 2 ? NAN : weight, &err));
    }
    ASSERT_OK(test_sets(e, e->sets, &err));
    study_estimates(e->fit, parameters);
    double *p = oracle_projection(&(oracle_model){.study = e->s}, parameters),
           *pg = oracle_product(n, n, SIZE, p, g);
    fammm_gemm(true, false, SIZE, SIZE, n, 1, g, n, pg, n, 0, phi, SIZE);
    fammm_gemm(true, false, SIZE, 1, n, 1, pg, n, e->s->y, n, 0, u, SIZE);

    const double n_rarest = fammm_dot(SIZE, ones, rarest);
    double total = n_rarest > 0 ? fammm_dot(SIZE, share, rarest) / n_rarest : 0;
    double combined = n_rarest > 0 ? total * cauchy(sum_statistic(rarest, u, phi)) : 0;
    for (size_t v = 0; v < SIZE; v++) {
        total += (1 - rarest[v]) * share[v];
        combined += (1 - rarest[v]) * share[v] * cauchy(u[v] * u[v] / phi[v + v * SIZE]);
    }
    const fammm_set_result *got = e->results;
    ck_assert_uint_eq(got->n_variants, SIZE);
    ck_assert_double_eq_tol(got->log_p_acat, log(atan2(total, combined) / M_PI), 1e-6);
    ck_assert_double_eq_tol(got->log_p_burden, fammm_chisq_log_tail(sum_statistic(ones, u, phi), 1),
                            1e-6);
    ck_assert_double_eq_tol(got->beta * fammm_dot(SIZE, ones, u), sum_statistic(ones, u, phi),
                            1e-6);
    ASSERT_OK(fammm_eigen(SIZE, phi, false, eigen, &err));
    ck_assert_double_eq_tol(
        got->log_p_skat,
        fammm_mixture_log_tail(&(fammm_mixture){SIZE, eigen, nullptr}, fammm_dot(SIZE, u, u)),
        1e-5);
    ck_assert_double_le(got->log_p_skato, fmin(got->log_p_skat, got->log_p_burden) + log(8));
    free(pg);
    free(p);
    free(g);
    free_example(e);
}
END_TEST

START_TEST(a_set_of_one_is_the_scans_test)
{
    fammm_error err;
    fammm_scan *scan;
    double log_p[VARIANTS];
    example *e = make_example(20 + _i, STUDY_MULTILEVEL, 300, _i);
    for (int v = 0; v < 10; v++)
        add_markers(e, e->names[v], v, v);
    ASSERT_OK(test_sets(e, e->sets, &err));
    fammm_scan_options_set_test(e->options, FAMMM_SCAN_SCORE);
    ASSERT_OK(fammm_scan_new(e->fit, e->genotypes, e->options, &scan, &err));
    ASSERT_OK(fammm_scan_collect(scan, VARIANTS, nullptr, nullptr, log_p, &err));
    ck_assert_double_lt(fmin(log_p[0], log_p[1]), -5);
    for (int v = 0; v < 10; v++) {
        const fammm_set_result *got = &e->results[v];
        const double tails[] = {got->log_p_burden, got->log_p_skat, got->log_p_skato,
                                got->log_p_acat};
        for (int k = 0; k < 4; k++)
            ck_assert_double_eq_tol(tails[k], log_p[v], 1e-5);
    }
    fammm_scan_free(scan);
    free_example(e);
}
END_TEST

START_TEST(regions_windows_and_threads_change_nothing)
{
    fammm_error err;
    example *e = make_example(30, STUDY_HOUSEHOLD, 300, true);
    add_markers(e, "a", 35, 44);
    add_markers(e, "a", 1, 4);
    add_markers(e, "b", 5, 14);
    ASSERT_OK(fammm_sets_add_region(e->sets, "a again", "chr23", 60, 120, &err));
    ASSERT_OK(fammm_sets_add_region(e->sets, "a again", "chr1", 11, 59, &err));
    ASSERT_OK(fammm_sets_add_region(e->sets, "a again", "X", 100, 150, &err));
    ASSERT_OK(fammm_sets_add_region(e->sets, "all", "1", 0, 1000, &err));
    ASSERT_OK(fammm_sets_set_windows(e->sets, 100, 50, &err));
    ASSERT_OK(test_sets(e, e->sets, &err));
    ck_assert_uint_eq(e->count, 4 + 2 * 6);
    ck_assert_uint_eq(e->results[3].n_variants, 30);
    ck_assert_str_eq(e->set_names[5], "1:51-150");
    assert_same(&e->results[0], &e->results[2]);
    assert_same(&e->results[1], &e->results[5]);

    fammm_set_result first[MOST_SETS];
    memcpy(first, e->results, sizeof first);
    fammm_genotypes_set_threads(e->genotypes, 3);
    ASSERT_OK(test_sets(e, e->sets, &err));
    for (size_t k = 0; k < e->count; k++)
        assert_same(&first[k], &e->results[k]);
    free_example(e);
}
END_TEST

START_TEST(a_scan_is_of_sets_or_of_variants)
{
    fammm_error err;
    fammm_scan *scan;
    example *e = make_example(40, STUDY_POLYGENIC, 100, false);
    ASSERT_OK(fammm_scan_from_sets(e->fit, e->genotypes, e->sets, nullptr, &scan, &err));
    ASSERT_FAILS(fammm_scan_add_trait(scan, e->fit, &err), FAMMM_ERR_ARGUMENT, "one trait");
    ASSERT_FAILS(fammm_scan_collect(scan, VARIANTS, nullptr, nullptr, nullptr, &err),
                 FAMMM_ERR_ARGUMENT, "single variants");
    fammm_scan_free(scan);
    ASSERT_OK(fammm_scan_new(e->fit, e->genotypes, nullptr, &scan, &err));
    ASSERT_FAILS(fammm_scan_run_sets(scan, keep, e, &err), FAMMM_ERR_ARGUMENT,
                 "not made from sets");
    fammm_scan_free(scan);
    free_example(e);
}
END_TEST

START_TEST(a_set_without_usable_variants_says_why)
{
    static const char *const STATUS[] = {"monomorphic", "collinear",   "markers_not_found",
                                         "zero_weight", "no_variants", "burden_collinear",
                                         "ok"};
    fammm_error err;
    example *e = make_example(40, STUDY_POLYGENIC, 100, false);
    const size_t n = e->s->n_people;
    for (size_t i = 0; i < n; i++) {
        e->dosage[10 * n + i] = 1;
        e->dosage[11 * n + i] = e->s->is_male[i];
        e->dosage[12 * n + i] = 2 - e->dosage[13 * n + i];
    }
    add_markers(e, STATUS[0], 10, 10);
    add_markers(e, STATUS[1], 10, 11);
    ASSERT_OK(fammm_sets_add_marker(e->sets, STATUS[2], "rs1", 1, &err));
    ASSERT_OK(fammm_sets_add_marker(e->sets, STATUS[3], "v1", 0, &err));
    ASSERT_OK(fammm_sets_add_region(e->sets, STATUS[4], "2", 1, 500, &err));
    ASSERT_OK(fammm_sets_add_marker(e->sets, STATUS[5], "v12", 1, &err));
    ASSERT_OK(fammm_sets_add_marker(e->sets, STATUS[5], "v13", 1, &err));
    add_markers(e, STATUS[6], 8, 11);
    ASSERT_OK(fammm_sets_add_marker(e->sets, STATUS[6], "rs2", NAN, &err));
    add_markers(e, "clean", 8, 9);
    ASSERT_FAILS(fammm_sets_add_marker(e->sets, "clean", "v8", 2, &err), FAMMM_ERR_DATA,
                 "'v8' twice");
    ASSERT_OK(test_sets(e, e->sets, &err));
    for (size_t k = 0; k < 7; k++) {
        ck_assert_str_eq(e->results[k].status, STATUS[k]);
        ck_assert_int_eq(!!isnan(e->results[k].log_p_burden), k < 6);
        ck_assert_int_eq(!!isnan(e->results[k].log_p_skato), k < 5);
    }
    ck_assert_uint_eq(e->results[6].n_unusable, 2);
    ck_assert_uint_eq(e->results[6].n_not_found, 1);
    ck_assert_double_eq_tol(e->results[6].log_p_skato, e->results[7].log_p_skato, 1e-9);
    ck_assert_ptr_nonnull(strstr(e->note, "rs1, rs2"));
    free_example(e);
}
END_TEST

static fammm_status define_and_test(void *context, fammm_error *err)
{
    fammm_sets *sets;
    fammm_status status = fammm_sets_new(&sets, err);
    if (status == FAMMM_OK)
        status = fammm_sets_add_marker(sets, "a", "absent", 1, err);
    if (status == FAMMM_OK)
        status = fammm_sets_add_region(sets, "a", "1", 1, 50, err);
    if (status == FAMMM_OK)
        status = fammm_sets_set_windows(sets, 1000, 1000, err);
    if (status == FAMMM_OK)
        status = test_sets(context, sets, err);
    fammm_sets_free(sets);
    return status;
}

START_TEST(every_failed_allocation_is_reported)
{
    example *e = make_example(50, STUDY_POLYGENIC, 150, true);
    fail_every_allocation(define_and_test, e);
    free_example(e);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_tests_match_a_dense_computation, 0, 7);
    tcase_add_loop_test(tests, a_set_of_one_is_the_scans_test, 0, 2);
    tcase_add_test(tests, regions_windows_and_threads_change_nothing);
    tcase_add_test(tests, a_scan_is_of_sets_or_of_variants);
    tcase_add_test(tests, a_set_without_usable_variants_says_why);
    tcase_add_test(tests, every_failed_allocation_is_reported);
}
