/* People go by in the families' order, a tile at a time. A tile's dosages are spread over the lanes
 * while it is in the first cache, each form's weights stream past them once, and the sums move to
 * double precision after every few rows, so that rounding errors do not pile up. */
#include "scan/panel.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"
#include "core/sizes.h"
#include "scan/eigenbasis.h"

#include <math.h>
#include <string.h>

enum {
    LANES = FAMMM_PANEL_LANES,
    VECTORS = FAMMM_ROW_VECTORS,
    GROUP = 3, /* forms at a time: with VECTORS, as many sums as fit in registers */
    ROWS = 64
};

/* Forms are stored in groups. Each group holds, person by person, the weights of its forms: for a
 * quadratic one those of the earlier relatives and then the person's own. In an eigenbasis a
 * quadratic form has one weight for each place, and a family's eigenvectors are stored as if they
 * were linear forms over that family. */

static size_t quadratic_length(const fammm_forms *forms)
{
    if (forms->rounded.basis)
        return forms->families->n;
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

static float *round_quadratic(const fammm_forms *forms, const double *diagonal, size_t f,
                              size_t place, float *out)
{
    const size_t count = fammm_least(GROUP, forms->n_quadratic - f);
    const double *unit = forms->rounded.unit + f;
    if (forms->rounded.basis)
        return round_weights(diagonal + place * forms->n_quadratic + f, unit, count, out);
    const size_t i = (size_t)forms->families->people[place];
    const fammm_member own = forms->families->member[i];
    for (size_t pair = own.row; pair < own.row + own.rank; pair++)
        out = round_weights(forms->pair + pair * forms->pair_stride + f, unit, count, out);
    return round_weights(forms->single + i * forms->stride + f, unit, count, out);
}

static bool round_forms(fammm_forms *forms, const double *diagonal)
{
    const fammm_families *families = forms->families;
    float *out = forms->rounded.weights =
        fammm_alloc_aligned(forms->n_quadratic * quadratic_length(forms) +
                                (forms->n_forms - forms->first_linear) * families->n,
                            sizeof *out);
    const double *unit = forms->rounded.unit = fammm_alloc(forms->stride, sizeof *unit);
    if (!out || !unit)
        return false;
    find_units(forms);
    for (size_t f = 0; forms->pair && f < forms->n_quadratic; f += GROUP)
        for (size_t place = 0; place < families->n; place++)
            out = round_quadratic(forms, diagonal, f, place, out);
    for (size_t f = forms->first_linear; f < forms->n_forms; f += GROUP)
        for (size_t place = 0; place < families->n; place++)
            out = round_weights(forms->single + (size_t)families->people[place] * forms->stride + f,
                                unit + f, fammm_least(GROUP, forms->n_forms - f), out);
    return true;
}

static bool round_basis(const fammm_families *families, fammm_eigenbasis *basis)
{
    float *out = basis->rounded = fammm_alloc_aligned(basis->length, sizeof *out);
    const double *u = basis->vectors;
    for (size_t place = 0, size; out && place < families->n; place += size, u += size * size) {
        size = fammm_family_size_at(families, place);
        for (size_t group = 0; group < size; group += GROUP)
            for (size_t i = 0; i < size; i++)
                for (size_t k = group; k < size && k < group + GROUP; k++)
                    *out++ = (float)u[i + k * size];
    }
    return out != NULL;
}

fammm_status fammm_panel_tabulate(fammm_forms *forms, fammm_eigenbasis **known, fammm_error *err)
{
    fammm_eigenbasis *basis = NULL;
    double *diagonal =
        fammm_alloc(known ? forms->families->n * forms->n_quadratic : 0, sizeof *diagonal);
    fammm_status status = diagonal ? FAMMM_OK : fammm_no_memory(err, "the scan's tables");
    if (status == FAMMM_OK && known)
        status = fammm_eigenbasis_find(forms, known, &basis, diagonal, err);
    forms->rounded.basis = basis;
    if (status == FAMMM_OK && !(round_forms(forms, diagonal) &&
                                (!basis || basis->rounded || round_basis(forms->families, basis))))
        status = fammm_no_memory(err, "the scan's tables");
    fammm_free(diagonal);
    return status;
}

void fammm_panel_release(fammm_panel *panel)
{
    fammm_lanes_free(panel->lanes);
    fammm_free(panel->dosage);
    fammm_free(panel->sums);
    *panel = (fammm_panel){0};
}

static size_t sum_count(const fammm_sheaf *sheaf)
{
    size_t count = 0;
    for (; sheaf; sheaf = sheaf->next)
        count += sheaf->forms->stride * LANES;
    return count;
}

static size_t tile_room(const fammm_families *families)
{
    return ROWS + families->largest;
}

static bool make_room(fammm_panel *panel, const fammm_sheaf *sheaf)
{
    const fammm_forms *forms = sheaf->forms;
    if (!panel->lanes)
        panel->lanes = fammm_lanes_new(&forms->crossing->null->cohort, forms->families->people);
    if (!panel->dosage)
        panel->dosage = fammm_alloc_aligned(2 * tile_room(forms->families), sizeof *panel->dosage);
    return panel->lanes && panel->dosage &&
           fammm_reserve(&panel->sums, &panel->capacity, sum_count(sheaf), sizeof *panel->sums);
}

/* Up to ROWS people. `dosage` is the first one's, and earlier relatives' lie before it. */
typedef struct stretch {
    const fammm_lane_row *dosage, *squares; /* the second of U'g */
    const uint16_t *rank;
    size_t count, place, entry; /* the last two count all earlier people, and their weights */
} stretch;

FAMMM_INLINE void add_products(fammm_lane_row *total, const float *weight,
                               const fammm_lane_row *dosage, const fammm_lane_row *end,
                               const size_t forms)
{
    do {
        for (size_t k = 0; k < VECTORS; k++)
            for (size_t f = 0; f < forms; f++)
                total[f][k] += weight[f] * (*dosage)[k];
        weight += forms;
    } while (++dosage < end);
}

FAMMM_INLINE void flush(fammm_lane_row *total, double *sums, const size_t forms)
{
    const float *each = (const float *)total;
    for (size_t i = 0; i < forms * LANES; i++)
        sums[i] += each[i];
}

FAMMM_INLINE void add_linear(const float *weight, const fammm_lane_row *values, const stretch *rows,
                             double *sums, const size_t forms)
{
    fammm_lane_row total[GROUP] = {{{0}}}, kept[GROUP];
    weight += rows->place * forms;
    size_t i = 0;
    /* One form alone would wait for each sum, so its rows take turns among them all. */
    for (; forms == 1 && i + GROUP < rows->count; i += GROUP)
        for (size_t turn = 0; turn < GROUP; turn++)
            add_products(total + turn, weight + i + turn, values + i + turn, values + i + turn + 1,
                         1);
    for (size_t turn = 1; forms == 1 && turn < GROUP; turn++)
        for (size_t k = 0; k < VECTORS; k++)
            total[0][k] += total[turn][k];
    add_products(total, weight + i, values + i, values + rows->count, forms);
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
    fammm_lane_row kept[GROUP] = {{{0}}};
    volatile fammm_lane_row *total = kept;
    weight += rows->entry * forms;
    for (size_t i = 0; i < rows->count; i++) {
        const fammm_lane_row *own = rows->dosage + i;
        fammm_lane_row row[GROUP] = {{{0}}};
        add_products(row, weight, own - rows->rank[i], own + 1, forms);
        weight += (rows->rank[i] + 1U) * forms;
        for (size_t k = 0; k < VECTORS; k++) {
            const fammm_floats dosage = (*(const volatile fammm_lane_row *)own)[k];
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
        FAMMM_WITH_CONSTANT_TO_3(forms->n_forms - f, add_linear, linear_group(forms, f),
                                 rows->dosage, rows, sums + f * LANES);
    for (size_t f = 0; forms->pair && f < forms->n_quadratic; f += GROUP)
        if (forms->rounded.basis)
            FAMMM_WITH_CONSTANT_TO_3(forms->n_quadratic - f, add_linear, quadratic_group(forms, f),
                                     rows->squares, rows, sums + f * LANES);
        else
            FAMMM_WITH_CONSTANT_TO_3(forms->n_quadratic - f, add_quadratic,
                                     quadratic_group(forms, f), rows, sums + f * LANES);
}

FAMMM_INLINE void square_products(const float *weight, const fammm_lane_row *dosage, size_t size,
                                  fammm_lane_row *out, const size_t count)
{
    fammm_lane_row total[GROUP] = {{{0}}};
    add_products(total, weight, dosage, dosage + size, count);
    for (size_t f = 0; f < count; f++)
        for (size_t k = 0; k < VECTORS; k++)
            out[f][k] = total[f][k] * total[f][k];
}

/* Whole families, from place `from` to `to`. `entry` counts the earlier people's weights. */
typedef struct tile {
    const fammm_lane_row *dosage;
    fammm_lane_row *squares;
    size_t from, to, entry;
} tile;

FAMMM_VECTORISED
static void rotate(const fammm_forms *forms, const tile *people)
{
    const float *weight = forms->rounded.basis->rounded + 2 * people->entry - people->from;
    for (size_t i = 0, size; i < people->to - people->from; i += size, weight += size * size) {
        size = fammm_family_size_at(forms->families, people->from + i);
        for (size_t k = 0; k < size; k += GROUP)
            FAMMM_WITH_CONSTANT_TO_3(size - k, square_products, weight + k * size,
                                     people->dosage + i, size, people->squares + i + k);
    }
}

static size_t entry_count(const uint16_t *rank, size_t people)
{
    uint32_t count = 0;
    for (size_t i = 0; i < people; i++)
        count += rank[i] + 1U;
    return count;
}

static void add_tile(const fammm_forms *forms, const tile *people, double *sums)
{
    const size_t count = people->to - people->from, parts = (count + ROWS / 2) / ROWS;
    const size_t length = 1 + (count - 1) / (parts + !parts);
    stretch rows = {.entry = people->entry};
    for (size_t i = 0; i < count; i += length) {
        rows = (stretch){people->dosage + i,
                         (const fammm_lane_row *)people->squares + i,
                         forms->families->rank + people->from + i,
                         fammm_least(length, count - i),
                         people->from + i,
                         rows.entry};
        add_stretch(forms, &rows, sums);
        if (i + length < count)
            rows.entry += entry_count(rows.rank, length);
    }
}

static void add_sheaf(const fammm_sheaf *sheaf, const tile *people, double *sums)
{
    const fammm_eigenbasis *rotated = NULL;
    for (; sheaf; sheaf = sheaf->next) {
        const fammm_forms *forms = sheaf->forms;
        if (forms->rounded.basis && forms->rounded.basis != rotated) {
            rotate(forms, people);
            rotated = forms->rounded.basis;
        }
        add_tile(forms, people, sums);
        sums += forms->stride * LANES;
    }
}

/* Variants that wait to go through the lanes together. */
typedef struct queue {
    size_t count, place[LANES];
    const fammm_carriers *variant[LANES];
} queue;

/* From rows of lanes to each variant's row of forms, whose padding comes out as zero. */
FAMMM_VECTORISED
static void hand_over(const fammm_sheaf *sheaf, const queue *waiting, const double *sums)
{
    const size_t stride = sheaf->forms->stride;
    for (size_t f = 0; f < stride; f += 4, sums += 4 * LANES) {
        const fammm_quad unit = FAMMM_READ_QUAD(sheaf->forms->rounded.unit + f);
        double *to = sheaf->sums + f;
        for (size_t v = 0, count = waiting->count; v < count; v++)
            FAMMM_QUAD(to + waiting->place[v] * stride) =
                unit *
                (fammm_quad){sums[v], sums[v + LANES], sums[v + 2 * LANES], sums[v + 3 * LANES]};
    }
}

static void add_queue(const fammm_panel *panel, const fammm_sheaf *sheaf, queue *waiting)
{
    const fammm_families *families = sheaf->forms->families;
    memset(panel->sums, 0, sum_count(sheaf) * sizeof *panel->sums);
    fammm_lanes_load(panel->lanes, waiting->count, waiting->variant);
    for (size_t from = 0, to, entry = 0; from < families->n; from = to) {
        to = fammm_least(from + ROWS, families->n);
        while (to < families->n && families->rank[to] > 0)
            to++;
        fammm_lanes_spread(panel->lanes, from, to - from, panel->dosage);
        const tile people = {(const fammm_lane_row *)panel->dosage,
                             panel->dosage + tile_room(families), from, to, entry};
        add_sheaf(sheaf, &people, panel->sums);
        entry += entry_count(families->rank + from, to - from);
    }
    const double *sums = panel->sums;
    for (const fammm_sheaf *own = sheaf; own; own = own->next) {
        hand_over(own, waiting, sums);
        sums += own->forms->stride * LANES;
    }
    waiting->count = 0;
}

fammm_status fammm_panel_add(fammm_panel *panel, const fammm_sheaf *sheaf, size_t common_from,
                             const fammm_carriers *variants, size_t count, const size_t *chosen,
                             fammm_error *err)
{
    if (!make_room(panel, sheaf))
        return fammm_no_memory(err, "a batch of variants");
    queue queues[2] = {0}; /* of calls and of dosages */
    for (size_t v = 0; v < count; v++) {
        const fammm_carriers *variant = &variants[chosen[v]];
        if (variant->count < common_from)
            continue;
        queue *own = &queues[!variant->calls];
        own->place[own->count] = chosen[v];
        own->variant[own->count++] = variant;
        if (own->count == LANES)
            add_queue(panel, sheaf, own);
    }
    for (queue *own = queues; own < queues + 2; own++)
        if (own->count > 0)
            add_queue(panel, sheaf, own);
    return FAMMM_OK;
}
