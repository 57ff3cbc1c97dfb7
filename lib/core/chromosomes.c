/* Going through a genotype source one chromosome at a time. */
#include "core/error.h"
#include "core/ids.h"
#include "core/source.h"

enum {
    BATCH = 16
};

static fammm_status list(fammm_genotypes *genotypes, fammm_batch *batch, fammm_ids *names,
                         fammm_error *err)
{
    FAMMM_TRY(fammm_genotypes_rewind(genotypes, err));
    do {
        FAMMM_TRY(fammm_genotypes_read(genotypes, batch, err));
        for (size_t i = 0; i < batch->count; i++) {
            int32_t position;
            FAMMM_TRY(fammm_ids_intern(
                names, "", fammm_chromosome_name(batch->variant[i].chromosome), &position, err));
        }
    } while (batch->count);
    return fammm_genotypes_rewind(genotypes, err);
}

fammm_status fammm_genotypes_list_chromosomes(fammm_genotypes *genotypes, fammm_ids **out,
                                              fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(genotypes);
    fammm_batch *batch = NULL;
    FAMMM_TRY(fammm_ids_start(false, out, err));
    fammm_status status = fammm_batch_new(genotypes, BATCH, &batch, err);
    if (status == FAMMM_OK)
        status = list(genotypes, batch, *out, err);
    fammm_batch_free(batch);
    if (status != FAMMM_OK) {
        fammm_ids_free(*out);
        *out = NULL;
    }
    return status;
}

fammm_status fammm_genotypes_set_chromosome(fammm_genotypes *genotypes, const char *chromosome,
                                            fammm_error *err)
{
    FAMMM_REQUIRE(genotypes, chromosome);
    const char *name = fammm_chromosome_name(chromosome);
    fammm_region whole = {.from = INT64_MIN, .to = INT64_MAX};
    if (!*name || strlen(name) >= sizeof whole.chromosome)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a chromosome's name has 1 to %zu bytes",
                          sizeof whole.chromosome - 1);
    memcpy(whole.chromosome, name, strlen(name) + 1);
    fammm_source_reset(genotypes);
    genotypes->region = whole;
    return FAMMM_OK;
}
