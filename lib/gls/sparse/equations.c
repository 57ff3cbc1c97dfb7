/* The operations of the mixed-model equations.
 *
 * They need R^-1, but V may be regular where R is not, as at a heritability of 1. Then a small
 * diagonal D is added. With M = D^(1/2) (V + D)^-1 D^(1/2),
 *
 *     log|V| = log|V + D| - tr(M) - tr(M^2) / 2 - ...,     V^-1 x = (V + D)^-1 (x + D V^-1 x),
 *
 * which restore the log-determinant and, by iteration, the solves. Traces keep a relative error of
 * the size of M. If M is not small, V itself is all but singular, and R is taken as it is. */
#include "gls/sparse/equations.h"

#include "core/error.h"
#include "dist/random.h"
#include "gls/sparse/differences.h"
#include "linalg/dense.h"

#include <string.h>

static constexpr double LIFTED_SHARE = 1e-6; /* balances the lift's effect against rounding */
static constexpr double LARGEST_SQUARED_TRACE = 1e-4;
static constexpr double SOLVE_ACCURACY = 1e-11;

static fammm_status solver_new(const fammm_plan *base, fammm_solver **out, fammm_error *err)
{
    const fammm_equations_plan *plan = (const fammm_equations_plan *)base;
    fammm_equations *solver = fammm_alloc(1, sizeof *solver);
    *out = (fammm_solver *)solver;
    if (!solver)
        return fammm_no_memory(err, "a sparse factor");
    fammm_arena *arena = &solver->arena;
    solver->plan = plan;
    solver->diagonal = FAMMM_NEW(arena, double, base->cov->n);
    solver->lift = FAMMM_NEW(arena, double, base->cov->n);
    solver->lifted_columns = FAMMM_NEW(arena, double, FAMMM_WIDE_PANEL * base->cov->n);
    solver->root = FAMMM_NEW(arena, double, plan->n_squares);
    solver->root_inverse = FAMMM_NEW(arena, double, plan->n_squares);
    solver->moments = FAMMM_NEW(arena, double, plan->n_squares);
    solver->r_inverse = FAMMM_NEW(arena, double, plan->square_length);
    solver->v_inverse = FAMMM_NEW(arena, double, plan->square_length);
    solver->gain = FAMMM_NEW(arena, double, plan->gain_length);
    solver->work = FAMMM_NEW(arena, double, fammm_equations_work_length(plan));
    return fammm_supernodal_start(&solver->factor, plan->analysis, arena, err);
}

static void solver_free(fammm_solver *base)
{
    fammm_arena_release(&((fammm_equations *)base)->arena);
    fammm_free(base);
}

static fammm_status factor_equations(fammm_equations *solver, bool may_lift, fammm_error *err)
{
    solver->has_traces = false;
    FAMMM_TRY(fammm_equations_find_roots(solver, err));
    if (!fammm_equations_assemble(solver, may_lift ? LIFTED_SHARE : FAMMM_SMALLEST_PIVOT, may_lift))
        return fammm_not_positive_definite(err);
    double logdet;
    FAMMM_TRY(fammm_supernodal_factor(&solver->factor, &logdet, err));
    solver->logdet += logdet - solver->plan->logdet_prior;
    return FAMMM_OK;
}

static fammm_status refactor(fammm_solver *base, fammm_error *err)
{
    return factor_equations((fammm_equations *)base, false, err);
}

static void set_diagonal(fammm_equations *solver, const double *diagonal)
{
    for (size_t i = 0; i < solver->base.plan->cov->n; i++) {
        solver->diagonal[i] = diagonal ? diagonal[i] : 0.0;
        solver->lift[i] = 0.0;
    }
    solver->refinements = 0;
}

/* tr(M^2), as the mean of |M x|^2 over a few standard normal x. */
static double squared_trace(fammm_equations *solver)
{
    const size_t n = solver->base.plan->cov->n, length = FAMMM_NARROW_PANEL * n;
    double *x = solver->lifted_columns, *solved = x + length, sum = 0.0;
    fammm_random random = fammm_random_start(1, 0);
    for (size_t k = 0; k < length; k++)
        x[k] = sqrt(solver->lift[k % n]) * fammm_random_normal(&random);
    fammm_equations_solve_panel(solver, FAMMM_NARROW_PANEL, x, solved);
    for (size_t k = 0; k < length; k++)
        sum += solver->lift[k % n] * solved[k] * solved[k];
    return sum / FAMMM_NARROW_PANEL;
}

static bool correct_for_lift(fammm_equations *solver)
{
    const double squared = squared_trace(solver);
    if (!(squared < LARGEST_SQUARED_TRACE))
        return false;
    fammm_equations_invert(solver);
    double trace = 0.0;
    for (size_t i = 0; i < solver->base.plan->cov->n; i++)
        trace += solver->lift[i] * solver->v_inverse[solver->plan->inner.slot[i]];
    solver->logdet -= trace + squared / 2;
    /* Each refinement multiplies the error by at most the root of tr(M^2). */
    solver->refinements = (size_t)fmax(1, 2 * log(SOLVE_ACCURACY) / log(squared));
    return true;
}

