/* Triangular solves on a panel. Most supernodes of a pedigree are a column or two, where a BLAS
 * call costs more than the arithmetic, so those run as loops across the panel's width. */
#include "linalg/supernodal.h"

#include "core/simd.h"
#include "linalg/dense.h"

#include <string.h>

static bool suits_blas(const fammm_supernode *node)
{
    return node->width >= 16 && node->width * node->height >= 2048;
}

FAMMM_INLINE void forward_by_loops(const fammm_supernode *node, const double *l, size_t w,
                                   double *panel)
{
    const int64_t *rows = node->rows_below - node->width;
    for (size_t j = 0; j < node->width; j++, l += node->height) {
        double x[FAMMM_WIDE_PANEL], *own = panel + (node->first + j) * w;
        const double reciprocal = 1.0 / l[j];
#pragma omp simd
        for (size_t c = 0; c < w; c++)
            x[c] = own[c] *= reciprocal;
        for (size_t i = j + 1; i < node->height; i++) {
            double *target = panel + rows[i] * w;
            const double weight = l[i];
#pragma omp simd
            for (size_t c = 0; c < w; c++)
                target[c] -= weight * x[c];
        }
    }
}

FAMMM_INLINE void backward_by_loops(const fammm_supernode *node, const double *l, size_t w,
                                    double *panel)
{
    const int64_t *rows = node->rows_below - node->width;
    for (size_t j = node->width; j-- > 0;) {
        const double *column = l + j * node->height;
        double sum[FAMMM_WIDE_PANEL], *own = panel + (node->first + j) * w;
        memcpy(sum, own, w * sizeof *sum);
        for (size_t i = j + 1; i < node->height; i++) {
            const double *source = panel + rows[i] * w;
#pragma omp simd
            for (size_t c = 0; c < w; c++)
                sum[c] -= column[i] * source[c];
        }
        const double reciprocal = 1.0 / column[j];
#pragma omp simd
        for (size_t c = 0; c < w; c++)
            own[c] = sum[c] * reciprocal;
    }
}

/* To the BLAS the panel is the transpose, w by n. */
static void forward_by_blas(const fammm_supernode *node, const double *l, size_t w, double *panel,
                            double *work)
{
    double *own = panel + node->first * w;
    fammm_divide_by_lower(true, w, node->width, l, node->height, own, w);
    fammm_gemm(false, true, w, node->below, node->width, 1.0, own, w, l + node->width, node->height,
               0.0, work, w);
    for (size_t i = 0; i < node->below; i++)
        for (size_t c = 0; c < w; c++)
            panel[node->rows_below[i] * w + c] -= work[i * w + c];
}

static void backward_by_blas(const fammm_supernode *node, const double *l, size_t w, double *panel,
                             double *work)
{
    double *own = panel + node->first * w;
    for (size_t i = 0; i < node->below; i++)
        memcpy(work + i * w, panel + node->rows_below[i] * w, w * sizeof *work);
    fammm_gemm(false, false, w, node->width, node->below, -1.0, work, w, l + node->width,
               node->height, 1.0, own, w);
    fammm_divide_by_lower(false, w, node->width, l, node->height, own, w);
}

FAMMM_INLINE void solve_panel(fammm_supernodal *factor, size_t w)
{
    const fammm_analysis *analysis = factor->analysis;
    for (size_t s = 0; s < analysis->n_supernodes; s++) {
        const fammm_supernode node = fammm_supernode_at(analysis, s);
        if (suits_blas(&node))
            forward_by_blas(&node, factor->l + node.offset, w, factor->panel, factor->work);
        else
            forward_by_loops(&node, factor->l + node.offset, w, factor->panel);
    }
    for (size_t s = analysis->n_supernodes; s-- > 0;) {
        const fammm_supernode node = fammm_supernode_at(analysis, s);
        if (suits_blas(&node))
            backward_by_blas(&node, factor->l + node.offset, w, factor->panel, factor->work);
        else
            backward_by_loops(&node, factor->l + node.offset, w, factor->panel);
    }
}

FAMMM_VECTORISED static void solve_either_width(fammm_supernodal *factor, size_t width)
{
    if (width == FAMMM_NARROW_PANEL)
        solve_panel(factor, FAMMM_NARROW_PANEL);
    else
        solve_panel(factor, FAMMM_WIDE_PANEL);
}

void fammm_supernodal_solve(fammm_supernodal *factor, size_t width)
{
    solve_either_width(factor, width);
}
