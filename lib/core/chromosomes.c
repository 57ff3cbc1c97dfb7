/* The chromosomes of a genotype source. */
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
    const fammm_walk walk = {
        .visit = add_name, .context = *out, .cancelled = "listing chromosomes was cancelled"};
    fammm_status status = fammm_genotypes_walk(genotypes, &walk, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_rewind(genotypes, err);
    if (status != FAMMM_OK) {
        fammm_ids_free(*out);
        *out = nullptr;
    }
    return status;
}
