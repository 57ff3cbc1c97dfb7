/* fammm simulate: a family study with a known truth. */
#include "model.h"
#include "relatedness.h"
#include "report.h"

static constexpr int SETTINGS = FAMMM_STUDY_CAUSAL_VARIANCE + 1;

typedef struct simulate_arguments {
    double setting[SETTINGS];
    const char *pedigree, *formula, *residual;
    text_list values, matrices;
    int family;
    uint64_t seed;
    common_arguments common;
} simulate_arguments;

#define SETTING(which, option_name, value_name, default_text, help_text)                           \
    {.name = (option_name),                                                                        \
     .kind = OPTION_NUMBER,                                                                        \
     .offset = offsetof(simulate_arguments, setting[FAMMM_STUDY_##which]),                         \
     .value = (value_name),                                                                        \
     .help = (help_text),                                                                          \
     .preset = (default_text)}

static const option STUDY_OPTIONS[] = {
    SETTING(FAMILIES, "--families", "N", "40", "Families to grow"),
    SETTING(FAMILY_SIZE, "--family-size", "N", "20",
            "People in each, over as many generations as that takes"),
    SETTING(TWIN_RATE, "--twin-rate", "P", "0", "The chance that a birth is of identical twins"),
    SETTING(VISITS, "--visits", "N", "1", "Visits for each person"),
    SETTING(DROPOUT, "--dropout", "P", "0", "The chance of missing each visit but the first"),
    SETTING(VARIANTS, "--variants", "N", "1000", "Unlinked variants; 0 writes no genotypes"),
    SETTING(CHROMOSOMES, "--chromosomes", "N", "22", "Autosomes, which share the variants evenly"),
    SETTING(MIN_FREQUENCY, "--min-frequency", "P", "0.05",
            "Founders' allele frequencies are uniform from this"),
    SETTING(MAX_FREQUENCY, "--max-frequency", "P", "0.5", "The upper end of those frequencies"),
    SETTING(MISSING_RATE, "--missing-rate", "P", "0", "The share of calls that are missing"),
    SETTING(CAUSAL, "--causal", "N", "0", "Variants that act on the trait, evenly spread"),
    SETTING(CAUSAL_VARIANCE, "--causal-variance", "X", "0.1",
            "What each of those adds to the trait's variance"),
    {.name = "--pedigree",
     .kind = OPTION_TEXT,
     .offset = offsetof(simulate_arguments, pedigree),
     .value = "FILE",
     .help = "Use this pedigree instead of growing families"},
    {.name = "--seed",
     .kind = OPTION_SEED,
     .offset = offsetof(simulate_arguments, seed),
     .value = "N",
     .help = "The same seed gives the same study",
     .preset = "1"},
    {},
};

static const option TRAIT_OPTIONS[] = {
    {.name = "--model",
     .kind = OPTION_TEXT,
     .offset = offsetof(simulate_arguments, formula),
     .value = "FORMULA",
     .help = "The trait's model, over the columns id, fam, hhid, visit, time, sex, age and med",
     .preset = "y ~ age + sex + (1|gr(id,cov=A)) + (1|hhid)"},
    {.name = "--set",
     .kind = OPTION_LIST,
     .offset = offsetof(simulate_arguments, values),
     .value = "NAME=VALUE",
     .help = "A true value, such as 'age=0.02' or 'var(id.A)=0.4'. Any other "
             "variance is 1, and any other coefficient or correlation 0."},
    {.name = "--residual",
     .kind = OPTION_TEXT,
     .offset = offsetof(simulate_arguments, residual),
     .value = "TERM",
     .help = "The residual's structure, such as 'ar1(0 + visit | id)'"},
    {.name = "--family",
     .kind = OPTION_CHOICE,
     .offset = offsetof(simulate_arguments, family),
     .value = "gaussian|binomial|poisson",
     .help = "The trait's distribution",
     .preset = "gaussian"},
    {.name = "--matrix",
     .kind = OPTION_LIST,
     .offset = offsetof(simulate_arguments, matrices),
     .value = "NAME=FILE",
     .help = "A further matrix over the members of --pedigree"},
    {},
};

static fammm_status check_usage(const simulate_arguments *args, fammm_error *err)
{
    if (!args->common.out)
        return usage_error(err, "--out is needed, as the start of the files' names");
    if (args->pedigree && (option_given("--families") || option_given("--family-size") ||
                           option_given("--twin-rate")))
        return usage_error(err, "--pedigree replaces --families, --family-size and --twin-rate");
    return FAMMM_OK;
}

static fammm_status make_study(const simulate_arguments *args, fammm_study **study,
                               fammm_error *err)
{
    fammm_study_options *options;
    fammm_pedigree *pedigree = nullptr;
    TRY(fammm_study_options_new(&options, err));
    fammm_status status = FAMMM_OK;
    for (int k = 0; status == FAMMM_OK && k < SETTINGS; k++)
        status =
            fammm_study_options_set_number(options, (fammm_study_number)k, args->setting[k], err);
    if (status == FAMMM_OK && args->pedigree)
        status = read_pedigree(args->pedigree, &pedigree, err);
    if (status == FAMMM_OK)
        status = fammm_study_new(pedigree, options, args->seed, study, err);
    if (status == FAMMM_ERR_ARGUMENT)
        mark_bad_usage();
    fammm_pedigree_free(pedigree);
    fammm_study_options_free(options);
    return status;
}

static fammm_status finish_study(const simulate_arguments *args, fammm_formula_options *options,
                                 fammm_study *study, fammm_error *err)
{
    const fammm_study_info parts = fammm_study_inspect(study);
    fammm_formula_options_set_family(options, (fammm_family)args->family);
    TRY(fammm_formula_options_set_text(options, FAMMM_FORMULA_RESIDUAL, args->residual, err));
    for (size_t k = 0; k < args->matrices.count; k++)
        TRY(add_matrix(options, args->matrices.items[k], err));
    TRY(fammm_study_add_trait(study, args->formula, options, args->values.count, args->values.items,
                              err));
    start_progress("genotypes");
    TRY(fammm_study_save(study, args->common.out, show_progress, nullptr, err));
    note("wrote %zu people, %zu visits and %.0f variants to %s.*",
         fammm_pedigree_inspect(parts.pedigree).n_members, fammm_table_inspect(parts.table).rows,
         args->setting[FAMMM_STUDY_VARIANTS], args->common.out);
    return FAMMM_OK;
}

static fammm_status run(const void *arguments, fammm_error *err)
{
    fammm_study *study = nullptr;
    fammm_formula_options *options;
    TRY(check_usage(arguments, err));
    TRY(fammm_formula_options_new(&options, err));
    fammm_status status = make_study(arguments, &study, err);
    if (status == FAMMM_OK)
        status = finish_study(arguments, options, study, err);
    fammm_formula_options_free(options);
    fammm_study_free(study);
    return status;
}

const command SIMULATE_COMMAND = {
    .name = "simulate",
    .summary = "A family study with a known truth: pedigree, visits, genotypes and a trait",
    .usage = "--out PREFIX [--model FORMULA] [--set NAME=VALUE]... [OPTION]...",
    .description =
        "Writes PREFIX.pedigree.tsv, PREFIX.pheno.tsv, PREFIX.bed with its .bim and .fam, "
        "and PREFIX.truth.tsv, which holds the model's true values and the effects of the "
        "causal variants. Genotypes are dropped through the pedigree.",
    .groups = {{"Study", STUDY_OPTIONS, 0},
               {"Trait", TRAIT_OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(simulate_arguments, common)}},
    .out_endings = (const char *const[]){".pedigree.tsv", ".pheno.tsv", ".truth.tsv", ".bed",
                                         ".bim", ".fam", nullptr},
    .size = sizeof(simulate_arguments),
    .run = run,
};
