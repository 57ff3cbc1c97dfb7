/* The outer terms of the mixed-model equations: their precisions and relative factors. */
#include "gls/sparse/equations.h"

#include "core/error.h"
#include "linalg/dense.h"

/* A stored K is inverted if it has this many rows of data to a level, as sires have daughters. */
static constexpr size_t ROWS_PER_LEVEL = 8;
static constexpr size_t MOST_INVERTED = 4000;
static constexpr double WORST_CONDITION = 1e6;
/* A zero standard deviation is given this size. It changes no digit of V, and keeps L invertible:
 * products with it stay accurate relative to their own size, so traces are exact at zero. */
static constexpr double LEAST_ROOT = 1e-30;
static constexpr double NEGATIVE_ROUNDING = 1e-10;

void fammm_equations_split(const fammm_cov *cov, bool *is_inner)
{
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        const bool is_stored = fammm_matrix_is_stored(term->matrix);
        const bool is_small =
            term->n_levels <= MOST_INVERTED && term->n_levels * ROWS_PER_LEVEL <= cov->n;
        is_inner[t] = t == cov->residual || term->time || (is_stored && !is_small);
    }
}

/* Room for `per_column` entries in each column: the diagonal for 1, and all for n. */
static fammm_status start_precision(size_t n, size_t per_column, fammm_sparse *q, fammm_error *err)
{
    *q = (fammm_sparse){n, fammm_alloc(n + 1, sizeof *q->start),
                        fammm_alloc(n * per_column, sizeof *q->index),
                        fammm_alloc(n * per_column, sizeof *q->value)};
    if (!q->start || !q->index || !q->value)
        return fammm_no_memory(err, "a term's precision");
    for (size_t j = 0; j < n; j++)
        q->start[j + 1] = (int64_t)((j + 1) * per_column);
    for (size_t k = 0; k < n * per_column; k++) {
        q->index[k] = (int32_t)(k % n);
        q->value[k] = 1.0;
    }
    return FAMMM_OK;
}

static bool invert_stored(const fammm_matrix *matrix, fammm_precision *precision)
{
    const size_t n = precision->q.n;
    double *a = precision->q.value;
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            a[i + j * n] = fammm_matrix_get(matrix, i, j);
    if (!fammm_cholesky(n, a, n))
        return false;
    precision->logdet = -fammm_cholesky_logdet(n, a, n);
    fammm_cholesky_invert(n, a, n);
    for (size_t j = 0; j < n; j++)
        if (!(a[j + j * n] * fammm_matrix_diagonal(matrix)[j] < WORST_CONDITION))
            return false;
    return true;
}

static fammm_status find_precision(const fammm_term *term, fammm_precision *precision,
                                   bool *is_inner, fammm_error *err)
{
    if (fammm_matrix_is_implied(term->matrix))
        return fammm_matrix_precision(term->matrix, precision, err);
    FAMMM_TRY(
        start_precision(term->n_levels, term->matrix ? term->n_levels : 1, &precision->q, err));
    *is_inner = term->matrix && !invert_stored(term->matrix, precision);
    return FAMMM_OK;
}

fammm_status fammm_equations_find_outer(fammm_equations_plan *plan, const fammm_cov *cov,
                                        fammm_error *err)
{
    plan->is_inner = FAMMM_NEW(&plan->arena, bool, cov->n_terms);
    plan->outer = FAMMM_NEW(&plan->arena, fammm_outer_term, cov->n_terms);
    if (plan->arena.failed)
        return fammm_no_memory(err, "the mixed-model equations");
    fammm_equations_split(cov, plan->is_inner);
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (plan->is_inner[t])
            continue;
        fammm_outer_term *outer = &plan->outer[plan->n_outer++];
        *outer = (fammm_outer_term){
            .index = t,
            .term = term,
            .first = plan->n_effects,
            .square = plan->n_squares,
            .scale = FAMMM_NEW(&plan->arena, double, term->q),
            .mean_diagonal = term->matrix ? fammm_matrix_mean_diagonal(term->matrix) : 1.0};
        if (!outer->scale)
            return fammm_no_memory(err, "the mixed-model equations");
        FAMMM_TRY(find_precision(term, &outer->precision, &plan->is_inner[t], err));
        if (plan->is_inner[t]) {
            fammm_precision_release(&plan->outer[--plan->n_outer].precision);
            continue;
        }
        fammm_term_column_scales(term, cov->n, outer->scale);
        plan->n_effects += outer->precision.q.n * term->q;
        plan->n_squares += term->q * term->q;
        plan->logdet_prior += (double)term->q * outer->precision.logdet;
    }
    return FAMMM_OK;
}

/* With S the columns' scales and S Sigma S = U E U', L = S^-1 U E^(1/2). */
static fammm_status find_root(const fammm_outer_term *outer, const double *sigma, double *root,
                              double *inverse, double *values, fammm_error *err)
{
    const size_t q = outer->term->q;
    for (size_t k = 0; k < q * q; k++)
        root[k] = sigma[k] * outer->scale[k % q] * outer->scale[k / q];
    FAMMM_TRY(fammm_eigen(q, root, true, values, err));
    if (values[0] < -NEGATIVE_ROUNDING * values[q - 1])
        return fammm_not_positive_definite(err);
    for (size_t b = 0; b < q; b++) {
        const double size = fmax(sqrt(fmax(values[b], 0.0)), LEAST_ROOT);
        for (size_t a = 0; a < q; a++) {
            inverse[b + a * q] = root[a + b * q] * outer->scale[a] / size;
            root[a + b * q] *= size / outer->scale[a];
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_equations_find_roots(fammm_equations *solver, fammm_error *err)
{
    for (size_t t = 0; t < solver->plan->n_outer; t++) {
        const fammm_outer_term *outer = &solver->plan->outer[t];
        FAMMM_TRY(find_root(outer, solver->base.kernels[outer->index].sigma,
                            solver->root + outer->square, solver->root_inverse + outer->square,
                            solver->work, err));
    }
    return FAMMM_OK;
}
