/* A record is a series of tracks: hard calls, further ALT alleles, phase, dosages. Until the end,
 * calls are in the file's own two-bit codes: the number of ALT alleles, or 3 if missing.
 * Functions give false if the record is corrupt. */
#include "io/pgen_record.h"

#include "core/calls.h"
#include "core/error.h"
#include "core/simd.h"

#include <math.h>

static constexpr int GROUP = 64; /* entries of a list that share one full sample index */
static constexpr int DOSAGE_ONE = 16384;
static constexpr int DOSAGE_MISSING = 65535;

typedef struct cursor {
    const uint8_t *at, *end;
    size_t n;         /* samples */
    uint32_t *listed; /* the samples of the latest list */
    size_t count;
} cursor;

static const uint8_t *take(cursor *in, size_t size)
{
    if (size > (size_t)(in->end - in->at))
        return nullptr;
    in->at += size;
    return in->at - size;
}

static const uint8_t *take_bits(cursor *in, size_t count)
{
    return take(in, (count + 7) / 8);
}

/* Field i of those packed at 1, 2, 4 or 8 bits, lowest first; 0 for a width of 0. */
static unsigned field_at(const uint8_t *fields, size_t i, unsigned width)
{
    return fields[i * width / 8] >> i * width % 8 & ((1U << width) - 1);
}

static inline bool take_varint(cursor *in, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; in->at < in->end && shift < 35; shift += 7) {
        const uint8_t byte = *in->at++;
        *value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return true;
    }
    return false;
}

/* An ascending list of samples: its length, each group's first index and byte count, perhaps a
 * call for each entry, and then the gaps within groups. */
static bool take_list(cursor *in, const uint8_t **calls)
{
    uint64_t count;
    if (!take_varint(in, &count) || count > in->n)
        return false;
    in->count = (size_t)count;
    if (!count)
        return true;
    const size_t groups = (count + GROUP - 1) / GROUP;
    const size_t width = 1 + (in->n >= 1 << 8) + (in->n >= 1 << 16) + (in->n >= 1 << 24);
    const uint8_t *first = take(in, groups * (width + 1) - 1);
    if (first && calls)
        *calls = take_bits(in, 2 * count);
    if (!first || (calls && !*calls))
        return false;
    for (size_t group = 0, i = 0; group < groups; group++) {
        uint64_t sample = fammm_load(first + group * width, 4) & ((1ULL << 8 * width) - 1);
        const size_t last = i + GROUP < count ? i + GROUP : count;
        in->listed[i++] = (uint32_t)sample;
        for (uint64_t gap; i < last; i++) {
            if (!take_varint(in, &gap))
                return false;
            sample += gap;
            in->listed[i] = (uint32_t)sample;
        }
        if (sample >= in->n)
            return false;
    }
    return true;
}

static bool patch_calls(cursor *in, uint8_t *calls)
{
    const uint8_t *changed = nullptr;
    if (!take_list(in, &changed))
        return false;
    const uint32_t *listed = in->listed;
    for (size_t i = 0, count = in->count; i < count; i++)
        fammm_call_set(calls, listed[i], fammm_call_get(changed, i));
    return true;
}

/* A bit for each sample chooses between the two commonest codes. */
static bool take_two_codes(cursor *in, uint8_t *calls)
{
    const uint8_t *codes = take(in, 1), *bits = take_bits(in, in->n);
    if (!codes || !bits || *codes / 4 + *codes % 4 > 3)
        return false;
    const uint64_t lower = *codes / 4, step = *codes % 4;
    for (size_t i = 0, n = in->n; i < n; i += 32) {
        uint64_t word = fammm_load(bits + i / 8, 4);
        word = (word | word << 16) & 0x0000FFFF0000FFFFU;
        word = (word | word << 8) & 0x00FF00FF00FF00FFU;
        word = (word | word << 4) & 0x0F0F0F0F0F0F0F0FU;
        word = (word | word << 2) & 0x3333333333333333U;
        word = (word | word << 1) & FAMMM_LOW_BITS;
        fammm_store(calls + i / 4, lower * FAMMM_LOW_BITS + step * word, 8);
    }
    return true;
}

static void swap_homozygotes(size_t n, uint8_t *calls)
{
    for (size_t at = 0; at < fammm_calls_size(n); at += 8) {
        const uint64_t word = fammm_load(calls + at, 8);
        fammm_store(calls + at, word ^ (~word & FAMMM_LOW_BITS) << 1, 8);
    }
}

