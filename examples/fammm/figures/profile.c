/* Profile likelihoods of shares, variances and correlations, a panel for each. */
#include "figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int MAX_PANELS = 48;
static constexpr int POINTS = 41;

typedef struct curve {
    fammm_part part;
    size_t index;
    fammm_fit_estimate estimate;
    double lower, upper;
    double value[POINTS], deviance[POINTS];
} curve;

typedef struct profiles {
    const plot_arguments *args;
    model model;
    fammm_fit *fit;
    size_t count, columns;
    curve curves[MAX_PANELS];
} profiles;

static void draw_heading(const canvas *page, const profiles *figure, const curve *c, double x,
                         double y)
{
    char text[160];
    (void)snprintf(text, sizeof text,
                   c->part == FAMMM_SHARE ? "%.3f (%g%% CI %.3f to %.3f)"
                                          : "%.4g (%g%% CI %.4g to %.4g)",
                   c->estimate.value, 100 * figure->args->level, c->lower, c->upper);
    draw_text(page, x, y, text, (lettering){.size = SMALL_SIZE, .align = 0.5});
}

static void draw_panel(const canvas *page, const profiles *figure, const curve *c, box area)
{
    char title[400];
    (void)snprintf(title, sizeof title, "%s%s", c->part == FAMMM_SHARE ? "Share of " : "",
                   c->estimate.name);
    double top = 1.0;
    for (size_t k = 0; k < POINTS; k++)
        top = isfinite(c->deviance[k]) ? fmax(top, c->deviance[k]) : top;
    const double from = c->value[0], to = c->value[POINTS - 1];
    panel p = {.x = {.min = from, .max = to},
               .y = {.max = ceil(top)},
               .x_title = title,
               .y_title = "Rise in " MINUS "2 log likelihood",
               .users_titles = true};
    area.top += LINE_HEIGHT;
    lay_out_panel(page, area, &p);
    const double left = place(&p.x, fmax(c->lower, from)), right = place(&p.x, fmin(c->upper, to));
    cairo_rectangle(page->cr, left, p.y.to, right - left, p.y.from - p.y.to);
    set_colour(page, SKY, 0.25);
    cairo_fill(page->cr);
    draw_axes(page, &p);
    draw_heading(page, figure, c, (p.x.from + p.x.to) / 2, area.top - LINE_HEIGHT / 2);
    for (size_t k = 0; k < POINTS; k++)
        if (isfinite(c->deviance[k]))
            cairo_line_to(page->cr, place(&p.x, c->value[k]), place(&p.y, c->deviance[k]));
    stroke(page, NAVY, 1.2, 0);
    add_dots(page, place(&p.x, c->estimate.value), p.y.from, p.y.from);
    draw_dots(page, VERMILION, 2.2);
}

static void paint(const canvas *page, const void *context)
{
    const profiles *figure = context;
    for (size_t i = 0; i < figure->count; i++)
        draw_panel(page, figure, &figure->curves[i],
                   grid_cell(page->area, figure->count, figure->columns, i));
}

static fammm_status add_panel(profiles *figure, fammm_part part, size_t index, fammm_error *err)
{
    if (figure->count == MAX_PANELS)
        return usage_error(err, "a figure has room for %d profiles; choose some with --parameter",
                           MAX_PANELS);
    figure->curves[figure->count++] =
        (curve){.part = part, .index = index, .estimate = fammm_fit_get(figure->fit, part, index)};
    return FAMMM_OK;
}

static bool same_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (!*a || *a != *b)
            return *a == *b;
    }
}

static fammm_status add_named_panel(profiles *figure, const char *name, fammm_error *err)
{
    char known[sizeof err->message] = "";
    for (fammm_part part = FAMMM_VARIANCE; part <= FAMMM_SHARE; part++)
        for (size_t i = 0; i < fammm_fit_count(figure->fit, part); i++) {
            const char *candidate = fammm_fit_get(figure->fit, part, i).name;
            const size_t used = strlen(known);
            if (same_but_for_spaces(name, candidate))
                return add_panel(figure, part, i, err);
            (void)snprintf(known + used, sizeof known - used, " %s", candidate);
        }
    return fail(err, FAMMM_ERR_MODEL, "the model has no '%s'; it has%s", name, known);
}

