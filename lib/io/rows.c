#include "io/rows.h"

#include "core/alloc.h"
#include "core/cell.h"
#include "core/simd.h"
#include "core/table.h"
#include "io/fields.h"
#include "io/layout.h"
#include "io/lines.h"

#include <string.h>

static constexpr int SAMPLE_BYTES = 1 << 20; /* long lines cut the sample short, */
static constexpr int MIN_SAMPLE = 6;         /* but not below this */
static constexpr int MAX_QUOTED_LINES = 1000;

typedef struct fammm_rows_state {
    fammm_lines *lines;
    /* The lines that the layout came from, which are given again. */
    char *sample[FAMMM_SAMPLE_LINES];
    size_t sample_line[FAMMM_SAMPLE_LINES];
    size_t sampled, replayed;
    size_t number; /* of the line last given */
    char *joined;  /* a row that spans lines */
    size_t capacity;
    char **field;
} state;

/* What splitting a line found. */
typedef struct split {
    size_t count, extent; /* fields, and those up to the last that is not empty */
    bool quoted, unclosed;
} split;

/* Of the comments at the top, only the last can be a header. */
static fammm_status take_sample(state *s, fammm_error *err)
{
    for (size_t bytes = 0;
         s->sampled < FAMMM_SAMPLE_LINES && (bytes < SAMPLE_BYTES || s->sampled < MIN_SAMPLE);) {
        char *line;
        size_t length;
        FAMMM_TRY(fammm_lines_next(s->lines, &line, &length, err));
        if (!line)
            break;
        const bool at_top = !s->sampled || (s->sampled == 1 && *s->sample[0] == '#');
        if (at_top && !line[strspn(line, " \t,;")])
            continue;
        if (at_top && s->sampled && *line == '#')
            fammm_free(s->sample[--s->sampled]);
        s->sample[s->sampled] = fammm_duplicate(line, length + 1 + FAMMM_LINE_PADDING, 1);
        if (!s->sample[s->sampled])
            return fammm_no_memory(err, "a line of text");
        s->sample_line[s->sampled++] = fammm_lines_number(s->lines);
        bytes += length;
    }
    return FAMMM_OK;
}

static fammm_status next_line(state *s, char **line, fammm_error *err)
{
    if (s->replayed < s->sampled) {
        s->number = s->sample_line[s->replayed];
        *line = s->sample[s->replayed++];
        return FAMMM_OK;
    }
    s->number++;
    return fammm_lines_next(s->lines, line, nullptr, err);
}

/* Fill the fields from number `first` on. The line is not changed yet. The ends of a window's
 * fields are found together, so that no field waits for the search of the one before. */
FAMMM_INLINE split split_at(fammm_rows *rows, const char *line, char separator, size_t first)
{
    split found = {.count = first};
    char **fields = rows->state->field;
    size_t *lengths = rows->length;
    const size_t width = rows->width;
    const char *at = separator == ' ' ? fammm_skip_padding(line, separator) : line;
    for (const char *window = at;; window += FAMMM_WINDOW)
        for (uint64_t ends = fammm_mark_field_ends(window, separator); ends; ends &= ends - 1) {
            const char *start = at, *end = window + __builtin_ctzll(ends);
            if (end < start)
                continue;
            if (fammm_is_bare_field(start, end)) {
                at = fammm_next_field(end, separator);
            } else {
                fammm_field field;
                at = fammm_scan_field(start, separator, &field);
                found.quoted |= field.quoted;
                found.unclosed = field.unclosed;
                start = field.start;
                end = field.end;
            }
            if (found.count < width) {
                fields[found.count] = (char *)start;
                lengths[found.count] = (size_t)(end - start);
            }
            found.count++;
            if (start != end)
                found.extent = found.count;
            if (!at)
                return found;
        }
}

/* A copy of the loop for each common separator. */
static split split_line(fammm_rows *rows, const char *line, size_t first)
{
    if (rows->separator == '\t')
        return split_at(rows, line, '\t', first);
    if (rows->separator == ',')
        return split_at(rows, line, ',', first);
    return split_at(rows, line, rows->separator, first);
}

/* Add lines until the open quote closes. */
static fammm_status join_lines(fammm_rows *rows, char *line, size_t first, split *found,
                               fammm_error *err)
{
    state *s = rows->state;
    size_t used = 0;
    for (size_t count = 0; line && count < MAX_QUOTED_LINES && used < SAMPLE_BYTES; count++) {
        const size_t length = strlen(line);
        if (!fammm_reserve(&s->joined, &s->capacity, used + length + 1 + FAMMM_LINE_PADDING, 1))
            return fammm_no_memory(err, "a line of text");
        memcpy(s->joined + used, line, length + 1 + FAMMM_LINE_PADDING);
        used += length;
        if (count && strchr(line, '"')) {
            *found = split_line(rows, s->joined, first);
            if (!found->unclosed && found->count >= rows->width && found->extent <= rows->width)
                return FAMMM_OK;
            if (!found->unclosed)
                break;
        }
        s->joined[used++] = '\n';
        FAMMM_TRY(next_line(s, &line, err));
    }
    return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "a quote is never closed");
}