/* For a patch, `calls` holds its base. */
static bool take_calls(cursor *in, unsigned type, uint8_t *calls)
{
    const size_t size = fammm_calls_size(in->n);
    const unsigned coding = type & FAMMM_PGEN_CODING;
    if (coding == 0) {
        const uint8_t *plain = take(in, size);
        if (plain)
            memcpy(calls, plain, size);
        return plain != nullptr;
    }
    if (coding == 5) { /* nobody has an ALT allele */
        memset(calls, 0, size);
        return true;
    }
    if (coding >= 4)
        memset(calls, (int)(coding - 4) * 0x55, size);
    if ((coding == 1 && !take_two_codes(in, calls)) || !patch_calls(in, calls))
        return false;
    if (coding == 3)
        swap_homozygotes(in->n, calls);
    return true;
}

static size_t count_code(size_t n, const uint8_t *calls, unsigned code)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i += 32) {
        const uint64_t differs = fammm_load(calls + i / 4, 8) ^ code * FAMMM_LOW_BITS;
        const uint64_t wanted = n - i < 32 ? FAMMM_LOW_BITS >> 2 * (32 - (n - i)) : FAMMM_LOW_BITS;
        count += __builtin_popcountll(~(differs | differs >> 1) & wanted);
    }
    return count;
}

/* Which of the samples with `code` have an ALT other than the first: by a bit each (form 0), by a
 * list (1), or none (15). */
static bool take_subset(cursor *in, unsigned form, const uint8_t *calls, unsigned code)
{
    in->count = 0;
    if (form != 0)
        return form == 15 || (form == 1 && take_list(in, nullptr));
    const uint8_t *bits = take_bits(in, count_code(in->n, calls, code));
    for (size_t i = 0, seen = 0; bits && i < in->n; i++)
        if (fammm_call_get(calls, i) == code && field_at(bits, seen++, 1))
            in->listed[in->count++] = (uint32_t)i;
    return bits != nullptr;
}

static unsigned width_for(size_t choices)
{
    return choices <= 1 ? 0 : choices <= 2 ? 1 : choices <= 4 ? 2 : choices <= 16 ? 4 : 8;
}

/* The ALT alleles of the listed samples, who have `code` of them. */
static bool take_alleles(cursor *in, unsigned code, const fammm_raw *raw, uint8_t *calls)
{
    /* A heterozygote chooses among the later ALTs, and so does one of a pair when there are two. */
    const bool one_field = code == 1 || raw->alternates == 2;
    const unsigned width = code == 1 ? width_for(raw->alternates - 1) : width_for(raw->alternates);
    const uint8_t *fields = take_bits(in, in->count * width * (one_field ? 1 : 2));
    for (size_t i = 0; fields && i < in->count; i++) {
        const size_t first = field_at(fields, one_field ? i : 2 * i, width) + (code == 1 ? 2 : 1);
        const size_t second = code == 1   ? 0
                              : one_field ? 2
                                          : field_at(fields, 2 * i + 1, width) + 1;
        if (first > raw->alternates || second > raw->alternates)
            return false;
        fammm_call_set(calls, in->listed[i], (first == raw->allele) + (second == raw->allele));
    }
    return fields != nullptr;
}

/* From the count of all ALT alleles to that of one. */
static bool count_one_allele(cursor *in, unsigned type, const fammm_raw *raw, uint8_t *merged,
                             uint8_t *calls)
{
    const size_t size = fammm_calls_size(in->n);
    memcpy(merged, calls, size);
    for (size_t at = 0; raw->allele > 1 && at < size; at++)
        calls[at] = (uint8_t)(3 * (merged[at] & merged[at] >> 1 & 0x55));
    if (!(type & FAMMM_PGEN_MULTIALLELIC))
        return true;
    const uint8_t *forms = take(in, 1);
    return forms && raw->alternates > 1 && take_subset(in, *forms & 15, merged, 1) &&
           take_alleles(in, 1, raw, calls) && take_subset(in, *forms >> 4, merged, 2) &&
           take_alleles(in, 2, raw, calls);
}

/* The first bit says whether the others are the heterozygotes' phases, or tell who has one. */
static bool skip_phase(cursor *in, const uint8_t *calls)
{
    const size_t heterozygotes = count_code(in->n, calls, 1);
    const uint8_t *bits = take_bits(in, 1 + heterozygotes);
    if (!bits || !(*bits & 1))
        return bits != nullptr;
    size_t phased = 0;
    for (size_t i = 1; i <= heterozygotes; i++)
        phased += field_at(bits, i, 1);
    return take_bits(in, phased) != nullptr;
}

/* False unless the value is from 0 to 2, or missing. */
static inline bool put_dosage(const uint8_t *stored, double *dosage)
{
    const int value = (int)fammm_load(stored, 2);
    if (value <= 2 * DOSAGE_ONE) {
        *dosage = value / (double)DOSAGE_ONE;
        return true;
    }
    *dosage = NAN;
    return value == DOSAGE_MISSING;
}

