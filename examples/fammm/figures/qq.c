/* Quantile-quantile plots, of all variants and by allele frequency. */
#include "figures.h"

#include <math.h>
#include <stdlib.h>

static constexpr int BANDS = FAMMM_BAND_VERY_COMMON + 1;
static constexpr int POINTS = 1500;
static constexpr int COUNT_ROOM = 32;
static constexpr int KEY_WIDTH = 165;

static const char *const BAND_NAMES[BANDS] = {
    "", "MAF < 0.1%", "MAF 0.1\u20131%", "MAF 1\u20135%", "MAF 5\u201320%", "MAF \u2265 20%"};

typedef struct curve {
    size_t variants, count;
    double inflation;
    fammm_qq_point points[POINTS];
} curve;

typedef struct qq {
    bool all, by_frequency;
    size_t columns;
    curve curves[BANDS];
} qq;

static unsigned colour_of(size_t band)
{
    return band == FAMMM_BAND_ALL ? NAVY : SERIES[BANDS - 1 - band];
}

/* With commas between thousands. */
static const char *print_count(size_t count, char text[COUNT_ROOM])
{
    char *at = text + COUNT_ROOM - 1;
    *at = '\0';
    for (int digits = 0; count || !digits; count /= 10, digits++) {
        if (digits && digits % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + count % 10);
    }
    return at;
}

/* Points that would add nothing to see are left out of the file. */
static bool is_apart(const canvas *page, double x, double y, double distance)
{
    double last_x, last_y;
    cairo_get_current_point(page->cr, &last_x, &last_y);
    return !cairo_has_current_point(page->cr) || hypot(x - last_x, y - last_y) > distance;
}

static void draw_limits(const canvas *page, const panel *p, const curve *c, unsigned colour)
{
    for (size_t i = 0; i < 2 * c->count; i++) {
        const fammm_qq_point *q = &c->points[i < c->count ? i : 2 * c->count - 1 - i];
        const double x = place(&p->x, q->expected);
        const double y = place(&p->y, i < c->count ? q->upper : q->lower);
        if (is_apart(page, x, y, 1.5))
            cairo_line_to(page->cr, x, y);
    }
    set_colour(page, colour, 0.14);
    cairo_fill(page->cr);
}

static void draw_points(const canvas *page, const panel *p, const curve *c, unsigned colour)
{
    for (size_t i = 0; i < c->count; i++) {
        const double x = place(&p->x, c->points[i].expected);
        const double y = place(&p->y, c->points[i].observed);
        if (is_apart(page, x, y, 0.4))
            add_dots(page, x, y, y);
    }
    draw_dots(page, colour, 1.4);
}

static void draw_key(const canvas *page, const panel *p, size_t band, const curve *c, double y)
{
    char count[COUNT_ROOM], line[200];
    const bool all = band == FAMMM_BAND_ALL;
    (void)snprintf(line, sizeof line,
                   "%s%s\u03BB" SUB "GC" SUB " = %.*f, " ITALIC "n" ITALIC " = %s",
                   BAND_NAMES[band], all ? "" : ": ", c->inflation < 100 ? 3 : 0, c->inflation,
                   print_count(c->variants, count));
    const lettering style = {.size = all ? TEXT_SIZE : SMALL_SIZE, .styled = true};
    const double x = p->x.to - p->x.from < KEY_WIDTH
                         ? fmax(p->x.to - KEY_WIDTH, page->area.left + 2)
                         : p->x.from + 4;
    if (!all) {
        add_dots(page, x, y, y);
        draw_dots(page, colour_of(band), 2.0);
    }
    draw_text(page, all ? x - 2 : x + 5, y, line, style);
}

/* The key stands above the axes, where no curve can run into it. */
static void draw_panel(const canvas *page, const qq *figure, box area, size_t first, size_t end)
{
    const curve *all = &figure->curves[FAMMM_BAND_ALL];
    panel p = {.x = {.max = ceil(2 * all->points->expected + 0.1) / 2},
               .y = height_scale(fmax(all->points->observed, all->points->upper)),
               .x_title = "Expected " HEIGHT_TITLE,
               .y_title = "Observed " HEIGHT_TITLE};
    size_t lines = 0;
    for (size_t band = 1; band < BANDS && (first || figure->columns > 1); band++)
        lines += figure->curves[band].count > 0;
    area.top += LINE_HEIGHT * (double)(lines ? lines : 1);
    lay_out_panel(page, area, &p);
    draw_axes(page, &p);
    for (size_t band = first; band < end; band++)
        draw_limits(page, &p, &figure->curves[band], band ? colour_of(band) : GREY);
    const double reach = fmin(p.x.max, p.y.max);
    add_line(page, p.x.from, p.y.from, place(&p.x, reach), place(&p.y, reach));
    stroke(page, GREY, 0.6, 0);
    double y = area.top - LINE_HEIGHT / 2;
    for (size_t band = end; band-- > first;) {
        if (!figure->curves[band].count)
            continue;
        draw_points(page, &p, &figure->curves[band], colour_of(band));
        draw_key(page, &p, band, &figure->curves[band], y);
        y -= LINE_HEIGHT;
    }
}

static void paint(const canvas *page, const void *context)
{
    const qq *figure = context;
    const size_t count = (size_t)figure->all + figure->by_frequency;
    if (figure->all)
        draw_panel(page, figure, grid_cell(page->area, count, figure->columns, 0), 0, 1);
    if (figure->by_frequency)
        draw_panel(page, figure, grid_cell(page->area, count, figure->columns, count - 1), 1,
                   BANDS);
}

static fammm_status paint_overview(const plot_arguments *args, const fammm_overview *overview,
                                   qq *figure, fammm_output *output, fammm_error *err)
{
    size_t bands = 0;
    for (fammm_band band = FAMMM_BAND_ALL; band <= FAMMM_BAND_VERY_COMMON; band++) {
        curve *c = &figure->curves[band];
        const fammm_overview_info info = fammm_overview_inspect(overview, band);
        c->variants = info.count;
        c->inflation = info.inflation;
        c->count = fammm_overview_qq(overview, band, POINTS, c->points);
        bands += band != FAMMM_BAND_ALL && c->count;
    }
    if (args->panels == PANELS_FREQUENCY && !bands)
        return fail(err, FAMMM_ERR_DATA, "%s has no allele frequencies", args->scans.items[0]);
    figure->all = args->panels != PANELS_FREQUENCY;
    figure->by_frequency = !figure->all || (args->panels == PANELS_BOTH && bands > 1);
    describe_scans(overview);
    const double key = LINE_HEIGHT / 72 * (double)(figure->by_frequency ? bands : 1);
    const bool both = figure->all && figure->by_frequency;
    const bool stacked = both && args->width > 0 && args->width < 6;
    figure->columns = both && !stacked ? 2 : 1;
    return paint_figure(args, both ? 7.2 : 3.5, stacked ? 6.0 + key : 3.3 + key, paint, figure,
                        output, err);
}

fammm_status plot_qq(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    fammm_overview *overview = nullptr;
    qq *figure = calloc(1, sizeof *figure);
    fammm_status status =
        figure ? read_scans(args, args->region, nullptr, &overview, err) : no_memory(err);
    if (status == FAMMM_OK)
        status = paint_overview(args, overview, figure, output, err);
    fammm_overview_free(overview);
    free(figure);
    return status;
}
