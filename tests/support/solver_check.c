#include "support/solver_check.h"

#include "core/alloc.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int COLUMNS = 7;
static constexpr int MOST_KERNELS = 6;

static constexpr double EXACT = 1e-9;

typedef struct comparison {
    fammm_solver *solver;
    const fammm_plan *plan;
    const fammm_cov *cov;
    const char *label;
    size_t n, count;
    fammm_kernel *own, *derivatives; /* of V, and `count` of its derivatives */
    /* V^-1; and the probands' own inverse, with zeros on the other rows. */
    double *inverse, *probands;
    double logdet;
    trace_tolerance tolerance;
} comparison;

static void compare_within(const comparison *c, double tolerance, const char *what, size_t length,
                           const double *got, const double *expected)
{
    double size = 0.0, error = 0.0;
    for (size_t i = 0; i < length; i++) {
        size = fmax(size, fabs(expected[i]));
        error = isnan(got[i]) ? INFINITY : fmax(error, fabs(got[i] - expected[i]));
    }
    ck_assert_msg(error <= tolerance * (1.0 + size), "%s: %s is off by %g in %g", c->label, what,
                  error, size);
}

static void compare(const comparison *c, const char *what, size_t length, const double *got,
                    const double *expected)
{
    compare_within(c, EXACT, what, length, got, expected);
}

static double dot(size_t n, const double *x, const double *y)
{
    double sum = 0.0;
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static double between_levels(const fammm_term *term, size_t a, size_t b)
{
    return term->matrix ? fammm_matrix_get(term->matrix, a, b) : a == b;
}

static double *written_out(const comparison *c, size_t count, const fammm_kernel *kernels)
{
    double *a = study_alloc(c->n * c->n, sizeof *a);
    for (size_t k = 0; k < count; k++) {
        const fammm_term *term = &c->cov->terms[kernels[k].term];
        for (size_t j = 0; j < c->n; j++)
            for (size_t i = 0; i < c->n; i++) {
                const double shared = between_levels(term, term->level[i], term->level[j]);
                if (shared != 0.0)
                    a[i + j * c->n] += shared * fammm_kernel_entry(term, &kernels[k], i, j);
            }
    }
    return a;
}

static void invert(comparison *c, const double *diagonal)
{
    const size_t n = c->n;
    const bool *is_proband = c->cov->is_proband;
    c->inverse = written_out(c, c->cov->n_terms, c->own);
    c->probands = study_alloc(n * n, sizeof *c->probands);
    for (size_t i = 0; diagonal && i < n; i++)
        c->inverse[i + i * n] += diagonal[i];
    if (is_proband) {
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < n; i++)
                c->probands[i + j * n] =
                    is_proband[i] && is_proband[j] ? c->inverse[i + j * n] : i == j;
        c->logdet = -oracle_invert(n, c->probands);
        for (size_t i = 0; i < n; i++)
            c->probands[i + i * n] *= is_proband[i];
    }
    c->logdet += oracle_invert(n, c->inverse);
}

/* (V^-1 A)^power V^-1 X, less the same for the probands; `power` is 1, or 0 for a NULL A. */
static double *expected_product(const comparison *c, const double *a, const double *x)
{
    const size_t n = c->n;
    double *sum = study_alloc(n * COLUMNS, sizeof *sum);
    for (int part = 0; part < 2; part++) {
        const double *w = part ? c->probands : c->inverse;
        double *u = oracle_product(n, n, COLUMNS, w, x);
        if (a) {
            double *au = oracle_product(n, n, COLUMNS, a, u);
            free(u);
            u = oracle_product(n, n, COLUMNS, w, au);
            free(au);
        }
        for (size_t e = 0; e < n * COLUMNS; e++)
            sum[e] += part ? -u[e] : u[e];
        free(u);
    }
    return sum;
}

static void check_vectors(const comparison *c)
{
    fammm_error err;
    const size_t n = c->n, length = c->plan->size * COLUMNS;
    double *x = study_alloc(5 * length, sizeof *x), *rows = x + length, *u = rows + length;
    double *first = u + length, *second = first + length, got[MOST_KERNELS * COLUMNS];
    for (size_t e = 0; e < n * COLUMNS; e++)
        x[e] = sin((double)(e * e));
    ASSERT_OK(fammm_plan_enter(c->plan, COLUMNS, x, first, &err));
    ASSERT_OK(fammm_plan_enter_roughly(c->plan, COLUMNS, x, second, &err));
    for (size_t e = 0; e < length; e++)
        second[e] -= first[e];
    ck_assert_double_le(dot(length, second, second), 1e-12 * dot(length, first, first));
    ASSERT_OK(fammm_solver_solve(c->solver, COLUMNS, first, u, &err));
    ASSERT_OK(fammm_solver_solve(c->solver, 1, first, second, &err));
    compare(c, "a solve of one column", c->plan->size, second, u);
    ASSERT_OK(fammm_plan_leave(c->plan, COLUMNS, u, rows, &err));
    double *expected = expected_product(c, nullptr, x);
    compare(c, "a solve", n * COLUMNS, rows, expected);
    free(expected);

    ASSERT_OK(fammm_solver_quadratics(c->solver, c->count, c->derivatives, COLUMNS, u, got, &err));
    for (size_t k = 0; k < c->count; k++) {
        ASSERT_OK(fammm_solver_apply(c->solver, &c->derivatives[k], COLUMNS, u, first, &err));
        ASSERT_OK(fammm_solver_solve(c->solver, COLUMNS, first, second, &err));
        ASSERT_OK(fammm_plan_leave(c->plan, COLUMNS, second, rows, &err));
        double *a = written_out(c, 1, &c->derivatives[k]), quadratics[COLUMNS];
        expected = expected_product(c, a, x);
        compare(c, "a product", n * COLUMNS, rows, expected);
        for (size_t j = 0; j < COLUMNS; j++)
            quadratics[j] = dot(n, x + j * n, expected + j * n);
        compare(c, "a quadratic form", COLUMNS, got + k * COLUMNS, quadratics);
        free(a);
        free(expected);
    }
    free(x);
}

