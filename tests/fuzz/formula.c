/* A formula and, on a second line, a residual term. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_formula_options *options;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    if (!succeeded(fammm_formula_options_new(&options, &err), &err))
        return 0;
    char *formula = as_text(data, size), *residual = strchr(formula, '\n');
    if (residual)
        *residual++ = '\0';
    fammm_formula_options_set_pedigree(options, small_pedigree());
    if (strncmp(formula, "cbind", 5) == 0)
        fammm_formula_options_set_family(options, FAMMM_BINOMIAL);
    if (succeeded(fammm_formula_options_set_text(options, FAMMM_FORMULA_RESIDUAL,
                                                 residual && *residual ? residual : nullptr, &err),
                  &err) &&
        succeeded(fammm_formula_build(small_table(), formula, options, &design, &cov, &err), &err))
        fit_briefly(design, cov);
    fammm_design_free(design);
    fammm_cov_free(cov);
    fammm_formula_options_free(options);
    free(formula);
    return 0;
}
