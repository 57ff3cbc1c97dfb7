/* Constraints, one on each line, on a model with several kinds of parameter. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char FORMULA[] = "y ~ (0 + sex | gr(id, cov = A)) + ar1(0 + factor(visit) | id)";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_formula_options *options;
    fammm_design *design;
    fammm_cov *cov;
    if (fammm_formula_options_new(&options, &err) != FAMMM_OK)
        abort();
    fammm_formula_options_set_pedigree(options, small_pedigree());
    if (fammm_formula_build(small_table(), FORMULA, options, &design, &cov, &err) != FAMMM_OK)
        abort();
    char *text = as_text(data, size), *rest;
    bool accepted = true;
    for (const char *line = strtok_r(text, "\n", &rest); accepted && line;
         line = strtok_r(nullptr, "\n", &rest))
        accepted = succeeded(fammm_cov_constrain(cov, line, &err), &err);
    if (accepted)
        fit_briefly(design, cov);
    fammm_design_free(design);
    fammm_cov_free(cov);
    fammm_formula_options_free(options);
    free(text);
    return 0;
}
