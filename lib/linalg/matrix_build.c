/* Matrices from a user's values: finite, symmetric up to rounding, and with a diagonal. */
#include "linalg/matrix_build.h"

#include "core/alloc.h"
#include "core/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Of the largest entry: what printing four digits can cost. */
static constexpr double ROUNDING = 1.5e-4;

/* The largest entry, and the two values of one entry that differ most. */
typedef struct asymmetry {
    double scale, first, second;
    size_t row, column;
} asymmetry;

static void compare(asymmetry *worst, size_t row, size_t column, double first, double second)
{
    if (fabs(first) > worst->scale)
        worst->scale = fabs(first);
    if (fabs(first - second) > fabs(worst->first - worst->second))
        *worst = (asymmetry){worst->scale, first, second, row, column};
}

static void append_row(const fammm_ids *ids, size_t row, fammm_error *err)
{
    if (ids)
        fammm_error_append(err, "'%s'", fammm_ids_id(ids, row));
    else
        fammm_error_append(err, "row %zu", row);
}

static void blame_entry(const fammm_ids *ids, size_t row, size_t column, const char *fault,
                        fammm_error *err)
{
    fammm_error_set(err, "the matrix is not %s: the entry for ", fault);
    append_row(ids, row, err);
    fammm_error_append(err, " and ");
    append_row(ids, column, err);
}

static fammm_status check_finite(const fammm_ids *ids, size_t row, size_t column, double value,
                                 fammm_error *err)
{
    if (isfinite(value))
        return FAMMM_OK;
    blame_entry(ids, row, column, "finite", err);
    fammm_error_append(err, " is %s", isnan(value) ? "missing" : "infinite");
    return FAMMM_ERR_DATA;
}

static fammm_status check_symmetry(const asymmetry *worst, const fammm_ids *ids, fammm_error *err)
{
    if (fabs(worst->first - worst->second) <= ROUNDING * worst->scale)
        return FAMMM_OK;
    blame_entry(ids, worst->row, worst->column, "symmetric", err);
    fammm_error_append(err, " is given as both %g and %g", worst->first, worst->second);
    return FAMMM_ERR_DATA;
}

static fammm_status check_order(size_t n, const fammm_ids *ids, fammm_error *err)
{
    if (n > INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a matrix has at most %d rows", INT32_MAX);
    if (ids && fammm_ids_count(ids) != n)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the matrix has %zu rows but %zu IDs", n,
                          fammm_ids_count(ids));
    return FAMMM_OK;
}

static fammm_status symmetrise(size_t n, double *a, const fammm_ids *ids, fammm_error *err)
{
    constexpr int TILE = 32;
    asymmetry worst = {};
    for (size_t left = 0; left < n; left += TILE)
        for (size_t i = left; i < n; i++)
            for (size_t j = left; j < left + TILE && j <= i; j++) {
                const double lower = a[i + j * n], upper = a[j + i * n];
                const double mean = lower == upper ? lower : 0.5 * lower + 0.5 * upper;
                FAMMM_TRY(check_finite(ids, i, j, mean, err));
                compare(&worst, i, j, lower, upper);
                a[i + j * n] = a[j + i * n] = mean;
            }
    return check_symmetry(&worst, ids, err);
}

static bool mostly_zero(size_t n, const double *values)
{
    size_t entries = 0;
    for (size_t k = 0; k < n * n; k++)
        entries += values[k] != 0.0;
    return !fammm_dense_is_smaller(n, entries);
}

fammm_status fammm_square_to_matrix(size_t n, double *values, const fammm_ids *ids,
                                    fammm_matrix **out, fammm_error *err)
{
    fammm_status status = symmetrise(n, values, ids, err);
    *out = nullptr;
    if (status != FAMMM_OK) {
        fammm_free(values);
        return status;
    }
    if (!mostly_zero(n, values))
        return fammm_matrix_adopt_dense(n, values, ids, out, err);
    fammm_matrix *square;
    FAMMM_TRY(fammm_matrix_adopt_dense(n, values, nullptr, &square, err));
    status = fammm_matrix_restrict(square, n, nullptr, out, err);
    if (status == FAMMM_OK)
        fammm_matrix_set_ids(*out, ids);
    fammm_matrix_free(square);
    return status;
}

fammm_status fammm_matrix_from_dense(size_t n, const double *values, const fammm_ids *ids,
                                     fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(values);
    FAMMM_TRY(check_order(n, ids, err));
    double *copy = fammm_duplicate(values, n * n, sizeof *values);
    if (!copy)
        return fammm_no_memory(err, "a dense matrix");
    return fammm_square_to_matrix(n, copy, ids, out, err);
}

fammm_status fammm_pairs_add(fammm_pairs *pairs, int32_t row, int32_t column, double value,
                             fammm_error *err)
{
    if (!fammm_reserve(&pairs->pair, &pairs->capacity, pairs->count + 1, sizeof *pairs->pair))
        return fammm_no_memory(err, "the entries of a matrix");
    pairs->pair[pairs->count++] = (fammm_pair){row, column, value};
    return FAMMM_OK;
}

