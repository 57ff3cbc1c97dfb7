#include "model/occasions.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    const fammm_occasion *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->when != b->when)
        return a->when < b->when ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

const fammm_occasion *fammm_occasions_sort(size_t n, fammm_occasion *occasions)
{
    size_t in_order = 1;
    while (in_order < n && compare(&occasions[in_order - 1], &occasions[in_order]) < 0)
        in_order++;
    if (in_order < n)
        qsort(occasions, n, sizeof *occasions, compare);
    for (size_t i = 1; i < n; i++)
        if (occasions[i].group == occasions[i - 1].group &&
            occasions[i].when == occasions[i - 1].when)
            return &occasions[i];
    return nullptr;
}
