/* Tiny components, one to a vector lane: a call for each would cost more than its arithmetic. */
#include "gls/blocks/blocks.h"

#include "linalg/dense.h"

static constexpr int LANES = FAMMM_LANES;
/* Columns solved in one pass over the batches: few enough streams to be prefetched. */
static constexpr int COLUMNS = 5;
/* Components of one size are scattered, so in long columns their rows are fetched early. */
static constexpr int CACHED_ROWS = 1 << 16;
static constexpr int AHEAD = 2;

FAMMM_INLINE size_t place(size_t i, size_t j)
{
    return i >= j ? fammm_tile_place(0, LANES, i, j) : fammm_tile_place(0, LANES, j, i);
}

/* One step of the sweep operator, whose pivots are those of a Cholesky factorisation. */
FAMMM_INLINE void sweep(size_t n, size_t k, double *a)
{
    double column[FAMMM_LARGEST_BATCHED][LANES], reciprocal[LANES];
    for (size_t i = 0; i < n; i++)
        memcpy(column[i], a + place(i, k), sizeof column[i]);
#pragma omp simd
    for (size_t l = 0; l < LANES; l++)
        reciprocal[l] = 1.0 / a[place(k, k) + l];
    for (size_t i = 0; i < n; i++) {
        double scaled[LANES], *row = a + place(i, 0);
        if (i == k)
            continue;
#pragma omp simd
        for (size_t l = 0; l < LANES; l++)
            scaled[l] = column[i][l] * reciprocal[l];
        for (size_t j = 0; j <= i; j++)
#pragma omp simd
            for (size_t l = 0; l < LANES; l++)
                row[j * LANES + l] -= scaled[l] * column[j][l];
        memcpy(a + place(i, k), scaled, sizeof scaled);
    }
#pragma omp simd
    for (size_t l = 0; l < LANES; l++)
        a[place(k, k) + l] = -reciprocal[l];
}

FAMMM_VECTORISED bool fammm_lane_batch_invert(size_t order, double *a,
                                              fammm_log_product *determinant)
{
    double least[FAMMM_LARGEST_BATCHED][LANES];
    for (size_t k = 0; k < order; k++)
#pragma omp simd
        for (size_t l = 0; l < LANES; l++)
            least[k][l] = FAMMM_SMALLEST_PIVOT * fabs(a[place(k, k) + l]);
    for (size_t k = 0; k < order; k++) {
        const double *pivot = a + place(k, k);
        double product = 1.0;
        int good = 0;
        for (size_t l = 0; l < LANES; l++)
            good += pivot[l] > least[k][l];
        if (good < LANES)
            return false;
#pragma omp simd reduction(* : product)
        for (size_t l = 0; l < LANES; l++)
            product *= pivot[l];
        if (product > 1e-100 && product < 1e100)
            fammm_log_product_times(determinant, product);
        else
            for (size_t l = 0; l < LANES; l++)
                fammm_log_product_times(determinant, pivot[l]);
        sweep(order, k, a);
    }
    for (size_t e = 0; e < fammm_tile_length(order, LANES); e++)
        a[e] = -a[e];
    return true;
}

/* Four of the lanes, for `width` columns that lie `ld` apart. */
FAMMM_INLINE void multiply(size_t n, size_t width, const int32_t *rows, const double *w, size_t ld,
                           const double *x, double *out)
{
    fammm_quad in[FAMMM_LARGEST_BATCHED][COLUMNS];
    for (size_t i = 0; i < n; i++) {
        const int32_t *at = rows + i * LANES;
#pragma GCC unroll 8
        for (size_t c = 0; c < width; c++) {
            const double *column = x + c * ld;
            in[i][c] = (fammm_quad){column[at[0]], column[at[1]], column[at[2]], column[at[3]]};
        }
    }
    for (size_t i = 0; i < n; i++) {
        fammm_quad sums[COLUMNS] = {};
        const double *entry = w + place(i, 0);
        for (size_t j = 0; j < n; entry += j < i ? LANES : (j + 1) * LANES, j++)
#pragma GCC unroll 8
            for (size_t c = 0; c < width; c++)
                sums[c] += FAMMM_READ_QUAD(entry) * in[j][c];
        const int32_t *at = rows + i * LANES;
#pragma GCC unroll 8
        for (size_t c = 0; c < width; c++)
#pragma GCC unroll 4
            for (size_t l = 0; l < 4; l++)
                out[at[l] + c * ld] = sums[c][l];
    }
}

FAMMM_INLINE void multiply_all(const fammm_blocks_plan *plan, const double *values, size_t width,
                               const double *x, double *out)
{
    const size_t ld = plan->base.size;
    for (size_t b = 0; b < plan->n_batches; b++) {
        const fammm_lane_batch *batch = &plan->batches[b];
        if (ld > CACHED_ROWS && b + AHEAD < plan->n_batches)
            for (size_t c = 0; c < width; c++)
                for (size_t l = 0; l < LANES; l++) {
                    __builtin_prefetch(x + batch[AHEAD].rows[l] + c * ld);
                    __builtin_prefetch(out + batch[AHEAD].rows[l] + c * ld, 1);
                }
        for (size_t l = 0; l < LANES; l += 4)
            multiply(batch->tile.order, width, batch->rows + l, values + batch->offset + l, ld, x,
                     out);
    }
}

FAMMM_VECTORISED void fammm_lane_batches_solve(const fammm_blocks_plan *plan, const double *values,
                                               size_t m, const double *x, double *out)
{
    for (size_t done = 0, width = 0; done < m; done += width) {
        const size_t left = m - done, offset = done * plan->base.size;
        width = left >= COLUMNS && left != COLUMNS + 1 ? COLUMNS : left >= 3 ? 3 : left;
        if (width == COLUMNS)
            multiply_all(plan, values, COLUMNS, x + offset, out + offset);
        else if (width == 3)
            multiply_all(plan, values, 3, x + offset, out + offset);
        else if (width == 2)
            multiply_all(plan, values, 2, x + offset, out + offset);
        else
            multiply_all(plan, values, 1, x + offset, out + offset);
    }
}
