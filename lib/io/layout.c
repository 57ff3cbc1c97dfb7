/* The separator is the one under which most lines have the same number of fields. A line above
 * the table is skipped only when it cannot be data, so that a malformed first row is reported. */
#include "io/layout.h"

#include "core/number.h"
#include "io/fields.h"

#include <string.h>

/* One line that is not empty, under one separator. */
typedef struct shape {
    size_t line;
    size_t count;  /* fields */
    size_t extent; /* up to the last that is not empty */
    size_t filled;
    bool has_number, starts_quoted;
} shape;

typedef struct view {
    char separator;
    size_t count;
    shape shapes[FAMMM_SAMPLE_LINES];
    size_t width, agreeing;
} view;

static size_t comment_mark(const char *line)
{
    return *line == '#' ? 1 + strspn(line + 1, " ") : 0;
}

static shape measure(const char *line, char separator)
{
    shape s = {};
    for (const char *at = line; at;) {
        fammm_field field;
        double value;
        at = fammm_scan_field(at, separator, &field);
        if (++s.count == 1)
            s.starts_quoted = field.quoted;
        if (field.start == field.end)
            continue;
        s.extent = s.count;
        s.filled++;
        if (s.has_number)
            continue;
        const char *end = fammm_number_scan(field.start, '.', &value);
        s.has_number = end && (end >= field.end || *end == ',');
    }
    return s;
}

static bool fits(const shape *s, size_t width)
{
    return s->extent <= width && width <= s->count;
}

static void look(size_t count, char *const *lines, char separator, view *v)
{
    *v = (view){.separator = separator};
    for (size_t i = 0; i < count; i++) {
        shape s = measure(lines[i] + (i ? 0 : comment_mark(lines[i])), separator);
        s.line = i;
        if (s.filled && (!v->count || strncmp(lines[i], "# ", 2) != 0))
            v->shapes[v->count++] = s;
    }
    for (size_t i = 0; i < v->count; i++) {
        size_t same = 0;
        for (size_t j = 0; j < v->count; j++)
            same += v->shapes[j].count == v->shapes[i].count;
        if (same >= v->agreeing) {
            v->agreeing = same;
            v->width = v->shapes[i].count;
        }
    }
    /* A header may be a field short, or lack the rows' trailing separator. */
    if (v->count && v->shapes[0].count > 1 && v->shapes[0].count + 1 == v->width)
        v->agreeing++;
}

static void choose_separator(size_t count, char *const *lines, size_t min_width, view *best)
{
    look(count, lines, '\t', best);
    for (const char *separator = ";, "; *separator; separator++) {
        const int best_rank = (best->width > 1) + (best->width > 1 && best->width >= min_width);
        if (best_rank == 2 && best->agreeing == count)
            return; /* none can do better */
        view other;
        look(count, lines, *separator, &other);
        const int other_rank = (other.width > 1) + (other.width > 1 && other.width >= min_width);
        if (other_rank > best_rank || (other_rank == best_rank && other.agreeing > best->agreeing))
            *best = other;
    }
}

/* The fields that the rows after line i really use. */
static size_t extent_below(const view *v, size_t i)
{
    size_t extent = 0;
    for (size_t j = i + 1; j < v->count; j++)
        if (v->shapes[j].count == v->width && v->shapes[j].extent > extent)
            extent = v->shapes[j].extent;
    return extent;
}

static bool could_head(const view *v, size_t i)
{
    return v->shapes[i].count + 1 == v->width || fits(&v->shapes[i], v->width) ||
           (v->shapes[i].count < v->width && v->shapes[i].count >= extent_below(v, i));
}

static bool is_title(const view *v, size_t i, bool commented)
{
    const shape *s = &v->shapes[i], *next = s + 1;
    const bool data_has_numbers = v->shapes[v->count - 1].has_number;
    if (commented)
        return !could_head(v, i) || s->has_number || (!next->has_number && data_has_numbers);
    if (s->filled == 1 && !s->has_number && v->width > 2)
        return true;
    for (size_t j = i + 1; j < v->count; j++) {
        const shape *below = &v->shapes[j];
        if (!could_head(v, j) || (below->filled == 1 && v->width > 1))
            continue;
        if (below->has_number)
            return false;
        /* Words below: a header, unless the data are all words. */
        if (!could_head(v, i))
            return true;
        if (!data_has_numbers)
            return s->filled == 1 && below->filled > 1 && s->count == 1;
        if (below->filled > s->filled || next->line > s->line + 1)
            return true;
    }
    return false;
}

/* In a CSV file, an unquoted decimal comma would also give the rows an extra field. */
static bool has_row_names(const view *v, size_t first)
{
    return first + 1 < v->count && v->shapes[first].count + 1 == v->width &&
           extent_below(v, first) == v->width &&
           (v->separator != ',' || v->shapes[first + 1].starts_quoted);
}

static bool starts_with_field(const char *line, fammm_field name, char separator)
{
    fammm_field first;
    (void)fammm_scan_field(line, separator, &first);
    return first.end - first.start == name.end - name.start &&
           memcmp(first.start, name.start, (size_t)(name.end - name.start)) == 0;
}

/* A square table's header may be numbers: its first two names start the next two rows. */
static bool heads_square(const view *v, char *const *lines, size_t top)
{
    fammm_field first, second;
    const char *rest = fammm_scan_field(lines[v->shapes[top].line], v->separator, &first);
    if (!rest || top + 2 >= v->count)
        return false;
    (void)fammm_scan_field(rest, v->separator, &second);
    const char *next = lines[v->shapes[top + 1].line];
    return starts_with_field(next, first, v->separator) &&
           !starts_with_field(next, second, v->separator) &&
           starts_with_field(lines[v->shapes[top + 2].line], second, v->separator);
}

fammm_layout fammm_layout_detect(size_t count, char *const *lines, size_t min_width)
{
    view v;
    choose_separator(count, lines, min_width, &v);
    if (!v.count)
        return (fammm_layout){.separator = v.separator, .width = 1, .first = count};
    size_t first = 0;
    while (first + 1 < v.count && is_title(&v, first, *lines[v.shapes[first].line] == '#'))
        first++;
    const shape *top = &v.shapes[first];
    const bool row_names =
        (!top->has_number || top->starts_quoted || heads_square(&v, lines, first)) &&
        has_row_names(&v, first);
    return (fammm_layout){.separator = v.separator,
                          .width = row_names || fits(top, v.width) ? v.width : top->count,
                          .first = top->line,
                          .indent = comment_mark(lines[top->line]),
                          .has_row_names = row_names};
}
