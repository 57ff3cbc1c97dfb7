/* `fammm plot` in the executable that has cairo. */
#include "figures.h"

fammm_status draw_plot(const plot_arguments *args, fammm_error *err)
{
    static figure_fn *const FIGURES[] = {plot_manhattan, plot_qq,      plot_regional,
                                         plot_shares,    plot_profile, plot_power};
    fammm_output *output;
    TRY(open_figure(args, &output, err));
    const fammm_status status = FIGURES[args->figure](args, output, err);
    fammm_output_free(output);
    return status;
}

fammm_status read_scans(const plot_arguments *args, const char *region, const char *marker,
                        fammm_overview **out, fammm_error *err)
{
    TRY(fammm_overview_new(out, err));
    TRY(fammm_overview_set_text(*out, FAMMM_OVERVIEW_REGION, region, err));
    TRY(fammm_overview_set_text(*out, FAMMM_OVERVIEW_MARKER, marker, err));
    TRY(fammm_overview_set_text(*out, FAMMM_OVERVIEW_TRAIT, args->trait, err));
    TRY(fammm_overview_set_text(*out, FAMMM_OVERVIEW_COLUMN, args->column, err));
    start_progress("rows read");
    for (size_t i = 0; i < args->scans.count; i++)
        TRY(fammm_overview_add_file(*out, args->scans.items[i], show_progress, NULL, err));
    if (fammm_overview_count(*out, FAMMM_BAND_ALL))
        return FAMMM_OK;
    return fail(err, FAMMM_ERR_DATA, "%s%s: no variant%s%s%s%s%s%s has a p-value",
                args->scans.items[0], args->scans.count > 1 ? " and the others" : "",
                marker ? " named " : "", marker ? marker : "", region ? " in " : "",
                region ? region : "", args->trait ? " of the trait " : "",
                args->trait ? args->trait : "");
}

void describe_scans(const fammm_overview *overview)
{
    note("variants with a p-value: %zu; without: %zu; genomic inflation: %.3f",
         fammm_overview_count(overview, FAMMM_BAND_ALL), fammm_overview_untested(overview),
         fammm_overview_inflation(overview, FAMMM_BAND_ALL));
    if (fammm_overview_zeros(overview))
        note("p-values of exactly 0, which are drawn as 5e-324: %zu",
             fammm_overview_zeros(overview));
}