static void place(fammm_sparse *a, int64_t *next, int32_t row, int32_t column, double value)
{
    a->index[next[column]] = row;
    a->value[next[column]++] = value;
}

/* Columns in any order of rows. `next` holds the columns' starts. */
static void scatter_pairs(const fammm_pairs *pairs, fammm_sparse *a, int64_t *next)
{
    for (size_t k = 0; k < pairs->count; k++) {
        const fammm_pair p = pairs->pair[k];
        place(a, next, p.row, p.column, p.value);
        if (p.row != p.column)
            place(a, next, p.column, p.row, p.value);
    }
}

/* Transposing a symmetric matrix changes nothing but to sort its columns. */
fammm_status fammm_pairs_sort(const fammm_pairs *pairs, size_t n, fammm_sparse *out,
                              fammm_error *err)
{
    fammm_arena arena = {};
    const size_t most = 2 * pairs->count;
    int64_t *next = FAMMM_NEW(&arena, int64_t, n + 1);
    fammm_sparse mixed = {n, nullptr, FAMMM_NEW(&arena, int32_t, most),
                          FAMMM_NEW(&arena, double, most)};
    *out = (fammm_sparse){n, fammm_alloc(n + 1, sizeof(int64_t)),
                          fammm_alloc(most, sizeof(int32_t)), fammm_alloc(most, sizeof(double))};
    if (arena.failed || !out->start || !out->index || !out->value) {
        fammm_arena_release(&arena);
        fammm_sparse_release(out);
        return fammm_no_memory(err, "a sparse matrix");
    }
    for (size_t k = 0; k < pairs->count; k++) {
        out->start[pairs->pair[k].column + 1]++;
        out->start[pairs->pair[k].row + 1] += pairs->pair[k].row != pairs->pair[k].column;
    }
    for (size_t j = 0; j < n; j++)
        out->start[j + 1] += out->start[j];
    memcpy(next, out->start, n * sizeof *next);
    scatter_pairs(pairs, &mixed, next);
    memcpy(next, out->start, n * sizeof *next);
    for (int32_t j = 0; (size_t)j < n; j++)
        for (int64_t k = out->start[j]; k < out->start[j + 1]; k++)
            place(out, next, j, mixed.index[k], mixed.value[k]);
    fammm_arena_release(&arena);
    return FAMMM_OK;
}

/* Average the repeats of each entry and drop the zeros, in place. */
static fammm_status merge_repeats(fammm_sparse *a, const fammm_ids *ids, fammm_error *err)
{
    asymmetry worst = {};
    int64_t used = 0, k = 0;
    for (size_t j = 0; j < a->n; j++) {
        bool has_diagonal = false;
        while (k < a->start[j + 1]) {
            const int32_t i = a->index[k];
            const int64_t first = k;
            double shift = 0.0;
            for (; k < a->start[j + 1] && a->index[k] == i; k++) {
                FAMMM_TRY(check_finite(ids, j, i, a->value[k], err));
                compare(&worst, j, i, a->value[first], a->value[k]);
                shift += a->value[k] - a->value[first];
            }
            has_diagonal |= (size_t)i == j;
            a->value[used] = a->value[first] + shift / (double)(k - first);
            a->index[used] = i;
            used += a->value[used] != 0.0;
        }
        if (!has_diagonal) {
            fammm_error_set(err, "the list of pairs lacks the diagonal: it does not pair ");
            append_row(ids, j, err);
            fammm_error_append(err, " with itself");
            return FAMMM_ERR_DATA;
        }
        a->start[j + 1] = used;
    }
    return check_symmetry(&worst, ids, err);
}

fammm_status fammm_pairs_to_matrix(const fammm_pairs *pairs, size_t n, const fammm_ids *ids,
                                   fammm_matrix **out, fammm_error *err)
{
    fammm_sparse sparse;
    *out = nullptr;
    FAMMM_TRY(fammm_pairs_sort(pairs, n, &sparse, err));
    fammm_status status = merge_repeats(&sparse, ids, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_store(&sparse, ids, out, err);
    fammm_sparse_release(&sparse);
    return status;
}

fammm_status fammm_matrix_from_pairs(size_t n, size_t count, const int64_t *row,
                                     const int64_t *column, const double *value,
                                     const fammm_ids *ids, fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    if (count && (!row || !column || !value))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the matrix's entries are NULL");
    fammm_pairs pairs = {};
    fammm_status status = check_order(n, ids, err);
    for (size_t k = 0; status == FAMMM_OK && k < count; k++)
        if ((uint64_t)row[k] >= n || (uint64_t)column[k] >= n)
            status = fammm_fail(err, FAMMM_ERR_ARGUMENT,
                                "entry %zu is at (%" PRId64 ", %" PRId64
                                "), outside a matrix of order %zu",
                                k, row[k], column[k], n);
        else
            status = fammm_pairs_add(&pairs, (int32_t)row[k], (int32_t)column[k], value[k], err);
    if (status == FAMMM_OK)
        status = fammm_pairs_to_matrix(&pairs, n, ids, out, err);
    fammm_free(pairs.pair);
    return status;
}
