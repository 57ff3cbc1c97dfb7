/* Inside a scan of sets. */
#ifndef FAMMM_SCAN_SETS_SCAN_H
#define FAMMM_SCAN_SETS_SCAN_H

#include "scan/scan.h"
#include "scan/sets.h"

struct fammm_set_scan {
    fammm_scan *scan; /* a score scan, for its null model, options and tables */
    fammm_selection selection;
    fammm_notes notes;
};

/* Read the selected variants, and fill in the results of the sets that have any. */
FAMMM_NODISCARD fammm_status fammm_set_scan_pass(const fammm_set_scan *scan,
                                                 fammm_set_result *results, fammm_error *err);

#endif