static bool take_listed_dosages(cursor *in, const uint8_t *calls, double *dosage)
{
    const uint8_t *values = take_list(in, nullptr) ? take(in, 2 * in->count) : nullptr;
    fammm_calls_expand(in->n, calls, dosage);
    for (size_t i = 0; values && i < in->count; i++)
        if (!put_dosage(values + 2 * i, dosage + in->listed[i]))
            return false;
    return values != nullptr;
}

/* Put stored values where a word's bits are set. Few are missing or wrong, so that is looked into
 * only afterwards. */
FAMMM_INLINE bool spread_dosages(uint64_t word, const uint8_t *stored, double *dosage)
{
    const size_t count = (size_t)__builtin_popcountll(word);
    uint64_t left = word;
    int64_t room = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; k++, left &= left - 1) {
        const int64_t value = (int64_t)fammm_load(stored + 2 * k, 2);
        dosage[__builtin_ctzll(left)] = (double)value / DOSAGE_ONE;
        room |= 2 * DOSAGE_ONE - value;
    }
    for (; room < 0 && word; word &= word - 1, stored += 2)
        if (!put_dosage(stored, dosage + __builtin_ctzll(word)))
            return false;
    return true;
}

/* Who has a dosage is told by a list or by a bit each, or everybody has. The others keep their hard
 * calls. Both are written in one pass, since a large study's dosages outgrow the cache. */
FAMMM_VECTORISED static bool take_dosages(cursor *in, unsigned type, const uint8_t *calls,
                                          double *dosage)
{
    if (!(type & FAMMM_PGEN_ALL_DOSAGES))
        return take_listed_dosages(in, calls, dosage);
    const bool everybody = (type & FAMMM_PGEN_DOSAGE) == FAMMM_PGEN_ALL_DOSAGES;
    const uint8_t *bits = take_bits(in, everybody ? 0 : in->n);
    for (size_t i = 0; bits && i < in->n; i += 64) {
        const size_t count = in->n - i < 64 ? in->n - i : 64;
        uint64_t word =
            (everybody ? UINT64_MAX : fammm_load(bits + i / 8, 8)) & UINT64_MAX >> (64 - count);
        const uint8_t *value = take(in, 2 * (size_t)__builtin_popcountll(word));
        if (!value)
            return false;
        if (word != UINT64_MAX)
            fammm_calls_expand(count, calls + i / 4, dosage + i);
        if (!spread_dosages(word, value, dosage + i))
            return false;
    }
    return bits != nullptr;
}

static bool decode(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to)
{
    const size_t n = reader->sample_count;
    fammm_pgen_prefix prefix;
    memcpy(&prefix, raw->bytes, sizeof prefix);
    const unsigned type = prefix.type;
    const uint8_t *base = raw->bytes + sizeof prefix;
    cursor in = {base, base + prefix.base_size, n, (uint32_t *)to->spare->data, 0};
    if (fammm_pgen_is_patch(type) && !take_calls(&in, prefix.base_type, to->calls))
        return false;
    in.at = in.end;
    in.end = raw->bytes + raw->size;
    if (!take_calls(&in, type, to->calls))
        return false;
    if ((raw->alternates > 1 || type & FAMMM_PGEN_MULTIALLELIC) &&
        !count_one_allele(&in, type, raw, (uint8_t *)(in.listed + n), to->calls))
        return false;
    const bool dosages = type & FAMMM_PGEN_DOSAGE && reader->uses_dosages && raw->alternates == 1;
    if (dosages && type & FAMMM_PGEN_PHASE && !skip_phase(&in, to->calls))
        return false;
    fammm_calls_recode(n, to->calls);
    if (!dosages) {
        to->packed = to->calls;
        return in.at == in.end || type & (FAMMM_PGEN_PHASE | FAMMM_PGEN_DOSAGE);
    }
    return take_dosages(&in, type, to->calls, to->dosage) &&
           (in.at == in.end || type & FAMMM_PGEN_PHASED_DOSAGE);
}

fammm_status fammm_pgen_decode(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to,
                               fammm_error *err)
{
    const size_t n = reader->sample_count;
    if (!fammm_bytes_extend(to->spare, n * sizeof(uint32_t) + fammm_calls_size(n)))
        return fammm_no_memory(err, "decoding genotypes");
    if (decode(reader, raw, to))
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%s, variant %zu (%.40s): the record is corrupt, or does not match the .pvar",
                      reader->name, raw->index + 1, raw->marker);
}
