/* The matrix handle, and what is the same for every form of storage. */
#include "linalg/matrix.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/simd.h"
#include "core/union_find.h"
#include "linalg/matrix_build.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

struct fammm_matrix {
    atomic_size_t references;
    size_t n;
    const fammm_matrix_form *form;
    void *data;
    fammm_ids *ids;
    double *diagonal;
    fammm_pairs unknown;
};

fammm_status fammm_matrix_adopt(size_t n, const fammm_matrix_form *form, void *data,
                                const fammm_ids *ids, fammm_matrix **out, fammm_error *err)
{
    fammm_matrix *matrix = fammm_alloc(1, sizeof *matrix);
    double *diagonal = fammm_alloc(n, sizeof *diagonal);
    *out = nullptr;
    if (!matrix || !diagonal) {
        fammm_free(matrix);
        fammm_free(diagonal);
        form->free(data);
        return fammm_no_memory(err, "a matrix");
    }
    for (size_t i = 0; i < n; i++)
        diagonal[i] = form->get(data, i, i);
    atomic_init(&matrix->references, 1);
    matrix->n = n;
    matrix->form = form;
    matrix->data = data;
    matrix->ids = fammm_ids_retain(ids);
    matrix->diagonal = diagonal;
    *out = matrix;
    return FAMMM_OK;
}

fammm_matrix *fammm_matrix_retain(const fammm_matrix *matrix)
{
    fammm_matrix *shared = (fammm_matrix *)matrix;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void fammm_matrix_free(fammm_matrix *matrix)
{
    if (!matrix || atomic_fetch_sub(&matrix->references, 1) > 1)
        return;
    matrix->form->free(matrix->data);
    fammm_ids_free(matrix->ids);
    fammm_free(matrix->diagonal);
    fammm_free(matrix->unknown.pair);
    fammm_free(matrix);
}

void fammm_matrix_set_ids(fammm_matrix *matrix, const fammm_ids *ids)
{
    fammm_ids *old = matrix->ids;
    matrix->ids = fammm_ids_retain(ids);
    fammm_ids_free(old);
}

void fammm_matrix_set_unknown(fammm_matrix *matrix, fammm_pairs *unknown)
{
    matrix->unknown = *unknown;
    *unknown = (fammm_pairs){};
}

const fammm_pairs *fammm_matrix_unknown(const fammm_matrix *matrix)
{
    return &matrix->unknown;
}

fammm_matrix_info fammm_matrix_inspect(const fammm_matrix *matrix)
{
    return matrix ? (fammm_matrix_info){matrix->n, matrix->ids, matrix->unknown.count}
                  : (fammm_matrix_info){};
}

const void *fammm_matrix_data(const fammm_matrix *matrix, const fammm_matrix_form *form)
{
    return matrix->form == form ? matrix->data : nullptr;
}

size_t fammm_matrix_order(const fammm_matrix *matrix)
{
    return matrix ? matrix->n : 0;
}

const fammm_ids *fammm_matrix_ids(const fammm_matrix *matrix)
{
    return matrix ? matrix->ids : nullptr;
}

const double *fammm_matrix_diagonal(const fammm_matrix *matrix)
{
    return matrix->diagonal;
}

double fammm_matrix_mean_diagonal(const fammm_matrix *matrix)
{
    double mean = matrix->n ? 0.0 : 1.0;
    for (size_t i = 0; i < matrix->n; i++)
        mean += (matrix->diagonal[i] - mean) / (double)(i + 1);
    return mean;
}

double fammm_matrix_get(const fammm_matrix *matrix, size_t row, size_t column)
{
    if (!matrix)
        return NAN;
    if (row >= matrix->n || column >= matrix->n)
        return NAN;
    return matrix->form->get(matrix->data, row, column);
}

size_t fammm_matrix_components(const fammm_matrix *matrix, int32_t *label)
{
    fammm_union_start(matrix->n, label);
    matrix->form->link(matrix->data, label);
    return fammm_union_label(matrix->n, label);
}

fammm_status fammm_matrix_multiply(const fammm_matrix *matrix, size_t m, const double *x, double *y,
                                   fammm_error *err)
{
    return matrix->form->multiply(matrix->data, m, x, y, err);
}

fammm_status fammm_matrix_precision(const fammm_matrix *matrix, fammm_precision *out,
                                    fammm_error *err)
{
    *out = (fammm_precision){};
    if (!matrix->form->precision)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "only a matrix implied by a pedigree has a sparse inverse");
    return matrix->form->precision(matrix->data, out, err);
}

bool fammm_matrix_root(const fammm_matrix *matrix, double *x)
{
    if (matrix->form->root)
        matrix->form->root(matrix->data, x);
    return matrix->form->root != nullptr;
}

void fammm_precision_release(fammm_precision *precision)
{
    fammm_sparse_release(&precision->q);
    fammm_free(precision->node);
    *precision = (fammm_precision){};
}

