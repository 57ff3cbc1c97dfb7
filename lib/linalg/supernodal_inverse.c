/* The selected inverse: the entries of Z = (L L')^-1 on the pattern of L, by Takahashi's equations.
 * From the last supernode back, with J its columns, I the rows below them and Y = L_IJ L_JJ^-1,
 *
 *     Z_IJ = -Z_II Y,        Z_JJ = (L_JJ L_JJ')^-1 - Y' Z_IJ.
 *
 * The rows I are a clique of L's pattern, so Z_II lies in supernodes that are already done. */
#include "linalg/supernodal.h"

#include "core/simd.h"
#include "linalg/blas.h"
#include "linalg/dense.h"

#include <string.h>

/* Up to this width, each column of Z_II is used as it is found, and never stored. */
static constexpr int NARROW = 4;

/* The rows below `node`, from `from` on, start with columns of one later supernode. Find all their
 * places among its rows, and return how far its columns reach. */
static size_t find_places(const fammm_supernode *node, size_t from, const fammm_supernode *later,
                          int64_t *places)
{
    size_t end = from, place = 0;
    for (; end < node->below && (size_t)node->rows_below[end] < later->first + later->width; end++)
        places[end] = node->rows_below[end] - (int64_t)later->first;
    for (size_t i = end; i < node->below; i++, place++) {
        place = fammm_seek_row(later->rows_below, place, later->below, node->rows_below[i]);
        places[i] = (int64_t)(later->width + place);
    }
    return end;
}

/* out -= S y, for the part of a symmetric S that is column c from the diagonal down. */
FAMMM_INLINE void subtract_column(size_t c, size_t m, const double *column, const double *y,
                                  double *out)
{
    double sum = column[c] * y[c];
#pragma omp simd reduction(+ : sum)
    for (size_t i = c + 1; i < m; i++) {
        sum += column[i] * y[i];
        out[i] -= column[i] * y[c];
    }
    out[c] -= sum;
}

/* Z_IJ = -Z_II Y */
FAMMM_VECTORISED static void fill_below(fammm_supernodal *factor, const fammm_supernode *node,
                                        const double *y, double *gathered)
{
    const fammm_analysis *analysis = factor->analysis;
    const size_t m = node->below;
    const bool narrow = node->width <= NARROW;
    const int64_t *places = factor->places;
    double *out = factor->z + node->offset + node->width;
    for (size_t j = 0; narrow && j < node->width; j++)
        memset(out + j * node->height, 0, m * sizeof *out);
    for (size_t c = 0; c < m;) {
        const fammm_supernode later =
            fammm_supernode_at(analysis, analysis->owner[node->rows_below[c]]);
        for (const size_t end = find_places(node, c, &later, factor->places); c < end; c++) {
            const double *source = factor->z + later.offset + places[c] * later.height;
            double *column = narrow ? gathered : gathered + c * m;
            for (size_t i = c; i < m; i++)
                column[i] = source[places[i]];
            for (size_t j = 0; narrow && j < node->width; j++)
                subtract_column(c, m, column, y + j * m, out + j * node->height);
        }
    }
    if (narrow || m == 0)
        return;
    const bool locked = fammm_blas_enter();
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, (int)m, (int)node->width, -1.0, gathered,
                (int)m, y, (int)m, 0.0, out, (int)node->height);
    fammm_blas_leave(locked);
}

static void invert_supernode(fammm_supernodal *factor, const fammm_supernode *node)
{
    const size_t m = node->below, width = node->width, height = node->height;
    const double *l = factor->l + node->offset;
    double *z = factor->z + node->offset, *y = factor->work;
    for (size_t j = 0; j < width; j++) {
        memcpy(z + j * height, l + j * height, width * sizeof *z);
        memcpy(y + j * m, l + width + j * height, m * sizeof *y);
    }
    fammm_divide_by_lower(false, m, width, l, height, y, m);
    fill_below(factor, node, y, y + m * width);
    fammm_cholesky_invert(width, z, height);
    fammm_gemm(true, false, width, width, m, -1.0, y, m, z + width, height, 1.0, z, height);
}

static void pick_slots(fammm_supernodal *factor, const fammm_supernode *node)
{
    const fammm_analysis *analysis = factor->analysis;
    const int64_t *rows = node->rows_below - node->width;
    for (size_t j = 0; j < node->width; j++) {
        const double *column = factor->z + node->offset + j * node->height;
        const int64_t *start = analysis->start + node->first + j;
        size_t place = j;
        for (int64_t k = start[0]; k < start[1]; k++, place++) {
            place = fammm_seek_row(rows, place, node->height, analysis->index[k]);
            factor->inverse[k] = column[place];
        }
    }
}

void fammm_supernodal_invert(fammm_supernodal *factor)
{
    for (size_t s = factor->analysis->n_supernodes; !factor->is_inverted && s-- > 0;) {
        const fammm_supernode node = fammm_supernode_at(factor->analysis, s);
        invert_supernode(factor, &node);
        pick_slots(factor, &node);
    }
    factor->is_inverted = true;
}
