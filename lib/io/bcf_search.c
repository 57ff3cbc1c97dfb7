/* A record opens with two lengths, a contig, a position and four counts, and then its ID's type.
 * The search wants these to suit the header, in several records running. An unusual record is
 * passed over, which only moves the boundary between two shards. */
#include "io/bcf_search.h"

#include "core/alloc.h"
#include "core/bytes.h"
#include "core/sizes.h"

#include <htslib/vcf.h>

static constexpr int OPENING = 33; /* bytes */
static constexpr int CHAIN = 3;    /* records */
static constexpr int STRETCH = 1 << 16;
static constexpr int MOST_BYTES_A_SAMPLE = 1 << 10;
static constexpr int MOST_FALSE_STARTS = 1000; /* each may cost the reading of a long record */

typedef struct search {
    BGZF *file;
    uint64_t contigs, samples;
    uint8_t *stretch, *passed;
} search;

/* The length of the record that these bytes open, or 0. */
static uint64_t record_length(const search *self, const uint8_t *bytes)
{
    const uint64_t shared = fammm_load(bytes, 4), own = fammm_load(bytes + 4, 4);
    const uint64_t n = self->samples, fields = bytes[31];
    const bool suits = fammm_load(bytes + 28, 3) == n && (bytes[32] & 15) == BCF_BT_CHAR &&
                       fammm_load(bytes + 8, 4) < self->contigs &&
                       fammm_load(bytes + 12, 4) <= INT32_MAX && fammm_load(bytes + 26, 2) &&
                       shared >= OPENING - 8 && shared < 1 << 24 && fields &&
                       own >= n + 3 * fields && own <= MOST_BYTES_A_SAMPLE * n;
    return suits ? 8 + shared + own : 0;
}

static bool pass(const search *self, uint64_t length)
{
    for (size_t step; length; length -= step) {
        step = length < STRETCH ? (size_t)length : STRETCH;
        if (bgzf_read(self->file, self->passed, step) != (ssize_t)step)
            return false;
    }
    return true;
}

static bool go(const search *self, int64_t from, size_t further)
{
    return bgzf_seek(self->file, from, SEEK_SET) == 0 && pass(self, further);
}

static bool starts_chain(const search *self)
{
    for (size_t passed = 0; passed < CHAIN; passed++) {
        uint8_t bytes[OPENING];
        const ssize_t got = bgzf_read(self->file, bytes, OPENING);
        if (got == 0)
            break;
        const uint64_t length = got == OPENING ? record_length(self, bytes) : 0;
        if (!length || (passed + 1 < CHAIN && !pass(self, length - OPENING)))
            return false;
    }
    return true;
}

/* False if the file is damaged. */
static bool find(const search *self)
{
    for (size_t false_starts = 0;;) {
        const int64_t from = bgzf_tell(self->file);
        const ssize_t got = bgzf_read(self->file, self->stretch, STRETCH + OPENING - 1);
        for (ssize_t k = 0; k + OPENING <= got; k++) {
            if (!record_length(self, self->stretch + k))
                continue;
            if (go(self, from, k) && starts_chain(self))
                return go(self, from, k);
            if (self->file->errcode || ++false_starts > MOST_FALSE_STARTS)
                return false;
        }
        if (got < 0 || !go(self, from, fammm_least(got, STRETCH)))
            return false;
        if (got < STRETCH)
            return true;
    }
}

fammm_status fammm_bcf_search(BGZF *file, size_t contigs, size_t samples)
{
    uint8_t *room = fammm_alloc(2 * STRETCH + OPENING, 1);
    if (!room)
        return FAMMM_ERR_NO_MEMORY;
    const bool found = find(&(search){file, contigs, samples, room + STRETCH, room});
    fammm_free(room);
    return found ? FAMMM_OK : FAMMM_ERR_FORMAT;
}
