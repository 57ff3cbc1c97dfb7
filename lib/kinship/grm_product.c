#include "kinship/grm_product.h"

#include "core/sizes.h"
#include "linalg/dense.h"

#include <math.h>

enum {
    LONGEST_SUM = 256 /* longer ones lose too much where BLAS adds in order */
};

static size_t padded(size_t samples)
{
    return (samples + FAMMM_EXPANDED - 1) / FAMMM_EXPANDED * FAMMM_EXPANDED;
}

size_t fammm_product_scratch(size_t side)
{
    return side * side + 2 * padded(side) * LONGEST_SUM;
}

FAMMM_INLINE void standardise_dosages(const fammm_marker *m, size_t first, size_t samples, float *z)
{
    const double *dosage = m->variant->dosage + first;
    for (size_t i = 0; i < samples; i++)
        z[i] = (float)((dosage[i] - m->mean) * m->scale);
    for (size_t i = 0; m->has_holes && i < samples; i++)
        z[i] = isnan(z[i]) ? 0.0F : z[i];
}

FAMMM_VECTORISED static void standardise(size_t count, const fammm_marker *markers, size_t first,
                                         size_t samples, float *z, size_t ld)
{
    for (const fammm_marker *m = markers; m < markers + count; m++, z += ld) {
        if (!m->variant->packed)
            standardise_dosages(m, first, samples, z);
        for (size_t i = 0; m->variant->packed && i < samples; i += FAMMM_EXPANDED)
            fammm_marker_expand(m, first + i, first + samples, z + i);
    }
}

FAMMM_VECTORISED static void add_product(size_t count, const float *product, double *sum)
{
#pragma omp simd
    for (size_t k = 0; k < count; k++)
        sum[k] += product[k];
}

void fammm_product_add(size_t count, const fammm_marker *markers, const fammm_grm_tile *tile,
                       float *scratch)
{
    const size_t ld = padded(fammm_most(tile->rows, tile->columns)), room = ld * LONGEST_SUM;
    float *by_row = scratch, *by_column = tile->row == tile->column ? by_row : by_row + room;
    float *product = scratch + 2 * room;
    for (size_t k = 0; k < count; k += LONGEST_SUM) {
        const size_t terms = fammm_least(LONGEST_SUM, count - k);
        standardise(terms, markers + k, tile->row, tile->rows, by_row, ld);
        if (by_column != by_row)
            standardise(terms, markers + k, tile->column, tile->columns, by_column, ld);
        fammm_single_products(tile->rows, tile->columns, terms, by_row, by_column, ld, product);
        add_product(tile->rows * tile->columns, product, tile->sum);
    }
}
