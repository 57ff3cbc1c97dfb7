/* The serial half of reading: walking through the files' records and filling batches. */
#include "core/calls.h"
#include "core/error.h"
#include "core/source.h"

#include <math.h>

/* A batch closes early beyond this, so that unusually large records cannot exhaust memory. */
static constexpr size_t MOST_BATCH_BYTES = (size_t)64 << 20;

/* Records of a byte or more for each sample, as in VCF, end a batch while it still fits in a cache,
 * at a count that fills whole vectors. */
static bool is_full(const fammm_batch *batch, size_t samples)
{
    const size_t bytes = batch->storage->raw.size + batch->storage->text.size;
    const bool may_end = bytes >= batch->count * samples && batch->count % 32 == 0;
    return bytes >= (may_end ? MOST_BATCH_BYTES / 8 : MOST_BATCH_BYTES);
}

static constexpr int PASSED_BETWEEN_REPORTS = 256;

static void stop_part(fammm_genotypes *genotypes)
{
    if (genotypes->started) {
        fammm_reader *reader = genotypes->part[genotypes->current].reader;
        if (reader->ops->stop)
            reader->ops->stop(reader);
    }
    genotypes->started = false;
    genotypes->alleles_given = genotypes->record.alternates = 0;
}

void fammm_source_reset(fammm_genotypes *genotypes)
{
    stop_part(genotypes);
    genotypes->rewound = genotypes->stepping = false;
}

/* floor(total * index / count), without overflow. */
static uint64_t boundary(uint64_t total, uint64_t index, uint64_t count)
{
    return total / count * index + total % count * index / count;
}

void fammm_shard_range(fammm_shard shard, uint64_t total, uint64_t *begin, uint64_t *end)
{
    *begin = boundary(total, shard.index, shard.count);
    *end = boundary(total, shard.index + 1, shard.count);
}

static uint64_t clamp(uint64_t place, uint64_t first, uint64_t extent)
{
    return place < first ? 0 : place - first < extent ? place - first : extent;
}

/* A shard is a range of places, with the files laid end to end. */
static void divide(fammm_genotypes *genotypes)
{
    uint64_t total = 0;
    for (size_t i = 0; i < genotypes->part_count; i++)
        total += genotypes->part[i].reader->extent * genotypes->part[i].reader->place_bytes;
    uint64_t begin, end, first = 0;
    fammm_shard_range(genotypes->shard, total, &begin, &end);
    genotypes->total = 0;
    for (size_t i = 0; i < genotypes->part_count; i++) {
        fammm_genotype_part *part = &genotypes->part[i];
        const uint64_t extent = part->reader->extent, weight = part->reader->place_bytes;
        part->begin = clamp(begin, first, extent * weight) / weight;
        part->end = clamp(end, first, extent * weight) / weight;
        genotypes->total += part->end - part->begin;
        /* Whoever has a file's last share reads on to its end, where faults show. */
        if (part->end == extent && (part->begin < extent || genotypes->shard.count == 1))
            part->end = UINT64_MAX;
        first += extent * weight;
    }
}

static fammm_status verify(fammm_genotype_part *part, fammm_error *err)
{
    if (part->verified || part->begin == part->end || !part->reader->ops->verify)
        return FAMMM_OK;
    FAMMM_TRY(part->reader->ops->verify(part->reader, err));
    part->verified = true;
    return FAMMM_OK;
}

fammm_status fammm_genotypes_rewind(fammm_genotypes *genotypes, fammm_error *err)
{
    fammm_source_reset(genotypes);
    divide(genotypes);
    for (size_t i = 0; i < genotypes->part_count; i++)
        if (genotypes->part[i].begin == 0)
            FAMMM_TRY(verify(&genotypes->part[i], err));
    genotypes->current = 0;
    genotypes->passed = 0;
    atomic_store(&genotypes->done, 0);
    genotypes->rewound = true;
    return FAMMM_OK;
}

void fammm_genotypes_progress(const fammm_genotypes *genotypes, size_t *done, size_t *total)
{
    const uint64_t reached = atomic_load(&genotypes->done);
    *total = (size_t)genotypes->total;
    *done = (size_t)(genotypes->total && reached > genotypes->total ? genotypes->total : reached);
}

static void note_place(fammm_genotypes *genotypes, const fammm_genotype_part *part)
{
    const uint64_t within = clamp(genotypes->record.place, part->begin, UINT64_MAX);
    atomic_store(&genotypes->done, genotypes->passed + within);
}

static fammm_status report_passing(fammm_genotypes *genotypes, const fammm_genotype_part *part,
                                   fammm_error *err)
{
    size_t done, total;
    note_place(genotypes, part);
    fammm_genotypes_progress(genotypes, &done, &total);
    if (fammm_genotypes_report(genotypes, done, total))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "reading %s was cancelled", part->reader->name);
    return FAMMM_OK;
}

