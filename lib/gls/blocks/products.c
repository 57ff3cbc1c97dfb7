/* tr(W A_k W A_l) on a tile. Split P_k = W A_k into its symmetric and antisymmetric halves, S_k and
 * T_k; then tr(P_k P_l) = <S_k, S_l> - <T_k, T_l>, which is two Gram matrices. */
#include "gls/blocks/tile.h"

#include "linalg/dense.h"

bool fammm_products_begin(fammm_product_sums *sums, size_t order, size_t lanes, const double *w)
{
    const size_t square = order * order * lanes, length = fammm_tile_length(order, lanes);
    const size_t needed = length + (sums->count + 1) * square + sums->count * sums->count;
    if (fammm_workspace_fit(&sums->memory, needed, nullptr) != FAMMM_OK)
        return false;
    sums->order = order;
    sums->lanes = lanes;
    sums->taken = 0;
    sums->w = w;
    sums->a = memset(sums->memory.values, 0, length * sizeof *sums->a);
    sums->product = sums->a + length;
    sums->halves = sums->product + square;
    sums->gram = sums->halves + sums->count * square;
    return true;
}

/* Column j of the product gains W's column i times `entry`. */
FAMMM_INLINE void add_column(const fammm_product_sums *sums, size_t lanes, size_t i, size_t j,
                             const double *entry)
{
    const size_t n = sums->order;
    double *column = sums->product + j * n * lanes;
    if (lanes == 1) {
        const double *w = sums->w + i * n, times = entry[0];
#pragma omp simd
        for (size_t r = 0; r < n; r++)
            column[r] += times * w[r];
        return;
    }
    for (size_t r = 0; r < n; r++) {
        const double *w = sums->w + fammm_tile_place(n, lanes, r > i ? r : i, r > i ? i : r);
#pragma omp simd
        for (size_t l = 0; l < lanes; l++)
            column[r * lanes + l] += entry[l] * w[l];
    }
}

FAMMM_INLINE void multiply_sparse(const fammm_product_sums *sums, size_t lanes)
{
    const size_t n = sums->order;
    memset(sums->product, 0, n * n * lanes * sizeof *sums->product);
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++) {
            const double *entry = sums->a + fammm_tile_place(n, lanes, i, j);
            double size = 0.0;
#pragma omp simd reduction(+ : size)
            for (size_t l = 0; l < lanes; l++)
                size += fabs(entry[l]);
            if (size == 0.0)
                continue;
            add_column(sums, lanes, i, j, entry);
            if (i != j)
                add_column(sums, lanes, j, i, entry);
        }
}

/* The symmetric half, diagonal first, and then the antisymmetric one; scaled so that plain inner
 * products count each entry off the diagonal twice. */
FAMMM_INLINE void split(size_t n, size_t lanes, const double *p, double *out)
{
    double *symmetric = out + n * lanes, *antisymmetric = out + n * (n + 1) / 2 * lanes;
    for (size_t j = 0; j < n; j++) {
        memcpy(out + j * lanes, p + (j + j * n) * lanes, lanes * sizeof *out);
        for (size_t i = j + 1; i < n; i++, symmetric += lanes, antisymmetric += lanes)
#pragma omp simd
            for (size_t l = 0; l < lanes; l++) {
                const double below = p[(i + j * n) * lanes + l], above = p[(j + i * n) * lanes + l];
                symmetric[l] = M_SQRT1_2 * (below + above);
                antisymmetric[l] = M_SQRT1_2 * (below - above);
            }
    }
}

FAMMM_INLINE bool suits_gemm(size_t n, const double *a)
{
    size_t count = 0;
    for (size_t e = 0; n > 8 && e < n * n; e++)
        count += a[e] != 0.0;
    return count > n + n * n / 16;
}

FAMMM_VECTORISED void fammm_products_take(fammm_product_sums *sums, size_t k)
{
    const size_t n = sums->order;
    double *halves = sums->halves + sums->taken * n * n * sums->lanes;
    sums->index[sums->taken++] = k;
    if (sums->lanes > 1) {
        multiply_sparse(sums, FAMMM_LANES);
        split(n, FAMMM_LANES, sums->product, halves);
    } else {
        if (suits_gemm(n, sums->a)) {
            fammm_mirror(n, sums->a, n);
            fammm_gemm(false, false, n, n, n, 1.0, sums->w, n, sums->a, n, 0.0, sums->product, n);
        } else {
            multiply_sparse(sums, 1);
        }
        split(n, 1, sums->product, halves);
    }
    memset(sums->a, 0, fammm_tile_length(n, sums->lanes) * sizeof *sums->a);
}

void fammm_products_end(fammm_product_sums *sums, double sign)
{
    const size_t n = sums->order, m = sums->taken;
    const size_t square = n * n * sums->lanes, half = n * (n + 1) / 2 * sums->lanes;
    fammm_syrk(true, m, half, sign, sums->halves, square, 0.0, sums->gram, m);
    fammm_syrk(true, m, square - half, -sign, sums->halves + half, square, 1.0, sums->gram, m);
    for (size_t l = 0; l < m; l++)
        for (size_t k = l; k < m; k++)
            sums->out[sums->index[k] + sums->index[l] * sums->count] += sums->gram[k + l * m];
}
