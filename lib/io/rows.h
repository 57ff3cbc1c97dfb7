/* Streaming the rows of a table as people save them, with or without a header.
 *
 * The separator is found from the first lines. Titles and comments above the table and empty rows
 * are skipped; fields are unquoted and trimmed. Every row has `width` fields, or is an error. A
 * header loses its leading '#', and gets an empty first name if R wrote row names below it.
 * Cells are read with core/cell.h. */
#ifndef FAMMM_IO_ROWS_H
#define FAMMM_IO_ROWS_H

#include "core/error.h"

typedef struct fammm_rows {
    const char *path;
    char separator;     /* ' ' stands for runs of spaces and tabs */
    bool has_row_names; /* the header was one name short */
    size_t width;
    char **
        field; /* the current row, valid until the next; NULL after the last; padded as lines are */
    size_t *length; /* of each field */
    size_t line;    /* where it starts, from 1 */
    struct fammm_rows_state *state;
} fammm_rows;

/* Open a file at its first row, which the caller takes as a header or as data. An empty file is an
 * error. A separator that gives fewer than `min_width` fields is passed over. */
FAMMM_NODISCARD fammm_status fammm_rows_open(const char *path, size_t min_width, fammm_rows **out,
                                             fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_rows_next(fammm_rows *rows, fammm_error *err);
void fammm_rows_free(fammm_rows *rows);

/* The field of the current row that has the earliest of `names`, a list that ends in NULL, in any
 * letter case or punctuation; or -1. */
int64_t fammm_rows_find(const fammm_rows *rows, const char *const *names);
/* A field as a finite number, or an error that quotes it with its line. */
FAMMM_NODISCARD fammm_status fammm_rows_number(const fammm_rows *rows, size_t field, double *value,
                                               fammm_error *err);

/* As fammm_fail, with "PATH, line N: " before the message. */
#define fammm_rows_fail(rows, err, status, ...)                                                    \
    (fammm_error_set(err, "%s, line %zu: ", (rows)->path, (rows)->line),                           \
     fammm_error_append(err, __VA_ARGS__), (status))

#endif
