/* Sorting indices by a small whole number. */
#ifndef FAMMM_CORE_BUCKETS_H
#define FAMMM_CORE_BUCKETS_H

#include <stddef.h>
#include <stdint.h>

/* A stable counting sort of 0 to n - 1: those with key k become order[start[k]] up to order[start[k
 * + 1]]. A negative key is left out. `start` is n_keys + 1 zeros on entry. */
static inline void fammm_sort_by_key(size_t n, const int32_t *key, size_t n_keys, int32_t *start,
                                     int32_t *order)
{
    for (size_t i = 0; i < n; i++)
        if (key[i] >= 0)
            start[key[i]]++;
    for (size_t k = 0; k < n_keys; k++)
        start[k + 1] += start[k];
    for (size_t i = n; i-- > 0;)
        if (key[i] >= 0)
            order[--start[key[i]]] = (int32_t)i;
}

#endif
