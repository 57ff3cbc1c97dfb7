/* PLINK 2's .pgen: its header, and its index of record types and lengths, one block at a time. */
#include "core/calls.h"
#include "core/error.h"
#include "io/binary.h"
#include "io/genotype_files.h"
#include "io/path.h"
#include "io/pgen_record.h"
#include "io/samples.h"
#include "io/variant_list.h"

#include <unistd.h>

static constexpr int HEADER = 12;
static constexpr int BLOCK = 1 << 16;
static constexpr int MODE_BED = 1;
static constexpr int MODE_CALLS = 2;
static constexpr int MODE_DOSAGES = 3;
static constexpr int MODE_PHASED_DOSAGES = 4;
static constexpr int MODE_INDEXED = 0x10;
static constexpr int MODE_EXTENDED = 0x11;
static constexpr int MODE_APART = 0x20; /* or 0x21: the header and index are in a .pgen.pgi, */
static constexpr int MODE_INDEX = 0x30; /* which has this mode, or 0x31 */

typedef struct span {
    uint64_t offset, size;
    unsigned type;
} span;

typedef struct pgen {
    fammm_reader reader;
    char *list_path;
    char *index_path; /* NULL if the .pgen holds its own */
    span fixed;       /* the first record, where all are alike; else its size is 0 */
    unsigned type_bits, length_bytes, allele_bytes; /* in the index, for each variant */
    bool flags_alleles;

    fammm_binary file, index_file;
    fammm_variant_list *list;
    fammm_bytes index; /* of the current block */
    size_t lengths;    /* where they start in it */
    size_t next;
    span record, base;
    bool has_base;
    fammm_bytes base_bytes; /* empty until a patch needs them */
} pgen;

static fammm_binary *head_file(pgen *self)
{
    return self->index_path ? &self->index_file : &self->file;
}

static uint64_t index_size(const pgen *self, uint64_t variants)
{
    return (variants * self->type_bits + 7) / 8 +
           variants * (self->length_bytes + self->allele_bytes) +
           (self->flags_alleles ? (variants + 7) / 8 : 0);
}

static fammm_status enter_block(pgen *self, size_t block, fammm_error *err)
{
    const size_t total = self->reader.records, left = total - block * BLOCK;
    const size_t variants = left < BLOCK ? left : BLOCK;
    const uint64_t first_index = HEADER + 8 * (((uint64_t)total + BLOCK - 1) / BLOCK);
    uint64_t at = HEADER + 8 * block;
    self->record.size = self->index.size = 0;
    self->has_base = false;
    self->lengths = (variants * self->type_bits + 7) / 8;
    FAMMM_TRY(fammm_binary_integer(head_file(self), &at, 8, &self->record.offset, err));
    FAMMM_TRY(fammm_binary_check(&self->file, self->record.offset, 0, err));
    return fammm_binary_append(head_file(self), first_index + block * index_size(self, BLOCK),
                               (size_t)index_size(self, variants), &self->index, err);
}

/* Find the next record, without reading it. */
static fammm_status advance(pgen *self, fammm_error *err)
{
    const size_t variant = self->next++, i = variant % BLOCK;
    if (self->fixed.size) {
        self->record = self->fixed;
        self->record.offset += variant * self->fixed.size;
        return FAMMM_OK;
    }
    if (i == 0)
        FAMMM_TRY(enter_block(self, variant / BLOCK, err));
    const uint8_t *index = self->index.data;
    self->record.offset += self->record.size;
    self->record.size = fammm_load(index + self->lengths + i * self->length_bytes, 4) &
                        ((1ULL << 8 * self->length_bytes) - 1);
    self->record.type = self->type_bits == 8 ? index[i] : index[i / 2] >> 4 * (i % 2) & 15;
    if (!fammm_pgen_is_patch(self->record.type)) {
        self->base = self->record;
        self->base_bytes.size = 0;
        self->has_base = true;
    }
    if (self->has_base)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is corrupt: variant %zu patches no earlier one",
                      self->reader.name, variant + 1);
}

