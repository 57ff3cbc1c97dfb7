/* Manhattan and regional plots. */
#include "figures.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

static constexpr int MAX_LABELS = 64;
static constexpr int FEW_MARKS = 1000; /* which get larger dots */
static constexpr int FEW_CHROMOSOMES = 50;
static constexpr int NAME_ROOM = 400;
static constexpr double MEGABASE = 1e6;
static constexpr double LABEL_WIDTH = 110.0;

typedef struct manhattan {
    const plot_arguments *args;
    const fammm_map *map;
    double from, to;       /* in bases; equal to show all of the map */
    fammm_map_lead centre; /* a regional plot's variant; without a marker for none */
} manhattan;

/* The panel's horizontal unit is a million bases. */
typedef struct drawing {
    const canvas *page;
    const fammm_map *map;
    panel panel;
    double threshold, radius; /* the first is a height, and infinite for none */
    box labels[MAX_LABELS + 1];
    size_t n_labels;
} drawing;

static double x_of(const drawing *d, size_t chromosome, int64_t position)
{
    return place(&d->panel.x,
                 (d->map->chromosomes[chromosome].offset + (double)position) / MEGABASE);
}

/* The parts below the threshold, in one of two shades. The shade changes with the chromosome, but
 * contigs too narrow to see share one. */
static void draw_shade(const drawing *d, bool light)
{
    const panel *p = &d->panel;
    bool is_light = false;
    size_t chromosome = 0;
    double start = -INFINITY;
    for (const fammm_map_mark *m = d->map->marks; m < d->map->marks + d->map->n_marks; m++) {
        const double x = place(&p->x, m->x / MEGABASE);
        if (m->chromosome > chromosome &&
            (x - start > 8 || d->map->n_chromosomes <= FEW_CHROMOSOMES)) {
            is_light = !is_light;
            start = x;
        }
        chromosome = m->chromosome > chromosome ? m->chromosome : chromosome;
        if (is_light == light && m->low <= d->threshold)
            add_dots(d->page, x, place(&p->y, m->low), place(&p->y, fmin(m->high, d->threshold)));
    }
    draw_dots(d->page, light ? SKY : NAVY, d->radius);
}

static void draw_marks(const drawing *d)
{
    const panel *p = &d->panel;
    draw_shade(d, true);
    draw_shade(d, false);
    for (const fammm_map_mark *m = d->map->marks; m < d->map->marks + d->map->n_marks; m++)
        if (m->high >= d->threshold)
            add_dots(d->page, place(&p->x, m->x / MEGABASE),
                     place(&p->y, fmax(m->low, d->threshold)), place(&p->y, m->high));
    draw_dots(d->page, VERMILION, d->radius);
}

/* As many names as fit. */
static void name_chromosomes(const drawing *d)
{
    const size_t n = d->map->n_chromosomes;
    const double y = d->panel.y.from + AXIS_GAP;
    double free_from = 0.0;
    for (size_t c = 0; c < n; c++) {
        const fammm_map_chromosome *chromosome = &d->map->chromosomes[c];
        const double left = x_of(d, c, chromosome->first), right = x_of(d, c, chromosome->last);
        const double x = (left + right) / 2;
        if (x < free_from)
            continue;
        const lettering style = {
            .size = SMALL_SIZE, .align = 0.5, .max_width = fmax(right - left, LABEL_WIDTH)};
        const double half = text_width(d->page, chromosome->name, style) / 2;
        if (x - half < free_from || x + half > d->page->area.right + 4)
            continue;
        draw_text(d->page, x, y + 9, chromosome->name, style);
        add_line(d->page, x, y, x, y + 3);
        stroke(d->page, INK, 0.6, 0);
        free_from = x + half + fmax(2.0, 0.3 * half);
    }
    add_line(d->page, d->panel.x.from, y, d->panel.x.to, y);
    stroke(d->page, INK, 0.6, 0);
}

