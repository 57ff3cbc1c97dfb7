/* A tile's sums of products of dosages, as a matrix product. */
#ifndef FAMMM_KINSHIP_GRM_DOSAGES_H
#define FAMMM_KINSHIP_GRM_DOSAGES_H

#include "kinship/grm_marker.h"
#include "kinship/grm_tiles.h"

/* The floats of scratch, for tiles of up to `side` samples. */
size_t fammm_dosages_scratch(size_t side);
void fammm_dosages_add(size_t count, const fammm_marker *markers, const fammm_grm_tile *tile,
                       float *scratch);

#endif
