/* The spectral back end's operations. Changing basis is one GEMM; the rest is linear in the rows.
 */
#include "gls/spectral.h"

#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"
#include "linalg/strips.h"

/* Columns rotated by one GEMM, which must pack all of U each time. */
static constexpr int PANEL = 1024;

typedef struct spectral_solver {
    fammm_solver base;
    double inverse[]; /* V~^-1 */
} spectral_solver;

static const fammm_spectral_plan *plan_of(const fammm_solver *solver)
{
    return (const fammm_spectral_plan *)solver->plan;
}

static const double *spectrum(const fammm_solver *solver, const fammm_kernel *kernel)
{
    return plan_of(solver)->spectra + kernel->term * solver->plan->size;
}

/* The reflection I - (q - e)(q - e)' / (1 - q_0) swaps q with the first axis, e. Level g's first
 * coordinate goes to firsts[g], and its others to the basis, after U's. */
static void reflect_in(const fammm_spectral_plan *plan, const double *x, double *firsts,
                       double *basis)
{
    double *rest = basis + plan->order;
    for (size_t g = 0; g < plan->order; g++) {
        const size_t first = plan->start[g], last = plan->start[g + 1];
        const double own = x[plan->rows[first]] * plan->scale[first];
        double along = plan->q[first] * own;
        for (size_t i = first + 1; i < last; i++)
            along += plan->q[i] * x[plan->rows[i]] * plan->scale[i];
        firsts[g] = along;
        for (size_t i = first + 1; i < last; i++)
            *rest++ = x[plan->rows[i]] * plan->scale[i] -
                      plan->q[i] * (along - own) / (1.0 - plan->q[first]);
    }
}

static void reflect_out(const fammm_spectral_plan *plan, const double *firsts, const double *basis,
                        double *x)
{
    const double *rest = basis + plan->order;
    for (size_t g = 0; g < plan->order; g++) {
        const size_t first = plan->start[g], others = plan->start[g + 1] - first - 1;
        const double *q = plan->q + first;
        const double along = q[0] * firsts[g] + fammm_dot(others, q + 1, rest);
        const double step = (along - firsts[g]) / (1.0 - q[0]);
        x[plan->rows[first]] = along * plan->scale[first];
        for (size_t i = 1; i <= others; i++)
            x[plan->rows[first + i]] = (*rest++ - step * q[i]) * plan->scale[first + i];
    }
}

static fammm_status change_basis(const fammm_plan *base, bool entering, size_t m,
                                 const double *from, double *to, fammm_error *err)
{
    const fammm_spectral_plan *plan = (const fammm_spectral_plan *)base;
    const size_t n = base->size, order = plan->order;
    double *firsts = fammm_alloc_aligned(order * (m < PANEL ? m : PANEL), sizeof *firsts);
    if (!firsts)
        return fammm_no_memory(err, "a change of basis");
    for (size_t done = 0; done < m; done += PANEL) {
        const size_t width = m - done < PANEL ? m - done : PANEL;
        for (size_t j = 0; entering && j < width; j++)
            reflect_in(plan, from + j * n, firsts + j * order, to + j * n);
        fammm_gemm(entering, false, order, width, order, 1.0, plan->vectors, order,
                   entering ? firsts : from, entering ? order : n, 0.0, entering ? to : firsts,
                   entering ? n : order);
        for (size_t j = 0; !entering && j < width; j++)
            reflect_out(plan, firsts + j * order, from + j * n, to + j * n);
        from += width * n;
        to += width * n;
    }
    fammm_free(firsts);
    return FAMMM_OK;
}

static fammm_status enter(const fammm_plan *plan, size_t m, const double *rows, double *basis,
                          fammm_error *err)
{
    return change_basis(plan, true, m, rows, basis, err);
}

