/* A = Z (K x Sigma) Z', so everything goes through Z'x: the sums within each level and column. */
#include "model/multiply.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"

#include <string.h>

/* Vectors summed in one pass over the rows, which hides the wait for each sum. */
static constexpr int GROUP = 4;
/* The numbers that one product with K may hold. */
static constexpr int BUDGET = 1 << 19;

/* Whether each row is plainly a level of its own, as in an independent residual. */
FAMMM_VECTORISED static bool is_diagonal(const fammm_term *term, size_t n)
{
    if (term->matrix || term->width > 1 || term->n_levels < n)
        return false;
    int32_t rises = 0;
    for (size_t i = 1; i < n; i++)
        rises += term->level[i] > term->level[i - 1];
    return (size_t)rises + 1 == n;
}

FAMMM_VECTORISED static void multiply_diagonal(const fammm_term *term, const double *sigma,
                                               size_t n, const double *x, double *y)
{
    const double *z = term->z, first = sigma[0];
    if (term->q == 1)
        for (size_t i = 0; i < n; i++)
            y[i] = first * z[i] * z[i] * x[i];
    else
        for (size_t i = 0; i < n; i++)
            y[i] = sigma[term->column[i] * (term->q + 1)] * z[i] * z[i] * x[i];
}

/* Where entry w of row i's z meets the n_levels by q array of one vector. */
FAMMM_INLINE size_t slot(const fammm_term *term, size_t width, bool is_factor, size_t i, size_t w)
{
    return term->level[i] + (is_factor ? (size_t)term->column[i * width] : w) * term->n_levels;
}

/* sums += Z'x for m vectors; or, with `back`, out = Z sums. */
FAMMM_INLINE void pass(fammm_term term, size_t width, bool is_factor, bool back, size_t n, size_t m,
                       const double *restrict from, double *restrict to)
{
    const size_t length = term.n_levels * term.q;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < m; j++) {
            double sum = 0.0;
            for (size_t w = 0; w < width; w++) {
                const size_t place = slot(&term, width, is_factor, i, w) + j * length;
                if (back)
                    sum += term.z[i * width + w] * from[place];
                else
                    to[place] += term.z[i * width + w] * from[i + j * n];
            }
            if (back)
                to[i + j * n] = sum;
        }
}

FAMMM_INLINE void pass_of_shape(const fammm_term *term, bool back, size_t n, size_t m,
                                const double *from, double *to)
{
    if (term->q == 1)
        pass(*term, 1, false, back, n, m, from, to);
    else if (term->width == 1)
        pass(*term, 1, true, back, n, m, from, to);
    else if (term->width == 2)
        pass(*term, 2, false, back, n, m, from, to);
    else
        pass(*term, term->width, false, back, n, m, from, to);
}

FAMMM_VECTORISED static void sum_levels(const fammm_term *term, size_t n, size_t m, const double *x,
                                        double *sums)
{
    const size_t length = term->n_levels * term->q;
    memset(sums, 0, length * m * sizeof *sums);
    size_t j = 0;
    for (; j + GROUP <= m; j += GROUP)
        pass_of_shape(term, false, n, GROUP, x + j * n, sums + j * length);
    for (; j + 2 <= m; j += 2)
        pass_of_shape(term, false, n, 2, x + j * n, sums + j * length);
    if (j < m)
        pass_of_shape(term, false, n, 1, x + j * n, sums + j * length);
}

FAMMM_VECTORISED static void spread_levels(const fammm_term *term, size_t n, const double *effects,
                                           double *y)
{
    pass_of_shape(term, true, n, 1, effects, y);
}

/* Many vectors at once pay only in a product with K. */
static size_t vectors_at_once(const fammm_term *term, size_t m)
{
    const size_t fit = BUDGET / (term->n_levels * term->q + 1);
    const size_t most = term->matrix && fit > GROUP ? fit / GROUP * GROUP : fit >= 1 ? GROUP : 1;
    return m < most ? m : most;
}

/* mixed = sums Sigma; a derivative's Sigma is mostly zeros. */
static void mix_columns(const fammm_term *term, const double *sigma, const double *sums,
                        double *mixed)
{
    const size_t levels = term->n_levels, q = term->q;
    memset(mixed, 0, levels * q * sizeof *mixed);
    for (size_t a = 0; a < q; a++)
        for (size_t b = 0; b < q; b++)
            if (sigma[b + a * q] != 0.0)
                fammm_axpy(levels, sigma[b + a * q], sums + b * levels, mixed + a * levels);
}

