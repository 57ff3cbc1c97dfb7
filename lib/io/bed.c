/* PLINK's .bed, whose variants are already in the packed form. */
#include "core/calls.h"
#include "core/error.h"
#include "io/binary.h"
#include "io/genotype_files.h"
#include "io/path.h"
#include "io/samples.h"
#include "io/variant_list.h"

#include <inttypes.h>

static constexpr int HEADER = sizeof FAMMM_BED_MAGIC - 1;

typedef struct bed {
    fammm_reader reader;
    char *list_path;
    uint64_t size;
    fammm_binary file;
    fammm_variant_list *list;
    size_t next;
} bed;

/* Neither count is stored, so the file's size is the only check that the three files agree. */
static fammm_status verify(fammm_reader *reader, fammm_error *err)
{
    const bed *self = (bed *)reader;
    size_t listed;
    FAMMM_TRY(fammm_variant_list_count(self->list_path, self->list, &listed, err));
    const uint64_t expected = HEADER + (uint64_t)listed * fammm_calls_size(reader->sample_count);
    if (expected == self->size)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%s has %" PRIu64 " bytes, but %zu samples and %zu variants take %" PRIu64
                      ": one of the three files is truncated, or they do not belong together",
                      reader->name, self->size, reader->sample_count, listed, expected);
}

static fammm_status start(fammm_reader *reader, uint64_t begin, fammm_error *err)
{
    bed *self = (bed *)reader;
    self->next = (size_t)begin;
    FAMMM_TRY(fammm_binary_open(reader->name, &self->file, err));
    return fammm_variant_list_open(self->list_path, false, begin, &self->list, err);
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    bed *self = (bed *)reader;
    if (self->next == reader->records)
        return FAMMM_OK;
    self->next++;
    return fammm_variant_list_next(self->list, record, err);
}

static fammm_status fetch(fammm_reader *reader, fammm_bytes *raw, fammm_error *err)
{
    bed *self = (bed *)reader;
    const size_t size = fammm_calls_size(reader->sample_count);
    return fammm_binary_append(&self->file, HEADER + (uint64_t)(self->next - 1) * size, size, raw,
                               err);
}

static fammm_status decode(const fammm_reader *, const fammm_raw *raw, fammm_decoding *to,
                           fammm_error *)
{
    to->packed = raw->bytes;
    return FAMMM_OK;
}

static void stop(fammm_reader *reader)
{
    bed *self = (bed *)reader;
    fammm_binary_close(&self->file);
    fammm_variant_list_free(self->list);
    self->list = nullptr;
}

static void release(fammm_reader *reader)
{
    fammm_free(((bed *)reader)->list_path);
}

static const fammm_reader_ops BED = {.verify = verify,
                                     .start = start,
                                     .next = next,
                                     .fetch = fetch,
                                     .decode = decode,
                                     .stop = stop,
                                     .release = release};

static fammm_status check_magic(bed *self, fammm_error *err)
{
    uint8_t magic[HEADER];
    FAMMM_TRY(fammm_binary_read(&self->file, 0, HEADER, magic, err));
    if (memcmp(magic, FAMMM_BED_MAGIC, HEADER) == 0)
        return FAMMM_OK;
    if (memcmp(magic, "\x6c\x1b\x00", HEADER) == 0)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "%s is in the old sample-major order: rewrite it with plink --make-bed",
                          self->reader.name);
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is not a PLINK .bed file", self->reader.name);
}

fammm_status fammm_bed_open_with(const char *path, const char *samples_suffix,
                                 const char *variants_suffix, fammm_reader **out, fammm_error *err)
{
    FAMMM_TRY(fammm_reader_new(&BED, sizeof(bed), path, out, err));
    fammm_reader *reader = *out;
    bed *self = (bed *)reader;
    reader->calls_name = "hard calls";
    self->list_path = fammm_path_sibling(path, variants_suffix);
    if (!self->list_path)
        return fammm_no_memory(err, "a file name");
    FAMMM_TRY(start(reader, 0, err));
    FAMMM_TRY(check_magic(self, err));
    FAMMM_TRY(fammm_samples_read(reader, samples_suffix, err));
    const size_t size = fammm_calls_size(reader->sample_count);
    self->size = self->file.size;
    reader->place_bytes = size;
    reader->extent = reader->records = (size_t)((self->size - HEADER) / size);
    return (self->size - HEADER) % size || !reader->records ? verify(reader, err) : FAMMM_OK;
}

fammm_status fammm_bed_open(const char *path, fammm_reader **out, fammm_error *err)
{
    return fammm_bed_open_with(path, ".fam", ".bim", out, err);
}
