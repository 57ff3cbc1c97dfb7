/* Copying chosen rows of an array. */
#ifndef FAMMM_CORE_ROWS_H
#define FAMMM_CORE_ROWS_H

#include "core/alloc.h"

#include <stdint.h>
#include <string.h>

/* A new array of the listed items, each of `size` bytes, or of the first `count` for NULL. Inline,
 * so that a constant size makes each copy a move. */
static inline void *fammm_pick_rows(const void *from, size_t size, size_t count,
                                    const int32_t *rows)
{
    if (!rows)
        return fammm_duplicate(from, count, size);
    char *to = fammm_alloc(count, size);
    for (size_t i = 0; to && i < count; i++)
        memcpy(to + i * size, (const char *)from + (size_t)rows[i] * size, size);
    return to;
}

#endif
