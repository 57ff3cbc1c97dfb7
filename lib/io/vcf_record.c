/* A GT value is 2 * (allele + 1) + phased. Below 2 it is missing, except that the second lowest
 * value of its type pads a call that is shorter than the record's longest. */
#include "io/vcf_record.h"

#include "core/calls.h"
#include "core/error.h"
#include "core/simd.h"

#include <inttypes.h>
#include <math.h>

/* Producers round DS, and sums of rounded probabilities. */
static constexpr double ROUNDING = 0.01;

FAMMM_INLINE int32_t integer_at(const uint8_t *values, size_t i, size_t width)
{
    if (width == 1)
        return values[i] - 2 * (values[i] & 0x80);
    return width == 2 ? (int16_t)fammm_load(values + 2 * i, 2)
                      : (int32_t)fammm_load(values + 4 * i, 4);
}

FAMMM_INLINE int32_t padding(size_t width)
{
    return (int32_t)(1 - (1LL << (8 * width - 1)));
}

typedef struct calls {
    uint8_t *copies, *haploid; /* a byte for each sample; 3 copies are missing */
    int32_t highest;           /* allele + 1 */
    bool polyploid;
} calls;

static void count_copies(const uint8_t *gt, size_t n, fammm_vcf_field field, int32_t wanted,
                         calls *out)
{
    const size_t values = field.values, width = field.width;
    for (size_t i = 0; i < n; i++) {
        const int32_t first = integer_at(gt, i * values, width);
        const int32_t stored = values > 1 ? integer_at(gt, i * values + 1, width) : padding(width);
        const int32_t second = stored == padding(width) ? first : stored;
        const int32_t highest = (first > second ? first : second) >> 1;
        const bool called = first >= 2 && second >= 2;
        out->copies[i] = called ? (uint8_t)((first >> 1 == wanted) + (second >> 1 == wanted)) : 3;
        out->haploid[i] = called && stored == padding(width);
        out->highest = highest > out->highest ? highest : out->highest;
        out->polyploid |= called && values > 2 && integer_at(gt, i * values + 2, width) >= 0;
    }
}

/* The same for pairs of bytes, in arithmetic on bytes, which takes 32 samples at a time. */
FAMMM_VECTORISED static void count_usual_copies(const int8_t *restrict gt, size_t n, int8_t wanted,
                                                calls *out)
{
    uint8_t *restrict copies = out->copies, *restrict haploid = out->haploid;
    int8_t highest = 0;
    for (size_t i = 0; i < n; i++) {
        const int8_t first = gt[2 * i], stored = gt[2 * i + 1], pad = (int8_t)padding(1);
        const int8_t second = (int8_t)(stored == pad ? first : stored);
        const int8_t lower = (int8_t)(first < second ? first : second);
        const int8_t upper = (int8_t)(first < second ? second : first);
        const uint8_t count =
            (uint8_t)(((int8_t)(first & ~1) == wanted) + ((int8_t)(second & ~1) == wanted));
        copies[i] = lower < 2 ? 3 : count;
        haploid[i] = (uint8_t)((stored == pad) & (lower >= 2));
        highest = (int8_t)(upper > highest ? upper : highest);
    }
    out->highest = highest >> 1;
}

/* The packed calls of four pairs of bytes that are all below 6: 0 and 1 are missing, 2 and 3 REF.
 */
FAMMM_INLINE uint8_t pack_four(uint64_t pairs)
{
    const uint64_t each = 0x0001000100010001U, alt = pairs >> 2, given = pairs >> 1 | alt;
    const uint64_t called = given & given >> 8;
    const uint64_t high = called & ~(alt & alt >> 8), low = ~(called & (alt | alt >> 8));
    uint64_t codes = (low & each) | (high & each) << 1;
    codes |= codes >> 14;
    return (uint8_t)(codes | codes >> 28);
}

FAMMM_VECTORISED bool fammm_vcf_pack(const uint8_t *restrict gt, size_t n, uint8_t *restrict packed)
{
    const uint64_t bytes = 0x0101010101010101U;
    const uint64_t last = fammm_load(gt + n / 4 * 8, n % 4 * 2);
    uint64_t unusual = last | (last + (128 - 6) * bytes);
    for (size_t at = 0; at < n / 4; at++) {
        const uint64_t pairs = fammm_load(gt + 8 * at, 8);
        unusual |= pairs | (pairs + (128 - 6) * bytes);
        packed[at] = pack_four(pairs);
    }
    if (n % 4)
        packed[n / 4] = pack_four(last);
    return !(unusual & 128 * bytes);
}

