/* A tile's sums as a matrix product: for dosages, and for the calls of a small sample. */
#ifndef FAMMM_KINSHIP_GRM_PRODUCT_H
#define FAMMM_KINSHIP_GRM_PRODUCT_H

#include "kinship/grm_marker.h"
#include "kinship/grm_tiles.h"

/* A batch's standardised markers, which all tiles share. Start from {.n}; release `z`. */
typedef struct fammm_standardised {
    size_t n, count;
    bool has_calls;
    float *z;
    size_t capacity;
} fammm_standardised;

/* False without memory. `most` is the largest count to come. */
bool fammm_standardised_add(fammm_standardised *markers, const fammm_marker *marker, size_t most);
/* `scratch` has room for the tile. */
void fammm_product_add(const fammm_standardised *markers, const fammm_grm_tile *tile,
                       float *scratch);

#endif