/* Round x / |x|, which no unit can push out of range, and give |x|. */
FAMMM_VECTORISED static double round_direction(size_t n, const double *x, float *out)
{
    const double length = sqrt(fammm_dot(n, x, x)), factor = length > 0.0 ? 1.0 / length : 0.0;
    for (size_t i = 0; i < n; i++)
        out[i] = (float)(factor * x[i]);
    return length;
}

/* The mean is rotated exactly, since a fit's intercept cancels it but would not cancel its error.
 */
FAMMM_VECTORISED static fammm_status enter_roughly(const fammm_plan *base, size_t m,
                                                   const double *rows, double *basis,
                                                   fammm_error *err)
{
    const fammm_spectral_plan *plan = (const fammm_spectral_plan *)base;
    const size_t n = base->size, order = plan->order, most = m < PANEL ? m : PANEL;
    float *firsts = fammm_alloc_aligned(2 * order * most, sizeof *firsts);
    if (!firsts)
        return fammm_no_memory(err, "a change of basis");
    float *rotated = firsts + order * most;
    for (size_t done = 0; done < m; done += PANEL) {
        const size_t width = m - done < PANEL ? m - done : PANEL;
        double mean[PANEL], length[PANEL], *out = basis + done * n;
        for (size_t j = 0; j < width; j++) {
            reflect_in(plan, rows + (done + j) * n, out + j * n, out + j * n);
            mean[j] = fammm_dot(order, plan->level, out + j * n);
            fammm_axpy(order, -mean[j], plan->level, out + j * n);
            length[j] = round_direction(order, out + j * n, firsts + j * order);
        }
        fammm_strips_multiply(order, plan->rounded, width, firsts, rotated);
        for (size_t j = 0; j < width; j++)
            for (size_t i = 0; i < order; i++)
                out[i + j * n] =
                    length[j] * (double)rotated[i + j * order] + mean[j] * plan->rotated_level[i];
    }
    fammm_free(firsts);
    return FAMMM_OK;
}

static fammm_status leave(const fammm_plan *plan, size_t m, const double *basis, double *rows,
                          fammm_error *err)
{
    return change_basis(plan, false, m, basis, rows, err);
}

static fammm_status solver_new(const fammm_plan *plan, fammm_solver **out, fammm_error *err)
{
    *out = fammm_alloc(1, sizeof(spectral_solver) + plan->size * sizeof(double));
    return *out ? FAMMM_OK : fammm_no_memory(err, "the solver");
}

static void solver_free(fammm_solver *solver)
{
    fammm_free(solver);
}

FAMMM_VECTORISED static fammm_status factor(fammm_solver *solver, const double *,
                                            const double *diagonal, double *logdet,
                                            fammm_error *err)
{
    if (diagonal)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "this plan was made without an added diagonal");
    const size_t n = solver->plan->size;
    double *v = ((spectral_solver *)solver)->inverse, least = INFINITY, most = 0.0;
    for (size_t i = 0; i < n; i++)
        v[i] = 0.0;
    for (size_t t = 0; t < solver->plan->cov->n_terms; t++)
        fammm_axpy(n, solver->kernels[t].sigma[0], spectrum(solver, &solver->kernels[t]), v);
    for (size_t i = 0; i < n; i++) {
        least = v[i] < least ? v[i] : least;
        most = v[i] > most ? v[i] : most;
    }
    /* An eigenvalue is known only to within rounding of the largest. */
    if (!(least > 1e-14 * most) || !fammm_is_finite(n, v))
        return fammm_not_positive_definite(err);
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    for (size_t i = 0; i < n; i++)
        fammm_log_product_times(&determinant, v[i]);
    for (size_t i = 0; i < n; i++)
        v[i] = 1.0 / v[i];
    *logdet = plan_of(solver)->logdet + fammm_log_product_value(&determinant);
    return FAMMM_OK;
}

