/* The block back end's solver: factoring and solving. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "linalg/dense.h"

static fammm_status solver_new(const fammm_plan *base, fammm_solver **out, fammm_error *err)
{
    const fammm_blocks_plan *plan = (const fammm_blocks_plan *)base;
    fammm_blocks_solver *solver = fammm_alloc(1, sizeof *solver);
    *out = (fammm_solver *)solver;
    if (!solver)
        return fammm_no_memory(err, "the solver");
    size_t n_moments = 0;
    for (size_t t = 0; t < base->cov->n_terms; t++)
        n_moments += base->cov->terms[t].q * base->cov->terms[t].q;
    const size_t unit = plan->largest_unit;
    const size_t work = fammm_invert_work(unit > plan->largest_core ? unit : plan->largest_core);
    solver->values = fammm_alloc_aligned(plan->n_values + work + 3 * unit * unit, sizeof(double));
    solver->spilled = FAMMM_NEW(&solver->arena, size_t, plan->n_units);
    solver->moments = FAMMM_NEW(&solver->arena, double *, base->cov->n_terms);
    solver->moment_values = FAMMM_NEW(&solver->arena, double, n_moments);
    if (!solver->values || solver->arena.failed)
        return fammm_no_memory(err, "the blocks' factors");
    solver->work = solver->values + plan->n_values;
    solver->unit_work = solver->work + work;
    return FAMMM_OK;
}

static void solver_free(fammm_solver *base)
{
    fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    fammm_free(solver->values);
    fammm_free(solver->spill);
    fammm_free(solver->products.index);
    fammm_free(solver->products.memory.values);
    fammm_arena_release(&solver->arena);
    fammm_free(solver);
}

/* S^-1, or a large core's Cholesky factor. */
static double *core_of(const fammm_blocks_solver *solver, const fammm_block *block)
{
    const size_t n = block->tile.order;
    return solver->values + block->offset + (n < FAMMM_LARGE_CORE ? 0 : n * n);
}

static fammm_status factor_block(fammm_blocks_solver *solver, const fammm_block *block,
                                 const double *diagonal, fammm_log_product *determinant,
                                 fammm_error *err)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const size_t n = block->tile.order;
    double *core = core_of(solver, block);
    fammm_tile_assemble(&block->tile, plan->base.cov, solver->base.kernels, block->n_plain,
                        block->rows, diagonal, core);
    for (size_t u = 0; u < block->n_units; u++) {
        const fammm_block_unit *unit = &plan->units[block->first_unit + u];
        FAMMM_TRY(fammm_block_unit_factor(solver, unit, diagonal, core + unit->first * (n + 1), n,
                                          determinant, err));
    }
    const bool ok = n < FAMMM_LARGE_CORE
                        ? fammm_invert(n, core, solver->work, determinant)
                        : fammm_cholesky_regular(n, core, solver->work, determinant);
    return ok ? FAMMM_OK : fammm_not_positive_definite(err);
}

static fammm_status factor(fammm_solver *base, const double *, const double *diagonal,
                           double *logdet, fammm_error *err)
{
    fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    solver->has_inverses = false;
    solver->spill_length = 0;
    for (size_t b = 0; b < plan->n_batches; b++) {
        const fammm_lane_batch *batch = &plan->batches[b];
        double *a = solver->values + batch->offset;
        fammm_tile_assemble(&batch->tile, plan->base.cov, base->kernels, batch->tile.order,
                            batch->rows, diagonal, a);
        if (!fammm_lane_batch_invert(batch->tile.order, a, &determinant))
            return fammm_not_positive_definite(err);
    }
    for (size_t b = 0; b < plan->n_blocks; b++)
        FAMMM_TRY(factor_block(solver, &plan->blocks[b], diagonal, &determinant, err));
    *logdet = fammm_log_product_value(&determinant);
    return FAMMM_OK;
}

/* `t` has room for two matrices of the core's order by m. */
static void solve_block(const fammm_blocks_solver *solver, const fammm_block *block, size_t m,
                        const double *x, double *t, double *out)
{
    constexpr int COLUMNS = 8; /* that share a visit to a unit */
    const size_t n = block->tile.order, size = solver->base.plan->size;
    double *s = t + n * m;
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < block->n_plain; i++)
            t[i + j * n] = x[block->rows[i] + j * size];
    for (size_t j = 0; j < m; j += COLUMNS)
        fammm_block_gather(solver, block, m - j < COLUMNS ? m - j : COLUMNS, x + j * size,
                           t + j * n);
    if (n < FAMMM_LARGE_CORE)
        fammm_gemm(false, false, n, m, n, 1.0, core_of(solver, block), n, t, n, 0.0, s, n);
    else
        fammm_cholesky_solve(n, m, core_of(solver, block), n, memcpy(s, t, n * m * sizeof *s), n);
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < block->n_plain; i++)
            out[block->rows[i] + j * size] = s[i + j * n];
    for (size_t j = 0; j < m; j += COLUMNS)
        fammm_block_scatter(solver, block, m - j < COLUMNS ? m - j : COLUMNS, x + j * size,
                            t + j * n, s + j * n, out + j * size);
}

static fammm_status solve(fammm_solver *base, size_t m, const double *x, double *out,
                          fammm_error *err)
{
    const fammm_blocks_solver *solver = (fammm_blocks_solver *)base;
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const size_t size = plan->base.size, step = fammm_columns_at_once(plan->largest_core, m);
    FAMMM_TRY(fammm_workspace_fit(&base->scratch, 2 * plan->largest_core * step, err));
    fammm_lane_batches_solve(plan, solver->values, m, x, out);
    for (size_t first = 0; first < m; first += step)
        for (size_t b = 0; b < plan->n_blocks; b++)
            solve_block(solver, &plan->blocks[b], m - first < step ? m - first : step,
                        x + first * size, base->scratch.values, out + first * size);
    return FAMMM_OK;
}

const fammm_backend_ops fammm_blocks_ops = {
    .backend = FAMMM_BACKEND_BLOCKS,
    .estimate = fammm_blocks_estimate,
    .plan_new = fammm_blocks_plan_new,
    .plan_free = fammm_blocks_plan_free,
    .solver_new = solver_new,
    .solver_free = solver_free,
    .factor = factor,
    .solve = solve,
    .traces = fammm_blocks_traces,
    .trace_products = fammm_blocks_trace_products,
    .inverse_diagonal = fammm_blocks_inverse_diagonal,
};