static fammm_status factor(fammm_solver *base, const double *, const double *diagonal,
                           double *logdet, fammm_error *err)
{
    fammm_equations *solver = (fammm_equations *)base;
    set_diagonal(solver, diagonal);
    FAMMM_TRY(factor_equations(solver, true, err));
    if (solver->refinements && !correct_for_lift(solver)) {
        set_diagonal(solver, diagonal);
        FAMMM_TRY(factor_equations(solver, false, err));
    }
    *logdet = solver->logdet;
    return FAMMM_OK;
}

static fammm_status solve(fammm_solver *base, size_t m, const double *x, double *out, fammm_error *)
{
    fammm_equations *solver = (fammm_equations *)base;
    const size_t n = base->plan->cov->n;
    while (m > 0) {
        const size_t count = m < fammm_panel_width(m) ? m : fammm_panel_width(m);
        fammm_equations_solve_panel(solver, count, x, out);
        for (size_t step = 0; step < solver->refinements; step++) {
            for (size_t c = 0; c < count; c++)
                for (size_t i = 0, k = c * n; i < n; i++, k++)
                    solver->lifted_columns[k] = x[k] + solver->lift[i] * out[k];
            fammm_equations_solve_panel(solver, count, solver->lifted_columns, out);
        }
        x += count * n;
        out += count * n;
        m -= count;
    }
    return FAMMM_OK;
}

/* NULL for an inner term. */
static const fammm_outer_term *find_outer(const fammm_equations_plan *plan, size_t term)
{
    for (size_t t = 0; t < plan->n_outer; t++)
        if (plan->outer[t].index == term)
            return &plan->outer[t];
    return nullptr;
}

static fammm_status traces(fammm_solver *base, size_t count, const fammm_kernel *kernels,
                           double *out, fammm_error *)
{
    fammm_equations *solver = (fammm_equations *)base;
    fammm_equations_invert(solver);
    for (size_t k = 0; k < count; k++) {
        const fammm_outer_term *outer = find_outer(solver->plan, kernels[k].term);
        out[k] = outer
                     ? fammm_dot(outer->term->q * outer->term->q, kernels[k].sigma,
                                 solver->moments + outer->square)
                     : fammm_row_pairs_trace(&solver->plan->inner, &kernels[k], solver->v_inverse);
    }
    return FAMMM_OK;
}

/* Rounding in the traces grows as the inverse square of R's share, and calls for a longer step. */
static fammm_status trace_products(fammm_solver *base, size_t count, const fammm_kernel *kernels,
                                   double *out, fammm_error *err)
{
    const double share = ((fammm_equations *)base)->smallest_share;
    const double step = fmin(fmax(cbrt(1e-17 / (share * share)), FAMMM_DIFFERENCE_STEP), 1e-2);
    return fammm_trace_products_by_differences(base, refactor, step, count, kernels, out, err);
}

static fammm_status inverse_diagonal(fammm_solver *base, double *out, fammm_error *)
{
    fammm_equations *solver = (fammm_equations *)base;
    fammm_equations_invert(solver);
    for (size_t i = 0; i < base->plan->cov->n; i++)
        out[i] = solver->v_inverse[solver->plan->inner.slot[i]];
    return FAMMM_OK;
}

/* The diagonal of L H L', with H a node's block of C^-1. */
static fammm_status conditional_variances(fammm_solver *base, size_t term, double *out,
                                          fammm_error *err)
{
    fammm_equations *solver = (fammm_equations *)base;
    const fammm_outer_term *outer = find_outer(solver->plan, term);
    if (!outer)
        return fammm_conditional_variances_by_solves(base, term, out, err);
    fammm_supernodal_invert(&solver->factor);
    const size_t q = outer->term->q, n_levels = outer->term->n_levels;
    const double *root = solver->root + outer->square;
    for (size_t c = 0; c < q; c++)
        for (size_t l = 0; l < n_levels; l++) {
            const int32_t *slot = solver->plan->slot + outer->first_pair +
                                  fammm_outer_node(outer, l) * q * (q + 1) / 2;
            double sum = 0.0;
            for (size_t b = 0; b < q; b++)
                for (size_t a = b; a < q; a++)
                    sum += (a == b ? 1 : 2) * root[c + a * q] * root[c + b * q] *
                           solver->factor.inverse[*slot++];
            out[l + c * n_levels] = base->kernels[term].sigma[c + c * q] > 0.0 ? sum : 0.0;
        }
    return FAMMM_OK;
}

const fammm_backend_ops fammm_equations_ops = {.backend = FAMMM_BACKEND_SPARSE,
                                               .estimate = fammm_equations_estimate,
                                               .plan_cost = fammm_equations_cost,
                                               .plan_new = fammm_equations_plan_new,
                                               .plan_free = fammm_equations_plan_free,
                                               .solver_new = solver_new,
                                               .solver_free = solver_free,
                                               .factor = factor,
                                               .solve = solve,
                                               .traces = traces,
                                               .trace_products = trace_products,
                                               .inverse_diagonal = inverse_diagonal,
                                               .conditional_variances = conditional_variances};