static void decode_calls(const uint8_t *gt, size_t n, fammm_vcf_field field, size_t allele,
                         calls *out)
{
    if (field.values == 2 && field.width == 1 && allele < INT8_MAX / 2) {
        count_usual_copies((const int8_t *)gt, n, (int8_t)(2 * allele + 2), out);
    } else if (field.values) {
        count_copies(gt, n, field, (int32_t)allele + 1, out);
    } else {
        memset(out->copies, 3, n);
        memset(out->haploid, 0, n);
    }
}

/* The usual DS, one float each of diploid samples; false unless each is from 0 to 2, or is
 * missing along with its GT. Floats are compared by their bits. */
FAMMM_VECTORISED static bool decode_usual_dosages(const uint8_t *restrict ds, size_t n,
                                                  const uint8_t *restrict copies,
                                                  double *restrict dosage)
{
    const uint32_t two = 0x40000000, missing = 0x7F800001; /* a NaN */
    uint32_t unusual = 0;
    for (size_t i = 0; i < n; i++) {
        const uint32_t bits = (uint32_t)fammm_load(ds + 4 * i, 4);
        float value;
        memcpy(&value, &bits, sizeof value);
        dosage[i] = value;
        unusual |= (bits > two) & ((bits != missing) | (copies[i] != 3));
    }
    return !unusual;
}

FAMMM_INLINE double dosage_at(const uint8_t *ds, size_t i, fammm_vcf_field field)
{
    const int32_t stored = integer_at(ds, i, field.is_float ? 4 : field.width);
    float value;
    memcpy(&value, &stored, sizeof value);
    return field.is_float ? value : stored <= padding(field.width) ? NAN : (double)stored;
}

/* A sample without a DS keeps its GT. A haploid DS runs to 1 or to 2, as its producer chose: it is
 * taken to run to 1 unless some value of the record is higher. Gives a value out of range, or 0. */
static double decode_dosages(const uint8_t *ds, size_t n, fammm_vcf_field field, size_t allele,
                             const calls *called, double *dosage)
{
    static const double FROM_CALL[4] = {0, 1, 2, NAN};
    double haploid_scale = 2;
    const uint8_t *haploid = memchr(called->haploid, 1, n);
    if (!haploid && field.values == 1 && field.is_float &&
        decode_usual_dosages(ds, n, called->copies, dosage))
        return 0;
    for (size_t i = 0; haploid && i < n; i++)
        if (called->haploid[i] &&
            dosage_at(ds, i * field.values + allele - 1, field) > 1 + ROUNDING)
            haploid_scale = 1;
    for (size_t i = 0; i < n; i++) {
        const double value = dosage_at(ds, i * field.values + allele - 1, field);
        if (fabs(value - 1) > 1 + ROUNDING)
            return value;
        const double scaled = haploid && called->haploid[i] ? haploid_scale * value : value;
        const double at_least_zero = scaled > 0 ? scaled : 0;
        dosage[i] = isnan(value)        ? FROM_CALL[called->copies[i]]
                    : at_least_zero < 2 ? at_least_zero
                                        : 2;
    }
    return 0;
}

fammm_status fammm_vcf_decode(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to,
                              fammm_error *err)
{
    const size_t n = reader->sample_count;
    fammm_vcf_prefix prefix;
    memcpy(&prefix, raw->bytes, sizeof prefix);
    const uint8_t *gt = raw->bytes + sizeof prefix;
    to->ploidy_known = true;
    if (prefix.is_packed) {
        if (to->haploid)
            memset(to->haploid, 0, n);
        to->packed = gt;
        return FAMMM_OK;
    }
    const uint8_t *ds = gt + n * prefix.gt.values * prefix.gt.width;
    uint8_t *room = fammm_bytes_extend(to->spare, 2 * n);
    if (!room)
        return fammm_no_memory(err, "decoding genotypes");
    calls called = {.copies = room, .haploid = to->haploid ? to->haploid : room + n};
    decode_calls(gt, n, prefix.gt, raw->allele, &called);
    if ((size_t)called.highest > raw->alternates + 1)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s, variant %.40s: a GT names allele %" PRId32 ", but ALT lists %zu",
                          reader->name, raw->marker, called.highest - 1, raw->alternates);
    /* One DS for several ALT alleles cannot be shared out among them. */
    const bool dosages = prefix.ds.values == raw->alternates;
    if (called.polyploid || (!dosages && !prefix.gt.values)) {
        to->untestable = called.polyploid ? "polyploid" : "no_genotypes";
        return FAMMM_OK;
    }
    if (!dosages) {
        fammm_calls_from_copies(n, called.copies, to->calls);
        to->packed = to->calls;
        return FAMMM_OK;
    }
    const double wrong = decode_dosages(ds, n, prefix.ds, raw->allele, &called, to->dosage);
    return wrong == 0 ? FAMMM_OK
                      : fammm_fail(err, FAMMM_ERR_FORMAT,
                                   "%s, variant %.40s: a DS is %g, but a dosage is from 0 to 2",
                                   reader->name, raw->marker, wrong);
}
