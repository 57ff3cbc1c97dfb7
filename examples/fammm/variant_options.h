/* The options that the tests of variants and of sets share. */
#ifndef FAMMM_PROGRAM_VARIANT_OPTIONS_H
#define FAMMM_PROGRAM_VARIANT_OPTIONS_H

#include "command.h"

typedef struct variant_arguments {
    text_list conditions;
    double min_frequency, max_frequency, min_count, max_missing;
    bool no_saddlepoint;
} variant_arguments;
extern const option VARIANT_OPTIONS[];

/* Free `out` on failure as well. */
fammm_status open_scan_options(const variant_arguments *arguments, bool ml,
                               fammm_scan_options **out, fammm_error *err);

#endif
