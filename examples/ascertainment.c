/* Families recruited through an extreme member give biased estimates, unless the likelihood is
 * conditional on that member's value. Each study here takes the families whose eldest child is in
 * the top 5% of a trait with a mean of 0 and a heritability of 0.5.
 * Build: cc ascertainment.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr int SIZE = 5; /* father, mother and three children */
static constexpr int ELDEST = 2;
static constexpr int PEOPLE = 200 * SIZE;
static constexpr int STUDIES = 100;

static fammm_error err;
static double ones[PEOPLE];

static void check(fammm_status status)
{
    if (status != FAMMM_OK) {
        (void)fprintf(stderr, "ascertainment: %s\n", err.message);
        exit(1);
    }
}

/* The polygenic model of the first n people. */
static fammm_cov *make_cov(size_t n)
{
    static int64_t person[PEOPLE], father[PEOPLE], mother[PEOPLE];
    for (int i = 0; i < PEOPLE; i++) {
        person[i] = i;
        father[i] = i % SIZE < ELDEST ? FAMMM_NO_PARENT : i - i % SIZE;
        mother[i] = i % SIZE < ELDEST ? FAMMM_NO_PARENT : father[i] + 1;
    }
    fammm_pedigree *pedigree;
    fammm_matrix *a;
    fammm_cov *cov;
    check(fammm_pedigree_new(n, father, mother, nullptr, nullptr, nullptr, &pedigree, &err));
    check(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &a, &err));
    check(fammm_cov_new(n, &cov, &err));
    check(fammm_cov_add_term(cov, "id.A", person, a, &err));
    fammm_matrix_free(a);
    fammm_pedigree_free(pedigree);
    return cov;
}

/* Each draw is one family of the population. */
static fammm_sampler *make_population(void)
{
    fammm_cov *cov = make_cov(SIZE);
    fammm_design *design;
    fammm_sampler *population;
    check(fammm_design_new(SIZE, 1, ones, ones, nullptr, &design, &err));
    check(fammm_sampler_new(design, cov, nullptr, (double[]){0.5, 0.5}, &population, &err));
    fammm_design_free(design);
    fammm_cov_free(cov);
    return population;
}

static fammm_design *recruit(const fammm_sampler *population, uint64_t study)
{
    static double y[PEOPLE];
    uint64_t screened = 0;
    for (double *family = y; family < y + PEOPLE; family += SIZE) {
        do
            check(fammm_sampler_draw(population, study, screened++, family, &err));
        while (family[ELDEST] < 1.645);
    }
    fammm_design *design;
    check(fammm_design_new(PEOPLE, 1, y, ones, nullptr, &design, &err));
    return design;
}

int main(void)
{
    static bool is_proband[PEOPLE];
    for (int i = 0; i < PEOPLE; i++) {
        ones[i] = 1.0;
        is_proband[i] = i % SIZE == ELDEST;
    }
    fammm_sampler *population = make_population();
    fammm_cov *models[] = {make_cov(PEOPLE), make_cov(PEOPLE)};
    check(fammm_cov_set_probands(models[1], is_proband, &err));

    double mean[2] = {}, heritability[2] = {};
    for (uint64_t study = 0; study < STUDIES; study++) {
        fammm_design *design = recruit(population, study);
        for (int k = 0; k < 2; k++) {
            fammm_fit *fit;
            check(fammm_fit_new(design, models[k], nullptr, &fit, &err));
            mean[k] += fammm_fit_get(fit, FAMMM_FIXED, 0).value / STUDIES;
            heritability[k] += fammm_fit_get(fit, FAMMM_SHARE, 0).value / STUDIES;
            fammm_fit_free(fit);
        }
        fammm_design_free(design);
    }
    printf("Averages of %d studies    mean  heritability\n", STUDIES);
    printf("truth                    %6.3f  %6.3f\n", 0.0, 0.5);
    printf("ignoring recruitment     %6.3f  %6.3f\n", mean[0], heritability[0]);
    printf("conditional on probands  %6.3f  %6.3f\n", mean[1], heritability[1]);

    fammm_cov_free(models[0]);
    fammm_cov_free(models[1]);
    fammm_sampler_free(population);
    const bool was_biased = mean[0] > 0.5 && heritability[0] < 0.3;
    return was_biased && fabs(mean[1]) < 0.03 && fabs(heritability[1] - 0.5) < 0.02 ? 0 : 1;
}
