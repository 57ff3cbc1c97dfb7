/* The analyses of the lme4qtl paper, on simulated data of the size of GAIT2: heritability, the
 * restricted LRT, a scan, the sex-specific model, and a matrix that fills in. See doc/studies.md.
 * usage: study-lme4qtl [--quick] */
#include "cohort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int PEOPLE = 903;
static constexpr int FAMILIES = 35;
static constexpr int SHARES = 3;
static constexpr int FILLS = 6;
static constexpr double HERITABILITY = 0.56;

#define MEAN "age + sex + "
static const model POLYGENIC = {.right_side = MEAN "(1|gr(id,cov=A)) + (1|hhid)"};
static const model HOUSEHOLD = {.right_side = MEAN "(1|hhid)"};
#define EFFECT_VALUES "age = 0.02", "sexM = 0.3"
static const char *const TRUTH[] = {EFFECT_VALUES, "var(id.A) = 0.56", "var(hhid) = 0.08",
                                    "var(residual) = 0.36", nullptr};

typedef struct experiment {
    cohort shape;
    fammm_study *study;
    int replicates;
    double fit_seconds, interval_seconds, scan_seconds[2];
    double filled[FILLS], fill_seconds[FILLS][2];
} experiment;

static fammm_fit *fit_reml(const fammm_study *study, const char *y, model m)
{
    return fit_model(study, fammm_study_inspect(study).table, y, m, FAMMM_METHOD_REML);
}

static fammm_lrt test_against(const fammm_study *study, const char *y, const fammm_fit *full,
                              model null_model, size_t simulations)
{
    fammm_lrt test;
    fammm_fit *null = fit_reml(study, y, null_model);
    check(fammm_fit_compare(null, full, simulations, 1, nullptr, &test, &err));
    fammm_fit_free(null);
    return test;
}

/* Within four standard errors of the rate that theory gives. */
static bool is_near(const tally *t, double rate)
{
    return fabs(tally_mean(t) - rate) <= 4 * sqrt(rate * (1 - rate) / t->count);
}

static void estimate_heritability(experiment *e)
{
    tally estimates = {}, widths = {}, profile = {}, wald = {};
    printf("\nHeritability, truly %.2f\n\n", HERITABILITY);
    for (int r = 0; r < e->replicates; r++) {
        char y[NAME_ROOM];
        double lower[SHARES], upper[SHARES];
        draw_trait(e->study, POLYGENIC, TRUTH, y);
        const double start = cpu_seconds();
        fammm_fit *fit = fit_reml(e->study, y, POLYGENIC);
        const double fitted = cpu_seconds();
        check(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, lower, upper, &err));
        e->fit_seconds += (fitted - start) / e->replicates;
        e->interval_seconds += (cpu_seconds() - fitted) / e->replicates;
        const double estimate = fammm_fit_get(fit, FAMMM_SHARE, 0).value;
        if (r == 0)
            printf("First replicate: %.3f, 95%% profile interval %.3f to %.3f.\n", estimate,
                   lower[0], upper[0]);
        tally_add(&estimates, estimate);
        tally_add(&widths, upper[0] - lower[0]);
        tally_add(&profile, lower[0] <= HERITABILITY && HERITABILITY <= upper[0]);
        tally_add(&wald,
                  fabs(estimate - HERITABILITY) <= 1.96 * fammm_fit_get(fit, FAMMM_SHARE, 0).se);
        fammm_fit_free(fit);
    }
    printf("%d replicates: mean %.4f (%.4f), standard deviation %.3f, mean width %.3f.\n"
           "Coverage: profile %.3f (%.3f), Wald %.3f (%.3f).\n",
           e->replicates, tally_mean(&estimates), tally_error(&estimates),
           tally_deviation(&estimates), tally_mean(&widths), tally_mean(&profile),
           tally_error(&profile), tally_mean(&wald), tally_error(&wald));
    expect(is_near(&profile, 0.95), "profile intervals to cover the truth");
    expect(fabs(tally_mean(&estimates) - HERITABILITY) < 4 * tally_error(&estimates),
           "an unbiased heritability");
}

