/* Inside a table. A column of text is its cells end to end, each ending in NUL: that takes no more
 * room than the file, and only the columns that a model uses are ever converted. */
#ifndef FAMMM_CORE_TABLE_H
#define FAMMM_CORE_TABLE_H

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/notes.h"
#include "core/print.h"
#include <fammm/table.h>
#include <string.h>

static constexpr int FAMMM_MAX_WIDTH = 1'000'000;
/* The name of a first column that has none. */
#define FAMMM_ROW_NAMES "row.names"

/* Where columns came from, for messages. */
typedef struct fammm_origin {
    struct fammm_origin *next;
    char *path;
    uint32_t *line; /* one for each row of the table */
    bool semicolons;
    char *block; /* NULL, or the text of those columns that are `lodged` */
} fammm_origin;

typedef struct fammm_column {
    char *name;
    const fammm_origin *origin; /* NULL for a host's column */
    double *numbers;            /* NULL for text */
    fammm_ids *levels;          /* of a host's factor, in its order; else NULL */
    char *text;
    size_t used, capacity;
    bool lodged; /* the text is in its origin's block */
} fammm_column;

struct fammm_table {
    size_t n_rows, n_columns, capacity;
    fammm_column *columns;
    fammm_origin *origins;
    fammm_notes notes;
};

/* The usual names of the columns of people and of families; each list ends in NULL. */
extern const char *const FAMMM_ID_NAMES[];
extern const char *const FAMMM_FAMILY_NAMES[];

/* An empty column at the end. It moves when another is added. */
FAMMM_NODISCARD fammm_status fammm_table_add_column(fammm_table *table, const char *name,
                                                    fammm_column **out, fammm_error *err);
/* Remove the columns from `count` on. */
void fammm_table_truncate(fammm_table *table, size_t count);
/* A copy of `path`, with no lines yet, which the table owns. */
FAMMM_NODISCARD fammm_status fammm_table_add_origin(fammm_table *table, const char *path,
                                                    fammm_origin **out, fammm_error *err);

/* Move the text of a table from one file into one block, with room for `factor` times as much.
 * Many small blocks, grown page by page, cost more than reading them. */
FAMMM_NODISCARD bool fammm_table_lodge(fammm_table *table, double factor);
FAMMM_NODISCARD bool fammm_column_grow(fammm_column *column, size_t needed);

/* Add a cell that ends in NUL. False if there is no memory. */
static inline bool fammm_column_append(fammm_column *column, const char *cell, size_t length)
{
    const size_t needed = column->used + length + 1;
    if (needed > column->capacity && !fammm_column_grow(column, needed))
        return false;
    memcpy(column->text + column->used, cell, length + 1);
    column->used = needed;
    return true;
}

/* The column of that name, or NULL. Several that match equally well are an error. */
FAMMM_NODISCARD fammm_status fammm_table_find(const fammm_table *table, const char *name,
                                              const fammm_column **out, fammm_error *err);
/* The first of `names` that is there, or NULL. */
FAMMM_NODISCARD fammm_status fammm_table_find_any(const fammm_table *table,
                                                  const char *const *names,
                                                  const fammm_column **out, fammm_error *err);
/* As fammm_table_find, but none is an error that lists the columns. */
FAMMM_NODISCARD fammm_status fammm_table_require(const fammm_table *table, const char *name,
                                                 const fammm_column **out, fammm_error *err);
/* The file's name, or "the table". */
const char *fammm_table_path(const fammm_table *table);

/* Reading a column's cells in order, as text. Start from {.column = column}. */
typedef struct fammm_cursor {
    const fammm_column *column;
    size_t at;
    char number[FAMMM_NUMBER_ROOM];
} fammm_cursor;

const char *fammm_cursor_next(fammm_cursor *cursor);
/* The cell of any row, from a fresh cursor. O(row), so for messages. */
const char *fammm_cursor_skip(fammm_cursor *cursor, size_t row);

/* Start a message with "PATH, line N: ", or "row N: " for a host's column. */
void fammm_column_locate(const fammm_column *column, size_t row, fammm_error *err);
#define fammm_column_fail(column, row, err, ...)                                                   \
    (fammm_column_locate(column, row, err), fammm_error_append(err, __VA_ARGS__), FAMMM_ERR_DATA)

/* How a column's cells divide, missing ones aside. */
typedef struct fammm_census {
    size_t numbers, words;
    size_t first_word; /* its row */
} fammm_census;

/* Convert to numbers, with NaN for missing cells and for words. `codes` are further missing-value
 * codes, or NULL. Commas and points that might group thousands are an error. */
FAMMM_NODISCARD fammm_status fammm_column_numbers(const fammm_table *table,
                                                  const fammm_column *column,
                                                  const fammm_ids *codes, double *values,
                                                  fammm_census *census, fammm_error *err);
/* The error for a word among numbers. */
FAMMM_NODISCARD fammm_status fammm_column_refuse_word(const fammm_column *column, size_t row,
                                                      fammm_error *err);
/* Number the distinct texts in order of appearance, with FAMMM_ABSENT for the missing. With a
 * column of families, the key is the pair. */
FAMMM_NODISCARD fammm_status fammm_column_levels(const fammm_table *table,
                                                 const fammm_column *column,
                                                 const fammm_column *family, const fammm_ids *codes,
                                                 int32_t *level, fammm_ids **labels,
                                                 fammm_error *err);

#endif
