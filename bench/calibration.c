/* Not a timing: the type I error of the variant and set tests, and the bias of the genetic
 * variance.
 *
 *   calibration [variants|sets|variance|all [SEED [SCALE]]]
 *
 * SCALE multiplies the number of traits drawn. It prints Markdown tables, and fails if a figure is
 * above its limit by more than two standard errors of the simulation. */
#include "timing.h"

#include <fammm/fammm.h>
#include <string.h>

static constexpr int TRAITS = 100;
static constexpr int POOL = 10000; /* variants of each band, tested against every trait */
static constexpr int SETS = 1000;
static constexpr int SET_POOL = 12000;
static constexpr int BANDS = 3;
static constexpr int LEVELS = 3;
static constexpr int SET_TESTS = 4;
static constexpr int STUDIES = 200;

static const double LEVEL[LEVELS] = {1e-2, 1e-3, 1e-4}, LIMIT[LEVELS] = {1.2, 1.2, 1.5};

typedef struct scenario {
    const char *name;
    fammm_family family;
    int visits;
    const char *intercept;
} scenario;

static const scenario SCENARIOS[] = {
    {"binary, 1 visit", FAMMM_BINOMIAL, 1, "(Intercept) = -3.95"},
    {"binary, 1 visit", FAMMM_BINOMIAL, 1, "(Intercept) = -1.2"},
    {"binary, 3 visits", FAMMM_BINOMIAL, 3, "(Intercept) = -4.35"},
    {"binary, 3 visits", FAMMM_BINOMIAL, 3, "(Intercept) = -1.3"},
    {"counts, 1 visit", FAMMM_POISSON, 1, "(Intercept) = -2"},
    {"counts, 3 visits", FAMMM_POISSON, 3, "(Intercept) = -2"},
    {"Gaussian, 3 visits", FAMMM_GAUSSIAN, 3, "(Intercept) = 0"},
};
static constexpr int N_SCENARIOS = sizeof SCENARIOS / sizeof *SCENARIOS;

/* Variants dropped from founders with those frequencies, kept if their count is in range. */
typedef struct band {
    const char *name;
    double least_frequency, most_frequency, least_count, most_count;
} band;

static const band BAND[BANDS] = {{"5 to 10", 0.001, 0.003, 5, 10},
                                 {"11 to 60", 0.003, 0.012, 11, 60},
                                 {"over 60", 0.015, 0.3, 61, INFINITY}};
static const band RARE = {"rare", 0.0003, 0.01, 1, INFINITY};

typedef struct tally {
    double tests, rejected[LEVELS];
} tally;

static bool is_calibrated = true;

static fammm_study_options *study_options(double families, double size, int visits)
{
    fammm_error err;
    fammm_study_options *options;
    OR_EXIT(fammm_study_options_new(&options, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_FAMILIES, families, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_FAMILY_SIZE, size, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_VISITS, visits, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_DROPOUT, 0.1, &err));
    return options;
}

/* Consumes the options. */
static fammm_study *make_study(const fammm_pedigree *pedigree, fammm_study_options *options,
                               uint64_t seed)
{
    fammm_error err;
    fammm_study *study;
    OR_EXIT(fammm_study_new(pedigree, options, seed, &study, &err));
    fammm_study_options_free(options);
    return study;
}

static void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        exit(EXIT_FAILURE);
    return block;
}

typedef struct pool {
    uint8_t *calls;
    fammm_genotypes *genotypes;
} pool;

