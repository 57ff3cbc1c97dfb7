/* Factoring and solving under a top term; nested.h has the algebra. */
#include "gls/nested.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "linalg/dense.h"

#include <string.h>

/* R^-1 - W W' loses digits as tr(B'Z'R^-1 Z B) grows, and products of traces lose twice as many. */
static constexpr double LARGEST_GAIN = 1e5;
/* Levels that would take this long as dense blocks are far too large for a top term of a few
 * columns to make up for a singular R. */
static constexpr double LONGEST_PLAIN_SECONDS = 0.5;

static fammm_status solver_new(const fammm_plan *base, fammm_solver **out, fammm_error *err)
{
    const fammm_nested_plan *plan = (const fammm_nested_plan *)base;
    const fammm_term *top = &base->cov->terms[plan->top];
    fammm_nested_solver *solver = fammm_alloc(1, sizeof *solver);
    *out = (fammm_solver *)solver;
    if (solver)
        solver->w = fammm_alloc((base->size + top->n_levels * top->q) * top->q, sizeof *solver->w);
    if (!solver || !solver->w)
        return fammm_no_memory(err, "the solver");
    solver->moment = solver->w + base->size * top->q;
    return fammm_solver_new(plan->inner, &solver->inner, err);
}

static void solver_free(fammm_solver *base)
{
    fammm_nested_solver *solver = (fammm_nested_solver *)base;
    fammm_solver_free(solver->inner);
    fammm_solver_free(solver->plain);
    fammm_plan_free(solver->plain_plan);
    fammm_free(solver->w);
    fammm_free(solver);
}

void fammm_nested_moments(const fammm_solver *solver, const double *a, size_t m, const double *b,
                          double *out)
{
    const fammm_term *top = fammm_nested_top(solver);
    const size_t n = solver->plan->size, q = top->q;
    memset(out, 0, top->n_levels * q * m * sizeof *out);
    /* A level's rows usually lie together, so runs are summed in registers. */
    for (size_t first = 0, last = 0; first < n; first = last) {
        while (last < n && top->level[last] == top->level[first])
            last++;
        double *own = out + top->level[first] * q * m;
        for (size_t j = 0; j < m; j++)
            for (size_t c = 0; c < q; c++)
                own[c + q * j] += last - first == 1 ? a[first + c * n] * b[first + j * n]
                                                    : fammm_dot(last - first, a + first + c * n,
                                                                b + first + j * n);
    }
}

/* Turn a level's Z'R^-1 Z into L^-1 B', and give the gain; or infinity if that fails. */
static double factor_level(size_t q, const double *root, double *moment,
                           fammm_log_product *determinant)
{
    double half[FAMMM_WIDEST_TOP * FAMMM_WIDEST_TOP], l[FAMMM_WIDEST_TOP * FAMMM_WIDEST_TOP];
    double gain = 0.0;
    fammm_gemm(false, false, q, q, q, 1.0, moment, q, root, q, 0.0, half, q);
    fammm_gemm(true, false, q, q, q, 1.0, root, q, half, q, 0.0, l, q);
    for (size_t j = 0; j < q; j++) {
        gain += l[j + j * q]++;
        for (size_t i = 0; i < q; i++)
            moment[i + j * q] = root[j + i * q];
    }
    if (!fammm_cholesky_regular(q, l, half, determinant))
        return INFINITY;
    fammm_solve_lower(false, q, q, l, q, moment, q);
    return gain;
}

/* Also gives the largest gain of any level. */
static fammm_status factor_nested(fammm_nested_solver *solver, const double *theta,
                                  const double *diagonal, double *logdet, double *gain,
                                  fammm_error *err)
{
    const fammm_nested_plan *plan = fammm_nested_plan_of(&solver->base);
    const fammm_term *top = fammm_nested_top(&solver->base);
    const size_t n = plan->base.size, q = top->q;
    double root[FAMMM_WIDEST_TOP * FAMMM_WIDEST_TOP];
    if (!fammm_semidefinite_root(q, solver->base.kernels[plan->top].sigma, root))
        return fammm_not_positive_definite(err);
    FAMMM_TRY(fammm_solver_factor(solver->inner, theta, diagonal, logdet, err));
    FAMMM_TRY(fammm_solver_solve(solver->inner, q, plan->z, solver->w, err));
    fammm_nested_moments(&solver->base, plan->z, q, solver->w, solver->moment);
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    for (size_t l = 0; l < top->n_levels; l++)
        *gain = fmax(*gain, factor_level(q, root, solver->moment + l * q * q, &determinant));
    if (isinf(*gain))
        return fammm_not_positive_definite(err);
    *logdet += fammm_log_product_value(&determinant);
    for (size_t i = 0; i < n; i++) {
        const double *change = solver->moment + top->level[i] * q * q;
        double row[FAMMM_WIDEST_TOP] = {};
        for (size_t b = 0; b < q; b++)
            for (size_t a = 0; a < q; a++)
                row[a] += change[a + b * q] * solver->w[i + b * n];
        for (size_t a = 0; a < q; a++)
            solver->w[i + a * n] = row[a];
    }
    return FAMMM_OK;
}