fammm_status fammm_matrix_columns(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                  fammm_column_fn *receive, void *context, fammm_error *err)
{
    if (rows)
        return matrix->form->columns(matrix->data, count, rows, receive, context, err);
    int32_t *all = fammm_alloc(count, sizeof *all);
    if (!all)
        return fammm_no_memory(err, "the rows of a matrix");
    for (size_t i = 0; i < count; i++)
        all[i] = (int32_t)i;
    const fammm_status status =
        matrix->form->columns(matrix->data, count, all, receive, context, err);
    fammm_free(all);
    return status;
}

FAMMM_VECTORISED static bool has_zero(size_t n, const double *x)
{
    size_t zeros = 0;
    for (size_t i = 0; i < n; i++)
        zeros += x[i] == 0.0;
    return zeros > 0;
}

/* Gives how many are left. */
static size_t drop_zeros(size_t n, int32_t *index, double *value)
{
    size_t used = 0;
    for (size_t i = 0; i < n; i++) {
        index[used] = (int32_t)i;
        value[used] = value[i];
        used += value[i] != 0.0;
    }
    return used;
}

fammm_status fammm_matrix_tops(const fammm_matrix *matrix, fammm_column_fn *receive, void *context,
                               fammm_error *err)
{
    const size_t n = matrix->n;
    if (!matrix->form->top)
        return fammm_matrix_columns(matrix, n, nullptr, receive, context, err);
    fammm_arena arena = {};
    int32_t *all = FAMMM_NEW(&arena, int32_t, n), *some = FAMMM_NEW(&arena, int32_t, n);
    double *value = FAMMM_NEW(&arena, double, n);
    fammm_status status = arena.failed ? fammm_no_memory(err, "a matrix's columns") : FAMMM_OK;
    for (size_t j = 0; status == FAMMM_OK && j < n; j++) {
        all[j] = (int32_t)j;
        matrix->form->top(matrix->data, j, value);
        const size_t used = has_zero(j + 1, value) ? drop_zeros(j + 1, some, value) : j + 1;
        status = receive(j, used, used > j ? all : some, value, context, err);
    }
    fammm_arena_release(&arena);
    return status;
}

static fammm_status extend_stored(const fammm_matrix *matrix, const fammm_ids *longer,
                                  fammm_matrix **out, fammm_error *err)
{
    fammm_collector whole = {.sparse.n = fammm_ids_count(longer)};
    const double mean = fammm_matrix_mean_diagonal(matrix);
    fammm_status status =
        fammm_matrix_columns(matrix, matrix->n, nullptr, fammm_collect_column, &whole, err);
    for (int32_t j = (int32_t)matrix->n; status == FAMMM_OK && (size_t)j < whole.sparse.n; j++)
        status = fammm_collect_column(j, 1, &j, &mean, &whole, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_store(&whole.sparse, longer, out, err);
    fammm_sparse_release(&whole.sparse);
    return status;
}

fammm_status fammm_matrix_extend(const fammm_matrix *matrix, const fammm_ids *longer,
                                 fammm_matrix **out, fammm_error *err)
{
    *out = nullptr;
    if (!matrix->form->extend)
        return extend_stored(matrix, longer, out, err);
    const size_t n = fammm_ids_count(longer);
    void *data = matrix->form->extend(matrix->data, n - matrix->n);
    return data ? fammm_matrix_adopt(n, matrix->form, data, longer, out, err)
                : fammm_no_memory(err, "a matrix");
}

typedef struct walk {
    fammm_entry_fn *visit;
    void *user;
} walk;

/* By symmetry, the top of a column is the left of a row. */
static fammm_status walk_row(size_t row, size_t count, const int32_t *index, const double *value,
                             void *context, fammm_error *err)
{
    const walk *host = context;
    for (size_t k = 0; k < count && (size_t)index[k] <= row; k++)
        if (host->visit(row, index[k], value[k], host->user))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "the walk of a matrix was cancelled");
    return FAMMM_OK;
}

static fammm_status check_rows(size_t n, size_t count, const int64_t *rows, int32_t *checked,
                               bool *seen, fammm_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t row = rows[i];
        if (row < 0 || (size_t)row >= n)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                              "row %" PRId64 " is not in a matrix of order %zu", row, n);
        if (seen[row])
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "row %" PRId64 " is chosen twice", row);
        seen[row] = true;
        checked[i] = (int32_t)row;
    }
    return FAMMM_OK;
}

fammm_status fammm_matrix_walk(const fammm_matrix *matrix, size_t count, const int64_t *rows,
                               fammm_entry_fn *visit, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(matrix, visit);
    walk host = {visit, user};
    if (!rows)
        return fammm_matrix_tops(matrix, walk_row, &host, err);
    fammm_arena arena = {};
    int32_t *checked = FAMMM_NEW(&arena, int32_t, count);
    bool *seen = FAMMM_NEW(&arena, bool, matrix->n);
    fammm_status status = arena.failed ? fammm_no_memory(err, "the rows of a matrix")
                                       : check_rows(matrix->n, count, rows, checked, seen, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_columns(matrix, count, checked, walk_row, &host, err);
    fammm_arena_release(&arena);
    return status;
}
