/* Conditioning on probands, around any back end.
 *
 * The conditional likelihood is the full one divided by the probands' own. With T y = (y, y_p) and
 * V~ = V (+) -V_p, every quadratic form, trace and log-determinant is that difference. */
#include "gls/backend.h"

#include "core/alloc.h"
#include "core/error.h"

enum {
    ALL,
    PROBANDS,
    PARTS
};

typedef struct proband_plan {
    fammm_plan base;
    fammm_plan *parts[PARTS];
    fammm_cov *cov; /* of the probands' rows */
    int32_t *rows;
} proband_plan;

typedef struct proband_solver {
    fammm_solver base;
    fammm_solver *parts[PARTS];
    double *by_proband; /* a value for each of their rows */
} proband_solver;

static void plan_free(fammm_plan *base)
{
    proband_plan *plan = (proband_plan *)base;
    fammm_plan_free(plan->parts[ALL]);
    fammm_plan_free(plan->parts[PROBANDS]);
    fammm_cov_free(plan->cov);
    fammm_free(plan->rows);
    fammm_free(plan);
}

static void copy_columns(size_t n, size_t m, double sign, const double *from, size_t ld_from,
                         double *to, size_t ld_to)
{
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < n; i++)
            to[i + j * ld_to] = sign * from[i + j * ld_from];
}

static fammm_status enter_through(const proband_plan *plan, size_t m, const double *rows,
                                  double *work, double *basis, fammm_error *err)
{
    const size_t n = plan->base.cov->n, n_probands = plan->cov->n, size = plan->base.size;
    const size_t top = plan->parts[ALL]->size, bottom = size - top;
    FAMMM_TRY(fammm_plan_enter(plan->parts[ALL], m, rows, work, err));
    copy_columns(top, m, 1.0, work, top, basis, size);
    double *entered = work + n_probands * m;
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < n_probands; i++)
            work[i + j * n_probands] = rows[plan->rows[i] + j * n];
    FAMMM_TRY(fammm_plan_enter(plan->parts[PROBANDS], m, work, entered, err));
    copy_columns(bottom, m, 1.0, entered, bottom, basis + top, size);
    return FAMMM_OK;
}

static fammm_status leave_through(const proband_plan *plan, size_t m, const double *basis,
                                  double *work, double *rows, fammm_error *err)
{
    const size_t n = plan->base.cov->n, n_probands = plan->cov->n, size = plan->base.size;
    const size_t top = plan->parts[ALL]->size, bottom = size - top;
    copy_columns(top, m, 1.0, basis, size, work, top);
    FAMMM_TRY(fammm_plan_leave(plan->parts[ALL], m, work, rows, err));
    double *left = work + bottom * m;
    copy_columns(bottom, m, 1.0, basis + top, size, work, bottom);
    FAMMM_TRY(fammm_plan_leave(plan->parts[PROBANDS], m, work, left, err));
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < n_probands; i++)
            rows[plan->rows[i] + j * n] += left[i + j * n_probands];
    return FAMMM_OK;
}

typedef fammm_status change_fn(const proband_plan *plan, size_t m, const double *from, double *work,
                               double *to, fammm_error *err);

static fammm_status change_basis(change_fn *change, const fammm_plan *plan, size_t m,
                                 const double *from, double *to, fammm_error *err)
{
    double *work = fammm_alloc_aligned(plan->size * m, sizeof *work);
    if (!work)
        return fammm_no_memory(err, "the probands' rows");
    const fammm_status status = change((const proband_plan *)plan, m, from, work, to, err);
    fammm_free(work);
    return status;
}

static fammm_status enter(const fammm_plan *plan, size_t m, const double *rows, double *basis,
                          fammm_error *err)
{
    return change_basis(enter_through, plan, m, rows, basis, err);
}

static fammm_status leave(const fammm_plan *plan, size_t m, const double *basis, double *rows,
                          fammm_error *err)
{
    return change_basis(leave_through, plan, m, basis, rows, err);
}

