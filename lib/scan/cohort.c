#include "scan/cohort.h"

#include "core/alloc.h"
#include "core/calls.h"
#include "core/error.h"
#include "core/simd.h"

#include <math.h>
#include <string.h>

static constexpr int WORDS_AT_ONCE = 256;
fammm_status fammm_cohort_start(size_t n_samples, size_t count, const int32_t *sample,
                                fammm_cohort *out, fammm_error *err)
{
    *out = (fammm_cohort){
        .n_samples = n_samples,
        .sample = fammm_alloc(count < n_samples ? count : n_samples, sizeof *out->sample),
        .person = fammm_alloc(n_samples, sizeof *out->person),
        .mask = fammm_alloc(fammm_calls_word_count(n_samples), sizeof *out->mask),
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
    *cohort = (fammm_cohort){};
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

/* The value of each two-bit call. */
static void find_levels(const fammm_carriers *variant, double *value)
{
    value[FAMMM_CALL_ZERO] = 0.0 - variant->base;
    value[FAMMM_CALL_ONE] = 1.0 - variant->base;
    value[FAMMM_CALL_TWO] = 2.0 - variant->base;
    value[FAMMM_CALL_MISSING] = variant->mean - variant->base;
}

FAMMM_VECTORISED static void count_calls(const fammm_cohort *cohort, fammm_carriers *out)
{
    size_t low = 0, high = 0, both = 0;
    for (size_t w = 0; w < fammm_calls_word_count(cohort->n_samples); w++) {
        const uint64_t word = fammm_calls_word(out->calls, w), mask = cohort->mask[w];
        low += (size_t)__builtin_popcountll(word & mask);
        high += (size_t)__builtin_popcountll(word >> 1 & mask);
        both += (size_t)__builtin_popcountll(word & word >> 1 & mask);
    }
    const size_t exact[3] = {both, high - both, cohort->n + both - low - high};
    out->n_missing = low - both;
    summarise(cohort, exact, (double)(exact[1] + 2 * exact[2]),
              (exact[0] > 0) + (exact[1] > 0) + (exact[2] > 0) > 1, out);
    if (out->untestable)
        return;
    out->count = cohort->n - exact[(int)out->base];
    out->squares = (double)out->n_missing * (out->mean - out->base) * (out->mean - out->base);
    for (int copies = 0; copies < 3; copies++)
        out->squares += (double)exact[copies] * (copies - out->base) * (copies - out->base);
}

/* The low bit of each call in a word that differs from `common`. */
FAMMM_INLINE uint64_t differing(const fammm_carriers *variant, uint64_t common, size_t w)
{
    const uint64_t differs = fammm_calls_word(variant->calls, w) ^ common;
    return (differs | differs >> 1) & variant->cohort->mask[w];
}

/* Without branches that depend on the calls, as far as can be: first the words that hold carriers,
 * then a few carriers of each, whether or not there are so many. */
FAMMM_INLINE size_t list_samples(const fammm_carriers *variant, size_t from, size_t to,
                                 int32_t *listed, const int at_once)
{
    const uint64_t common = FAMMM_LOW_BITS * fammm_call_of((unsigned)variant->base);
    uint64_t found[WORDS_AT_ONCE + 1];
    uint32_t first[WORDS_AT_ONCE + 1];
    size_t n_found = 0, count = 0;
    for (size_t w = from; w < to; w++) {
        const uint64_t bits = found[n_found] = differing(variant, common, w);
        first[n_found] = (uint32_t)(32 * w);
        n_found += bits != 0;
    }
    for (size_t i = 0; i < n_found; i++) {
        uint64_t bits = found[i];
        volatile int32_t *at = listed + count; /* packing these into a vector is slower */
        count += (size_t)__builtin_popcountll(bits);
        do
            for (int k = 0; k < at_once; k++, bits &= bits - 1)
                *at++ = (int32_t)first[i] + __builtin_ctzll(bits | (uint64_t)1 << 63) / 2;
        while (bits);
    }
    return count;
}

FAMMM_VECTORISED static void list_calls(fammm_carriers *out)
{
    const fammm_carriers own = *out;
    const size_t words = fammm_calls_word_count(own.cohort->n_samples);
    const int32_t *person = own.cohort->person;
    double value[4];
    find_levels(&own, value);
    for (size_t w = 0, c = 0; w < words; w += WORDS_AT_ONCE) {
        const size_t to = w + WORDS_AT_ONCE < words ? w + WORDS_AT_ONCE : words;
        const size_t end =
            c + (2 * own.count < words   ? list_samples(&own, w, to, own.person + c, 2)
                 : own.count < 2 * words ? list_samples(&own, w, to, own.person + c, 4)
                                         : list_samples(&own, w, to, own.person + c, 8));
        for (; c < end; c++) {
            const size_t s = (size_t)own.person[c];
            own.value[c] = value[fammm_call_get(own.calls, s)];
            own.person[c] = person[s];
        }
    }
}

/* The dosages of four samples from s on; NaN past the end, and for those who are not analysed. */
FAMMM_INLINE void load_quad(const fammm_cohort *cohort, const double *dosage, size_t s,
                            fammm_quad *out)
{
    const int32_t *person = cohort->person + s;
    if (s + 4 <= cohort->n_samples) {
        const fammm_verdicts bit = {1, 1 << 2, 1 << 4, 1 << 6};
        const fammm_verdicts absent = (bit & (int64_t)(cohort->mask[s / 32] >> s % 32 * 2)) == 0;
        *out = (fammm_quad)((fammm_verdicts)FAMMM_READ_QUAD(dosage + s) | absent);
        return;
    }
    double last[4];
    for (size_t k = 0; k < 4; k++)
        last[k] = s + k < cohort->n_samples && person[k] >= 0 ? dosage[s + k] : NAN;
    *out = FAMMM_READ_QUAD(last);
}

#define ADD_LANES(vector) ((vector)[0] + (vector)[1] + (vector)[2] + (vector)[3])

/* In one pass: sums are taken about somebody's dosage, and moved to the base once it is known. */
typedef struct dosage_tally {
    fammm_quad sums, squares; /* of the differences from an example */
    fammm_verdicts zeros, ones, twos, calls;
} dosage_tally;

FAMMM_INLINE void tally_quad(const fammm_quad *dosages, double example, dosage_tally *tally)
{
    const fammm_quad x = *dosages;
    const fammm_verdicts has_call = (fammm_verdicts)(x < INFINITY);
    const fammm_quad apart = (fammm_quad)((fammm_verdicts)(x - example) & has_call);
    tally->sums += apart;
    tally->squares += apart * apart;
    tally->calls -= has_call;
    tally->zeros -= x == 0.0;
    tally->ones -= x == 1.0;
    tally->twos -= x == 2.0;
}

FAMMM_VECTORISED static void count_dosages(const fammm_cohort *cohort, const double *dosage,
                                           fammm_carriers *out)
{
    const size_t n = cohort->n;
    size_t first = 0;
    while (first + 1 < n && isnan(dosage[cohort->sample[first]]))
        first++;
    const double example = dosage[cohort->sample[first]];
    dosage_tally t = {};
    for (size_t word = 0; word < cohort->n_samples; word += 32) {
        const bool is_whole = cohort->mask[word / 32] == FAMMM_LOW_BITS;
        for (size_t s = word; is_whole && s < word + 32; s += 4)
            tally_quad(&FAMMM_READ_QUAD(dosage + s), example, &t);
        for (size_t s = word; !is_whole && s < word + 32 && s < cohort->n_samples; s += 4) {
            fammm_quad x;
            load_quad(cohort, dosage, s, &x);
            tally_quad(&x, example, &t);
        }
    }
    const size_t exact[3] = {ADD_LANES(t.zeros), ADD_LANES(t.ones), ADD_LANES(t.twos)};
    const double called = (double)ADD_LANES(t.calls), sum = ADD_LANES(t.sums);
    out->n_missing = n - (size_t)called;
    summarise(cohort, exact, called > 0.0 ? sum + called * example : 0.0,
              ADD_LANES(t.squares) > 0.0, out);
    if (out->untestable)
        return;
    const double shift = example - out->base, filled = out->mean - out->base;
    out->count = n - exact[(int)out->base];
    out->squares = ADD_LANES(t.squares) + shift * (2.0 * sum + called * shift) +
                   (double)out->n_missing * filled * filled;
}

static void list_dosages(fammm_carriers *out)
{
    const fammm_carriers own = *out;
    const int32_t *sample = own.cohort->sample;
    for (size_t i = 0, c = 0; c < own.count; i++) {
        own.person[c] = (int32_t)i;
        c += own.dosage[sample[i]] != own.base;
    }
    for (size_t c = 0; c < own.count; c++) {
        const double x = own.dosage[sample[own.person[c]]];
        own.value[c] = (isnan(x) ? own.mean : x) - own.base;
    }
}

static void list_carriers(fammm_carriers *out)
{
    if (out->calls)
        list_calls(out);
    else
        list_dosages(out);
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

fammm_carriers fammm_carriers_room(const fammm_cohort *cohort, fammm_arena *arena)
{
    const size_t room = cohort->n + FAMMM_CARRIERS_SLACK;
    return (fammm_carriers){.person = FAMMM_NEW(arena, int32_t, room),
                            .value = FAMMM_NEW(arena, double, room)};
}

void fammm_carriers_find_below(const fammm_cohort *cohort, const fammm_variant *variant,
                               size_t limit, fammm_carriers *out)
{
    *out = (fammm_carriers){.person = out->person,
                            .value = out->value,
                            .cohort = cohort,
                            .calls = variant->packed,
                            .dosage = variant->dosage,
                            .mean = NAN,
                            .frequency = NAN,
                            .minor_count = NAN,
                            .untestable = variant->untestable};
    if (variant->packed) {
        count_calls(cohort, out);
    } else if (variant->dosage) {
        count_dosages(cohort, variant->dosage, out);
        if (variant->haploid)
            allow_for_haploids(cohort, variant, out);
    }
    if (out->count >= limit)
        out->person = nullptr;
    else if (out->count > 0)
        list_carriers(out);
}

void fammm_carriers_find(const fammm_cohort *cohort, const fammm_variant *variant,
                         fammm_carriers *out)
{
    fammm_carriers_find_below(cohort, variant, SIZE_MAX, out);
}

const fammm_carriers *fammm_carriers_list(const fammm_carriers *variant, fammm_carriers *room)
{
    if (variant->person)
        return variant;
    const fammm_carriers lists = *room;
    *room = *variant;
    room->person = lists.person;
    room->value = lists.value;
    list_carriers(room);
    return room;
}

void fammm_carriers_expand(const fammm_carriers *carriers, size_t n, double *dosage)
{
    if (!carriers->person && carriers->dosage) {
        for (size_t i = 0; i < n; i++) {
            const double x = carriers->dosage[carriers->cohort->sample[i]];
            dosage[i] = (isnan(x) ? carriers->mean : x) - carriers->base;
        }
        return;
    }
    if (!carriers->person) {
        double value[4];
        find_levels(carriers, value);
        for (size_t i = 0; i < n; i++)
            dosage[i] = value[fammm_call_get(carriers->calls, (size_t)carriers->cohort->sample[i])];
        return;
    }
    memset(dosage, 0, n * sizeof *dosage);
    for (size_t c = 0; c < carriers->count; c++)
        dosage[carriers->person[c]] = carriers->value[c];
}