fammm_status fammm_kernel_multiply_in(fammm_workspace *work, const fammm_term *term,
                                      const fammm_kernel *kernel, size_t n, size_t m,
                                      const double *x, double *y, fammm_error *err)
{
    if (term->time)
        return fammm_multiply_over_times(term, kernel, n, m, x, y, err);
    if (is_diagonal(term, n)) {
        for (size_t j = 0; j < m; j++)
            multiply_diagonal(term, kernel->sigma, n, x + j * n, y + j * n);
        return FAMMM_OK;
    }
    const size_t length = term->n_levels * term->q, step = vectors_at_once(term, m);
    FAMMM_TRY(fammm_workspace_fit(work, (1 + (term->matrix ? 2 : 1) * step) * length, err));
    double *mixed = work->values, *sums = mixed + length;
    double *shared = term->matrix ? sums + step * length : sums;
    for (size_t first = 0; first < m; first += step) {
        const size_t count = m - first < step ? m - first : step;
        sum_levels(term, n, count, x + first * n, sums);
        if (term->matrix)
            FAMMM_TRY(fammm_matrix_multiply(term->matrix, term->q * count, sums, shared, err));
        for (size_t j = 0; j < count; j++) {
            mix_columns(term, kernel->sigma, shared + j * length, mixed);
            spread_levels(term, n, mixed, y + (first + j) * n);
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_kernel_multiply(const fammm_term *term, const fammm_kernel *kernel, size_t n,
                                   size_t m, const double *x, double *y, fammm_error *err)
{
    fammm_workspace work = {};
    const fammm_status status = fammm_kernel_multiply_in(&work, term, kernel, n, m, x, y, err);
    fammm_free(work.values);
    return status;
}

fammm_status fammm_kernel_effects(fammm_workspace *work, const fammm_term *term,
                                  const fammm_kernel *kernel, size_t n, const double *x,
                                  double *out, fammm_error *err)
{
    const size_t length = term->n_levels * term->q;
    FAMMM_TRY(fammm_workspace_fit(work, 2 * length, err));
    double *sums = work->values, *shared = term->matrix ? sums + length : sums;
    sum_levels(term, n, 1, x, sums);
    if (term->matrix)
        FAMMM_TRY(fammm_matrix_multiply(term->matrix, term->q, sums, shared, err));
    mix_columns(term, kernel->sigma, shared, out);
    return FAMMM_OK;
}

/* The moments (Z'x)' K (Z'x), q by q, of a diagonal term. */
FAMMM_VECTORISED static void diagonal_moments(const fammm_term *term, size_t n, const double *x,
                                              double *moments)
{
    const double *z = term->z;
    memset(moments, 0, term->q * term->q * sizeof *moments);
    if (term->q > 1) {
        for (size_t i = 0; i < n; i++)
            moments[term->column[i] * (term->q + 1)] += (z[i] * x[i]) * (z[i] * x[i]);
        return;
    }
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += (z[i] * x[i]) * (z[i] * x[i]);
    moments[0] = sum;
}

static fammm_status quadratics_over_times(fammm_workspace *work, const fammm_term *term,
                                          size_t count, const fammm_kernel *kernels, size_t n,
                                          size_t m, const double *x, double *out, fammm_error *err)
{
    FAMMM_TRY(fammm_workspace_fit(work, n * m, err));
    for (size_t k = 0; k < count; k++) {
        FAMMM_TRY(fammm_multiply_over_times(term, &kernels[k], n, m, x, work->values, err));
        for (size_t j = 0; j < m; j++)
            out[j + k * m] = fammm_dot(n, x + j * n, work->values + j * n);
    }
    return FAMMM_OK;
}

fammm_status fammm_kernel_quadratics(fammm_workspace *work, const fammm_term *term, size_t count,
                                     const fammm_kernel *kernels, size_t n, size_t m,
                                     const double *x, double *out, fammm_error *err)
{
    if (term->time)
        return quadratics_over_times(work, term, count, kernels, n, m, x, out, err);
    const bool diagonal = is_diagonal(term, n);
    const size_t q = term->q, levels = term->n_levels, length = diagonal ? 0 : levels * q;
    const size_t step = vectors_at_once(term, m);
    FAMMM_TRY(fammm_workspace_fit(work, q * q + (term->matrix ? 2 : 1) * step * length, err));
    double *moments = work->values, *sums = moments + q * q;
    double *shared = term->matrix ? sums + step * length : sums;
    for (size_t first = 0; first < m; first += step) {
        const size_t width = m - first < step ? m - first : step;
        if (!diagonal)
            sum_levels(term, n, width, x + first * n, sums);
        if (term->matrix)
            FAMMM_TRY(fammm_matrix_multiply(term->matrix, q * width, sums, shared, err));
        for (size_t j = 0; j < width; j++) {
            if (diagonal)
                diagonal_moments(term, n, x + (first + j) * n, moments);
            else
                fammm_gemm(true, false, q, q, levels, 1.0, sums + j * length, levels,
                           shared + j * length, levels, 0.0, moments, q);
            for (size_t k = 0; k < count; k++)
                out[first + j + k * m] = fammm_dot(q * q, kernels[k].sigma, moments);
        }
    }
    return FAMMM_OK;
}
