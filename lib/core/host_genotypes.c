/* A host's arrays or callback, read like a file. */
#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/print.h"
#include "core/reader.h"

#include <math.h>

typedef struct host {
    fammm_reader reader;
    const void *values; /* an array of all variants; or else a callback */
    const fammm_site *sites;
    fammm_dosage_fn *fn;
    void *user;
    double *latest; /* from the callback */
    size_t next;
    char number[FAMMM_NUMBER_ROOM];
} host;

static fammm_status start(fammm_reader *reader, uint64_t begin, fammm_error *err)
{
    host *self = (host *)reader;
    self->next = (size_t)begin;
    if (self->fn && !self->latest)
        self->latest = fammm_alloc(reader->sample_count, sizeof *self->latest);
    return self->fn && !self->latest ? fammm_no_memory(err, "a variant's dosages") : FAMMM_OK;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    host *self = (host *)reader;
    if (self->next == reader->records)
        return FAMMM_OK;
    const size_t index = self->next++;
    fammm_print_integer(self->number, (int64_t)index + 1);
    fammm_site site = self->sites ? self->sites[index] : (fammm_site){.marker = self->number};
    if (self->fn && self->fn(index, &site, self->latest, self->user))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the dosage callback stopped at variant %zu",
                          index);
    *record =
        (fammm_record){{or_empty(site.chromosome), or_empty(site.marker),
                        or_empty(site.effect_allele), or_empty(site.other_allele), site.position},
                       .alternates = 1,
                       .index = index,
                       .place = index};
    return FAMMM_OK;
}

static fammm_status fetch_latest(fammm_reader *reader, fammm_bytes *raw, fammm_error *err)
{
    if (!fammm_bytes_append(raw, ((host *)reader)->latest, reader->sample_count * sizeof(double)))
        return fammm_no_memory(err, "a batch of dosages");
    return FAMMM_OK;
}

static fammm_status decode_dosages(const fammm_reader *reader, const fammm_raw *raw,
                                   fammm_decoding *to, fammm_error *err)
{
    const host *self = (const host *)reader;
    const size_t n = reader->sample_count;
    const void *from = self->fn ? (const void *)raw->bytes
                                : (const void *)((const double *)self->values + raw->index * n);
    memcpy(to->dosage, from, n * sizeof(double));
    /* Rounding may pass the range by a little; a missing-value code such as -9 must not pass. */
    for (size_t i = 0; i < n; i++)
        if (fabs(to->dosage[i] - 1) > 1.01)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "sample %zu has the dosage %g at variant %zu, but a dosage is from 0 "
                              "to 2, or NaN if missing",
                              i, to->dosage[i], raw->index);
    return FAMMM_OK;
}

static fammm_status decode_calls(const fammm_reader *reader, const fammm_raw *raw,
                                 fammm_decoding *to, fammm_error *)
{
    const size_t size = fammm_calls_size(reader->sample_count);
    const uint8_t *calls = ((const host *)reader)->values;
    to->packed = memcpy(to->calls, calls + raw->index * size, size);
    return FAMMM_OK;
}

static void release(fammm_reader *reader)
{
    fammm_free(((host *)reader)->latest);
}

static const fammm_reader_ops DOSAGES = {.start = start, .next = next, .decode = decode_dosages};
static const fammm_reader_ops CALLS = {.start = start, .next = next, .decode = decode_calls};
static const fammm_reader_ops CALLBACK = {.start = start,
                                          .next = next,
                                          .fetch = fetch_latest,
                                          .decode = decode_dosages,
                                          .release = release};

static fammm_status wrap(const fammm_reader_ops *ops, size_t n_samples, size_t n_variants,
                         const fammm_ids *samples, host given, fammm_genotypes **out,
                         fammm_error *err)
{
    *out = nullptr;
    if (n_variants && !given.values && !given.fn)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the genotypes are NULL");
    if (samples && fammm_ids_count(samples) != n_samples)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there are %zu IDs for %zu genotyped samples",
                          fammm_ids_count(samples), n_samples);
    if (n_samples > FAMMM_MAX_SAMPLES)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%zu samples are more than the limit of %d",
                          n_samples, FAMMM_MAX_SAMPLES);
    fammm_reader *reader;
    FAMMM_TRY(fammm_reader_new(ops, sizeof given, "the genotypes", &reader, err));
    given.reader = *reader;
    *(host *)reader = given;
    reader->sample_count = n_samples;
    reader->samples = fammm_ids_retain(samples);
    reader->extent = reader->records = n_variants;
    if (ops == &CALLS)
        reader->calls_name = "hard calls";
    else
        reader->dosages_name = "dosages";
    return fammm_genotypes_new(reader, out, err);
}

fammm_status fammm_genotypes_from_dosages(size_t n_samples, size_t n_variants,
                                          const double *dosages, const fammm_ids *samples,
                                          const fammm_site *sites, fammm_genotypes **out,
                                          fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    return wrap(&DOSAGES, n_samples, n_variants, samples, (host){.values = dosages, .sites = sites},
                out, err);
}

fammm_status fammm_genotypes_from_packed(size_t n_samples, size_t n_variants, const uint8_t *calls,
                                         const fammm_ids *samples, const fammm_site *sites,
                                         fammm_genotypes **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    return wrap(&CALLS, n_samples, n_variants, samples, (host){.values = calls, .sites = sites},
                out, err);
}

fammm_status fammm_genotypes_from_callback(size_t n_samples, size_t n_variants, fammm_dosage_fn *fn,
                                           void *user, const fammm_ids *samples,
                                           fammm_genotypes **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(fn);
    return wrap(&CALLBACK, n_samples, n_variants, samples, (host){.fn = fn, .user = user}, out,
                err);
}