static pool make_pool(const fammm_pedigree *pedigree, const band *wanted, size_t count,
                      uint64_t seed)
{
    fammm_error err;
    fammm_study_options *options = study_options(1, 1, 1);
    OR_EXIT(
        fammm_study_options_set_number(options, FAMMM_STUDY_VARIANTS, 50.0 * (double)count, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_MIN_FREQUENCY,
                                           wanted->least_frequency, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_MAX_FREQUENCY,
                                           wanted->most_frequency, &err));
    fammm_study *study = make_study(pedigree, options, seed);
    fammm_genotypes *source;
    OR_EXIT(fammm_study_genotypes(study, &source, &err));

    const size_t n = fammm_pedigree_inspect(pedigree).n_members, bytes = (n + 3) / 4;
    double *dosage = allocate(n, sizeof *dosage);
    pool made = {allocate(count, bytes), nullptr};
    for (size_t kept = 0; kept < count;) {
        const fammm_site *site;
        double copies = 0;
        OR_EXIT(fammm_genotypes_next(source, &site, dosage, &err));
        if (!site)
            exit(EXIT_FAILURE);
        for (size_t i = 0; i < n; i++)
            copies += dosage[i];
        if (copies < wanted->least_count || copies > wanted->most_count)
            continue;
        for (size_t i = 0; i < n; i++)
            made.calls[kept * bytes + i / 4] |=
                (uint8_t)((dosage[i] > 1 ? 0U : 3U - (unsigned)dosage[i]) << (i % 4 * 2));
        kept++;
    }
    OR_EXIT(fammm_genotypes_from_packed(n, count, made.calls, fammm_pedigree_inspect(pedigree).ids,
                                        nullptr, &made.genotypes, &err));
    free(dosage);
    fammm_genotypes_free(source);
    fammm_study_free(study);
    return made;
}

static void free_pool(pool *made)
{
    fammm_genotypes_free(made->genotypes);
    free(made->calls);
}

/* Draw trait number `index` from the model, and add its mean to `total`. */
static void draw_trait(fammm_study *study, fammm_family family, const char *model, size_t count,
                       const char *const *values, int index, double *total, fammm_design **design,
                       fammm_cov **cov)
{
    fammm_error err;
    fammm_formula_options *options;
    char name[32], formula[256];
    (void)snprintf(name, sizeof name, "y%d", index);
    (void)snprintf(formula, sizeof formula, "%s ~ %s", name, model);
    OR_EXIT(fammm_formula_options_new(&options, &err));
    fammm_formula_options_set_family(options, family);
    fammm_formula_options_set_pedigree(options, fammm_study_inspect(study).pedigree);
    OR_EXIT(fammm_study_add_trait(study, formula, options, count, values, &err));
    OR_EXIT(
        fammm_formula_build(fammm_study_inspect(study).table, formula, options, design, cov, &err));
    fammm_formula_options_free(options);

    const size_t n = fammm_design_inspect(*design).rows;
    double *y = allocate(n, sizeof *y);
    OR_EXIT(fammm_table_get_numbers(fammm_study_inspect(study).table, name, y, &err));
    for (size_t i = 0; i < n; i++)
        *total += y[i] / (double)n;
    free(y);
}

