/* Where to start a variant's refit in a blend of three parts or more: its likelihood is taken
 * from tables all over the shares, and only the peaks need a climb. */
#ifndef FAMMM_SCAN_SMALL_ATLAS_H
#define FAMMM_SCAN_SMALL_ATLAS_H

#include "scan/exact.h"
#include "scan/small/blend.h"

/* The tables that all threads share. */
typedef struct fammm_atlas fammm_atlas;

/* `out` is NULL where the tables would be too large, the residual has several variances, or the
 * null likelihood is higher somewhere than at its fit. */
FAMMM_NODISCARD fammm_status fammm_atlas_new(const fammm_null *null, const fammm_blend *blend,
                                             fammm_atlas **out, fammm_error *err);
void fammm_atlas_free(fammm_atlas *atlas);

/* One thread's scratch; NULL if the arena fails. */
typedef struct fammm_atlas_work fammm_atlas_work;
fammm_atlas_work *fammm_atlas_work_new(const fammm_atlas *atlas, fammm_arena *arena);

/* Evaluate the first `count` nested models everywhere. */
void fammm_atlas_load(fammm_atlas_work *work, const fammm_carriers *variant, size_t count);
/* For the model with m columns; valid until the next call. There are none if there are too many. */
fammm_starts fammm_atlas_starts(fammm_atlas_work *work, size_t m);

#endif