static void add_traces(const comparison *c, const double *w, double sign, double *traces,
                       double *products)
{
    const size_t n = c->n;
    double *wa[MOST_KERNELS];
    for (size_t k = 0; k < c->count; k++) {
        double *a = written_out(c, 1, &c->derivatives[k]);
        traces[k] += sign * dot(n * n, w, a);
        wa[k] = oracle_product(n, n, n, w, a);
        free(a);
    }
    for (size_t k = 0; k < c->count; k++)
        for (size_t l = 0; l < c->count; l++)
            for (size_t j = 0; j < n; j++)
                for (size_t i = 0; i < n; i++)
                    products[k + l * c->count] += sign * wa[k][i + j * n] * wa[l][j + i * n];
    for (size_t k = 0; k < c->count; k++)
        free(wa[k]);
}

static void check_traces(const comparison *c)
{
    fammm_error err;
    double traces[MOST_KERNELS] = {}, products[MOST_KERNELS * MOST_KERNELS] = {};
    double got[MOST_KERNELS * MOST_KERNELS];
    add_traces(c, c->inverse, 1.0, traces, products);
    if (c->cov->is_proband)
        add_traces(c, c->probands, -1.0, traces, products);
    ASSERT_OK(fammm_solver_traces(c->solver, c->count, c->derivatives, got, &err));
    compare_within(c, c->tolerance.traces, "a trace", c->count, got, traces);
    ASSERT_OK(fammm_solver_trace_products(c->solver, c->count, c->derivatives, got, &err));
    compare_within(c, c->tolerance.products, "a trace of products", c->count * c->count, got,
                   products);

    double *diagonal = study_alloc(2 * c->n, sizeof *diagonal), *expected = diagonal + c->n;
    for (size_t i = 0; i < c->n; i++)
        expected[i] = c->inverse[i + i * c->n] - c->probands[i + i * c->n];
    ASSERT_OK(fammm_solver_inverse_diagonal(c->solver, diagonal, &err));
    compare_within(c, c->tolerance.traces, "the inverse's diagonal", c->n, diagonal, expected);
    free(diagonal);
}

static void check_conditional_variances(const comparison *c, size_t t)
{
    fammm_error err;
    const fammm_term *term = &c->cov->terms[t];
    const size_t n = c->n, levels = term->n_levels, length = levels * term->q;
    const double *sigma = c->own[t].sigma;
    double *zg = study_alloc(n * length, sizeof *zg);
    double *got = study_alloc(2 * length, sizeof *got), *expected = got + length;
    for (size_t e = 0; e < length; e++)
        for (size_t i = 0; i < n; i++)
            for (size_t w = i * term->width; w < (i + 1) * term->width; w++)
                zg[i + e * n] += between_levels(term, term->level[i], e % levels) * term->z[w] *
                                 sigma[term->column[w] + e / levels * term->q];
    double *solved = oracle_product(n, n, length, c->inverse, zg);
    for (size_t e = 0; e < length; e++)
        expected[e] =
            between_levels(term, e % levels, e % levels) * sigma[e / levels * (term->q + 1)] -
            dot(n, zg + e * n, solved + e * n);
    ASSERT_OK(fammm_solver_conditional_variances(c->solver, t, got, &err));
    compare_within(c, c->tolerance.traces, "a conditional variance", length, got, expected);
    free(zg);
    free(got);
    free(solved);
}

void check_solver(fammm_solver *solver, const fammm_plan *plan, const double *theta,
                  const double *diagonal, const char *label)
{
    check_solver_within(solver, plan, theta, diagonal, label, (trace_tolerance){EXACT, EXACT});
}

void check_solver_within(fammm_solver *solver, const fammm_plan *plan, const double *theta,
                         const double *diagonal, const char *label, trace_tolerance tolerance)
{
    fammm_error err;
    const fammm_cov *cov = plan->cov;
    comparison c = {.solver = solver,
                    .plan = plan,
                    .cov = cov,
                    .label = label,
                    .n = cov->n,
                    .tolerance = tolerance};
    c.own = fammm_kernels_new(cov, cov->n_terms);
    c.derivatives = fammm_kernels_new(cov, MOST_KERNELS);
    fammm_cov_kernels(cov, theta, c.own);
    /* From the last coordinate, the residual's, evenly back to the first. */
    const size_t wanted = cov->n_theta < MOST_KERNELS ? cov->n_theta : MOST_KERNELS;
    for (size_t k = 0; k < wanted; k++)
        c.count += fammm_cov_derivative(cov, theta, cov->n_theta - 1 - k * cov->n_theta / wanted,
                                        FAMMM_NONE, &c.derivatives[c.count]);
    invert(&c, diagonal);

    double logdet = NAN;
    const fammm_status status = fammm_solver_factor(solver, theta, diagonal, &logdet, &err);
    ck_assert_msg(status == FAMMM_OK, "%s: %s", label, err.message);
    compare(&c, "the log-determinant", 1, &logdet, &c.logdet);
    check_vectors(&c);
    check_traces(&c);
    for (size_t t = 0; t < cov->n_terms; t++)
        if (!cov->terms[t].time)
            check_conditional_variances(&c, t);
    free(c.inverse);
    free(c.probands);
    fammm_free(c.own);
    fammm_free(c.derivatives);
}
