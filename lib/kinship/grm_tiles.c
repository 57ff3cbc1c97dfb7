/* Each pass through the genotypes serves as many tiles as fit a fixed budget, so memory does not
 * grow with n^2. Products are in single precision, at twice the speed, and batches are summed in
 * double precision, so the error does not grow with the number of variants. */
#include "kinship/grm_tiles.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/region.h"
#include "core/sizes.h"
#include "kinship/grm_holes.h"
#include "kinship/grm_patterns.h"
#include "kinship/grm_product.h"

#include <string.h>

enum {
    MAX_BATCH = 1024,
    MIN_BATCH = 32,
    SMALL_PART = 4, /* of a tile: so few samples do not repay finding their patterns */
    BATCH_BYTES = 128 << 20,
    STEPS_PER_PASS = 1000
};

typedef struct open_tile {
    fammm_grm_tile tile; /* `count` is of the variants that both lack, until the tile is closed */
    uint32_t *lacking;
} open_tile;

typedef struct scratch {
    fammm_patterns *patterns;
    size_t column; /* of the tiles that `patterns` serves in this batch, or SIZE_MAX */
    float *product;
    fammm_holes *holes;
} scratch;

typedef struct work {
    fammm_grm_job *job;
    fammm_genotypes *genotypes;
    size_t n, side;
    fammm_batch *batch;
    fammm_marker *markers; /* those that are looked up as patterns come first */
    size_t n_markers, n_looked_up, capacity;
    fammm_standardised standardised; /* the others */
    bool counts; /* some marker has had a missing call; until then the counts go untouched */
    open_tile *tiles;
    size_t n_tiles;
    scratch *scratch;
    size_t threads, pass, passes;
} work;

static bool is_wanted(const fammm_grm_job *job, const char *chromosome)
{
    static const char *const SKIPPED[] = {"X", "Y", "MT"};
    const char *name = fammm_chromosome_name(chromosome);
    for (size_t k = 0; k < sizeof SKIPPED / sizeof *SKIPPED; k++)
        if (strcmp(name, SKIPPED[k]) == 0)
            return false;
    return !job->chromosome ||
           (job->subtract_from > 0) == (strcmp(name, fammm_chromosome_name(job->chromosome)) == 0);
}

static fammm_status add_marker(work *w, const fammm_variant *variant, fammm_error *err)
{
    fammm_marker marker;
    if (!fammm_marker_describe(w->n, variant, w->job->options->min_frequency, &marker))
        return FAMMM_OK;
    const bool looks_up = variant->packed && w->n > w->job->options->tile / SMALL_PART;
    if (!looks_up && !fammm_standardised_add(&w->standardised, &marker, w->capacity))
        return fammm_no_memory(err, "a GRM");
    const size_t place = looks_up ? w->n_looked_up++ : w->n_markers;
    w->markers[w->n_markers++] = w->markers[place];
    w->markers[place] = marker;
    w->counts |= marker.has_holes && !w->job->options->mean_imputation;
    return FAMMM_OK;
}

static fammm_status update_tile(size_t task, size_t worker, void *context, fammm_error *err)
{
    const work *w = context;
    scratch *s = &w->scratch[worker];
    const fammm_grm_tile *tile = &w->tiles[task].tile;
    (void)err;
    if (s->column != tile->column)
        fammm_patterns_find(s->patterns, w->n_looked_up, w->markers, tile);
    s->column = tile->column;
    fammm_patterns_add(s->patterns, tile);
    fammm_product_add(&w->standardised, tile, s->product);
    if (w->counts)
        fammm_holes_add(s->holes, w->n_markers, w->markers, tile, w->tiles[task].lacking);
    return FAMMM_OK;
}

static fammm_status use_batch(work *w, fammm_error *err)
{
    w->n_markers = w->n_looked_up = w->standardised.count = 0;
    for (size_t i = 0; i < w->batch->count; i++) {
        const fammm_variant *variant = &w->batch->variant[i];
        if (!is_wanted(w->job, variant->chromosome))
            continue;
        FAMMM_TRY(fammm_genotypes_decode(w->genotypes, w->batch, i, err));
        if (!variant->untestable)
            FAMMM_TRY(add_marker(w, variant, err));
    }
    w->job->used += w->n_markers;
    if (w->job->used > UINT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a GRM takes at most %u variants", UINT32_MAX);
    if (!w->n_markers)
        return FAMMM_OK;
    for (size_t t = 0; t < w->threads; t++)
        w->scratch[t].column = SIZE_MAX;
    return fammm_parallel_for(w->n_tiles, w->threads, update_tile, w, NULL, NULL, err);
}

static fammm_status report(const work *w, fammm_error *err)
{
    size_t done, total;
    fammm_genotypes_progress(w->genotypes, &done, &total);
    const size_t steps = total ? (size_t)(STEPS_PER_PASS * (double)done / (double)total) : 0;
    if (fammm_genotypes_report(w->genotypes, w->pass * STEPS_PER_PASS + steps,
                               w->passes * STEPS_PER_PASS))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the GRM was cancelled");
    return FAMMM_OK;
}

static fammm_status run_pass(work *w, fammm_error *err)
{
    w->job->used = 0;
    FAMMM_TRY(fammm_genotypes_rewind(w->genotypes, err));
    do {
        FAMMM_TRY(fammm_genotypes_read(w->genotypes, w->batch, err));
        FAMMM_TRY(use_batch(w, err));
        FAMMM_TRY(report(w, err));
    } while (w->batch->count);
    if (w->job->used == w->job->subtract_from)
        return fammm_fail(
            err, FAMMM_ERR_DATA,
            "%s has no variant for a GRM, which needs polymorphic, autosomal ones%s%s",
            fammm_genotypes_name(w->genotypes), w->job->chromosome ? " outside chromosome " : "",
            w->job->chromosome ? w->job->chromosome : "");
    for (size_t t = 0; t < w->n_tiles; t++) {
        fammm_grm_tile tile = w->tiles[t].tile;
        tile.variants = (uint32_t)w->job->used;
        if (w->counts)
            fammm_holes_close(w->tiles[t].lacking, &tile);
        else
            tile.count = NULL;
        FAMMM_TRY(w->job->receive(&tile, w->job->context, err));
    }
    return FAMMM_OK;
}

static void start_tile(const work *w, size_t row, size_t column, open_tile *open)
{
    fammm_grm_tile *tile = &open->tile;
    tile->row = row;
    tile->column = column;
    tile->rows = fammm_least(w->side, w->n - row);
    tile->columns = fammm_least(w->side, w->n - column);
    tile->ld = w->job->room ? w->n : tile->rows;
    if (w->job->room)
        tile->sum = w->job->room + row + column * w->n;
    else if (w->pass > 0)
        memset(tile->sum, 0, tile->rows * tile->columns * sizeof *tile->sum);
    if (w->counts)
        memset(tile->count, 0, tile->rows * tile->columns * sizeof *tile->count);
    memset(open->lacking, 0, 2 * w->side * sizeof *open->lacking);
}

/* Tiles go down each band of columns in turn, so that neighbours share their patterns. */
static fammm_status run_passes(work *w, size_t per_pass, fammm_error *err)
{
    for (size_t row = 0, column = 0; column < w->n; w->pass++) {
        for (w->n_tiles = 0; w->n_tiles < per_pass && column < w->n; w->n_tiles++) {
            start_tile(w, row, column, &w->tiles[w->n_tiles]);
            row += w->side;
            if (row >= w->n)
                row = column += w->side;
        }
        FAMMM_TRY(run_pass(w, err));
    }
    return FAMMM_OK;
}

static size_t tile_bytes(const work *w)
{
    return w->side * w->side * (sizeof(uint32_t) + (w->job->room ? 0 : sizeof(double)));
}

static fammm_status allocate(work *w, size_t per_pass, fammm_arena *arena, fammm_error *err)
{
    const size_t area = w->side * w->side, capacity = w->capacity;
    /* Standardised dosages take half as much again as the batch. */
    const size_t own_bytes =
        fammm_patterns_bytes(w->side, capacity) + fammm_holes_bytes(w->side) + area * sizeof(float);
    const size_t bytes = per_pass * tile_bytes(w) + w->threads * own_bytes +
                         capacity * fammm_genotypes_variant_bytes(w->genotypes) * 3 / 2;
    FAMMM_TRY(fammm_memory_require((double)bytes, w->threads, err, "computing a GRM of %zu people",
                                   w->n));
    w->markers = FAMMM_NEW(arena, fammm_marker, capacity);
    w->tiles = FAMMM_NEW(arena, open_tile, per_pass);
    w->scratch = FAMMM_NEW(arena, scratch, w->threads);
    const size_t own_area = w->job->room ? 0 : area;
    double *sums = fammm_arena_alloc(arena, per_pass, own_area * sizeof *sums);
    uint32_t *counts = fammm_arena_alloc(arena, per_pass, area * sizeof *counts);
    for (size_t t = 0; !arena->failed && t < per_pass; t++) {
        w->tiles[t].tile.sum = sums + t * own_area;
        w->tiles[t].tile.count = counts + t * area;
        w->tiles[t].lacking = FAMMM_NEW(arena, uint32_t, 2 * w->side);
    }
    for (size_t t = 0; !arena->failed && t < w->threads; t++) {
        w->scratch[t].patterns = fammm_patterns_new(arena, w->side, capacity);
        w->scratch[t].product = FAMMM_NEW(arena, float, area);
        w->scratch[t].holes = fammm_holes_new(arena, w->side);
    }
    if (arena->failed)
        return fammm_no_memory(err, "a GRM");
    return fammm_batch_new(w->genotypes, capacity, &w->batch, err);
}

fammm_status fammm_grm_accumulate(fammm_genotypes *genotypes, fammm_grm_job *job, fammm_error *err)
{
    const fammm_grm_options *options = job->options;
    work w = {.job = job, .genotypes = genotypes, .n = fammm_genotypes_sample_count(genotypes)};
    if (!w.n)
        return fammm_fail(err, FAMMM_ERR_DATA, "%s has no samples",
                          fammm_genotypes_name(genotypes));
    const size_t bands = (w.n + options->tile - 1) / options->tile, tiles = bands * (bands + 1) / 2;
    w.side = (w.n + 4 * bands - 1) / (4 * bands) * 4;
    const size_t threads = fammm_genotypes_pace(genotypes).threads;
    const size_t per_pass = fammm_least(tiles, options->pass_bytes / tile_bytes(&w) + threads);
    w.threads = fammm_least(threads, per_pass);
    w.passes = (tiles + per_pass - 1) / per_pass;
    w.standardised.n = w.n;
    w.capacity =
        fammm_least(MAX_BATCH, MIN_BATCH + BATCH_BYTES / fammm_genotypes_variant_bytes(genotypes));
    fammm_arena arena = {0};
    fammm_status status = allocate(&w, per_pass, &arena, err);
    if (status == FAMMM_OK)
        status = run_passes(&w, per_pass, err);
    fammm_batch_free(w.batch);
    fammm_free(w.standardised.z);
    fammm_arena_release(&arena);
    return status;
}
