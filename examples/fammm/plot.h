/* The arguments of `fammm plot`. */
#ifndef FAMMM_PROGRAM_PLOT_H
#define FAMMM_PROGRAM_PLOT_H

#include "model.h"

typedef enum figure_kind {
    FIGURE_MANHATTAN,
    FIGURE_QQ,
    FIGURE_REGIONAL,
    FIGURE_SHARES,
    FIGURE_PROFILE,
    FIGURE_POWER
} figure_kind;

typedef enum qq_panels {
    PANELS_BOTH,
    PANELS_ALL,
    PANELS_FREQUENCY
} qq_panels;

typedef struct plot_arguments {
    int figure;
    text_list scans;
    const char *trait, *column, *region, *marker;
    size_t window, labels;
    double threshold;
    int panels;
    const char *fit;
    model_arguments model;
    text_list parameters;
    double level;
    const char *table, *x, *y, *curve, *panel;
    const char *title, *font;
    double width, height, dpi;
    common_arguments common;
} plot_arguments;

/* Loading cairo would slow the start of every command. So in fammm this hands over to
 * fammm-cairo, the same program linked with figures/, where it draws. */
fammm_status draw_plot(const plot_arguments *args, fammm_error *err);

#endif