static void print_test(const experiment *e, const char *y, const char *title, model full_model,
                       model null_model, int simulations)
{
    fammm_fit *fit = fit_reml(e->study, y, full_model);
    const fammm_lrt test = test_against(e->study, y, fit, null_model, (size_t)simulations);
    printf("| %s | %.1f | %s | %zu | %.2g |\n", title, test.statistic, test.reference_name,
           test.simulations, test.p);
    expect(test.p < 0.05, "the heritability to be significant");
    fammm_fit_free(fit);
}

static void test_heritability(const experiment *e)
{
    static const char *const NO_GENES[] = {EFFECT_VALUES, "var(hhid) = 0.08",
                                           "var(residual) = 0.92", nullptr};
    char y[NAME_ROOM];
    printf("\nRestricted likelihood-ratio test of no genetic variance\n\n"
           "| other term | statistic | null distribution | draws | p |\n"
           "| --- | --- | --- | --- | --- |\n");
    draw_trait(e->study, POLYGENIC, TRUTH, y);
    print_test(e, y, "households", POLYGENIC, HOUSEHOLD, 0);
    print_test(e, y, "households", POLYGENIC, HOUSEHOLD, e->replicates);
    print_test(e, y, "none", (model){.right_side = MEAN "(1|gr(id,cov=A))"},
               (model){.right_side = MEAN "1"}, 10 * e->replicates);
    tally rejected = {}, zero = {};
    for (int r = 0; r < e->replicates; r++) {
        draw_trait(e->study, HOUSEHOLD, NO_GENES, y);
        fammm_fit *fit = fit_reml(e->study, y, POLYGENIC);
        tally_add(&rejected, test_against(e->study, y, fit, HOUSEHOLD, 0).p < 0.05);
        tally_add(&zero, fammm_fit_get(fit, FAMMM_VARIANCE, 0).state == FAMMM_STATE_BOUNDARY);
        fammm_fit_free(fit);
    }
    printf(
        "\nWithout genetic variance: %.3f (%.3f) rejected at 0.05; %.3f (%.3f) estimated as 0.\n",
        tally_mean(&rejected), tally_error(&rejected), tally_mean(&zero), tally_error(&zero));
    expect(is_near(&rejected, 0.05), "the restricted test to hold its level");
}

typedef struct findings {
    const fammm_study *study;
    fammm_overview *overview;
    size_t true_hits, false_hits;
} findings;

static int take_result(const fammm_scan_result *result, void *user)
{
    findings *found = user;
    check(fammm_overview_add(found->overview, nullptr, NAN, result->log_p, &err));
    if (result->log_p < log(5e-8))
        ++*(is_causal(found->study, result->marker) ? &found->true_hits : &found->false_hits);
    return 0;
}

/* Three variants of 0.05 each are part of the heritability. */
static void scan_genome(experiment *e)
{
    static const char *const REST[] = {EFFECT_VALUES, "var(id.A) = 0.41", "var(hhid) = 0.08",
                                       "var(residual) = 0.36", nullptr};
    cohort shape = e->shape;
    shape.causal = 3;
    fammm_study *study = simulate_cohort(&shape);
    char y[NAME_ROOM];
    draw_trait(study, POLYGENIC, REST, y);
    fammm_fit *fit = fit_reml(study, y, POLYGENIC);
    fammm_genotypes *genotypes;
    check(fammm_study_genotypes(study, &genotypes, &err));
    printf("\nA scan of %zu variants, %zu of them causal\n\n"
           "| test | tested | inflation | smallest p | causal below 5e-8 | others below 5e-8 |\n"
           "| --- | --- | --- | --- | --- | --- |\n",
           shape.variants, shape.causal);
    for (size_t two_step = 0; two_step < 2; two_step++) {
        findings found = {.study = study};
        check(fammm_overview_new(nullptr, nullptr, &found.overview, &err));
        const double start = cpu_seconds();
        fammm_scan *scan = start_scan(fit, genotypes, two_step ? FAMMM_SCAN_SCORE : FAMMM_SCAN_LRT);
        check(fammm_scan_run(scan, take_result, &found, &err));
        e->scan_seconds[two_step] = cpu_seconds() - start;
        fammm_qq_point top;
        expect(fammm_overview_qq(found.overview, FAMMM_BAND_ALL, 1, &top) == 1, "some p-value");
        const double inflation = fammm_overview_inspect(found.overview, FAMMM_BAND_ALL).inflation;
        printf("| %s | %zu | %.3f | %.1e | %zu | %zu |\n",
               two_step ? "two-step (score)" : "likelihood ratio",
               fammm_overview_inspect(found.overview, FAMMM_BAND_ALL).count, inflation,
               pow(10, -top.observed), found.true_hits, found.false_hits);
        expect(fabs(inflation - 1) < 0.12 && found.true_hits, "hits, and no inflation");
        fammm_scan_free(scan);
        fammm_overview_free(found.overview);
    }
    fammm_genotypes_free(genotypes);
    fammm_fit_free(fit);
    fammm_study_free(study);
}