/* Read a record. After the last, it has no ALT and lies beyond every other. */
static fammm_status read_record(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    record->alternates = 0;
    FAMMM_TRY(reader->ops->next(reader, record, err));
    if (!record->alternates)
        record->place = record->address = UINT64_MAX;
    return FAMMM_OK;
}

/* Where shares start with a search, each shard also makes the next one's search. */
static fammm_status start_part(fammm_genotypes *genotypes, const fammm_genotype_part *part,
                               fammm_error *err)
{
    fammm_reader *reader = part->reader;
    genotypes->started = true;
    genotypes->stop = UINT64_MAX;
    FAMMM_TRY(reader->ops->start(reader, reader->ops->jump ? 0 : part->begin, err));
    if (!reader->ops->jump || (part->begin == 0 && part->end == UINT64_MAX))
        return FAMMM_OK;
    if (part->end != UINT64_MAX) {
        fammm_record found;
        FAMMM_TRY(reader->ops->jump(reader, part->end, err));
        FAMMM_TRY(read_record(reader, &found, err));
        genotypes->stop = found.address;
    }
    return reader->ops->jump(reader, part->begin, err);
}

/* Take the ALTs from a record that is past the share. The first shard walks the true chain of
 * records, and each must land on what the next one found. So if all succeed, no row is lost,
 * doubled or made up. */
static fammm_status check_end(fammm_genotypes *genotypes, const fammm_genotype_part *part,
                              fammm_error *err)
{
    fammm_record *record = &genotypes->record;
    const bool jumps = part->reader->ops->jump;
    if (jumps && record->address > genotypes->stop)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s cannot be divided into %zu shards: what looks like the start of a "
                          "record lies within another. Unless the file is corrupt, another number "
                          "of shards will do",
                          part->reader->name, genotypes->shard.count);
    if (jumps ? record->address == genotypes->stop : record->place >= part->end)
        record->alternates = 0;
    return FAMMM_OK;
}

/* Move to the part's next record in the shard and region; it has no ALT if there is none. */
static fammm_status next_record(fammm_genotypes *genotypes, const fammm_genotype_part *part,
                                fammm_error *err)
{
    fammm_record *record = &genotypes->record;
    genotypes->alleles_given = 0;
    for (size_t passed = 1;; passed++) {
        FAMMM_TRY(read_record(part->reader, record, err));
        FAMMM_TRY(check_end(genotypes, part, err));
        genotypes->next_allele = record->site.effect_allele;
        const bool is_reached = part->reader->ops->jump || record->place >= part->begin;
        if (!record->alternates ||
            (is_reached && fammm_region_holds(&genotypes->region, record->site.chromosome,
                                              record->site.position)))
            return FAMMM_OK;
        if (passed % PASSED_BETWEEN_REPORTS == 0)
            FAMMM_TRY(report_passing(genotypes, part, err));
    }
}

/* A control character would break the rows of a result, so it becomes '?'. */
static bool copy_text(fammm_bytes *text, const char *const from[4], size_t offset[4])
{
    for (size_t k = 0; k < 4; k++) {
        const char *word = from[k][0] ? from[k] : ".";
        size_t length = 1;
        while (word[length])
            length++;
        offset[k] = text->size;
        uint8_t *to = fammm_bytes_extend(text, length + 1);
        if (!to)
            return false;
        for (; *word; word++)
            *to++ = (uint8_t)*word < ' ' ? '?' : (uint8_t)*word;
        *to = '\0';
    }
    return true;
}

/* Add the current record's next ALT to the batch. */
static fammm_status add_variant(fammm_genotypes *genotypes, fammm_reader *reader,
                                fammm_batch *batch, fammm_error *err)
{
    struct fammm_batch_storage *storage = batch->storage;
    const fammm_record *record = &genotypes->record;
    fammm_slot *slot = &storage->slot[batch->count];
    if (batch->count && genotypes->alleles_given) {
        *slot = slot[-1];
    } else {
        slot->raw = storage->raw.size;
        if (reader->ops->fetch)
            FAMMM_TRY(reader->ops->fetch(reader, &storage->raw, err));
        slot->raw_size = storage->raw.size - slot->raw;
    }
    if (genotypes->alleles_given)
        genotypes->next_allele += strlen(genotypes->next_allele) + 1;
    const char *const text[4] = {record->site.chromosome, record->site.marker,
                                 genotypes->next_allele, record->site.other_allele};
    if (!copy_text(&storage->text, text, slot->text))
        return fammm_no_memory(err, "a batch of variants");
    slot->index = record->index;
    slot->allele = ++genotypes->alleles_given;
    slot->alternates = record->alternates;
    batch->variant[batch->count++] = (fammm_variant){.position = record->site.position};
    return FAMMM_OK;
}

