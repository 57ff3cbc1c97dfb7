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
