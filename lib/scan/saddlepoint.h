/* The saddlepoint tail of a score, and the effect that goes with it. */
#ifndef FAMMM_SCAN_SADDLEPOINT_H
#define FAMMM_SCAN_SADDLEPOINT_H

#include "scan/cumulants.h"
#include "scan/projection.h"

/* Up to this chi-square, two deviations, the normal tail is kept. */
static constexpr double FAMMM_SADDLEPOINT_FROM = 4.0;

/* One thread's scratch. */
typedef struct fammm_saddlepoint {
    const fammm_units *units;
    double *adjusted; /* P g for the units in use */
    fammm_law *exact; /* the rows that are too influential for a series */
} fammm_saddlepoint;

typedef struct fammm_tail {
    double statistic; /* the chi-square with the two-sided p-value */
    double beta;      /* the log odds or rate ratio, with Firth's penalty */
} fammm_tail;

/* Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_saddlepoint_start(const fammm_units *units,
                                                     fammm_saddlepoint *out, fammm_error *err);
void fammm_saddlepoint_release(fammm_saddlepoint *saddlepoint);

/* Given `adjusted` for the `count` listed units, or for the first `count` if NULL. The others join
 * the normal term. */
fammm_tail fammm_saddlepoint_solve(fammm_saddlepoint *saddlepoint, size_t count,
                                   const int32_t *listed, double score, double variance);
/* For a variant with that g'P y and g'P g, where the units are people. */
FAMMM_NODISCARD fammm_status fammm_saddlepoint_test(fammm_saddlepoint *saddlepoint,
                                                    fammm_projection *projection,
                                                    const fammm_carriers *variant, double score,
                                                    double variance, fammm_tail *out,
                                                    fammm_error *err);

#endif
