/* The results of set tests as a table. */
#ifndef FAMMM_IO_SET_RESULTS_H
#define FAMMM_IO_SET_RESULTS_H

#include <fammm/sets.h>

/* fammm_scan_write, for a scan of sets. */
FAMMM_NODISCARD fammm_status fammm_write_sets(fammm_scan *scan, bool with_header,
                                              fammm_output *output, fammm_error *err);

#endif