/* No later shard knows how many records came before it, so the first one counts them all. */
static fammm_status count_rest(fammm_genotypes *genotypes, const fammm_genotype_part *part,
                               fammm_error *err)
{
    bool more = genotypes->started && part->reader->ops->count && part->begin == 0 &&
                genotypes->record.address != UINT64_MAX;
    for (size_t passed = 1; more; passed++) {
        FAMMM_TRY(part->reader->ops->count(part->reader, &more, err));
        if (passed % PASSED_BETWEEN_REPORTS == 0)
            FAMMM_TRY(report_passing(genotypes, part, err));
    }
    return FAMMM_OK;
}

static void leave_part(fammm_genotypes *genotypes)
{
    const fammm_genotype_part *part = &genotypes->part[genotypes->current];
    stop_part(genotypes);
    genotypes->passed += clamp(part->end, 0, part->reader->extent) - part->begin;
    genotypes->current++;
    atomic_store(&genotypes->done, genotypes->passed);
}

/* Add variants of the current part, and leave it once it has no more. */
static fammm_status fill(fammm_genotypes *genotypes, fammm_batch *batch, fammm_error *err)
{
    fammm_genotype_part *part = &genotypes->part[genotypes->current];
    bool more = part->begin < part->end;
    if (more && !genotypes->started)
        FAMMM_TRY(start_part(genotypes, part, err));
    batch->storage->part = part;
    while (more && batch->count < batch->capacity && !is_full(batch, genotypes->sample_count)) {
        if (genotypes->alleles_given == genotypes->record.alternates)
            FAMMM_TRY(next_record(genotypes, part, err));
        more = genotypes->record.alternates > 0;
        if (more)
            FAMMM_TRY(add_variant(genotypes, part->reader, batch, err));
    }
    if (more) {
        note_place(genotypes, part);
        return FAMMM_OK;
    }
    FAMMM_TRY(verify(part, err));
    FAMMM_TRY(count_rest(genotypes, part, err));
    leave_part(genotypes);
    return FAMMM_OK;
}

fammm_status fammm_genotypes_read(fammm_genotypes *genotypes, fammm_batch *batch, fammm_error *err)
{
    struct fammm_batch_storage *storage = batch->storage;
    batch->count = storage->text.size = storage->raw.size = 0;
    fammm_status status = genotypes->rewound ? FAMMM_OK : fammm_genotypes_rewind(genotypes, err);
    while (status == FAMMM_OK && !batch->count && genotypes->current < genotypes->part_count)
        status = fill(genotypes, batch, err);
    if (status != FAMMM_OK) { /* other threads then find the end */
        stop_part(genotypes);
        genotypes->current = genotypes->part_count;
        batch->count = 0;
    }
    const char *text = (const char *)storage->text.data;
    for (size_t i = 0; i < batch->count; i++) {
        fammm_variant *variant = &batch->variant[i];
        const size_t *offset = storage->slot[i].text;
        variant->chromosome = text + offset[0];
        variant->marker = text + offset[1];
        variant->effect_allele = text + offset[2];
        variant->other_allele = text + offset[3];
    }
    return status;
}

fammm_status fammm_genotypes_next(fammm_genotypes *genotypes, const fammm_site **site,
                                  double *dosages, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(site);
    FAMMM_REQUIRE(genotypes, dosages);
    if (!genotypes->stepping)
        FAMMM_TRY(fammm_genotypes_rewind(genotypes, err));
    if (!genotypes->single) {
        fammm_batch *made;
        FAMMM_TRY(fammm_batch_new(genotypes, 1, &made, err));
        genotypes->single = made;
    }
    genotypes->stepping = false;
    FAMMM_TRY(fammm_genotypes_read(genotypes, genotypes->single, err));
    genotypes->stepping = genotypes->single->count > 0;
    if (!genotypes->stepping)
        return FAMMM_OK;
    FAMMM_TRY(fammm_genotypes_decode(genotypes, genotypes->single, 0, err));
    const fammm_variant *variant = genotypes->single->variant;
    if (variant->packed)
        fammm_calls_expand(genotypes->sample_count, variant->packed, dosages);
    else
        for (size_t i = 0; i < genotypes->sample_count; i++)
            dosages[i] = variant->dosage ? variant->dosage[i] : NAN;
    genotypes->site = (fammm_site){variant->chromosome, variant->marker, variant->effect_allele,
                                   variant->other_allele, variant->position};
    *site = &genotypes->site;
    return FAMMM_OK;
}
