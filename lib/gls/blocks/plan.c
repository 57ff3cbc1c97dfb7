/* The block back end's plan: the layout with its tiles described, or just its cost. */
#include "gls/blocks/blocks.h"

#include "core/error.h"

static bool add_sheets(fammm_pool *pool, const fammm_cov *cov, fammm_tile *tile)
{
    tile->sheets = fammm_pool_take(pool, cov->n_terms * sizeof *tile->sheets);
    return tile->sheets != nullptr;
}

static bool describe_batches(fammm_blocks_plan *plan, const fammm_cov *cov, fammm_tiler *tiler)
{
    const fammm_tile *latest[FAMMM_LARGEST_BATCHED + 1] = {};
    for (fammm_lane_batch *batch = plan->batches; batch < plan->batches + plan->n_batches;
         batch++) {
        fammm_tile *tile = &batch->tile;
        if (!add_sheets(&plan->pool, cov, tile))
            return false;
        for (size_t t = 0; t < cov->n_terms; t++)
            if (!fammm_tiler_describe(tiler, t, batch->rows, nullptr, latest[tile->order], tile))
                return false;
        latest[tile->order] = tile;
    }
    return true;
}

static bool describe_units(fammm_blocks_plan *plan, const fammm_cov *cov, fammm_tiler *tiler)
{
    for (size_t u = 0; plan->has_dense_units && u < plan->n_units; u++) {
        fammm_block_unit *unit = &plan->units[u];
        const fammm_tile *twin = u > 0 && unit[-1].n == unit->n ? &unit[-1].local : nullptr;
        unit->local = (fammm_tile){unit->n, 1, nullptr};
        if (!add_sheets(&plan->pool, cov, &unit->local))
            return false;
        for (size_t t = 0; t < cov->n_terms; t++)
            if (plan->is_local[t] &&
                !fammm_tiler_describe(tiler, t, unit->rows, nullptr, twin, &unit->local))
                return false;
    }
    return true;
}

/* A term's z on the core: the plain rows' own, then Q'Z, which for a local term is left at zero. */
static void reduce_term(const fammm_blocks_plan *plan, const fammm_block *block,
                        const fammm_term *term, bool is_local, double *z)
{
    const size_t width = term->width;
    memset(z, 0, block->tile.order * width * sizeof *z);
    for (size_t i = 0; i < block->n_plain; i++)
        for (size_t w = 0; w < width; w++)
            z[i * width + w] = term->z[block->rows[i] * width + w];
    for (size_t u = 0; !is_local && u < block->n_units; u++) {
        const fammm_block_unit *unit = &plan->units[block->first_unit + u];
        for (size_t c = 0; c < unit->rank; c++)
            for (size_t w = 0; w < width; w++) {
                double sum = 0.0;
                for (size_t i = 0; i < unit->n; i++)
                    sum += unit->q[i + c * unit->n] * term->z[unit->rows[i] * width + w];
                z[(unit->first + c) * width + w] = sum;
            }
    }
}

static bool describe_cores(fammm_blocks_plan *plan, const fammm_cov *cov, fammm_tiler *tiler)
{
    double *z = nullptr;
    size_t capacity = 0;
    bool ok = true;
    for (size_t b = 0; ok && b < plan->n_blocks; b++) {
        fammm_block *block = &plan->blocks[b];
        fammm_tile *tile = &block->tile;
        const bool has_twin = b > 0 && block[-1].tile.order == tile->order;
        ok = add_sheets(&plan->pool, cov, tile);
        for (size_t t = 0; ok && t < cov->n_terms; t++) {
            ok = fammm_reserve(&z, &capacity, tile->order * cov->terms[t].width + 1, sizeof *z);
            if (!ok)
                break;
            reduce_term(plan, block, &cov->terms[t], plan->is_local[t], z);
            ok = fammm_tiler_describe(tiler, t, block->rows, z,
                                      has_twin ? &block[-1].tile : nullptr, tile);
        }
    }
    fammm_free(z);
    return ok;
}

