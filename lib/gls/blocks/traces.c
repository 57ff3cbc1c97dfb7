/* What the block back end reads from V^-1's entries.
 *
 * For an outer term, Z'V^-1 Z = (Q'Z)' S^-1 (Q'Z), so its traces are those of the core. A local
 * term needs only the plain rows of the core, and each unit's own part of V^-1. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "core/memory.h"
#include "linalg/dense.h"

static void invert_large_cores(fammm_blocks_solver *solver)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    for (size_t b = 0; !solver->has_inverses && b < plan->n_blocks; b++) {
        const size_t n = plan->blocks[b].tile.order;
        double *inverse = solver->values + plan->blocks[b].offset;
        if (n < FAMMM_LARGE_CORE)
            continue;
        for (size_t j = 0; j < n; j++)
            memcpy(inverse + j + j * n, inverse + j + (j + n) * n, (n - j) * sizeof *inverse);
        fammm_cholesky_invert(n, inverse, n);
    }
    solver->has_inverses = true;
}

static void trace_block(const fammm_blocks_solver *solver, const fammm_block *block,
                        const fammm_trace_sums *sums)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const double *inverse = solver->values + block->offset;
    const size_t ld = block->tile.order;
    fammm_trace_tile(sums, &block->tile, inverse);
    for (size_t u = 0; u < block->n_units; u++) {
        const fammm_block_unit *unit = &plan->units[block->first_unit + u];
        const double *w = fammm_block_unit_inverse(solver, unit, inverse + unit->first * (ld + 1),
                                                   ld, !plan->has_dense_units);
        if (plan->has_dense_units)
            fammm_trace_tile(sums, &unit->local, w);
        else
            for (size_t t = 0; t < sums->cov->n_terms; t++)
                if (plan->is_local[t])
                    fammm_trace_rows(sums, t, unit->n, unit->rows, w);
    }
}

fammm_status fammm_blocks_traces(fammm_solver *base, size_t count, const fammm_kernel *kernels,
                                 double *out, fammm_error *)
{
    fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const fammm_cov *cov = plan->base.cov;
    memset(solver->moments, 0, cov->n_terms * sizeof *solver->moments);
    double *next = solver->moment_values;
    for (size_t k = 0; k < count; k++) {
        const size_t t = kernels[k].term, length = cov->terms[t].q * cov->terms[t].q;
        out[k] = 0.0;
        if (!solver->moments[t]) {
            solver->moments[t] = memset(next, 0, length * sizeof *next);
            next += length;
        }
    }
    invert_large_cores(solver);
    const fammm_trace_sums sums = {cov, count, kernels, solver->moments, out};
    for (size_t b = 0; b < plan->n_batches; b++)
        fammm_trace_tile(&sums, &plan->batches[b].tile, solver->values + plan->batches[b].offset);
    for (size_t b = 0; b < plan->n_blocks; b++)
        trace_block(solver, &plan->blocks[b], &sums);
    for (size_t k = 0; k < count; k++) {
        const fammm_term *term = &cov->terms[kernels[k].term];
        if (!term->time)
            out[k] = fammm_dot(term->q * term->q, kernels[k].sigma, sums.moments[kernels[k].term]);
    }
    return FAMMM_OK;
}

/* Between two local kernels, the core's sum is wrong only in each unit's own corner: replace that
 * by the sum over the unit's rows. */
static bool correct_unit(fammm_blocks_solver *solver, const fammm_block_unit *unit,
                         const double *corner, size_t ld)
{
    const bool *is_local = fammm_blocks_plan_of(solver)->is_local;
    fammm_product_sums *sums = &solver->products;
    if (!fammm_products_begin(sums, unit->n, 1,
                              fammm_block_unit_inverse(solver, unit, corner, ld, false)))
        return false;
    for (size_t k = 0; k < sums->count; k++)
        if (is_local[sums->kernels[k].term]) {
            fammm_block_unit_add(solver, unit, &sums->kernels[k], sums->a);
            fammm_products_take(sums, k);
        }
    fammm_products_end(sums, 1.0);

    double *packed = solver->unit_work + 2 * unit->n * unit->n;
    for (size_t j = 0; j < unit->rank; j++)
        memcpy(packed + j * unit->rank, corner + j * ld, unit->rank * sizeof *packed);
    if (!fammm_products_begin(sums, unit->rank, 1, packed))
        return false;
    for (size_t k = 0; k < sums->count; k++)
        if (is_local[sums->kernels[k].term]) {
            fammm_block_unit_add_reduced(solver, unit, &sums->kernels[k], sums->a, unit->rank);
            fammm_products_take(sums, k);
        }
    fammm_products_end(sums, -1.0);
    return true;
}

