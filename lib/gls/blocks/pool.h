/* Many small, zeroed allocations, cut from the large blocks of an arena. Start from {}. */
#ifndef FAMMM_GLS_BLOCKS_POOL_H
#define FAMMM_GLS_BLOCKS_POOL_H

#include "core/alloc.h"

#include <string.h>

typedef struct fammm_pool {
    fammm_arena arena;
    char *next;
    size_t left, total;
} fammm_pool;

static inline void *fammm_pool_take(fammm_pool *pool, size_t bytes)
{
    bytes = (bytes + 15) / 16 * 16;
    if (bytes > pool->left || !pool->next) {
        const size_t chunk = 16384 + pool->total / 8;
        pool->total += bytes > chunk ? bytes : chunk;
        if (bytes > chunk)
            return fammm_arena_alloc(&pool->arena, bytes, 1);
        pool->next = fammm_arena_alloc(&pool->arena, chunk, 1);
        pool->left = chunk;
        if (!pool->next)
            return nullptr;
    }
    pool->left -= bytes;
    pool->next += bytes;
    return pool->next - bytes;
}

/* A copy of `data`; or `twin`, unless that is NULL or differs. */
static inline const void *fammm_pool_keep(fammm_pool *pool, const void *data, size_t bytes,
                                          const void *twin)
{
    if (twin && memcmp(twin, data, bytes) == 0)
        return twin;
    void *copy = fammm_pool_take(pool, bytes);
    return copy ? memcpy(copy, data, bytes) : nullptr;
}

#endif
