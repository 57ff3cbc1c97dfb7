#include "model/term.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/rows.h"
#include "linalg/matrix.h"

#include <math.h>
#include <string.h>

fammm_status fammm_term_copy(const fammm_term *term, size_t count, const int32_t *rows,
                             fammm_term *out, fammm_error *err)
{
    *out = *term;
    out->name = fammm_strdup(term->name);
    out->matrix = fammm_matrix_retain(term->matrix);
    out->labels = fammm_ids_retain(term->labels);
    out->column_names = fammm_strings_copy(term->q, (const char *const *)term->column_names);
    out->level = fammm_pick_rows(term->level, sizeof(int32_t), count, rows);
    out->column = fammm_pick_rows(term->column, term->width * sizeof(int32_t), count, rows);
    out->z = fammm_pick_rows(term->z, term->width * sizeof(double), count, rows);
    out->time = term->time ? fammm_pick_rows(term->time, sizeof(double), count, rows) : NULL;
    if (!out->name || !out->column_names || !out->level || !out->column || !out->z ||
        (term->time && !out->time))
        return fammm_no_memory(err, "a copy of a term");
    return FAMMM_OK;
}

void fammm_term_release(fammm_term *term)
{
    fammm_free(term->name);
    fammm_free(term->level);
    fammm_matrix_free(term->matrix);
    fammm_ids_free(term->labels);
    fammm_strings_free(term->q, term->column_names);
    fammm_free(term->column);
    fammm_free(term->z);
    fammm_free(term->time);
    *term = (fammm_term){0};
}

double fammm_power_derivative(double x, double power, size_t order)
{
    double coefficient = 1.0;
    for (size_t i = 0; i < order; i++)
        coefficient *= power--;
    return coefficient == 0.0 || (x == 0.0 && power < 0.0) ? 0.0 : coefficient * pow(x, power);
}

/* Z (K x Sigma) Z'x from right to left: sums within levels, Sigma, K, and back to the rows. */
static fammm_status multiply_through_levels(const fammm_term *term, const fammm_kernel *kernel,
                                            size_t n, const double *x, double *sums, double *mixed,
                                            double *y, fammm_error *err)
{
    const size_t levels = term->n_levels, q = term->q, width = term->width;
    memset(sums, 0, levels * q * sizeof *sums);
    memset(mixed, 0, levels * q * sizeof *mixed);
    for (size_t i = 0; i < n; i++)
        for (size_t w = i * width; w < (i + 1) * width; w++)
            sums[term->level[i] + term->column[w] * levels] += term->z[w] * x[i];
    for (size_t a = 0; a < q; a++) {
        for (size_t b = 0; b < q; b++) {
            const double sigma = kernel->sigma[a + b * q];
            for (size_t v = 0; sigma != 0.0 && v < levels; v++)
                mixed[v + a * levels] += sigma * sums[v + b * levels];
        }
    }
    if (term->matrix)
        FAMMM_TRY(fammm_matrix_multiply(term->matrix, q, mixed, sums, err));
    const double *effect = term->matrix ? sums : mixed;
    for (size_t i = 0; i < n; i++) {
        y[i] = 0.0;
        for (size_t w = i * width; w < (i + 1) * width; w++)
            y[i] += term->z[w] * effect[term->level[i] + term->column[w] * levels];
    }
    return FAMMM_OK;
}

/* Each level's rows as a list, linked through `next`. */
typedef struct row_lists {
    int32_t *head, *next;
} row_lists;

static void add_pair_of_levels(const fammm_term *term, const fammm_kernel *kernel,
                               const row_lists *lists, size_t left, size_t right, double weight,
                               size_t n, size_t m, const double *x, double *y)
{
    for (int32_t i = lists->head[left]; i >= 0; i = lists->next[i]) {
        for (int32_t j = lists->head[right]; j >= 0; j = lists->next[j]) {
            const double entry = weight * fammm_kernel_entry(term, kernel, i, j);
            for (size_t c = 0; c < m; c++)
                y[i + c * n] += entry * x[j + c * n];
        }
    }
}

/* A kernel over times does not factor, so every pair of rows that covary is visited. */
static fammm_status multiply_over_times(const fammm_term *term, const fammm_kernel *kernel,
                                        size_t n, size_t m, const double *x, double *y,
                                        fammm_error *err)
{
    fammm_arena arena = {0};
    const row_lists lists = {FAMMM_NEW(&arena, int32_t, term->n_levels),
                             FAMMM_NEW(&arena, int32_t, n)};
    int32_t *used = FAMMM_NEW(&arena, int32_t, term->n_levels);
    fammm_matrix *k = NULL;
    fammm_status status = arena.failed ? fammm_no_memory(err, "a term over times") : FAMMM_OK;
    size_t count = 0;
    if (status == FAMMM_OK) {
        memset(lists.head, -1, term->n_levels * sizeof *lists.head);
        for (size_t i = 0; i < n; i++) {
            lists.next[i] = lists.head[term->level[i]];
            lists.head[term->level[i]] = (int32_t)i;
            if (lists.next[i] < 0)
                used[count++] = term->level[i];
        }
        memset(y, 0, n * m * sizeof *y);
        if (term->matrix)
            status = fammm_matrix_restrict(term->matrix, count, used, &k, err);
    }
    const fammm_sparse *sparse = k ? fammm_matrix_sparse(k) : NULL;
    for (size_t a = 0; status == FAMMM_OK && a < count; a++) {
        if (!k)
            add_pair_of_levels(term, kernel, &lists, used[a], used[a], 1.0, n, m, x, y);
        else if (sparse)
            for (int64_t e = sparse->start[a]; e < sparse->start[a + 1]; e++)
                add_pair_of_levels(term, kernel, &lists, used[a], used[sparse->index[e]],
                                   sparse->value[e], n, m, x, y);
        else
            for (size_t b = 0; b < count; b++)
                add_pair_of_levels(term, kernel, &lists, used[a], used[b],
                                   fammm_matrix_dense(k)[b + a * count], n, m, x, y);
    }
    fammm_matrix_free(k);
    fammm_arena_release(&arena);
    return status;
}

fammm_status fammm_kernel_multiply(const fammm_term *term, const fammm_kernel *kernel, size_t n,
                                   size_t m, const double *x, double *y, fammm_error *err)
{
    if (term->time)
        return multiply_over_times(term, kernel, n, m, x, y, err);
    const size_t length = term->n_levels * term->q;
    double *scratch = fammm_alloc_aligned(2 * length, sizeof *scratch);
    fammm_status status = scratch ? FAMMM_OK : fammm_no_memory(err, "a term's effects");
    for (size_t c = 0; status == FAMMM_OK && c < m; c++)
        status = multiply_through_levels(term, kernel, n, x + c * n, scratch, scratch + length,
                                         y + c * n, err);
    fammm_free(scratch);
    return status;
}
