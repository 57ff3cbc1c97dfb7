/* BGEN 1.1 to 1.3: the header, the samples and the variants' descriptions. */
#include "core/error.h"
#include "io/bgen_block.h"
#include "io/bgen_search.h"
#include "io/binary.h"
#include "io/genotype_files.h"
#include "io/path.h"
#include "io/samples.h"

#include <inttypes.h>
#include <unistd.h>

static constexpr int SHORTEST_HEADER = 20;
static constexpr int MOST_TEXT = 64 << 20; /* of one variant's names and alleles */

typedef struct bgen {
    fammm_reader reader;
    fammm_bgen_form form;
    uint64_t first; /* the offset of the first variant */

    fammm_binary file;
    uint64_t at;
    size_t next;
    bool is_counting;    /* from the first variant, so that `next` is its number */
    uint64_t block_size; /* the current genotypes end at `at` */
    fammm_bytes text;
} bgen;

static fammm_status take(bgen *self, size_t width, uint64_t *value, fammm_error *err)
{
    return fammm_binary_integer(&self->file, &self->at, width, value, err);
}

/* Add a string with a length of `width` bytes to the text, and say where it starts. */
static fammm_status take_text(bgen *self, size_t width, size_t *start, fammm_error *err)
{
    uint64_t length;
    FAMMM_TRY(take(self, width, &length, err));
    FAMMM_TRY(fammm_binary_check(&self->file, self->at, length, err));
    if (self->text.size + length > MOST_TEXT)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "%s, byte %" PRIu64
                          ": a variant's alleles are longer than the limit of %d MiB",
                          self->reader.name, self->at, MOST_TEXT >> 20);
    *start = self->text.size;
    char *text = (char *)fammm_bytes_extend(&self->text, (size_t)length + 1);
    if (!text)
        return fammm_no_memory(err, "a variant's description");
    FAMMM_TRY(fammm_binary_read(&self->file, self->at, (size_t)length, text, err));
    text[length] = '\0';
    self->text.size = *start + strlen(text) + 1; /* some writers pad with NULs */
    self->at += length;
    return FAMMM_OK;
}

static fammm_status corrupt(const bgen *self, const char *cause, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is corrupt at byte %" PRIu64 ": %s",
                      self->reader.name, self->at, cause);
}

static fammm_status take_description(bgen *self, fammm_record *record, fammm_error *err)
{
    size_t id, rsid, chromosome, reference, alternate, later;
    uint64_t position, alleles = 2;
    self->text.size = 0;
    FAMMM_TRY(take_text(self, 2, &id, err));
    FAMMM_TRY(take_text(self, 2, &rsid, err));
    FAMMM_TRY(take_text(self, 2, &chromosome, err));
    FAMMM_TRY(take(self, 4, &position, err));
    if (self->form.layout == 2)
        FAMMM_TRY(take(self, 2, &alleles, err));
    if (!alleles)
        return corrupt(self, "a variant has no alleles", err);
    FAMMM_TRY(take_text(self, 4, &reference, err));
    alternate = self->text.size - (alleles == 1); /* the empty string, if there is none */
    for (size_t k = 1; k < alleles; k++)
        FAMMM_TRY(take_text(self, 4, &later, err));
    const char *text = (const char *)self->text.data;
    const bool has_rsid = text[rsid] && strcmp(text + rsid, ".") != 0;
    record->site = (fammm_site){text + chromosome, text + (has_rsid ? rsid : id), text + alternate,
                                text + reference, (int64_t)position};
    record->alternates = alleles > 1 ? (size_t)alleles - 1 : 1;
    return FAMMM_OK;
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    bgen *self = (bgen *)reader;
    if (self->is_counting ? self->next++ == reader->records : self->at == self->file.size)
        return self->at == self->file.size
                   ? FAMMM_OK
                   : corrupt(self, "more follows the variants that its header counts", err);
    record->address = self->at;
    record->index = (size_t)self->at;
    record->place = self->at - self->first;
    uint64_t samples = reader->sample_count;
    if (self->form.layout == 1)
        FAMMM_TRY(take(self, 4, &samples, err));
    if (samples != reader->sample_count)
        return corrupt(self, "a variant has the wrong number of samples", err);
    FAMMM_TRY(take_description(self, record, err));
    self->block_size = 6 * samples;
    if (self->form.layout == 2 || self->form.compression)
        FAMMM_TRY(take(self, 4, &self->block_size, err));
    FAMMM_TRY(fammm_binary_check(&self->file, self->at, self->block_size, err));
    self->at += self->block_size;
    return FAMMM_OK;
}

static fammm_status count_next(fammm_reader *reader, bool *more, fammm_error *err)
{
    const bgen *self = (const bgen *)reader;
    const bool must_end = self->at == self->file.size || self->next == reader->records;
    fammm_record record = {};
    const fammm_status status = next(reader, &record, err);
    *more = status == FAMMM_OK && record.alternates > 0;
    return must_end || (status != FAMMM_ERR_FORMAT && status != FAMMM_ERR_LIMIT) ? status
                                                                                 : FAMMM_OK;
}