static fammm_status choose_panels(profiles *figure, fammm_error *err)
{
    const text_list *names = &figure->args->parameters;
    for (size_t k = 0; k < names->count; k++)
        TRY(add_named_panel(figure, names->items[k], err));
    const size_t shares = names->count ? 0 : fammm_fit_count(figure->fit, FAMMM_SHARE);
    for (size_t i = 0; i < shares; i++)
        if (fammm_fit_get(figure->fit, FAMMM_SHARE, i).state != FAMMM_STATE_CONSTRAINED)
            TRY(add_panel(figure, FAMMM_SHARE, i, err));
    if (!figure->count)
        return fail(err, FAMMM_ERR_MODEL, "the model has no share to profile; give --parameter");
    figure->columns = grid_columns(figure->count);
    return FAMMM_OK;
}

/* For the panels of one part: the interval to shade, or a wider one as the curve's ends. */
static fammm_status find_ranges(profiles *figure, fammm_part part, bool ends, fammm_error *err)
{
    const size_t count = fammm_fit_count(figure->fit, part);
    const double level = figure->args->level;
    double *lower = calloc(2 * count + 1, sizeof *lower);
    if (!lower)
        return no_memory(err);
    const fammm_status status =
        fammm_fit_intervals(figure->fit, part, ends ? 1 - (1 - level) / 10 : level,
                            figure->model.fit_options, lower, lower + count, err);
    for (curve *c = figure->curves; c < figure->curves + figure->count; c++)
        if (c->part == part) {
            *(ends ? &c->value[0] : &c->lower) = lower[c->index];
            *(ends ? &c->value[POINTS - 1] : &c->upper) = lower[count + c->index];
        }
    free(lower);
    return status;
}

/* Evenly spaced on each side of the estimate. */
static fammm_status trace(const profiles *figure, curve *c, fammm_error *err)
{
    const double estimate = c->estimate.value;
    const double from = c->value[0], top = c->value[POINTS - 1];
    const double to = isinf(top) ? 10 * fmax(estimate, isinf(c->upper) ? 0.1 : c->upper) : top;
    if (!(from < to))
        return fail(err, FAMMM_ERR_MODEL, "%s has no profile, as the model fixes it",
                    c->estimate.name);
    const double middle = round((POINTS - 1) * (estimate - from) / (to - from));
    for (size_t k = 0; k < POINTS; k++) {
        const double steps = (double)k - middle;
        c->value[k] = steps < 0   ? from + (estimate - from) * (double)k / middle
                      : steps > 0 ? to - (to - estimate) * (1 - steps / (POINTS - 1 - middle))
                                  : estimate;
    }
    return fammm_fit_profile(figure->fit, c->part, c->index, figure->model.fit_options, POINTS,
                             c->value, c->deviance, err);
}

static fammm_status trace_all(profiles *figure, fammm_error *err)
{
    bool ranged[FAMMM_SHARE + 1] = {false};
    start_progress("profiling");
    for (curve *c = figure->curves; c < figure->curves + figure->count; c++) {
        if (!ranged[c->part]) {
            TRY(find_ranges(figure, c->part, false, err));
            TRY(find_ranges(figure, c->part, true, err));
        }
        ranged[c->part] = true;
        TRY(trace(figure, c, err));
    }
    return FAMMM_OK;
}

static fammm_status fit_and_paint(profiles *figure, fammm_output *output, fammm_error *err)
{
    model *m = &figure->model;
    TRY(open_model(&figure->args->model, &figure->args->common, m, err));
    TRY(build_model(m, err));
    TRY(fit_model(m, m->design, m->cov, &figure->fit, err));
    TRY(choose_panels(figure, err));
    TRY(trace_all(figure, err));
    const size_t rows = grid_rows(figure->count, figure->columns);
    return paint_figure(figure->args, fmin(3.0 * (double)figure->columns, 7.2), 2.4 * (double)rows,
                        paint, figure, output, err);
}

fammm_status plot_profile(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    profiles figure = {.args = args};
    const fammm_status status = fit_and_paint(&figure, output, err);
    fammm_fit_free(figure.fit);
    close_model(&figure.model);
    return status;
}
