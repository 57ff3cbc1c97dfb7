/* Streaming the lines of a text file: plain, gzipped or .zst, with any line ending or byte-order
 * mark. */
#ifndef FAMMM_IO_LINES_H
#define FAMMM_IO_LINES_H

#include "core/error.h"

#include <fammm/status.h>

/* Bytes that may be read past a line's end, so that it can be searched many at a time. */
static constexpr int FAMMM_LINE_PADDING = 64;
static constexpr size_t FAMMM_MAX_LINE = (size_t)64 << 20;

typedef struct fammm_lines fammm_lines;

FAMMM_NODISCARD fammm_status fammm_lines_open(const char *path, fammm_lines **out,
                                              fammm_error *err);

void fammm_lines_free(fammm_lines *lines);

/* The next line without its ending, or NULL after the last. The caller may change it, until the
 * next call. Empty lines are given too. `length` may be NULL. */
FAMMM_NODISCARD fammm_status fammm_lines_next(fammm_lines *lines, char **line, size_t *length,
                                              fammm_error *err);
/* Instead of any lines: up to `size` of the file's bytes, decompressed. None means the end. */
FAMMM_NODISCARD fammm_status fammm_lines_bytes(fammm_lines *lines, char *bytes, size_t size,
                                               size_t *got, fammm_error *err);
/* Of the line last given, from 1. */
size_t fammm_lines_number(const fammm_lines *lines);
const char *fammm_lines_path(const fammm_lines *lines);

/* Cut a line in place at runs of spaces and tabs, up to `most` fields, and count those. */
size_t fammm_split_blanks(char *line, size_t most, char **fields);
/* The same for the next line that has any fields; a count of 0 is the end. */
FAMMM_NODISCARD fammm_status fammm_lines_fields(fammm_lines *lines, size_t most, char **fields,
                                                size_t *count, fammm_error *err);

/* As fammm_fail, with "PATH, line N: " before the message. */
#define fammm_lines_fail(lines, err, status, ...)                                                  \
    (fammm_error_set(err, "%s, line %zu: ", fammm_lines_path(lines), fammm_lines_number(lines)),   \
     fammm_error_append(err, __VA_ARGS__), (status))

#endif
