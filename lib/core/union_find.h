/* Disjoint sets of indices. A set's root is its smallest member. */
#ifndef FAMMM_CORE_UNION_FIND_H
#define FAMMM_CORE_UNION_FIND_H

#include <stddef.h>
#include <stdint.h>

static inline void fammm_union_start(size_t n, int32_t *parent)
{
    for (size_t i = 0; i < n; i++)
        parent[i] = (int32_t)i;
}

static inline int32_t fammm_union_root(int32_t *parent, int32_t i)
{
    for (; parent[i] != i; i = parent[i])
        parent[i] = parent[parent[i]];
    return i;
}

static inline void fammm_union_join(int32_t *parent, int32_t a, int32_t b)
{
    a = fammm_union_root(parent, a);
    b = fammm_union_root(parent, b);
    parent[a > b ? a : b] = a > b ? b : a;
}

/* Replace the parents by labels from 0, in order of first appearance, and count the sets. */
static inline size_t fammm_union_label(size_t n, int32_t *parent)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        parent[i] = parent[i] == (int32_t)i ? (int32_t)count++ : parent[parent[i]];
    return count;
}

#endif
