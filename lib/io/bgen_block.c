#include "io/bgen_block.h"

#include "core/calls.h"
#include "core/error.h"
#include "core/simd.h"

#include <math.h>

/* Of a layout 2 block, besides a byte for each sample and the values. */
static constexpr int FIXED_BYTES = 10;
static constexpr int MISSING = 0x80;
static constexpr int PLOIDY = 0x3F;
static constexpr int MOST_BLOCK_BYTES = 1 << 30;

typedef struct block {
    size_t n, alleles;
    const uint8_t *ploidy, *values;
    bool phased;
    unsigned bits;
} block;

/* Three probabilities for each sample, which need not add up to one. */
FAMMM_VECTORISED static void decode_layout_1(size_t n, const uint8_t *values, double *dosage)
{
    for (size_t i = 0; i < n; i++) {
        const int none = (int)fammm_load(values + 6 * i, 2);
        const int one = (int)fammm_load(values + 6 * i + 2, 2);
        const int two = (int)fammm_load(values + 6 * i + 4, 2);
        dosage[i] = none + one + two ? (double)(one + 2 * two) / (none + one + two) : NAN;
    }
}

/* The dosage times 2^bits - 1. The values are P(11) and P(12), or each haplotype's P(1). */
FAMMM_INLINE int scaled_dosage(const uint8_t *values, size_t i, int first_weight, size_t width)
{
    const uint8_t *at = values + 2 * width * i;
    const int first = width == 1 ? at[0] : at[0] | at[1] << 8;
    const int second = width == 1 ? at[1] : at[2] | at[3] << 8;
    const int scaled = 2 * ((1 << 8 * width) - 1) - first_weight * first - second;
    return scaled < 0 ? 0 : scaled;
}

/* The usual case: two alleles, everybody diploid, whole bytes. */
FAMMM_INLINE void decode_bytes(const block *in, size_t width, uint8_t *restrict copies,
                               fammm_decoding *to)
{
    const uint8_t *restrict values = in->values, *restrict ploidy = in->ploidy;
    const int unit = (1 << 8 * width) - 1, first_weight = in->phased ? 1 : 2;
    const size_t n = in->n;
    uint8_t fractional = 0;
    for (size_t i = 0; i < n; i++) {
        const int scaled = scaled_dosage(values, i, first_weight, width);
        const uint8_t one = scaled == unit, two = scaled == 2 * unit, missing = ploidy[i] >> 7;
        copies[i] = (uint8_t)(one | two << 1 | 3 * missing);
        fractional |= (uint8_t)((scaled != 0) & !copies[i]);
    }
    if (!fractional) {
        fammm_calls_from_copies(n, copies, to->calls);
        to->packed = to->calls;
        return;
    }
    double *restrict dosage = to->dosage;
    for (size_t i = 0; i < n; i++)
        dosage[i] = scaled_dosage(values, i, first_weight, width) / (double)unit;
    for (const uint8_t *at = copies; (at = memchr(at, 3, copies + n - at)) != nullptr; at++)
        dosage[at - copies] = NAN;
}

FAMMM_VECTORISED static void decode_usual(const block *in, uint8_t *copies, fammm_decoding *to)
{
    if (in->bits == 8)
        decode_bytes(in, 1, copies, to);
    else
        decode_bytes(in, 2, copies, to);
}

/* The last probability of each set is implied. */
static uint64_t value_count(const block *in, unsigned ploidy)
{
    const uint64_t alleles = in->alleles;
    return ploidy == 2 && !in->phased ? alleles * (alleles + 1) / 2 - 1 : ploidy * (alleles - 1);
}

/* The expected copies of `allele`, times `unit`, in one haplotype or one pair of them. Pairs run
 * 11, 12, 22, 13, and so on. */
static int64_t expected_copies(const block *in, bool pairs, size_t allele, uint64_t *bit)
{
    const int64_t unit = (1LL << in->bits) - 1;
    int64_t left = unit, sum = 0;
    for (size_t b = 0; b < in->alleles; b++)
        for (size_t a = pairs ? 0 : b; a <= b; a++) {
            int64_t value = left > 0 ? left : 0;
            if (a + 1 < in->alleles) {
                value = (int64_t)(fammm_load(in->values + *bit / 8, 8) >> *bit % 8) & unit;
                *bit += in->bits;
                left -= value;
            }
            sum += value * ((b == allele) + (pairs && a == allele));
        }
    return sum;
}

