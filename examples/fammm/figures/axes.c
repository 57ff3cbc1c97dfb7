#include "axes.h"

#include <math.h>

static constexpr int MAX_TICKS = 64;
static constexpr double TICK_LENGTH = 3.0;
static constexpr double AXIS_WIDTH = 0.6;
/* Of an axis with a knee. */
static constexpr double KNEE = 20.0;
static constexpr double LINEAR_SHARE = 0.62;

typedef struct ticks {
    size_t count;
    double value[MAX_TICKS];
    char label[MAX_TICKS][40];
} ticks;

scale height_scale(double top)
{
    if (top <= 2 * KNEE)
        return (scale){.max = ceil(fmax(top * 1.06, 1.0))};
    return (scale){.max = top * pow(top / KNEE, 0.2), .knee = KNEE};
}

double place(const scale *s, double value)
{
    double share = (value - s->min) / (s->max - s->min);
    if (s->logarithmic)
        share = (log(value) - log(s->min)) / (log(s->max) - log(s->min));
    else if (s->knee > 0 && value <= s->knee)
        share = LINEAR_SHARE * value / s->knee;
    else if (s->knee > 0)
        share = LINEAR_SHARE + (1 - LINEAR_SHARE) * log(value / s->knee) / log(s->max / s->knee);
    return s->from + share * (s->to - s->from);
}

/* With as many decimals as the step between ticks needs. */
static void add_tick(ticks *t, double value, double step)
{
    if (t->count == MAX_TICKS)
        return;
    const int decimals = (int)fmax(ceil(-log10(step) - 1e-9), 0.0);
    const char *sign = value < 0 ? MINUS : "";
    if (step >= 1e5 || step < 1e-6)
        (void)snprintf(t->label[t->count], sizeof *t->label, "%s%g", sign, fabs(value));
    else
        (void)snprintf(t->label[t->count], sizeof *t->label, "%s%.*f", sign, decimals, fabs(value));
    t->value[t->count++] = value;
}

/* Multiples of 1, 2 or 5 times a power of ten, at least `spacing` apart on the page. */
static void add_even_ticks(const scale *s, double max, double spacing, ticks *t)
{
    const double length = fabs(place(s, max) - s->from);
    const double least = (max - s->min) / fmax(length / spacing, 2.0);
    const double unit = pow(10.0, floor(log10(least)));
    const double step = unit * (least <= unit       ? 1
                                : least <= 2 * unit ? 2
                                : least <= 5 * unit ? 5
                                                    : 10);
    const double first = ceil(s->min / step - 1e-9);
    for (int k = 0; k < MAX_TICKS && (first + k) * step <= max + 1e-9 * step; k++)
        add_tick(t, (first + k) * step, step);
}

static void add_ticks_above_knee(const scale *s, ticks *t)
{
    static const double MULTIPLES[] = {1, 2, 5};
    for (int k = 3; k < 60; k++) {
        const int power = k / 3;
        const double value = MULTIPLES[k % 3] * pow(10.0, power);
        const double distance = fabs(place(s, value) - place(s, t->value[t->count - 1]));
        if (value > s->knee && value <= s->max && distance >= 1.1 * LINE_HEIGHT)
            add_tick(t, value, value);
    }
}

static void add_decades(const scale *s, double spacing, ticks *t)
{
    const int first = (int)ceil(log10(s->min) - 1e-9), last = (int)floor(log10(s->max) + 1e-9);
    const int step = (int)ceil(spacing / fabs(place(s, 10 * s->min) - s->from));
    for (int k = last; k >= first && t->count < MAX_TICKS; k -= step) {
        (void)snprintf(t->label[t->count], sizeof *t->label, "10" SUPER "%s%d" SUPER,
                       k < 0 ? MINUS : "", k < 0 ? -k : k);
        t->value[t->count++] = pow(10.0, k);
    }
}

static void choose_ticks(const scale *s, double spacing, ticks *t)
{
    t->count = 0;
    if (s->logarithmic)
        add_decades(s, spacing, t);
    else
        add_even_ticks(s, s->knee > 0 ? s->knee : s->max, spacing, t);
    if (s->knee > 0 && t->count)
        add_ticks_above_knee(s, t);
}

static double widest_label(const canvas *page, const ticks *t)
{
    double width = 0.0;
    for (size_t k = 0; k < t->count; k++)
        width = fmax(width, text_width(page, t->label[k], (lettering){.styled = true}));
    return width;
}

/* Choose the vertical ticks, and give the room that they take. */
static double choose_y_ticks(const canvas *page, const scale *y, ticks *t)
{
    choose_ticks(y, 1.7 * LINE_HEIGHT, t);
    return AXIS_GAP + TICK_LENGTH + 2 + widest_label(page, t);
}

