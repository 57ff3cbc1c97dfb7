/* The multilevel study of Genetic Analysis Workshop 18, on simulated data of its size: type I error
 * and power of three models, and how far two IGLS iterations get. See doc/studies.md.
 * usage: study-multilevel [--quick] [POWER-TABLE] */
#include "cohort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static constexpr int PEOPLE = 849;
static constexpr int VISITS = 3;
static constexpr int ROWS = PEOPLE * VISITS;
static constexpr int VARIANTS = 169;
static constexpr int WITH_PERMUTED = 2 * VARIANTS;
static constexpr int MODELS = 3;
static constexpr int LEVELS = 11;
static constexpr int PARAMETERS = 4; /* of the multilevel model */
static constexpr int EFFECTS = 5;    /* with the covariates and a variant, which is last */
static constexpr int STEPS = 4;

typedef enum scenario {
    NULL_TRAIT,
    PERMUTED,
    POWER,
    SCENARIOS
} scenario;

#define COVARIATES "age + sex + med + "
#define MULTILEVEL "(1|fam) + (1|gr(id,cov=A)) + (1|id)"
#define ONE_VISIT "(1|fam) + (1|gr(id,cov=A))"
#define NO_KINSHIP "(1|fam) + (1|id)"

static const struct {
    const char *name, *response, *right_side[2];
} ANALYSES[MODELS] = {{"Multilevel", "y", {COVARIATES MULTILEVEL, MULTILEVEL}},
                      {"First visit only", "first", {COVARIATES ONE_VISIT, ONE_VISIT}},
                      {"Ignoring kinship", "y", {COVARIATES NO_KINSHIP, NO_KINSHIP}}};
static const char *const ADJUSTMENTS[] = {"With covariates", "Without covariates"};
static const double ALPHA[LEVELS] = {0.1,  0.05, 0.01, 3e-3, 1e-3, 3e-4,
                                     1e-4, 3e-5, 1e-5, 3e-6, 1e-6};

/* Beyond the covariates, each trait has variance 1. In the second, 13 variants of 0.01 each make
 * up the heritability to 0.317. */
#define EFFECT_VALUES "age = 0.03", "sexM = 0.4", "med = -0.6", "var(fam) = 0.05"
static const char *const NULL_VALUES[] = {EFFECT_VALUES, "var(id.A) = 0.68", "var(id) = 0.07",
                                          "var(residual) = 0.2", nullptr};
static const char *const CAUSAL_VALUES[] = {EFFECT_VALUES, "var(id.A) = 0.187", "var(id) = 0.183",
                                            "var(residual) = 0.45", nullptr};

typedef struct experiment {
    fammm_study *null_study, *causal_study;
    double dosages[WITH_PERMUTED][PEOPLE]; /* the variants, and then their permuted copies */
    bool causal[VARIANTS];
    uint64_t random;
    double tests;
    tally rejected[SCENARIOS][MODELS][2][LEVELS];
    tally loglik_gap[STEPS], variance_gap[STEPS], z_gap[STEPS];
} experiment;

static void read_genotypes(experiment *e)
{
    fammm_genotypes *genotypes;
    check(fammm_study_genotypes(e->causal_study, &genotypes, &err));
    for (size_t v = 0; v < VARIANTS; v++) {
        const fammm_site *site;
        check(fammm_genotypes_next(genotypes, &site, e->dosages[v], &err));
        e->causal[v] = is_causal(e->causal_study, site->marker);
    }
    fammm_genotypes_free(genotypes);
}

/* Give each person's genotypes to somebody at random. */
static void permute_genotypes(experiment *e)
{
    for (size_t i = 0; i < PEOPLE; i++) {
        e->random = e->random * 6364136223846793005U + 1442695040888963407U;
        const size_t j = (size_t)((e->random >> 32) * (i + 1) >> 32);
        for (size_t v = 0; v < VARIANTS; v++) {
            e->dosages[VARIANTS + v][i] = e->dosages[VARIANTS + v][j];
            e->dosages[VARIANTS + v][j] = e->dosages[v][i];
        }
    }
}

/* A new replicate: the covariates, the trait `y`, its value at the first visit, and a variant. */
static fammm_table *draw_replicate(fammm_study *study, const char *const *values,
                                   const double *variant)
{
    static const char *const COPIED[] = {"id", "fam", "sex", "age", "med"};
    static const char *cells[ROWS];
    static double y[ROWS], g[ROWS];
    char name[NAME_ROOM];
    draw_trait(study, (model){.right_side = COVARIATES MULTILEVEL}, values, name);
    fammm_table *table;
    check(fammm_table_new(ROWS, &table, &err));
    for (size_t k = 0; k < sizeof COPIED / sizeof *COPIED; k++) {
        check(fammm_table_get_text(fammm_study_inspect(study).table, COPIED[k], cells, &err));
        check(fammm_table_add_text(table, COPIED[k], cells, &err));
    }
    check(fammm_table_get_numbers(fammm_study_inspect(study).table, name, y, &err));
    check(fammm_table_add_numbers(table, "y", y, &err));
    for (size_t i = 0; i < ROWS; i++) {
        y[i] = i % VISITS ? NAN : y[i];
        g[i] = variant[i / VISITS];
    }
    check(fammm_table_add_numbers(table, "first", y, &err));
    check(fammm_table_add_numbers(table, "g", g, &err));
    return table;
}

