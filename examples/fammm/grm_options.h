/* The options that shape a GRM, for `grm` and for `scan --loco`. */
#ifndef FAMMM_PROGRAM_GRM_OPTIONS_H
#define FAMMM_PROGRAM_GRM_OPTIONS_H

#include "command.h"

typedef struct grm_arguments {
    double threshold, min_frequency;
    bool mean_imputation;
} grm_arguments;
extern const option GRM_OPTIONS[];

fammm_status make_grm_options(const grm_arguments *arguments, const common_arguments *common,
                              fammm_grm_options **out, fammm_error *err);

#endif
