/* Common variants side by side, in single precision: a row for each person, a lane for each. */
#ifndef FAMMM_SCAN_LANES_H
#define FAMMM_SCAN_LANES_H

#include "scan/cohort.h"

static constexpr int FAMMM_PANEL_LANES = 32;
static constexpr int FAMMM_ROW_VECTORS = FAMMM_PANEL_LANES / 8;

typedef float fammm_floats __attribute__((vector_size(32), may_alias));
typedef fammm_floats fammm_lane_row[FAMMM_ROW_VECTORS];

/* For one thread. */
typedef struct fammm_lanes fammm_lanes;

/* `people` lists the whole cohort, in the order of the rows. */
fammm_lanes *fammm_lanes_new(const fammm_cohort *cohort, const int32_t *people);
void fammm_lanes_free(fammm_lanes *lanes);

/* Take up to FAMMM_PANEL_LANES variants, which all have `calls` or all have `dosage`. The list must
 * last while they are spread. */
void fammm_lanes_load(fammm_lanes *lanes, size_t count, const fammm_carriers *const *variants);
/* The dosages, less the base, in `count` rows. */
void fammm_lanes_spread(const fammm_lanes *lanes, size_t first, size_t count, fammm_lane_row *out);

#endif
