/* Conditional variances of a term's coefficients, from solves alone.
 *
 * Coefficient c has the variance G_cc - b' V^-1 b, with b = Z G e_c. Since b is zero outside c's
 * connected component, one right-hand side serves a coefficient of every component at once.
 *
 * Where coefficients far outnumber rows, as with a few records in a large pedigree, the rounds go
 * over the rows instead: b' V^-1 b = sum_i (G Z' e_i)_c (G Z' V^-1 e_i)_c. */
#include "gls/backend.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/matrix.h"

#include <string.h>

typedef struct rounds {
    fammm_solver *solver;
    const fammm_term *term;
    const double *sigma;
    size_t n, n_components, count, step;
    int32_t *row_component;
    int32_t *level_component;     /* -1 for a level that no row informs */
    size_t *row_round, row_count; /* the same for the rows */
    size_t *round;                /* of each level: its place within its component */
    double *unit, *columns;       /* of the identity and of K: n_levels by step */
    double *b, *solved;           /* n by step: b and V^-1 b */
    double *sums;
} rounds;

static fammm_status schedule(rounds *r, fammm_arena *arena, fammm_error *err)
{
    const fammm_term *term = r->term;
    int32_t *level_group = FAMMM_NEW(arena, int32_t, term->n_levels);
    int32_t *group_component = FAMMM_NEW(arena, int32_t, term->n_levels);
    int32_t *row_group = FAMMM_NEW(arena, int32_t, r->n);
    size_t *taken = FAMMM_NEW(arena, size_t, r->n);
    r->row_component = FAMMM_NEW(arena, int32_t, r->n);
    r->row_round = FAMMM_NEW(arena, size_t, r->n);
    r->level_component = FAMMM_NEW(arena, int32_t, term->n_levels);
    r->round = FAMMM_NEW(arena, size_t, term->n_levels);
    if (arena->failed)
        return fammm_no_memory(err, "prediction errors");

    size_t n_groups = term->n_levels;
    for (size_t l = 0; l < term->n_levels; l++) {
        level_group[l] = (int32_t)l;
        group_component[l] = -1;
    }
    if (term->matrix)
        n_groups = fammm_matrix_components(term->matrix, level_group);
    for (size_t i = 0; i < r->n; i++)
        row_group[i] = level_group[term->level[i]];
    FAMMM_TRY(fammm_cov_components(r->solver->plan->cov, n_groups, row_group, r->row_component,
                                   &r->n_components, err));
    for (size_t i = 0; i < r->n; i++)
        group_component[row_group[i]] = r->row_component[i];
    for (size_t l = 0; l < term->n_levels; l++) {
        r->level_component[l] = group_component[level_group[l]];
        r->round[l] = r->level_component[l] < 0 ? SIZE_MAX : taken[r->level_component[l]]++;
        if (r->round[l] == r->count)
            r->count++;
    }
    memset(taken, 0, r->n * sizeof *taken);
    for (size_t i = 0; i < r->n; i++) {
        r->row_round[i] = taken[r->row_component[i]]++;
        r->row_count += r->row_round[i] == r->row_count;
    }
    return FAMMM_OK;
}

static fammm_status solve_b(const rounds *r, size_t m, fammm_error *err)
{
    memcpy(r->solved, r->b, m * r->n * sizeof *r->b);
    return fammm_solver_solve_rows(r->solver, m, r->solved, err);
}

/* columns = K unit */
static fammm_status share(const rounds *r, size_t m, fammm_error *err)
{
    if (!r->term->matrix)
        return FAMMM_OK;
    return fammm_matrix_multiply(r->term->matrix, m, r->unit, r->columns, err);
}

/* Subtract b' V^-1 b from `out` for Sigma's column a and the levels of `m` rounds from `start`. */
static fammm_status subtract_explained(const rounds *r, size_t start, size_t m, size_t a,
                                       double *out, fammm_error *err)
{
    const fammm_term *term = r->term;
    for (size_t i = 0; i < r->n; i++) {
        const double own = fammm_term_loading(r->term, r->sigma, i, a);
        for (size_t j = 0; j < m; j++)
            r->b[i + j * r->n] = own * r->columns[term->level[i] + j * term->n_levels];
    }
    FAMMM_TRY(solve_b(r, m, err));
    memset(r->sums, 0, r->n_components * m * sizeof *r->sums);
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < r->n; i++)
            r->sums[r->row_component[i] + j * r->n_components] +=
                r->b[i + j * r->n] * r->solved[i + j * r->n];
    for (size_t l = 0; l < term->n_levels; l++)
        if (r->round[l] >= start && r->round[l] < start + m)
            out[l] -= r->sums[r->level_component[l] + (r->round[l] - start) * r->n_components];
    return FAMMM_OK;
}

