/* A matrix stored as sparse columns. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/marks.h"
#include "core/union_find.h"
#include "linalg/matrix.h"

void fammm_sparse_release(fammm_sparse *sparse)
{
    fammm_free(sparse->start);
    fammm_free(sparse->index);
    fammm_free(sparse->value);
    *sparse = (fammm_sparse){};
}

static double sparse_get(const void *data, size_t row, size_t column)
{
    const fammm_sparse *a = data;
    int64_t low = a->start[column], length = a->start[column + 1] - low;
    for (; length > 1; length -= length / 2)
        low += (size_t)a->index[low + length / 2] <= row ? length / 2 : 0;
    return length && (size_t)a->index[low] == row ? a->value[low] : 0.0;
}

static fammm_status sparse_columns(const void *data, size_t count, const int32_t *rows,
                                   fammm_column_fn *receive, void *context, fammm_error *err)
{
    const fammm_sparse *a = data;
    fammm_arena arena = {};
    int32_t *place = FAMMM_NEW(&arena, int32_t, a->n); /* among `rows`, plus 1 */
    int32_t *index = FAMMM_NEW(&arena, int32_t, count);
    double *value = FAMMM_NEW(&arena, double, count);
    double *scattered = FAMMM_NEW(&arena, double, count);
    fammm_marks present = fammm_marks_start(&arena, count);
    fammm_status status = arena.failed ? fammm_no_memory(err, "a matrix's columns") : FAMMM_OK;
    for (size_t j = 0; status == FAMMM_OK && j < count; j++)
        place[rows[j]] = (int32_t)j + 1;
    for (size_t j = 0; status == FAMMM_OK && j < count; j++) {
        for (int64_t k = a->start[rows[j]]; k < a->start[rows[j] + 1]; k++) {
            const int32_t i = place[a->index[k]] - 1;
            if (i >= 0) {
                fammm_marks_add(&present, i);
                scattered[i] = a->value[k];
            }
        }
        const size_t used = fammm_marks_drain(&present, index);
        for (size_t k = 0; k < used; k++)
            value[k] = scattered[index[k]];
        status = receive(j, used, index, value, context, err);
    }
    fammm_arena_release(&arena);
    return status;
}

static fammm_status sparse_multiply(const void *data, size_t m, const double *x, double *y,
                                    fammm_error *)
{
    const fammm_sparse *a = data;
    for (size_t c = 0; c < m; c++, x += a->n, y += a->n)
        for (size_t j = 0; j < a->n; j++) {
            double sum = 0.0;
            for (int64_t k = a->start[j]; k < a->start[j + 1]; k++)
                sum += a->value[k] * x[a->index[k]];
            y[j] = sum;
        }
    return FAMMM_OK;
}

static void sparse_link(const void *data, int32_t *sets)
{
    const fammm_sparse *a = data;
    for (int32_t j = 0; (size_t)j < a->n; j++)
        for (int64_t k = a->start[j]; k < a->start[j + 1] && a->index[k] < j; k++)
            fammm_union_join(sets, a->index[k], j);
}

static void sparse_free(void *data)
{
    fammm_sparse_release(data);
    fammm_free(data);
}

static const fammm_matrix_form SPARSE = {
    .get = sparse_get,
    .columns = sparse_columns,
    .multiply = sparse_multiply,
    .link = sparse_link,
    .free = sparse_free,
};

fammm_status fammm_matrix_adopt_sparse(fammm_sparse *sparse, const fammm_ids *ids,
                                       fammm_matrix **out, fammm_error *err)
{
    fammm_sparse *data = fammm_duplicate(sparse, 1, sizeof *sparse);
    *out = nullptr;
    if (!data) {
        fammm_sparse_release(sparse);
        return fammm_no_memory(err, "a matrix");
    }
    *sparse = (fammm_sparse){};
    return fammm_matrix_adopt(data->n, &SPARSE, data, ids, out, err);
}

const fammm_sparse *fammm_matrix_sparse(const fammm_matrix *matrix)
{
    return fammm_matrix_data(matrix, &SPARSE);
}
