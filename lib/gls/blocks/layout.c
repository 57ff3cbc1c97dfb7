/* Sorting V's connected components into batches and blocks. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "core/sizes.h"

typedef struct components {
    size_t count;
    int32_t *label; /* of each row */
    int32_t *size;
    /* Where its next row goes in the plan's list of rows, and the step to the one after. */
    int32_t *next;
    uint8_t *step;
    size_t batched[FAMMM_LARGEST_BATCHED + 1]; /* how many of each size fill whole batches */
} components;

static fammm_status find_components(const fammm_cov *cov, fammm_arena *arena, components *found,
                                    fammm_error *err)
{
    found->label = FAMMM_NEW(arena, int32_t, cov->n);
    if (!found->label)
        return fammm_no_memory(err, "the blocks");
    FAMMM_TRY(fammm_cov_components(cov, 0, nullptr, found->label, &found->count, err));
    found->size = FAMMM_NEW(arena, int32_t, found->count);
    found->next = FAMMM_NEW(arena, int32_t, found->count);
    found->step = FAMMM_NEW(arena, uint8_t, found->count);
    if (arena->failed)
        return fammm_no_memory(err, "the blocks");
    for (size_t i = 0; i < cov->n; i++)
        found->size[found->label[i]]++;
    for (size_t c = 0; c < found->count; c++)
        if (found->size[c] <= FAMMM_LARGEST_BATCHED)
            found->batched[found->size[c]]++;
    for (size_t size = 0; size <= FAMMM_LARGEST_BATCHED; size++)
        found->batched[size] -= found->batched[size] % FAMMM_LANES;
    return FAMMM_OK;
}

/* Give each component its place in `rows`: blocks from the front, and batches from `batch_rows` on.
 * Batches open in the order of their rows, so that a pass over them moves steadily through memory.
 */
static void assign_places(components *found, size_t batch_rows, const int32_t *rows, size_t *start,
                          fammm_blocks_plan *plan)
{
    size_t open[FAMMM_LARGEST_BATCHED + 1] = {}, n_batches = 0, n_blocks = 0;
    for (size_t c = 0; c < found->count; c++) {
        const size_t size = found->size[c];
        if (size > FAMMM_LARGEST_BATCHED || found->batched[size] == 0) {
            found->next[c] = (int32_t)start[n_blocks];
            found->step[c] = 1;
            start[n_blocks + 1] = start[n_blocks] + size;
            n_blocks++;
            continue;
        }
        if (found->batched[size]-- % FAMMM_LANES == 0) {
            plan->batches[n_batches++] =
                (fammm_lane_batch){.tile = {size, FAMMM_LANES, nullptr}, .rows = rows + batch_rows};
            open[size] = batch_rows;
            batch_rows += size * FAMMM_LANES;
        }
        found->next[c] = (int32_t)open[size]++;
        found->step[c] = FAMMM_LANES;
    }
}

static fammm_status arrange(const fammm_cov *cov, fammm_arena *arena, components *found,
                            fammm_blocks_plan *plan, fammm_error *err)
{
    size_t batch_rows = cov->n;
    for (size_t size = 0; size <= FAMMM_LARGEST_BATCHED; size++) {
        plan->n_batches += found->batched[size] / FAMMM_LANES;
        batch_rows -= found->batched[size] * size;
    }
    plan->n_blocks = found->count - plan->n_batches * FAMMM_LANES;
    plan->batches = fammm_pool_take(&plan->pool, plan->n_batches * sizeof *plan->batches);
    plan->blocks = fammm_pool_take(&plan->pool, plan->n_blocks * sizeof *plan->blocks);
    int32_t *rows = fammm_pool_take(&plan->pool, cov->n * sizeof *rows);
    size_t *start = FAMMM_NEW(arena, size_t, plan->n_blocks + 1);
    if (arena->failed || plan->pool.arena.failed)
        return fammm_no_memory(err, "the blocks");
    assign_places(found, batch_rows, rows, start, plan);
    for (size_t i = 0; i < cov->n; i++) {
        const int32_t c = found->label[i];
        rows[found->next[c]] = (int32_t)i;
        found->next[c] += found->step[c];
    }
    return fammm_blocks_reduce(cov, start, rows, plan, err);
}

static void assign_offsets(fammm_blocks_plan *plan)
{
    for (fammm_lane_batch *batch = plan->batches; batch < plan->batches + plan->n_batches;
         batch++) {
        batch->offset = plan->n_values;
        plan->n_values += fammm_tile_length(batch->tile.order, FAMMM_LANES);
        plan->largest_batch = fammm_most(plan->largest_batch, batch->tile.order);
    }
    for (fammm_block *block = plan->blocks; block < plan->blocks + plan->n_blocks; block++) {
        const size_t order = block->tile.order;
        block->offset = plan->n_values;
        plan->n_values += (order < FAMMM_LARGE_CORE ? 1 : 2) * order * order;
        plan->largest_core = fammm_most(plan->largest_core, order);
    }
    for (size_t u = 0; u < plan->n_units; u++) {
        fammm_block_unit *unit = &plan->units[u];
        unit->offset = plan->n_values;
        plan->n_values += (unit->n + unit->rank) * unit->rank;
        plan->n_values += plan->has_dense_units ? unit->n * unit->n : unit->n;
        plan->largest_unit = fammm_most(plan->largest_unit, unit->n);
    }
}

fammm_status fammm_blocks_lay_out(const fammm_cov *cov, fammm_blocks_plan *plan, fammm_error *err)
{
    fammm_arena arena = {};
    components found = {};
    fammm_status status = find_components(cov, &arena, &found, err);
    if (status == FAMMM_OK)
        status = arrange(cov, &arena, &found, plan, err);
    if (status == FAMMM_OK)
        assign_offsets(plan);
    fammm_arena_release(&arena);
    return status;
}
