/* Each figure reads its input, and paints into an output that is open already. */
#ifndef FAMMM_PROGRAM_FIGURES_H
#define FAMMM_PROGRAM_FIGURES_H

#include "axes.h"
#include "report.h"

typedef fammm_status figure_fn(const plot_arguments *args, fammm_output *output, fammm_error *err);
figure_fn plot_manhattan, plot_qq, plot_regional, plot_shares, plot_profile, plot_power;

/* The --scan files, within a region and of one marker unless those are NULL. Finding no p-value is
 * a failure. The caller frees the overview, also then. */
fammm_status read_scans(const plot_arguments *args, const char *region, const char *marker,
                        fammm_overview **out, fammm_error *err);
/* Say how many variants a figure shows, and which it cannot. */
void describe_scans(const fammm_overview *overview);

#endif
