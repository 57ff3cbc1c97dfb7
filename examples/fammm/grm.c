/* fammm grm: a genomic relationship matrix from genotypes. */
#include "genotype_options.h"
#include "grm_options.h"
#include "report.h"

const option GRM_OPTIONS[] = {
    {.name = "--threshold",
     .kind = OPTION_NUMBER,
     .offset = offsetof(grm_arguments, threshold),
     .value = "X",
     .help = "Make the GRM sparse: keep its diagonal and the entries of at least X, such as 0.05"},
    {.name = "--grm-maf",
     .kind = OPTION_NUMBER,
     .offset = offsetof(grm_arguments, min_frequency),
     .value = "X",
     .help = "Build the GRM from variants with at least this minor allele frequency",
     .min = 0,
     .max = 0.5},
    {.name = "--mean-impute",
     .kind = OPTION_FLAG,
     .offset = offsetof(grm_arguments, mean_imputation),
     .help = "Give missing calls the variant's mean, instead of averaging each entry of the GRM "
             "over the variants that both people have"},
    {0},
};

fammm_status open_grm(const grm_arguments *arguments, fammm_genotypes *genotypes, fammm_grm **out,
                      fammm_error *err)
{
    TRY(fammm_grm_new(genotypes, out, err));
    if (option_given("--threshold"))
        TRY(fammm_grm_set_number(*out, FAMMM_GRM_THRESHOLD, arguments->threshold, err));
    fammm_grm_set_mean_imputation(*out, arguments->mean_imputation);
    return fammm_grm_set_number(*out, FAMMM_GRM_MIN_FREQUENCY, arguments->min_frequency, err);
}

typedef struct grm_command_arguments {
    genotype_arguments genotypes;
    grm_arguments grm;
    const char *leave_out;
    common_arguments common;
} grm_command_arguments;

static const option OPTIONS[] = {
    {.name = "--loco",
     .kind = OPTION_TEXT,
     .offset = offsetof(grm_command_arguments, leave_out),
     .value = "CHR",
     .help = "Leave this chromosome out. 'fammm scan --loco' does so for each in turn."},
    {0},
};

static fammm_status run(const void *given, fammm_error *err)
{
    const grm_command_arguments *args = given;
    fammm_output *output;
    fammm_genotypes *genotypes = NULL;
    fammm_grm *grm = NULL;
    fammm_matrix *matrix = NULL;
    TRY(open_result(&args->common, &output, err));
    fammm_status status = open_genotypes(&args->genotypes, &args->common, &genotypes, err);
    if (status == FAMMM_OK)
        status = open_grm(&args->grm, genotypes, &grm, err);
    start_progress("GRM");
    if (status == FAMMM_OK)
        status = fammm_grm_compute(grm, args->leave_out, false, &matrix, err);
    if (status == FAMMM_OK)
        status = write_matrix(&args->common, matrix, output, err);
    fammm_matrix_free(matrix);
    fammm_grm_free(grm);
    fammm_genotypes_free(genotypes);
    fammm_output_free(output);
    return status;
}

const command GRM_COMMAND = {
    .name = "grm",
    .summary = "A genomic relationship matrix from genotypes, dense or sparse",
    .usage = "--genotypes FILE [--threshold X] [--out FILE] [OPTION]...",
    .description = "Computes GCTA's and PLINK's estimator from the polymorphic autosomal variants. "
                   "An --out name that ends in .grm.bin or .grm.sp gives GCTA's format, with a "
                   ".grm.id beside it; otherwise the result is the table 'id1 id2 value'. Give it "
                   "to a model as --matrix NAME=FILE.",
    .groups = {{"Genotypes", GENOTYPE_OPTIONS, offsetof(grm_command_arguments, genotypes)},
               {"Matrix", GRM_OPTIONS, offsetof(grm_command_arguments, grm)},
               {"Chromosomes", OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(grm_command_arguments, common)}},
    .size = sizeof(grm_command_arguments),
    .run = run,
};
