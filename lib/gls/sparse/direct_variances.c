/* Coefficient c has the variance G_cc - b' V^-1 b, where b = Z G e_c is zero outside the rows that
 * its level reaches through K. V is factored once more, with explicit zeros between the rows of
 * each such set, so that the selected inverse holds all that is needed. Where those sets are too
 * large for this to pay, each coefficient gets a solve instead. */
#include "gls/sparse/direct_variances.h"

#include "core/error.h"
#include "core/memory.h"
#include "linalg/matrix.h"

#include <string.h>

typedef struct widening {
    const fammm_row_pairs *pairs;
    const fammm_term *term;
    const double *sigma;
    fammm_level_rows levels;
    double n_pairs; /* V's own, and those of the sets */
    size_t cursor;  /* the next of them */
    int32_t *row, *column, *slot;
    int32_t *reached; /* one level's rows, with their entries of K and of b */
    double *weight, *b;
    fammm_analysis *analysis;
    fammm_supernodal factor;
    double *out;
    fammm_arena arena;
} widening;

static size_t reach(widening *w, size_t count, const int32_t *index, const double *value)
{
    size_t m = 0;
    for (size_t k = 0; k < count; k++)
        for (int32_t r = w->levels.start[index[k]]; r < w->levels.start[index[k] + 1]; r++) {
            w->reached[m] = w->levels.rows[r];
            w->weight[m++] = value[k];
        }
    return m;
}

static fammm_status count_pairs(size_t, size_t count, const int32_t *index, const double *value,
                                void *context, fammm_error *)
{
    widening *w = context;
    const double m = (double)reach(w, count, index, value);
    w->n_pairs += m * (m + 1) / 2;
    return FAMMM_OK;
}

static fammm_status list_pairs(size_t, size_t count, const int32_t *index, const double *value,
                               void *context, fammm_error *)
{
    widening *w = context;
    for (size_t j = reach(w, count, index, value); j-- > 0;)
        for (size_t i = 0; i <= j; i++) {
            w->row[w->cursor] = w->reached[i];
            w->column[w->cursor++] = w->reached[j];
        }
    return FAMMM_OK;
}

static fammm_status find_variances(size_t level, size_t count, const int32_t *index,
                                   const double *value, void *context, fammm_error *)
{
    widening *w = context;
    const fammm_term *term = w->term;
    const size_t m = reach(w, count, index, value);
    for (size_t a = 0; a < term->q; a++) {
        for (size_t i = 0; i < m; i++)
            w->b[i] = w->weight[i] * fammm_term_loading(term, w->sigma, w->reached[i], a);
        double explained = 0.0;
        const int32_t *slot = w->slot + w->cursor;
        for (size_t j = m; j-- > 0;)
            for (size_t i = 0; i <= j; i++)
                explained += (i == j ? 1 : 2) * w->b[i] * w->b[j] * w->factor.inverse[*slot++];
        const double own = term->matrix ? fammm_matrix_diagonal(term->matrix)[level] : 1.0;
        w->out[level + a * term->n_levels] = own * w->sigma[a + a * term->q] - explained;
    }
    w->cursor += m * (m + 1) / 2;
    return FAMMM_OK;
}

static fammm_status each_level(widening *w, fammm_column_fn *visit, fammm_error *err)
{
    w->cursor = w->pairs->count;
    return fammm_term_columns(w->term, w->term->n_levels, nullptr, visit, w, err);
}

static bool is_better(const fammm_supernodal_work *work, double seconds)
{
    return work->analysis + work->iteration < seconds && work->bytes < fammm_memory_available(0);
}

/* Leaves w->analysis NULL if the solves, which take `seconds`, are the better way. */
static fammm_status widen(widening *w, double seconds, fammm_error *err)
{
    const size_t n = w->pairs->cov->n;
    w->reached = FAMMM_NEW(&w->arena, int32_t, n);
    w->weight = FAMMM_NEW(&w->arena, double, n);
    w->b = FAMMM_NEW(&w->arena, double, n);
    FAMMM_TRY(fammm_level_rows_start(&w->levels, w->term, n, &w->arena, err));
    FAMMM_TRY(each_level(w, count_pairs, err));
    fammm_supernodal_work work =
        fammm_supernodal_least_work((double)n, w->n_pairs, (double)w->pairs->count);
    work.bytes += 60 * w->n_pairs;
    if (w->n_pairs > INT32_MAX || !is_better(&work, seconds))
        return FAMMM_OK;

    w->row = FAMMM_NEW(&w->arena, int32_t, (size_t)w->n_pairs);
    w->column = FAMMM_NEW(&w->arena, int32_t, (size_t)w->n_pairs);
    w->slot = FAMMM_NEW(&w->arena, int32_t, (size_t)w->n_pairs);
    if (w->arena.failed)
        return fammm_no_memory(err, "prediction errors");
    memcpy(w->row, w->pairs->row, w->pairs->count * sizeof *w->row);
    memcpy(w->column, w->pairs->column, w->pairs->count * sizeof *w->column);
    FAMMM_TRY(each_level(w, list_pairs, err));
    FAMMM_TRY(fammm_analysis_new(n, w->cursor, w->row, w->column, w->slot, &w->analysis, err));
    if (!is_better(&w->analysis->work, seconds + w->analysis->work.analysis)) {
        fammm_analysis_free(w->analysis);
        w->analysis = nullptr;
    }
    return FAMMM_OK;
}

static fammm_status invert_widened(widening *w, const double *values, fammm_error *err)
{
    FAMMM_TRY(fammm_supernodal_start(&w->factor, w->analysis, &w->arena, err));
    for (size_t p = 0; p < w->pairs->count; p++)
        w->factor.values[w->slot[p]] = values[w->pairs->slot[p]];
    double logdet;
    FAMMM_TRY(fammm_supernodal_factor(&w->factor, &logdet, err));
    fammm_supernodal_invert(&w->factor);
    return each_level(w, find_variances, err);
}

fammm_status fammm_direct_variances(fammm_solver *solver, const fammm_row_pairs *pairs,
                                    const fammm_supernodal *factor, size_t term, double *out,
                                    fammm_error *err)
{
    widening w = {.pairs = pairs,
                  .term = &pairs->cov->terms[term],
                  .sigma = solver->kernels[term].sigma,
                  .n_pairs = (double)pairs->count,
                  .out = out};
    const double each_solve = factor->analysis->work.column + 2e-8 * (double)pairs->cov->n;
    fammm_status status = widen(&w, (double)(w.term->n_levels * w.term->q) * each_solve, err);
    if (status == FAMMM_OK)
        status = w.analysis ? invert_widened(&w, factor->values, err)
                            : fammm_conditional_variances_by_solves(solver, term, out, err);
    fammm_analysis_free(w.analysis);
    fammm_arena_release(&w.arena);
    return status;
}
