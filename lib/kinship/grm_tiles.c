/* Each pass through the genotypes serves as many tiles as fit a fixed budget, so memory does not
 * grow with n^2. A tile expands only its own samples of a batch. Products are in single precision,
 * at twice the speed, and batches are summed in double precision, so the error does not grow with
 * the number of variants. */
#include "kinship/grm_tiles.h"

#include "core/alloc.h"
#include "core/calls.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/region.h"
#include "core/simd.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

enum {
    MAX_BATCH = 256, /* longer sums lose too much where BLAS adds them in order */
    WORDS = MAX_BATCH / 64,
    STRIP = 32, /* rows, which are read even past the last */
    MIN_BATCH = 32,
    BATCH_BYTES = 128 << 20,
    STEPS_PER_PASS = 1000
};

/* z = (g - mean) scale, and 0 for a missing call. */
typedef struct marker {
    const fammm_variant *variant;
    double mean, scale;
    float pair[16][2]; /* z for the two calls in each half of a byte */
} marker;

typedef struct open_tile {
    fammm_grm_tile tile;  /* `count` is of the variants that both lack, until the tile is closed */
    uint32_t *lacking[2]; /* the variants that each row, and each column, lacks */
} open_tile;

typedef struct scratch {
    float *z[2], *product;
    uint32_t *missing[2];
    /* The missing calls of a batch: a byte for each row, and a bit for each marker. */
    uint8_t *by_marker;
    uint64_t (*by_column)[WORDS];
} scratch;

typedef struct work {
    fammm_grm_job *job;
    fammm_genotypes *genotypes;
    size_t n, side;
    fammm_batch *batch;
    marker *markers;
    size_t n_markers;
    open_tile *tiles;
    size_t n_tiles;
    scratch *scratch;
    size_t threads, pass, passes;
} work;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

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

/* NaN if all are missing. */
FAMMM_VECTORISED static double mean_of_calls(size_t n, const uint8_t *calls)
{
    static const uint64_t LOW_BITS = 0x5555555555555555U;
    size_t missing = 0, copies = 0, i = 0;
    for (; i + 32 <= n; i += 32) {
        uint64_t word;
        memcpy(&word, calls + i / 4, sizeof word);
        const uint64_t low = word & LOW_BITS, high = word >> 1 & LOW_BITS;
        missing += __builtin_popcountll(low & ~high);
        copies +=
            __builtin_popcountll(~low & LOW_BITS) + __builtin_popcountll(~low & ~high & LOW_BITS);
    }
    for (; i < n; i++) {
        const unsigned call = fammm_call_get(calls, i);
        missing += call == FAMMM_CALL_MISSING;
        copies += 2U * (call == FAMMM_CALL_TWO) + (call == FAMMM_CALL_ONE);
    }
    return missing < n ? (double)copies / (double)(n - missing) : NAN;
}

static double mean_of_dosages(size_t n, const double *dosage)
{
    double sum = 0.0, count = 0.0;
    for (size_t i = 0; i < n; i++)
        if (!isnan(dosage[i])) {
            sum += dosage[i];
            count++;
        }
    return count > 0.0 ? sum / count : NAN;
}

static void add_marker(work *w, const fammm_variant *variant)
{
    const double mean = variant->packed ? mean_of_calls(w->n, variant->packed)
                                        : mean_of_dosages(w->n, variant->dosage);
    const double minor = (mean < 1.0 ? mean : 2.0 - mean) / 2.0;
    if (!(minor > 1e-10) || minor < w->job->options->min_frequency * (1.0 - 1e-12))
        return;
    marker *m = &w->markers[w->n_markers++];
    m->variant = variant;
    m->mean = mean;
    m->scale = 1.0 / sqrt(2.0 * minor * (1.0 - minor));
    float z[4] = {0};
    for (unsigned copies = 0; copies <= 2; copies++)
        z[fammm_call_of(copies)] = (float)((copies - mean) * m->scale);
    for (unsigned half = 0; half < 16; half++) {
        m->pair[half][0] = z[half & 3];
        m->pair[half][1] = z[half >> 2];
    }
}

/* These two fill z for `count` samples from `first`, list those without a call, and count them. */
static size_t expand_calls(const marker *m, size_t first, size_t count, float *z, uint32_t *missing)
{
    const uint8_t *calls = m->variant->packed + first / 4;
    size_t found = 0;
    for (size_t i = 0; i < count; i += 4) {
        const unsigned byte = calls[i / 4];
        memcpy(z + i, m->pair[byte & 15], sizeof *m->pair);
        memcpy(z + i + 2, m->pair[byte >> 4], sizeof *m->pair);
        for (unsigned holes = byte & ~(byte >> 1) & 0x55; holes; holes &= holes - 1) {
            missing[found] = (uint32_t)(i + __builtin_ctz(holes) / 2);
            found += missing[found] < count;
        }
    }
    return found;
}

