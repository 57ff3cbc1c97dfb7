/* A square table: IDs in the header and, unless the rows are in that order, in the first column. */
#include "core/alloc.h"
#include "core/cell.h"
#include "core/ids.h"
#include "io/matrix_formats.h"

#include <math.h>

/* Whether the first column holds IDs shows only at the end, from the number of rows. */
typedef struct table {
    size_t width, count;
    char **header;
    char **label; /* the first cell of each row */
    size_t *line;
    double *value; /* by row, with NaN for what is missing, and for a label that is no number */
    size_t capacity;
} table;

static fammm_status keep_row(const fammm_rows *rows, table *t, fammm_error *err)
{
    if (t->count == t->width)
        return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT,
                               "more rows than the %zu columns of a square table; a table of pairs "
                               "needs the columns id1, id2 and value",
                               t->width);
    t->line[t->count] = rows->line;
    t->label[t->count] = fammm_strdup(rows->field[0]);
    if (!t->label[t->count] ||
        !fammm_reserve(&t->value, &t->capacity, (t->count + 1) * t->width, sizeof *t->value))
        return fammm_no_memory(err, "a dense matrix");
    double *row = t->value + t->count++ * t->width;
    for (size_t j = 0; j < t->width; j++) {
        if (fammm_cell_number(rows->field[j], &row[j]))
            continue;
        if (j && !fammm_cell_is_missing(rows->field[j]))
            return fammm_rows_fail(
                rows, err, FAMMM_ERR_FORMAT,
                "'%.40s' is not a number; a matrix is a square table with IDs, or "
                "has the columns id1, id2 and value",
                rows->field[j]);
        row[j] = NAN;
    }
    return FAMMM_OK;
}

/* Each row goes to the place of its ID in the header. */
static fammm_status place_rows(const char *path, const table *t, bool labelled, bool *placed,
                               fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t n = t->count;
    for (size_t k = 0; k < n; k++) {
        const int32_t i = labelled ? fammm_ids_find(draft->ids, nullptr, t->label[k]) : (int32_t)k;
        if (i < 0 || placed[i])
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, line %zu: '%s' %s", path, t->line[k],
                              t->label[k], i < 0 ? "has a row, but no column" : "has a second row");
        placed[i] = true;
        for (size_t j = 0; j < n; j++)
            draft->square[j + i * n] = t->value[k * t->width + labelled + j];
    }
    for (size_t j = 0; j < n; j++) /* one triangle may have been left empty */
        for (size_t i = 0; i < n; i++)
            if (isnan(draft->square[i + j * n]))
                draft->square[i + j * n] = draft->square[j + i * n];
    return FAMMM_OK;
}

static fammm_status read_table(fammm_rows *rows, table *t, bool *placed, fammm_matrix_draft *draft,
                               fammm_error *err)
{
    const size_t header_line = rows->line;
    for (;;) {
        FAMMM_TRY(fammm_rows_next(rows, err));
        if (!rows->field)
            break;
        FAMMM_TRY(keep_row(rows, t, err));
    }
    const bool labelled = t->count < t->width;
    if (t->count + 1 < t->width)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s has %zu columns but only %zu rows below its header, so it is not a "
                          "square table; nor has it the columns id1, id2 and value",
                          rows->path, t->width, t->count);
    FAMMM_TRY(fammm_ids_start(false, &draft->ids, err));
    for (size_t j = labelled; j < t->width; j++)
        FAMMM_TRY(fammm_draft_add_person(rows->path, header_line, "", t->header[j], draft, err));
    FAMMM_TRY(fammm_draft_start_square(rows->path, draft, err));
    return place_rows(rows->path, t, labelled, placed, draft, err);
}

fammm_status fammm_read_square(fammm_rows *rows, fammm_matrix_draft *draft, fammm_error *err)
{
    table t = {.width = rows->width};
    while (t.width > 1 && !*rows->field[t.width - 1])
        t.width--;
    t.header = fammm_strings_copy(t.width, (const char *const *)rows->field);
    t.label = fammm_alloc(t.width, sizeof *t.label);
    t.line = fammm_alloc(t.width, sizeof *t.line);
    bool *placed = fammm_alloc(t.width, sizeof *placed);
    const fammm_status status = t.header && t.label && t.line && placed
                                    ? read_table(rows, &t, placed, draft, err)
                                    : fammm_no_memory(err, "a dense matrix");
    fammm_strings_free(t.width, t.header);
    fammm_strings_free(t.width, t.label);
    fammm_free(t.line);
    fammm_free(t.value);
    fammm_free(placed);
    return status;
}