/* Each of the first `count` variants gets a refit by ML and a Z test. */
static void test_variants(experiment *e, const fammm_table *table, const char *y, model analysis,
                          size_t count, double *log_p)
{
    const fammm_ids *people =
        fammm_pedigree_inspect(fammm_study_inspect(e->null_study).pedigree).ids;
    fammm_genotypes *genotypes;
    check(fammm_genotypes_from_dosages(PEOPLE, count, e->dosages[0], people, nullptr, &genotypes,
                                       &err));
    fammm_fit *fit = fit_model(e->null_study, table, y, analysis, FAMMM_METHOD_ML);
    fammm_scan *scan = start_scan(fit, genotypes, FAMMM_SCAN_WALD);
    check(fammm_scan_collect(scan, count, nullptr, nullptr, log_p, &err));
    e->tests += (double)fammm_scan_inspect(scan, 0).tested;
    fammm_scan_free(scan);
    fammm_fit_free(fit);
    fammm_genotypes_free(genotypes);
}

/* Of the variants that are `counted`, or of all for NULL. */
static void count_rejections(const double *log_p, const bool *counted, tally rejected[LEVELS])
{
    for (size_t level = 0; level < LEVELS; level++) {
        tally variants = {};
        for (size_t v = 0; v < VARIANTS; v++)
            if (!isnan(log_p[v]) && (!counted || counted[v]))
                tally_add(&variants, log_p[v] < log(ALPHA[level]));
        tally_add(&rejected[level], tally_mean(&variants));
    }
}

/* From ordinary least squares, which is IGLS with an independent residual alone. */
static void watch_igls(experiment *e, const fammm_table *table)
{
    const model m = {.right_side = COVARIATES "g + " MULTILEVEL};
    fammm_fit *fit = fit_model(e->causal_study, table, "y", m, FAMMM_METHOD_ML);
    const double z = fammm_fit_get(fit, FAMMM_FIXED, EFFECTS - 1).value /
                     fammm_fit_get(fit, FAMMM_FIXED, EFFECTS - 1).se;
    fammm_design *design;
    fammm_cov *cov;
    build_model(e->causal_study, table, "y", m, &design, &cov);
    double parameters[PARAMETERS] = {0, 0, 0, 1}, next[PARAMETERS];
    check(fammm_varcomp_step(design, cov, false, parameters, parameters, nullptr, &err));
    for (size_t step = 0; step < STEPS; step++) {
        double beta[EFFECTS], covariance[EFFECTS * EFFECTS], loglik, gap = 0.0;
        check(fammm_gls_solve(design, cov, parameters, beta, covariance, nullptr, nullptr, &err));
        check(fammm_varcomp_step(design, cov, false, parameters, next, &loglik, &err));
        for (size_t k = 0; k < PARAMETERS; k++)
            gap = fmax(gap, fabs(parameters[k] - fammm_fit_get(fit, FAMMM_VARIANCE, k).value));
        tally_add(&e->variance_gap[step], gap);
        tally_add(&e->loglik_gap[step], fabs(fammm_fit_inspect(fit).loglik - loglik));
        tally_add(&e->z_gap[step],
                  fabs(beta[EFFECTS - 1] / sqrt(covariance[EFFECTS * EFFECTS - 1]) - z));
        memcpy(parameters, next, sizeof next);
    }
    fammm_cov_free(cov);
    fammm_design_free(design);
    fammm_fit_free(fit);
}

static void run_replicate(experiment *e)
{
    size_t watched = 0;
    while (!e->causal[watched])
        watched++;
    fammm_table *null = draw_replicate(e->null_study, NULL_VALUES, e->dosages[watched]);
    fammm_table *causal = draw_replicate(e->causal_study, CAUSAL_VALUES, e->dosages[watched]);
    permute_genotypes(e);
    for (size_t m = 0; m < MODELS; m++)
        for (size_t a = 0; a < 2; a++) {
            const model analysis = {.right_side = ANALYSES[m].right_side[a]};
            double log_p[WITH_PERMUTED];
            test_variants(e, null, ANALYSES[m].response, analysis, VARIANTS, log_p);
            count_rejections(log_p, nullptr, e->rejected[NULL_TRAIT][m][a]);
            test_variants(e, causal, ANALYSES[m].response, analysis, WITH_PERMUTED, log_p);
            count_rejections(log_p, e->causal, e->rejected[POWER][m][a]);
            count_rejections(log_p + VARIANTS, nullptr, e->rejected[PERMUTED][m][a]);
        }
    watch_igls(e, causal);
    fammm_table_free(null);
    fammm_table_free(causal);
}