static fammm_status solver_new(const fammm_plan *base, fammm_solver **out, fammm_error *err)
{
    const proband_plan *plan = (const proband_plan *)base;
    proband_solver *solver = fammm_alloc(1, sizeof *solver);
    *out = (fammm_solver *)solver;
    if (solver)
        solver->by_proband = fammm_alloc(plan->cov->n, sizeof *solver->by_proband);
    if (!solver || !solver->by_proband)
        return fammm_no_memory(err, "the solver");
    FAMMM_TRY(fammm_solver_new(plan->parts[ALL], &solver->parts[ALL], err));
    return fammm_solver_new(plan->parts[PROBANDS], &solver->parts[PROBANDS], err);
}

static void solver_free(fammm_solver *base)
{
    proband_solver *solver = (proband_solver *)base;
    fammm_solver_free(solver->parts[ALL]);
    fammm_solver_free(solver->parts[PROBANDS]);
    fammm_free(solver->by_proband);
    fammm_free(solver);
}

static fammm_status factor(fammm_solver *base, const double *theta, const double *diagonal,
                           double *logdet, fammm_error *err)
{
    proband_solver *solver = (proband_solver *)base;
    const proband_plan *plan = (const proband_plan *)base->plan;
    for (size_t i = 0; diagonal && i < plan->cov->n; i++)
        solver->by_proband[i] = diagonal[plan->rows[i]];
    double own = 0.0;
    FAMMM_TRY(fammm_solver_factor(solver->parts[ALL], theta, diagonal, logdet, err));
    FAMMM_TRY(fammm_solver_factor(solver->parts[PROBANDS], theta,
                                  diagonal ? solver->by_proband : nullptr, &own, err));
    *logdet -= own;
    return FAMMM_OK;
}

/* Multiply each part by the kernel's matrix, or by V^-1 for NULL. */
static fammm_status apply(fammm_solver *base, const fammm_kernel *kernel, size_t m, const double *x,
                          double *out, fammm_error *err)
{
    const proband_solver *solver = (proband_solver *)base;
    const size_t size = base->plan->size;
    for (size_t p = 0, offset = 0; p < PARTS; offset += solver->parts[p++]->plan->size) {
        fammm_solver *part = solver->parts[p];
        const size_t n = part->plan->size;
        double *from = fammm_alloc_aligned(2 * n * m, sizeof *from);
        if (!from)
            return fammm_no_memory(err, "the probands' rows");
        double *to = from + n * m;
        copy_columns(n, m, 1.0, x + offset, size, from, n);
        const fammm_status status = kernel ? fammm_solver_apply(part, kernel, m, from, to, err)
                                           : fammm_solver_solve(part, m, from, to, err);
        if (status == FAMMM_OK)
            copy_columns(n, m, p == ALL ? 1.0 : -1.0, to, n, out + offset, size);
        fammm_free(from);
        FAMMM_TRY(status);
    }
    return FAMMM_OK;
}

static fammm_status solve(fammm_solver *solver, size_t m, const double *x, double *out,
                          fammm_error *err)
{
    return apply(solver, nullptr, m, x, out, err);
}

typedef fammm_status trace_fn(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                              double *out, fammm_error *err);

static fammm_status difference(trace_fn *trace, size_t length, fammm_solver *base, size_t count,
                               const fammm_kernel *kernels, double *out, fammm_error *err)
{
    const proband_solver *solver = (proband_solver *)base;
    FAMMM_TRY(fammm_workspace_fit(&base->scratch, length, err));
    FAMMM_TRY(trace(solver->parts[ALL], count, kernels, out, err));
    FAMMM_TRY(trace(solver->parts[PROBANDS], count, kernels, base->scratch.values, err));
    for (size_t k = 0; k < length; k++)
        out[k] -= base->scratch.values[k];
    return FAMMM_OK;
}

static fammm_status traces(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                           double *out, fammm_error *err)
{
    return difference(fammm_solver_traces, count, solver, count, kernels, out, err);
}

