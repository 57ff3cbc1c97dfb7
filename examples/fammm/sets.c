/* fammm sets: burden, SKAT, SKAT-O and ACAT for each set of variants. */
#include "genotype_options.h"
#include "null_option.h"
#include "report.h"
#include "variant_options.h"

typedef struct sets_arguments {
    model_arguments model;
    genotype_arguments genotypes;
    variant_arguments variants;
    common_arguments common;
    const char *null, *sets;
    size_t window, step;
} sets_arguments;

static const option SET_OPTIONS[] = {
    {.name = "--sets",
     .kind = OPTION_TEXT,
     .offset = offsetof(sets_arguments, sets),
     .value = "FILE",
     .help =
         "A table with the columns set, marker and optionally weight; or BED intervals, of which "
         "those that share a name make one set"},
    {.name = "--window",
     .kind = OPTION_COUNT,
     .offset = offsetof(sets_arguments, window),
     .value = "N",
     .help = "Test sliding windows of this many base pairs",
     .min = 1,
     .max = INT32_MAX},
    {.name = "--step",
     .kind = OPTION_COUNT,
     .offset = offsetof(sets_arguments, step),
     .value = "N",
     .help = "Base pairs from one window to the next; half a window unless given",
     .min = 1,
     .max = INT32_MAX},
    {},
};

/* Start from {.arguments}, and pass to close_job() whatever happens. */
typedef struct job {
    const sets_arguments *arguments;
    fammm_scan_options *options;
    fammm_sets *sets;
    fammm_genotypes *genotypes;
    fammm_output *output;
    model model;
    fammm_fit *fit;
    fammm_scan *scan;
} job;

static fammm_status open_sets(job *self, fammm_error *err)
{
    const sets_arguments *a = self->arguments;
    if (!a->sets && !a->window)
        return usage_error(err, "give --sets or --window");
    if (a->step && !a->window)
        return usage_error(err, "--step needs --window");
    TRY(a->sets ? fammm_sets_read(a->sets, &self->sets, err) : fammm_sets_new(&self->sets, err));
    const size_t step = a->step ? a->step : (a->window + 1) / 2;
    if (a->window &&
        fammm_sets_set_windows(self->sets, (int64_t)a->window, (int64_t)step, err) != FAMMM_OK)
        return usage_error(err, "--step must be from a hundredth of --window to all of it");
    return FAMMM_OK;
}

/* Only the genotyped people, so that one fit is enough. */
static fammm_status get_fit(job *self, fammm_error *err)
{
    const sets_arguments *a = self->arguments;
    model *m = &self->model;
    if (a->null)
        return load_null(a->null, &a->model, &self->fit, err);
    TRY(open_model(&a->model, &a->common, m, err));
    fammm_formula_options_set_people(m->options, fammm_genotypes_inspect(self->genotypes).samples);
    TRY(build_model(m, err));
    return fit_model(m, m->design, m->cov, &self->fit, err);
}

static fammm_status do_job(job *self, fammm_error *err)
{
    const sets_arguments *a = self->arguments;
    TRY(open_scan_options(&a->variants, a->model.ml, &self->options, err));
    TRY(open_sets(self, err));
    TRY(open_result(&a->common, &self->output, err));
    TRY(open_genotypes(&a->genotypes, &a->common, &self->genotypes, err));
    TRY(get_fit(self, err));
    close_model(&self->model);

    start_progress("finding the sets");
    TRY(fammm_scan_from_sets(self->fit, self->genotypes, self->sets, self->options, &self->scan,
                             err));
    const fammm_scan_info info = fammm_scan_inspect(self->scan, 0);
    print_notes(nullptr, info.n_notes, info.notes);
    start_progress("testing");
    TRY(fammm_scan_write(self->scan, nullptr, true, self->output, err));
    clear_progress();
    return fammm_output_commit(1, &self->output, err);
}

static void close_job(job *self)
{
    fammm_scan_free(self->scan);
    fammm_fit_free(self->fit);
    close_model(&self->model);
    fammm_output_free(self->output);
    fammm_genotypes_free(self->genotypes);
    fammm_sets_free(self->sets);
    fammm_scan_options_free(self->options);
}

static fammm_status run_sets(const void *arguments, fammm_error *err)
{
    job self = {.arguments = arguments};
    const fammm_status status = do_job(&self, err);
    close_job(&self);
    return status;
}

const command SETS_COMMAND = {
    .name = "sets",
    .summary = "Test sets of rare variants: burden, SKAT, SKAT-O and ACAT",
    .usage = "(--data FILE --model FORMULA | --null FILE) --genotypes FILE [OPTION]...",
    .description =
        "Fits the model once, then gives each set four score tests. A weight multiplies the effect "
        "allele's dosage; without weights, the minor allele's is multiplied by the Beta(1, 25) "
        "density "
        "at its frequency.\n"
        "  fammm sets --data pheno.tsv --pedigree study.fam --genotypes study.bed \\\n"
        "    --model 'y ~ age + (1 | gr(id, cov = A))' --sets genes.bed --max-maf 0.01",
    .groups = {{"Model", MODEL_OPTIONS, offsetof(sets_arguments, model)},
               {"Saved model", NULL_OPTIONS, offsetof(sets_arguments, null)},
               {"Genotypes", GENOTYPE_OPTIONS, offsetof(sets_arguments, genotypes)},
               {"Sets", SET_OPTIONS, 0},
               {"Variants", VARIANT_OPTIONS, offsetof(sets_arguments, variants)},
               {"General", COMMON_OPTIONS, offsetof(sets_arguments, common)}},
    .size = sizeof(sets_arguments),
    .run = run_sets,
};
