/* A tile is a small dense piece of V, described term by term so that any kernel can be laid on it.
 *
 * It has one lane, and then its matrices are column-major; or FAMMM_LANES independent matrices of
 * one order, stored as packed lower triangles with the lanes of each entry side by side. */
#ifndef FAMMM_GLS_BLOCKS_TILE_H
#define FAMMM_GLS_BLOCKS_TILE_H

#include "core/simd.h"
#include "core/workspace.h"
#include "gls/blocks/pool.h"
#include "model/cov.h"

static constexpr int FAMMM_LANES = 8;
static constexpr int FAMMM_LARGEST_TILE = UINT16_MAX;

typedef struct fammm_tile_pair {
    uint16_t i, j; /* i >= j */
} fammm_tile_pair;

/* One term in a tile: the pairs of rows that covary. Arrays of numbers have a value per lane. */
typedef struct fammm_sheet {
    size_t count;
    const fammm_tile_pair *pairs;
    const double *weight; /* K, times z_i z_j in a term of width 1 */
    union {
        const double *gap;   /* over times: for each pair */
        const int32_t *cell; /* a factor's columns: each pair's place in Sigma */
        const double *z;     /* wider terms: for each row and column */
    };
} fammm_sheet;

typedef struct fammm_tile {
    size_t order, lanes;
    fammm_sheet *sheets; /* one for each term */
} fammm_tile;

/* Where entry (i, j) of the lower triangle starts. */
FAMMM_INLINE size_t fammm_tile_place(size_t order, size_t lanes, size_t i, size_t j)
{
    return lanes == 1 ? i + j * order : (i * (i + 1) / 2 + j) * lanes;
}

/* The numbers in one of its matrices. */
static inline size_t fammm_tile_length(size_t order, size_t lanes)
{
    return lanes == 1 ? order * order : fammm_tile_place(order, lanes, order, 0);
}

/* Building (tile_build.c). */

typedef struct fammm_tiler fammm_tiler;

/* For tiles of up to `order` rows in one lane, or `lane_order` in several, kept in `pool`. */
FAMMM_NODISCARD fammm_status fammm_tiler_new(const fammm_cov *cov, size_t order, size_t lane_order,
                                             fammm_pool *pool, fammm_tiler **out, fammm_error *err);
void fammm_tiler_free(fammm_tiler *tiler);
/* Describe a term in a tile whose row i has, in lane l, the level, column and time of the data's
 * row `rows[i * lanes + l]`. It has that row's z too, unless `z` (one lane) gives another. Arrays
 * equal to those of `twin`, a tile of the same shape or NULL, are shared. False without memory. */
bool fammm_tiler_describe(fammm_tiler *tiler, size_t term, const int32_t *rows, const double *z,
                          const fammm_tile *twin, fammm_tile *tile);

/* Using (tile.c). */

/* Add the kernel's matrix to the lower triangle of `a`. */
void fammm_tile_add(const fammm_tile *tile, const fammm_cov *cov, const fammm_kernel *kernel,
                    double *a);
/* The lower triangle of V + diag(diagonal), from a kernel for each term. The first `n_rows` of
 * `rows` index the diagonal, which may be NULL. */
void fammm_tile_assemble(const fammm_tile *tile, const fammm_cov *cov, const fammm_kernel *kernels,
                         size_t n_rows, const int32_t *rows, const double *diagonal, double *a);

/* Running sums for tr(W A_k). As A is linear in Sigma, one moment matrix serves all of a term's
 * kernels: tr(W A) = <Sigma, sum_ij W_ij K_ij z_i z_j'>. Terms over times add to `out` directly. */
typedef struct fammm_trace_sums {
    const fammm_cov *cov;
    size_t count;
    const fammm_kernel *kernels;
    double **moments; /* for each term, q by q; NULL if none of the kernels is that term's */
    double *out;
} fammm_trace_sums;

/* W's lower triangle is on the tile. */
void fammm_trace_tile(const fammm_trace_sums *sums, const fammm_tile *tile, const double *w);
/* W is diagonal on these rows of the data, and the term has no matrix. */
void fammm_trace_rows(const fammm_trace_sums *sums, size_t term, size_t n, const int32_t *rows,
                      const double *w);

/* Running sums for tr(W A_k W A_l), one tile at a time (products.c). */
typedef struct fammm_product_sums {
    size_t count;
    const fammm_kernel *kernels;
    double *out;
    /* The tile in hand. */
    size_t order, lanes, taken;
    const double *w;
    size_t *index; /* room for `count` */
    double *a;     /* zero before each kernel is laid on it */
    double *product, *halves, *gram;
    fammm_workspace memory; /* behind those four */
} fammm_product_sums;

/* Start on a tile; in one lane, W needs both triangles. False without memory. */
bool fammm_products_begin(fammm_product_sums *sums, size_t order, size_t lanes, const double *w);
/* The lower triangle of sums->a holds kernel k. */
void fammm_products_take(fammm_product_sums *sums, size_t k);
/* Add `sign` times the traces to the lower triangle of `out`; kernels were taken in order. */
void fammm_products_end(fammm_product_sums *sums, double sign);

#endif