static fammm_status run_level_rounds(const rounds *r, size_t start, size_t m, double *out,
                                     fammm_error *err)
{
    const size_t levels = r->term->n_levels;
    for (size_t j = 0; j < m; j++)
        for (size_t l = 0; l < levels; l++)
            r->unit[l + j * levels] = r->round[l] == start + j;
    FAMMM_TRY(share(r, m, err));
    for (size_t a = 0; a < r->term->q; a++)
        FAMMM_TRY(subtract_explained(r, start, m, a, out + a * levels, err));
    return FAMMM_OK;
}

static fammm_status run_row_rounds(const rounds *r, size_t start, size_t m, double *out,
                                   fammm_error *err)
{
    const size_t levels = r->term->n_levels;
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < r->n; i++)
            r->b[i + j * r->n] = r->row_round[i] == start + j;
    FAMMM_TRY(solve_b(r, m, err));
    for (size_t a = 0; a < r->term->q; a++) {
        memset(r->unit, 0, 2 * m * levels * sizeof *r->unit);
        for (size_t i = 0; i < r->n; i++) {
            const double own = fammm_term_loading(r->term, r->sigma, i, a);
            for (size_t j = 0; j < m; j++) {
                r->unit[r->term->level[i] + j * levels] += own * r->b[i + j * r->n];
                r->unit[r->term->level[i] + (m + j) * levels] += own * r->solved[i + j * r->n];
            }
        }
        FAMMM_TRY(share(r, 2 * m, err));
        for (size_t j = 0; j < m; j++)
            for (size_t l = 0; l < levels; l++)
                out[l + a * levels] -=
                    r->columns[l + j * levels] * r->columns[l + (m + j) * levels];
    }
    return FAMMM_OK;
}

static fammm_status run_rounds(rounds *r, fammm_arena *arena, double *out, fammm_error *err)
{
    const fammm_term *term = r->term;
    const size_t levels = term->n_levels, size = r->solver->plan->size;
    const bool by_rows = 2 * r->row_count < r->count * term->q;
    const size_t count = by_rows ? r->row_count : r->count;
    r->step = fammm_columns_at_once(size + levels, count);
    r->unit = FAMMM_NEW(arena, double, 2 * r->step * levels);
    r->columns = term->matrix ? FAMMM_NEW(arena, double, 2 * r->step * levels) : r->unit;
    r->b = FAMMM_NEW(arena, double, r->step * r->n);
    r->solved = FAMMM_NEW(arena, double, r->step * r->n);
    r->sums = FAMMM_NEW(arena, double, r->step * r->n_components);
    if (arena->failed)
        return fammm_no_memory(err, "prediction errors");

    for (size_t start = 0; start < count; start += r->step) {
        const size_t m = count - start < r->step ? count - start : r->step;
        FAMMM_TRY((by_rows ? run_row_rounds : run_level_rounds)(r, start, m, out, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_conditional_variances_by_solves(fammm_solver *solver, size_t term, double *out,
                                                   fammm_error *err)
{
    const fammm_cov *cov = solver->plan->cov;
    rounds r = {.solver = solver,
                .term = &cov->terms[term],
                .sigma = solver->kernels[term].sigma,
                .n = cov->n};
    const double *diagonal = r.term->matrix ? fammm_matrix_diagonal(r.term->matrix) : nullptr;
    for (size_t a = 0; a < r.term->q; a++)
        for (size_t l = 0; l < r.term->n_levels; l++)
            out[l + a * r.term->n_levels] =
                (diagonal ? diagonal[l] : 1.0) * r.sigma[a + a * r.term->q];

    fammm_arena arena = {};
    fammm_status status = schedule(&r, &arena, err);
    if (status == FAMMM_OK)
        status = run_rounds(&r, &arena, out, err);
    fammm_arena_release(&arena);
    return status;
}