static size_t expand_dosages(const marker *m, size_t first, size_t count, float *z,
                             uint32_t *missing)
{
    const double *dosage = m->variant->dosage + first;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        z[i] = isnan(dosage[i]) ? 0.0F : (float)((dosage[i] - m->mean) * m->scale);
        if (isnan(dosage[i]))
            missing[found++] = (uint32_t)i;
    }
    return found;
}

static void expand_marker(const work *w, size_t k, open_tile *open, const scratch *s)
{
    const marker *m = &w->markers[k];
    const fammm_grm_tile *tile = &open->tile;
    const size_t first[] = {tile->row, tile->column}, count[] = {tile->rows, tile->columns};
    const size_t last = tile->row != tile->column; /* a diagonal tile has one side */
    size_t found[2] = {0};
    for (size_t side = 0; side <= last; side++)
        found[side] = (m->variant->packed ? expand_calls : expand_dosages)(
            m, first[side], count[side], s->z[side] + k * w->side, s->missing[side]);
    if (w->job->options->mean_imputation)
        return;
    for (size_t a = 0; a < found[0]; a++) {
        open->lacking[0][s->missing[0][a]]++;
        s->by_marker[s->missing[0][a] + k * w->side] = 1;
    }
    for (size_t b = 0; b < found[last]; b++) {
        open->lacking[1][s->missing[last][b]]++;
        s->by_column[s->missing[last][b]][k / 64] |= (uint64_t)1 << k % 64;
    }
}

/* For each row, add how many it lacks of the markers whose bits are set. */
FAMMM_VECTORISED static void count_shared_holes(const uint8_t *by_marker, size_t side,
                                                const uint64_t *bits, size_t rows, uint32_t *count)
{
    typedef uint8_t strip __attribute__((vector_size(STRIP), aligned(1), may_alias));
    const uint8_t *listed[UINT8_MAX];
    for (size_t word = 0; word < WORDS;) {
        size_t n = 0;
        for (; word < WORDS && n + 64 <= UINT8_MAX; word++)
            for (uint64_t left = bits[word]; left; left &= left - 1)
                listed[n++] = by_marker + (64 * word + __builtin_ctzll(left)) * side;
        for (size_t first = 0; n && first < rows; first += STRIP) {
            strip sum = {0};
            for (size_t k = 0; k < n; k++)
                sum += *(const strip *)(listed[k] + first);
            const uint8_t *sums = (const uint8_t *)&sum;
            for (size_t i = 0; i < smaller(STRIP, rows - first); i++)
                count[first + i] += sums[i];
        }
    }
}

FAMMM_VECTORISED static void add_product(size_t count, const float *product, double *sum)
{
#pragma omp simd
    for (size_t k = 0; k < count; k++)
        sum[k] += product[k];
}

static fammm_status update_tile(size_t task, size_t worker, void *context, fammm_error *err)
{
    const work *w = context;
    const scratch *s = &w->scratch[worker];
    const fammm_grm_tile *tile = &w->tiles[task].tile;
    (void)err;
    memset(s->by_marker, 0, w->n_markers * w->side);
    memset(s->by_column, 0, tile->columns * sizeof *s->by_column);
    for (size_t k = 0; k < w->n_markers; k++)
        expand_marker(w, k, &w->tiles[task], s);
    for (size_t j = 0; j < tile->columns; j++)
        count_shared_holes(s->by_marker, w->side, s->by_column[j], tile->rows,
                           tile->count + j * tile->rows);
    fammm_single_products(tile->rows, tile->columns, w->n_markers, s->z[0],
                          s->z[tile->row != tile->column], w->side, s->product);
    add_product(tile->rows * tile->columns, s->product, tile->sum);
    return FAMMM_OK;
}

