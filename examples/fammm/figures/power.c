/* Power curves, from a table with a row for each point. */
#include "figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of curves, solid and then dashed; also of panels. */
static constexpr int MAX_NAMES = 2 * SERIES_COLOURS;
static constexpr int FEW_POINTS = 30; /* on a curve, which are then marked */
static constexpr double KEY_LINE = 16.0;

typedef struct labels {
    size_t count;
    const char *items[MAX_NAMES];
} labels;

typedef struct point {
    size_t panel, curve;
    double x, y;
} point;

typedef struct power {
    const plot_arguments *args;
    fammm_table *table;
    double *numbers;    /* scratch, for one column */
    const char **cells; /* likewise */
    point *points;      /* by panel, curve and x */
    size_t count, columns;
    labels panels, curves;
    scale x;
} power;

static void stroke_curve(const canvas *page, size_t curve)
{
    stroke(page, SERIES[curve % SERIES_COLOURS], 1.2, curve < SERIES_COLOURS ? 0 : 3);
}

/* In lines across the top. Gives the area that is left. */
static box draw_key(const canvas *page, const labels *curves)
{
    box area = page->area;
    const lettering style = {.max_width = area.right - area.left - 2 * KEY_LINE};
    double x = area.left;
    for (size_t c = 0; c < curves->count && curves->count > 1; c++) {
        const double width = KEY_LINE + 4 + text_width(page, curves->items[c], style);
        if (!c || x + width > area.right) {
            x = area.left;
            area.top += LINE_HEIGHT + 2;
        }
        const double y = area.top - LINE_HEIGHT + 2;
        add_line(page, x, y, x + KEY_LINE, y);
        stroke_curve(page, c);
        draw_text(page, x + KEY_LINE + 4, y, curves->items[c], style);
        x += width + 12;
    }
    return area;
}

/* The curve that starts at `first`. Gives the point after it. */
static const point *draw_curve(const canvas *page, const panel *p, const point *first,
                               const point *end)
{
    const point *after = first;
    for (; after < end && after->panel == first->panel && after->curve == first->curve; after++)
        cairo_line_to(page->cr, place(&p->x, after->x), place(&p->y, after->y));
    stroke_curve(page, first->curve);
    for (const point *at = first; at < after && after - first <= FEW_POINTS; at++)
        add_dots(page, place(&p->x, at->x), place(&p->y, at->y), place(&p->y, at->y));
    draw_dots(page, SERIES[first->curve % SERIES_COLOURS], 1.6);
    return after;
}

static void paint(const canvas *page, const void *context)
{
    const power *figure = context;
    const plot_arguments *args = figure->args;
    const box area = draw_key(page, &figure->curves);
    const point *next = figure->points, *end = next + figure->count;
    for (size_t i = 0; i < figure->panels.count; i++) {
        box cell = grid_cell(area, figure->panels.count, figure->columns, i);
        const char *heading = figure->panels.items[i];
        panel p = {.x = figure->x,
                   .y = {.max = 1},
                   .x_title = strcmp(args->x, "alpha") == 0 ? "Significance level" : args->x,
                   .y_title = strcmp(args->y, "power") == 0 ? "Power" : args->y,
                   .users_titles = true};
        cell.top += *heading ? LINE_HEIGHT + 2 : 0;
        lay_out_panel(page, cell, &p);
        draw_axes(page, &p);
        draw_text(page, (p.x.from + p.x.to) / 2, cell.top - LINE_HEIGHT / 2, heading,
                  (lettering){.align = 0.5, .bold = true, .max_width = p.x.to - p.x.from});
        while (next < end && next->panel == i)
            next = draw_curve(page, &p, next, end);
    }
}

/* Number the texts of the column that the user named, or else of the usual one if it is there. */
static fammm_status take_names(power *figure, const char *given, const char *usual, bool of_panels,
                               fammm_error *err)
{
    labels *found = of_panels ? &figure->panels : &figure->curves;
    const fammm_status status =
        fammm_table_get_text(figure->table, given ? given : usual, figure->cells, err);
    if (status != FAMMM_OK) {
        *found = (labels){1, {""}};
        return given ? status : FAMMM_OK;
    }
    for (size_t i = 0; i < figure->count; i++) {
        size_t k = 0;
        while (k < found->count && strcmp(found->items[k], figure->cells[i]) != 0)
            k++;
        if (k == MAX_NAMES)
            return fail(err, FAMMM_ERR_LIMIT, "%s: the column '%s' names more than %d %s",
                        figure->args->table, given ? given : usual, MAX_NAMES,
                        of_panels ? "panels" : "curves");
        found->items[k] = figure->cells[i];
        found->count += k == found->count;
        *(of_panels ? &figure->points[i].panel : &figure->points[i].curve) = k;
    }
    return FAMMM_OK;
}

