/* Reading the results of scans, for the figures that show them. */
#include "figures.h"

fammm_status read_scans(const plot_arguments *args, const char *region, const char *marker,
                        fammm_overview **out, fammm_error *err)
{
    TRY(fammm_overview_new(region, marker, out, err));
    start_progress("rows read");
    for (size_t i = 0; i < args->scans.count; i++)
        TRY(fammm_overview_add_file(*out, args->scans.items[i], args->trait, args->column,
                                    show_progress, nullptr, err));
    if (fammm_overview_inspect(*out, FAMMM_BAND_ALL).count)
        return FAMMM_OK;
    return fail(err, FAMMM_ERR_DATA, "%s%s: no variant%s%s%s%s%s%s has a p-value",
                args->scans.items[0], args->scans.count > 1 ? " and the others" : "",
                marker ? " named " : "", marker ? marker : "", region ? " in " : "",
                region ? region : "", args->trait ? " of the trait " : "",
                args->trait ? args->trait : "");
}

void describe_scans(const fammm_overview *overview)
{
    const fammm_overview_info all = fammm_overview_inspect(overview, FAMMM_BAND_ALL);
    note("variants with a p-value: %zu; without: %zu; genomic inflation: %.3f", all.count,
         all.untested, all.inflation);
    if (all.zeros)
        note("p-values of exactly 0, which are drawn as 5e-324: %zu", all.zeros);
}
