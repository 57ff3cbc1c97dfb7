/* The samples of several files: everybody who is in any of them, in order of appearance. */
#include "core/error.h"
#include "core/ids.h"
#include "core/source.h"

static bool same_people(const fammm_ids *a, const fammm_ids *b)
{
    const bool by_family = fammm_ids_has_families(a) && fammm_ids_has_families(b);
    if (fammm_ids_count(a) != fammm_ids_count(b))
        return false;
    for (size_t i = 0; i < fammm_ids_count(a); i++)
        if (strcmp(fammm_ids_id(a, i), fammm_ids_id(b, i)) != 0 ||
            (by_family && strcmp(fammm_ids_family(a, i), fammm_ids_family(b, i)) != 0))
            return false;
    return true;
}

static fammm_status merge(fammm_genotypes *genotypes, fammm_genotype_part *part, int64_t *found,
                          fammm_error *err)
{
    const fammm_ids *own = part->reader->samples;
    fammm_error cause;
    const fammm_status status =
        fammm_ids_match(own, genotypes->samples, genotypes->name, found, &cause);
    if (status != FAMMM_OK)
        return fammm_fail(err, status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_ERR_DATA,
                          "the samples of %s do not match those of %s: %s", part->reader->name,
                          genotypes->name, cause.message);
    /* A reader's list is its own until it is joined, so the first one can grow. */
    for (size_t i = 0; i < fammm_ids_count(own); i++) {
        const char *family = fammm_ids_family(own, i);
        part->sample[i] = (int32_t)found[i];
        if (found[i] == FAMMM_ABSENT)
            FAMMM_TRY(fammm_ids_intern(genotypes->samples, family ? family : "0",
                                       fammm_ids_id(own, i), &part->sample[i], err));
    }
    genotypes->sample_count = fammm_ids_count(genotypes->samples);
    return FAMMM_OK;
}

fammm_status fammm_source_join_samples(fammm_genotypes *genotypes, fammm_genotype_part *part,
                                       fammm_error *err)
{
    fammm_reader *reader = part->reader;
    fammm_status status = FAMMM_OK;
    if (part == genotypes->part) {
        genotypes->sample_count = reader->sample_count;
        genotypes->samples = fammm_ids_retain(reader->samples);
    } else if (!reader->samples || !genotypes->samples) {
        if (reader->samples || genotypes->samples ||
            reader->sample_count != genotypes->sample_count)
            status = fammm_fail(err, FAMMM_ERR_DATA,
                                "without IDs, the samples of %s cannot be matched to those of %s",
                                reader->name, genotypes->name);
    } else if (!same_people(reader->samples, genotypes->samples)) {
        int64_t *found = fammm_alloc(reader->sample_count, sizeof *found);
        part->sample = fammm_alloc(reader->sample_count, sizeof *part->sample);
        status = found && part->sample ? merge(genotypes, part, found, err)
                                       : fammm_no_memory(err, "matching samples");
        fammm_free(found);
    }
    fammm_ids_free(reader->samples);
    reader->samples = nullptr;
    return status;
}
