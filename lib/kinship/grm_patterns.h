/* A tile's sums of products of hard calls, by looking up patterns of calls. */
#ifndef FAMMM_KINSHIP_GRM_PATTERNS_H
#define FAMMM_KINSHIP_GRM_PATTERNS_H

#include "core/alloc.h"
#include "kinship/grm_marker.h"
#include "kinship/grm_tile.h"

/* One thread's room, for tiles of up to `side` samples and `capacity` markers at a time. */
typedef struct fammm_patterns fammm_patterns;

size_t fammm_patterns_bytes(size_t side, size_t capacity);
/* Check the arena afterwards. */
fammm_patterns *fammm_patterns_new(fammm_arena *arena, size_t side, size_t capacity);

/* Find the patterns of a tile's columns. They serve every tile that has those columns. */
void fammm_patterns_find(fammm_patterns *patterns, size_t count, const fammm_marker *markers,
                         const fammm_grm_tile *tile);
/* Add the products of those markers to the tile's sums. */
void fammm_patterns_add(const fammm_patterns *patterns, const fammm_grm_tile *tile);

#endif
