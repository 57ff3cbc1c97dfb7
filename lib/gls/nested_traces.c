/* Traces under a top term. For a kernel A of the rest, V^-1 = R^-1 - W W' gives
 *
 *     tr(V^-1 A)          = tr(R^-1 A) - tr(W'A W)
 *     tr(V^-1 A V^-1 B)   = tr(R^-1 A R^-1 B) - 2 tr(W'A R^-1 B W) + sum_levels tr(W'A W W'B W).
 *
 * For one of the top term, A = Z S Z', and with U = V^-1 Z they are tr(S Z'U) and tr(S U'B U). */
#include "gls/nested.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"

/* One request, with the rest's kernels as its solver numbers them. */
typedef struct request {
    fammm_nested_solver *solver;
    size_t n, q, top, count, n_inner;
    const fammm_kernel *kernels;
    fammm_kernel *inner;
    size_t *place; /* of each of those among `kernels` */
    double *u;     /* V^-1 Z, if a kernel is the top term's */
    fammm_arena arena;
} request;

typedef fammm_status answer_fn(request *r, double *out, fammm_error *err);

static fammm_status prepare(request *r, fammm_error *err)
{
    r->inner = FAMMM_NEW(&r->arena, fammm_kernel, r->count);
    r->place = FAMMM_NEW(&r->arena, size_t, r->count);
    r->u = FAMMM_NEW(&r->arena, double, r->q * r->n);
    if (r->arena.failed)
        return fammm_no_memory(err, "the traces");
    for (size_t k = 0; k < r->count; k++)
        if (r->kernels[k].term != r->top) {
            r->place[r->n_inner] = k;
            r->inner[r->n_inner] = r->kernels[k];
            r->inner[r->n_inner++].term -= r->kernels[k].term > r->top;
        }
    if (r->n_inner == r->count)
        return FAMMM_OK;
    fammm_solver *base = &r->solver->base;
    return fammm_solver_solve(base, r->q, fammm_nested_plan_of(base)->z, r->u, err);
}

static fammm_status answer(answer_fn *fn, fammm_solver *solver, size_t count,
                           const fammm_kernel *kernels, double *out, fammm_error *err)
{
    request r = {.solver = (fammm_nested_solver *)solver,
                 .n = solver->plan->size,
                 .q = fammm_nested_top(solver)->q,
                 .top = fammm_nested_plan_of(solver)->top,
                 .count = count,
                 .kernels = kernels};
    fammm_status status = prepare(&r, err);
    if (status == FAMMM_OK)
        status = fn(&r, out, err);
    fammm_arena_release(&r.arena);
    return status;
}

/* out[k step] = tr(S_k X'U) for each kernel of the top term. */
static void top_traces(const request *r, const double *x, size_t step, double *out)
{
    double moment[FAMMM_WIDEST_TOP * FAMMM_WIDEST_TOP];
    fammm_gemm(true, false, r->q, r->q, r->n, 1.0, x, r->n, r->u, r->n, 0.0, moment, r->q);
    for (size_t k = 0; k < r->count; k++)
        if (r->kernels[k].term == r->top)
            out[k * step] = fammm_dot(r->q * r->q, r->kernels[k].sigma, moment);
}

static fammm_status find_traces(request *r, double *out, fammm_error *err)
{
    double *own = FAMMM_NEW(&r->arena, double, (1 + r->q) * r->n_inner);
    if (!own)
        return fammm_no_memory(err, "the traces");
    double *forms = own + r->n_inner;
    FAMMM_TRY(fammm_solver_traces(r->solver->inner, r->n_inner, r->inner, own, err));
    FAMMM_TRY(fammm_solver_quadratics(r->solver->inner, r->n_inner, r->inner, r->q, r->solver->w,
                                      forms, err));
    for (size_t k = 0; k < r->n_inner; k++) {
        out[r->place[k]] = own[k];
        for (size_t c = 0; c < r->q; c++)
            out[r->place[k]] -= forms[c + k * r->q];
    }
    top_traces(r, fammm_nested_plan_of(&r->solver->base)->z, 1, out);
    return FAMMM_OK;
}

fammm_status fammm_nested_traces(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                 double *out, fammm_error *err)
{
    const fammm_nested_solver *own = (fammm_nested_solver *)solver;
    return own->uses_plain ? fammm_solver_traces(own->plain, count, kernels, out, err)
                           : answer(find_traces, solver, count, kernels, out, err);
}

