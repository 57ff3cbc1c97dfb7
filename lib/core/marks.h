/* A set of indices that gives them back in order: bits, with one summary bit for each word. */
#ifndef FAMMM_CORE_MARKS_H
#define FAMMM_CORE_MARKS_H

#include "core/alloc.h"

#include <stdint.h>

typedef struct fammm_marks {
    uint64_t *word, *summary;
    int32_t low, high; /* no summary word outside these is set */
} fammm_marks;

/* An empty set of indices below n. */
static inline fammm_marks fammm_marks_start(fammm_arena *arena, size_t n)
{
    return (fammm_marks){FAMMM_NEW(arena, uint64_t, (n >> 6) + 1),
                         FAMMM_NEW(arena, uint64_t, (n >> 12) + 1), INT32_MAX, -1};
}

static inline void fammm_marks_add(fammm_marks *marks, int32_t i)
{
    const int32_t group = i >> 12;
    marks->word[i >> 6] |= (uint64_t)1 << (i & 63);
    marks->summary[group] |= (uint64_t)1 << ((i >> 6) & 63);
    marks->low = group < marks->low ? group : marks->low;
    marks->high = group > marks->high ? group : marks->high;
}

static inline int32_t fammm_marks_remove(fammm_marks *marks, int32_t word, int32_t bit)
{
    marks->word[word] &= ~((uint64_t)1 << bit);
    marks->summary[word >> 6] &= ~((uint64_t)!marks->word[word] << (word & 63));
    return word * 64 + bit;
}

/* Remove the smallest index and return it, or -1. */
static inline int32_t fammm_marks_take_first(fammm_marks *marks)
{
    for (; marks->low <= marks->high; marks->low++)
        if (marks->summary[marks->low]) {
            const int32_t word = marks->low * 64 + __builtin_ctzll(marks->summary[marks->low]);
            return fammm_marks_remove(marks, word, __builtin_ctzll(marks->word[word]));
        }
    marks->low = INT32_MAX;
    return marks->high = -1;
}

/* Remove all the indices into `list`, ascending, and count them. */
static inline size_t fammm_marks_drain(fammm_marks *marks, int32_t *list)
{
    size_t count = 0;
    for (int32_t group = marks->low; group <= marks->high; group++) {
        for (uint64_t words = marks->summary[group]; words; words &= words - 1) {
            const int32_t word = group * 64 + __builtin_ctzll(words);
            for (uint64_t bits = marks->word[word]; bits; bits &= bits - 1)
                list[count++] = word * 64 + __builtin_ctzll(bits);
            marks->word[word] = 0;
        }
        marks->summary[group] = 0;
    }
    marks->low = INT32_MAX;
    marks->high = -1;
    return count;
}

/* Remove the largest index and return it, or -1. */
static inline int32_t fammm_marks_take_last(fammm_marks *marks)
{
    for (; marks->low <= marks->high; marks->high--)
        if (marks->summary[marks->high]) {
            const int32_t word =
                marks->high * 64 + 63 - __builtin_clzll(marks->summary[marks->high]);
            return fammm_marks_remove(marks, word, 63 - __builtin_clzll(marks->word[word]));
        }
    marks->low = INT32_MAX;
    return marks->high = -1;
}

#endif