void lay_out_panel(const canvas *page, box area, panel *p)
{
    ticks t;
    p->y.to = area.top + TEXT_SIZE / 2;
    p->y.from = fmax(area.bottom - X_AXIS_ROOM, p->y.to + 1);
    p->x.from = area.left + choose_y_ticks(page, &p->y, &t) + 1.5 * LINE_HEIGHT;
    p->x.to = fmax(area.right - TEXT_SIZE, p->x.from + 1);
}

void draw_x_axis(const canvas *page, const panel *p)
{
    const double y = p->y.from + AXIS_GAP, middle = (p->x.from + p->x.to) / 2;
    ticks t = {};
    if (!p->bare_x) {
        choose_ticks(&p->x, 24.0, &t);
        choose_ticks(&p->x, fmax(widest_label(page, &t) + 8, (p->x.to - p->x.from) / 8), &t);
    }
    for (size_t k = 0; k < t.count; k++) {
        const double x = place(&p->x, t.value[k]);
        const lettering style = {.align = 0.5, .styled = true};
        if (x + text_width(page, t.label[k], style) / 2 <= page->area.right + 4)
            draw_text(page, x, y + TICK_LENGTH + 6.5, t.label[k], style);
        add_line(page, x, y, x, y + TICK_LENGTH);
        stroke(page, INK, AXIS_WIDTH, 0);
    }
    if (!p->bare_x)
        add_line(page, p->x.from - AXIS_WIDTH / 2, y, p->x.to + AXIS_WIDTH / 2, y);
    stroke(page, INK, AXIS_WIDTH, 0);
    const lettering style = {.align = 0.5,
                             .styled = !p->users_titles,
                             .max_width = p->users_titles ? p->x.to - p->x.from + 12 : 0};
    if (p->x_title)
        draw_text(page, middle, p->y.from + X_AXIS_ROOM - TEXT_SIZE / 2, p->x_title, style);
}

/* Two slashes on the axis and a faint line show where the scale changes. */
static void mark_knee(const canvas *page, const panel *p)
{
    const double x = p->x.from - AXIS_GAP, knee = place(&p->y, p->y.knee), y = knee - 4.5;
    add_line(page, x - 2.5, y + 1.2, x + 2.5, y - 1.2);
    stroke(page, WHITE, 1.8, 0);
    add_line(page, x - 2.5, y + 2.2, x + 2.5, y - 0.2);
    add_line(page, x - 2.5, y + 0.2, x + 2.5, y - 2.2);
    stroke(page, INK, AXIS_WIDTH, 0);
    add_line(page, p->x.from, knee, p->x.to, knee);
    stroke(page, PALE, AXIS_WIDTH, 0);
}

void draw_axes(const canvas *page, const panel *p)
{
    const double x = p->x.from - AXIS_GAP;
    ticks t;
    const double room = choose_y_ticks(page, &p->y, &t);
    for (size_t k = 0; k < t.count; k++) {
        const double y = place(&p->y, t.value[k]);
        draw_text(page, x - TICK_LENGTH - 2, y, t.label[k],
                  (lettering){.align = 1, .styled = true});
        add_line(page, x - TICK_LENGTH, y, x, y);
        stroke(page, INK, AXIS_WIDTH, 0);
    }
    add_line(page, x, p->y.from + AXIS_WIDTH / 2, x, p->y.to - AXIS_WIDTH / 2);
    stroke(page, INK, AXIS_WIDTH, 0);
    if (p->y.knee > 0)
        mark_knee(page, p);
    const lettering style = {.align = 0.5,
                             .styled = !p->users_titles,
                             .upright = true,
                             .max_width = p->users_titles ? p->y.from - p->y.to : 0};
    char title[400];
    (void)snprintf(title, sizeof title, p->y.knee > 0 ? "%s (log scale above %g)" : "%s",
                   p->y_title, p->y.knee);
    const bool fits = text_width(page, title, style) < p->y.from - p->y.to + 2 * LINE_HEIGHT;
    draw_text(page, p->x.from - room - LINE_HEIGHT, (p->y.from + p->y.to) / 2,
              fits ? title : p->y_title, style);
    draw_x_axis(page, p);
}

size_t grid_columns(size_t count)
{
    return count == 4 ? 2 : count < 3 ? count : 3;
}

size_t grid_rows(size_t count, size_t columns)
{
    return (count + columns - 1) / columns;
}

box grid_cell(box area, size_t count, size_t columns, size_t index)
{
    const double gap = 10.0;
    const size_t rows = grid_rows(count, columns), row = index / columns;
    const double width = (area.right - area.left + gap) / (double)columns;
    const double height = (area.bottom - area.top + gap) / (double)rows;
    const double left = area.left + width * (double)(index % columns);
    const double top = area.top + height * (double)row;
    return (box){left, top, left + width - gap, top + height - gap};
}
