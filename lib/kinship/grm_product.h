/* A tile's sums as a matrix product: for dosages, and for the calls of a small sample. */
#ifndef FAMMM_KINSHIP_GRM_PRODUCT_H
#define FAMMM_KINSHIP_GRM_PRODUCT_H

#include "kinship/grm_marker.h"
#include "kinship/grm_tiles.h"

/* The floats of scratch, for tiles of up to `side` samples. */
size_t fammm_product_scratch(size_t side);
void fammm_product_add(size_t count, const fammm_marker *markers, const fammm_grm_tile *tile,
                       float *scratch);

#endif
