/* A page to draw on, in points from its top left corner, and the marks that figures are made of. */
#ifndef FAMMM_PROGRAM_CANVAS_H
#define FAMMM_PROGRAM_CANVAS_H

#include "plot.h"

#include <cairo.h>

/* 0xRRGGBB. Readers with any common colour blindness can tell the series' colours apart. */
static constexpr int INK = 0x1A1A1A;
static constexpr int GREY = 0x737373;
static constexpr int PALE = 0xE0E0E0;
static constexpr int WHITE = 0xFFFFFF;
static constexpr int NAVY = 0x1F4E79;
static constexpr int SKY = 0x82AED6;
static constexpr int VERMILION = 0xD55E00;
static constexpr int SERIES_COLOURS = 7;
extern const unsigned SERIES[SERIES_COLOURS];

static constexpr double TEXT_SIZE = 8.0;
static constexpr double SMALL_SIZE = 7.0;
static constexpr double LINE_HEIGHT = 10.0;

typedef struct box {
    double left, top, right, bottom;
} box;

typedef struct canvas {
    cairo_t *cr;
    const char *font;
    box area; /* within the margins, and below the title */
} canvas;

typedef void painter(const canvas *page, const void *figure);

/* Before any long work: refuse a name of no known format, and start the file. */
fammm_status open_figure(const plot_arguments *args, fammm_output **out, fammm_error *err);
/* Paint and commit. The size, in inches, is used unless the user gave one. */
fammm_status paint_figure(const plot_arguments *args, double width, double height, painter *paint,
                          const void *figure, fammm_output *output, fammm_error *err);

void set_colour(const canvas *page, unsigned colour, double opacity);
/* Stroke the current path. `dash` is the length of a dash, or 0. */
void stroke(const canvas *page, unsigned colour, double width, double dash);
void add_line(const canvas *page, double x0, double y0, double x1, double y1);
/* Add a dot, or a vertical run of dots, to the path; then draw them all at once. As lines with
 * round ends, they take a tenth of the room of circles in a vector file. */
void add_dots(const canvas *page, double x, double y0, double y1);
void draw_dots(const canvas *page, unsigned colour, double radius);

/* In the program's own labels, each of these switches a style on or off. */
#define SUB "\001"
#define SUPER "\002"
#define ITALIC "\003"
#define MINUS "\u2212"

typedef struct lettering {
    double size;      /* 0 for TEXT_SIZE */
    double align;     /* 0 puts the start at x, 0.5 the middle and 1 the end */
    double max_width; /* 0, or where a user's text is cut short with an ellipsis */
    bool styled;      /* the program's own text, in which the switches work */
    bool bold, upright, grey;
} lettering;

/* `y` is the middle of the capitals. Upright text reads from the bottom. */
void draw_text(const canvas *page, double x, double y, const char *text, lettering style);
double text_width(const canvas *page, const char *text, lettering style);

#endif
