/* The sparse back end on V itself, for a matrix whose inverse is dense, such as a thresholded GRM
 * with one giant component. Traces need V^-1 only where V has entries: the selected inverse. */
#include "gls/sparse/differences.h"
#include "gls/sparse/direct_variances.h"

#include "core/error.h"
#include "linalg/supernodal.h"

#include <string.h>

typedef struct direct_plan {
    fammm_plan base;
    fammm_row_pairs pairs;
    fammm_analysis *analysis;
    fammm_arena arena;
} direct_plan;

typedef struct direct_solver {
    fammm_solver base;
    const direct_plan *plan;
    fammm_supernodal factor;
    double *diagonal, logdet;
    fammm_arena arena;
} direct_solver;

static fammm_cost cost_of(const fammm_supernodal_work *work, double pairs)
{
    return (fammm_cost){.is_possible = true,
                        .setup = work->analysis + 1.5e-8 * pairs,
                        .iteration = work->iteration + 8e-9 * pairs,
                        .column = work->column,
                        .bytes = work->bytes + FAMMM_BYTES_PER_PAIR * pairs};
}

static fammm_status estimate(const fammm_cov *cov, bool, fammm_cost *out, fammm_error *err)
{
    double pairs, most;
    FAMMM_TRY(fammm_row_pairs_estimate(cov, nullptr, &pairs, &most, err));
    const fammm_supernodal_work work = fammm_supernodal_least_work((double)cov->n, pairs, most);
    *out = cost_of(&work, pairs);
    return FAMMM_OK;
}

static fammm_cost plan_cost(const fammm_plan *base)
{
    const direct_plan *plan = (const direct_plan *)base;
    return cost_of(&plan->analysis->work, (double)plan->pairs.count);
}

static fammm_status plan_new(const fammm_cov *cov, bool, fammm_plan **out, fammm_error *err)
{
    direct_plan *plan = fammm_alloc(1, sizeof *plan);
    *out = (fammm_plan *)plan;
    if (!plan)
        return fammm_no_memory(err, "the sparse back end");
    fammm_row_pairs *pairs = &plan->pairs;
    FAMMM_TRY(fammm_row_pairs_start(pairs, cov, nullptr, &plan->arena, err));
    return fammm_analysis_new(cov->n, pairs->count, pairs->row, pairs->column, pairs->slot,
                              &plan->analysis, err);
}

static void plan_free(fammm_plan *base)
{
    direct_plan *plan = (direct_plan *)base;
    fammm_analysis_free(plan->analysis);
    fammm_arena_release(&plan->arena);
    fammm_free(plan);
}

static fammm_status solver_new(const fammm_plan *base, fammm_solver **out, fammm_error *err)
{
    direct_solver *solver = fammm_alloc(1, sizeof *solver);
    *out = (fammm_solver *)solver;
    if (!solver)
        return fammm_no_memory(err, "a sparse factor");
    solver->plan = (const direct_plan *)base;
    solver->diagonal = FAMMM_NEW(&solver->arena, double, base->cov->n);
    return fammm_supernodal_start(&solver->factor, solver->plan->analysis, &solver->arena, err);
}

static void solver_free(fammm_solver *base)
{
    fammm_arena_release(&((direct_solver *)base)->arena);
    fammm_free(base);
}

static fammm_status refactor(fammm_solver *base, fammm_error *err)
{
    direct_solver *solver = (direct_solver *)base;
    memset(solver->factor.values, 0, solver->plan->analysis->n_slots * sizeof(double));
    fammm_row_pairs_add(&solver->plan->pairs, base->kernels, solver->diagonal,
                        solver->factor.values);
    return fammm_supernodal_factor(&solver->factor, &solver->logdet, err);
}

static fammm_status factor(fammm_solver *base, const double *, const double *diagonal,
                           double *logdet, fammm_error *err)
{
    direct_solver *solver = (direct_solver *)base;
    for (size_t i = 0; i < base->plan->cov->n; i++)
        solver->diagonal[i] = diagonal ? diagonal[i] : 0.0;
    FAMMM_TRY(refactor(base, err));
    *logdet = solver->logdet;
    return FAMMM_OK;
}

static fammm_status solve(fammm_solver *base, size_t m, const double *x, double *out, fammm_error *)
{
    direct_solver *solver = (direct_solver *)base;
    const size_t n = base->plan->cov->n;
    const int32_t *position = solver->plan->analysis->position;
    double *panel = solver->factor.panel;
    for (size_t done = 0; done < m;) {
        const size_t w = fammm_panel_width(m - done), count = m - done < w ? m - done : w;
        for (size_t i = 0; i < n; i++)
            for (size_t c = 0; c < w; c++)
                panel[position[i] * w + c] = c < count ? x[i + (done + c) * n] : 0.0;
        fammm_supernodal_solve(&solver->factor, w);
        for (size_t i = 0; i < n; i++)
            for (size_t c = 0; c < count; c++)
                out[i + (done + c) * n] = panel[position[i] * w + c];
        done += count;
    }
    return FAMMM_OK;
}

static fammm_status traces(fammm_solver *base, size_t count, const fammm_kernel *kernels,
                           double *out, fammm_error *)
{
    direct_solver *solver = (direct_solver *)base;
    fammm_supernodal_invert(&solver->factor);
    for (size_t k = 0; k < count; k++)
        out[k] = fammm_row_pairs_trace(&solver->plan->pairs, &kernels[k], solver->factor.inverse);
    return FAMMM_OK;
}

static fammm_status trace_products(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                   double *out, fammm_error *err)
{
    return fammm_trace_products_by_differences(solver, refactor, FAMMM_DIFFERENCE_STEP, count,
                                               kernels, out, err);
}

static fammm_status inverse_diagonal(fammm_solver *base, double *out, fammm_error *)
{
    direct_solver *solver = (direct_solver *)base;
    fammm_supernodal_invert(&solver->factor);
    for (size_t i = 0; i < base->plan->cov->n; i++)
        out[i] = solver->factor.inverse[solver->plan->pairs.slot[i]];
    return FAMMM_OK;
}

static fammm_status conditional_variances(fammm_solver *base, size_t term, double *out,
                                          fammm_error *err)
{
    const direct_solver *solver = (direct_solver *)base;
    return fammm_direct_variances(base, &solver->plan->pairs, &solver->factor, term, out, err);
}

const fammm_backend_ops fammm_direct_ops = {.backend = FAMMM_BACKEND_SPARSE,
                                            .estimate = estimate,
                                            .plan_cost = plan_cost,
                                            .plan_new = plan_new,
                                            .plan_free = plan_free,
                                            .solver_new = solver_new,
                                            .solver_free = solver_free,
                                            .factor = factor,
                                            .solve = solve,
                                            .traces = traces,
                                            .trace_products = trace_products,
                                            .inverse_diagonal = inverse_diagonal,
                                            .conditional_variances = conditional_variances};
