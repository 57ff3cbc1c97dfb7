/* A multipoint linkage scan: at each position, test the variance of a term whose matrix is the
 * IBD sharing there. Real matrices come from a program such as Merlin or SOLAR, through
 * fammm_matrix_read(); here sibships inherit a simulated chromosome with one trait locus.
 * Build: cc linkage.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr int SIBS = 5;
static constexpr int PEOPLE = 300 * SIBS;
static constexpr int PAIRS = PEOPLE * (SIBS + 1) / 2;
static constexpr int POSITIONS = 16; /* 10 cM apart */
static constexpr int LOCUS = 6;

static fammm_error err;
static int64_t person[PEOPLE];
static double y[PEOPLE], ones[PEOPLE];
/* Which of each parent's two chromosomes a child has at a position. */
static bool inherited[PEOPLE][2][POSITIONS];

static void check(fammm_status status)
{
    if (status != FAMMM_OK) {
        (void)fprintf(stderr, "linkage: %s\n", err.message);
        exit(1);
    }
}

static bool chance(double p)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) < p * 0x1p53;
}

static void inherit(void)
{
    for (int i = 0; i < PEOPLE; i++) {
        person[i] = i;
        ones[i] = 1.0;
        for (int parent = 0; parent < 2; parent++) {
            bool *strand = inherited[i][parent];
            for (int at = 0; at < POSITIONS; at++)
                strand[at] = at ? strand[at - 1] != chance(0.091) : chance(0.5);
        }
    }
}

/* The share of alleles that are identical by descent at a position, or its mean, A, for -1. */
static void add_sharing(fammm_cov *cov, const char *name, int at)
{
    static int64_t row[PAIRS], column[PAIRS];
    static double value[PAIRS];
    size_t k = 0;
    for (int i = 0; i < PEOPLE; i++) {
        for (int j = i - i % SIBS; j <= i; j++, k++) {
            row[k] = i;
            column[k] = j;
            value[k] = at < 0 ? 0.5 + 0.5 * (i == j)
                              : 0.5 * (inherited[i][0][at] == inherited[j][0][at]) +
                                    0.5 * (inherited[i][1][at] == inherited[j][1][at]);
        }
    }
    fammm_matrix *matrix;
    check(fammm_matrix_from_pairs(PEOPLE, PAIRS, row, column, value, nullptr, &matrix, &err));
    check(fammm_cov_add_term(cov, name, person, matrix, &err));
    fammm_matrix_free(matrix);
}

/* The polygenic model, with a locus unless `at` is -1. */
static fammm_cov *make_cov(int at)
{
    fammm_cov *cov;
    check(fammm_cov_new(PEOPLE, &cov, &err));
    add_sharing(cov, "id.A", -1);
    if (at >= 0)
        add_sharing(cov, "id.IBD", at);
    return cov;
}

static fammm_design *simulate_trait(void)
{
    const double variances[] = {0.25, 0.35, 0.4}; /* polygenic, locus, residual */
    fammm_design *design;
    fammm_sampler *sampler;
    fammm_cov *cov = make_cov(LOCUS);
    check(fammm_design_new(PEOPLE, 1, y, ones, nullptr, &design, &err));
    check(fammm_sampler_new(design, cov, nullptr, variances, &sampler, &err));
    check(fammm_sampler_draw(sampler, 1, 0, y, &err));
    fammm_sampler_free(sampler);
    fammm_cov_free(cov);
    fammm_design_free(design);
    check(fammm_design_new(PEOPLE, 1, y, ones, nullptr, &design, &err));
    return design;
}

static fammm_fit *fit_at(const fammm_design *design, int at)
{
    fammm_cov *cov = make_cov(at);
    fammm_fit *fit;
    check(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_cov_free(cov);
    return fit;
}

int main(void)
{
    inherit();
    fammm_design *design = simulate_trait();
    fammm_fit *null = fit_at(design, -1);
    double highest = 0.0;
    int peak = 0;
    puts(" cM  share    LOD  p");
    for (int at = 0; at < POSITIONS; at++) {
        fammm_fit *full = fit_at(design, at);
        fammm_lrt test;
        check(fammm_fit_compare(null, full, 0, 1, nullptr, &test, &err));
        printf("%3d  %5.2f  %5.2f  %.2g\n", 10 * at, fammm_fit_get(full, FAMMM_SHARE, 1).value,
               test.lod, test.p);
        fammm_fit_free(full);
        if (test.lod > highest) {
            highest = test.lod;
            peak = at;
        }
    }
    printf("The peak is at %d cM, and the locus at %d cM.\n", 10 * peak, 10 * LOCUS);
    fammm_fit_free(null);
    fammm_design_free(design);
    return highest > 3 && abs(peak - LOCUS) <= 1 ? 0 : 1;
}
