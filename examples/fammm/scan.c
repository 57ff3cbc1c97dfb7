/* fammm scan: one test for each variant. */
#include "genotype_options.h"
#include "loco.h"
#include "names.h"
#include "null_option.h"
#include "report.h"
#include "variant_options.h"

#include <stdlib.h>
#include <string.h>

typedef struct scan_arguments {
    model_arguments model;
    genotype_arguments genotypes;
    variant_arguments variants;
    loco_arguments loco;
    common_arguments common;
    int test;
    const char *null, *interact;
    text_list traits;
    double tolerance;
} scan_arguments;

static const option TEST_OPTIONS[] = {
    {.name = "--test",
     .kind = OPTION_CHOICE,
     .offset = offsetof(scan_arguments, test),
     .value = "auto|lrt|wald|score",
     .help = "lrt and wald refit the variances with each variant, and score holds them; auto is "
             "lrt for a Gaussian trait, else score",
     .preset = "auto"},
    {.name = "--interact",
     .kind = OPTION_TEXT,
     .offset = offsetof(scan_arguments, interact),
     .value = "COLUMN",
     .help = "Also test each variant's interaction with this column, alone and jointly"},
    {.name = "--traits",
     .kind = OPTION_LIST,
     .offset = offsetof(scan_arguments, traits),
     .value = "COLUMNS",
     .help = "Test each of these, separated by commas, in place of the model's response, in one "
             "pass; a last column names the trait"},
    {.name = "--tolerance",
     .kind = OPTION_NUMBER,
     .offset = offsetof(scan_arguments, tolerance),
     .value = "X",
     .help = "How far a statistic may be from a full refit's, relatively; 0 refits every variant",
     .preset = "0.001",
     .max = 1},
    {},
};

/* Start from {.arguments}, and pass to close_job() whatever happens. */
typedef struct job {
    const scan_arguments *arguments;
    names traits;
    fammm_scan_options *options;
    fammm_genotypes *genotypes;
    fammm_output *output;
    model model;
    size_t n_fits;
    fammm_fit **fits;
    fammm_scan *scan;
    loco loco;
    fammm_ids *chromosomes;
} job;

static fammm_status set_options(job *self, fammm_error *err)
{
    const scan_arguments *a = self->arguments;
    TRY(split_names("--traits", &a->traits, &self->traits, err));
    TRY(open_scan_options(&a->variants, a->model.ml, &self->options, err));
    fammm_scan_options_set_test(self->options, (fammm_scan_test)a->test);
    TRY(fammm_scan_options_set_number(self->options, FAMMM_SCAN_TOLERANCE, a->tolerance, err));
    return fammm_scan_options_set_text(self->options, FAMMM_SCAN_INTERACTION, a->interact, err);
}

/* Only the genotyped people, and the criterion that the test needs, so that one fit is enough. */
static fammm_status open_null_model(job *self, fammm_error *err)
{
    const scan_arguments *a = self->arguments;
    model *m = &self->model;
    TRY(open_model(&a->model, &a->common, m, err));
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_MODIFIER, a->interact, err));
    fammm_formula_options_set_people(m->options, fammm_genotypes_inspect(self->genotypes).samples);
    if (a->model.family == FAMMM_GAUSSIAN && a->test <= FAMMM_SCAN_LRT)
        fammm_fit_options_set_method(m->fit_options, FAMMM_METHOD_ML);
    return FAMMM_OK;
}

static fammm_status build_trait(model *m, const char *trait, fammm_error *err)
{
    const char *formula = m->arguments->formula, *tilde = strchr(formula, '~');
    char *own;
    if (asprintf(&own, "%s %s", trait, tilde ? tilde : formula) < 0)
        return no_memory(err);
    note("trait %s", trait);
    const fammm_status status =
        fammm_formula_build(m->table, own, m->options, &m->design, &m->cov, err);
    free(own);
    return status;
}

static fammm_status fit_traits(job *self, fammm_error *err)
{
    model *m = &self->model;
    const size_t count = self->traits.count ? self->traits.count : 1;
    self->fits = calloc(count, sizeof(fammm_fit *));
    if (!self->fits)
        return no_memory(err);
    for (; self->n_fits < count; self->n_fits++) {
        TRY(self->traits.count ? build_trait(m, self->traits.item[self->n_fits], err)
                               : build_model(m, err));
        TRY(fit_model(m, m->design, m->cov, &self->fits[self->n_fits], err));
        fammm_design_free(m->design);
        fammm_cov_free(m->cov);
        m->design = nullptr;
        m->cov = nullptr;
    }
    return FAMMM_OK;
}

static fammm_status load_fit(job *self, fammm_error *err)
{
    const scan_arguments *a = self->arguments;
    self->fits = calloc(1, sizeof(fammm_fit *));
    if (!self->fits)
        return no_memory(err);
    self->n_fits = 1;
    return load_null(a->null, &a->model, self->fits, err);
}

static void print_summary(const fammm_scan *scan)
{
    const fammm_scan_info info = fammm_scan_inspect(scan, 0);
    note("%zu tested (%zu to second order, %zu by one factorisation, %zu by a refit), %zu not "
         "testable%s, %zu filtered out",
         info.tested, info.second_order, info.factored, info.refitted, info.untestable,
         info.untestable ? " (see the status column)" : "", info.filtered);
    if (info.shifted)
        note("%zu were tested with a constant added to a matrix that is centred on these people, "
             "since they have no regular maximum without",
             info.shifted);
}

