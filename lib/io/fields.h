/* Finding the fields of one line, without changing it. Inline, since this is a reader's hot loop.
 */
#ifndef FAMMM_IO_FIELDS_H
#define FAMMM_IO_FIELDS_H

#include "core/bytes.h"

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

/* Eight bytes at a time, within FAMMM_LINE_PADDING. */
static inline const char *fammm_find_field_end(const char *at, char separator)
{
    for (;; at += sizeof(uint64_t)) {
        const uint64_t word = fammm_load((const uint8_t *)at, sizeof word);
        const uint64_t found = fammm_mark_byte(word, 0) |
                               fammm_mark_byte(word, (uint8_t)separator) |
                               (separator == ' ' ? fammm_mark_byte(word, '\t') : 0);
        if (found)
            return at + fammm_first_marked(found);
    }
}

static constexpr int FAMMM_WINDOW = 64; /* bytes, within FAMMM_LINE_PADDING */

/* A bit for each byte of a window that would end a field, the first lowest. Masked, each byte of a
 * word has a bit of its own, and the product adds the eight up in its top byte. */
static inline uint64_t fammm_mark_field_ends(const char *window, char separator)
{
    typedef signed char strip __attribute__((vector_size(16), aligned(1), may_alias));
    const strip own_bit = {1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    const signed char one = (signed char)separator, other = separator == ' ' ? '\t' : one;
    uint64_t marks = 0;
    for (size_t at = 0; at < FAMMM_WINDOW; at += sizeof(strip)) {
        const strip bytes = *(const strip *)(window + at);
        const strip found = (strip)((bytes == 0) | (bytes == one) | (bytes == other)) & own_bit;
        uint64_t words[2];
        memcpy(words, &found, sizeof words);
        for (size_t w = 0; w < 2; w++)
            marks |= words[w] * FAMMM_EACH_BYTE >> 56 << (at + 8 * w);
    }
    return marks;
}

/* Whether the text up to the first such byte is the field as it stands. */
static inline bool fammm_is_bare_field(const char *start, const char *end)
{
    return start == end || ((unsigned char)*start > '"' && (unsigned char)end[-1] > ' ');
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
    return fammm_ends_field(*after, separator) ? after : nullptr;
}

/* Where the next field starts, given what ends this one; or NULL after the last. */
static inline const char *fammm_next_field(const char *after, char separator)
{
    if (separator != ' ')
        return *after ? after + 1 : nullptr;
    after = fammm_skip_padding(after, separator);
    return *after ? after : nullptr;
}

/* Find the field at `at`, and give where the next one starts, or NULL after the last. */
static inline const char *fammm_scan_field(const char *at, char separator, fammm_field *field)
{
    at = fammm_skip_padding(at, separator);
    const char *after = *at == '"' ? fammm_scan_quoted(at, separator, field) : nullptr;
    if (!after) {
        after = fammm_find_field_end(at, separator);
        *field = (fammm_field){at, after, false, false};
    } else {
        field->start = fammm_skip_padding(field->start, ' ');
    }
    while (field->end > field->start && fammm_is_blank(field->end[-1]))
        field->end--;
    return fammm_next_field(after, separator);
}

#endif