static void compare_sexes(const experiment *e)
{
    static const char *const NULLS[] = {"cor(id.A,sexF,sexM) = 1",
                                        "var(id.A,sexF) = var(id.A,sexM)"};
    static const char *const TRUTHS[][3] = {
        {"var(id.A,sexF) = 0.56", "var(id.A,sexM) = 0.56", "cor(id.A,sexF,sexM) = 1"},
        {"var(id.A,sexF) = 0.56", "var(id.A,sexM) = 0.56", "cor(id.A,sexF,sexM) = 0.5"},
        {"var(id.A,sexF) = 0.8", "var(id.A,sexM) = 0.32", "cor(id.A,sexF,sexM) = 1"}};
    const model by_sex = {.right_side = MEAN "(0 + sex|gr(id,cov=A))", .residual = "diag(0 + sex)"};
    const int replicates = e->replicates / 2;
    printf("\nThe sex-specific model: rejections at 0.05 in %d replicates\n\n"
           "| true genetic variances; correlation | correlation 1 | equal variances |\n"
           "| --- | --- | --- |\n",
           replicates);
    for (size_t s = 0; s < sizeof TRUTHS / sizeof *TRUTHS; s++) {
        const char *const *t = TRUTHS[s];
        const char *const values[] = {EFFECT_VALUES,
                                      t[0],
                                      t[1],
                                      t[2],
                                      "var(residual,sexF) = 0.44",
                                      "var(residual,sexM) = 0.44",
                                      nullptr};
        tally rejected[2] = {};
        for (int r = 0; r < replicates; r++) {
            char y[NAME_ROOM];
            draw_trait(e->study, by_sex, values, y);
            fammm_fit *fit = fit_reml(e->study, y, by_sex);
            for (size_t k = 0; k < 2; k++) {
                model null = by_sex;
                null.constraint = NULLS[k];
                tally_add(&rejected[k], test_against(e->study, y, fit, null, 0).p < 0.05);
            }
            fammm_fit_free(fit);
        }
        printf("|%s,%s;%s | %.3f (%.3f) | %.3f (%.3f) |\n", strrchr(t[0], ' '), strrchr(t[1], ' '),
               strrchr(t[2], ' '), tally_mean(&rejected[0]), tally_error(&rejected[0]),
               tally_mean(&rejected[1]), tally_error(&rejected[1]));
        expect((s == 1 || is_near(&rejected[0], 0.05)) && (s == 2 || is_near(&rejected[1], 0.05)),
               "both constrained tests to hold their level");
    }
}

static int store_entry(size_t row, size_t column, double value, void *user)
{
    double *dense = user;
    dense[row + PEOPLE * column] = dense[column + PEOPLE * row] = value;
    return 0;
}

