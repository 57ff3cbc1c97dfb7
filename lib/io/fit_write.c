/* A fit's files. A failed write stays with the output, so only the last of each row is checked. */
#include "core/error.h"
#include "core/ids.h"
#include "fit/fit.h"
#include "io/output.h"
#include "io/saved_fit.h"
#include <fammm/predict.h>

static constexpr int DIGITS = 10;

static fammm_status end_row(size_t count, const double *values, size_t stride, fammm_output *output,
                            fammm_error *err)
{
    for (size_t k = 0; k < count; k++) {
        fammm_output_text(output, k ? "\t" : "", err);
        fammm_output_number(output, values[k * stride], DIGITS, err);
    }
    return fammm_output_text(output, "\n", err);
}

static int write_effect(const fammm_blup *effect, void *output)
{
    fammm_output_leading_cell(output, effect->term);
    fammm_output_leading_cell(output, effect->level);
    fammm_output_leading_cell(output, effect->column);
    return end_row(2, (double[]){effect->estimate, effect->se}, 1, output, nullptr) != FAMMM_OK;
}

static fammm_status write_blups(const fammm_fit *fit, fammm_output *output, fammm_error *err)
{
    FAMMM_TRY(fammm_output_text(output, "term\tlevel\tcolumn\testimate\tse\n", err));
    const fammm_status status = fammm_fit_blups(fit, write_effect, output, err);
    return status == FAMMM_ERR_CANCELLED ? fammm_output_text(output, "", err) : status;
}

/* `values` has room for five columns. */
static fammm_status write_residuals(const fammm_fit *fit, double *values, fammm_output *output,
                                    fammm_error *err)
{
    const fammm_design *design = fit->design;
    const fammm_ids *people = design->people;
    const bool with_families = people && fammm_ids_has_families(people);
    const size_t n = design->n;
    FAMMM_TRY(fammm_fit_predict(fit, true, values + n, values + 2 * n, err));
    FAMMM_TRY(fammm_fit_predict(fit, false, values + 3 * n, values + 4 * n, err));
    fammm_output_text(output, with_families ? "row\tfam\tid" : people ? "row\tid" : "row", err);
    fammm_output_text(output, "\tobserved\tfitted\tresidual\tmarginal_fitted\tmarginal_residual\n",
                      err);
    for (size_t i = 0; i < n; i++) {
        values[i] = design->y[i];
        fammm_output_number(output, 1.0 + (double)fammm_design_table_row(design, i), 0, err);
        fammm_output_text(output, "\t", err);
        if (with_families)
            fammm_output_leading_cell(output, fammm_ids_family(people, (size_t)design->person[i]));
        if (people)
            fammm_output_leading_cell(output, fammm_ids_id(people, (size_t)design->person[i]));
        FAMMM_TRY(end_row(5, values + i, n, output, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_fit_write(const fammm_fit *fit, fammm_fit_file which, fammm_output *output,
                             fammm_error *err)
{
    FAMMM_REQUIRE(fit, output);
    if (which == FAMMM_FIT_SAVED)
        return fammm_write_saved_fit(fit, output, err);
    if (which == FAMMM_FIT_BLUPS)
        return write_blups(fit, output, err);
    if (which != FAMMM_FIT_RESIDUALS)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a fit has no file %d", which);
    double *values = fammm_alloc(fit->design->n, 5 * sizeof *values);
    const fammm_status status =
        values ? write_residuals(fit, values, output, err) : fammm_no_memory(err, "the residuals");
    fammm_free(values);
    return status;
}
