/* fammm grm: a genomic relationship matrix from genotypes. */
#include "genotype_options.h"
#include "grm_options.h"
#include "relatedness.h"
#include "report.h"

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
    {},
};

static fammm_status run(const void *given, fammm_error *err)
{
    const grm_command_arguments *args = given;
    fammm_output *output;
    fammm_genotypes *genotypes = nullptr;
    fammm_grm *grm = nullptr;
    fammm_matrix *matrix = nullptr;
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
