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
    {},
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