static bool overlap(box a, box b)
{
    return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

static bool is_clear(const drawing *d, box label)
{
    const panel *p = &d->panel;
    if (label.left < p->x.from - 2 || label.right > d->page->area.right ||
        label.top < d->page->area.top - 2)
        return false;
    for (size_t i = 0; i < d->n_labels; i++)
        if (overlap(label, d->labels[i]))
            return false;
    for (size_t i = 0; i < d->map->n_marks; i++) {
        const fammm_map_mark *m = &d->map->marks[i];
        const double x = place(&p->x, m->x / MEGABASE), r = d->radius;
        if (overlap(label,
                    (box){x - r, place(&p->y, m->high) - r, x + r, place(&p->y, m->low) + r}))
            return false;
    }
    return true;
}

/* Above the variant or beside it, wherever nothing is covered; if `insist`, above it regardless. */
static void name_lead(drawing *d, const fammm_map_lead *lead, double radius, bool insist)
{
    char name[NAME_ROOM];
    if (*lead->marker)
        (void)snprintf(name, sizeof name, "%s", lead->marker);
    else
        (void)snprintf(name, sizeof name, "%.99s:%" PRId64,
                       d->map->chromosomes[lead->chromosome].name, lead->position);
    const lettering style = {.size = SMALL_SIZE, .max_width = LABEL_WIDTH};
    const double width = text_width(d->page, name, style), gap = radius + 1.5;
    const double x = x_of(d, lead->chromosome, lead->position);
    const double y = place(&d->panel.y, lead->height), half = SMALL_SIZE / 2;
    const double starts[][2] = {{x - width / 2, y - gap - half},
                                {x + gap, y},
                                {x - gap - width, y},
                                {x, y - gap - half},
                                {x - width, y - gap - half},
                                {x - width / 2, y - gap - half}};
    for (size_t k = 0; k < 5U + insist; k++) {
        const double *at = starts[k];
        const box label = {at[0] - 1, at[1] - half, at[0] + width + 1, at[1] + half};
        if (k == 5 || is_clear(d, label)) {
            draw_text(d->page, at[0], at[1], name, style);
            d->labels[d->n_labels++] = label;
            return;
        }
    }
}

/* A lead under a stronger one is part of the same tower. */
static void name_leads(drawing *d, const manhattan *figure)
{
    const fammm_map_lead *leads = d->map->leads;
    for (size_t i = 0; i < d->map->n_leads && d->n_labels < figure->args->labels; i++) {
        const double x = x_of(d, leads[i].chromosome, leads[i].position);
        bool hidden = leads[i].height < d->threshold ||
                      (figure->centre.marker && leads[i].position == figure->centre.position);
        for (size_t j = 0; j < i && !hidden; j++)
            hidden = leads[j].chromosome == leads[i].chromosome &&
                     fabs(x_of(d, leads[j].chromosome, leads[j].position) - x) < 3 * d->radius;
        if (!hidden)
            name_lead(d, &leads[i], d->radius, false);
    }
}

static void mark_centre(drawing *d, const manhattan *figure)
{
    const double x = x_of(d, 0, figure->centre.position), size = 4.2;
    const double y = place(&d->panel.y, figure->centre.height);
    cairo_t *cr = d->page->cr;
    add_line(d->page, x - size, y, x, y - size);
    cairo_line_to(cr, x + size, y);
    cairo_line_to(cr, x, y + size);
    cairo_close_path(cr);
    set_colour(d->page, 0x7B3294, 1.0);
    cairo_fill_preserve(cr);
    stroke(d->page, WHITE, 0.5, 0);
    if (figure->args->labels)
        name_lead(d, &figure->centre, size, true);
}

static scale genome_scale(const manhattan *figure)
{
    const fammm_map_chromosome *last = &figure->map->chromosomes[figure->map->n_chromosomes - 1];
    if (figure->from < figure->to)
        return (scale){.min = figure->from / MEGABASE, .max = figure->to / MEGABASE};
    const double from = (double)figure->map->chromosomes->first;
    const double to = last->offset + (double)last->last;
    const double pad = to > from ? 0.01 * (to - from) : 1000.0;
    return (scale){.min = (from - pad) / MEGABASE, .max = (to + pad) / MEGABASE};
}

static void paint(const canvas *page, const void *context)
{
    const manhattan *figure = context;
    const fammm_map *map = figure->map;
    const double line = -log10(figure->args->threshold);
    const bool single = map->n_chromosomes == 1;
    char title[NAME_ROOM] = "Chromosome";
    if (single)
        (void)snprintf(title, sizeof title, "Position on chromosome %.200s (Mb)",
                       map->chromosomes->name);
    drawing d = {.page = page,
                 .map = map,
                 .panel = {.x = genome_scale(figure),
                           .y = height_scale(fmax(map->leads->height, line)),
                           .y_title = HEIGHT_TITLE,
                           .bare_x = !single},
                 .threshold = line > 0 ? line : INFINITY,
                 .radius = map->n_marks < FEW_MARKS ? 1.8 : 1.2};
    panel *p = &d.panel;
    box area = page->area;
    area.top += SMALL_SIZE; /* for the highest label */
    lay_out_panel(page, area, p);
    draw_axes(page, p);
    draw_text(page, (p->x.from + p->x.to) / 2, area.bottom - TEXT_SIZE / 2, title,
              (lettering){.align = 0.5, .max_width = p->x.to - p->x.from});
    if (!single)
        name_chromosomes(&d);
    if (line > 0) {
        add_line(page, p->x.from, place(&p->y, line), p->x.to, place(&p->y, line));
        stroke(page, GREY, 0.6, 3);
    }
    draw_marks(&d);
    if (figure->centre.marker)
        mark_centre(&d, figure);
    name_leads(&d, figure);
}

/* One pass over the files. Start from {}. */
typedef struct pass {
    fammm_overview *overview;
    const fammm_map *map;
} pass;

static fammm_status make_pass(const plot_arguments *args, const char *region, const char *marker,
                              pass *out, fammm_error *err)
{
    TRY(read_scans(args, region, marker, &out->overview, err));
    return fammm_overview_map(out->overview, &out->map, err);
}

fammm_status plot_manhattan(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    pass all = {};
    fammm_status status = make_pass(args, args->region, nullptr, &all, err);
    if (status == FAMMM_OK) {
        describe_scans(all.overview);
        const manhattan figure = {.args = args, .map = all.map};
        status = paint_figure(args, 7.2, 2.9, paint, &figure, output, err);
    }
    fammm_overview_free(all.overview);
    return status;
}

/* A first pass finds the centre, and a second its surroundings. */
static fammm_status read_window(const plot_arguments *args, pass *search, pass *window,
                                manhattan *figure, fammm_error *err)
{
    struct stat file;
    for (size_t i = 0; i < args->scans.count; i++)
        if (stat(args->scans.items[i], &file) == 0 && S_ISFIFO(file.st_mode))
            return usage_error(err, "%s is a pipe, which can be read only once: give --region",
                               args->scans.items[i]);
    TRY(make_pass(args, nullptr, args->marker, search, err));
    figure->centre = *search->map->leads;
    figure->from = fmax((double)figure->centre.position - (double)args->window, 0.0);
    figure->to = (double)figure->centre.position + (double)args->window;
    char region[NAME_ROOM];
    (void)snprintf(region, sizeof region, "%.300s:%.0f-%.0f",
                   search->map->chromosomes[figure->centre.chromosome].name, figure->from,
                   figure->to);
    figure->centre.chromosome = 0;
    return make_pass(args, region, nullptr, window, err);
}

fammm_status plot_regional(const plot_arguments *args, fammm_output *output, fammm_error *err)
{
    pass search = {}, window = {};
    manhattan figure = {.args = args};
    fammm_status status = args->region ? make_pass(args, args->region, nullptr, &window, err)
                                       : read_window(args, &search, &window, &figure, err);
    if (status == FAMMM_OK) {
        figure.map = window.map;
        if (args->region)
            figure.centre = *window.map->leads;
        status = paint_figure(args, 5.0, 3.0, paint, &figure, output, err);
    }
    fammm_overview_free(search.overview);
    fammm_overview_free(window.overview);
    return status;
}
