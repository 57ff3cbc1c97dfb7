/* What a scan makes of awkward variants, people and options, in a study small enough to read. */
#include "support/scanning.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int PEOPLE = 60;
static constexpr int ROWS = 2 * PEOPLE + 6; /* the first person has eight visits */
static constexpr int VARIANTS = 8;
enum {
    ORDINARY,
    CONSTANT,
    ALL_MISSING,
    COVARIATE,
    ONLY_MALES,
    FLIPPED,
    SINGLETON,
    GAPPY
};

static const fammm_site SITES[VARIANTS] = {
    {"1", "ordinary", "A", "G", 100},    {"1", "constant", "A", "G", 200},
    {"1", "missing", "A", "G", 300},     {"1", "covariate", "A", "G", 400},
    {"2", "males", "A", "G", 500},       {"2", "flipped", "G", "A", 600},
    {"2", "single\"ton", "A", "G", 700}, {"2", "gappy", "A", "G", 3000000000}};

static double dosages[VARIANTS][PEOPLE];

static void make_dosages(void)
{
    for (size_t i = 0; i < PEOPLE; i++) {
        dosages[ORDINARY][i] = (double)(i * i % 7 % 3);
        dosages[CONSTANT][i] = i == 3 ? NAN : 1.0;
        dosages[ALL_MISSING][i] = NAN;
        dosages[COVARIATE][i] = (double)(i % 2) * 2.0;
        dosages[ONLY_MALES][i] = i % 6 == 1;
        dosages[FLIPPED][i] = 2.0 - dosages[ORDINARY][i];
        dosages[SINGLETON][i] = i == 0;
        dosages[GAPPY][i] = i % 4 == 0 ? NAN : (double)(i % 3);
    }
}

static fammm_ids *make_ids(size_t first, size_t count)
{
    fammm_error err;
    char text[PEOPLE][8];
    const char *names[PEOPLE];
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(text[i], sizeof text[i], "p%d", (int)((first + i) % 1000));
        names[i] = text[i];
    }
    fammm_ids *ids;
    ASSERT_OK(fammm_ids_new(count, nullptr, names, &ids, &err));
    return ids;
}

typedef struct recipe {
    size_t people;        /* the first so many; 0 for all */
    double effect;        /* of the ordinary variant */
    bool lacks_intercept; /* sex is then the only fixed effect */
    const double *extra;  /* a further covariate, by person */
} recipe;

