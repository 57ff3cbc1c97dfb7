#include "loco.h"

#include "report.h"

#include <string.h>

static const char MATRIX[] = "GRM";

const option LOCO_OPTIONS[] = {
    {.name = "--loco",
     .kind = OPTION_FLAG,
     .offset = offsetof(loco_arguments, wanted),
     .help = "Provide the matrix GRM, as in (1|gr(id,cov=GRM)), built from the genotypes outside "
             "the tested chromosome. The model is fitted anew for each chromosome."},
    {.name = "--grm-genotypes",
     .kind = OPTION_LIST,
     .offset = offsetof(loco_arguments, files),
     .value = "FILE",
     .help = "Build it from these files, such as pruned common variants, instead of --genotypes"},
    {},
};

fammm_status check_loco_usage(const loco_arguments *arguments, const model_arguments *model_given,
                              fammm_error *err)
{
    const char *needs_loco =
        arguments->files.count ? "--grm-genotypes" : any_option_given(GRM_OPTIONS);
    if (!arguments->wanted)
        return needs_loco ? usage_error(err, "%s needs --loco", needs_loco) : FAMMM_OK;
    if (!model_given->formula || !strstr(model_given->formula, MATRIX))
        return usage_error(
            err, "--loco needs a --model with the matrix GRM, such as (1|gr(id,cov=GRM))");
    for (size_t k = 0; k < model_given->matrices.count; k++)
        if (strncmp(model_given->matrices.items[k], "GRM=", 4) == 0)
            return usage_error(
                err, "--loco builds the matrix GRM from genotypes: drop --matrix GRM=...");
    return FAMMM_OK;
}

fammm_status open_loco(const loco_arguments *arguments, const genotype_arguments *scanned,
                       const common_arguments *common, loco *self, fammm_error *err)
{
    const text_list *files = arguments->files.count ? &arguments->files : &scanned->files;
    TRY(fammm_genotypes_open(files->count, files->items, &self->genotypes, err));
    if (!arguments->files.count)
        TRY(fammm_genotypes_set_field(self->genotypes, (fammm_genotype_field)scanned->field, err));
    set_pace(self->genotypes, common);
    return open_grm(&arguments->grm, self->genotypes, &self->grm, err);
}

fammm_status leave_out(loco *self, const char *chromosome, fammm_formula_options *options,
                       fammm_error *err)
{
    fammm_matrix *grm;
    TRY(fammm_formula_options_add_matrix(options, MATRIX, nullptr, err));
    start_progress("GRM");
    TRY(fammm_grm_compute(self->grm, chromosome, true, &grm, err));
    const fammm_status status = fammm_formula_options_add_matrix(options, MATRIX, grm, err);
    fammm_matrix_free(grm);
    return status;
}

void close_loco(loco *self)
{
    fammm_grm_free(self->grm);
    fammm_genotypes_free(self->genotypes);
}
