/* Each pass through the genotypes serves as many tiles as fit a budget. Products are in single
 * precision, at twice the speed, and every few batches they are settled in double precision, so the
 * error does not grow with the number of variants. */
#include "kinship/grm_tiles.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/region.h"
#include "core/sizes.h"
#include "kinship/grm_holes.h"
#include "kinship/grm_patterns.h"
#include "kinship/grm_queue.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* The sum of so many in single precision loses less than each of them does. */
static constexpr int RECENT_BATCHES = 8;
static constexpr int READ_BYTES = 1 << 20; /* of the variants that are decoded at a time */
static constexpr int STEPS_PER_PASS = 1000;
static constexpr double RARE_MEAN = 0.1;

typedef struct scratch {
    fammm_patterns *patterns;
    size_t column; /* of the tiles that `patterns` serves in this batch, or SIZE_MAX */
    fammm_product_room product;
    fammm_holes *holes;
} scratch;

typedef struct work {
    fammm_grm_job *job;
    fammm_genotypes *genotypes;
    size_t n, side;
    fammm_batch *read;
    fammm_grm_queue queue;
    size_t batches; /* that the queue has given in this pass */
    bool counts;    /* some marker has had a missing call; until then the counts go untouched */
    fammm_grm_tile *tiles;
    size_t n_tiles;
    scratch *scratch;
    fammm_grm_sums finished;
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

FAMMM_VECTORISED static void settle(const fammm_grm_tile *tile, bool is_first)
{
    for (size_t j = 0; j < tile->columns; j++) {
        float *recent = fammm_tile_recent(tile, j);
        double *settled = tile->settled + j * tile->rows;
        const size_t height = fammm_tile_height(tile, j);
        if (is_first)
            memset(settled, 0, height * sizeof *settled);
#pragma omp simd
        for (size_t i = 0; i < height; i++)
            settled[i] += recent[i];
        memset(recent, 0, height * sizeof *recent);
    }
}

static fammm_status update_tile(size_t task, size_t worker, void *context, fammm_error *)
{
    const work *w = context;
    const fammm_grm_queue *queue = &w->queue;
    scratch *s = &w->scratch[worker];
    const fammm_grm_tile *tile = &w->tiles[task];
    if (w->batches && w->batches % RECENT_BATCHES == 0)
        settle(tile, w->batches == RECENT_BATCHES);
    if (s->column != tile->column)
        fammm_patterns_find(s->patterns, queue->n_looked_up, queue->markers, tile);
    s->column = tile->column;
    fammm_patterns_add(s->patterns, tile);
    fammm_product_add(&queue->standardised, tile, s->product);
    if (w->counts)
        fammm_holes_add(s->holes, queue->count, queue->markers, tile);
    return FAMMM_OK;
}

/* Also between tiles, since a large sample's take long together. Not 0 if the host cancels. */
static int report(size_t, size_t, void *context)
{
    const work *w = context;
    size_t done, total;
    fammm_genotypes_progress(w->genotypes, &done, &total);
    const size_t steps = total ? (size_t)(STEPS_PER_PASS * (double)done / (double)total) : 0;
    return fammm_genotypes_report(w->genotypes, w->pass * STEPS_PER_PASS + steps,
                                  w->passes * STEPS_PER_PASS);
}

static fammm_status empty_queue(work *w, fammm_error *err)
{
    if (!w->queue.count)
        return FAMMM_OK;
    w->job->used += w->queue.count;
    if (w->job->used > UINT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a GRM takes at most %u variants", UINT32_MAX);
    for (size_t t = 0; t < w->threads; t++)
        w->scratch[t].column = SIZE_MAX;
    FAMMM_TRY(fammm_parallel_for(w->n_tiles, w->threads, update_tile, w, report, w, err));
    fammm_grm_queue_clear(&w->queue);
    w->batches++;
    return FAMMM_OK;
}

/* Few samples do not repay finding their patterns, unless a rare variant makes few of them. */
static bool is_looked_up(const work *w, const fammm_marker *marker)
{
    const double minor = marker->mean < 1.0 ? marker->mean : 2.0 - marker->mean;
    return 8 * w->n > (minor < RARE_MEAN ? 2 : 3) * w->job->options->tile;
}

static fammm_status take_variant(work *w, size_t i, fammm_error *err)
{
    const fammm_grm_options *options = w->job->options;
    const fammm_variant *variant = &w->read->variant[i];
    fammm_marker marker;
    FAMMM_TRY(fammm_genotypes_decode(w->genotypes, w->read, i, err));
    if (variant->untestable ||
        !fammm_marker_describe(w->n, variant, options->min_frequency, &marker))
        return FAMMM_OK;
    w->counts |= marker.has_holes && !options->mean_imputation;
    const bool looks_up = variant->packed && is_looked_up(w, &marker);
    return fammm_grm_queue_add(&w->queue, variant, marker, looks_up) ? empty_queue(w, err)
                                                                     : FAMMM_OK;
}

static fammm_status take_variants(work *w, fammm_error *err)
{
    const fammm_variant *variant = w->read->variant;
    bool is_taken = false;
    for (size_t i = 0; i < w->read->count; i++) {
        if (i == 0 || strcmp(variant[i].chromosome, variant[i - 1].chromosome) != 0)
            is_taken = is_wanted(w->job, variant[i].chromosome);
        if (is_taken)
            FAMMM_TRY(take_variant(w, i, err));
    }
    return FAMMM_OK;
}

FAMMM_VECTORISED static void finish_column(work *w, const fammm_grm_tile *tile, size_t j)
{
    const size_t height = fammm_tile_height(tile, j);
    const float *recent = fammm_tile_recent(tile, j);
    const uint32_t used = (uint32_t)w->job->used;
    double *sum = w->finished.sum;
    uint32_t *count = w->finished.count;
    w->finished = (fammm_grm_sums){tile->row, tile->column + j, height, sum, count};
#pragma omp simd
    for (size_t i = 0; i < height; i++) {
        sum[i] = recent[i];
        count[i] = used;
    }
    if (w->batches > RECENT_BATCHES)
        fammm_axpy(height, 1.0, tile->settled + j * tile->rows, sum);
    if (w->counts)
        fammm_holes_subtract(tile, j, count);
}

static fammm_status run_pass(work *w, fammm_error *err)
{
    w->job->used = w->batches = 0;
    FAMMM_TRY(fammm_genotypes_rewind(w->genotypes, err));
    do {
        FAMMM_TRY(fammm_genotypes_read(w->genotypes, w->read, err));
        FAMMM_TRY(take_variants(w, err));
        if (!w->read->count)
            FAMMM_TRY(empty_queue(w, err));
        if (report(0, 0, w))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "the GRM was cancelled");
    } while (w->read->count);
    if (w->job->used == w->job->subtract_from)
        return fammm_fail(
            err, FAMMM_ERR_DATA,
            "%s has no variant for a GRM, which needs polymorphic, autosomal ones%s%s",
            fammm_genotypes_name(w->genotypes), w->job->chromosome ? " outside chromosome " : "",
            w->job->chromosome ? w->job->chromosome : "");
    for (size_t t = 0; t < w->n_tiles; t++)
        for (size_t j = 0; j < w->tiles[t].columns; j++) {
            finish_column(w, &w->tiles[t], j);
            FAMMM_TRY(w->job->receive(&w->finished, w->job->context, err));
        }
    return FAMMM_OK;
}

static void start_tile(const work *w, size_t row, size_t column, fammm_grm_tile *tile)
{
    tile->row = row;
    tile->column = column;
    tile->rows = fammm_least(w->side, w->n - row);
    tile->columns = fammm_least(w->side, w->n - column);
    if (w->pass > 0 && !tile->in_triangle)
        memset(tile->recent, 0, tile->rows * tile->columns * sizeof *tile->recent);
    if (w->counts)
        memset(tile->count, 0, tile->rows * tile->columns * sizeof *tile->count);
    memset(tile->lacking, 0, 2 * w->side * sizeof *tile->lacking);
}

/* Tiles go down each band of columns in turn, so that neighbours share their patterns. */
static fammm_status run_passes(work *w, size_t per_pass, fammm_error *err)
{
    for (size_t row = 0, column = 0; column < w->n; w->pass++) {
        for (w->n_tiles = 0; w->n_tiles < per_pass && column < w->n; w->n_tiles++) {
            start_tile(w, row, column, &w->tiles[w->n_tiles]);
            row = row == column ? 0 : row + w->side;
            column += row ? 0 : w->side;
        }
        FAMMM_TRY(run_pass(w, err));
    }
    return FAMMM_OK;
}

static size_t tile_bytes(const work *w)
{
    return w->side * w->side *
           (sizeof(double) + sizeof(uint32_t) + (w->job->room ? 0 : sizeof(float)));
}

static size_t tiles_per_pass(const work *w, size_t tiles, size_t threads)
{
    const fammm_grm_options *options = w->job->options;
    size_t budget = options->pass_bytes;
    if (w->job->room && tiles * tile_bytes(w) > budget) {
        /* The triangle is not touched yet, so it still counts as free. */
        const double triangle = (double)fammm_triangle_index(0, w->n) * sizeof(float);
        const double share = options->dense_share * (fammm_memory_available(threads) - triangle);
        budget = (size_t)fmax((double)budget, fmin(share, (double)(tiles * tile_bytes(w))));
    }
    return fammm_least(tiles, budget / tile_bytes(w) + threads);
}

/* The arrays are zero, and stay untouched where there are few variants or no missing calls. */
static void allocate_tiles(work *w, size_t count, fammm_arena *arena)
{
    const size_t area = w->side * w->side;
    float *room = w->job->room, *own = room ? nullptr : FAMMM_NEW(arena, float, (count * area));
    double *settled = FAMMM_NEW(arena, double, (count * area));
    uint32_t *counts = FAMMM_NEW(arena, uint32_t, (count * area));
    w->tiles = FAMMM_NEW(arena, fammm_grm_tile, count);
    for (size_t t = 0; !arena->failed && t < count; t++)
        w->tiles[t] = (fammm_grm_tile){.settled = settled + t * area,
                                       .recent = room ? room : own + t * area,
                                       .in_triangle = room != nullptr,
                                       .count = counts + t * area,
                                       .lacking = FAMMM_NEW(arena, uint32_t, 2 * w->side)};
}

static fammm_status allocate(work *w, size_t per_pass, fammm_arena *arena, fammm_error *err)
{
    const size_t capacity = fammm_grm_queue_capacity(w->n);
    const size_t own_bytes = fammm_patterns_bytes(w->side, capacity) + fammm_holes_bytes(w->side) +
                             fammm_product_bytes(w->side, capacity);
    const size_t bytes =
        per_pass * tile_bytes(w) + w->threads * own_bytes + fammm_grm_queue_bytes(w->n);
    FAMMM_TRY(fammm_memory_require((double)bytes, w->threads, err, "computing a GRM of %zu people",
                                   w->n));
    w->queue = fammm_grm_queue_start(arena, w->n);
    w->finished.sum = FAMMM_NEW(arena, double, w->side);
    w->finished.count = FAMMM_NEW(arena, uint32_t, w->side);
    w->scratch = FAMMM_NEW(arena, scratch, w->threads);
    allocate_tiles(w, per_pass, arena);
    for (size_t t = 0; !arena->failed && t < w->threads; t++) {
        w->scratch[t].patterns = fammm_patterns_new(arena, w->side, capacity);
        w->scratch[t].product = fammm_product_start(arena, w->side, capacity);
        w->scratch[t].holes = fammm_holes_new(arena, w->side);
    }
    if (arena->failed)
        return fammm_no_memory(err, "a GRM");
    const size_t at_a_time = 1 + READ_BYTES / fammm_genotypes_variant_bytes(w->genotypes);
    return fammm_batch_new(w->genotypes, at_a_time, &w->read, err);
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
    const size_t per_pass = tiles_per_pass(&w, tiles, threads);
    w.threads = fammm_least(threads, per_pass);
    w.passes = (tiles + per_pass - 1) / per_pass;
    fammm_arena arena = {};
    fammm_status status = allocate(&w, per_pass, &arena, err);
    if (status == FAMMM_OK)
        status = run_passes(&w, per_pass, err);
    fammm_batch_free(w.read);
    fammm_arena_release(&arena);
    return status;
}
