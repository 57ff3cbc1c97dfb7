#include "kinship/grm_product.h"

#include "core/sizes.h"
#include "linalg/dense.h"

#include <math.h>

/* Where BLAS adds in order, a longer sum of the few values of hard calls loses too much. */
enum {
    SHORT_SUM = 256
};

/* Columns a power of two apart would share their places in the cache. */
static size_t padded(size_t samples)
{
    return ((samples + FAMMM_EXPANDED - 1) / FAMMM_EXPANDED | 1) * FAMMM_EXPANDED;
}

FAMMM_VECTORISED static void standardise(const fammm_marker *m, size_t n, float *z)
{
    const double *dosage = m->variant->dosage;
    if (m->variant->packed) {
        for (size_t i = 0; i < n; i += FAMMM_EXPANDED)
            fammm_marker_expand(m, i, n, z + i);
        return;
    }
    for (size_t i = 0; i < n; i++)
        z[i] = (float)((dosage[i] - m->mean) * m->scale);
    for (size_t i = 0; m->has_holes && i < n; i++)
        z[i] = isnan(z[i]) ? 0.0F : z[i];
}

bool fammm_standardised_add(fammm_standardised *markers, const fammm_marker *marker, size_t most)
{
    const size_t ld = padded(markers->n);
    if (!fammm_reserve(&markers->z, &markers->capacity, most * ld, sizeof *markers->z))
        return false;
    markers->has_calls |= marker->variant->packed != NULL;
    standardise(marker, markers->n, markers->z + markers->count++ * ld);
    return true;
}

FAMMM_VECTORISED static void add_product(const float *product, const fammm_grm_tile *tile)
{
    const size_t rows = tile->rows;
    for (size_t j = 0; j < tile->columns; j++, product += rows) {
        double *sum = tile->sum + j * tile->ld;
#pragma omp simd
        for (size_t i = tile->row == tile->column ? j : 0; i < rows; i++)
            sum[i] += product[i];
    }
}

void fammm_product_add(const fammm_standardised *markers, const fammm_grm_tile *tile,
                       float *scratch)
{
    const size_t ld = padded(markers->n);
    const size_t step = markers->has_calls ? SHORT_SUM : markers->count;
    for (size_t k = 0; k < markers->count; k += step) {
        const float *z = markers->z + k * ld;
        fammm_single_products(tile->rows, tile->columns, fammm_least(step, markers->count - k),
                              z + tile->row, z + tile->column, ld, scratch);
        add_product(scratch, tile);
    }
}
