/* usage: host FAMILIES SEED. Times the calls that a host makes, on a study held in memory. */
#include "timing.h"

#include <fammm/fammm.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static constexpr int FAMILY_SIZE = 12;
static constexpr int VISITS = 3;
static constexpr int VARIANTS = 2000;
static const char MODEL[] = "y ~ age + sex + (1|gr(id,cov=A)) + (1|id)";
static const double VARIANCES[] = {1.0, 1.0, 1.0};

typedef struct host {
    fammm_study *study;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    double *rows;
} host;

static void build(void *context)
{
    fammm_error err;
    fammm_formula_options *options;
    host *self = context;
    fammm_design_free(self->design);
    fammm_cov_free(self->cov);
    OR_EXIT(fammm_formula_options_new(&options, &err));
    fammm_formula_options_set_pedigree(options, fammm_study_inspect(self->study).pedigree);
    OR_EXIT(fammm_formula_build(fammm_study_inspect(self->study).table, MODEL, options,
                                &self->design, &self->cov, &err));
    fammm_formula_options_free(options);
}

static void solve(void *context)
{
    fammm_error err;
    const host *self = context;
    OR_EXIT(fammm_gls_solve(self->design, self->cov, VARIANCES, self->rows, nullptr, nullptr,
                            nullptr, &err));
}

static void step(void *context)
{
    fammm_error err;
    const host *self = context;
    OR_EXIT(
        fammm_varcomp_step(self->design, self->cov, true, VARIANCES, self->rows, nullptr, &err));
}

static void fit(void *context)
{
    fammm_error err;
    host *self = context;
    fammm_fit_free(self->fit);
    OR_EXIT(fammm_fit_new(self->design, self->cov, nullptr, &self->fit, &err));
}

static int take_effect(const fammm_blup *, void *)
{
    return 0;
}

static void predict(void *context)
{
    fammm_error err;
    const host *self = context;
    OR_EXIT(fammm_fit_blups(self->fit, take_effect, nullptr, &err));
}

static void draw(void *context)
{
    fammm_error err;
    fammm_sampler *sampler;
    const host *self = context;
    OR_EXIT(fammm_sampler_from_fit(self->fit, &sampler, &err));
    OR_EXIT(fammm_sampler_draw(sampler, 1, 0, self->rows, &err));
    fammm_sampler_free(sampler);
}

static void scan_dosages(void *context)
{
    fammm_error err;
    fammm_scan *scan;
    const host *self = context;
    double log_p[VARIANTS];
    OR_EXIT(fammm_scan_new(self->fit, self->genotypes, nullptr, &scan, &err));
    OR_EXIT(fammm_scan_collect(scan, VARIANTS, nullptr, nullptr, log_p, &err));
    fammm_scan_free(scan);
}

static fammm_study *simulate(size_t families, uint64_t seed)
{
    fammm_error err;
    fammm_study_options *options;
    fammm_study *study;
    OR_EXIT(fammm_study_options_new(&options, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_FAMILIES, (double)families, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_FAMILY_SIZE, FAMILY_SIZE, &err));
    OR_EXIT(fammm_study_options_set_number(options, FAMMM_STUDY_VISITS, VISITS, &err));
    OR_EXIT(fammm_study_new(nullptr, options, seed, &study, &err));
    OR_EXIT(fammm_study_add_trait(study, MODEL, nullptr, 0, nullptr, &err));
    fammm_study_options_free(options);
    return study;
}

/* Hardly any dosage is whole, and a tenth are missing. */
static void fill_dosages(size_t count, long seed, double *dosages)
{
    srand48(seed);
    for (size_t i = 0; i < count; i++)
        dosages[i] = drand48() < 0.1 ? NAN : 2.0 * drand48();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*work)(void *context);
    } CALLS[] = {{"fammm_formula_build", build},      {"fammm_gls_solve", solve},
                 {"fammm_varcomp_step", step},        {"fammm_fit_new", fit},
                 {"fammm_fit_blups", predict},        {"fammm_sampler_draw", draw},
                 {"fammm_scan_collect", scan_dosages}};
    if (argc != 3)
        return 2;
#ifdef __GLIBC__
    /* Otherwise only the larger study's memory goes back to the system between repeats. */
    (void)mallopt(M_MMAP_THRESHOLD, 32 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
    const size_t families = strtoul(argv[1], nullptr, 10), people = families * FAMILY_SIZE;
    const long seed = strtol(argv[2], nullptr, 10);
    double *dosages = calloc(people, (VARIANTS + VISITS) * sizeof *dosages);
    if (!dosages)
        return EXIT_FAILURE;
    fammm_error err;
    host self = {.study = simulate(families, seed), .rows = dosages + people * VARIANTS};
    fill_dosages(people * VARIANTS, seed, dosages);
    OR_EXIT(fammm_genotypes_from_dosages(
        people, VARIANTS, dosages,
        fammm_pedigree_inspect(fammm_study_inspect(self.study).pedigree).ids, nullptr,
        &self.genotypes, &err));
    for (size_t c = 0; c < sizeof CALLS / sizeof *CALLS; c++)
        printf("%s %g\n", CALLS[c].name, best_seconds(CALLS[c].work, &self, 0.1));
    fammm_genotypes_free(self.genotypes);
    fammm_fit_free(self.fit);
    fammm_cov_free(self.cov);
    fammm_design_free(self.design);
    fammm_study_free(self.study);
    free(dosages);
    return EXIT_SUCCESS;
}