static fammm_status trace_products(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                   double *out, fammm_error *err)
{
    return difference(fammm_solver_trace_products, count * count, solver, count, kernels, out, err);
}

static fammm_status inverse_diagonal(fammm_solver *base, double *out, fammm_error *err)
{
    proband_solver *solver = (proband_solver *)base;
    const proband_plan *plan = (const proband_plan *)base->plan;
    FAMMM_TRY(fammm_solver_inverse_diagonal(solver->parts[ALL], out, err));
    FAMMM_TRY(fammm_solver_inverse_diagonal(solver->parts[PROBANDS], solver->by_proband, err));
    for (size_t i = 0; i < plan->cov->n; i++)
        out[plan->rows[i]] -= solver->by_proband[i];
    return FAMMM_OK;
}

/* Predictions use every row, the probands' too. */
static fammm_status conditional_variances(fammm_solver *base, size_t term, double *out,
                                          fammm_error *err)
{
    return fammm_solver_conditional_variances(((proband_solver *)base)->parts[ALL], term, out, err);
}

static const fammm_backend_ops proband_ops = {
    .plan_free = plan_free,
    .solver_new = solver_new,
    .solver_free = solver_free,
    .factor = factor,
    .solve = solve,
    .traces = traces,
    .trace_products = trace_products,
    .inverse_diagonal = inverse_diagonal,
    .enter = enter,
    .leave = leave,
    .apply = apply,
    .conditional_variances = conditional_variances,
};

static fammm_status plan_parts(proband_plan *plan, fammm_backend wanted, size_t count,
                               bool with_diagonal, fammm_error *err)
{
    const fammm_cov *cov = plan->base.cov;
    plan->rows = fammm_alloc(count, sizeof *plan->rows);
    if (!plan->rows)
        return fammm_no_memory(err, "the probands' rows");
    fammm_cov_probands(cov, plan->rows);
    FAMMM_TRY(fammm_cov_copy(cov, count, plan->rows, &plan->cov, err));
    FAMMM_TRY(fammm_plan_choose(cov, wanted, with_diagonal, &plan->parts[ALL], err));
    FAMMM_TRY(fammm_plan_choose(plan->cov, FAMMM_BACKEND_AUTO, with_diagonal,
                                &plan->parts[PROBANDS], err));
    plan->base.backend = plan->parts[ALL]->backend;
    plan->base.is_blockwise = plan->parts[ALL]->is_blockwise;
    plan->base.is_rotated = plan->parts[ALL]->is_rotated;
    plan->base.size = plan->parts[ALL]->size + plan->parts[PROBANDS]->size;
    return FAMMM_OK;
}

fammm_status fammm_proband_plan_new(const fammm_cov *cov, fammm_backend wanted, bool with_diagonal,
                                    fammm_plan **out, fammm_error *err)
{
    const size_t count = fammm_cov_probands(cov, nullptr);
    if (count == 0)
        return fammm_plan_choose(cov, wanted, with_diagonal, out, err);
    if (count == cov->n)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "every row belongs to a proband, so nothing is left to fit");
    proband_plan *plan = fammm_alloc(1, sizeof *plan);
    if (!plan)
        return fammm_no_memory(err, "the plan");
    plan->base = (fammm_plan){.ops = &proband_ops, .cov = cov, .n_obs = cov->n - count};
    const fammm_status status = plan_parts(plan, wanted, count, with_diagonal, err);
    if (status == FAMMM_OK)
        *out = &plan->base;
    else
        plan_free(&plan->base);
    return status;
}

fammm_status fammm_plan_unconditional(const fammm_cov *cov, size_t count, const int32_t *rows,
                                      fammm_cov **copy, fammm_plan **plan, fammm_error *err)
{
    FAMMM_TRY(fammm_cov_copy(cov, count, rows, copy, err));
    fammm_free((*copy)->is_proband);
    (*copy)->is_proband = nullptr;
    return fammm_plan_new(*copy, FAMMM_BACKEND_AUTO, false, plan, err);
}
