/* Hard calls, packed four to a byte. */
#ifndef FAMMM_CORE_CALLS_H
#define FAMMM_CORE_CALLS_H

#include "core/genotypes.h"

#include <string.h>

/* The low bit of each of a word's 32 calls. */
#define FAMMM_LOW_BITS UINT64_C(0x5555555555555555)

static inline size_t fammm_calls_size(size_t samples)
{
    return (samples + 3) / 4;
}

static inline unsigned fammm_call_get(const uint8_t *calls, size_t i)
{
    return calls[i / 4] >> 2 * (i % 4) & 3;
}

static inline size_t fammm_calls_word_count(size_t samples)
{
    return (samples + 31) / 32;
}

/* The calls of samples 32 w to 32 w + 31, the first lowest. */
static inline __attribute__((always_inline)) uint64_t fammm_calls_word(const uint8_t *calls,
                                                                       size_t w)
{
    uint64_t word;
    memcpy(&word, calls + 8 * w, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static inline void fammm_call_set(uint8_t *calls, size_t i, unsigned code)
{
    const unsigned shift = 2 * (i % 4);
    calls[i / 4] = (uint8_t)((calls[i / 4] & ~(3U << shift)) | code << shift);
}

/* The code for 0, 1 or 2 copies, or for 3 as missing. */
static inline unsigned fammm_call_of(unsigned copies)
{
    const unsigned codes =
        FAMMM_CALL_ZERO | FAMMM_CALL_ONE << 2 | FAMMM_CALL_TWO << 4 | FAMMM_CALL_MISSING << 6;
    return codes >> 2 * copies & 3;
}

void fammm_calls_expand(size_t n, const uint8_t *calls, double *dosage);
/* False, and soon, unless every dosage is 0, 1, 2 or NaN. */
bool fammm_calls_from_dosages(size_t n, const double *dosage, uint8_t *calls);
/* From one byte for each sample, as fammm_call_of takes it. Reads up to 3 bytes further. */
void fammm_calls_from_copies(size_t n, const uint8_t *copies, uint8_t *calls);
/* In place, from two-bit fields as fammm_call_of takes them, in whole words of 8 bytes. */
void fammm_calls_recode(size_t n, uint8_t *calls);

#endif
