/* The parallel half of reading: batches, and turning their raw data into calls or dosages. */
#include "core/calls.h"
#include "core/error.h"
#include "core/source.h"

#include <math.h>

/* Where one variant's results can go. */
typedef struct row {
    uint8_t *calls, *haploid;
    double *dosage;
} row;

static size_t calls_stride(size_t n)
{
    return (fammm_calls_size(n) + FAMMM_BYTES_SLACK + 63) / 64 * 64;
}

fammm_status fammm_batch_new(const fammm_genotypes *genotypes, size_t capacity, fammm_batch **out,
                             fammm_error *err)
{
    *out = nullptr;
    if (!capacity)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a batch needs room for a variant");
    fammm_batch *batch = fammm_alloc(1, sizeof *batch);
    if (batch) {
        batch->capacity = capacity;
        batch->variant = fammm_alloc(capacity, sizeof *batch->variant);
        batch->storage = fammm_alloc(1, sizeof *batch->storage);
    }
    struct fammm_batch_storage *storage = batch ? batch->storage : nullptr;
    if (storage) {
        storage->slot = fammm_alloc(capacity, sizeof *storage->slot);
        storage->calls = fammm_alloc(capacity + 1, calls_stride(genotypes->sample_count));
    }
    if (!storage || !batch->variant || !storage->slot || !storage->calls ||
        !fammm_bytes_extend(&storage->raw, 0)) {
        fammm_batch_free(batch);
        return fammm_no_memory(err, "a batch of variants");
    }
    *out = batch;
    return FAMMM_OK;
}

void fammm_batch_free(fammm_batch *batch)
{
    if (!batch)
        return;
    struct fammm_batch_storage *storage = batch->storage;
    if (storage) {
        if (storage->codec.state)
            storage->codec.release(storage->codec.state);
        fammm_free(storage->slot);
        fammm_free(storage->text.data);
        fammm_free(storage->raw.data);
        fammm_free(storage->spare.data);
        fammm_free(storage->calls);
        fammm_free(storage->haploid);
        fammm_free(storage->dosage);
    }
    fammm_free(storage);
    fammm_free(batch->variant);
    fammm_free(batch);
}

static bool make_rows(const fammm_genotypes *genotypes, const fammm_batch *batch)
{
    struct fammm_batch_storage *storage = batch->storage;
    const size_t n = genotypes->sample_count;
    const bool halves = genotypes->male_coding == FAMMM_MALE_0_1;
    const bool dosages = halves || storage->part->reader->uses_dosages;
    if (dosages && !storage->dosage)
        storage->dosage = fammm_alloc_aligned(batch->capacity + 1, n * sizeof(double));
    if (halves && !storage->haploid)
        storage->haploid = fammm_alloc(batch->capacity + 1, n);
    return (!dosages || storage->dosage) && (!halves || storage->haploid);
}

static row row_at(const fammm_genotypes *genotypes, const struct fammm_batch_storage *storage,
                  size_t i)
{
    const size_t n = genotypes->sample_count;
    return (row){storage->calls + i * calls_stride(n),
                 genotypes->male_coding == FAMMM_MALE_0_1 ? storage->haploid + i * n : nullptr,
                 storage->dosage ? storage->dosage + i * n : nullptr};
}

/* Halve the haploid calls, which makes them dosages; false if there are none. */
static bool count_one_copy(const fammm_reader *reader, const char *chromosome, fammm_decoding *got)
{
    const size_t n = reader->sample_count;
    if (!got->ploidy_known) {
        const char *name = fammm_chromosome_name(chromosome);
        if (strcmp(name, "X") == 0 && reader->male)
            memcpy(got->haploid, reader->male, n);
        else
            memset(got->haploid, strcmp(name, "Y") == 0 || strcmp(name, "MT") == 0, n);
    }
    if (!memchr(got->haploid, 1, n))
        return false;
    if (got->packed)
        fammm_calls_expand(n, got->packed, got->dosage);
    got->packed = nullptr;
    for (size_t i = 0; i < n; i++)
        got->dosage[i] *= got->haploid[i] ? 0.5 : 1;
    return true;
}

/* From one file's samples to the source's. */
static void rearrange(const fammm_genotype_part *part, size_t n, const fammm_decoding *got, row to)
{
    if (got->packed)
        memset(to.calls, FAMMM_CALL_MISSING * 0x55, fammm_calls_size(n));
    for (size_t i = 0; !got->packed && i < n; i++)
        to.dosage[i] = NAN;
    if (to.haploid)
        memset(to.haploid, 0, n);
    for (size_t i = 0; i < part->reader->sample_count; i++) {
        const size_t place = part->sample ? (size_t)part->sample[i] : i;
        if (got->packed)
            fammm_call_set(to.calls, place, fammm_call_get(got->packed, i));
        else
            to.dosage[place] = got->dosage[i];
        if (to.haploid)
            to.haploid[place] = got->haploid[i];
    }
}

fammm_status fammm_genotypes_decode(const fammm_genotypes *genotypes, fammm_batch *batch, size_t i,
                                    fammm_error *err)
{
    struct fammm_batch_storage *storage = batch->storage;
    const fammm_reader *reader = storage->part->reader;
    const fammm_slot *slot = &storage->slot[i];
    fammm_variant *variant = &batch->variant[i];
    if (!make_rows(genotypes, batch))
        return fammm_no_memory(err, "a batch of dosages");
    const bool moves = storage->part->sample || reader->sample_count != genotypes->sample_count;
    const row own = row_at(genotypes, storage, i);
    const row work = moves ? row_at(genotypes, storage, batch->capacity) : own;
    const fammm_raw raw = {storage->raw.data + slot->raw,
                           slot->raw_size,
                           slot->index,
                           slot->allele,
                           slot->alternates,
                           variant->marker};
    fammm_decoding got = {.calls = work.calls,
                          .dosage = work.dosage,
                          .haploid = work.haploid,
                          .spare = &storage->spare,
                          .codec = &storage->codec};
    storage->spare.size = 0;
    FAMMM_TRY(reader->ops->decode(reader, &raw, &got, err));
    variant->untestable = got.untestable;
    if (got.untestable)
        return FAMMM_OK;
    if (got.haploid && count_one_copy(reader, variant->chromosome, &got))
        variant->haploid = own.haploid;
    else if (!got.packed && fammm_calls_from_dosages(reader->sample_count, got.dosage, got.calls))
        got.packed = got.calls;
    if (moves)
        rearrange(storage->part, genotypes->sample_count, &got, own);
    variant->packed = got.packed && moves ? own.calls : got.packed;
    variant->dosage = got.packed ? nullptr : own.dosage;
    return FAMMM_OK;
}
