/* Scales, and the axes of one panel. */
#ifndef FAMMM_PROGRAM_AXES_H
#define FAMMM_PROGRAM_AXES_H

#include "canvas.h"

#define HEIGHT_TITLE MINUS "log" SUB "10" SUB " " ITALIC "p" ITALIC

typedef struct scale {
    double min, max;
    bool logarithmic;
    double knee;     /* 0, or the value above which a linear scale turns logarithmic */
    double from, to; /* where `min` and `max` lie on the page */
} scale;

/* For -log10 p up to `top`. A few huge values do not flatten all the others. */
scale height_scale(double top);
double place(const scale *s, double value);

typedef struct panel {
    scale x, y;
    const char *x_title, *y_title; /* the first may be NULL */
    bool users_titles;             /* which are plain text */
    bool bare_x;                   /* the figure marks that axis itself */
} panel;

/* Fit the scales into `area`, beside their ticks and titles. */
void lay_out_panel(const canvas *page, box area, panel *p);
void draw_axes(const canvas *page, const panel *p);
/* One half of that, for a figure that sets the scales' places itself. */
void draw_x_axis(const canvas *page, const panel *p);
/* The shape of a table of `count` panels. */
size_t grid_columns(size_t count);
size_t grid_rows(size_t count, size_t columns);
/* Cell `index` of a table with so many columns, row by row. */
box grid_cell(box area, size_t count, size_t columns, size_t index);

static constexpr double AXIS_GAP = 4.0; /* between the data and an axis */
static constexpr double X_AXIS_ROOM = 31.0;

#endif
