/* A variant's refit where V has one variance ratio: a search of that ratio's whole range. Where a
 * fit takes only one start, so does this, or it might credit a variant with a peak that the null
 * has too. */
#ifndef FAMMM_SCAN_SMALL_RATIO_H
#define FAMMM_SCAN_SMALL_RATIO_H

#include "scan/doubt.h"
#include "scan/small/blend.h"

/* The tables that all threads share. */
typedef struct fammm_ratio fammm_ratio;

/* For a blend of two parts. `out` is NULL where the tables would be too large or slow. */
FAMMM_NODISCARD fammm_status fammm_ratio_new(const fammm_null *null, const fammm_blend *blend,
                                             fammm_promise promise, fammm_ratio **out,
                                             fammm_error *err);
void fammm_ratio_free(fammm_ratio *ratio);
/* About how many multiplications a variant takes. */
double fammm_ratio_cost(const fammm_ratio *ratio);

/* One thread's scratch; NULL if the arena fails. */
typedef struct fammm_ratio_work fammm_ratio_work;
fammm_ratio_work *fammm_ratio_work_new(const fammm_ratio *ratio, fammm_arena *arena);

/* Fit the first `count` nested models, and give in `done` how many of them have a regular maximum.
 * False if rounding leaves that in doubt. */
bool fammm_ratio_test(fammm_ratio_work *work, const fammm_carriers *variant, size_t count,
                      fammm_effect *effects, size_t *done);

#endif
