/* A square of a GRM's upper triangle, while it is being summed. */
#ifndef FAMMM_KINSHIP_GRM_TILE_H
#define FAMMM_KINSHIP_GRM_TILE_H

#include "linalg/matrix.h"

/* Arrays are `rows` by `columns`. On the diagonal, only their upper triangle is valid. */
typedef struct fammm_grm_tile {
    size_t row, column, rows, columns;
    /* The sums are the settled ones plus those of the last few batches. */
    double *settled;
    float *recent;
    bool in_triangle;  /* `recent` is the whole matrix's triangle, not the tile's own array */
    uint32_t *count;   /* of the variants that both lack */
    uint32_t *lacking; /* the variants that each row lacks, then those that each column does */
} fammm_grm_tile;

static inline size_t fammm_tile_height(const fammm_grm_tile *tile, size_t j)
{
    return tile->row == tile->column ? j + 1 : tile->rows;
}

static inline float *fammm_tile_recent(const fammm_grm_tile *tile, size_t j)
{
    return tile->recent +
           (tile->in_triangle ? fammm_triangle_index(tile->row, tile->column + j) : j * tile->rows);
}

#endif
