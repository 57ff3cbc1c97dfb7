/* Each term's share of the variance, from the JSON of a fit. */
#include "figures.h"

#include <jansson.h>
#include <math.h>

static constexpr int MAX_SHARES = 200;
static constexpr double ROW_HEIGHT = 17.0;

typedef struct share {
    const char *name;
    double estimate, lower, upper; /* NaN for none */
    char value[64];
} share;

typedef struct shares {
    size_t count;
    share rows[MAX_SHARES];
    bool has_intervals, latent;
    double level;
} shares;

static void draw_row(const canvas *page, const scale *x, const share *row, double y, double half)
{
    if (!isnan(row->estimate)) {
        cairo_rectangle(page->cr, x->from, y - half, place(x, row->estimate) - x->from, 2 * half);
        set_colour(page, SKY, 1.0);
        cairo_fill(page->cr);
    }
    if (isnan(row->lower) || isnan(row->upper))
        return;
    const double left = place(x, row->lower), right = place(x, row->upper);
    add_line(page, left, y, right, y);
    add_line(page, left, y - half / 2, left, y + half / 2);
    add_line(page, right, y - half / 2, right, y + half / 2);
    stroke(page, INK, 0.8, 0);
}

static void paint(const canvas *page, const void *context)
{
    const shares *figure = context;
    const box area = page->area;
    const lettering name = {.align = 1, .max_width = 0.35 * (area.right - area.left)};
    double names = 0.0, values = 0.0;
    for (const share *row = figure->rows; row < figure->rows + figure->count; row++) {
        names = fmax(names, text_width(page, row->name, name));
        values = fmax(values, text_width(page, row->value, (lettering){}));
    }
    const panel p = {.x = {.max = 1, .from = area.left + names + 6, .to = area.right - values - 8},
                     .y = {.from = area.bottom - X_AXIS_ROOM, .to = area.top + LINE_HEIGHT},
                     .x_title =
                         figure->latent ? "Share of variance (latent scale)" : "Share of variance"};
    char heading[40] = "Estimate";
    if (figure->has_intervals && !isnan(figure->level))
        (void)snprintf(heading, sizeof heading, "Estimate (%g%% CI)", 100 * figure->level);
    else if (figure->has_intervals)
        (void)snprintf(heading, sizeof heading, "Estimate (CI)");
    draw_text(page, area.right, area.top + TEXT_SIZE / 2, heading,
              (lettering){.align = 1, .grey = true});
    draw_x_axis(page, &p);
    const double step = (p.y.from - p.y.to) / (double)figure->count;
    for (size_t i = 0; i < figure->count; i++) {
        const double y = p.y.to + step * ((double)i + 0.5);
        add_line(page, p.x.from, y, p.x.to, y);
        stroke(page, PALE, 0.4, 0);
        draw_row(page, &p.x, &figure->rows[i], y, fmin(0.32 * step, 8.0));
        draw_text(page, p.x.from - 6, y, figure->rows[i].name, name);
        draw_text(page, area.right - values, y, figure->rows[i].value, (lettering){});
    }
}

static double proportion(const json_t *value)
{
    return json_is_number(value) ? fmin(fmax(json_number_value(value), 0.0), 1.0) : NAN;
}

static bool take_shares(const json_t *fit, shares *figure)
{
    const json_t *list = json_object_get(fit, "shares");
    figure->count = json_array_size(list);
    figure->level = proportion(json_object_get(fit, "level"));
    const char *scale_name = json_string_value(json_object_get(fit, "shares_scale"));
    figure->latent = scale_name && *scale_name == 'l';
    for (size_t i = 0; i < figure->count; i++) {
        const json_t *item = json_array_get(list, i), *interval = json_object_get(item, "ci");
        share *row = &figure->rows[i];
        *row = (share){json_string_value(json_object_get(item, "name")),
                       proportion(json_object_get(item, "estimate")),
                       proportion(json_array_get(interval, 0)),
                       proportion(json_array_get(interval, 1)), "NA"};
        const bool has_interval = !isnan(row->lower) && !isnan(row->upper);
        if (!row->name)
            return false;
        if (!isnan(row->estimate))
            (void)snprintf(row->value, sizeof row->value,
                           has_interval ? "%.2f (%.2f\u2013%.2f)" : "%.2f", row->estimate,
                           row->lower, row->upper);
        figure->has_intervals |= has_interval;
    }
    return figure->count > 0;
}

static fammm_status paint_fit(const plot_arguments *args, const json_t *fit, fammm_output *output,
                              fammm_error *err)
{
    shares figure = {};
    if (json_array_size(json_object_get(fit, "shares")) > MAX_SHARES)
        return fail(err, FAMMM_ERR_LIMIT, "%s has more than the limit of %d shares", args->fit,
                    MAX_SHARES);
    if (!take_shares(fit, &figure))
        return fail(err, FAMMM_ERR_FORMAT, "%s has no shares, as 'fammm fit --json' writes them",
                    args->fit);
    if (json_is_false(json_object_get(fit, "converged")))
        return fail(err, FAMMM_ERR_DATA, "the fit in %s has not converged", args->fit);
    const double height = (ROW_HEIGHT * (double)figure.count + 55) / 72;
    return paint_figure(args, 4.8, height, paint, &figure, output, err);
}

fammm_status plot_shares(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    json_error_t cause;
    json_t *fit = json_load_file(args->fit, 0, &cause);
    if (!fit && json_error_code(&cause) == json_error_cannot_open_file)
        return fail(err, FAMMM_ERR_IO, "%s", cause.text);
    if (!fit)
        return fail(err, FAMMM_ERR_FORMAT, "%s, line %d: not the output of 'fammm fit --json': %s",
                    args->fit, cause.line, cause.text);
    const fammm_status status = paint_fit(args, fit, output, err);
    json_decref(fit);
    return status;
}
