/* scan --loco: for each chromosome, a GRM from the others. */
#ifndef FAMMM_PROGRAM_LOCO_H
#define FAMMM_PROGRAM_LOCO_H

#include "genotype_options.h"
#include "grm_options.h"
#include "model.h"

typedef struct loco_arguments {
    bool wanted;
    text_list files;
    grm_arguments grm;
} loco_arguments;
extern const option LOCO_OPTIONS[];

fammm_status check_loco_usage(const loco_arguments *arguments, const model_arguments *model_given,
                              fammm_error *err);

/* Start from {}, and pass to close_loco() whatever happens. */
typedef struct loco {
    fammm_genotypes *genotypes; /* whole, whatever the scan's region and shard */
    fammm_grm *grm;
} loco;

fammm_status open_loco(const loco_arguments *arguments, const genotype_arguments *scanned,
                       const common_arguments *common, loco *self, fammm_error *err);
/* Make the formula's matrix GRM the one without that chromosome. */
fammm_status leave_out(loco *self, const char *chromosome, fammm_formula_options *options,
                       fammm_error *err);
void close_loco(loco *self);

#endif
