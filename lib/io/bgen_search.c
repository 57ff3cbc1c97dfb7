/* The search looks for bytes that can be foretold: in layout 1 the sample count that opens a
 * variant, and in layout 2 the opening of the genotypes, whose length leads to the next variant.
 * Several ordinary variants must follow. An unusual one is passed over, which only moves the
 * boundary between two shards. */
#include "io/bgen_search.h"

#include "core/error.h"

static constexpr int MARK = 12; /* bytes */
static constexpr int CHAIN = 4; /* variants */
static constexpr int MOST_ALLELES = 64;
static constexpr int LONGEST_TEXT = 1 << 16;
static constexpr int CHECKED_TEXT = 32;
static constexpr int MOST_BYTES_A_SAMPLE = 128;

typedef struct search {
    fammm_binary *file;
    fammm_bgen_form form;
    uint64_t samples;
    fammm_status status; /* of reading */
    fammm_error *err;
} search;

/* False at the end of the file, and after a failure. */
static bool look(search *self, uint64_t at, size_t size, uint8_t *bytes)
{
    if (self->status != FAMMM_OK || at + size > self->file->size)
        return false;
    self->status = fammm_binary_read(self->file, at, size, bytes, self->err);
    return self->status == FAMMM_OK;
}

/* Of layout 2: the stored length, and then either the full length and the compressor's signature,
 * or the numbers of samples and alleles. */
static bool opens_genotypes(const search *self, const uint8_t *bytes)
{
    const uint64_t n = self->samples, stored = fammm_load(bytes, 4);
    const uint64_t size = self->form.compression ? fammm_load(bytes + 4, 4) : stored;
    if (size < 10 + n || size > 10 + MOST_BYTES_A_SAMPLE * n || stored > 2 * size + 64)
        return false;
    if (self->form.compression == FAMMM_ZLIB)
        return (bytes[8] & 0x8F) == 8 && (bytes[8] << 8 | bytes[9]) % 31 == 0;
    if (self->form.compression == FAMMM_ZSTD)
        return memcmp(bytes + 8, "\x28\xB5\x2F\xFD", 4) == 0;
    return fammm_load(bytes + 4, 4) == n && bytes[8] && !bytes[9];
}

static bool is_marked(search *self, uint64_t at, uint8_t *bytes)
{
    return look(self, at, MARK, bytes) &&
           (self->form.layout == 1 ? fammm_load(bytes, 4) == self->samples
                                   : opens_genotypes(self, bytes));
}

/* A string after its length, which takes `width` bytes. An allele is printable, and a name may also
 * be empty or padded with NULs. */
static bool pass_text(search *self, size_t width, bool is_allele, uint64_t *at)
{
    uint8_t bytes[CHECKED_TEXT];
    if (!look(self, *at, width, bytes))
        return false;
    const uint64_t length = fammm_load(bytes, width);
    const size_t checked = length < CHECKED_TEXT ? (size_t)length : CHECKED_TEXT;
    if ((is_allele && !length) || length > LONGEST_TEXT || !look(self, *at + width, checked, bytes))
        return false;
    for (size_t i = 0; i < checked; i++)
        if ((bytes[i] < ' ' || bytes[i] > '~') && (bytes[i] || is_allele || i == 0))
            return false;
    *at += width + length;
    return true;
}

static bool pass_description(search *self, uint64_t *at)
{
    for (size_t name = 0; name < 3; name++)
        if (!pass_text(self, 2, false, at))
            return false;
    *at += 4; /* the position */
    uint64_t alleles = 2;
    if (self->form.layout == 2) {
        uint8_t bytes[2];
        alleles = look(self, *at, 2, bytes) ? fammm_load(bytes, 2) : 0;
        *at += 2;
    }
    if (!alleles || alleles > MOST_ALLELES)
        return false;
    for (; alleles; alleles--)
        if (!pass_text(self, 4, true, at))
            return false;
    return true;
}

static bool pass_variant(search *self, uint64_t *at)
{
    uint8_t bytes[MARK];
    if (self->form.layout == 2) {
        if (!pass_description(self, at) || !is_marked(self, *at, bytes))
            return false;
    } else {
        if (!is_marked(self, *at, bytes))
            return false;
        *at += 4;
        if (!pass_description(self, at) || !look(self, *at, 4, bytes))
            return false;
    }
    const bool has_length = self->form.layout == 2 || self->form.compression;
    *at += has_length ? 4 + fammm_load(bytes, 4) : 6 * self->samples;
    return *at <= self->file->size;
}

static bool starts_chain(search *self, uint64_t at)
{
    for (size_t passed = 0; passed < CHAIN; passed++) {
        if (!pass_variant(self, &at))
            return false;
        if (at == self->file->size)
            break;
    }
    return true;
}

fammm_status fammm_bgen_search(fammm_binary *file, fammm_bgen_form form, size_t samples,
                               uint64_t *offset, fammm_error *err)
{
    search self = {file, form, samples, FAMMM_OK, err};
    uint8_t bytes[MARK];
    for (uint64_t at = *offset; at < file->size && self.status == FAMMM_OK; at++) {
        if (!is_marked(&self, at, bytes))
            continue;
        *offset = form.layout == 1 ? at : at + 4 + fammm_load(bytes, 4);
        if (starts_chain(&self, *offset))
            return FAMMM_OK;
    }
    *offset = file->size;
    return self.status;
}
