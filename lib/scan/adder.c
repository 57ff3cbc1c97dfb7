/* Evaluating the forms: the scan's inner loops.
 *
 * A variant with few carriers visits only their rows of the tables, with the forms across the
 * lanes of a vector. The others go through a panel, with variants across the lanes. */
#include "scan/forms.h"

#include "core/alloc.h"
#include "core/simd.h"

#include <string.h>

enum {
    LANES = 4,
    PANEL_VECTORS = 4,
    PANEL = LANES * PANEL_VECTORS, /* variants */
    PANEL_FORMS = 3,               /* with PANEL_VECTORS, as many sums as fit in registers */
    PANEL_TILE = 128,              /* people */
    ROW_VECTORS = 6,
    SPARSE_GROUP = 256,    /* variants that share each tile of the table while it is in cache */
    TILE_BYTES = 192 << 10 /* of that tile */
};

/* A carrier, listed after the earlier carriers in the family. */
typedef struct relative {
    size_t offset; /* of the pair with this person, within a later relative's row */
    double value;
} relative;

/* A carrier who has such relatives. */
typedef struct pairing {
    uint32_t first, count, row;
} pairing;

typedef struct tally {
    uint32_t variant, count;
} tally;

struct fammm_adder {
    relative *relatives;
    pairing *pairings;
    tally *tallies; /* at each family's first place */
    uint32_t variant;
    double *panel, *panel_sums;
    fammm_arena arena;
};

fammm_adder *fammm_adder_new(const fammm_families *families, size_t most_forms)
{
    fammm_adder *adder = fammm_alloc(1, sizeof *adder);
    if (!adder)
        return NULL;
    adder->relatives = FAMMM_NEW(&adder->arena, relative, families->n);
    adder->pairings = FAMMM_NEW(&adder->arena, pairing, families->n + 1);
    adder->tallies = FAMMM_NEW(&adder->arena, tally, families->n);
    adder->panel = fammm_alloc_aligned(families->n * PANEL, sizeof(double));
    adder->panel_sums = fammm_alloc_aligned(most_forms * PANEL, sizeof(double));
    if (!adder->arena.failed && adder->panel && adder->panel_sums)
        return adder;
    fammm_adder_free(adder);
    return NULL;
}

void fammm_adder_free(fammm_adder *adder)
{
    if (!adder)
        return;
    fammm_free(adder->panel);
    fammm_free(adder->panel_sums);
    fammm_arena_release(&adder->arena);
    fammm_free(adder);
}

/* Call a kernel with its last argument as a constant, so that its sums stay in registers. */
#define WITH_CONSTANT_TO_3(count, kernel, ...)                                                     \
    ((count) == 1   ? kernel(__VA_ARGS__, 1)                                                       \
     : (count) == 2 ? kernel(__VA_ARGS__, 2)                                                       \
                    : kernel(__VA_ARGS__, 3))
#define WITH_CONSTANT_TO_6(count, kernel, ...)                                                     \
    ((count) <= 3   ? WITH_CONSTANT_TO_3(count, kernel, __VA_ARGS__)                               \
     : (count) == 4 ? kernel(__VA_ARGS__, 4)                                                       \
     : (count) == 5 ? kernel(__VA_ARGS__, 5)                                                       \
                    : kernel(__VA_ARGS__, 6))

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A run of one variant's carriers. */
typedef struct run {
    const int32_t *person;
    const double *value;
    size_t count;
} run;

/* Add some vectors of each carrier's row, times the value; the first `squares` times its square. */
FAMMM_INLINE void add_rows(const fammm_forms *forms, run carriers, size_t at, double *sums,
                           const size_t squares, const size_t vectors)
{
    const double *table = forms->single + at * LANES;
    const size_t stride = forms->stride;
    fammm_quad total[ROW_VECTORS];
    for (size_t f = 0; f < vectors; f++)
        total[f] = ((fammm_quad *)sums)[at + f];
    for (size_t c = 0; c < carriers.count; c++) {
        const fammm_quad *row = (const fammm_quad *)(table + (size_t)carriers.person[c] * stride);
        const double value = carriers.value[c];
        for (size_t f = 0; f < vectors; f++)
            total[f] += (f < squares ? value * value : value) * row[f];
    }
    for (size_t f = 0; f < vectors; f++)
        ((fammm_quad *)sums)[at + f] = total[f];
}

FAMMM_VECTORISED
static void add_singles(const fammm_forms *forms, run carriers, double *sums)
{
    const size_t last_square = forms->first_linear / LANES - 1, end = forms->stride / LANES;
    for (size_t at = 0; at < last_square; at += ROW_VECTORS)
        WITH_CONSTANT_TO_6(last_square - at, add_rows, forms, carriers, at, sums, ROW_VECTORS);
    WITH_CONSTANT_TO_6(end - last_square, add_rows, forms, carriers, last_square, sums, 1);
    for (size_t at = last_square + ROW_VECTORS; at < end; at += ROW_VECTORS)
        WITH_CONSTANT_TO_6(end - at, add_rows, forms, carriers, at, sums, 0);
}

