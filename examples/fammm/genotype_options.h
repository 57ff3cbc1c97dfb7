/* The options that choose genotypes, for every command that reads them. */
#ifndef FAMMM_PROGRAM_GENOTYPE_OPTIONS_H
#define FAMMM_PROGRAM_GENOTYPE_OPTIONS_H

#include "command.h"

typedef struct genotype_arguments {
    text_list files;
    const char *region, *shard;
    int male_coding, field;
} genotype_arguments;
extern const option GENOTYPE_OPTIONS[];

/* With the threads and the progress bar. */
void set_pace(fammm_genotypes *genotypes, const common_arguments *common);
/* That too. Also notes what will be read, and how males are coded. */
fammm_status open_genotypes(const genotype_arguments *arguments, const common_arguments *common,
                            fammm_genotypes **out, fammm_error *err);

#endif
