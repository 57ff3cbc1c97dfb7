/* The smaller and the larger of two sizes. */
#ifndef FAMMM_CORE_SIZES_H
#define FAMMM_CORE_SIZES_H

#include <stddef.h>

static inline size_t fammm_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t fammm_most(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif
