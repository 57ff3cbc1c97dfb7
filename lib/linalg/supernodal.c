/* The analysis and the factorisation. */
#include "linalg/supernodal.h"

#include "core/error.h"
#include "core/memory.h"
#include "linalg/cholmod_calls.h"
#include "linalg/dense.h"

#include <string.h>

typedef struct pair_list {
    size_t count;
    const int32_t *row, *column;
    int32_t *by_row; /* scratch: pairs in the order of their rows */
    int64_t *cursor; /* scratch: n + 1 */
} pair_list;

static void place_pair(const fammm_analysis *analysis, const pair_list *pairs, size_t p,
                       int32_t *row, int32_t *column)
{
    const int32_t i = analysis->position[pairs->row[p]], j = analysis->position[pairs->column[p]];
    *row = i > j ? i : j;
    *column = i > j ? j : i;
}

static void sort_by_row(const fammm_analysis *analysis, pair_list *pairs)
{
    int32_t i, j;
    memset(pairs->cursor, 0, (analysis->n + 1) * sizeof *pairs->cursor);
    for (size_t p = 0; p < pairs->count; p++) {
        place_pair(analysis, pairs, p, &i, &j);
        pairs->cursor[i + 1]++;
    }
    for (size_t k = 0; k < analysis->n; k++)
        pairs->cursor[k + 1] += pairs->cursor[k];
    for (size_t p = 0; p < pairs->count; p++) {
        place_pair(analysis, pairs, p, &i, &j);
        pairs->by_row[pairs->cursor[i]++] = (int32_t)p;
    }
}

/* The lower triangle in the current order. Taken by row, a column's repeats come together. */
static bool gather_pattern(fammm_analysis *analysis, pair_list *pairs, int32_t *slot)
{
    const size_t n = analysis->n;
    int64_t *start = analysis->start, *last_row = pairs->cursor;
    int32_t i, j;
    sort_by_row(analysis, pairs);
    memset(start, 0, (n + 1) * sizeof *start);
    memset(last_row, -1, n * sizeof *last_row);
    for (size_t k = 0; k < pairs->count; k++) {
        place_pair(analysis, pairs, pairs->by_row[k], &i, &j);
        start[j + 1] += last_row[j] != i;
        last_row[j] = i;
        slot[pairs->by_row[k]] = (int32_t)start[j + 1] - 1;
    }
    for (size_t k = 0; k < n; k++)
        start[k + 1] += start[k];
    analysis->n_slots = start[n];
    if (!analysis->index)
        analysis->index = FAMMM_NEW(&analysis->arena, int64_t, analysis->n_slots);
    for (size_t p = 0; analysis->index && p < pairs->count; p++) {
        place_pair(analysis, pairs, p, &i, &j);
        slot[p] += (int32_t)start[j];
        analysis->index[slot[p]] = i;
    }
    return analysis->index;
}

/* What the cost depends on. `updates` counts the entries that supernodes scatter to later ones. */
typedef struct extent {
    double n, pairs, slots, supernodes, stored, scratch, updates, flops;
} extent;

/* CHOLMOD's own scratch is no larger than ours. */
static double factor_bytes(const extent *e)
{
    return 16 * (e->stored + e->slots + e->scratch) + 8 * (FAMMM_WIDE_PANEL + 8) * e->n;
}

/* The pattern, and AMD's copy of both triangles with its elbow room. */
static double analysis_bytes(double n, double pairs)
{
    return 150 * n + 40 * pairs;
}

static fammm_supernodal_work work_of(const extent *e)
{
    return (fammm_supernodal_work){
        .analysis = 2e-5 + 4e-7 * e->n + 2e-8 * e->pairs + 6e-8 * e->slots,
        .iteration = 2.5e-6 * e->supernodes + 1e-8 * e->slots + 3e-9 * e->updates + e->flops / 14e9,
        .column = 2e-9 * e->n + 2.5e-10 * e->stored,
        .bytes = factor_bytes(e) + analysis_bytes(e->n, e->slots)};
}

fammm_supernodal_work fammm_supernodal_least_work(double n, double pairs, double slots)
{
    const double per_column = slots / fmax(n, 1);
    return work_of(&(extent){.n = n,
                             .pairs = pairs,
                             .slots = slots,
                             .supernodes = n / fmax(per_column, 6),
                             .stored = slots,
                             .flops = slots * per_column});
}

static size_t work_length(const fammm_analysis *analysis)
{
    return analysis->tallest * (analysis->tallest + FAMMM_WIDE_PANEL) + analysis->largest_panel;
}

static extent extent_of(const fammm_analysis *analysis)
{
    return (extent){.n = (double)analysis->n,
                    .slots = (double)analysis->n_slots,
                    .supernodes = (double)analysis->n_supernodes,
                    .stored = (double)analysis->value_start[analysis->n_supernodes],
                    .scratch = (double)work_length(analysis)};
}

