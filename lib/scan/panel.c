/* People go by in the families' order, a tile at a time. A tile's dosages are spread over the lanes
 * while it is in the first cache, each form's weights stream past them once, and the sums move to
 * double precision after every few rows, so that rounding errors do not pile up. */
#include "scan/panel.h"

#include "core/alloc.h"
#include "core/calls.h"
#include "core/error.h"
#include "core/simd.h"
#include "core/sizes.h"

#include <math.h>
#include <string.h>

typedef float floats __attribute__((vector_size(32), may_alias));
typedef float four_floats __attribute__((vector_size(16), may_alias));
typedef int32_t bits __attribute__((vector_size(32), may_alias));
typedef uint64_t words __attribute__((vector_size(32), may_alias));

enum {
    LANES = FAMMM_PANEL_LANES,
    PER_VECTOR = 8,
    VECTORS = LANES / PER_VECTOR,
    GROUP = 3, /* forms at a time: with VECTORS, as many sums as fit in registers */
    ROWS = 64
};

typedef floats lane_row[VECTORS];

struct fammm_lanes {
    const fammm_cohort *cohort;
    uint64_t *calls;  /* for each sample, the two-bit calls of all the lanes */
    lane_row *dosage; /* of a tile */
    double *sums;     /* LANES for each form */
};

/* Forms are stored in groups. Each group holds, person by person, the weights of its forms: for a
 * quadratic one those of the earlier relatives and then the person's own. */

static size_t quadratic_length(const fammm_forms *forms)
{
    return forms->pair ? forms->families->n + forms->families->n_pairs : 0;
}

static const float *quadratic_group(const fammm_forms *forms, size_t form)
{
    return forms->rounded.weights + form * quadratic_length(forms);
}

static const float *linear_group(const fammm_forms *forms, size_t form)
{
    return quadratic_group(forms, forms->n_quadratic) +
           (form - forms->first_linear) * forms->families->n;
}

/* Weights are divided by their form's unit, since a trait's own may be beyond a float's range. */
static void find_units(fammm_forms *forms)
{
    const size_t n = forms->families->n;
    double *unit = forms->rounded.unit;
    for (size_t i = 0; i < n; i++)
        for (size_t f = 0; f < forms->n_forms; f++)
            unit[f] += fabs(forms->single[i * forms->stride + f]);
    for (size_t f = 0; f < forms->n_forms; f++)
        unit[f] = unit[f] > 0.0 ? unit[f] / (double)n : 1.0;
}

static float *round_weights(const double *weights, const double *unit, size_t count, float *out)
{
    for (size_t f = 0; f < count; f++)
        *out++ = (float)(weights[f] / unit[f]);
    return out;
}

fammm_status fammm_panel_tabulate(fammm_forms *forms, fammm_error *err)
{
    const fammm_families *families = forms->families;
    float *out = forms->rounded.weights =
        fammm_alloc_aligned(forms->n_quadratic * quadratic_length(forms) +
                                (forms->n_forms - forms->first_linear) * families->n,
                            sizeof *out);
    const double *unit = forms->rounded.unit = fammm_alloc(forms->n_forms, sizeof *unit);
    if (!out || !unit)
        return fammm_no_memory(err, "the scan's tables");
    find_units(forms);
    for (size_t f = 0; forms->pair && f < forms->n_quadratic; f += GROUP)
        for (size_t place = 0; place < families->n; place++) {
            const size_t i = (size_t)families->people[place];
            const size_t count = fammm_least(GROUP, forms->n_quadratic - f);
            const fammm_member own = families->member[i];
            for (size_t pair = own.row; pair < own.row + own.rank; pair++)
                out = round_weights(forms->pair + pair * forms->pair_stride + f, unit + f, count,
                                    out);
            out = round_weights(forms->single + i * forms->stride + f, unit + f, count, out);
        }
    for (size_t f = forms->first_linear; f < forms->n_forms; f += GROUP)
        for (size_t place = 0; place < families->n; place++)
            out = round_weights(forms->single + (size_t)families->people[place] * forms->stride + f,
                                unit + f, fammm_least(GROUP, forms->n_forms - f), out);
    return FAMMM_OK;
}

fammm_lanes *fammm_lanes_new(const fammm_families *families, const fammm_cohort *cohort,
                             size_t most_forms)
{
    fammm_lanes *lanes = fammm_alloc(1, sizeof *lanes);
    if (!lanes)
        return NULL;
    *lanes = (fammm_lanes){
        cohort,
        fammm_alloc_aligned(32 * (fammm_calls_word_count(cohort->n_samples) + 3), sizeof(uint64_t)),
        fammm_alloc_aligned(families->n, sizeof(lane_row)),
        fammm_alloc_aligned(most_forms * LANES, sizeof(double))};
    if (lanes->calls && lanes->dosage && lanes->sums)
        return lanes;
    fammm_lanes_free(lanes);
    return NULL;
}

