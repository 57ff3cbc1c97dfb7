/* One pass over a genotype source, variant by variant, on the caller's thread. */
#ifndef FAMMM_CORE_WALK_H
#define FAMMM_CORE_WALK_H

#include "core/genotypes.h"

typedef struct fammm_walk {
    /* Gets variant i of the batch, not yet decoded. */
    fammm_status (*visit)(void *context, fammm_batch *batch, size_t i, fammm_error *err);
    void *context;
    const char *cancelled; /* the message, should the host stop the walk */
} fammm_walk;

/* From the start of the source's region or shard. */
FAMMM_NODISCARD fammm_status fammm_genotypes_walk(fammm_genotypes *genotypes,
                                                  const fammm_walk *walk, fammm_error *err);
/* For a caller that reads at its own pace: rewind, and make a batch of a size that suits a walk. */
FAMMM_NODISCARD fammm_status fammm_walk_start(fammm_genotypes *genotypes, fammm_batch **out,
                                              fammm_error *err);

#endif