static fammm_status verify(fammm_reader *reader, fammm_error *err)
{
    const pgen *self = (pgen *)reader;
    size_t listed;
    FAMMM_TRY(fammm_variant_list_count(self->list_path, self->list, &listed, err));
    if (listed == reader->records)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has %zu variants, but %s lists %zu", reader->name,
                      reader->records, self->list_path, listed);
}

static fammm_status start(fammm_reader *reader, uint64_t begin, fammm_error *err)
{
    pgen *self = (pgen *)reader;
    FAMMM_TRY(fammm_binary_open(reader->name, &self->file, err));
    if (self->index_path)
        FAMMM_TRY(fammm_binary_open(self->index_path, &self->index_file, err));
    for (self->next = (size_t)(begin - begin % BLOCK); self->next < begin;)
        FAMMM_TRY(advance(self, err));
    return fammm_variant_list_open(self->list_path, true, begin, &self->list, err);
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    pgen *self = (pgen *)reader;
    if (self->next == reader->records)
        return FAMMM_OK;
    FAMMM_TRY(advance(self, err));
    return fammm_variant_list_next(self->list, record, err);
}

static fammm_status fetch(fammm_reader *reader, fammm_bytes *raw, fammm_error *err)
{
    pgen *self = (pgen *)reader;
    const span record = self->record, base = self->base;
    const bool patch = fammm_pgen_is_patch(record.type);
    if (patch && !self->base_bytes.size)
        FAMMM_TRY(fammm_binary_append(&self->file, base.offset, (size_t)base.size,
                                      &self->base_bytes, err));
    const fammm_pgen_prefix prefix = {record.type, base.type, patch ? (uint32_t)base.size : 0};
    if (!fammm_bytes_append(raw, &prefix, sizeof prefix) ||
        !fammm_bytes_append(raw, self->base_bytes.data, prefix.base_size))
        return fammm_no_memory(err, "a batch of variants");
    return fammm_binary_append(&self->file, record.offset, (size_t)record.size, raw, err);
}

static void stop(fammm_reader *reader)
{
    pgen *self = (pgen *)reader;
    fammm_binary_close(&self->file);
    fammm_binary_close(&self->index_file);
    fammm_variant_list_free(self->list);
    fammm_free(self->index.data);
    fammm_free(self->base_bytes.data);
    self->list = nullptr;
    self->index = self->base_bytes = (fammm_bytes){};
}

static void release(fammm_reader *reader)
{
    fammm_free(((pgen *)reader)->list_path);
    fammm_free(((pgen *)reader)->index_path);
}

static const fammm_reader_ops PGEN = {.verify = verify,
                                      .start = start,
                                      .next = next,
                                      .fetch = fetch,
                                      .decode = fammm_pgen_decode,
                                      .stop = stop,
                                      .release = release};

static fammm_status read_layout(pgen *self, unsigned mode, unsigned format, fammm_error *err)
{
    const uint64_t n = self->reader.sample_count;
    self->flags_alleles = format >> 6 == 3;
    if (mode >= MODE_CALLS && mode <= MODE_PHASED_DOSAGES) {
        self->fixed.offset = HEADER + index_size(self, self->reader.records);
        self->fixed.size = fammm_calls_size(n) + 2 * n * (mode - MODE_CALLS);
        self->fixed.type = (mode >= MODE_DOSAGES ? FAMMM_PGEN_ALL_DOSAGES : 0) |
                           (mode == MODE_PHASED_DOSAGES ? FAMMM_PGEN_PHASED_DOSAGE : 0);
        return FAMMM_OK;
    }
    if ((mode != MODE_INDEXED && mode != MODE_EXTENDED) || format & 8)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "%s has the unsupported storage mode 0x%02x, format 0x%02x: rewrite it "
                          "with plink2 --make-pgen",
                          self->reader.name, mode, format);
    self->type_bits = format & 4 ? 8 : 4;
    self->length_bytes = (format & 3) + 1;
    self->allele_bytes = format >> 4 & 3;
    return FAMMM_OK;
}

