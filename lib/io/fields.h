/* Finding the fields of one line, without changing it. Inline, since this is a reader's hot loop.
 */
#ifndef FAMMM_IO_FIELDS_H
#define FAMMM_IO_FIELDS_H

#include "core/bytes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct fammm_field {
    const char *start, *end; /* without the quotes and the spaces around */
    bool quoted;
    bool unclosed; /* its quote runs past the line's end */
} fammm_field;

static inline bool fammm_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *fammm_skip_padding(const char *at, char separator)
{
    while (*at == ' ' || (*at == '\t' && separator != '\t'))
        at++;
    return at;
}

static inline bool fammm_ends_field(char c, char separator)
{
    return c == separator || !c || (c == '\t' && separator == ' ');
}

/* Eight bytes at a time, within FAMMM_LINE_PADDING. (x - 0x01..01) & ~x & 0x80..80 marks the
 * first zero byte of x, and none before it. */
static inline const char *fammm_find_field_end(const char *at, char separator)
{
    const uint64_t ones = 0x0101010101010101U, marks = ones << 7;
    for (;; at += sizeof ones) {
        const uint64_t word = fammm_load((const uint8_t *)at, sizeof word);
        const uint64_t a = word ^ ones * (unsigned char)separator;
        const uint64_t b = separator == ' ' ? word ^ ones * '\t' : a;
        const uint64_t found = ((word - ones) & ~word) | ((a - ones) & ~a) | ((b - ones) & ~b);
        if (found & marks)
            return at + __builtin_ctzll(found & marks) / 8;
    }
}

/* What follows a field in quotes, or NULL if text follows the closing quote, which makes the quotes
 * plain characters. A quote inside is doubled or, as R writes it, follows a backslash. */
static inline const char *fammm_scan_quoted(const char *quote, char separator, fammm_field *field)
{
    const char *at = quote + 1;
    for (; *at && (*at != '"' || at[1] == '"'); at++)
        at += *at == '"' || (*at == '\\' && at[1] == '"' && !fammm_ends_field(at[2], separator));
    *field = (fammm_field){quote + 1, at, true, !*at};
    if (!*at)
        return at;
    const char *after = separator == ' ' ? at + 1 : fammm_skip_padding(at + 1, separator);
    return fammm_ends_field(*after, separator) ? after : NULL;
}

/* Find the field at `at`, and give where the next one starts, or NULL after the last. */
static inline const char *fammm_scan_field(const char *at, char separator, fammm_field *field)
{
    at = fammm_skip_padding(at, separator);
    const char *after = *at == '"' ? fammm_scan_quoted(at, separator, field) : NULL;
    if (!after) {
        after = fammm_find_field_end(at, separator);
        *field = (fammm_field){at, after, false, false};
    } else {
        field->start = fammm_skip_padding(field->start, ' ');
    }
    while (field->end > field->start && fammm_is_blank(field->end[-1]))
        field->end--;
    if (separator != ' ')
        return *after ? after + 1 : NULL;
    after = fammm_skip_padding(after, separator);
    return *after ? after : NULL;
}

#endif