static fammm_status use_batch(work *w, fammm_error *err)
{
    w->n_markers = 0;
    for (size_t i = 0; i < w->batch->count; i++) {
        const fammm_variant *variant = &w->batch->variant[i];
        if (!is_wanted(w->job, variant->chromosome))
            continue;
        FAMMM_TRY(fammm_genotypes_decode(w->genotypes, w->batch, i, err));
        if (!variant->untestable)
            add_marker(w, variant);
    }
    w->job->used += w->n_markers;
    if (w->job->used > UINT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a GRM takes at most %u variants", UINT32_MAX);
    if (!w->n_markers)
        return FAMMM_OK;
    return fammm_parallel_for(w->n_tiles, w->threads, update_tile, w, NULL, NULL, err);
}

static fammm_status report(const work *w, fammm_error *err)
{
    const fammm_grm_options *options = w->job->options;
    size_t done, total;
    fammm_genotypes_progress(w->genotypes, &done, &total);
    const size_t steps = total ? (size_t)(STEPS_PER_PASS * (double)done / (double)total) : 0;
    if (options->progress && options->progress(w->pass * STEPS_PER_PASS + steps,
                                               w->passes * STEPS_PER_PASS, options->user))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the GRM was cancelled");
    return FAMMM_OK;
}

static fammm_status close_tile(const work *w, const open_tile *open, fammm_error *err)
{
    const fammm_grm_tile *tile = &open->tile;
    for (size_t j = 0; j < tile->columns; j++)
        for (size_t i = 0; i < tile->rows; i++)
            tile->count[i + j * tile->rows] +=
                (uint32_t)w->job->used - open->lacking[0][i] - open->lacking[1][j];
    return w->job->receive(tile, w->job->context, err);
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
    for (size_t t = 0; t < w->n_tiles; t++)
        FAMMM_TRY(close_tile(w, &w->tiles[t], err));
    return FAMMM_OK;
}

static fammm_status run_passes(work *w, size_t per_pass, fammm_error *err)
{
    for (size_t row = 0, column = 0; row < w->n; w->pass++) {
        for (w->n_tiles = 0; w->n_tiles < per_pass && row < w->n; w->n_tiles++) {
            open_tile *open = &w->tiles[w->n_tiles];
            fammm_grm_tile *tile = &open->tile;
            *tile = (fammm_grm_tile){row,
                                     column,
                                     smaller(w->side, w->n - row),
                                     smaller(w->side, w->n - column),
                                     tile->sum,
                                     tile->count};
            memset(tile->sum, 0, tile->rows * tile->columns * sizeof *tile->sum);
            memset(tile->count, 0, tile->rows * tile->columns * sizeof *tile->count);
            for (size_t side = 0; side < 2; side++)
                memset(open->lacking[side], 0, w->side * sizeof(uint32_t));
            column = column < row ? column + w->side : 0;
            row += column ? 0 : w->side;
        }
        FAMMM_TRY(run_pass(w, err));
    }
    return FAMMM_OK;
}

static fammm_status allocate(work *w, size_t per_pass, size_t capacity, fammm_arena *arena,
                             fammm_error *err)
{
    const size_t area = w->side * w->side;
    const size_t bytes = per_pass * area * (sizeof(double) + sizeof(uint32_t)) +
                         w->threads * (area + 3 * w->side * capacity) * sizeof(float) +
                         capacity * fammm_genotypes_variant_bytes(w->genotypes);
    FAMMM_TRY(fammm_memory_require((double)bytes, w->threads, err, "computing a GRM of %zu people",
                                   w->n));
    w->markers = FAMMM_NEW(arena, marker, capacity);
    w->tiles = FAMMM_NEW(arena, open_tile, per_pass);
    w->scratch = FAMMM_NEW(arena, scratch, w->threads);
    for (size_t t = 0; !arena->failed && t < per_pass; t++) {
        w->tiles[t].tile.sum = FAMMM_NEW(arena, double, area);
        w->tiles[t].tile.count = FAMMM_NEW(arena, uint32_t, area);
        for (size_t side = 0; side < 2; side++)
            w->tiles[t].lacking[side] = FAMMM_NEW(arena, uint32_t, w->side);
    }
    for (size_t t = 0; !arena->failed && t < w->threads; t++) {
        w->scratch[t].product = FAMMM_NEW(arena, float, area);
        w->scratch[t].by_marker = FAMMM_NEW(arena, uint8_t, STRIP + w->side * capacity);
        w->scratch[t].by_column = fammm_arena_alloc(arena, w->side, WORDS * sizeof(uint64_t));
        for (size_t side = 0; side < 2; side++) {
            w->scratch[t].z[side] = FAMMM_NEW(arena, float, w->side *capacity);
            w->scratch[t].missing[side] = FAMMM_NEW(arena, uint32_t, w->side + 1);
        }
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
    const size_t tile_bytes = w.side * w.side * (sizeof(double) + sizeof(uint32_t));
    const size_t per_pass = smaller(tiles, options->pass_bytes / tile_bytes + options->threads);
    w.threads = smaller(options->threads, per_pass);
    w.passes = (tiles + per_pass - 1) / per_pass;
    const size_t capacity =
        smaller(MAX_BATCH, MIN_BATCH + BATCH_BYTES / fammm_genotypes_variant_bytes(genotypes));
    fammm_arena arena = {0};
    fammm_status status = allocate(&w, per_pass, capacity, &arena, err);
    if (status == FAMMM_OK)
        status = run_passes(&w, per_pass, err);
    fammm_batch_free(w.batch);
    fammm_arena_release(&arena);
    return status;
}