/* A, plus a little relatedness within each of so many groups of whole families; none for 0. */
static fammm_matrix *fill_in(const experiment *e, size_t groups, double *filled)
{
    static const char *family[PEOPLE];
    static size_t group[PEOPLE];
    const fammm_pedigree *pedigree = fammm_study_inspect(e->study).pedigree;
    double *dense = allocate((size_t)PEOPLE * PEOPLE, sizeof *dense);
    fammm_matrix *matrix;
    check(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &matrix, &err));
    check(fammm_matrix_walk(matrix, 0, nullptr, store_entry, dense, &err));
    fammm_matrix_free(matrix);
    check(fammm_table_get_text(fammm_study_inspect(e->study).table, "fam", family, &err));
    for (size_t i = 0; i < PEOPLE; i++)
        group[i] = i && strcmp(family[i], family[i - 1]) == 0 ? group[i - 1] : i * groups / PEOPLE;
    for (size_t k = 0; k < (size_t)PEOPLE * PEOPLE; k++) {
        dense[k] += groups && group[k % PEOPLE] == group[k / PEOPLE] ? 0.01 : 0.0;
        *filled += (dense[k] != 0) / ((double)PEOPLE * PEOPLE);
    }
    check(fammm_matrix_from_dense(PEOPLE, dense, fammm_pedigree_inspect(pedigree).ids, &matrix,
                                  &err));
    free(dense);
    return matrix;
}

static void time_filling(experiment *e, size_t fills)
{
    static const size_t GROUPS[FILLS] = {0, 10, 5, 3, 2, 1};
    static const char *const MODELS[] = {MEAN "(1|gr(id,cov=K))",
                                         MEAN "(1|gr(id,cov=K)) + (1|hhid)"};
    char y[NAME_ROOM];
    draw_trait(e->study, POLYGENIC, TRUTH, y);
    for (size_t f = 0; f < fills; f++) {
        fammm_matrix *matrix = fill_in(e, GROUPS[f], &e->filled[f]);
        for (size_t m = 0; m < 2; m++) {
            const double start = cpu_seconds();
            fammm_fit_free(
                fit_reml(e->study, y, (model){.right_side = MODELS[m], .matrix = matrix}));
            e->fill_seconds[f][m] = cpu_seconds() - start;
        }
        fammm_matrix_free(matrix);
    }
}

static void print_timings(const experiment *e, size_t fills)
{
    printf("\n| timing | CPU seconds |\n| --- | --- |\n"
           "| lme4qtl: one fit | %.2g |\n"
           "| lme4qtl: profile intervals of three shares | %.2g |\n"
           "| lme4qtl: likelihood-ratio scan, with simulating the genotypes | %.2g |\n"
           "| lme4qtl: two-step scan, with simulating the genotypes | %.2g |\n",
           e->fit_seconds, e->interval_seconds, e->scan_seconds[0], e->scan_seconds[1]);
    for (size_t f = 0; f < fills; f++)
        printf("| lme4qtl: fit with %.0f%% of the matrix filled; also with households | %.2g; %.2g "
               "|\n",
               100 * e->filled[f], e->fill_seconds[f][0], e->fill_seconds[f][1]);
    printf("| lme4qtl: the whole experiment | %.3g |\n", cpu_seconds());
}

int main(int argc, char **argv)
{
    const bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    if (argc > 1 + quick) {
        (void)fputs("usage: study-lme4qtl [--quick]\n", stderr);
        return 2;
    }
    experiment e = {.shape = {PEOPLE, FAMILIES, 10, 1, quick ? 10000 : 263764, 0, 0.05, .seed = 1},
                    .replicates = quick ? 24 : 1000};
    const size_t fills = quick ? 3 : FILLS;
    e.study = simulate_cohort(&e.shape);
    printf("%d people in %d families. Standard errors are in brackets.\n", PEOPLE, FAMILIES);
    estimate_heritability(&e);
    test_heritability(&e);
    scan_genome(&e);
    compare_sexes(&e);
    time_filling(&e, fills);
    print_timings(&e, fills);
    fammm_study_free(e.study);
    return EXIT_SUCCESS;
}
