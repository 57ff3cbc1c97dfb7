/* Building a genotype source, and its settings. */
#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/parallel.h"
#include "core/source.h"

#include <stdio.h>

static constexpr int MAX_SHARDS = 1000000;

fammm_status fammm_reader_new(const fammm_reader_ops *ops, size_t size, const char *name,
                              fammm_reader **out, fammm_error *err)
{
    fammm_reader *reader = fammm_alloc(1, size);
    char *copy = fammm_strdup(name);
    *out = nullptr;
    if (!reader || !copy) {
        fammm_free(reader);
        fammm_free(copy);
        return fammm_no_memory(err, "reading genotypes");
    }
    reader->ops = ops;
    reader->name = copy;
    reader->place_bytes = 1;
    *out = reader;
    return FAMMM_OK;
}

void fammm_reader_free(fammm_reader *reader)
{
    if (!reader)
        return;
    if (reader->ops->stop)
        reader->ops->stop(reader);
    if (reader->ops->release)
        reader->ops->release(reader);
    fammm_ids_free(reader->samples);
    fammm_free(reader->male);
    fammm_free(reader->name);
    fammm_free(reader);
}

static const char *field_name(const fammm_reader *reader)
{
    return reader->uses_dosages ? reader->dosages_name : reader->calls_name;
}

static void describe(fammm_genotypes *genotypes)
{
    const fammm_reader *first = genotypes->part[0].reader;
    const char *field = field_name(first), *other_field = "";
    size_t fewest = genotypes->sample_count;
    for (size_t i = 0; i < genotypes->part_count; i++) {
        const fammm_reader *reader = genotypes->part[i].reader;
        if (reader->uses_dosages != first->uses_dosages)
            other_field = field_name(reader);
        if (reader->sample_count < fewest)
            fewest = reader->sample_count;
    }
    char more[40] = "", absent[80] = "";
    if (genotypes->part_count > 1)
        (void)snprintf(more, sizeof more, " and %zu more", genotypes->part_count - 1);
    if (fewest < genotypes->sample_count)
        (void)snprintf(absent, sizeof absent,
                       " (one file has only %zu; the rest are missing there)", fewest);
    const size_t length = strlen(first->name), most = 80;
    (void)snprintf(genotypes->name, sizeof genotypes->name, "%s%.80s%s", length > most ? "..." : "",
                   first->name + (length > most ? length - most : 0), more);
    (void)snprintf(genotypes->description, sizeof genotypes->description,
                   "%s: %zu samples%s; reading %s%s%s; males on X and other haploid calls are "
                   "coded 0/%d",
                   genotypes->name, genotypes->sample_count, absent, field,
                   *other_field ? ", and in some files " : "", other_field,
                   genotypes->male_coding == FAMMM_MALE_0_1 ? 1 : 2);
}

fammm_status fammm_genotypes_append(fammm_genotypes *genotypes, fammm_reader *reader,
                                    fammm_error *err)
{
    if (!fammm_reserve(&genotypes->part, &genotypes->part_capacity, genotypes->part_count + 1,
                       sizeof *genotypes->part)) {
        fammm_reader_free(reader);
        return fammm_no_memory(err, "reading genotypes");
    }
    fammm_genotype_part *part = &genotypes->part[genotypes->part_count++];
    *part = (fammm_genotype_part){.reader = reader};
    reader->uses_dosages = reader->dosages_name != nullptr;
    if (!reader->sample_count)
        return fammm_fail(err, FAMMM_ERR_DATA, "there are no samples in %s", reader->name);
    FAMMM_TRY(fammm_source_join_samples(genotypes, part, err));
    describe(genotypes);
    return FAMMM_OK;
}

fammm_status fammm_genotypes_new(fammm_reader *first, fammm_genotypes **out, fammm_error *err)
{
    fammm_genotypes *genotypes = fammm_alloc(1, sizeof *genotypes);
    *out = nullptr;
    if (!genotypes) {
        fammm_reader_free(first);
        return fammm_no_memory(err, "reading genotypes");
    }
    genotypes->shard = FAMMM_UNSHARDED;
    genotypes->pace.threads = 1;
    const fammm_status status = fammm_genotypes_append(genotypes, first, err);
    if (status == FAMMM_OK)
        *out = genotypes;
    else
        fammm_genotypes_free(genotypes);
    return status;
}

void fammm_genotypes_free(fammm_genotypes *genotypes)
{
    if (!genotypes)
        return;
    for (size_t i = 0; i < genotypes->part_count; i++) {
        fammm_reader_free(genotypes->part[i].reader);
        fammm_free(genotypes->part[i].sample);
    }
    fammm_batch_free(genotypes->single);
    fammm_ids_free(genotypes->samples);
    fammm_free(genotypes->part);
    fammm_free(genotypes);
}

