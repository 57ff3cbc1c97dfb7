/* Going through a genotype source one chromosome at a time. */
#include "core/error.h"
#include "core/ids.h"
#include "core/source.h"
#include "core/walk.h"

static fammm_status add_name(void *names, fammm_batch *batch, size_t i, fammm_error *err)
{
    int32_t position;
    return fammm_ids_intern(names, "", fammm_chromosome_name(batch->variant[i].chromosome),
                            &position, err);
}

fammm_status fammm_genotypes_list_chromosomes(fammm_genotypes *genotypes, fammm_ids **out,
                                              fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(genotypes);
    FAMMM_TRY(fammm_ids_start(false, out, err));
    const fammm_walk walk = {.visit = add_name, .context = *out};
    fammm_status status = fammm_genotypes_walk(genotypes, &walk, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_rewind(genotypes, err);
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