/* Scan the genotypes' region against the fits. */
static fammm_status scan_fits(job *self, bool with_header, fammm_error *err)
{
    start_progress("preparing");
    for (size_t t = 0; t < self->n_fits; t++) {
        TRY(t == 0 ? fammm_scan_new(self->fits[0], self->genotypes, self->options, &self->scan, err)
                   : fammm_scan_add_trait(self->scan, self->fits[t], err));
        const fammm_scan_info info = fammm_scan_inspect(self->scan, t);
        print_notes(self->traits.count ? self->traits.item[t] : nullptr, info.n_notes, info.notes);
    }
    start_progress("scanning");
    TRY(fammm_scan_write(self->scan, (const char *const *)self->traits.item, with_header,
                         self->output, err));
    clear_progress();
    return FAMMM_OK;
}

static void release_fits(job *self)
{
    fammm_scan_free(self->scan);
    for (; self->n_fits > 0; self->n_fits--)
        fammm_fit_free(self->fits[self->n_fits - 1]);
    free(self->fits);
    self->scan = nullptr;
    self->fits = nullptr;
}

static fammm_status keep_chromosome(fammm_genotypes *genotypes, const char *name, fammm_error *err)
{
    char *region;
    if (asprintf(&region, "{%s}", name) < 0)
        return no_memory(err);
    const fammm_status status = fammm_genotypes_set_region(genotypes, region, err);
    free(region);
    return status;
}

/* A region or shard without variants still gets its header, from a scan that leaves nothing out. */
static fammm_status scan_chromosomes(job *self, fammm_error *err)
{
    const scan_arguments *a = self->arguments;
    start_progress("finding chromosomes");
    TRY(fammm_genotypes_list_chromosomes(self->genotypes, &self->chromosomes, err));
    TRY(open_loco(&a->loco, &a->genotypes, &a->common, &self->loco, err));
    const size_t count = fammm_ids_count(self->chromosomes);
    for (size_t k = 0; k == 0 || k < count; k++) {
        const char *chromosome = count ? fammm_ids_id(self->chromosomes, k) : "none";
        note("chromosome %s", chromosome);
        if (count > 1)
            TRY(keep_chromosome(self->genotypes, chromosome, err));
        release_fits(self);
        TRY(leave_out(&self->loco, chromosome, self->model.options, err));
        TRY(fit_traits(self, err));
        TRY(scan_fits(self, k == 0, err));
        print_summary(self->scan);
    }
    return fammm_output_commit(1, &self->output, err);
}

static fammm_status do_job(job *self, fammm_error *err)
{
    const scan_arguments *a = self->arguments;
    if (a->traits.count && a->model.rows_used)
        return usage_error(err, "--rows-used cannot go with --traits: each trait has its own rows");
    if (a->null && (a->traits.count || a->loco.wanted))
        return usage_error(err, "--traits and --loco fit several models, so cannot go with --null");
    TRY(check_loco_usage(&a->loco, &a->model, err));
    TRY(set_options(self, err));
    TRY(open_result(&a->common, &self->output, err));
    TRY(open_genotypes(&a->genotypes, &a->common, &self->genotypes, err));
    if (!a->null)
        TRY(open_null_model(self, err));
    if (a->loco.wanted)
        return scan_chromosomes(self, err);
    TRY(a->null ? load_fit(self, err) : fit_traits(self, err));
    close_model(&self->model);
    TRY(scan_fits(self, true, err));
    TRY(fammm_output_commit(1, &self->output, err));
    print_summary(self->scan);
    return FAMMM_OK;
}

static void close_job(job *self)
{
    release_fits(self);
    close_loco(&self->loco);
    fammm_ids_free(self->chromosomes);
    close_model(&self->model);
    fammm_output_free(self->output);
    fammm_genotypes_free(self->genotypes);
    fammm_scan_options_free(self->options);
    free_names(&self->traits);
}

static fammm_status run_scan(const void *arguments, fammm_error *err)
{
    job self = {.arguments = arguments};
    const fammm_status status = do_job(&self, err);
    close_job(&self);
    return status;
}

const command SCAN_COMMAND = {
    .name = "scan",
    .summary = "Test every variant for association",
    .usage = "(--data FILE --model FORMULA | --null FILE) --genotypes FILE [OPTION]...",
    .description =
        "Fits the model, then adds each variant to it in turn. Writes a table in the genotypes' "
        "order, with GWAS-SSF's columns first. A missing genotype takes the mean.\n"
        "  fammm scan --data pheno.tsv --pedigree study.fam --genotypes study.bed \\\n"
        "    --model 'y ~ age + sex + (1 | gr(id, cov = A))' --out results.tsv",
    .groups = {{"Model", MODEL_OPTIONS, offsetof(scan_arguments, model)},
               {"Saved model", NULL_OPTIONS, offsetof(scan_arguments, null)},
               {"Genotypes", GENOTYPE_OPTIONS, offsetof(scan_arguments, genotypes)},
               {"Test", TEST_OPTIONS, 0},
               {"Variants", VARIANT_OPTIONS, offsetof(scan_arguments, variants)},
               {"Leaving the tested chromosome out", LOCO_OPTIONS, offsetof(scan_arguments, loco)},
               {"The GRM of --loco", GRM_OPTIONS, offsetof(scan_arguments, loco.grm)},
               {"General", COMMON_OPTIONS, offsetof(scan_arguments, common)}},
    .size = sizeof(scan_arguments),
    .run = run_scan,
};