/* A batch, or a core with its units. */
static bool add_products(fammm_blocks_solver *solver, const fammm_tile *tile, const double *inverse,
                         size_t first_unit, size_t last_unit)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    fammm_product_sums *sums = &solver->products;
    const size_t ld = tile->order;
    if (!fammm_products_begin(sums, ld, tile->lanes, inverse))
        return false;
    for (size_t k = 0; k < sums->count; k++) {
        const fammm_kernel *kernel = &sums->kernels[k];
        fammm_tile_add(tile, plan->base.cov, kernel, sums->a);
        for (size_t u = first_unit; plan->is_local[kernel->term] && u < last_unit; u++)
            fammm_block_unit_add_reduced(solver, &plan->units[u], kernel,
                                         sums->a + plan->units[u].first * (ld + 1), ld);
        fammm_products_take(sums, k);
    }
    fammm_products_end(sums, 1.0);
    for (size_t u = first_unit; u < last_unit; u++)
        if (!correct_unit(solver, &plan->units[u], inverse + plan->units[u].first * (ld + 1), ld))
            return false;
    return true;
}

fammm_status fammm_blocks_trace_products(fammm_solver *base, size_t count,
                                         const fammm_kernel *kernels, double *out, fammm_error *err)
{
    fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    fammm_product_sums *sums = &solver->products;
    const double core = (double)plan->largest_core;
    const double more = (double)(count + 2) * core * core - (double)sums->memory.length;
    if (more > 0.0)
        FAMMM_TRY(fammm_memory_require(8.0 * more, 0, err,
                                       "the expected information of %zu parameters", count));
    sums->count = count;
    sums->kernels = kernels;
    sums->out = memset(out, 0, count * count * sizeof *out);
    invert_large_cores(solver);
    bool ok = fammm_reserve(&sums->index, &solver->index_capacity, count, sizeof *sums->index);
    for (size_t b = 0; ok && b < plan->n_batches; b++)
        ok = add_products(solver, &plan->batches[b].tile, solver->values + plan->batches[b].offset,
                          0, 0);
    for (size_t b = 0; ok && b < plan->n_blocks; b++) {
        const fammm_block *block = &plan->blocks[b];
        ok = add_products(solver, &block->tile, solver->values + block->offset, block->first_unit,
                          block->first_unit + block->n_units);
    }
    fammm_mirror(count, out, count);
    return ok ? FAMMM_OK : fammm_no_memory(err, "the expected information");
}

fammm_status fammm_blocks_inverse_diagonal(fammm_solver *base, double *out, fammm_error *)
{
    fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    invert_large_cores(solver);
    for (const fammm_lane_batch *batch = plan->batches; batch < plan->batches + plan->n_batches;
         batch++)
        for (size_t i = 0; i < batch->tile.order; i++)
            for (size_t l = 0; l < FAMMM_LANES; l++)
                out[batch->rows[i * FAMMM_LANES + l]] =
                    solver->values[batch->offset + fammm_tile_place(0, FAMMM_LANES, i, i) + l];
    for (const fammm_block *block = plan->blocks; block < plan->blocks + plan->n_blocks; block++) {
        const double *inverse = solver->values + block->offset;
        const size_t ld = block->tile.order;
        for (size_t i = 0; i < block->n_plain; i++)
            out[block->rows[i]] = inverse[i * (ld + 1)];
        for (size_t u = 0; u < block->n_units; u++) {
            const fammm_block_unit *unit = &plan->units[block->first_unit + u];
            const double *w =
                fammm_block_unit_inverse(solver, unit, inverse + unit->first * (ld + 1), ld, true);
            for (size_t i = 0; i < unit->n; i++)
                out[unit->rows[i]] = w[i];
        }
    }
    return FAMMM_OK;
}
