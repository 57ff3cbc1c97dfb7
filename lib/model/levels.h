/* A term's rows, by level. */
#ifndef FAMMM_MODEL_LEVELS_H
#define FAMMM_MODEL_LEVELS_H

#include "model/term.h"

/* Levels index arrays, so without a matrix n rows may not have arbitrary codes for them. */
static inline size_t fammm_most_levels(size_t n)
{
    return n < INT32_MAX / 32 ? 16 * n + (1U << 24) : INT32_MAX;
}

/* A stable counting sort, which gives the number of levels that have rows. The g-th of them is
 * used[g], with rows[start[g]] up to rows[start[g + 1]]. `tally` is scratch for each level. */
static inline size_t fammm_group_by_level(const fammm_term *term, size_t n, int32_t *tally,
                                          int32_t *used, size_t *start, int32_t *rows)
{
    fammm_term_tally(term, n, tally);
    size_t count = 0;
    start[0] = 0;
    for (size_t l = 0; l < term->n_levels; l++)
        if (tally[l] > 0) {
            used[count] = (int32_t)l;
            start[count + 1] = start[count] + tally[l];
            tally[l] = (int32_t)start[count++];
        }
    for (size_t i = 0; i < n; i++)
        rows[tally[term->level[i]]++] = (int32_t)i;
    return count;
}

#endif
