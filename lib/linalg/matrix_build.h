/* Making stored matrices from columns, pairs or a square of values. */
#ifndef FAMMM_LINALG_MATRIX_BUILD_H
#define FAMMM_LINALG_MATRIX_BUILD_H

#include "linalg/matrix.h"

/* A sparse entry takes 12 bytes, and a dense one 8. */
static inline bool fammm_dense_is_smaller(size_t n, size_t entries)
{
    return 3 * entries >= 2 * n * n;
}

/* A sparse matrix that grows by columns. Start from {.sparse.n = n}, and release `sparse`. */
typedef struct fammm_collector {
    fammm_sparse sparse;
    size_t capacity;
} fammm_collector;

/* A fammm_column_fn whose context is a collector. */
FAMMM_NODISCARD fammm_status fammm_collect_column(size_t column, size_t count, const int32_t *index,
                                                  const double *value, void *collector,
                                                  fammm_error *err);
/* Store a complete sparse matrix in the smaller form. Takes it over, on failure too. */
FAMMM_NODISCARD fammm_status fammm_matrix_store(fammm_sparse *sparse, const fammm_ids *ids,
                                                fammm_matrix **out, fammm_error *err);

typedef struct fammm_pair {
    int32_t row, column;
    double value;
} fammm_pair;

/* Entries of either triangle, in any order. Start from {}, and free `pair`. */
typedef struct fammm_pairs {
    size_t count, capacity;
    fammm_pair *pair;
} fammm_pairs;

FAMMM_NODISCARD fammm_status fammm_pairs_add(fammm_pairs *pairs, int32_t row, int32_t column,
                                             double value, fammm_error *err);
/* Hand a matrix that is not shared yet the pairs that its file had no estimate for. */
void fammm_matrix_set_unknown(fammm_matrix *matrix, fammm_pairs *unknown);
const fammm_pairs *fammm_matrix_unknown(const fammm_matrix *matrix);
/* Both triangles by column. Repeats of an entry stay, next to each other. */
FAMMM_NODISCARD fammm_status fammm_pairs_sort(const fammm_pairs *pairs, size_t n, fammm_sparse *out,
                                              fammm_error *err);
/* Check the pairs as fammm_matrix_from_pairs does, and store them. */
FAMMM_NODISCARD fammm_status fammm_pairs_to_matrix(const fammm_pairs *pairs, size_t n,
                                                   const fammm_ids *ids, fammm_matrix **out,
                                                   fammm_error *err);
/* Check the values as fammm_matrix_from_dense does, and take them over, on failure too. */
FAMMM_NODISCARD fammm_status fammm_square_to_matrix(size_t n, double *values, const fammm_ids *ids,
                                                    fammm_matrix **out, fammm_error *err);

#endif
