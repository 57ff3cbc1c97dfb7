#include "canvas.h"

#include "report.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <string.h>

const unsigned SERIES[SERIES_COLOURS] = {0x0072B2, VERMILION, 0x009E73, 0xE69F00,
                                         0xCC79A7, 0x56B4E9,  INK};

static constexpr double POINTS_PER_INCH = 72.0;
static constexpr double MARGIN = 6.0;
static constexpr double TITLE_SIZE = 10.0;
static constexpr double MAX_PIXELS = 2e8;
static constexpr double MAX_SIDE = 32767.0;

typedef enum format {
    PNG,
    SVG,
    PDF,
    UNKNOWN
} format;

static format format_of(const char *path)
{
    static const char *const ENDINGS[] = {".png", ".svg", ".pdf"};
    const char *ending = path ? strrchr(path, '.') : ".svg";
    format found = PNG;
    while (found < UNKNOWN && !(ending && strcasecmp(ending, ENDINGS[found]) == 0))
        found++;
    return found;
}

fammm_status open_figure(const plot_arguments *args, fammm_output **out, fammm_error *err)
{
    if (format_of(args->common.out) == UNKNOWN)
        return usage_error(err, "--out must end in .png, .svg or .pdf, unlike '%s'",
                           args->common.out);
    return open_result(&args->common, out, err);
}

/* The output keeps a failure until it is committed, and has the better message. */
static cairo_status_t write_bytes(void *output, const unsigned char *bytes, unsigned size)
{
    fammm_output_write(output, bytes, size, nullptr);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *new_surface(format kind, double width, double height, double zoom,
                                    fammm_output *output)
{
    if (kind == PNG)
        return cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)lround(width * zoom),
                                          (int)lround(height * zoom));
    if (kind == PDF)
        return cairo_pdf_surface_create_for_stream(write_bytes, output, width, height);
    cairo_surface_t *surface =
        cairo_svg_surface_create_for_stream(write_bytes, output, width, height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PT);
    return surface;
}

/* Without hinting, text has the same width in every format. */
static void prepare(canvas *page, const char *title)
{
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(page->cr, options);
    cairo_font_options_destroy(options);
    cairo_set_line_join(page->cr, CAIRO_LINE_JOIN_ROUND);
    set_colour(page, WHITE, 1.0);
    cairo_paint(page->cr);
    if (!title)
        return;
    box *area = &page->area;
    const lettering style = {
        .size = TITLE_SIZE, .align = 0.5, .max_width = area->right - area->left, .bold = true};
    draw_text(page, (area->left + area->right) / 2, area->top + TITLE_SIZE / 2, title, style);
    area->top += 1.7 * TITLE_SIZE;
}

fammm_status paint_figure(const plot_arguments *args, double width, double height, painter *paint,
                          const void *figure, fammm_output *output, fammm_error *err)
{
    const format kind = format_of(args->common.out);
    const double zoom = kind == PNG ? args->dpi / POINTS_PER_INCH : 1.0;
    width = POINTS_PER_INCH * (args->width > 0 ? args->width : width);
    height =
        POINTS_PER_INCH * (args->height > 0 ? args->height : height + (args->title ? 0.25 : 0));
    if (width * height * zoom * zoom > MAX_PIXELS || fmax(width, height) * zoom > MAX_SIDE)
        return usage_error(err, "%.0f by %.0f pixels are too many; lower --dpi, or write a PDF",
                           width * zoom, height * zoom);
    cairo_surface_t *surface = new_surface(kind, width, height, zoom, output);
    canvas page = {
        cairo_create(surface), args->font, {MARGIN, MARGIN, width - MARGIN, height - MARGIN}};
    cairo_scale(page.cr, zoom, zoom);
    prepare(&page, args->title);
    paint(&page, figure);
    cairo_status_t drawn = cairo_status(page.cr);
    cairo_destroy(page.cr);
    if (drawn == CAIRO_STATUS_SUCCESS && kind == PNG)
        drawn = cairo_surface_write_to_png_stream(surface, write_bytes, output);
    cairo_surface_finish(surface);
    if (drawn == CAIRO_STATUS_SUCCESS)
        drawn = cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    if (drawn != CAIRO_STATUS_SUCCESS)
        return fail(err, FAMMM_ERR_IO, "cannot draw: %s", cairo_status_to_string(drawn));
    return fammm_output_commit(1, &output, err);
}

void set_colour(const canvas *page, unsigned colour, double opacity)
{
    cairo_set_source_rgba(page->cr, (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0,
                          (colour & 0xFF) / 255.0, opacity);
}

void stroke(const canvas *page, unsigned colour, double width, double dash)
{
    const double pattern[] = {dash, 0.7 * dash};
    set_colour(page, colour, 1.0);
    cairo_set_line_width(page->cr, width);
    cairo_set_dash(page->cr, pattern, dash > 0 ? 2 : 0, 0.0);
    cairo_stroke(page->cr);
}

void add_line(const canvas *page, double x0, double y0, double x1, double y1)
{
    cairo_move_to(page->cr, x0, y0);
    cairo_line_to(page->cr, x1, y1);
}

/* Eighths of a point print short. Some viewers drop a line of no length, so a dot has a little. */
void add_dots(const canvas *page, double x, double y0, double y1)
{
    const double column = round(8 * x) / 8, from = round(8 * y0) / 8, to = round(8 * y1) / 8;
    add_line(page, column, from, column, to == from ? to + 0.125 : to);
}

void draw_dots(const canvas *page, unsigned colour, double radius)
{
    cairo_set_line_cap(page->cr, CAIRO_LINE_CAP_ROUND);
    stroke(page, colour, 2 * radius, 0);
    cairo_set_line_cap(page->cr, CAIRO_LINE_CAP_BUTT);
}