static void measure_supernodes(fammm_analysis *analysis, size_t n_pairs)
{
    double updates = 0, flops = 0;
    for (size_t s = 0; s < analysis->n_supernodes; s++) {
        const fammm_supernode node = fammm_supernode_at(analysis, s);
        for (size_t j = 0; j < node.width; j++)
            analysis->owner[node.first + j] = (int32_t)s;
        if (node.below > analysis->tallest)
            analysis->tallest = node.below;
        if (node.below * node.width > analysis->largest_panel)
            analysis->largest_panel = node.below * node.width;
        const double width = (double)node.width;
        updates += (double)(node.below * node.below) / 2;
        flops += width * (width * width / 3 + (double)(node.below * node.height));
    }
    extent e = extent_of(analysis);
    e.pairs = (double)n_pairs;
    e.updates = updates;
    e.flops = flops;
    analysis->work = work_of(&e);
}

static fammm_status analyse(fammm_analysis *analysis, pair_list *pairs, int32_t *slot,
                            fammm_error *err)
{
    analysis->position = FAMMM_NEW(&analysis->arena, int32_t, analysis->n);
    analysis->owner = FAMMM_NEW(&analysis->arena, int32_t, analysis->n);
    analysis->start = FAMMM_NEW(&analysis->arena, int64_t, analysis->n + 1);
    if (analysis->arena.failed)
        return fammm_no_memory(err, "a sparse analysis");
    for (size_t i = 0; i < analysis->n; i++)
        analysis->position[i] = (int32_t)i;
    if (!gather_pattern(analysis, pairs, slot))
        return fammm_no_memory(err, "a sparse analysis");
    FAMMM_TRY(fammm_cholmod_analyse(analysis, err));
    gather_pattern(analysis, pairs, slot);
    measure_supernodes(analysis, pairs->count);
    return FAMMM_OK;
}

fammm_status fammm_analysis_new(size_t n, size_t n_pairs, const int32_t *row, const int32_t *column,
                                int32_t *slot, fammm_analysis **out, fammm_error *err)
{
    *out = nullptr;
    FAMMM_TRY(fammm_memory_require(analysis_bytes((double)n, (double)n_pairs), 0, err,
                                   "ordering a sparse matrix of %zu rows", n));
    fammm_arena scratch = {};
    pair_list pairs = {n_pairs, row, column, FAMMM_NEW(&scratch, int32_t, n_pairs),
                       FAMMM_NEW(&scratch, int64_t, n + 1)};
    fammm_analysis *analysis = fammm_alloc(1, sizeof *analysis);
    if (analysis)
        analysis->n = n;
    const fammm_status status = analysis && !scratch.failed
                                    ? analyse(analysis, &pairs, slot, err)
                                    : fammm_no_memory(err, "a sparse analysis");
    fammm_arena_release(&scratch);
    *out = status == FAMMM_OK ? analysis : nullptr;
    if (status != FAMMM_OK)
        fammm_analysis_free(analysis);
    return status;
}

void fammm_analysis_free(fammm_analysis *analysis)
{
    if (!analysis)
        return;
    fammm_cholmod_release(analysis->symbolic);
    fammm_arena_release(&analysis->arena);
    fammm_free(analysis);
}

fammm_status fammm_supernodal_start(fammm_supernodal *factor, const fammm_analysis *analysis,
                                    fammm_arena *arena, fammm_error *err)
{
    const extent e = extent_of(analysis);
    FAMMM_TRY(
        fammm_memory_require(factor_bytes(&e), 0, err, "a sparse factor of %zu rows", analysis->n));
    const size_t stored = analysis->value_start[analysis->n_supernodes];
    factor->analysis = analysis;
    factor->values = FAMMM_NEW(arena, double, analysis->n_slots);
    factor->inverse = FAMMM_NEW(arena, double, analysis->n_slots);
    factor->panel = FAMMM_NEW(arena, double, FAMMM_WIDE_PANEL * analysis->n);
    factor->l = FAMMM_NEW(arena, double, stored);
    factor->z = FAMMM_NEW(arena, double, stored);
    factor->work = FAMMM_NEW(arena, double, work_length(analysis));
    factor->places = FAMMM_NEW(arena, int64_t, analysis->tallest);
    return arena->failed ? fammm_no_memory(err, "a sparse factor") : FAMMM_OK;
}

/* A column's first slot is its diagonal entry. */
static bool has_regular_pivots(const fammm_supernodal *factor, double *logdet)
{
    const fammm_analysis *analysis = factor->analysis;
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    for (size_t s = 0; s < analysis->n_supernodes; s++) {
        const fammm_supernode node = fammm_supernode_at(analysis, s);
        for (size_t j = 0; j < node.width; j++) {
            const double root = factor->l[node.offset + j + j * node.height];
            const double entry = factor->values[analysis->start[node.first + j]];
            if (!(root * root > FAMMM_SMALLEST_PIVOT * entry))
                return false;
            fammm_log_product_times(&determinant, root);
        }
    }
    *logdet = 2 * fammm_log_product_value(&determinant);
    return isfinite(*logdet);
}

fammm_status fammm_supernodal_factor(fammm_supernodal *factor, double *logdet, fammm_error *err)
{
    bool is_definite = true;
    factor->is_inverted = false;
    for (size_t k = 0; k < factor->analysis->n_slots; k++)
        is_definite &= isfinite(factor->values[k]) != 0;
    if (is_definite)
        FAMMM_TRY(fammm_cholmod_factor(factor, &is_definite, err));
    if (!is_definite || !has_regular_pivots(factor, logdet))
        return fammm_not_positive_definite(err);
    return FAMMM_OK;
}
