/* Tiny components, one to a vector lane: a call for each would cost more than its arithmetic. */
#include "gls/blocks/blocks.h"

#include "linalg/dense.h"

enum {
    LANES = FAMMM_LANES,
    /* Columns solved in one pass over the batches: few enough streams to be prefetched. */
    COLUMNS = 6
};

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

FAMMM_VECTORISED bool fammm_batch_invert(size_t order, double *a, fammm_log_product *determinant)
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

FAMMM_INLINE void multiply(size_t n, const int32_t *rows, const double *w, const double *x,
                           double *out)
{
    double in[FAMMM_LARGEST_BATCHED][LANES], sums[FAMMM_LARGEST_BATCHED][LANES];
    for (size_t i = 0; i < n; i++, w += LANES) {
        double own[LANES], sum[LANES] = {0};
        for (size_t l = 0; l < LANES; l++)
            in[i][l] = own[l] = x[rows[i * LANES + l]];
        for (size_t j = 0; j < i; j++, w += LANES)
#pragma omp simd
            for (size_t l = 0; l < LANES; l++) {
                sum[l] += w[l] * in[j][l];
                sums[j][l] += w[l] * own[l];
            }
#pragma omp simd
        for (size_t l = 0; l < LANES; l++)
            sums[i][l] = sum[l] + w[l] * own[l];
    }
    for (size_t i = 0; i < n; i++)
        for (size_t l = 0; l < LANES; l++)
            out[rows[i * LANES + l]] = sums[i][l];
}

FAMMM_VECTORISED void fammm_batches_solve(const fammm_blocks_plan *plan, const double *values,
                                          size_t m, const double *x, double *out)
{
    const size_t n = plan->base.size;
    for (size_t first = 0; first < m; first += COLUMNS)
        for (const fammm_batch *batch = plan->batches; batch < plan->batches + plan->n_batches;
             batch++)
            for (size_t j = first; j < m && j < first + COLUMNS; j++)
                multiply(batch->tile.order, batch->rows, values + batch->offset, x + j * n,
                         out + j * n);
}
