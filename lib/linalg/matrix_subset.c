/* Storing some rows and columns of a matrix in any form. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "linalg/matrix_build.h"

#include <inttypes.h>
#include <string.h>

static bool resize_entries(fammm_sparse *sparse, size_t capacity)
{
    int32_t *index = fammm_resize(sparse->index, capacity, sizeof *index);
    if (!index)
        return false;
    sparse->index = index;
    double *value = fammm_resize(sparse->value, capacity, sizeof *value);
    if (!value)
        return false;
    sparse->value = value;
    return true;
}

fammm_status fammm_collect_column(size_t column, size_t count, const int32_t *index,
                                  const double *value, void *collector, fammm_error *err)
{
    fammm_collector *into = collector;
    fammm_sparse *a = &into->sparse;
    if (!a->start)
        a->start = fammm_alloc(a->n + 1, sizeof *a->start);
    if (!a->start)
        return fammm_no_memory(err, "a sparse matrix");
    const size_t used = a->start[column];
    if (!a->value || used + count > into->capacity) {
        into->capacity = 2 * (used + count) + 4 * a->n;
        if (!resize_entries(a, into->capacity))
            return fammm_fail(err, FAMMM_ERR_NO_MEMORY,
                              "no memory for a matrix of order %zu with over %zu non-zeros", a->n,
                              used);
    }
    memcpy(a->index + used, index, count * sizeof *index);
    memcpy(a->value + used, value, count * sizeof *value);
    a->start[column + 1] = (int64_t)(used + count);
    return FAMMM_OK;
}

fammm_status fammm_matrix_store(fammm_sparse *sparse, const fammm_ids *ids, fammm_matrix **out,
                                fammm_error *err)
{
    const size_t n = sparse->n;
    *out = NULL;
    if (!fammm_dense_is_smaller(n, n ? sparse->start[n] : 0))
        return fammm_matrix_adopt_sparse(sparse, ids, out, err);
    double *values = fammm_alloc(n * n, sizeof *values);
    for (size_t j = 0; values && j < n; j++)
        for (int64_t k = sparse->start[j]; k < sparse->start[j + 1]; k++)
            values[sparse->index[k] + j * n] = sparse->value[k];
    fammm_sparse_release(sparse);
    if (!values)
        return fammm_no_memory(err, "a dense matrix");
    return fammm_matrix_adopt_dense(n, values, ids, out, err);
}

/* The part of a dense matrix, or NULL in `out` if it is mostly zeros. */
static fammm_status gather_dense(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                 fammm_matrix **out, fammm_error *err)
{
    double *values = fammm_alloc(count * count, sizeof *values);
    if (!values)
        return fammm_no_memory(err, "a dense matrix");
    size_t entries = 0;
    for (size_t j = 0; j < count; j++) {
        const double *column = fammm_matrix_dense(matrix) + rows[j] * fammm_matrix_order(matrix);
        for (size_t i = 0; i < count; i++) {
            values[i + j * count] = column[rows[i]];
            entries += column[rows[i]] != 0.0;
        }
    }
    if (fammm_dense_is_smaller(count, entries))
        return fammm_matrix_adopt_dense(count, values, NULL, out, err);
    fammm_free(values);
    return FAMMM_OK;
}

fammm_status fammm_matrix_restrict(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                   fammm_matrix **out, fammm_error *err)
{
    *out = NULL;
    if (rows && fammm_matrix_dense(matrix))
        FAMMM_TRY(gather_dense(matrix, count, rows, out, err));
    if (*out)
        return FAMMM_OK;
    fammm_collector part = {.sparse.n = count};
    fammm_status status =
        fammm_matrix_columns(matrix, count, rows, fammm_collect_column, &part, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_store(&part.sparse, NULL, out, err);
    fammm_sparse_release(&part.sparse);
    return status;
}

static fammm_status check_rows(size_t n, size_t count, const int64_t *rows, int32_t *checked,
                               bool *seen, fammm_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t row = rows ? rows[i] : (int64_t)i;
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

static fammm_status select_ids(const fammm_ids *ids, size_t count, const int32_t *rows,
                               fammm_ids **out, fammm_error *err)
{
    FAMMM_TRY(fammm_ids_start(fammm_ids_has_families(ids), out, err));
    for (size_t i = 0; i < count; i++) {
        int32_t position;
        FAMMM_TRY(fammm_ids_intern(*out, fammm_ids_family(ids, rows[i]), fammm_ids_id(ids, rows[i]),
                                   &position, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_matrix_subset(const fammm_matrix *matrix, size_t count, const int64_t *rows,
                                 fammm_matrix **out, fammm_error *err)
{
    *out = NULL;
    if (!matrix)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the matrix is NULL");
    const size_t n = fammm_matrix_order(matrix);
    fammm_arena arena = {0};
    fammm_ids *ids = NULL;
    int32_t *checked = FAMMM_NEW(&arena, int32_t, count);
    bool *seen = FAMMM_NEW(&arena, bool, n);
    fammm_status status = arena.failed ? fammm_no_memory(err, "the rows of a matrix")
                                       : check_rows(n, count, rows, checked, seen, err);
    if (status == FAMMM_OK && fammm_matrix_ids(matrix))
        status = select_ids(fammm_matrix_ids(matrix), count, checked, &ids, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_restrict(matrix, count, checked, out, err);
    if (status == FAMMM_OK)
        fammm_matrix_set_ids(*out, ids);
    fammm_ids_free(ids);
    fammm_arena_release(&arena);
    return status;
}