/* Sort the carriers into their families, without a branch, and count the pairings. */
static size_t pair_up(const fammm_forms *forms, fammm_adder *adder, const fammm_carriers *variant)
{
    const fammm_member *members = forms->families->member;
    if (++adder->variant == 0) {
        memset(adder->tallies, 0, forms->families->n * sizeof *adder->tallies);
        adder->variant = 1;
    }
    const uint32_t current = adder->variant;
    size_t count = 0;
    for (size_t c = 0, end = variant->count; c < end; c++) {
        const fammm_member own = members[variant->person[c]];
        tally *family = &adder->tallies[own.first];
        const uint32_t earlier = family->count & -(uint32_t)(family->variant == current);
        *family = (tally){current, earlier + 1};
        adder->relatives[own.first + earlier] =
            (relative){own.rank * forms->pair_stride, variant->value[c]};
        adder->pairings[count] = (pairing){own.first, earlier, own.row};
        count += earlier > 0;
    }
    return count;
}

FAMMM_INLINE void add_pairings(const fammm_forms *forms, const fammm_adder *adder, size_t count,
                               size_t at, double *sums, const size_t vectors)
{
    fammm_quad total[ROW_VECTORS] = {{0}};
    for (const pairing *next = adder->pairings; next < adder->pairings + count; next++) {
        const double *row = forms->pair + next->row * forms->pair_stride + at * LANES;
        const relative *other = adder->relatives + next->first, *own = other + next->count;
        fammm_quad sum[ROW_VECTORS] = {{0}};
        do {
            for (size_t f = 0; f < vectors; f++)
                sum[f] += other->value * ((const fammm_quad *)(row + other->offset))[f];
        } while (++other < own);
        for (size_t f = 0; f < vectors; f++)
            total[f] += own->value * sum[f];
    }
    for (size_t f = 0; f < vectors; f++)
        ((fammm_quad *)sums)[at + f] += total[f];
}

FAMMM_VECTORISED
static void add_pairs(const fammm_forms *forms, fammm_adder *adder, const fammm_carriers *variant,
                      double *sums)
{
    const size_t count = pair_up(forms, adder, variant), end = forms->first_linear / LANES;
    for (size_t at = 0; at < end; at += ROW_VECTORS)
        WITH_CONSTANT_TO_6(end - at, add_pairings, forms, adder, count, at, sums);
}

/* Variants that wait to go through one of the kernels together. */
typedef struct queue {
    size_t count;
    const fammm_carriers *variant[SPARSE_GROUP];
    double *sums[SPARSE_GROUP];
    size_t done[SPARSE_GROUP]; /* the carriers in earlier tiles */
} queue;

/* The carriers of variant v from the last call's end up to person `end`. */
static run next_run(queue *waiting, size_t v, size_t end)
{
    const fammm_carriers *variant = waiting->variant[v];
    const size_t from = waiting->done[v];
    size_t to = from;
    /* People are distinct, so the run is no longer than the tile. */
    size_t length = from < variant->count && (size_t)variant->person[from] < end
                        ? least(variant->count - from, end - (size_t)variant->person[from])
                        : 0;
    for (; length > 1; length -= length / 2)
        to += (size_t)variant->person[to + length / 2] < end ? length / 2 : 0;
    to += length;
    waiting->done[v] = to;
    return (run){variant->person + from, variant->value + from, to - from};
}

static void add_sparse(const fammm_forms *forms, fammm_adder *adder, queue *waiting)
{
    const size_t tile = 1 + TILE_BYTES / (forms->stride * sizeof(double));
    for (size_t start = 0; start < forms->families->n; start += tile)
        for (size_t v = 0; v < waiting->count; v++)
            add_singles(forms, next_run(waiting, v, start + tile), waiting->sums[v]);
    for (size_t v = 0; forms->pair && v < waiting->count; v++)
        add_pairs(forms, adder, waiting->variant[v], waiting->sums[v]);
    waiting->count = 0;
}

typedef fammm_quad panel_row[PANEL_VECTORS];

FAMMM_INLINE void add_multiples(panel_row *total, const double *weight, const fammm_quad *dosage,
                                const size_t count)
{
    for (size_t k = 0; k < PANEL_VECTORS; k++)
        for (size_t f = 0; f < count; f++)
            total[f][k] += weight[f] * dosage[k];
}