static void print_rates(const experiment *e, scenario which, const char *title)
{
    static const size_t SHOWN[] = {1, 2, 4};
    printf(
        "\n%s\n\n| model | covariates | 0.05 | 0.01 | 0.001 |\n| --- | --- | --- | --- | --- |\n",
        title);
    for (size_t m = 0; m < MODELS; m++)
        for (size_t a = 0; a < 2; a++) {
            printf("| %s | %s |", ANALYSES[m].name, a ? "no" : "yes");
            for (size_t k = 0; k < 3; k++) {
                const tally *t = &e->rejected[which][m][a][SHOWN[k]];
                printf(which == POWER ? " %.3f (%.3f) |" : " %.4f (%.4f) |", tally_mean(t),
                       tally_error(t));
            }
            printf("\n");
        }
}

static void print_igls(const experiment *e)
{
    printf("\nDistance of IGLS from convergence: mean (largest)\n\n"
           "| iterations | log-likelihood | worst variance | Z of a causal variant |\n"
           "| --- | --- | --- | --- |\n");
    for (size_t step = 0; step < STEPS; step++) {
        const tally *gaps[] = {&e->loglik_gap[step], &e->variance_gap[step], &e->z_gap[step]};
        printf("| %zu |", step + 1);
        for (size_t k = 0; k < 3; k++)
            printf(" %.2g (%.2g) |", tally_mean(gaps[k]), gaps[k]->largest);
        printf("\n");
    }
}

/* As `fammm plot power` reads it. */
static void write_power(const experiment *e, fammm_output *output)
{
    static const char HEADER[] = "panel\tmodel\talpha\tpower\tse\n";
    check(fammm_output_write(output, HEADER, strlen(HEADER), &err));
    for (size_t a = 0; a < 2; a++)
        for (size_t m = 0; m < MODELS; m++)
            for (size_t level = 0; level < LEVELS; level++) {
                const tally *t = &e->rejected[POWER][m][a][level];
                char row[200];
                (void)snprintf(row, sizeof row, "%s\t%s\t%g\t%.4f\t%.4f\n", ADJUSTMENTS[a],
                               ANALYSES[m].name, ALPHA[level], tally_mean(t), tally_error(t));
                check(fammm_output_write(output, row, strlen(row), &err));
            }
    check(fammm_output_commit(1, &output, &err));
}

static void check_results(const experiment *e)
{
    for (scenario s = NULL_TRAIT; s <= PERMUTED; s++) {
        const tally *t = &e->rejected[s][0][0][1];
        expect(fabs(tally_mean(t) - 0.05) < 4 * sqrt(0.05 * 0.95 / VARIANTS / t->count) + 0.003,
               "the multilevel model to hold its level");
    }
    expect(tally_mean(&e->rejected[NULL_TRAIT][2][0][1]) > 0.08, "inflation without kinship");
    expect(tally_mean(&e->rejected[POWER][0][0][2]) > tally_mean(&e->rejected[POWER][1][0][2]),
           "three visits to give more power than one");
    for (size_t step = 1; step < STEPS; step++)
        expect(tally_mean(&e->loglik_gap[step]) < tally_mean(&e->loglik_gap[step - 1]) / 5,
               "each IGLS step to close most of the gap to the fit's maximum");
}

int main(int argc, char **argv)
{
    const bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    const char *path = argc > 1 + quick ? argv[1 + quick] : nullptr;
    if (argc > 2 + quick || (path && *path == '-')) {
        (void)fputs("usage: study-multilevel [--quick] [POWER-TABLE]\n", stderr);
        return 2;
    }
#ifdef __GLIBC__
    /* Otherwise each short scan's memory goes back to the system, and is faulted in again. */
    (void)mallopt(M_MMAP_THRESHOLD, 32 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
    fammm_output *output = nullptr;
    if (path)
        check(fammm_output_open(path, &output, &err));
    cohort shape = {PEOPLE, 20, 21, VISITS, VARIANTS, 0, 0.01, .seed = 1};
    static experiment e = {.random = 1};
    e.null_study = simulate_cohort(&shape);
    shape.causal = 13;
    e.causal_study = simulate_cohort(&shape);
    read_genotypes(&e);
    const int replicates = quick ? 6 : 200;
    for (int r = 0; r < replicates; r++)
        run_replicate(&e);

    printf("%d people, %zu families, %d visits, %d variants, %d replicates. Rates have their\n"
           "standard errors in brackets.\n",
           PEOPLE, shape.families, VISITS, VARIANTS, replicates);
    print_rates(&e, NULL_TRAIT, "Type I error: a null trait of heritability 0.68");
    print_rates(&e, PERMUTED, "Type I error: permuted genotypes");
    print_rates(&e, POWER, "Power: a trait of heritability 0.317");
    print_igls(&e);
    printf("\n| timing | CPU seconds |\n| --- | --- |\n"
           "| multilevel: the whole experiment, %.0f tests | %.3g |\n",
           e.tests, cpu_seconds());
    if (output)
        write_power(&e, output);
    fammm_output_free(output);
    check_results(&e);
    fammm_study_free(e.null_study);
    fammm_study_free(e.causal_study);
    return EXIT_SUCCESS;
}