void fammm_lanes_free(fammm_lanes *lanes)
{
    if (!lanes)
        return;
    fammm_free(lanes->calls);
    fammm_free(lanes->dosage);
    fammm_free(lanes->sums);
    fammm_free(lanes);
}

/* Transpose squares of 32 variants by 32 samples, four side by side, by swapping ever smaller
 * corners. Sample s ends up at place_of_sample(s). */
FAMMM_VECTORISED
static void transpose_calls(fammm_lanes *lanes, size_t count, const fammm_carriers *const *variants)
{
    static const uint64_t KEPT[] = {0x00000000FFFFFFFFU, 0x0000FFFF0000FFFFU, 0x00FF00FF00FF00FFU,
                                    0x0F0F0F0F0F0F0F0FU, 0x3333333333333333U};
    for (size_t w = 0; w < fammm_calls_word_count(lanes->cohort->n_samples); w += 4) {
        words *square = (words *)(lanes->calls + 32 * w);
        for (size_t v = 0; v < LANES; v++) {
            const uint8_t *calls = variants[v < count ? v : 0]->calls;
            square[v] = (words){fammm_calls_word(calls, w), fammm_calls_word(calls, w + 1),
                                fammm_calls_word(calls, w + 2), fammm_calls_word(calls, w + 3)};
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

FAMMM_INLINE size_t place_of_sample(size_t s)
{
    return (s & ~(size_t)127) + s % 32 * 4 + s / 32 % 4;
}

/* The bits of a lane's dosage are always ^ (low & if_low) ^ (high & if_high) ^ (both & if_both). */
typedef struct decoder {
    bits always[VECTORS], if_low[VECTORS], if_high[VECTORS], if_both[VECTORS];
} decoder;

static void start_decoder(size_t count, const fammm_carriers *const *variants, decoder *out)
{
    *out = (decoder){0};
    for (size_t v = 0; v < count; v++) {
        double value[4];
        int32_t code[4];
        fammm_carriers_levels(variants[v], value);
        for (size_t c = 0; c < 4; c++)
            memcpy(&code[c], &(float){(float)value[c]}, sizeof *code);
        out->always[v / PER_VECTOR][v % PER_VECTOR] = code[0];
        out->if_low[v / PER_VECTOR][v % PER_VECTOR] = code[0] ^ code[1];
        out->if_high[v / PER_VECTOR][v % PER_VECTOR] = code[0] ^ code[2];
        out->if_both[v / PER_VECTOR][v % PER_VECTOR] = code[0] ^ code[1] ^ code[2] ^ code[3];
    }
}

FAMMM_VECTORISED
static void decode_tile(fammm_lanes *lanes, const decoder *table, const int32_t *people,
                        size_t count)
{
    const bits low_bit = {1, 1 << 2, 1 << 4, 1 << 6, 1 << 8, 1 << 10, 1 << 12, 1 << 14};
    const int32_t *sample = lanes->cohort->sample;
    const uint64_t *all_calls = lanes->calls;
    bits *out = (bits *)lanes->dosage;
    const decoder own = *table;
    for (size_t i = 0; i < count; i++) {
        const uint64_t calls = all_calls[place_of_sample((size_t)sample[people[i]])];
        for (size_t k = 0; k < VECTORS; k++) {
            const bits half = (bits){0} + (int32_t)(calls >> k / 2 * 32);
            const bits low_mask = low_bit << (int)(k % 2 * 16);
            const bits low = (half & low_mask) == low_mask;
            const bits high = (half >> 1 & low_mask) == low_mask;
            *out++ = own.always[k] ^ (low & own.if_low[k]) ^
                     (high & (own.if_high[k] ^ (low & own.if_both[k])));
        }
    }
}

/* The same from dosages, four lanes at a time. The base comes off before they are rounded. */
FAMMM_VECTORISED
static void spread_tile(fammm_lanes *lanes, size_t n_variants,
                        const fammm_carriers *const *variants, const int32_t *people, size_t count,
                        const int32_t *end)
{
    const int32_t *sample = lanes->cohort->sample;
    for (size_t v = 0; v < LANES; v += 4) {
        const double *from[4];
        fammm_quad base, mean;
        for (size_t k = 0; k < 4; k++) {
            const fammm_carriers *variant = variants[v + k < n_variants ? v + k : 0];
            from[k] = variant->dosage;
            base[k] = variant->base;
            mean[k] = variant->mean;
        }
        /* The processor cannot foresee so many short streams, so ask for the next tile's part. */
        for (size_t i = 0; i < count && count + i < (size_t)(end - people); i += 4)
            for (size_t k = 0; k < 4; k++)
                __builtin_prefetch(from[k] + sample[people[count + i]], 0, 2);
        four_floats *out = (four_floats *)lanes->dosage + v / 4;
        for (size_t i = 0; i < count; i++, out += LANES / 4) {
            const int32_t s = sample[people[i]];
            const fammm_quad x = {from[0][s], from[1][s], from[2][s], from[3][s]};
            const fammm_verdicts called = x < INFINITY;
            const fammm_quad filled =
                (fammm_quad)(((fammm_verdicts)x & called) | ((fammm_verdicts)mean & ~called));
            *out = __builtin_convertvector(filled - base, four_floats);
        }
    }
}

/* Up to ROWS people. `dosage` is the first one's, and earlier relatives' lie before it. */
typedef struct stretch {
    const lane_row *dosage;
    const uint16_t *rank;
    size_t count, place, entry; /* the last two count all earlier people, and their weights */
} stretch;

FAMMM_INLINE void add_products(lane_row *total, const float *weight, const lane_row *dosage,
                               const lane_row *end, const size_t forms)
{
    do {
        for (size_t k = 0; k < VECTORS; k++)
            for (size_t f = 0; f < forms; f++)
                total[f][k] += weight[f] * (*dosage)[k];
        weight += forms;
    } while (++dosage < end);
}

FAMMM_INLINE void flush(lane_row *total, double *sums, const size_t forms)
{
    const float *each = (const float *)total;
    for (size_t i = 0; i < forms * LANES; i++)
        sums[i] += each[i];
}

FAMMM_INLINE void add_linear(const float *weight, const stretch *rows, double *sums,
                             const size_t forms)
{
    lane_row total[GROUP] = {{{0}}}, kept[GROUP];
    add_products(total, weight + rows->place * forms, rows->dosage, rows->dosage + rows->count,
                 forms);
    for (size_t f = 0; f < forms; f++)
        for (size_t k = 0; k < VECTORS; k++)
            kept[f][k] = total[f][k];
    flush(kept, sums, forms);
}

/* g_i times the sum over relatives j <= i of W_ij g_j. */
FAMMM_INLINE void add_quadratic(const float *weight, const stretch *rows, double *sums,
                                const size_t forms)
{
    /* In memory, which leaves the registers to the inner loop. */
    lane_row kept[GROUP] = {{{0}}};
    volatile lane_row *total = kept;
    weight += rows->entry * forms;
    for (size_t i = 0; i < rows->count; i++) {
        const lane_row *own = rows->dosage + i;
        lane_row row[GROUP] = {{{0}}};
        add_products(row, weight, own - rows->rank[i], own + 1, forms);
        weight += (rows->rank[i] + 1U) * forms;
        for (size_t k = 0; k < VECTORS; k++) {
            const floats dosage = (*(const volatile lane_row *)own)[k];
            for (size_t f = 0; f < forms; f++)
                total[f][k] += dosage * row[f][k];
        }
    }
    flush(kept, sums, forms);
}

FAMMM_VECTORISED
static void add_stretch(const fammm_forms *forms, const stretch *rows, double *sums)
{
    for (size_t f = forms->first_linear; f < forms->n_forms; f += GROUP)
        FAMMM_WITH_CONSTANT_TO_3(forms->n_forms - f, add_linear, linear_group(forms, f), rows,
                                 sums + f * LANES);
    for (size_t f = 0; forms->pair && f < forms->n_quadratic; f += GROUP)
        FAMMM_WITH_CONSTANT_TO_3(forms->n_quadratic - f, add_quadratic, quadratic_group(forms, f),
                                 rows, sums + f * LANES);
}

void fammm_panel_add(const fammm_forms *forms, fammm_lanes *lanes, size_t count,
                     const fammm_carriers *const *variants, double *const *sums)
{
    const fammm_families *families = forms->families;
    const bool are_calls = variants[0]->calls != NULL;
    decoder table;
    memset(lanes->sums, 0, forms->n_forms * LANES * sizeof *lanes->sums);
    if (are_calls) {
        start_decoder(count, variants, &table);
        transpose_calls(lanes, count, variants);
    }
    for (size_t from = 0, to, entry = 0; from < families->n; from = to) {
        to = fammm_least(from + ROWS, families->n);
        while (to < families->n && families->rank[to] > 0)
            to++;
        if (are_calls)
            decode_tile(lanes, &table, families->people + from, to - from);
        else
            spread_tile(lanes, count, variants, families->people + from, to - from,
                        families->people + families->n);
        const size_t parts = (to - from + ROWS / 2) / ROWS,
                     length = 1 + (to - from - 1) / (parts + !parts);
        for (size_t place = from; place < to; place += length) {
            const stretch rows = {(const lane_row *)lanes->dosage + place - from,
                                  families->rank + place, fammm_least(length, to - place), place,
                                  entry};
            add_stretch(forms, &rows, lanes->sums);
            for (size_t i = 0; i < rows.count; i++)
                entry += rows.rank[i] + 1U;
        }
    }
    for (size_t v = 0; v < count; v++)
        for (size_t f = 0; f < forms->n_forms; f++)
            sums[v][f] = lanes->sums[f * LANES + v] * forms->rounded.unit[f];
}
