/* Evaluating the forms for common variants: many at once, in single precision, one in each lane. */
#ifndef FAMMM_SCAN_PANEL_H
#define FAMMM_SCAN_PANEL_H

#include "scan/forms.h"
#include "scan/lanes.h"

/* A list of forms over equal families, such as several traits', which share the decoding. */
typedef struct fammm_sheaf {
    const fammm_forms *forms;
    double *sums; /* `stride` for each place */
    struct fammm_sheaf *next;
} fammm_sheaf;

/* One thread's scratch; start from {}. */
typedef struct fammm_panel {
    fammm_lanes *lanes;
    fammm_lane_row *dosage; /* of a tile, and then its squares in an eigenbasis */
    double *sums;           /* a row of lanes for each form */
    size_t capacity;
} fammm_panel;

void fammm_panel_release(fammm_panel *panel);

/* Set the sums of those chosen variants that have `common_from` carriers or more, to about 1e-7 of
 * the size of a sum's terms. No sum depends on the other variants, or on the other forms. */
FAMMM_NODISCARD fammm_status fammm_panel_add(fammm_panel *panel, const fammm_sheaf *sheaf,
                                             size_t common_from, const fammm_carriers *variants,
                                             size_t count, const size_t *chosen, fammm_error *err);

#endif