/* y ~ sex + (1 | person), with the modifiers sex and visit. */
static fammm_fit *fit_recipe(recipe how)
{
    fammm_error err;
    double y[ROWS], x[3 * ROWS], visit[ROWS];
    int64_t person[ROWS];
    const size_t n = how.people ? 2 * how.people + 6 : ROWS;
    make_dosages();
    for (size_t row = 0; row < n; row++) {
        const size_t i = row < 6 ? 0 : (row - 6) / 2;
        person[row] = (int64_t)i;
        visit[row] = (double)(row % 2);
        x[row] = 1.0;
        x[n + row] = (double)(i % 2);
        x[2 * n + row] = how.extra ? how.extra[i] : 0.0;
        y[row] =
            sin((double)(i * i)) + cos((double)(row * row)) + how.effect * dosages[ORDINARY][i];
    }
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
    fammm_ids *people = make_ids(0, PEOPLE);
    ASSERT_OK(fammm_design_new(n, how.lacks_intercept ? 1 : 2 + (how.extra != nullptr), y,
                               x + (how.lacks_intercept ? n : 0), nullptr, &design, &err));
    ASSERT_OK(fammm_design_set_people(design, person, people, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "sex", x + n, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "visit", visit, &err));
    ASSERT_OK(fammm_cov_new(n, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "id", person, nullptr, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_ids_free(people);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return fit;
}

/* Everything that a test frees at its end. */
typedef struct job {
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
    fammm_scan *scan;
    scanned got;
} job;

/* The samples are numbered from `first`, so that those below it have no genotypes. */
static job start_job(recipe how, size_t first, fammm_scan_test test, const char *interaction)
{
    fammm_error err;
    job out = {.fit = fit_recipe(how), .options = scanning_options(test, interaction, 1e-3)};
    fammm_ids *samples = make_ids(first, PEOPLE);
    ASSERT_OK(fammm_genotypes_from_dosages(PEOPLE, VARIANTS, &dosages[0][0], samples, SITES,
                                           &out.genotypes, &err));
    fammm_ids_free(samples);
    return out;
}

static const fammm_scan_result *run_job(job *self)
{
    fammm_error err;
    fammm_scan_free(self->scan);
    free(self->got.result);
    ASSERT_OK(fammm_scan_new(self->fit, self->genotypes, self->options, &self->scan, &err));
    self->got = scanning_run(self->scan);
    return self->got.result;
}

static void end_job(job *self)
{
    free(self->got.result);
    fammm_scan_free(self->scan);
    fammm_scan_options_free(self->options);
    fammm_genotypes_free(self->genotypes);
    fammm_fit_free(self->fit);
}

START_TEST(an_untestable_variant_keeps_its_row_and_says_why)
{
    job own = start_job((recipe){}, 0, (fammm_scan_test)_i, "sex");
    const fammm_scan_result *got = run_job(&own);
    ck_assert_uint_eq(own.got.count, VARIANTS);
    ck_assert_str_eq(got[ORDINARY].status, "ok");
    ck_assert_str_eq(got[CONSTANT].status, "monomorphic");
    ck_assert_str_eq(got[ALL_MISSING].status, "all_missing");
    ck_assert_str_eq(got[COVARIATE].status, "collinear");
    for (size_t v = CONSTANT; v <= COVARIATE; v++)
        ck_assert(isnan(got[v].beta) && isnan(got[v].log_p) && isnan(got[v].log_p_joint));
    ck_assert_str_eq(got[ONLY_MALES].status, "interaction_collinear");
    ck_assert(isfinite(got[ONLY_MALES].log_p) && isnan(got[ONLY_MALES].log_p_interaction));
    end_job(&own);
}
END_TEST

START_TEST(alleles_are_counted_once_a_person_and_signs_follow_the_effect_allele)
{
    job own = start_job((recipe){}, 0, (fammm_scan_test)_i, nullptr);
    const fammm_scan_result *got = run_job(&own);
    ck_assert_uint_eq(got[SINGLETON].n, PEOPLE);
    ck_assert_double_eq(got[SINGLETON].minor_allele_count, 1.0);
    ck_assert_double_eq(got[SINGLETON].effect_allele_frequency, 1.0 / (2 * PEOPLE));
    ck_assert_uint_eq(got[GAPPY].n, PEOPLE);
    ck_assert_uint_eq(got[GAPPY].n_missing, PEOPLE / 4);
    ck_assert_double_eq(got[GAPPY].effect_allele_frequency, 0.5);
    ck_assert_double_eq_tol(got[FLIPPED].beta, -got[ORDINARY].beta, 1e-6);
    ck_assert_double_eq(got[FLIPPED].minor_allele_count, got[ORDINARY].minor_allele_count);
    end_job(&own);
}
END_TEST

START_TEST(without_an_intercept_the_dosage_is_taken_as_it_is)
{
    job own =
        start_job((recipe){.lacks_intercept = true, .effect = 1.0}, 0, FAMMM_SCAN_WALD, nullptr);
    const fammm_scan_result *got = run_job(&own);
    ck_assert_double_eq_tol(got[ORDINARY].beta, 1.0, 0.3);
    ck_assert_double_gt(fabs(got[FLIPPED].beta + got[ORDINARY].beta), 0.5);
    end_job(&own);
}
END_TEST

START_TEST(filters_leave_rows_out)
{
    static const struct {
        fammm_scan_number filter;
        double limit;
        size_t left;
    } CASES[] = {{FAMMM_SCAN_MIN_FREQUENCY, 0.05, 6}, {FAMMM_SCAN_MIN_FREQUENCY, 0.5, 3},
                 {FAMMM_SCAN_MIN_COUNT, 1, 7},        {FAMMM_SCAN_MIN_COUNT, 11, 5},
                 {FAMMM_SCAN_MAX_MISSING, 0.25, 7},   {FAMMM_SCAN_MAX_MISSING, 0, 5}};
    fammm_error err;
    job own = start_job((recipe){}, 0, FAMMM_SCAN_SCORE, nullptr);
    ASSERT_OK(fammm_scan_options_set_number(own.options, CASES[_i].filter, CASES[_i].limit, &err));
    run_job(&own);
    ck_assert_uint_eq(own.got.count, CASES[_i].left);
    ck_assert_uint_eq(own.got.info.filtered, VARIANTS - CASES[_i].left);
    end_job(&own);
}
END_TEST

START_TEST(people_without_genotypes_are_dropped_and_the_model_refitted)
{
    /* Samples p990 to p999 and p0 to p49. */
    job all = start_job((recipe){}, 990, (fammm_scan_test)_i, nullptr);
    job typed = start_job((recipe){.people = 50}, 990, (fammm_scan_test)_i, nullptr);
    const fammm_scan_result *got = run_job(&all), *expected = run_job(&typed);
    ck_assert_uint_eq(got[ORDINARY].n, 50);
    ck_assert_double_le(scanning_excess(&got[ORDINARY], &expected[ORDINARY]), 0.1);
    ck_assert_ptr_nonnull(
        strstr(fammm_scan_inspect(all.scan, 0).notes[0], "10 with 20 rows, such as p50"));
    ck_assert_uint_eq(fammm_fit_inspect(fammm_scan_inspect(all.scan, 0).null).rows, 106);
    end_job(&all);
    end_job(&typed);
}
END_TEST

START_TEST(conditioning_adds_a_covariate_from_outside_the_region)
{
    fammm_error err;
    job own = start_job((recipe){.effect = 1.0}, 0, FAMMM_SCAN_LRT, nullptr);
    job by_hand =
        start_job((recipe){.effect = 1.0, .extra = dosages[ORDINARY]}, 0, FAMMM_SCAN_LRT, nullptr);
    ASSERT_OK(fammm_scan_options_set_text(own.options, FAMMM_SCAN_CONDITION,
                                          _i ? "ordinary" : "1:100:G:A", &err));
    ASSERT_OK(fammm_genotypes_set_region(own.genotypes, "2", &err));
    const fammm_scan_result *got = run_job(&own), *expected = run_job(&by_hand);
    ck_assert_uint_eq(own.got.count, VARIANTS - ONLY_MALES);
    ck_assert_str_eq(got[FLIPPED - ONLY_MALES].status, "collinear");
    for (size_t v = ONLY_MALES; v < VARIANTS; v++)
        ck_assert_double_le(scanning_excess(&got[v - ONLY_MALES], &expected[v]), 0.1);
    end_job(&own);
    end_job(&by_hand);
}
END_TEST

START_TEST(a_modifier_that_the_model_lacks_is_added)
{
    job own = start_job((recipe){}, 0, FAMMM_SCAN_LRT, "visit");
    const fammm_scan_result *got = run_job(&own);
    ck_assert_ptr_nonnull(strstr(fammm_scan_inspect(own.scan, 0).notes[0], "visit was added"));
    ck_assert_double_eq_tol(got[FLIPPED].beta_interaction, -got[ORDINARY].beta_interaction, 1e-6);
    end_job(&own);
}
END_TEST

static void expect_refusal(job own, fammm_status status, const char *words)
{
    fammm_error err;
    ASSERT_FAILS(fammm_scan_new(own.fit, own.genotypes, own.options, &own.scan, &err), status,
                 words);
    ck_assert_ptr_null(own.scan);
    end_job(&own);
}

START_TEST(refusals_name_their_cause)
{
    fammm_error err;
    expect_refusal(start_job((recipe){}, 500, FAMMM_SCAN_LRT, nullptr), FAMMM_ERR_DATA, "p500");
    expect_refusal(start_job((recipe){}, 0, FAMMM_SCAN_LRT, "age"), FAMMM_ERR_MODEL, "sex visit");
    static const char *const MARKERS[][2] = {{"rs1", "rs1: it is not in"},
                                             {"constant", "monomorphic"}};
    for (size_t i = 0; i < 2; i++) {
        job own = start_job((recipe){}, 0, FAMMM_SCAN_LRT, nullptr);
        ASSERT_OK(
            fammm_scan_options_set_text(own.options, FAMMM_SCAN_CONDITION, MARKERS[i][0], &err));
        expect_refusal(own, FAMMM_ERR_DATA, MARKERS[i][1]);
    }
    job own = start_job((recipe){}, 0, FAMMM_SCAN_LRT, nullptr);
    ASSERT_FAILS(fammm_scan_options_set_number(own.options, FAMMM_SCAN_TOLERANCE, NAN, &err),
                 FAMMM_ERR_ARGUMENT, "tolerance");
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): on purpose */
    fammm_scan_options_set_test(own.options, (fammm_scan_test)9);
    expect_refusal(own, FAMMM_ERR_ARGUMENT, "test is unknown");
}
END_TEST

static fammm_status write_scan(void *context, fammm_error *err)
{
    const job *own = context;
    fammm_scan *scan;
    fammm_output *output = nullptr;
    fammm_status status = fammm_scan_new(own->fit, own->genotypes, own->options, &scan, err);
    if (status == FAMMM_OK)
        status = fammm_output_open("scan.tsv", &output, err);
    if (status == FAMMM_OK)
        status = fammm_scan_write(scan, nullptr, true, output, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    fammm_output_free(output);
    fammm_scan_free(scan);
    return status;
}

START_TEST(the_table_keeps_text_whole_and_prints_any_p_value)
{
    fammm_error err;
    job own = start_job((recipe){.effect = 30.0}, 0, FAMMM_SCAN_WALD, nullptr);
    enter_scratch_folder();
    ASSERT_OK(write_scan(&own, &err));
    char *text = read_bytes("scan.tsv", nullptr);
    const double log10_p = run_job(&own)[ORDINARY].log_p / M_LN10;
    char exponent[40];
    ck_assert_double_lt(log10_p, -400.0);
    (void)snprintf(exponent, sizeof exponent, "e%.0f\tordinary\t60\t", floor(log10_p));
    ck_assert_ptr_nonnull(strstr(text, exponent));
    ck_assert_ptr_nonnull(
        strstr(text, "\n1\t200\tA\tG\tNA\tNA\t0.5\tNA\tconstant\t60\tNA\tNA\t59\tmonomorphic\n"));
    ck_assert_ptr_nonnull(strstr(text, "\t\"single\"\"ton\"\t"));
    ck_assert_ptr_nonnull(strstr(text, "\n2\t3000000000\t"));
    free(text);
    leave_scratch_folder();
    end_job(&own);
}
END_TEST

START_TEST(every_allocation_may_fail)
{
    fammm_error err;
    job own = start_job((recipe){.effect = 2.0}, 990, (fammm_scan_test)_i,
                        _i == FAMMM_SCAN_SCORE ? "visit" : nullptr);
    if (_i == FAMMM_SCAN_SCORE)
        ASSERT_OK(
            fammm_scan_options_set_text(own.options, FAMMM_SCAN_CONDITION, "2:500:G:A", &err));
    enter_scratch_folder();
    fail_every_allocation(write_scan, &own);
    leave_scratch_folder();
    end_job(&own);
}
END_TEST

void add_tests(TCase *tests)
{
    const int first = FAMMM_SCAN_LRT, end = FAMMM_SCAN_SCORE + 1;
    tcase_add_loop_test(tests, an_untestable_variant_keeps_its_row_and_says_why, first, end);
    tcase_add_loop_test(tests, alleles_are_counted_once_a_person_and_signs_follow_the_effect_allele,
                        first, end);
    tcase_add_test(tests, without_an_intercept_the_dosage_is_taken_as_it_is);
    tcase_add_loop_test(tests, filters_leave_rows_out, 0, 6);
    tcase_add_loop_test(tests, people_without_genotypes_are_dropped_and_the_model_refitted, first,
                        end);
    tcase_add_loop_test(tests, conditioning_adds_a_covariate_from_outside_the_region, 0, 2);
    tcase_add_test(tests, a_modifier_that_the_model_lacks_is_added);
    tcase_add_test(tests, refusals_name_their_cause);
    tcase_add_test(tests, the_table_keeps_text_whole_and_prints_any_p_value);
    tcase_add_loop_test(tests, every_allocation_may_fail, first + 1, end);
}