FAMMM_INLINE void panel_linear(const fammm_forms *forms, fammm_adder *adder, size_t from, size_t to,
                               size_t at, const size_t count)
{
    panel_row *panel = (panel_row *)adder->panel, *sums = (panel_row *)adder->panel_sums + at;
    const size_t stride = forms->stride;
    panel_row total[PANEL_FORMS] = {{{0}}};
    const double *row = forms->single + from * stride + at;
    for (size_t i = from; i < to; i++, row += stride)
        add_multiples(total, row, panel[i], count);
    for (size_t f = 0; f < count; f++)
        for (size_t k = 0; k < PANEL_VECTORS; k++)
            sums[f][k] += total[f][k];
}

/* g_i times the sum over relatives j <= i of W_ij g_j. */
FAMMM_INLINE void panel_quadratic(const fammm_forms *forms, fammm_adder *adder, size_t from,
                                  size_t to, size_t at, const size_t count)
{
    panel_row *panel = (panel_row *)adder->panel, *sums = (panel_row *)adder->panel_sums + at;
    const fammm_families *families = forms->families;
    const size_t stride = forms->pair_stride;
    for (size_t i = from; i < to; i++) {
        const fammm_member own = families->member[i];
        const int32_t *other = families->people + own.first;
        const double *pair = forms->pair + own.row * stride + at;
        panel_row total[PANEL_FORMS] = {{{0}}};
        add_multiples(total, forms->single + i * forms->stride + at, panel[i], count);
        for (size_t j = 0; j < own.rank; j++, pair += stride)
            add_multiples(total, pair, panel[other[j]], count);
        for (size_t k = 0; k < PANEL_VECTORS; k++)
            for (size_t f = 0; f < count; f++)
                sums[f][k] += panel[i][k] * total[f][k];
    }
}

FAMMM_VECTORISED
static void add_tile(const fammm_forms *forms, fammm_adder *adder, size_t from, size_t to)
{
    for (size_t at = forms->first_linear; at < forms->n_forms; at += PANEL_FORMS)
        WITH_CONSTANT_TO_3(forms->n_forms - at, panel_linear, forms, adder, from, to, at);
    for (size_t at = 0; forms->pair && at < forms->n_quadratic; at += PANEL_FORMS)
        WITH_CONSTANT_TO_3(forms->n_quadratic - at, panel_quadratic, forms, adder, from, to, at);
}

static void add_panel(const fammm_forms *forms, fammm_adder *adder, queue *waiting)
{
    const size_t n = forms->families->n;
    memset(adder->panel_sums, 0, forms->n_forms * PANEL * sizeof(double));
    for (size_t from = 0; from < n; from += PANEL_TILE) {
        const size_t to = least(from + PANEL_TILE, n);
        memset(adder->panel + from * PANEL, 0, (to - from) * PANEL * sizeof(double));
        for (size_t v = 0; v < waiting->count; v++) {
            const run carriers = next_run(waiting, v, to);
            for (size_t c = 0; c < carriers.count; c++)
                adder->panel[(size_t)carriers.person[c] * PANEL + v] = carriers.value[c];
        }
        add_tile(forms, adder, from, to);
    }
    for (size_t v = 0; v < waiting->count; v++)
        for (size_t f = 0; f < forms->n_forms; f++)
            waiting->sums[v][f] = adder->panel_sums[f * PANEL + v];
    waiting->count = 0;
}

/* By rough counts of cycles. */
static bool suits_panel(const fammm_forms *forms, size_t carriers)
{
    const double n = (double)forms->families->n, count = (double)carriers;
    const double pairs = forms->pair ? (double)forms->families->n_pairs : 0.0;
    const double quadratic = (double)forms->n_quadratic;
    const double panel =
        (n * (double)forms->n_forms + pairs * (quadratic + 0.5)) / 7.0 + 1.5 * n + 2.0 * count;
    const double sparse = count * (10.0 + 0.25 * (double)forms->stride) +
                          pairs * count * count / (n * n) * (2.5 + 0.3 * quadratic);
    return panel < sparse;
}

void fammm_forms_add(const fammm_forms *forms, fammm_adder *adder, size_t count,
                     const fammm_carriers *const *variants, double *const *sums)
{
    queue sparse, dense;
    sparse.count = dense.count = 0;
    for (size_t v = 0; v < count; v++) {
        queue *chosen = suits_panel(forms, variants[v]->count) ? &dense : &sparse;
        memset(sums[v], 0, forms->stride * sizeof(double));
        chosen->variant[chosen->count] = variants[v];
        chosen->sums[chosen->count] = sums[v];
        chosen->done[chosen->count++] = 0;
        if (dense.count == PANEL)
            add_panel(forms, adder, &dense);
        if (sparse.count == SPARSE_GROUP)
            add_sparse(forms, adder, &sparse);
    }
    if (dense.count)
        add_panel(forms, adder, &dense);
    add_sparse(forms, adder, &sparse);
}
