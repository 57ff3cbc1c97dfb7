#include "scan/small/memo.h"

#include <string.h>

static constexpr int BYTES = 1 << 20;

fammm_memo fammm_memo_start(size_t n, fammm_arena *arena)
{
    const size_t size = 1 + BYTES / (n * sizeof(double) + sizeof(fammm_memo_entry));
    return (fammm_memo){n, size, FAMMM_NEW(arena, double, ((size + 1) * n)),
                        FAMMM_NEW(arena, fammm_memo_entry, size)};
}

static size_t hash(size_t n, const double *values)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        sum = (sum ^ bits) * 0x9E3779B97F4A7C15U;
        sum ^= sum >> 32;
    }
    return (size_t)sum;
}

fammm_memo_entry *fammm_memo_find(fammm_memo *memo, const fammm_carriers *variant)
{
    const size_t bytes = memo->n * sizeof(double);
    double *dosage = memo->dosages + memo->size * memo->n;
    fammm_carriers_expand(variant, memo->n, dosage);
    const size_t slot = hash(memo->n, dosage) % memo->size;
    if (memcmp(memo->dosages + slot * memo->n, dosage, bytes) != 0) {
        memcpy(memo->dosages + slot * memo->n, dosage, bytes);
        memo->entries[slot].count = 0;
    }
    return &memo->entries[slot];
}
