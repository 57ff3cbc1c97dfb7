#include "kinship/grm_product.h"

#include "core/sizes.h"
#include "linalg/single.h"

#include <math.h>

/* Where BLAS adds in order, a longer sum of the few values of hard calls loses too much. */
static constexpr int SHORT_SUM = 256;

/* Columns a power of two apart would share their places in the cache. */
size_t fammm_standardised_stride(size_t n)
{
    return ((n + FAMMM_EXPANDED - 1) / FAMMM_EXPANDED | 1) * FAMMM_EXPANDED;
}

FAMMM_VECTORISED static void standardise(const fammm_marker *m, const double *dosage, size_t n,
                                         float *z)
{
    if (!dosage) {
        for (size_t i = 0; i < n; i += FAMMM_EXPANDED)
            fammm_marker_expand(m, i, n, z + i);
        return;
    }
    for (size_t i = 0; i < n; i++)
        z[i] = (float)((dosage[i] - m->mean) * m->scale);
    for (size_t i = 0; m->has_holes && i < n; i++)
        z[i] = isnan(z[i]) ? 0.0F : z[i];
}

void fammm_standardised_add(fammm_standardised *markers, const fammm_marker *marker,
                            const double *dosage)
{
    const size_t ld = fammm_standardised_stride(markers->n);
    markers->has_calls |= !dosage;
    standardise(marker, dosage, markers->n, markers->z + markers->count++ * ld);
}

/* Clearing the product while it is in the cache saves the BLAS a pass. */
FAMMM_VECTORISED static void move_product(float *product, const fammm_grm_tile *tile)
{
    for (size_t j = 0; j < tile->columns; j++, product += tile->rows) {
        float *sum = fammm_tile_recent(tile, j);
        const size_t height = fammm_tile_height(tile, j);
#pragma omp simd
        for (size_t i = 0; i < height; i++)
            sum[i] += product[i];
        memset(product, 0, height * sizeof *product);
    }
}

size_t fammm_product_bytes(size_t side, size_t capacity)
{
    return (side * side + fammm_single_work(side, capacity)) * sizeof(float);
}

fammm_product_room fammm_product_start(fammm_arena *arena, size_t side, size_t capacity)
{
    return (fammm_product_room){FAMMM_NEW(arena, float, (side * side)),
                                FAMMM_NEW(arena, float, fammm_single_work(side, capacity))};
}

void fammm_product_add(const fammm_standardised *markers, const fammm_grm_tile *tile,
                       fammm_product_room scratch)
{
    const size_t ld = fammm_standardised_stride(markers->n);
    const size_t step = markers->has_calls ? SHORT_SUM : markers->count;
    for (size_t k = 0; k < markers->count; k += step) {
        const float *z = markers->z + k * ld;
        fammm_single_products(tile->rows, tile->columns, fammm_least(step, markers->count - k),
                              z + tile->row, z + tile->column, ld, scratch.product, scratch.work);
        move_product(scratch.product, tile);
    }
}
