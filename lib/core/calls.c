#include "core/calls.h"

#include "core/bytes.h"
#include "core/simd.h"

#include <math.h>

void fammm_calls_expand(size_t n, const uint8_t *calls, double *dosage)
{
    /* The copies in two calls, for each value of their four bits. */
    static const double PAIRS[16][2] = {{2, 2},   {NAN, 2}, {1, 2}, {0, 2},   {2, NAN}, {NAN, NAN},
                                        {1, NAN}, {0, NAN}, {2, 1}, {NAN, 1}, {1, 1},   {0, 1},
                                        {2, 0},   {NAN, 0}, {1, 0}, {0, 0}};
    for (size_t byte = 0; byte < n / 4; byte++) {
        const unsigned four = calls[byte];
        memcpy(dosage + 4 * byte, PAIRS[four & 15], sizeof *PAIRS);
        memcpy(dosage + 4 * byte + 2, PAIRS[four >> 4], sizeof *PAIRS);
    }
    for (size_t i = n - n % 4; i < n; i++)
        dosage[i] = PAIRS[fammm_call_get(calls, i)][0];
}

FAMMM_VECTORISED bool fammm_calls_from_dosages(size_t n, const double *dosage, uint8_t *calls)
{
    for (size_t first = 0; first < n; first += 32) {
        const size_t count = n - first < 32 ? n - first : 32;
        uint64_t word = 0, fractional = 0;
        for (uint64_t k = 0; k < count; k++) {
            const double value = dosage[first + k];
            const uint64_t zero = value == 0, one = value == 1, missing = value != value;
            fractional |= 1 ^ (zero | one | missing | (uint64_t)(value == 2));
            word |= ((zero | missing) | (zero | one) << 1) << 2 * k;
        }
        if (fractional)
            return false;
        fammm_store(calls + first / 4, word, fammm_calls_size(count));
    }
    return true;
}

/* 00, 01, 10, 11 become 11, 10, 00, 01. */
FAMMM_INLINE uint64_t recode(uint64_t word)
{
    const uint64_t low = FAMMM_LOW_BITS;
    return (~word & ~low) | (~(word ^ word >> 1) & low);
}

FAMMM_VECTORISED void fammm_calls_from_copies(size_t n, const uint8_t *restrict copies,
                                              uint8_t *restrict calls)
{
    const size_t size = fammm_calls_size(n);
    for (size_t at = 0; at < size; at++) { /* the product gathers four fields in its top byte */
        const uint32_t four = (uint32_t)fammm_load(copies + 4 * at, 4) & 0x03030303U;
        calls[at] = (uint8_t)recode(four * 0x01041040U >> 24);
    }
}

FAMMM_VECTORISED void fammm_calls_recode(size_t n, uint8_t *calls)
{
    for (size_t at = 0; at < fammm_calls_size(n); at += 8)
        fammm_store(calls + at, recode(fammm_load(calls + at, 8)), 8);
}
