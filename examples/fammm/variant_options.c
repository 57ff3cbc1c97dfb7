#include "variant_options.h"

#include "names.h"
#include "report.h"

#include <math.h>

const option VARIANT_OPTIONS[] = {
    {.name = "--condition",
     .kind = OPTION_LIST,
     .offset = offsetof(variant_arguments, conditions),
     .value = "MARKERS",
     .help = "Add these variants, separated by commas, to the covariates"},
    {.name = "--no-saddlepoint",
     .kind = OPTION_FLAG,
     .offset = offsetof(variant_arguments, no_saddlepoint),
     .help = "Use the chi-square tail for the score test of a binomial or Poisson trait"},
    {.name = "--min-maf",
     .kind = OPTION_NUMBER,
     .offset = offsetof(variant_arguments, min_frequency),
     .value = "X",
     .help = "Leave out variants with a lower minor allele frequency",
     .max = 0.5},
    {.name = "--max-maf",
     .kind = OPTION_NUMBER,
     .offset = offsetof(variant_arguments, max_frequency),
     .value = "X",
     .help = "Leave out variants with a higher minor allele frequency",
     .preset = "0.5",
     .max = 0.5},
    {.name = "--min-mac",
     .kind = OPTION_NUMBER,
     .offset = offsetof(variant_arguments, min_count),
     .value = "N",
     .help = "Leave out variants with a lower minor allele count",
     .max = INFINITY},
    {.name = "--max-missing",
     .kind = OPTION_NUMBER,
     .offset = offsetof(variant_arguments, max_missing),
     .value = "X",
     .help = "Leave out variants where a larger share of people have no call",
     .preset = "1",
     .max = 1},
    {},
};

static fammm_status add_conditions(const text_list *lists, fammm_scan_options *options,
                                   fammm_error *err)
{
    names markers = {};
    fammm_status status = split_names("--condition", lists, &markers, err);
    for (size_t k = 0; status == FAMMM_OK && k < markers.count; k++)
        status = fammm_scan_options_set_text(options, FAMMM_SCAN_CONDITION, markers.item[k], err);
    free_names(&markers);
    return status;
}

fammm_status open_scan_options(const variant_arguments *arguments, bool ml,
                               fammm_scan_options **out, fammm_error *err)
{
    const double limits[] = {[FAMMM_SCAN_MIN_FREQUENCY] = arguments->min_frequency,
                             [FAMMM_SCAN_MAX_FREQUENCY] = arguments->max_frequency,
                             [FAMMM_SCAN_MIN_COUNT] = arguments->min_count,
                             [FAMMM_SCAN_MAX_MISSING] = arguments->max_missing};
    if (arguments->min_frequency > arguments->max_frequency)
        return usage_error(err, "--min-maf is above --max-maf, which leaves no variant");
    TRY(fammm_scan_options_new(out, err));
    for (size_t k = 0; k < sizeof limits / sizeof *limits; k++)
        TRY(fammm_scan_options_set_number(*out, (fammm_scan_number)k, limits[k], err));
    TRY(fammm_scan_options_set_flag(*out, FAMMM_SCAN_ML, ml, err));
    TRY(fammm_scan_options_set_flag(*out, FAMMM_SCAN_SADDLEPOINT, !arguments->no_saddlepoint, err));
    return add_conditions(&arguments->conditions, *out, err);
}
