/* People go by in the families' order, a tile at a time. A tile's dosages are spread over the lanes
 * while it is in the first cache, each form's weights stream past them once, and the sums move to
 * double precision after every few rows, so that rounding errors do not pile up. */
#include "scan/panel.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"
#include "core/sizes.h"
#include "scan/panel_tables.h"

#include <string.h>

static constexpr int LANES = FAMMM_PANEL_LANES;
static constexpr int VECTORS = FAMMM_ROW_VECTORS;
static constexpr int GROUP = FAMMM_PANEL_GROUP;
static constexpr int ROWS = 64;

void fammm_panel_release(fammm_panel *panel)
{
    fammm_lanes_free(panel->lanes);
    fammm_free(panel->dosage);
    fammm_free(panel->sums);
    *panel = (fammm_panel){};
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

/* About ROWS people's dosages, whose earlier relatives' lie before them; or as many squares. */
typedef struct stretch {
    const fammm_lane_row *values;
    const uint16_t *rank;
    size_t count, place, entry; /* the last two count all earlier rows, and their weights */
} stretch;

FAMMM_INLINE void add_products(fammm_lane_row *total, const float *weight,
                               const fammm_lane_row *dosage, const fammm_lane_row *end,
                               const size_t forms)
{
    for (; dosage < end; dosage++, weight += forms)
        for (size_t k = 0; k < VECTORS; k++)
            for (size_t f = 0; f < forms; f++)
                total[f][k] += weight[f] * (*dosage)[k];
}

/* Of one row or more. The sums start from the first, since a zero would take one of the registers,
 * and they need all. */
FAMMM_INLINE void sum_products(fammm_lane_row *total, const float *weight,
                               const fammm_lane_row *dosage, const fammm_lane_row *end,
                               const size_t forms)
{
    for (size_t k = 0; k < VECTORS; k++)
        for (size_t f = 0; f < forms; f++)
            total[f][k] = weight[f] * (*dosage)[k];
    add_products(total, weight + forms, dosage + 1, end, forms);
}

FAMMM_INLINE void flush(fammm_lane_row *total, double *sums, const size_t forms)
{
    const float *each = (const float *)total;
    for (size_t i = 0; i < forms * LANES; i++)
        sums[i] += each[i];
}

FAMMM_INLINE void add_linear(const float *weight, const stretch *rows, double *sums,
                             const size_t forms)
{
    fammm_lane_row total[GROUP] = {}, kept[GROUP];
    const fammm_lane_row *values = rows->values;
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
    if (forms == 1)
        add_products(total, weight + i, values + i, values + rows->count, 1);
    else
        sum_products(total, weight, values, values + rows->count, forms);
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
    fammm_lane_row kept[GROUP] = {};
    volatile fammm_lane_row *total = kept;
    weight += rows->entry * forms;
    for (size_t i = 0; i < rows->count; i++) {
        const fammm_lane_row *own = rows->values + i;
        fammm_lane_row row[GROUP];
        sum_products(row, weight, own - rows->rank[i], own + 1, forms);
        weight += (rows->rank[i] + 1U) * forms;
        for (size_t k = 0; k < VECTORS; k++) {
            const fammm_floats dosage = (*(const volatile fammm_lane_row *)own)[k];
            for (size_t f = 0; f < forms; f++)
                total[f][k] += dosage * row[f][k];
        }
    }
    flush(kept, sums, forms);
}

/* `count` forms of `length` weights each. Apart from the quadratic ones, or their constants would
 * keep a register. */
FAMMM_VECTORISED static void add_linears(const float *weights, size_t length, size_t count,
                                         const stretch *rows, double *sums)
{
    for (size_t f = 0; f < count; f += GROUP)
        FAMMM_WITH_CONSTANT_TO_3(count - f, add_linear, weights + f * length, rows,
                                 sums + f * LANES);
}

FAMMM_VECTORISED static void add_quadratics(const fammm_forms *forms, const stretch *rows,
                                            double *sums)
{
    for (size_t f = 0; f < forms->n_quadratic; f += GROUP)
        FAMMM_WITH_CONSTANT_TO_3(forms->n_quadratic - f, add_quadratic,
                                 fammm_quadratic_group(forms, f), rows, sums + f * LANES);
}

FAMMM_INLINE void square_length(const fammm_lane_row *dosage, size_t size, fammm_lane_row *out)
{
    fammm_lane_row even = {}, odd = {};
    for (size_t k = 0; size % 2 && k < VECTORS; k++)
        even[k] = dosage[0][k] * dosage[0][k];
    for (size_t i = size % 2; i < size; i += 2)
        for (size_t k = 0; k < VECTORS; k++) {
            odd[k] += dosage[i][k] * dosage[i][k];
            even[k] += dosage[i + 1][k] * dosage[i + 1][k];
        }
    for (size_t k = 0; k < VECTORS; k++)
        (*out)[k] = even[k] + odd[k];
}

FAMMM_INLINE void square_products(const float *weight, const fammm_lane_row *dosage, size_t size,
                                  fammm_lane_row *out, const size_t count)
{
    fammm_lane_row total[GROUP];
    sum_products(total, weight, dosage, dosage + size, count);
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

FAMMM_VECTORISED static void rotate(const fammm_forms *forms, const tile *people)
{
    const fammm_eigenbasis *basis = forms->rounded.basis;
    const float *weight = basis->rounded + basis->start[people->from].weight;
    fammm_lane_row *out = people->squares;
    for (size_t i = 0, size; i < people->to - people->from; i += size) {
        size = fammm_family_size_at(forms->families, people->from + i);
        const size_t kept = fammm_eigenbasis_kept(basis, people->from + i, size);
        for (size_t k = 0; k < kept; k += GROUP)
            FAMMM_WITH_CONSTANT_TO_3(kept - k, square_products, weight + k * size,
                                     people->dosage + i, size, out + k);
        square_length(people->dosage + i, size, out + kept);
        weight += kept * size;
        out += kept + 1;
    }
}

static size_t entry_count(const uint16_t *rank, size_t people)
{
    uint32_t count = 0;
    for (size_t i = 0; i < people; i++)
        count += rank[i] + 1U;
    return count;
}

static size_t stretch_length(size_t count)
{
    return count < 3 * ROWS / 2 ? count : 1 + (count - 1) / ((count + ROWS / 2) / ROWS);
}

static void add_tile(const fammm_forms *forms, const tile *people, double *sums)
{
    const fammm_eigenbasis *basis = forms->rounded.basis;
    const size_t linear = forms->first_linear;
    size_t count = people->to - people->from, length = stretch_length(count);
    for (size_t i = 0, entry = people->entry; i < count; i += length) {
        const stretch rows = {people->dosage + i, forms->families->rank + people->from + i,
                              fammm_least(length, count - i), people->from + i, entry};
        add_linears(fammm_linear_group(forms, linear), forms->families->n, forms->n_forms - linear,
                    &rows, sums + linear * LANES);
        if (forms->pair && !basis)
            add_quadratics(forms, &rows, sums);
        if (i + length < count)
            entry += entry_count(rows.rank, length);
    }
    if (!basis)
        return;
    const size_t first = basis->start[people->from].square;
    count = basis->start[people->to].square - first;
    length = stretch_length(count);
    for (size_t i = 0; i < count; i += length)
        add_linears(fammm_quadratic_group(forms, 0), fammm_quadratic_length(forms),
                    forms->n_quadratic,
                    &(stretch){(const fammm_lane_row *)people->squares + i, nullptr,
                               fammm_least(length, count - i), first + i, 0},
                    sums);
}

static void add_sheaf(const fammm_sheaf *sheaf, const tile *people, double *sums)
{
    const fammm_eigenbasis *rotated = nullptr;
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
FAMMM_VECTORISED static void hand_over(const fammm_sheaf *sheaf, const queue *waiting,
                                       const double *sums)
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
    queue queues[2] = {}; /* of calls and of dosages */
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