static fammm_status find_products(request *r, double *out, fammm_error *err)
{
    fammm_solver *base = &r->solver->base, *inner = r->solver->inner;
    const size_t m = r->n_inner, length = r->n * r->q;
    const size_t by_level = fammm_nested_top(base)->n_levels * r->q * r->q;
    double *applied = FAMMM_NEW(&r->arena, double, (m + 1) * length);
    double *solved = FAMMM_NEW(&r->arena, double, (m * length));
    double *forms = FAMMM_NEW(&r->arena, double, (m * by_level));
    double *own = FAMMM_NEW(&r->arena, double, (m * m));
    if (r->arena.failed)
        return fammm_no_memory(err, "the expected information");
    FAMMM_TRY(fammm_solver_trace_products(inner, m, r->inner, own, err));
    for (size_t k = 0; k < m; k++) {
        double *product = applied + k * length;
        FAMMM_TRY(fammm_solver_apply(inner, &r->inner[k], r->q, r->solver->w, product, err));
        fammm_nested_moments(base, r->solver->w, r->q, product, forms + k * by_level);
    }
    FAMMM_TRY(fammm_solver_solve(inner, m * r->q, applied, solved, err));
    fammm_gemm(true, false, m, m, length, -2.0, applied, length, solved, length, 1.0, own, m);
    fammm_syrk(true, m, by_level, 1.0, forms, by_level, 1.0, own, m);
    for (size_t l = 0; l < m; l++)
        for (size_t k = l; k < m; k++)
            out[r->place[k] + r->place[l] * r->count] = own[k + l * m];

    for (size_t l = 0; m < r->count && l < r->count; l++) {
        FAMMM_TRY(fammm_solver_apply(base, &r->kernels[l], r->q, r->u, applied, err));
        top_traces(r, applied, 1, out + l * r->count);
        top_traces(r, applied, r->count, out + l);
    }
    fammm_mirror(r->count, out, r->count);
    return FAMMM_OK;
}

fammm_status fammm_nested_trace_products(fammm_solver *solver, size_t count,
                                         const fammm_kernel *kernels, double *out, fammm_error *err)
{
    const fammm_nested_solver *own = (fammm_nested_solver *)solver;
    return own->uses_plain ? fammm_solver_trace_products(own->plain, count, kernels, out, err)
                           : answer(find_products, solver, count, kernels, out, err);
}

fammm_status fammm_nested_inverse_diagonal(fammm_solver *solver, double *out, fammm_error *err)
{
    const fammm_nested_solver *own = (fammm_nested_solver *)solver;
    const size_t n = solver->plan->size;
    FAMMM_TRY(fammm_solver_inverse_diagonal(own->uses_plain ? own->plain : own->inner, out, err));
    for (size_t c = 0; !own->uses_plain && c < fammm_nested_top(solver)->q; c++)
        for (size_t i = 0; i < n; i++)
            out[i] -= own->w[i + c * n] * own->w[i + c * n];
    return FAMMM_OK;
}

/* A term of the rest has the variances that R leaves, and the squares of G Z'W on top of them. */
fammm_status fammm_nested_conditional_variances(fammm_solver *solver, size_t t, double *out,
                                                fammm_error *err)
{
    const fammm_nested_solver *own = (fammm_nested_solver *)solver;
    const size_t top = fammm_nested_plan_of(solver)->top, n = solver->plan->size;
    if (own->uses_plain || t == top)
        return fammm_conditional_variances_by_solves(solver, t, out, err);
    const fammm_term *term = &solver->plan->cov->terms[t];
    const size_t length = term->n_levels * term->q;
    FAMMM_TRY(fammm_solver_conditional_variances(own->inner, t - (t > top), out, err));
    FAMMM_TRY(fammm_workspace_fit(&solver->scratch, length, err));
    for (size_t c = 0; c < fammm_nested_top(solver)->q; c++) {
        FAMMM_TRY(fammm_kernel_effects(&solver->levels, term, &solver->kernels[t], n,
                                       own->w + c * n, solver->scratch.values, err));
        for (size_t e = 0; e < length; e++)
            out[e] += solver->scratch.values[e] * solver->scratch.values[e];
    }
    return FAMMM_OK;
}
