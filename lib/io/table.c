/* Reading a whole table. */
#include "core/table.h"

#include "core/alloc.h"
#include "core/cell.h"
#include "io/rows.h"

#include <sys/stat.h>

static constexpr int SHORT_CELL = 16; /* within FAMMM_LINE_PADDING */
static constexpr int GUIDING_PART = 32;

static constexpr double SPARE_ROOM = 1.125;

/* A header one name short is also what a forgotten name gives; true row names never repeat. */
static fammm_status check_row_names(fammm_table *table, fammm_error *err)
{
    int32_t *level = fammm_alloc(table->n_rows, sizeof *level);
    fammm_ids *labels = nullptr;
    fammm_status status =
        level ? fammm_column_levels(table, table->columns, nullptr, nullptr, level, &labels, err)
              : fammm_no_memory(err, "a table");
    if (status == FAMMM_OK && fammm_ids_count(labels) != table->n_rows)
        status = fammm_fail(err, FAMMM_ERR_FORMAT,
                            "%s: the header has %zu names, but the rows have %zu fields",
                            fammm_table_path(table), table->n_columns - 1, table->n_columns);
    if (status == FAMMM_OK)
        status = fammm_notes_add(&table->notes, err,
                                 "%s: the header is one name short, so the first column was taken "
                                 "as row names",
                                 fammm_table_path(table));
    fammm_free(level);
    fammm_ids_free(labels);
    return status;
}

/* A spreadsheet's row of totals would pass for one more person. */
static fammm_status check_last_row(const fammm_table *table, fammm_error *err)
{
    const fammm_column *column = table->columns;
    const char *last = column->text + column->used - 1;
    while (last > column->text && last[-1])
        last--;
    if (!fammm_same_name(last, "total") && !fammm_same_name(last, "grand total"))
        return FAMMM_OK;
    for (const char *cell = column->text; cell < last; cell += strlen(cell) + 1)
        if (strcmp(cell, last) == 0)
            return FAMMM_OK;
    fammm_column_locate(column, table->n_rows - 1, err);
    fammm_error_append(err, "the last row is named '%s'; remove a row of totals", last);
    return FAMMM_ERR_FORMAT;
}

static fammm_status read_header(const fammm_rows *rows, fammm_table *table, fammm_origin **origin,
                                fammm_error *err)
{
    FAMMM_TRY(fammm_table_add_origin(table, rows->path, origin, err));
    (*origin)->semicolons = rows->separator == ';';
    for (size_t j = 0; j < rows->width; j++) {
        fammm_column *column;
        const char *name = j || *rows->field[j] ? rows->field[j] : FAMMM_ROW_NAMES;
        FAMMM_TRY(fammm_table_add_column(table, name, &column, err));
        column->origin = *origin;
    }
    return FAMMM_OK;
}

/* Gives the bytes added, or 0 without memory. A short cell is copied with what follows it, in one
 * move. */
static size_t append_row(const fammm_rows *rows, fammm_column *columns)
{
    char *const *fields = rows->field;
    const size_t width = rows->width, *lengths = rows->length;
    size_t bytes = width;
    for (size_t j = 0; j < width; j++) {
        fammm_column *column = &columns[j];
        const size_t length = lengths[j], used = column->used;
        bytes += length;
        if (length < SHORT_CELL && used + SHORT_CELL <= column->capacity) {
            column->used = used + length + 1;
            memcpy(column->text + used, fields[j], SHORT_CELL);
        } else if (!fammm_column_append(column, fields[j], length)) {
            return 0;
        }
    }
    return bytes;
}

/* Once a part of the file is in, the columns get room for all of it, in the same proportions. The
 * size is only a guide: a column that outgrows its room moves out. */
static bool make_room(fammm_table *table, size_t bytes, size_t file_size)
{
    if (table->origins->block || bytes < file_size / GUIDING_PART || bytes > file_size / 2)
        return true;
    return fammm_table_lodge(table, SPARE_ROOM * (double)file_size / (double)bytes);
}

static size_t size_of_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? (size_t)about.st_size : 0;
}

static fammm_status read_table(fammm_rows *rows, fammm_table *table, fammm_error *err)
{
    fammm_origin *origin;
    size_t hashed = 0; /* the first row that may have been meant as a comment */
    FAMMM_TRY(read_header(rows, table, &origin, err));
    const size_t file_size = size_of_file(rows->path);
    for (size_t capacity = 0, bytes = 0;;) {
        FAMMM_TRY(fammm_rows_next(rows, err));
        if (!rows->field)
            break;
        if (rows->line >= INT32_MAX)
            return fammm_rows_fail(rows, err, FAMMM_ERR_LIMIT, "too many lines");
        if (**rows->field == '#' && !hashed && !fammm_cell_is_missing(*rows->field))
            hashed = rows->line;
        const size_t added = append_row(rows, table->columns);
        bytes += added;
        if (!added || !make_room(table, bytes, file_size) ||
            !fammm_reserve(&origin->line, &capacity, table->n_rows + 1, sizeof *origin->line))
            return fammm_no_memory(err, rows->path);
        origin->line[table->n_rows++] = (uint32_t)rows->line;
    }
    if (!table->n_rows)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has a header but no rows", rows->path);
    if (hashed)
        FAMMM_TRY(fammm_notes_add(&table->notes, err,
                                  "%s, line %zu was read as data; a comment starts with '# '",
                                  rows->path, hashed));
    FAMMM_TRY(check_last_row(table, err));
    return rows->has_row_names ? check_row_names(table, err) : FAMMM_OK;
}

fammm_status fammm_table_read(const char *path, fammm_table **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    fammm_rows *rows = nullptr;
    fammm_status status = fammm_table_new(0, out, err);
    if (status == FAMMM_OK)
        status = fammm_rows_open(path, 1, &rows, err);
    if (status == FAMMM_OK)
        status = read_table(rows, *out, err);
    fammm_rows_free(rows);
    if (status != FAMMM_OK) {
        fammm_table_free(*out);
        *out = nullptr;
    }
    return status;
}