static fammm_status jump(fammm_reader *reader, uint64_t place, fammm_error *err)
{
    bgen *self = (bgen *)reader;
    self->at = self->first + place;
    self->next = 0;
    self->is_counting = place == 0;
    return place ? fammm_bgen_search(&self->file, self->form, reader->sample_count, &self->at, err)
                 : FAMMM_OK;
}

static fammm_status start(fammm_reader *reader, uint64_t begin, fammm_error *err)
{
    FAMMM_TRY(fammm_binary_open(reader->name, &((bgen *)reader)->file, err));
    return jump(reader, begin, err);
}

static fammm_status fetch(fammm_reader *reader, fammm_bytes *raw, fammm_error *err)
{
    bgen *self = (bgen *)reader;
    return fammm_binary_append(&self->file, self->at - self->block_size, (size_t)self->block_size,
                               raw, err);
}

static fammm_status decode(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to,
                           fammm_error *err)
{
    const bgen *self = (const bgen *)reader;
    return fammm_bgen_decode(reader, self->form.layout, self->form.compression, raw, to, err);
}

static void stop(fammm_reader *reader)
{
    bgen *self = (bgen *)reader;
    fammm_binary_close(&self->file);
    fammm_free(self->text.data);
    self->text = (fammm_bytes){};
}

static const fammm_reader_ops BGEN = {.start = start,
                                      .jump = jump,
                                      .next = next,
                                      .count = count_next,
                                      .fetch = fetch,
                                      .decode = decode,
                                      .stop = stop};

static fammm_status read_inner_ids(bgen *self, fammm_error *err)
{
    uint64_t count;
    self->at += 4;
    FAMMM_TRY(take(self, 4, &count, err));
    for (size_t i = 0, start; i < count; i++) {
        self->text.size = 0;
        FAMMM_TRY(take_text(self, 2, &start, err));
        FAMMM_TRY(fammm_samples_add(&self->reader, (const char *)self->text.data, err));
    }
    return self->at > self->first ? corrupt(self, "its sample IDs run into its variants", err)
                                  : FAMMM_OK;
}

/* With neither a .sample file nor IDs inside, the samples are known by position only. */
static fammm_status read_samples(bgen *self, uint64_t count, bool has_ids, fammm_error *err)
{
    fammm_reader *reader = &self->reader;
    if (count > FAMMM_MAX_SAMPLES)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%s has more samples than the limit of %d",
                          reader->name, FAMMM_MAX_SAMPLES);
    char *beside = fammm_path_sibling(reader->name, ".sample");
    if (!beside)
        return fammm_no_memory(err, "a file name");
    const bool has_file = access(beside, F_OK) == 0;
    fammm_free(beside);
    if (has_file)
        FAMMM_TRY(fammm_samples_read(reader, ".sample", err));
    else if (has_ids)
        FAMMM_TRY(read_inner_ids(self, err));
    else
        reader->sample_count = (size_t)count;
    if (reader->sample_count == count)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has %" PRIu64 " samples, but %s lists %zu",
                      reader->name, count, has_file ? "its .sample" : "it", reader->sample_count);
}

static fammm_status read_flags(bgen *self, uint64_t flags, fammm_error *err)
{
    const char *path = self->reader.name;
    self->form.compression = (fammm_compression)(flags & 3);
    self->form.layout = flags >> 2 & 15;
    if (self->form.layout < 1 || self->form.layout > 2 || self->form.compression > FAMMM_ZSTD)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "%s has layout %u and compression %u, which is not BGEN 1.1 to 1.3", path,
                          self->form.layout, (unsigned)self->form.compression);
    const char *lacking = fammm_inflate_lacks(self->form.compression);
    return lacking ? fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot read %s: this build lacks %s",
                                path, lacking)
                   : FAMMM_OK;
}

fammm_status fammm_bgen_open(const char *path, fammm_reader **out, fammm_error *err)
{
    FAMMM_TRY(fammm_reader_new(&BGEN, sizeof(bgen), path, out, err));
    fammm_reader *reader = *out;
    bgen *self = (bgen *)reader;
    uint8_t header[SHORTEST_HEADER];
    FAMMM_TRY(start(reader, 0, err));
    FAMMM_TRY(fammm_binary_read(&self->file, 0, sizeof header, header, err));
    self->first = fammm_load(header, 4) + 4;
    self->at = fammm_load(header + 4, 4); /* where the flags are */
    if ((memcmp(header + 16, "bgen", 4) != 0 && fammm_load(header + 16, 4) != 0) ||
        self->at < SHORTEST_HEADER || self->at + 4 > self->first)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is not a BGEN file", path);
    reader->dosages_name = "dosages from genotype probabilities";
    reader->records = (size_t)fammm_load(header + 8, 4);
    uint64_t flags;
    FAMMM_TRY(take(self, 4, &flags, err));
    FAMMM_TRY(read_flags(self, flags, err));
    FAMMM_TRY(fammm_binary_check(&self->file, self->first, reader->records, err));
    reader->extent = self->file.size - self->first;
    return read_samples(self, fammm_load(header + 12, 4), flags >> 31, err);
}
