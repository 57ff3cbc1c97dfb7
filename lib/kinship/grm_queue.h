/* Markers that wait to be added to the tiles. They hold nothing of the source's, whose batches can
 * therefore be small enough for the cache. */
#ifndef FAMMM_KINSHIP_GRM_QUEUE_H
#define FAMMM_KINSHIP_GRM_QUEUE_H

#include "core/alloc.h"
#include "kinship/grm_product.h"

typedef struct fammm_grm_queue {
    size_t capacity, count;
    fammm_marker *markers; /* those that are looked up as patterns come first */
    size_t n_looked_up;
    fammm_standardised standardised; /* the others */
    uint8_t *calls;
} fammm_grm_queue;

/* The most markers that a queue for n samples holds, and the most room that it takes. */
size_t fammm_grm_queue_capacity(size_t n);
size_t fammm_grm_queue_bytes(size_t n);
/* Check the arena afterwards. */
fammm_grm_queue fammm_grm_queue_start(fammm_arena *arena, size_t n);
/* Add a variant that `marker` describes, to be looked up or multiplied. True if that fills it. */
bool fammm_grm_queue_add(fammm_grm_queue *queue, const fammm_variant *variant, fammm_marker marker,
                         bool looks_up);
void fammm_grm_queue_clear(fammm_grm_queue *queue);

#endif