/* Walk the index, to learn whether there are dosages and whether the file is whole. */
static fammm_status survey(pgen *self, fammm_error *err)
{
    const size_t records = self->reader.records;
    if (self->fixed.size)
        self->next = records ? records - 1 : 0;
    while (self->next < records) {
        const uint64_t end = self->record.offset + self->record.size;
        FAMMM_TRY(advance(self, err));
        if (!self->fixed.size && self->next > 1 && self->record.offset != end)
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is corrupt: its index has a gap",
                              self->reader.name);
        if (self->record.type & FAMMM_PGEN_DOSAGE)
            self->reader.dosages_name = "dosages (hard calls where there are none)";
    }
    return fammm_binary_check(&self->file, self->record.offset, self->record.size, err);
}

static fammm_status open_index(pgen *self, unsigned mode, fammm_error *err)
{
    uint8_t magic[3];
    self->index_path = fammm_path_sibling(self->reader.name, ".pgen.pgi");
    if (!self->index_path)
        return fammm_no_memory(err, "a file name");
    FAMMM_TRY(fammm_binary_open(self->index_path, &self->index_file, err));
    FAMMM_TRY(fammm_binary_read(&self->index_file, 0, sizeof magic, magic, err));
    if (memcmp(magic, FAMMM_BED_MAGIC, 2) == 0 && magic[2] == mode - MODE_APART + MODE_INDEX)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is not the index of a .pgen file",
                      self->index_path);
}

static fammm_status read_header(pgen *self, unsigned mode, fammm_error *err)
{
    fammm_reader *reader = &self->reader;
    uint8_t header[HEADER];
    if ((mode & ~1U) == MODE_APART) {
        FAMMM_TRY(open_index(self, mode, err));
        mode = MODE_INDEXED;
    }
    FAMMM_TRY(fammm_binary_read(head_file(self), 0, HEADER, header, err));
    FAMMM_TRY(fammm_samples_read(reader, ".psam", err));
    reader->calls_name = "hard calls";
    reader->place_bytes = fammm_calls_size(reader->sample_count);
    reader->extent = reader->records = (size_t)fammm_load(header + 3, 4);
    FAMMM_TRY(read_layout(self, mode, header[11], err));
    const size_t samples = (size_t)fammm_load(header + 7, 4);
    if (samples != reader->sample_count)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has %zu samples, but its .psam lists %zu",
                          reader->name, samples, reader->sample_count);
    FAMMM_TRY(survey(self, err));
    return reader->records ? FAMMM_OK : verify(reader, err);
}

/* The plain list wins over the compressed one, and is the one missed if there is neither. */
static const char *find_list(pgen *self)
{
    static const char *const SUFFIX[] = {".pvar", ".pvar.zst", ".pvar"};
    for (size_t i = 0;; i++) {
        self->list_path = fammm_path_sibling(self->reader.name, SUFFIX[i]);
        if (!self->list_path || i == 2 || access(self->list_path, F_OK) == 0)
            return SUFFIX[i];
        fammm_free(self->list_path);
    }
}

fammm_status fammm_pgen_open(const char *path, fammm_reader **out, fammm_error *err)
{
    FAMMM_TRY(fammm_reader_new(&PGEN, sizeof(pgen), path, out, err));
    pgen *self = (pgen *)*out;
    const char *list_suffix = find_list(self);
    if (!self->list_path)
        return fammm_no_memory(err, "a file name");
    uint8_t magic[3];
    FAMMM_TRY(start(*out, 0, err));
    FAMMM_TRY(fammm_binary_read(&self->file, 0, sizeof magic, magic, err));
    if (memcmp(magic, FAMMM_BED_MAGIC, 2) != 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is not a PLINK 2 .pgen file", path);
    if (magic[2] != MODE_BED)
        return read_header(self, magic[2], err);
    fammm_reader_free(*out);
    return fammm_bed_open_with(path, ".psam", list_suffix, out, err);
}
