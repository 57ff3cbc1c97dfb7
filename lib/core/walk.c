#include "core/walk.h"

#include "core/error.h"

static constexpr int BATCH_BYTES = 1 << 20;
static constexpr int LARGEST_BATCH = 1024;

static fammm_status visit_all(fammm_genotypes *genotypes, fammm_batch *batch,
                              const fammm_walk *walk, fammm_error *err)
{
    do {
        FAMMM_TRY(fammm_genotypes_read(genotypes, batch, err));
        for (size_t i = 0; i < batch->count; i++)
            FAMMM_TRY(walk->visit(walk->context, batch, i, err));
        size_t done, total;
        fammm_genotypes_progress(genotypes, &done, &total);
        if (fammm_genotypes_report(genotypes, done, total))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "%s", walk->cancelled);
    } while (batch->count);
    return FAMMM_OK;
}

fammm_status fammm_walk_start(fammm_genotypes *genotypes, fammm_batch **out, fammm_error *err)
{
    const size_t fitting = 1 + BATCH_BYTES / fammm_genotypes_variant_bytes(genotypes);
    *out = nullptr;
    FAMMM_TRY(fammm_genotypes_rewind(genotypes, err));
    return fammm_batch_new(genotypes, fitting < LARGEST_BATCH ? fitting : LARGEST_BATCH, out, err);
}

fammm_status fammm_genotypes_walk(fammm_genotypes *genotypes, const fammm_walk *walk,
                                  fammm_error *err)
{
    fammm_batch *batch;
    FAMMM_TRY(fammm_walk_start(genotypes, &batch, err));
    const fammm_status status = visit_all(genotypes, batch, walk, err);
    fammm_batch_free(batch);
    return status;
}
