/* Copying chosen rows of an array. */
#ifndef FAMMM_CORE_ROWS_H
#define FAMMM_CORE_ROWS_H

#include "core/alloc.h"

#include <stdint.h>
#include <string.h>

/* A new array of the listed rows of some columns, each n items of `size` bytes. For NULL it is all
 * of them, and `count` is n. Inline, so that a constant size makes each copy a move. */
static inline void *fammm_pick_from_columns(const void *from, size_t size, size_t n, size_t columns,
                                            size_t count, const int32_t *rows)
{
    if (!rows)
        return fammm_duplicate(from, columns, count * size);
    char *to = fammm_alloc(columns, count * size);
    for (size_t j = 0; to && j < columns; j++)
        for (size_t i = 0; i < count; i++)
            memcpy(to + (i + j * count) * size,
                   (const char *)from + ((size_t)rows[i] + j * n) * size, size);
    return to;
}

/* The same for one column; for NULL, its first `count` items. */
static inline void *fammm_pick_rows(const void *from, size_t size, size_t count,
                                    const int32_t *rows)
{
    return fammm_pick_from_columns(from, size, count, 1, count, rows);
}

#endif