/* Rows with a missing number are left out. */
static fammm_status take_numbers(power *figure, fammm_error *err)
{
    const plot_arguments *args = figure->args;
    TRY(fammm_table_get_numbers(figure->table, args->x, figure->numbers, err));
    for (size_t i = 0; i < figure->count; i++)
        figure->points[i].x = figure->numbers[i];
    TRY(fammm_table_get_numbers(figure->table, args->y, figure->numbers, err));
    size_t kept = 0;
    for (size_t i = 0; i < figure->count; i++) {
        const double y = figure->points[i].y = figure->numbers[i];
        if (y < 0 || y > 1)
            return fail(err, FAMMM_ERR_DATA, "%s: %s is %g in row %zu, but must be from 0 to 1",
                        args->table, args->y, y, i + 1);
        if (!isnan(y) && !isnan(figure->points[i].x))
            figure->points[kept++] = figure->points[i];
    }
    figure->count = kept;
    return kept ? FAMMM_OK : fail(err, FAMMM_ERR_DATA, "%s has no point to draw", args->table);
}

static int compare_points(const void *first, const void *second)
{
    const point *a = first, *b = second;
    if (a->panel != b->panel)
        return a->panel < b->panel ? -1 : 1;
    if (a->curve != b->curve)
        return a->curve < b->curve ? -1 : 1;
    return (a->x > b->x) - (a->x < b->x);
}

/* Values that span two powers of ten get a logarithmic scale. */
static fammm_status arrange(power *figure, fammm_error *err)
{
    const point *points = figure->points;
    qsort(figure->points, figure->count, sizeof *points, compare_points);
    double low = points->x, high = low;
    for (size_t i = 1; i < figure->count; i++) {
        if (compare_points(&points[i - 1], &points[i]) == 0)
            return fail(err, FAMMM_ERR_DATA,
                        "%s has two rows for one curve at %s = %g; name the columns that tell "
                        "them apart with --curve and --panel",
                        figure->args->table, figure->args->x, points[i].x);
        low = fmin(low, points[i].x);
        high = fmax(high, points[i].x);
    }
    const double pad = high > low ? 0.0 : low != 0 ? fabs(low) / 2 : 1.0;
    figure->x =
        (scale){.min = low - pad, .max = high + pad, .logarithmic = low > 0 && high >= 100 * low};
    figure->columns = grid_columns(figure->panels.count);
    return FAMMM_OK;
}

static fammm_status read_and_paint(power *figure, fammm_output *output, fammm_error *err)
{
    const plot_arguments *args = figure->args;
    TRY(fammm_table_read(args->table, &figure->table, err));
    figure->count = fammm_table_inspect(figure->table).rows;
    figure->numbers = calloc(figure->count + 1, sizeof *figure->numbers);
    figure->cells = calloc(figure->count + 1, sizeof *figure->cells);
    figure->points = calloc(figure->count + 1, sizeof *figure->points);
    if (!figure->numbers || !figure->cells || !figure->points)
        return no_memory(err);
    TRY(take_names(figure, args->panel, "panel", true, err));
    TRY(take_names(figure, args->curve, "model", false, err));
    TRY(take_numbers(figure, err));
    TRY(arrange(figure, err));
    const size_t rows = grid_rows(figure->panels.count, figure->columns);
    return paint_figure(args, figure->columns > 1 ? 7.2 : 3.5, 0.3 + 2.7 * (double)rows, paint,
                        figure, output, err);
}

fammm_status plot_power(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    power figure = {.args = args};
    const fammm_status status = read_and_paint(&figure, output, err);
    fammm_table_free(figure.table);
    free(figure.numbers);
    free(figure.cells);
    free(figure.points);
    return status;
}
