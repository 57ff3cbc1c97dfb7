/* Counting the variants that both people of a pair have: all of them, less those that the one
 * lacks and those that the other lacks, plus those that both lack. */
#ifndef FAMMM_KINSHIP_GRM_HOLES_H
#define FAMMM_KINSHIP_GRM_HOLES_H

#include "core/alloc.h"
#include "kinship/grm_marker.h"
#include "kinship/grm_tile.h"

/* One thread's room, for tiles of up to `side` samples. */
typedef struct fammm_holes fammm_holes;

size_t fammm_holes_bytes(size_t side);
/* Check the arena afterwards. */
fammm_holes *fammm_holes_new(fammm_arena *arena, size_t side);

/* Add the markers' missing calls to the tile's `count` and `lacking`. */
void fammm_holes_add(fammm_holes *holes, size_t count, const fammm_marker *markers,
                     const fammm_grm_tile *tile);
/* Take from each `called` of column j the variants that either of the pair lacks. */
void fammm_holes_subtract(const fammm_grm_tile *tile, size_t j, uint32_t *called);

#endif
