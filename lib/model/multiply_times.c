/* A kernel over times does not factor, so every pair of rows that covary is visited. */
#include "model/multiply.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "model/levels.h"

#include <string.h>

/* Kernel entries evaluated together. */
static constexpr int PIECE = 2048;
/* Levels of up to this many rows are pooled, as each alone would be all overhead. */
static constexpr int FEW_ROWS = 16;

/* The rows in order of level. */
typedef struct timeline {
    const fammm_kernel *kernel;
    size_t n, m, n_used;
    int32_t *used, *rows;
    size_t *start; /* of each level that has rows */
    double *time;  /* as given */
    double per_unit;
    double *x, *y; /* Z'x, and the product before its last factor z */
    double *entries;
} timeline;

static void sort_rows(const fammm_term *term, const double *x, int32_t *tally, timeline *line)
{
    line->n_used = fammm_group_by_level(term, line->n, tally, line->used, line->start, line->rows);
    for (size_t place = 0; place < line->n; place++) {
        const size_t i = line->rows[place];
        line->time[place] = term->time[i];
        for (size_t j = 0; j < line->m; j++)
            line->x[place + j * line->n] = term->z[i] * x[i + j * line->n];
    }
}

/* Add what the rows of level b give to those of level a. */
FAMMM_VECTORISED static void add_levels(const timeline *line, size_t a, size_t b, double weight)
{
    const size_t first = line->start[a], height = line->start[a + 1] - first;
    const size_t step = height < PIECE ? PIECE / height : 1, last = line->start[b + 1];
    for (size_t j = line->start[b]; weight != 0.0 && j < last; j += step) {
        const size_t width = last - j < step ? last - j : step;
        for (size_t c = 0; c < width; c++)
#pragma omp simd
            for (size_t i = 0; i < height; i++)
                line->entries[i + c * height] =
                    (line->time[first + i] - line->time[j + c]) * line->per_unit;
        fammm_kernel_at_gaps(line->kernel, height * width, line->entries, line->entries);
        fammm_gemm(false, false, height, line->m, width, weight, line->entries, height, line->x + j,
                   line->n, 1.0, line->y + first, line->n);
    }
}

/* Add what the rows within each of the levels from `a` give to one another, for as many levels of
 * few rows as fit in a piece; give the next level. */
static size_t add_small_levels(const timeline *line, size_t a)
{
    int32_t left[PIECE], right[PIECE];
    const size_t first = line->start[a];
    size_t count = 0;
    for (; a < line->n_used && line->start[a + 1] - line->start[a] <= FEW_ROWS &&
           count + (size_t)FEW_ROWS * FEW_ROWS <= PIECE;
         a++)
        for (size_t i = line->start[a] + 1; i < line->start[a + 1]; i++)
            for (size_t j = line->start[a]; j < i; j++, count++) {
                left[count] = (int32_t)i;
                right[count] = (int32_t)j;
                line->entries[count] = (line->time[i] - line->time[j]) * line->per_unit;
            }
    fammm_kernel_at_gaps(line->kernel, count, line->entries, line->entries);
    for (size_t c = 0; c < line->m; c++) {
        const double *x = line->x + c * line->n;
        double *y = line->y + c * line->n;
        fammm_axpy(line->start[a] - first, fammm_kernel_at_gap(line->kernel, 0.0), x + first,
                   y + first);
        for (size_t p = 0; p < count; p++) {
            y[left[p]] += line->entries[p] * x[right[p]];
            y[right[p]] += line->entries[p] * x[left[p]];
        }
    }
    return a;
}

static void add_own_levels(const timeline *line)
{
    for (size_t a = 0; a < line->n_used;) {
        if (line->start[a + 1] - line->start[a] <= FEW_ROWS) {
            a = add_small_levels(line, a);
        } else {
            add_levels(line, a, a, 1.0);
            a++;
        }
    }
}

static fammm_status add_all_levels(const timeline *line, const fammm_matrix *matrix,
                                   fammm_error *err)
{
    fammm_matrix *k = nullptr;
    FAMMM_TRY(fammm_matrix_restrict(matrix, line->n_used, line->used, &k, err));
    const fammm_sparse *sparse = fammm_matrix_sparse(k);
    for (size_t a = 0; a < line->n_used; a++) {
        if (sparse)
            for (int64_t e = sparse->start[a]; e < sparse->start[a + 1]; e++)
                add_levels(line, a, sparse->index[e], sparse->value[e]);
        else
            for (size_t b = 0; b < line->n_used; b++)
                add_levels(line, a, b, fammm_matrix_dense(k)[b + a * line->n_used]);
    }
    fammm_matrix_free(k);
    return FAMMM_OK;
}

fammm_status fammm_multiply_over_times(const fammm_term *term, const fammm_kernel *kernel, size_t n,
                                       size_t m, const double *x, double *y, fammm_error *err)
{
    fammm_arena arena = {};
    timeline line = {.kernel = kernel, .n = n, .m = m, .per_unit = 1.0 / term->time_unit};
    int32_t *tally = FAMMM_NEW(&arena, int32_t, term->n_levels);
    line.used = FAMMM_NEW(&arena, int32_t, term->n_levels);
    line.start = FAMMM_NEW(&arena, size_t, term->n_levels + 1);
    line.rows = FAMMM_NEW(&arena, int32_t, n);
    line.time = FAMMM_NEW(&arena, double, n);
    line.x = FAMMM_NEW(&arena, double, (n * m));
    line.y = FAMMM_NEW(&arena, double, (n * m));
    line.entries = FAMMM_NEW(&arena, double, n > PIECE ? n : PIECE);
    fammm_status status = arena.failed ? fammm_no_memory(err, "a term over times") : FAMMM_OK;
    if (status == FAMMM_OK) {
        sort_rows(term, x, tally, &line);
        if (term->matrix)
            status = add_all_levels(&line, term->matrix, err);
        else
            add_own_levels(&line);
    }
    for (size_t j = 0; status == FAMMM_OK && j < m; j++)
        for (size_t i = 0; i < n; i++)
            y[line.rows[i] + j * n] = term->z[line.rows[i]] * line.y[i + j * n];
    fammm_arena_release(&arena);
    return status;
}