fammm_status fammm_blocks_plan_new(const fammm_cov *cov, bool, fammm_plan **out, fammm_error *err)
{
    fammm_blocks_plan *plan = fammm_alloc(1, sizeof *plan);
    *out = (fammm_plan *)plan;
    if (!plan)
        return fammm_no_memory(err, "the plan");
    FAMMM_TRY(fammm_blocks_lay_out(cov, plan, err));
    size_t order = plan->largest_core;
    if (order > FAMMM_LARGEST_TILE)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "%zu connected rows are too many for a dense block (the limit is %d)",
                          order, FAMMM_LARGEST_TILE);
    if (plan->has_dense_units && plan->largest_unit > order)
        order = plan->largest_unit;

    fammm_tiler *tiler = nullptr;
    fammm_status status =
        fammm_tiler_new(cov, order, plan->largest_batch, &plan->pool, &tiler, err);
    if (status == FAMMM_OK &&
        !(describe_batches(plan, cov, tiler) && describe_units(plan, cov, tiler) &&
          describe_cores(plan, cov, tiler)))
        status = fammm_no_memory(err, "the blocks");
    fammm_tiler_free(tiler);
    return status;
}

void fammm_blocks_plan_free(fammm_plan *base)
{
    fammm_blocks_plan *plan = (fammm_blocks_plan *)base;
    fammm_arena_release(&plan->pool.arena);
    fammm_free(plan->units);
    fammm_free(plan);
}

/* Add the times for `count` dense matrices of one order, each with `overhead` seconds. */
static void add_dense(double order, double count, double overhead, double n_terms, fammm_cost *cost)
{
    const double square = order * order;
    cost->setup += count * (overhead + 1e-9 * square * n_terms);
    cost->iteration += count * (overhead + 1e-9 * square * (1.0 + n_terms / 3.0) +
                                square * order / (order < 800 ? 28e9 : 34e9));
    cost->column += count * (overhead / 8.0 + 1e-9 * order + 0.15e-9 * square);
}

static fammm_cost cost_of(const fammm_blocks_plan *plan, const fammm_cov *cov)
{
    fammm_cost cost = {.is_possible = true, .setup = 20e-9 * (double)cov->n};
    const double n_terms = (double)cov->n_terms;
    for (size_t b = 0; b < plan->n_batches; b++)
        add_dense((double)plan->batches[b].tile.order, FAMMM_LANES / 2.0, 30e-9, n_terms, &cost);
    for (size_t b = 0; b < plan->n_blocks; b++)
        add_dense((double)plan->blocks[b].tile.order, 1.0, 200e-9, n_terms, &cost);
    for (size_t u = 0; u < plan->n_units; u++) {
        const fammm_block_unit *unit = &plan->units[u];
        add_dense((double)(plan->has_dense_units ? unit->n : unit->rank), 1.0, 80e-9, 1.0, &cost);
        cost.iteration += 3e-9 * (double)(unit->n * (unit->rank + 1));
        cost.column += 1e-9 * (double)(unit->n * (unit->rank + 1));
    }
    /* The sheet of a full matrix takes 6 bytes for each entry of a tile; other sheets are thin. */
    double sheets = 1.0;
    for (size_t t = 0; t < cov->n_terms; t++)
        sheets += cov->terms[t].matrix ? 3.0 : 0.0;
    cost.bytes = (8.0 + sheets) * (double)plan->n_values + (double)plan->pool.total +
                 24.0 * (double)(plan->largest_unit * plan->largest_unit);
    return cost;
}

fammm_status fammm_blocks_estimate(const fammm_cov *cov, bool, fammm_cost *out, fammm_error *err)
{
    fammm_blocks_plan *plan = fammm_alloc(1, sizeof *plan);
    if (!plan)
        return fammm_no_memory(err, "the plan");
    const fammm_status status = fammm_blocks_lay_out(cov, plan, err);
    if (status == FAMMM_OK)
        *out = cost_of(plan, cov);
    fammm_blocks_plan_free(&plan->base);
    return status;
}
