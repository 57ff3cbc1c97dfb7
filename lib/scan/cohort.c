#include "scan/cohort.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"

#include <math.h>
#include <string.h>

static const uint64_t LOW_BITS = 0x5555555555555555U;

static size_t word_count(size_t n_samples)
{
    return (n_samples + 31) / 32;
}

fammm_status fammm_cohort_start(size_t n_samples, size_t count, const int32_t *sample,
                                fammm_cohort *out, fammm_error *err)
{
    *out = (fammm_cohort){
        .n_samples = n_samples,
        .sample = fammm_alloc(count < n_samples ? count : n_samples, sizeof *out->sample),
        .person = fammm_alloc(n_samples, sizeof *out->person),
        .mask = fammm_alloc(word_count(n_samples), sizeof *out->mask),
    };
    if (!out->sample || !out->person || !out->mask)
        return fammm_no_memory(err, "the genotyped people");
    for (size_t i = 0; i < count; i++)
        out->mask[sample[i] / 32] |= (uint64_t)1 << (sample[i] % 32 * 2);
    for (size_t s = 0; s < n_samples; s++) {
        const bool analysed = out->mask[s / 32] >> (s % 32 * 2) & 1;
        out->person[s] = analysed ? (int32_t)out->n : FAMMM_ABSENT;
        if (analysed)
            out->sample[out->n++] = (int32_t)s;
    }
    return FAMMM_OK;
}

void fammm_cohort_release(fammm_cohort *cohort)
{
    fammm_free(cohort->sample);
    fammm_free(cohort->person);
    fammm_free(cohort->mask);
    *cohort = (fammm_cohort){0};
}

bool fammm_cohort_equals(const fammm_cohort *a, const fammm_cohort *b)
{
    return a->n == b->n && a->may_shift == b->may_shift &&
           memcmp(a->sample, b->sample, a->n * sizeof *a->sample) == 0;
}

static void count_alleles(double sum, double alleles, fammm_carriers *out)
{
    out->frequency = alleles > 0.0 ? sum / alleles : NAN;
    out->minor_count = sum < alleles - sum ? sum : alleles - sum;
}

/* `exact` counts the people with 0, 1 and 2 copies; `sum` and `varies` cover all with a call. */
static void summarise(const fammm_cohort *cohort, const size_t exact[3], double sum, bool varies,
                      fammm_carriers *out)
{
    const double called = (double)(cohort->n - out->n_missing);
    size_t base = 0;
    for (size_t copies = 1; cohort->may_shift && copies < 3; copies++)
        base = exact[copies] > exact[base] ? copies : base;
    out->base = (double)base;
    out->mean = called > 0 ? sum / called : NAN;
    count_alleles(sum, 2.0 * called, out);
    if (!varies)
        out->untestable = called > 0 ? "monomorphic" : "all_missing";
}

