/* The options that shape a GRM, for `grm` and for `scan --loco`. */
#ifndef FAMMM_PROGRAM_GRM_OPTIONS_H
#define FAMMM_PROGRAM_GRM_OPTIONS_H

#include "command.h"

typedef struct grm_arguments {
    double threshold, min_frequency;
    bool mean_imputation;
} grm_arguments;
extern const option GRM_OPTIONS[];

/* Free `out` on failure too. */
fammm_status open_grm(const grm_arguments *arguments, fammm_genotypes *genotypes, fammm_grm **out,
                      fammm_error *err);

#endif
