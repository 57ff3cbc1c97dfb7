/* A tile's sums as a matrix product: for dosages, and for the calls of a small sample. */
#ifndef FAMMM_KINSHIP_GRM_PRODUCT_H
#define FAMMM_KINSHIP_GRM_PRODUCT_H

#include "core/alloc.h"
#include "kinship/grm_marker.h"
#include "kinship/grm_tile.h"

/* Standardised markers of n samples, which all tiles share. */
typedef struct fammm_standardised {
    size_t n, count;
    bool has_calls;
    float *z;
} fammm_standardised;

/* The room of one in `z`. */
size_t fammm_standardised_stride(size_t n);
/* `dosage` is NULL for hard calls. */
void fammm_standardised_add(fammm_standardised *markers, const fammm_marker *marker,
                            const double *dosage);

/* One thread's room, for tiles of up to `side` samples and `capacity` markers at a time. */
typedef struct fammm_product_room {
    float *product; /* zero between calls */
    float *work;
} fammm_product_room;

size_t fammm_product_bytes(size_t side, size_t capacity);
/* Check the arena afterwards. */
fammm_product_room fammm_product_start(fammm_arena *arena, size_t side, size_t capacity);
void fammm_product_add(const fammm_standardised *markers, const fammm_grm_tile *tile,
                       fammm_product_room scratch);

#endif