/* NULL if the fit fails, which is reported. */
static fammm_fit *fit_by(const fammm_design *design, const fammm_cov *cov, fammm_method method)
{
    fammm_error err;
    fammm_fit_options *options;
    fammm_fit *fit;
    OR_EXIT(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    if (fammm_fit_new(design, cov, options, &fit, &err) != FAMMM_OK)
        (void)fprintf(stderr, "a fit is left out: %s\n", err.message);
    fammm_fit_options_free(options);
    return fit;
}

static fammm_fit *fit_null_trait(fammm_study *study, const scenario *setting, int index,
                                 double *total)
{
    const bool is_count = setting->family == FAMMM_POISSON, repeats = setting->visits > 1;
    const char *const values[] = {setting->intercept, "scale(age) = 0.5", "sexM = 0.3",
                                  is_count ? "var(id.A) = 0.5" : "var(id.A) = 2",
                                  is_count ? "var(id) = 0.3" : "var(id) = 1"};
    fammm_design *design;
    fammm_cov *cov;
    draw_trait(study, setting->family,
               repeats ? "scale(age) + sex + (1 | gr(id, cov = A)) + (1 | id)"
                       : "scale(age) + sex + (1 | gr(id, cov = A))",
               4 + repeats, values, index, total, &design, &cov);
    fammm_fit *fit = fit_by(design, cov, FAMMM_METHOD_DEFAULT);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return fit;
}

static void count_test(tally *t, double log_p)
{
    t->tests += !isnan(log_p);
    for (int k = 0; log_p < -4.0 && k < LEVELS; k++)
        t->rejected[k] += log_p < log(LEVEL[k]);
}

static int count_variant(const fammm_scan_result *result, void *counts)
{
    count_test(counts, result->log_p);
    return 0;
}

static int count_set(const fammm_set_result *result, void *counts)
{
    const double log_p[SET_TESTS] = {result->log_p_burden, result->log_p_skat, result->log_p_skato,
                                     result->log_p_acat};
    for (int k = 0; k < SET_TESTS; k++)
        count_test((tally *)counts + k, log_p[k]);
    return 0;
}

static void print_row(const scenario *setting, double mean, const char *what, const tally *t,
                      int levels)
{
    printf("| %s | %.2f | %s | %.0f |", setting->name, mean, what, t->tests);
    for (int k = 0; k < levels; k++) {
        const double expected = t->tests * LEVEL[k], most = LIMIT[k] * expected;
        printf(" %.2f%s |", t->rejected[k] / expected, t->rejected[k] > most ? " (over)" : "");
        is_calibrated &= t->rejected[k] <= most + 2 * sqrt(most);
    }
    printf("\n");
    (void)fflush(stdout);
}

/* Each trait is fitted once, and then tested until `traits` of them have been. */
static void calibrate_variants(const fammm_pedigree *pedigree, uint64_t seed, int traits)
{
    fammm_error err;
    pool pools[BANDS];
    for (int b = 0; b < BANDS; b++)
        pools[b] = make_pool(pedigree, &BAND[b], POOL, seed + 100 + b);
    puts("| trait | mean | minor alleles | tests | 1e-2 | 1e-3 | 1e-4 |\n| --- | --- | --- | --- | "
         "--- | --- | --- |");
    for (const scenario *setting = SCENARIOS; setting->family != FAMMM_GAUSSIAN; setting++) {
        fammm_study *study = make_study(pedigree, study_options(1, 1, setting->visits),
                                        seed + (uint64_t)(setting - SCENARIOS));
        tally counts[BANDS] = {};
        double total = 0;
        int drawn = 0;
        for (int done = 0; done < traits && drawn < 2 * traits; drawn++) {
            fammm_fit *fit = fit_null_trait(study, setting, drawn, &total);
            for (int b = 0; fit && b < BANDS; b++) {
                fammm_scan *scan;
                OR_EXIT(fammm_scan_new(fit, pools[b].genotypes, nullptr, &scan, &err));
                OR_EXIT(fammm_scan_run(scan, count_variant, &counts[b], &err));
                fammm_scan_free(scan);
            }
            done += fit != nullptr;
            fammm_fit_free(fit);
        }
        for (int b = 0; b < BANDS; b++)
            print_row(setting, total / drawn, BAND[b].name, &counts[b], LEVELS);
        fammm_study_free(study);
    }
    for (int b = 0; b < BANDS; b++)
        free_pool(&pools[b]);
}

/* Of 3 to 20 variants each. */
static fammm_sets *make_sets(void)
{
    fammm_error err;
    fammm_sets *sets;
    OR_EXIT(fammm_sets_new(&sets, &err));
    for (int s = 0, next = 1; s < SETS; s++)
        for (int j = 0; j < 3 + s % 18; j++) {
            char set[16], marker[16];
            (void)snprintf(set, sizeof set, "%d", s);
            (void)snprintf(marker, sizeof marker, "%d", next++);
            OR_EXIT(fammm_sets_add_marker(sets, set, marker, NAN, &err));
        }
    return sets;
}

static void calibrate_sets(const fammm_pedigree *pedigree, uint64_t seed, int traits)
{
    static const char *const NAMES[SET_TESTS] = {"burden", "SKAT", "SKAT-O", "ACAT"};
    fammm_error err;
    pool variants = make_pool(pedigree, &RARE, SET_POOL, seed + 200);
    fammm_sets *sets = make_sets();
    puts("| trait | mean | test | sets | 1e-2 | 1e-3 |\n| --- | --- | --- | --- | --- | --- |");
    for (const scenario *setting = SCENARIOS; setting < SCENARIOS + N_SCENARIOS; setting++) {
        fammm_study *study = make_study(pedigree, study_options(1, 1, setting->visits),
                                        seed + 50 + (uint64_t)(setting - SCENARIOS));
        tally counts[SET_TESTS] = {};
        double total = 0;
        int drawn = 0;
        for (int done = 0; done < traits && drawn < 2 * traits; drawn++) {
            fammm_fit *fit = fit_null_trait(study, setting, drawn, &total);
            fammm_scan *scan;
            if (!fit)
                continue;
            OR_EXIT(fammm_scan_from_sets(fit, variants.genotypes, sets, nullptr, &scan, &err));
            OR_EXIT(fammm_scan_run_sets(scan, count_set, counts, &err));
            fammm_scan_free(scan);
            fammm_fit_free(fit);
            done++;
        }
        for (int k = 0; k < SET_TESTS; k++)
            print_row(setting, total / drawn, NAMES[k], &counts[k], 2);
        fammm_study_free(study);
    }
    fammm_sets_free(sets);
    free_pool(&variants);
}

/* Each study has 400 families of six, with one 0/1 record for each person. */
static void calibrate_variance(uint64_t seed, int studies)
{
    puts("| genetic variance | cases | studies | mean by EP | mean by Laplace |\n| --- | --- | --- "
         "| --- | --- |");
    for (int truth = 1; truth <= 3; truth += 2) {
        const char *const values[] = {"(Intercept) = -1.2", "scale(age) = 0.5",
                                      truth == 1 ? "var(id.A) = 1" : "var(id.A) = 3"};
        double total = 0, sum[2] = {}, fits[2] = {};
        for (int s = 0; s < studies; s++) {
            fammm_study *study = make_study(nullptr, study_options(400, 6, 1),
                                            1000 * seed + (uint64_t)(truth * studies + s));
            fammm_design *design;
            fammm_cov *cov;
            draw_trait(study, FAMMM_BINOMIAL, "scale(age) + (1 | gr(id, cov = A))", 3, values, 0,
                       &total, &design, &cov);
            for (int k = 0; k < 2; k++) {
                fammm_fit *fit = fit_by(design, cov, k ? FAMMM_METHOD_LAPLACE : FAMMM_METHOD_EP);
                sum[k] += fit ? fammm_fit_get(fit, FAMMM_VARIANCE, 0).value : 0;
                fits[k] += fit != nullptr;
                fammm_fit_free(fit);
            }
            fammm_design_free(design);
            fammm_cov_free(cov);
            fammm_study_free(study);
        }
        printf("| %d | %.2f | %.0f | %.2f | %.2f |\n", truth, total / studies, fits[0],
               sum[0] / fits[0], sum[1] / fits[1]);
        is_calibrated &= fabs(sum[0] / fits[0] / truth - 1) < 0.1;
    }
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "all";
    const uint64_t seed = 1000 * (argc > 2 ? strtoull(argv[2], nullptr, 10) : 1);
    const double scale = argc > 3 ? strtod(argv[3], nullptr) : 1;
    const bool all = strcmp(part, "all") == 0, variants = all || strcmp(part, "variants") == 0;
    const bool sets = all || strcmp(part, "sets") == 0,
               variance = all || strcmp(part, "variance") == 0;
    if (!(variants || sets || variance) || !(scale >= 0.01 && scale <= 100)) {
        (void)fputs("usage: calibration [variants|sets|variance|all [SEED [SCALE]]]\n", stderr);
        return 2;
    }
    fammm_study *families = make_study(nullptr, study_options(200, 10, 1), seed);
    if (variants)
        calibrate_variants(fammm_study_inspect(families).pedigree, seed,
                           (int)lround(scale * TRAITS));
    if (sets)
        calibrate_sets(fammm_study_inspect(families).pedigree, seed, (int)lround(scale * TRAITS));
    if (variance)
        calibrate_variance(seed, (int)lround(scale * STUDIES));
    fammm_study_free(families);
    return is_calibrated ? EXIT_SUCCESS : EXIT_FAILURE;
}
