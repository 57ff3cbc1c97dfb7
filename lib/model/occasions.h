/* Rows in order of their group, and of their time or visit within it. */
#ifndef FAMMM_MODEL_OCCASIONS_H
#define FAMMM_MODEL_OCCASIONS_H

#include <stddef.h>
#include <stdint.h>

typedef struct fammm_occasion {
    int32_t group, row;
    double when;
} fammm_occasion;

/* Sort them, ties by row, and give the first that repeats the one before it, or NULL. */
const fammm_occasion *fammm_occasions_sort(size_t n, fammm_occasion *occasions);

#endif
