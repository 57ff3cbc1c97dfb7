/* A scan of sets is a score scan with a selection. */
#ifndef FAMMM_SCAN_SETS_SCAN_H
#define FAMMM_SCAN_SETS_SCAN_H

#include "scan/scan.h"
#include "scan/sets.h"

/* Read the selected variants, and fill in the results of the sets that have any. */
FAMMM_NODISCARD fammm_status fammm_set_scan_pass(const fammm_scan *scan, fammm_set_result *results,
                                                 fammm_error *err);

#endif