/* Fewer coefficients with any variance than rows: the usual singular V, at a residual of zero. */
static bool lacks_rank(const fammm_solver *solver)
{
    const fammm_cov *cov = solver->plan->cov;
    size_t rank = 0;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (term->time)
            rank += solver->kernels[t].c[0] != 0.0 ? cov->n : 0;
        else if (fammm_dot(term->q * term->q, solver->kernels[t].sigma, solver->kernels[t].sigma) !=
                 0.0)
            rank += term->n_levels * term->q;
    }
    return rank < cov->n;
}

static fammm_status try_plain(fammm_nested_solver *solver, fammm_error *err)
{
    const fammm_nested_plan *plan = fammm_nested_plan_of(&solver->base);
    const fammm_cov *cov = plan->base.cov;
    fammm_cost cost = {};
    FAMMM_TRY(fammm_blocks_ops.estimate(cov, plan->with_diagonal, &cost, err));
    if (cost.iteration < LONGEST_PLAIN_SECONDS) {
        FAMMM_TRY(fammm_memory_require(cost.bytes, 1, err, "this model of %zu rows", cov->n));
        if (!solver->plain_plan)
            FAMMM_TRY(fammm_plan_with(&fammm_blocks_ops, cov, plan->with_diagonal,
                                      &solver->plain_plan, err));
        FAMMM_TRY(fammm_solver_new(solver->plain_plan, &solver->plain, err));
    }
    solver->has_tried_plain = true;
    return FAMMM_OK;
}

static fammm_status factor(fammm_solver *base, const double *theta, const double *diagonal,
                           double *logdet, fammm_error *err)
{
    fammm_nested_solver *solver = (fammm_nested_solver *)base;
    double gain = 0.0;
    solver->uses_plain = false;
    if (!diagonal && lacks_rank(base))
        return fammm_not_positive_definite(err);
    const fammm_status status = factor_nested(solver, theta, diagonal, logdet, &gain, err);
    if (status == FAMMM_OK ? gain <= LARGEST_GAIN : status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        return status;
    if (!solver->has_tried_plain)
        FAMMM_TRY(try_plain(solver, err));
    solver->uses_plain = solver->plain != nullptr;
    return solver->plain ? fammm_solver_factor(solver->plain, theta, diagonal, logdet, err)
                         : status;
}

static fammm_status solve(fammm_solver *base, size_t m, const double *x, double *out,
                          fammm_error *err)
{
    const fammm_nested_solver *solver = (fammm_nested_solver *)base;
    if (solver->uses_plain)
        return fammm_solver_solve(solver->plain, m, x, out, err);
    const fammm_term *top = fammm_nested_top(base);
    const size_t n = base->plan->size, q = top->q;
    FAMMM_TRY(fammm_solver_solve(solver->inner, m, x, out, err));
    FAMMM_TRY(fammm_workspace_fit(&base->levels, top->n_levels * q * m, err));
    const double *along = base->levels.values;
    fammm_nested_moments(base, solver->w, m, x, base->levels.values);
    for (size_t j = 0; j < m; j++)
        for (size_t c = 0; c < q; c++)
            for (size_t i = 0; i < n; i++)
                out[i + j * n] -= solver->w[i + c * n] * along[c + q * (j + m * top->level[i])];
    return FAMMM_OK;
}

const fammm_backend_ops fammm_nested_ops = {
    .backend = FAMMM_BACKEND_BLOCKS,
    .estimate = fammm_nested_estimate,
    .plan_new = fammm_nested_plan_new,
    .plan_free = fammm_nested_plan_free,
    .solver_new = solver_new,
    .solver_free = solver_free,
    .factor = factor,
    .solve = solve,
    .traces = fammm_nested_traces,
    .trace_products = fammm_nested_trace_products,
    .inverse_diagonal = fammm_nested_inverse_diagonal,
    .conditional_variances = fammm_nested_conditional_variances,
};
