/* A matrix stored in full: as a square, or as a triangle in single precision. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/simd.h"
#include "core/sizes.h"
#include "core/union_find.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"

#include <stdatomic.h>
#include <string.h>

FAMMM_INLINE fammm_status gather_columns(double (*get)(const void *, size_t, size_t),
                                         const void *data, size_t count, const int32_t *rows,
                                         fammm_column_fn *receive, void *context, fammm_error *err)
{
    fammm_arena arena = {};
    int32_t *index = FAMMM_NEW(&arena, int32_t, count);
    double *value = FAMMM_NEW(&arena, double, count);
    fammm_status status = arena.failed ? fammm_no_memory(err, "a matrix's columns") : FAMMM_OK;
    for (size_t j = 0; status == FAMMM_OK && j < count; j++) {
        size_t used = 0;
        for (size_t i = 0; i < count; i++) {
            const double entry = get(data, rows[i], rows[j]);
            index[used] = (int32_t)i;
            value[used] = entry;
            used += entry != 0.0;
        }
        status = receive(j, used, index, value, context, err);
    }
    fammm_arena_release(&arena);
    return status;
}

typedef struct dense {
    size_t n;
    double *value;
} dense;

static double dense_get(const void *data, size_t row, size_t column)
{
    const dense *a = data;
    return a->value[row + column * a->n];
}

static fammm_status dense_columns(const void *data, size_t count, const int32_t *rows,
                                  fammm_column_fn *receive, void *context, fammm_error *err)
{
    return gather_columns(dense_get, data, count, rows, receive, context, err);
}

static void dense_top(const void *data, size_t column, double *value)
{
    const dense *a = data;
    memcpy(value, a->value + column * a->n, (column + 1) * sizeof *value);
}

static fammm_status dense_multiply(const void *data, size_t m, const double *x, double *y,
                                   fammm_error *)
{
    const dense *a = data;
    fammm_gemm(true, false, a->n, m, a->n, 1.0, a->value, a->n, x, a->n, 0.0, y, a->n);
    return FAMMM_OK;
}

static void dense_link(const void *data, int32_t *sets)
{
    const dense *a = data;
    for (int32_t j = 0; (size_t)j < a->n; j++)
        for (int32_t i = 0; i < j; i++)
            if (sets[i] != sets[j] && dense_get(a, i, j) != 0.0)
                fammm_union_join(sets, i, j);
}

static void dense_free(void *data)
{
    fammm_free(((dense *)data)->value);
    fammm_free(data);
}

static const fammm_matrix_form DENSE = {
    .get = dense_get,
    .columns = dense_columns,
    .top = dense_top,
    .multiply = dense_multiply,
    .link = dense_link,
    .free = dense_free,
};

fammm_status fammm_matrix_adopt_dense(size_t n, double *values, const fammm_ids *ids,
                                      fammm_matrix **out, fammm_error *err)
{
    dense *data = fammm_alloc(1, sizeof *data);
    *out = nullptr;
    if (!data) {
        fammm_free(values);
        return fammm_no_memory(err, "a matrix");
    }
    *data = (dense){n, values};
    return fammm_matrix_adopt(n, &DENSE, data, ids, out, err);
}

const double *fammm_matrix_dense(const fammm_matrix *matrix)
{
    const dense *a = fammm_matrix_data(matrix, &DENSE);
    return a ? a->value : nullptr;
}

typedef struct triangle {
    float *value;
    _Atomic(fammm_matrix *) square; /* once a model has taken it */
} triangle;

static double triangle_get(const void *data, size_t row, size_t column)
{
    const triangle *a = data;
    return a->value[fammm_triangle_index(fammm_least(row, column), fammm_most(row, column))];
}

static fammm_status triangle_columns(const void *data, size_t count, const int32_t *rows,
                                     fammm_column_fn *receive, void *context, fammm_error *err)
{
    return gather_columns(triangle_get, data, count, rows, receive, context, err);
}

FAMMM_VECTORISED static void triangle_top(const void *data, size_t column, double *value)
{
    const float *top = ((const triangle *)data)->value + fammm_triangle_index(0, column);
#pragma omp simd
    for (size_t i = 0; i <= column; i++)
        value[i] = top[i];
}

static void triangle_free(void *data)
{
    triangle *a = data;
    fammm_matrix_free(a->square);
    fammm_free(a->value);
    fammm_free(a);
}

static const fammm_matrix_form TRIANGLE = {
    .get = triangle_get,
    .columns = triangle_columns,
    .top = triangle_top,
    .free = triangle_free,
};

fammm_status fammm_matrix_adopt_triangle(size_t n, float *values, const fammm_ids *ids,
                                         fammm_matrix **out, fammm_error *err)
{
    triangle *data = fammm_alloc(1, sizeof *data);
    *out = nullptr;
    if (!data) {
        fammm_free(values);
        return fammm_no_memory(err, "a matrix");
    }
    data->value = values;
    atomic_init(&data->square, nullptr);
    return fammm_matrix_adopt(n, &TRIANGLE, data, ids, out, err);
}

static fammm_status make_square(const fammm_matrix *matrix, triangle *a, fammm_error *err)
{
    const size_t n = fammm_matrix_order(matrix);
    FAMMM_TRY(fammm_memory_require((double)(n * n) * sizeof(double), 0, err,
                                   "a model with a dense matrix of order %zu", n));
    double *values = fammm_alloc(n * n, sizeof *values);
    if (!values)
        return fammm_no_memory(err, "a dense matrix");
    for (size_t j = 0; j < n; j++)
        triangle_top(a, j, values + j * n);
    fammm_mirror_upper(n, values, n);
    fammm_matrix *square, *none = nullptr;
    FAMMM_TRY(fammm_matrix_adopt_dense(n, values, fammm_matrix_ids(matrix), &square, err));
    if (!atomic_compare_exchange_strong(&a->square, &none, square))
        fammm_matrix_free(square); /* another thread was first */
    return FAMMM_OK;
}

fammm_status fammm_matrix_unfold(const fammm_matrix *matrix, fammm_matrix **out, fammm_error *err)
{
    triangle *a = matrix ? (triangle *)fammm_matrix_data(matrix, &TRIANGLE) : nullptr;
    *out = nullptr;
    if (a && !a->square)
        FAMMM_TRY(make_square(matrix, a, err));
    *out = fammm_matrix_retain(a ? a->square : matrix);
    return FAMMM_OK;
}
