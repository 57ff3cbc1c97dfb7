#include "gls/sparse/row_pairs.h"

#include "core/buckets.h"
#include "core/error.h"
#include "core/memory.h"
#include "linalg/matrix.h"

/* The entries of both triangles: the sum of size[l] size[l'] over K's non-zeros. */
static double count_stored(const fammm_matrix *matrix, size_t n_levels, const int32_t *size)
{
    const fammm_sparse *sparse = matrix ? fammm_matrix_sparse(matrix) : nullptr;
    const double *dense = matrix ? fammm_matrix_dense(matrix) : nullptr;
    double count = 0;
    for (size_t j = 0; j < n_levels; j++) {
        int64_t linked = matrix ? 0 : size[j];
        for (int64_t k = sparse ? sparse->start[j] : 0; sparse && k < sparse->start[j + 1]; k++)
            linked += size[sparse->index[k]];
        for (size_t i = 0; dense && i < n_levels; i++)
            linked += dense[i + j * n_levels] != 0.0 ? size[i] : 0;
        count += (double)size[j] * (double)linked;
    }
    return count;
}

/* For an implied matrix, each component counts as one level. */
static fammm_status bound_pairs(const fammm_term *term, size_t n, double *count, fammm_error *err)
{
    int32_t *size = fammm_alloc(2 * term->n_levels, sizeof *size);
    if (!size)
        return fammm_no_memory(err, "the pairs of related rows");
    int32_t *label = size + term->n_levels;
    const bool is_implied = fammm_matrix_is_implied(term->matrix);
    if (is_implied)
        (void)fammm_matrix_components(term->matrix, label);
    for (size_t i = 0; i < n; i++)
        size[is_implied ? label[term->level[i]] : term->level[i]]++;
    *count =
        (count_stored(is_implied ? nullptr : term->matrix, term->n_levels, size) + (double)n) / 2;
    fammm_free(size);
    return FAMMM_OK;
}

fammm_status fammm_row_pairs_estimate(const fammm_cov *cov, const bool *chosen, double *count,
                                      double *most, fammm_error *err)
{
    *count = *most = (double)cov->n;
    for (size_t t = 0; t < cov->n_terms; t++) {
        double own = 0;
        if (!chosen || chosen[t])
            FAMMM_TRY(bound_pairs(&cov->terms[t], cov->n, &own, err));
        *count += own;
        *most = own > *most ? own : *most;
    }
    return FAMMM_OK;
}

fammm_status fammm_level_rows_start(fammm_level_rows *levels, const fammm_term *term, size_t n,
                                    fammm_arena *arena, fammm_error *err)
{
    levels->start = FAMMM_NEW(arena, int32_t, term->n_levels + 1);
    levels->rows = FAMMM_NEW(arena, int32_t, n);
    if (arena->failed)
        return fammm_no_memory(err, "the rows of each level");
    fammm_sort_by_key(n, term->level, term->n_levels, levels->start, levels->rows);
    return FAMMM_OK;
}

fammm_status fammm_term_columns(const fammm_term *term, size_t count, const int32_t *levels,
                                fammm_column_fn *receive, void *context, fammm_error *err)
{
    if (term->matrix)
        return fammm_matrix_columns(term->matrix, count, levels, receive, context, err);
    for (size_t j = 0; j < count; j++)
        FAMMM_TRY(receive(j, 1, &(int32_t){(int32_t)j}, &(double){1.0}, context, err));
    return FAMMM_OK;
}

typedef struct level_walk {
    fammm_level_rows levels;
    int32_t *used; /* the levels that have rows */
    fammm_row_pairs *pairs;
} level_walk;

static void link_levels(const level_walk *walk, int32_t u, int32_t v, double weight)
{
    const int32_t *start = walk->levels.start, *rows = walk->levels.rows;
    fammm_row_pairs *pairs = walk->pairs;
    for (int32_t b = start[v]; b < start[v + 1]; b++)
        for (int32_t a = u == v ? b : start[u]; a < start[u + 1]; a++) {
            pairs->row[pairs->count] = rows[a];
            pairs->column[pairs->count] = rows[b];
            pairs->weight[pairs->count++] = weight;
        }
}

