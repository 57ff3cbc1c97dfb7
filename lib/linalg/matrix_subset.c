/* Storing some rows and columns of a matrix in any form. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "linalg/matrix_build.h"

#include <math.h>
#include <string.h>

static constexpr int LARGE = 1024; /* rows, from which it pays to plan */

static constexpr double ENTRY_BYTES = sizeof(int32_t) + sizeof(double);

static fammm_status make_room(fammm_sparse *a, size_t used, size_t capacity, fammm_error *err)
{
    FAMMM_TRY(fammm_memory_require(ENTRY_BYTES * (double)(capacity - used), 0, err,
                                   "storing a matrix of order %zu", a->n));
    int32_t *index = fammm_resize(a->index, capacity, sizeof *index);
    a->index = index ? index : a->index;
    double *value = index ? fammm_resize(a->value, capacity, sizeof *value) : nullptr;
    if (!value)
        return fammm_fail(err, FAMMM_ERR_NO_MEMORY,
                          "no memory for %zu non-zeros of a matrix of order %zu", capacity, a->n);
    a->value = value;
    return FAMMM_OK;
}

/* What the columns so far predict, within limits: every move copies the entries. */
static size_t next_capacity(size_t n, size_t columns, size_t entries)
{
    const double predicted = 1.25 * (double)n / (double)columns;
    const double most = entries < 1 << 21 ? 8.0 : 2.0;
    return (size_t)((double)entries * fmin(predicted, most)) + 8 * n;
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
        into->capacity = next_capacity(a->n, column + 1, used + count);
        FAMMM_TRY(make_room(a, used, into->capacity, err));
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
    *out = nullptr;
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

static fammm_status count_column(size_t column, size_t count, const int32_t *index, const double *,
                                 void *pairs, fammm_error *)
{
    for (size_t k = 0; k < count && (size_t)index[k] < column; k++)
        *(double *)pairs += 1.0;
    return FAMMM_OK;
}

/* The share of non-zeros among evenly spaced rows, less three standard errors. */
static fammm_status least_density(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                  double *density, fammm_error *err)
{
    constexpr int SAMPLE = 96;
    int32_t sample[SAMPLE];
    double pairs = 0.0;
    *density = 0.0;
    if (count < LARGE)
        return FAMMM_OK;
    for (size_t k = 0; k < SAMPLE; k++)
        sample[k] = rows ? rows[k * count / SAMPLE] : (int32_t)(k * count / SAMPLE);
    FAMMM_TRY(fammm_matrix_columns(matrix, SAMPLE, sample, count_column, &pairs, err));
    *density = fmax(0.0, pairs - 3.0 * sqrt(pairs)) / (0.5 * SAMPLE * (SAMPLE - 1));
    return FAMMM_OK;
}

typedef struct square {
    size_t n, entries;
    double *value;
} square;

static fammm_status scatter_column(size_t column, size_t count, const int32_t *index,
                                   const double *value, void *context, fammm_error *)
{
    square *into = context;
    for (size_t k = 0; k < count; k++)
        into->value[index[k] + column * into->n] = value[k];
    into->entries += count;
    return FAMMM_OK;
}

/* Leaves `out` NULL if the sparse form turns out smaller after all. */
static fammm_status restrict_dense(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                   fammm_matrix **out, fammm_error *err)
{
    square part = {count, 0, fammm_alloc(count * count, sizeof(double))};
    const fammm_status status =
        part.value ? fammm_matrix_columns(matrix, count, rows, scatter_column, &part, err)
                   : fammm_no_memory(err, "a dense matrix");
    if (status == FAMMM_OK && fammm_dense_is_smaller(count, part.entries))
        return fammm_matrix_adopt_dense(count, part.value, nullptr, out, err);
    fammm_free(part.value);
    return status;
}

/* Columns of one component share their work in an implied matrix, so rows that mix components are
 * taken in a better order. */
typedef struct regrouping {
    int32_t *rows;  /* sorted by component, and otherwise as they came; NULL if there is no need */
    int32_t *place; /* where each of those came */
    fammm_sparse *into;
} regrouping;

static fammm_status regroup(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                            fammm_arena *arena, regrouping *out, fammm_error *err)
{
    const size_t n = fammm_matrix_order(matrix);
    if (count < LARGE || fammm_matrix_is_stored(matrix))
        return FAMMM_OK;
    int32_t *label = FAMMM_NEW(arena, int32_t, n), *next = FAMMM_NEW(arena, int32_t, n + 1);
    if (arena->failed)
        return fammm_no_memory(err, "the rows of a matrix");
    const size_t components = fammm_matrix_components(matrix, label);
    size_t returns = 0;
    for (int32_t i = 0, previous = -1; (size_t)i < count; i++) {
        const int32_t here = label[rows ? rows[i] : i];
        returns += next[here + 1]++ && here != previous;
        previous = here;
    }
    if (returns < count / 4)
        return FAMMM_OK;
    *out =
        (regrouping){FAMMM_NEW(arena, int32_t, count), FAMMM_NEW(arena, int32_t, count), nullptr};
    if (arena->failed)
        return fammm_no_memory(err, "the rows of a matrix");
    for (size_t c = 0; c < components; c++)
        next[c + 1] += next[c];
    for (int32_t i = 0; (size_t)i < count; i++) {
        const int32_t row = rows ? rows[i] : i, k = next[label[row]]++;
        out->rows[k] = row;
        out->place[k] = i;
    }
    return FAMMM_OK;
}

static fammm_status measure_column(size_t column, size_t count, const int32_t *, const double *,
                                   void *context, fammm_error *)
{
    const regrouping *order = context;
    order->into->start[order->place[column] + 1] = (int64_t)count;
    return FAMMM_OK;
}

/* A column lies within one component, so its rows stay in order. */
static fammm_status place_column(size_t column, size_t count, const int32_t *index,
                                 const double *value, void *context, fammm_error *)
{
    const regrouping *order = context;
    const fammm_sparse *a = order->into;
    const int64_t start = a->start[order->place[column]];
    for (size_t k = 0; k < count; k++)
        a->index[start + k] = order->place[index[k]];
    memcpy(a->value + start, value, count * sizeof *value);
    return FAMMM_OK;
}

/* Computing the columns twice is quicker than finding room for a second copy of them. */
static fammm_status collect_regrouped(const fammm_matrix *matrix, regrouping order, fammm_sparse *a,
                                      fammm_error *err)
{
    order.into = a;
    a->start = fammm_alloc(a->n + 1, sizeof *a->start);
    if (!a->start)
        return fammm_no_memory(err, "a sparse matrix");
    FAMMM_TRY(fammm_matrix_columns(matrix, a->n, order.rows, measure_column, &order, err));
    for (size_t j = 0; j < a->n; j++)
        a->start[j + 1] += a->start[j];
    FAMMM_TRY(make_room(a, 0, a->start[a->n], err));
    return fammm_matrix_columns(matrix, a->n, order.rows, place_column, &order, err);
}

static fammm_status restrict_sparse(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                    fammm_matrix **out, fammm_error *err)
{
    fammm_arena arena = {};
    regrouping order = {};
    fammm_collector part = {.sparse.n = count};
    fammm_status status = regroup(matrix, count, rows, &arena, &order, err);
    if (status == FAMMM_OK)
        status = order.rows
                     ? collect_regrouped(matrix, order, &part.sparse, err)
                     : fammm_matrix_columns(matrix, count, rows, fammm_collect_column, &part, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_store(&part.sparse, nullptr, out, err);
    fammm_sparse_release(&part.sparse);
    fammm_arena_release(&arena);
    return status;
}

fammm_status fammm_matrix_restrict(const fammm_matrix *matrix, size_t count, const int32_t *rows,
                                   fammm_matrix **out, fammm_error *err)
{
    double density;
    *out = nullptr;
    FAMMM_TRY(least_density(matrix, count, rows, &density, err));
    const double bytes = fmin(ENTRY_BYTES * density, sizeof(double)) * (double)(count * count);
    FAMMM_TRY(fammm_memory_require(bytes, 0, err, "storing a matrix of order %zu", count));
    if (ENTRY_BYTES * density >= sizeof(double))
        FAMMM_TRY(restrict_dense(matrix, count, rows, out, err));
    return *out ? FAMMM_OK : restrict_sparse(matrix, count, rows, out, err);
}