/* out = factor diag(d) X */
FAMMM_VECTORISED static void scale_rows(size_t n, size_t m, double factor, const double *d,
                                        const double *x, double *out)
{
    for (size_t j = 0; j < m; j++)
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            out[i + j * n] = factor * d[i] * x[i + j * n];
}

static fammm_status solve(fammm_solver *solver, size_t m, const double *x, double *out,
                          fammm_error *)
{
    scale_rows(solver->plan->size, m, 1.0, ((spectral_solver *)solver)->inverse, x, out);
    return FAMMM_OK;
}

static fammm_status apply(fammm_solver *solver, const fammm_kernel *kernel, size_t m,
                          const double *u, double *out, fammm_error *)
{
    scale_rows(solver->plan->size, m, kernel->sigma[0], spectrum(solver, kernel), u, out);
    return FAMMM_OK;
}

static fammm_status quadratics(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                               size_t m, const double *u, double *out, fammm_error *err)
{
    const size_t n = solver->plan->size;
    FAMMM_TRY(fammm_workspace_fit(&solver->scratch, n, err));
    for (size_t j = 0; j < m; j++) {
        scale_rows(n, 1, 1.0, u + j * n, u + j * n, solver->scratch.values);
        for (size_t k = 0; k < count; k++)
            out[j + k * m] = kernels[k].sigma[0] *
                             fammm_dot(n, spectrum(solver, &kernels[k]), solver->scratch.values);
    }
    return FAMMM_OK;
}

static fammm_status traces(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                           double *out, fammm_error *)
{
    for (size_t k = 0; k < count; k++)
        out[k] = kernels[k].sigma[0] * fammm_dot(solver->plan->size, spectrum(solver, &kernels[k]),
                                                 ((spectral_solver *)solver)->inverse);
    return FAMMM_OK;
}

static fammm_status trace_products(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                   double *out, fammm_error *err)
{
    const size_t n = solver->plan->size;
    FAMMM_TRY(fammm_workspace_fit(&solver->scratch, n * count, err));
    for (size_t k = 0; k < count; k++)
        FAMMM_TRY(apply(solver, &kernels[k], 1, ((spectral_solver *)solver)->inverse,
                        solver->scratch.values + k * n, err));
    fammm_syrk(true, count, n, 1.0, solver->scratch.values, n, 0.0, out, count);
    fammm_mirror(count, out, count);
    return FAMMM_OK;
}

/* A row lies along its level's q for a share q_i^2, and for the rest across it, where V~ is a
 * multiple of the identity. */
static fammm_status inverse_diagonal(fammm_solver *solver, double *out, fammm_error *err)
{
    const fammm_spectral_plan *plan = plan_of(solver);
    const double *inverse = ((spectral_solver *)solver)->inverse;
    const size_t order = plan->order;
    FAMMM_TRY(fammm_workspace_fit(&solver->scratch, order, err));
    double *along = solver->scratch.values;
    for (size_t g = 0; g < order; g++)
        along[g] = 0.0;
    for (size_t j = 0; j < order; j++)
        for (size_t g = 0; g < order; g++)
            along[g] += inverse[j] * plan->vectors[g + j * order] * plan->vectors[g + j * order];
    const double across = order < plan->base.size ? inverse[order] : 0.0;
    for (size_t g = 0; g < order; g++)
        for (size_t i = plan->start[g]; i < plan->start[g + 1]; i++) {
            const double share = plan->q[i] * plan->q[i];
            out[plan->rows[i]] =
                (share * along[g] + (1.0 - share) * across) * plan->scale[i] * plan->scale[i];
        }
    return FAMMM_OK;
}

const fammm_backend_ops fammm_spectral_ops = {
    .backend = FAMMM_BACKEND_SPECTRAL,
    .estimate = fammm_spectral_estimate,
    .plan_new = fammm_spectral_plan_new,
    .plan_free = fammm_spectral_plan_free,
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
    .enter_roughly = enter_roughly,
    .quadratics = quadratics,
};