FAMMM_INLINE uint64_t word_at(const uint8_t *packed, size_t w)
{
    uint64_t word;
    memcpy(&word, packed + 8 * w, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

FAMMM_INLINE void count_calls(const fammm_cohort *cohort, const uint8_t *packed,
                              fammm_carriers *out)
{
    size_t low = 0, high = 0, both = 0;
    for (size_t w = 0; w < word_count(cohort->n_samples); w++) {
        const uint64_t word = word_at(packed, w), mask = cohort->mask[w];
        low += (size_t)__builtin_popcountll(word & mask);
        high += (size_t)__builtin_popcountll(word >> 1 & mask);
        both += (size_t)__builtin_popcountll(word & word >> 1 & mask);
    }
    const size_t exact[3] = {both, high - both, cohort->n + both - low - high};
    out->n_missing = low - both;
    summarise(cohort, exact, (double)(exact[1] + 2 * exact[2]),
              (exact[0] > 0) + (exact[1] > 0) + (exact[2] > 0) > 1, out);
}

/* Four carriers at a time, whether or not there are so many, to spare mispredicted branches. */
FAMMM_VECTORISED
static void find_calls(const fammm_cohort *cohort, const uint8_t *packed, fammm_carriers *out)
{
    static const uint64_t CODE_OF_COPIES[] = {FAMMM_CALL_ZERO, FAMMM_CALL_ONE, FAMMM_CALL_TWO};
    count_calls(cohort, packed, out);
    if (out->untestable)
        return;
    const uint64_t common = LOW_BITS * CODE_OF_COPIES[(int)out->base];
    int32_t *listed = out->person;
    size_t count = 0;
    for (size_t w = 0; w < word_count(cohort->n_samples); w++) {
        const uint64_t differs = word_at(packed, w) ^ common;
        uint64_t bits = (differs | differs >> 1) & cohort->mask[w];
        int32_t *at = listed + count;
        count += (size_t)__builtin_popcountll(bits);
        for (; bits; at += 4)
            for (int k = 0; k < 4; k++, bits &= bits - 1)
                at[k] = (int32_t)(32 * w) + __builtin_ctzll(bits | (uint64_t)1 << 63) / 2;
    }
    const double value[] = {[FAMMM_CALL_ZERO] = -out->base,
                            [FAMMM_CALL_ONE] = 1.0 - out->base,
                            [FAMMM_CALL_TWO] = 2.0 - out->base,
                            [FAMMM_CALL_MISSING] = out->mean - out->base};
    for (size_t c = 0; c < count; c++) {
        const uint32_t s = (uint32_t)listed[c];
        out->value[c] = value[packed[s / 4] >> (s % 4 * 2) & 3];
        listed[c] = cohort->person[s];
    }
    out->count = count;
}

FAMMM_VECTORISED
static void find_dosages(const fammm_cohort *cohort, const double *dosage, fammm_carriers *out)
{
    double *value = out->value, sum = 0.0, least = INFINITY, most = -INFINITY;
    size_t zeros = 0, ones = 0, twos = 0, missing = 0;
    for (size_t i = 0; i < cohort->n; i++)
        value[i] = dosage[cohort->sample[i]];
#pragma omp simd reduction(+ : sum, zeros, ones, twos, missing) reduction(min : least)             \
    reduction(max : most)
    for (size_t i = 0; i < cohort->n; i++) {
        const double x = value[i];
        sum += x == x ? x : 0.0;
        missing += x != x;
        zeros += x == 0.0;
        ones += x == 1.0;
        twos += x == 2.0;
        least = x < least ? x : least;
        most = x > most ? x : most;
    }
    out->n_missing = missing;
    summarise(cohort, (const size_t[]){zeros, ones, twos}, sum, least < most, out);
    if (out->untestable)
        return;
    const double base = out->base, mean = out->mean;
    size_t count = 0;
    for (size_t i = 0; i < cohort->n; i++) {
        const double x = value[i];
        out->person[count] = (int32_t)i;
        value[count] = (isnan(x) ? mean : x) - base;
        count += x != base;
    }
    out->count = count;
}

/* Where some people have one allele, the dosages can vary although the alleles do not. */
static void allow_for_haploids(const fammm_cohort *cohort, const fammm_variant *variant,
                               fammm_carriers *out)
{
    double sum = 0.0, alleles = 0.0;
    for (size_t i = 0; i < cohort->n; i++) {
        const int32_t s = cohort->sample[i];
        if (!isnan(variant->dosage[s])) {
            sum += variant->dosage[s];
            alleles += variant->haploid[s] ? 1.0 : 2.0;
        }
    }
    count_alleles(sum, alleles, out);
    if (!out->untestable && out->minor_count <= 0.0)
        out->untestable = "monomorphic";
}

void fammm_carriers_find(const fammm_cohort *cohort, const fammm_variant *variant,
                         fammm_carriers *out)
{
    *out = (fammm_carriers){.index = variant->index,
                            .person = out->person,
                            .value = out->value,
                            .mean = NAN,
                            .frequency = NAN,
                            .minor_count = NAN,
                            .untestable = variant->untestable};
    if (variant->packed)
        find_calls(cohort, variant->packed, out);
    else if (variant->dosage)
        find_dosages(cohort, variant->dosage, out);
    if (variant->dosage && variant->haploid)
        allow_for_haploids(cohort, variant, out);
}

void fammm_carriers_expand(const fammm_carriers *carriers, size_t n, double *dosage)
{
    memset(dosage, 0, n * sizeof *dosage);
    for (size_t c = 0; c < carriers->count; c++)
        dosage[carriers->person[c]] = carriers->value[c];
}
