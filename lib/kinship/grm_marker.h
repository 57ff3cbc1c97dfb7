/* A variant as it enters a GRM. */
#ifndef FAMMM_KINSHIP_GRM_MARKER_H
#define FAMMM_KINSHIP_GRM_MARKER_H

#include "core/bytes.h"
#include "core/calls.h"
#include "core/simd.h"

/* z = (g - mean) scale, and 0 for a missing call. */
typedef struct fammm_marker {
    const uint8_t *calls; /* for dosages, only if some are missing, and only to tell which */
    double mean, scale;
    bool has_holes; /* missing calls */
    unsigned usual; /* the commonest call that is not missing */
    float z[4];     /* of each call */
} fammm_marker;

/* False if the variant, which is decoded, is monomorphic or rarer than `min_frequency`. */
bool fammm_marker_describe(size_t n, const fammm_variant *variant, double min_frequency,
                           fammm_marker *marker);

/* The hard calls of 32 samples from `first`, a multiple of 4; from `end` on, the usual call. */
FAMMM_INLINE uint64_t fammm_marker_calls(const fammm_marker *marker, size_t first, size_t end)
{
    const uint8_t *bytes = marker->calls + first / 4;
    if (end - first >= 32)
        return fammm_load(bytes, sizeof(uint64_t));
    uint64_t word = 0;
    for (size_t k = 0; k < fammm_calls_size(end - first); k++)
        word |= (uint64_t)bytes[k] << 8 * k;
    const uint64_t beyond = UINT64_MAX << 2 * (end - first);
    return (word & ~beyond) | (marker->usual * FAMMM_LOW_BITS & beyond);
}

static constexpr int FAMMM_EXPANDED = 16;

/* The z of that many of those calls. */
FAMMM_INLINE void fammm_marker_expand(const fammm_marker *marker, size_t first, size_t end,
                                      float *z)
{
    const uint32_t word = (uint32_t)fammm_marker_calls(marker, first, end);
    const float z0 = marker->z[0], z1 = marker->z[1], z2 = marker->z[2], z3 = marker->z[3];
#pragma omp simd
    for (unsigned i = 0; i < FAMMM_EXPANDED; i++) {
        const uint32_t call = word >> 2 * i;
        const float low = call & 1 ? z1 : z0, high = call & 1 ? z3 : z2;
        z[i] = call & 2 ? high : low;
    }
}

/* The low bit of each of a word's calls that is `call`. */
FAMMM_INLINE uint64_t fammm_calls_equal(uint64_t word, unsigned call)
{
    word ^= call * FAMMM_LOW_BITS;
    return ~(word | word >> 1) & FAMMM_LOW_BITS;
}

#endif