fammm_status fammm_genotypes_set_region(fammm_genotypes *genotypes, const char *region,
                                        fammm_error *err)
{
    FAMMM_REQUIRE(genotypes);
    fammm_source_reset(genotypes);
    if (region)
        return fammm_region_parse(region, fammm_chromosome_name, &genotypes->region, err);
    genotypes->region.chromosome[0] = '\0';
    return FAMMM_OK;
}

fammm_status fammm_genotypes_set_shard(fammm_genotypes *genotypes, size_t index, size_t count,
                                       fammm_error *err)
{
    FAMMM_REQUIRE(genotypes);
    if (count > MAX_SHARDS)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%zu shards are more than the limit of %d", count,
                          MAX_SHARDS);
    if (index >= count)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is no shard %zu (from 0) among %zu",
                          index, count);
    (void)fammm_genotypes_swap_shard(genotypes, (fammm_shard){index, count});
    return FAMMM_OK;
}

fammm_shard fammm_genotypes_swap_shard(fammm_genotypes *genotypes, fammm_shard shard)
{
    const fammm_shard before = genotypes->shard;
    fammm_source_reset(genotypes);
    genotypes->shard = shard;
    return before;
}

void fammm_genotypes_read_whole(fammm_genotypes *genotypes, bool whole)
{
    fammm_source_reset(genotypes);
    if (whole) {
        genotypes->aside.region = genotypes->region;
        genotypes->aside.shard = genotypes->shard;
    }
    genotypes->region = whole ? (fammm_region){} : genotypes->aside.region;
    genotypes->shard = whole ? FAMMM_UNSHARDED : genotypes->aside.shard;
}

fammm_status fammm_genotypes_set_male_coding(fammm_genotypes *genotypes, fammm_male_coding coding,
                                             fammm_error *err)
{
    FAMMM_REQUIRE(genotypes);
    if ((unsigned)coding > FAMMM_MALE_0_1)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is no male coding %d", coding);
    fammm_source_reset(genotypes);
    genotypes->male_coding = coding;
    describe(genotypes);
    return FAMMM_OK;
}

fammm_status fammm_genotypes_set_field(fammm_genotypes *genotypes, fammm_genotype_field field,
                                       fammm_error *err)
{
    FAMMM_REQUIRE(genotypes);
    if ((unsigned)field > FAMMM_FIELD_DOSAGES)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is no genotype field %d", field);
    const bool calls = field == FAMMM_FIELD_HARD_CALLS;
    for (size_t i = 0; field != FAMMM_FIELD_AUTO && i < genotypes->part_count; i++) {
        const fammm_reader *reader = genotypes->part[i].reader;
        if (!(calls ? reader->calls_name : reader->dosages_name))
            return fammm_fail(err, FAMMM_ERR_DATA, "there are no %s in %s, only %s",
                              calls ? "hard calls" : "dosages", reader->name, field_name(reader));
    }
    fammm_source_reset(genotypes);
    for (size_t i = 0; i < genotypes->part_count; i++) {
        fammm_reader *reader = genotypes->part[i].reader;
        reader->uses_dosages = !calls && reader->dosages_name;
    }
    describe(genotypes);
    return FAMMM_OK;
}

void fammm_genotypes_set_threads(fammm_genotypes *genotypes, size_t count)
{
    if (genotypes)
        genotypes->pace.threads = fammm_threads_allowed(count);
}

void fammm_genotypes_set_progress(fammm_genotypes *genotypes, fammm_progress_fn *fn, void *user)
{
    if (genotypes)
        genotypes->pace = (fammm_pace){genotypes->pace.threads, fn, user};
}

fammm_pace fammm_genotypes_pace(const fammm_genotypes *genotypes)
{
    return genotypes->pace;
}

bool fammm_genotypes_report(const fammm_genotypes *genotypes, size_t done, size_t total)
{
    return genotypes->pace.progress && genotypes->pace.progress(done, total, genotypes->pace.user);
}

size_t fammm_genotypes_sample_count(const fammm_genotypes *genotypes)
{
    return genotypes ? genotypes->sample_count : 0;
}

const fammm_ids *fammm_genotypes_samples(const fammm_genotypes *genotypes)
{
    return genotypes ? genotypes->samples : nullptr;
}

const char *fammm_genotypes_name(const fammm_genotypes *genotypes)
{
    return genotypes->name;
}

fammm_genotypes_info fammm_genotypes_inspect(const fammm_genotypes *genotypes)
{
    if (!genotypes)
        return (fammm_genotypes_info){};
    return (fammm_genotypes_info){genotypes->sample_count, genotypes->samples,
                                  genotypes->description};
}

size_t fammm_genotypes_variant_bytes(const fammm_genotypes *genotypes)
{
    const size_t n = genotypes->sample_count;
    bool dosages = genotypes->male_coding == FAMMM_MALE_0_1;
    for (size_t i = 0; i < genotypes->part_count; i++)
        dosages |= genotypes->part[i].reader->uses_dosages;
    /* The decoded form, an encoded one that is seldom larger, and the description. */
    return 2 * (dosages ? n * sizeof(double) : fammm_calls_size(n)) + 256;
}
