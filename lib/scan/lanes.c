#include "scan/lanes.h"

#include "core/calls.h"
#include "core/rows.h"
#include "core/simd.h"

#include <math.h>
#include <string.h>

typedef float four_floats __attribute__((vector_size(16), may_alias));
typedef int32_t bits __attribute__((vector_size(32), may_alias));
typedef uint64_t words __attribute__((vector_size(32), may_alias));

static constexpr int LANES = FAMMM_PANEL_LANES;
/* Rows, whose calls are fetched early: a family's samples may lie anywhere. */
static constexpr int AHEAD = 64;

struct fammm_lanes {
    fammm_lane_row base, filled;          /* the second is a missing call's value */
    const fammm_carriers *variant[LANES]; /* spare lanes repeat the first */
    bool any_missing;
    size_t n, n_words;
    int32_t *sample; /* of each row */
    uint32_t *slot;  /* of each row, in `calls` */
    uint64_t *calls; /* for each sample, two bits for each lane */
};

static size_t slot_of_sample(size_t s)
{
    return (s & ~(size_t)127) + s % 32 * 4 + s / 32 % 4;
}

fammm_lanes *fammm_lanes_new(const fammm_cohort *cohort, const int32_t *people)
{
    fammm_lanes *lanes = fammm_alloc_aligned(1, sizeof *lanes);
    if (!lanes)
        return nullptr;
    const size_t n_words = fammm_calls_word_count(cohort->n_samples);
    *lanes =
        (fammm_lanes){.n = cohort->n,
                      .n_words = n_words,
                      .sample = fammm_pick_rows(cohort->sample, sizeof(int32_t), cohort->n, people),
                      .slot = fammm_alloc(cohort->n + AHEAD, sizeof(uint32_t)),
                      .calls = fammm_alloc_aligned(32 * (n_words + 3), sizeof(uint64_t))};
    if (!lanes->sample || !lanes->slot || !lanes->calls) {
        fammm_lanes_free(lanes);
        return nullptr;
    }
    for (size_t i = 0; i < cohort->n; i++)
        lanes->slot[i] = (uint32_t)slot_of_sample((size_t)lanes->sample[i]);
    return lanes;
}

void fammm_lanes_free(fammm_lanes *lanes)
{
    if (!lanes)
        return;
    fammm_free(lanes->sample);
    fammm_free(lanes->slot);
    fammm_free(lanes->calls);
    fammm_free(lanes);
}

/* Transpose squares of 32 variants by 32 samples, four side by side, by swapping ever smaller
 * corners. Sample s ends up at slot_of_sample(s), as its copies or 3 for a missing call. */
FAMMM_VECTORISED static void transpose_calls(fammm_lanes *lanes)
{
    static const uint64_t KEPT[] = {0x00000000FFFFFFFFU, 0x0000FFFF0000FFFFU, 0x00FF00FF00FF00FFU,
                                    0x0F0F0F0F0F0F0F0FU, 0x3333333333333333U};
    for (size_t w = 0; w < lanes->n_words; w += 4) {
        words *square = (words *)(lanes->calls + 32 * w);
        for (size_t v = 0; v < LANES; v++) {
            const uint8_t *calls = lanes->variant[v]->calls;
            square[v] = (words){fammm_calls_word(calls, w), fammm_calls_word(calls, w + 1),
                                fammm_calls_word(calls, w + 2), fammm_calls_word(calls, w + 3)};
            square[v] ^= (square[v] >> 1 & FAMMM_LOW_BITS) ^ ~FAMMM_LOW_BITS;
        }
#pragma GCC unroll 5
        for (size_t level = 0; level < 5; level++) {
            const size_t half = LANES / 2 >> level;
            for (size_t top = 0; top < LANES; top += 2 * half)
                for (size_t v = top; v < top + half; v++) {
                    const words swap = (square[v] >> 2 * half ^ square[v + half]) & KEPT[level];
                    square[v] ^= swap << 2 * half;
                    square[v + half] ^= swap;
                }
        }
    }
}

void fammm_lanes_load(fammm_lanes *lanes, size_t count, const fammm_carriers *const *variants)
{
    lanes->any_missing = false;
    for (size_t v = 0; v < LANES; v++) {
        const fammm_carriers *variant = lanes->variant[v] = variants[v < count ? v : 0];
        lanes->base[v / 8][v % 8] = (float)variant->base;
        lanes->filled[v / 8][v % 8] = (float)(variant->mean - variant->base);
        lanes->any_missing |= variant->n_missing > 0;
    }
    if (variants[0]->calls)
        transpose_calls(lanes);
}

FAMMM_INLINE void decode(const fammm_lanes *lanes, size_t first, size_t count,
                         fammm_lane_row *restrict out, const bool any_missing)
{
    const bits shift = {0, 2, 4, 6, 8, 10, 12, 14};
    const size_t low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&lanes->calls[lanes->slot[first + i + AHEAD]]);
        const char *calls = (const char *)&lanes->calls[lanes->slot[first + i]];
        for (size_t k = 0; k < FAMMM_ROW_VECTORS; k++) {
            int32_t half;
            memcpy(&half, calls + (k / 2 ^ low_half) * sizeof half, sizeof half);
            const bits copies = ((bits){} + half) >> (shift + (int)(k % 2 * 16)) & 3;
            const bits value =
                (bits)(__builtin_convertvector(copies, fammm_floats) - lanes->base[k]);
            const bits missing = (copies == 3) & -(int)any_missing;
            out[i][k] = (fammm_floats)((value & ~missing) | ((bits)lanes->filled[k] & missing));
        }
    }
}

FAMMM_VECTORISED static void spread_calls(const fammm_lanes *lanes, size_t first, size_t count,
                                          fammm_lane_row *out)
{
    if (lanes->any_missing)
        decode(lanes, first, count, out, true);
    else
        decode(lanes, first, count, out, false);
}

/* Four lanes at a time. The base comes off before they are rounded. */
FAMMM_VECTORISED static void spread_dosages(const fammm_lanes *lanes, size_t first, size_t count,
                                            fammm_lane_row *rows)
{
    const int32_t *sample = lanes->sample + first;
    for (size_t v = 0; v < LANES; v += 4) {
        const double *from[4];
        fammm_quad base, mean;
        for (size_t k = 0; k < 4; k++) {
            const fammm_carriers *variant = lanes->variant[v + k];
            from[k] = variant->dosage;
            base[k] = variant->base;
            mean[k] = variant->mean;
        }
        /* The processor cannot foresee so many short streams, so ask for the next tile's part. */
        for (size_t i = 0; i < count && first + count + i < lanes->n; i += 4)
            for (size_t k = 0; k < 4; k++)
                __builtin_prefetch(from[k] + sample[count + i], 0, 2);
        four_floats *out = (four_floats *)rows + v / 4;
        for (size_t i = 0; i < count; i++, out += LANES / 4) {
            const int32_t s = sample[i];
            const fammm_quad x = {from[0][s], from[1][s], from[2][s], from[3][s]};
            const fammm_verdicts called = x < INFINITY;
            const fammm_quad filled =
                (fammm_quad)(((fammm_verdicts)x & called) | ((fammm_verdicts)mean & ~called));
            *out = __builtin_convertvector(filled - base, four_floats);
        }
    }
}

void fammm_lanes_spread(const fammm_lanes *lanes, size_t first, size_t count, fammm_lane_row *out)
{
    if (lanes->variant[0]->calls)
        spread_calls(lanes, first, count, out);
    else
        spread_dosages(lanes, first, count, out);
}