static void decode_any(const block *in, size_t allele, double *dosage)
{
    const double unit = (double)((1LL << in->bits) - 1);
    uint64_t bit = 0;
    for (size_t i = 0; i < in->n; i++) {
        const unsigned ploidy = in->ploidy[i] & PLOIDY;
        const bool pairs = ploidy == 2 && !in->phased;
        int64_t sum = 0;
        for (unsigned set = 0; set < (pairs ? 1 : ploidy); set++)
            sum += expected_copies(in, pairs, allele, &bit);
        const double copies = (double)sum / unit * (ploidy == 1 ? 2 : 1);
        dosage[i] = !ploidy || in->ploidy[i] & MISSING ? NAN : copies < 2 ? copies : 2;
    }
}

/* False if some ploidy is above 2. */
FAMMM_VECTORISED static bool count_ploidies(const block *in, size_t *haploid, size_t *diploid)
{
    uint32_t ones = 0, twos = 0;
    uint8_t more = 0, differs = 0;
    for (size_t i = 0; i < in->n; i++)
        differs |= (in->ploidy[i] & PLOIDY) ^ 2;
    for (size_t i = 0; differs && i < in->n; i++) {
        const uint8_t ploidy = in->ploidy[i] & PLOIDY;
        ones += ploidy == 1;
        twos += ploidy == 2;
        more |= ploidy > 2;
    }
    *haploid = ones;
    *diploid = differs ? twos : in->n;
    return !more;
}

/* False if the block is corrupt. It is followed by room for a byte for each sample. */
static bool decode_layout_2(size_t n, const fammm_raw *raw, uint8_t *bytes, size_t size,
                            fammm_decoding *to)
{
    if (size < FIXED_BYTES + n || fammm_load(bytes, 4) != n)
        return false;
    const block in = {n,
                      (size_t)fammm_load(bytes + 4, 2),
                      bytes + 8,
                      bytes + FIXED_BYTES + n,
                      bytes[8 + n],
                      bytes[9 + n]};
    size_t haploid, diploid;
    if (!in.alleles || (in.alleles > 1 ? in.alleles - 1 : 1) != raw->alternates ||
        bytes[8 + n] > 1 || in.bits < 1 || in.bits > 32)
        return false;
    if (!count_ploidies(&in, &haploid, &diploid)) {
        to->untestable = "polyploid";
        return bytes[7] > 2;
    }
    const uint64_t values = haploid * value_count(&in, 1) + diploid * value_count(&in, 2);
    if ((values * in.bits + 7) / 8 != size - FIXED_BYTES - n)
        return false;
    if (in.alleles == 2 && diploid == n && (in.bits == 8 || in.bits == 16))
        decode_usual(&in, bytes + size, to);
    else
        decode_any(&in, raw->allele, to->dosage);
    to->ploidy_known = true;
    for (size_t i = 0; to->haploid && i < n; i++)
        to->haploid[i] = in.ploidy[i] == 1;
    return true;
}

/* Generous enough for 32 bits, with triploids or, given two alleles, with any ploidy. */
static bool plausible_size(uint64_t size, uint64_t n, uint64_t alleles)
{
    return size / n <= FIXED_BYTES + 1 + 4 * (PLOIDY + alleles * alleles * alleles);
}

fammm_status fammm_bgen_decode(const fammm_reader *reader, unsigned layout,
                               fammm_compression compression, const fammm_raw *raw,
                               fammm_decoding *to, fammm_error *err)
{
    const size_t n = reader->sample_count;
    const size_t skip = layout == 2 && compression ? 4 : 0;
    const uint64_t size = layout == 1 ? 6 * n : skip ? fammm_load(raw->bytes, 4) : raw->size;
    fammm_status status = FAMMM_ERR_FORMAT;
    if (size > MOST_BLOCK_BYTES)
        return fammm_fail(
            err, FAMMM_ERR_LIMIT,
            "%s, variant %.40s at byte %zu: its genotypes take more than the limit of 1 GiB",
            reader->name, raw->marker, raw->index);
    if (raw->size >= skip && plausible_size(size, n, raw->alternates + 1)) {
        uint8_t *bytes = fammm_bytes_extend(to->spare, (size_t)size + n);
        status = bytes ? fammm_inflate(compression, raw->bytes + skip, raw->size - skip, to->codec,
                                       bytes, (size_t)size)
                       : FAMMM_ERR_NO_MEMORY;
    }
    if (status == FAMMM_ERR_NO_MEMORY)
        return fammm_no_memory(err, "decoding genotypes");
    if (status == FAMMM_OK && layout == 1)
        decode_layout_1(n, to->spare->data, to->dosage);
    else if (status != FAMMM_OK || !decode_layout_2(n, raw, to->spare->data, (size_t)size, to))
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s, variant %.40s at byte %zu: the genotypes are corrupt", reader->name,
                          raw->marker, raw->index);
    return FAMMM_OK;
}
