/* Counting the variants that both people of a pair have: all of them, less those that the one
 * lacks and those that the other lacks, plus those that both lack. */
#ifndef FAMMM_KINSHIP_GRM_HOLES_H
#define FAMMM_KINSHIP_GRM_HOLES_H

#include "kinship/grm_marker.h"
#include "kinship/grm_tiles.h"

/* One thread's room, for tiles of up to `side` samples. */
typedef struct fammm_holes fammm_holes;

size_t fammm_holes_bytes(size_t side);
/* Check the arena afterwards. */
fammm_holes *fammm_holes_new(fammm_arena *arena, size_t side);

/* Add the markers that both lack to the tile's counts. `lacking` gets those that each row lacks,
 * and after them those that each column does. */
void fammm_holes_add(fammm_holes *holes, size_t count, const fammm_marker *markers,
                     const fammm_grm_tile *tile, uint32_t *lacking);
/* Turn the counts into those of the tile's `variants` that both have. */
void fammm_holes_close(const uint32_t *lacking, const fammm_grm_tile *tile);

#endif
