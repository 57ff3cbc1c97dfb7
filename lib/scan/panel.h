/* Evaluating the forms for common variants: many at once, in single precision, one in each lane. */
#ifndef FAMMM_SCAN_PANEL_H
#define FAMMM_SCAN_PANEL_H

#include "scan/forms.h"

enum {
    FAMMM_PANEL_LANES = 32
};

/* Copy filled tables into `forms->rounded`, and set the rest of that. */
FAMMM_NODISCARD fammm_status fammm_panel_tabulate(fammm_forms *forms, fammm_error *err);

/* One thread's scratch. */
typedef struct fammm_lanes fammm_lanes;
fammm_lanes *fammm_lanes_new(const fammm_families *families, const fammm_cohort *cohort,
                             size_t most_forms);
void fammm_lanes_free(fammm_lanes *lanes);

/* Set the sums of up to FAMMM_PANEL_LANES variants. Either all have `calls`, or all are listed. */
void fammm_panel_add(const fammm_forms *forms, fammm_lanes *lanes, size_t count,
                     const fammm_carriers *const *variants, double *const *sums);

#endif
