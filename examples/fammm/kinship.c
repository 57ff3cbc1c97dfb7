/* fammm kinship: relationship matrices and inbreeding from a pedigree. */
#include "command.h"
#include "process.h"
#include "relatedness.h"
#include "report.h"

typedef struct kinship_arguments {
    const char *pedigree, *matrix;
    int kind;
    bool inbreeding;
    common_arguments common;
} kinship_arguments;

static const option OPTIONS[] = {
    {.name = "--pedigree",
     .kind = OPTION_TEXT,
     .offset = offsetof(kinship_arguments, pedigree),
     .value = "FILE",
     .help = "A table with the columns id, father and mother, and optionally fam, sex and mztwin; "
             "or a .fam, .psam or LINKAGE file"},
    {.name = "--kind",
     .kind = OPTION_CHOICE,
     .offset = offsetof(kinship_arguments, kind),
     .value = "A|D|X",
     .help = "Additive (twice the kinship), dominance or X-linked",
     .preset = "A"},
    {.name = "--inbreeding",
     .kind = OPTION_FLAG,
     .offset = offsetof(kinship_arguments, inbreeding),
     .help = "Write each member's inbreeding coefficient instead of a matrix"},
    {.name = "--matrix",
     .kind = OPTION_TEXT,
     .offset = offsetof(kinship_arguments, matrix),
     .value = "FILE",
     .help = "Instead of a pedigree, read a matrix in any supported format, and convert it"},
    {},
};

static fammm_status write_inbreeding(const fammm_pedigree *pedigree, fammm_output *output,
                                     fammm_error *err)
{
    TRY(fammm_pedigree_write(pedigree, FAMMM_PEDIGREE_INBREEDING, output, err));
    return interrupted() ? FAMMM_ERR_CANCELLED : fammm_output_commit(1, &output, err);
}

static fammm_status run(const void *arguments, fammm_error *err)
{
    const kinship_arguments *args = arguments;
    if (!args->pedigree == !args->matrix)
        return usage_error(err, "give either --pedigree or --matrix");
    if ((args->matrix != nullptr) + args->inbreeding + option_given("--kind") > 1)
        return usage_error(err, "--kind, --inbreeding and --matrix exclude each other");
    fammm_pedigree *pedigree = nullptr;
    fammm_matrix *matrix = nullptr;
    fammm_output *output = nullptr;
    fammm_status status = args->matrix ? fammm_matrix_read(args->matrix, &matrix, err)
                                       : read_pedigree(args->pedigree, &pedigree, err);
    if (status == FAMMM_OK)
        status = open_result(&args->common, &output, err);
    if (status == FAMMM_OK && pedigree)
        status = args->inbreeding ? write_inbreeding(pedigree, output, err)
                                  : fammm_pedigree_matrix(pedigree, (fammm_relationship)args->kind,
                                                          &matrix, err);
    const size_t unknown = fammm_matrix_inspect(matrix).n_unknown;
    if (unknown)
        note("pairs without an estimate (nan or -inf) are written as unrelated: %zu", unknown);
    if (status == FAMMM_OK && matrix)
        status = write_matrix(&args->common, matrix, output, err);
    fammm_output_free(output);
    fammm_matrix_free(matrix);
    fammm_pedigree_free(pedigree);
    return status;
}

const command KINSHIP_COMMAND = {
    .name = "kinship",
    .summary = "Relationship matrices and inbreeding from a pedigree",
    .usage = "--pedigree FILE [--kind A|D|X | --inbreeding] [OPTION]...",
    .description = "Writes the non-zeros of one triangle as the table 'id1 id2 value', with 'fam1 "
                   "fam2' added if IDs repeat across families. An --out name that ends in .grm.bin "
                   "or .grm.sp gives GCTA's format, with a .grm.id beside it.",
    .groups = {{"Input", OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(kinship_arguments, common)}},
    .size = sizeof(kinship_arguments),
    .run = run,
};