static size_t unescape(char *field, size_t length)
{
    if (!memchr(field, '"', length))
        return length;
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        i += (field[i] == '"' || field[i] == '\\') && i + 1 < length && field[i + 1] == '"';
        field[kept++] = field[i];
    }
    return kept;
}

static void finish_fields(size_t count, char *const *fields, size_t *lengths, bool quoted)
{
    for (size_t j = 0; quoted && j < count; j++)
        lengths[j] = unescape(fields[j], lengths[j]);
    for (size_t j = 0; j < count; j++)
        fields[j][lengths[j]] = '\0';
}

static fammm_status refuse_ragged(const fammm_rows *rows, split found, fammm_error *err)
{
    const char *hint = "";
    if (rows->separator == ' ')
        hint = " (between spaces, write NA for a missing value and quote a text with spaces)";
    else if (rows->separator == ',' && found.count > rows->width)
        hint = " (a value with a comma must be in quotes)";
    return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "%zu field%s, but the table has %zu%s",
                           found.count, found.count == 1 ? "" : "s", rows->width, hint);
}

static fammm_status read_row(fammm_rows *rows, size_t indent, size_t first, fammm_error *err)
{
    state *s = rows->state;
    split found;
    rows->field = nullptr;
    for (;; indent = 0) {
        char *line;
        FAMMM_TRY(next_line(s, &line, err));
        if (!line)
            return FAMMM_OK;
        rows->line = s->number;
        line += indent;
        if (line[0] == '#' && line[1] == ' ')
            continue;
        found = split_line(rows, line, first);
        if (found.unclosed) {
            FAMMM_TRY(join_lines(rows, line, first, &found, err));
            break;
        }
        if (found.extent && found.count >= rows->width && found.extent <= rows->width)
            break;
        if (found.extent && *line != '#' && line[strspn(line, " \t\x1A")])
            return refuse_ragged(rows, found, err);
    }
    finish_fields(rows->width - first, s->field + first, rows->length + first, found.quoted);
    rows->field = s->field;
    return FAMMM_OK;
}

static fammm_status start(fammm_rows *rows, const char *path, size_t min_width, fammm_error *err)
{
    state *s = rows->state = fammm_alloc(1, sizeof *s);
    if (!s)
        return fammm_no_memory(err, "reading a table");
    FAMMM_TRY(fammm_lines_open(path, &s->lines, err));
    rows->path = fammm_lines_path(s->lines);
    FAMMM_TRY(take_sample(s, err));
    const fammm_layout layout = fammm_layout_detect(s->sampled, s->sample, min_width);
    if (layout.width > FAMMM_MAX_WIDTH)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%s: more than the limit of %d columns", path,
                          FAMMM_MAX_WIDTH);
    rows->separator = layout.separator;
    rows->has_row_names = layout.has_row_names;
    rows->width = layout.width;
    s->replayed = layout.first;
    s->number = fammm_lines_number(s->lines);
    s->field = fammm_alloc(rows->width, sizeof *s->field);
    rows->length = fammm_alloc(rows->width, sizeof *rows->length);
    if (!s->field || !rows->length)
        return fammm_no_memory(err, "reading a table");
    FAMMM_TRY(read_row(rows, layout.indent, layout.has_row_names, err));
    if (!rows->field)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is empty", path);
    if (layout.has_row_names)
        s->field[0] = s->field[1] + rows->length[1];
    return FAMMM_OK;
}

fammm_status fammm_rows_open(const char *path, size_t min_width, fammm_rows **out, fammm_error *err)
{
    fammm_rows *rows = fammm_alloc(1, sizeof *rows);
    const fammm_status status =
        rows ? start(rows, path, min_width, err) : fammm_no_memory(err, "reading a table");
    *out = status == FAMMM_OK ? rows : nullptr;
    if (!*out)
        fammm_rows_free(rows);
    return status;
}

fammm_status fammm_rows_next(fammm_rows *rows, fammm_error *err)
{
    return read_row(rows, 0, 0, err);
}

void fammm_rows_free(fammm_rows *rows)
{
    if (!rows)
        return;
    state *s = rows->state;
    if (s) {
        fammm_lines_free(s->lines);
        for (size_t i = 0; i < s->sampled; i++)
            fammm_free(s->sample[i]);
        fammm_free(s->joined);
        fammm_free(s->field);
    }
    fammm_free(s);
    fammm_free(rows->length);
    fammm_free(rows);
}

int64_t fammm_rows_find(const fammm_rows *rows, const char *const *names)
{
    for (; *names; names++)
        for (size_t j = 0; j < rows->width; j++)
            if (fammm_same_name(rows->field[j], *names))
                return (int64_t)j;
    return -1;
}

fammm_status fammm_rows_number(const fammm_rows *rows, size_t field, double *value,
                               fammm_error *err)
{
    if (fammm_cell_number(rows->field[field], value))
        return FAMMM_OK;
    return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "'%.40s' is not a number",
                           rows->field[field]);
}