static fammm_status link_column(size_t column, size_t count, const int32_t *index,
                                const double *value, void *context, fammm_error *)
{
    const level_walk *walk = context;
    for (size_t k = 0; k < count; k++)
        if ((size_t)index[k] >= column)
            link_levels(walk, walk->used[index[k]], walk->used[column], value[k]);
    return FAMMM_OK;
}

static fammm_status list_pairs(const fammm_term *term, size_t n, fammm_row_pairs *pairs,
                               fammm_error *err)
{
    fammm_arena scratch = {};
    level_walk walk = {.pairs = pairs, .used = FAMMM_NEW(&scratch, int32_t, term->n_levels)};
    fammm_status status = fammm_level_rows_start(&walk.levels, term, n, &scratch, err);
    size_t n_used = 0;
    for (size_t l = 0; status == FAMMM_OK && l < term->n_levels; l++)
        if (walk.levels.start[l + 1] > walk.levels.start[l])
            walk.used[n_used++] = (int32_t)l;
    if (status == FAMMM_OK)
        status = fammm_term_columns(term, n_used, walk.used, link_column, &walk, err);
    fammm_arena_release(&scratch);
    return status;
}

fammm_status fammm_row_pairs_require(double count, double bytes, fammm_error *err)
{
    FAMMM_TRY(fammm_memory_require(bytes, 0, err, "a sparse matrix of %.0f entries", count));
    if (count > INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "a sparse matrix of %.0f entries is beyond the limit of %d", count,
                          INT32_MAX);
    return FAMMM_OK;
}

fammm_status fammm_row_pairs_start(fammm_row_pairs *pairs, const fammm_cov *cov, const bool *chosen,
                                   fammm_arena *arena, fammm_error *err)
{
    double count, most;
    FAMMM_TRY(fammm_row_pairs_estimate(cov, chosen, &count, &most, err));
    FAMMM_TRY(fammm_row_pairs_require(count, count * FAMMM_BYTES_PER_PAIR, err));
    *pairs = (fammm_row_pairs){.cov = cov,
                               .count = cov->n,
                               .start = FAMMM_NEW(arena, size_t, cov->n_terms + 1),
                               .row = FAMMM_NEW(arena, int32_t, (size_t)count),
                               .column = FAMMM_NEW(arena, int32_t, (size_t)count),
                               .weight = FAMMM_NEW(arena, double, (size_t)count),
                               .slot = FAMMM_NEW(arena, int32_t, (size_t)count)};
    if (arena->failed)
        return fammm_no_memory(err, "the pairs of related rows");
    for (size_t i = 0; i < cov->n; i++)
        pairs->row[i] = pairs->column[i] = (int32_t)i;
    pairs->start[0] = cov->n;
    for (size_t t = 0; t < cov->n_terms; t++) {
        if (!chosen || chosen[t])
            FAMMM_TRY(list_pairs(&cov->terms[t], cov->n, pairs, err));
        pairs->start[t + 1] = pairs->count;
    }
    return FAMMM_OK;
}

static inline double entry(const fammm_row_pairs *pairs, const fammm_kernel *kernel, size_t p)
{
    return pairs->weight[p] * fammm_kernel_entry(&pairs->cov->terms[kernel->term], kernel,
                                                 pairs->row[p], pairs->column[p]);
}

void fammm_row_pairs_add(const fammm_row_pairs *pairs, const fammm_kernel *kernels,
                         const double *diagonal, double *values)
{
    for (size_t i = 0; i < pairs->cov->n; i++)
        values[pairs->slot[i]] += diagonal[i];
    for (size_t t = 0; t < pairs->cov->n_terms; t++)
        for (size_t p = pairs->start[t]; p < pairs->start[t + 1]; p++)
            values[pairs->slot[p]] += entry(pairs, &kernels[t], p);
}

/* In runs, which keeps the rounding small enough for differences of traces. */
double fammm_row_pairs_trace(const fammm_row_pairs *pairs, const fammm_kernel *kernel,
                             const double *values)
{
    double total = 0.0, run = 0.0;
    for (size_t p = pairs->start[kernel->term]; p < pairs->start[kernel->term + 1]; p++) {
        run += (pairs->row[p] == pairs->column[p] ? 1 : 2) * entry(pairs, kernel, p) *
               values[pairs->slot[p]];
        if (p % 256 == 0) {
            total += run;
            run = 0.0;
        }
    }
    return total + run;
}
