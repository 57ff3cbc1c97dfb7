#include "cohort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static constexpr int FORMULA_ROOM = 200;

fammm_error err;

void check(fammm_status status)
{
    if (status != FAMMM_OK) {
        (void)fprintf(stderr, "error: %s\n", err.message);
        exit(EXIT_FAILURE);
    }
}

void expect(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "error: expected %s\n", what);
        exit(EXIT_FAILURE);
    }
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    expect(block != nullptr, "enough memory");
    return block;
}

double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void set(fammm_study_options *options, fammm_study_number setting, double value)
{
    check(fammm_study_options_set_number(options, setting, value, &err));
}

/* Where family k starts. Sizes rise from the smallest with the power 1.5 of k. */
static size_t family_start(const cohort *shape, size_t k)
{
    const double spare = (double)(shape->people - shape->families * shape->smallest_family);
    return k * shape->smallest_family +
           (size_t)lround(spare * pow((double)k / (double)shape->families, 2.5));
}

/* The library grows families of one size, so each is grown alone. */
static fammm_pedigree *grow_pedigree(const cohort *shape, fammm_study_options *options)
{
    int64_t *father = allocate(shape->people, sizeof *father);
    int64_t *mother = allocate(shape->people, sizeof *mother);
    set(options, FAMMM_STUDY_FAMILIES, 1);
    for (size_t k = 0; k < shape->families; k++) {
        const size_t start = family_start(shape, k), size = family_start(shape, k + 1) - start;
        fammm_study *family;
        set(options, FAMMM_STUDY_FAMILY_SIZE, (double)size);
        check(fammm_study_new(nullptr, options, shape->seed * shape->families + k, &family, &err));
        for (size_t i = 0; i < size; i++) {
            const fammm_pedigree_member m =
                fammm_pedigree_get(fammm_study_inspect(family).pedigree, i);
            father[start + i] = m.father == FAMMM_NO_PARENT ? m.father : m.father + (int64_t)start;
            mother[start + i] = m.mother == FAMMM_NO_PARENT ? m.mother : m.mother + (int64_t)start;
        }
        fammm_study_free(family);
    }
    fammm_pedigree *pedigree;
    check(fammm_pedigree_new(shape->people, father, mother, nullptr, nullptr, nullptr, &pedigree,
                             &err));
    free(father);
    free(mother);
    return pedigree;
}

fammm_study *simulate_cohort(const cohort *shape)
{
    fammm_study_options *options;
    fammm_study *study;
    check(fammm_study_options_new(&options, &err));
    fammm_pedigree *pedigree = grow_pedigree(shape, options);
    set(options, FAMMM_STUDY_VISITS, (double)shape->visits);
    set(options, FAMMM_STUDY_VARIANTS, (double)shape->variants);
    set(options, FAMMM_STUDY_MIN_FREQUENCY, 0.01);
    set(options, FAMMM_STUDY_CAUSAL, (double)shape->causal);
    set(options, FAMMM_STUDY_CAUSAL_VARIANCE, shape->causal_variance);
    check(fammm_study_new(pedigree, options, shape->seed, &study, &err));
    fammm_pedigree_free(pedigree);
    fammm_study_options_free(options);
    return study;
}

bool is_causal(const fammm_study *study, const char *marker)
{
    const fammm_study_info info = fammm_study_inspect(study);
    for (size_t i = 0; i < info.n_truths; i++)
        if (strcmp(info.truths[i].name, marker) == 0)
            return true;
    return false;
}

static fammm_formula_options *describe(const fammm_study *study, const char *response, model m,
                                       char formula[FORMULA_ROOM])
{
    fammm_formula_options *options;
    (void)snprintf(formula, FORMULA_ROOM, "%s ~ %s", response, m.right_side);
    check(fammm_formula_options_new(&options, &err));
    fammm_formula_options_set_pedigree(options, fammm_study_inspect(study).pedigree);
    check(fammm_formula_options_set_text(options, FAMMM_FORMULA_RESIDUAL, m.residual, &err));
    check(fammm_formula_options_set_text(options, FAMMM_FORMULA_CONSTRAINT, m.constraint, &err));
    if (m.matrix)
        check(fammm_formula_options_add_matrix(options, "K", m.matrix, &err));
    return options;
}

void draw_trait(fammm_study *study, model truth, const char *const *values, char name[NAME_ROOM])
{
    char formula[FORMULA_ROOM];
    size_t count = 0;
    while (values[count])
        count++;
    (void)snprintf(name, NAME_ROOM, "y%zu",
                   fammm_table_inspect(fammm_study_inspect(study).table).columns);
    fammm_formula_options *options = describe(study, name, truth, formula);
    check(fammm_study_add_trait(study, formula, options, count, values, &err));
    fammm_formula_options_free(options);
}

void build_model(const fammm_study *study, const fammm_table *table, const char *response, model m,
                 fammm_design **design, fammm_cov **cov)
{
    char formula[FORMULA_ROOM];
    fammm_formula_options *options = describe(study, response, m, formula);
    check(fammm_formula_build(table, formula, options, design, cov, &err));
    fammm_formula_options_free(options);
}

fammm_fit *fit_model(const fammm_study *study, const fammm_table *table, const char *response,
                     model m, fammm_method method)
{
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit_options *options;
    fammm_fit *fit;
    build_model(study, table, response, m, &design, &cov);
    check(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    check(fammm_fit_new(design, cov, options, &fit, &err));
    expect(fammm_fit_converged(fit), "every fit to converge");
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return fit;
}

fammm_scan *start_scan(const fammm_fit *fit, fammm_genotypes *genotypes, fammm_scan_test test)
{
    fammm_scan_options *options;
    fammm_scan *scan;
    check(fammm_scan_options_new(&options, &err));
    fammm_scan_options_set_test(options, test);
    check(fammm_scan_new(fit, genotypes, options, &scan, &err));
    fammm_scan_options_free(options);
    return scan;
}

void tally_add(tally *t, double value)
{
    t->largest = t->count > 0 ? fmax(t->largest, value) : value;
    t->count++;
    t->sum += value;
    t->squares += value * value;
}

double tally_mean(const tally *t)
{
    return t->sum / t->count;
}

double tally_deviation(const tally *t)
{
    return sqrt(fmax(t->squares - t->sum * tally_mean(t), 0.0) / (t->count - 1));
}

double tally_error(const tally *t)
{
    return tally_deviation(t) / sqrt(t->count);
}
