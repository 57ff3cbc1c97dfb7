/* Known symmetric matrices: kinship, genomic relationships, IBD sharing. */
#ifndef FAMMM_MATRIX_H
#define FAMMM_MATRIX_H

#include <fammm/ids.h>

FAMMM_BEGIN_DECLS

/** An immutable symmetric matrix. It may be singular or indefinite. Whatever uses it keeps its
 * own reference, so it may be freed at any time. */
typedef struct fammm_matrix fammm_matrix;

/** From @p n by @p n values. Rounding-sized asymmetry is averaged; more is refused.
 * @param ids  NULL, or the people that the rows stand for. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_from_dense(size_t n, const double *values,
                                                               const fammm_ids *ids,
                                                               fammm_matrix **out,
                                                               fammm_error *err);
/** From @p count entries of either triangle, the diagonal included; the others are zero. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_from_pairs(
    size_t n, size_t count, const int64_t *row, const int64_t *column, const double *value,
    const fammm_ids *ids, fammm_matrix **out, fammm_error *err);
FAMMM_API void fammm_matrix_free(fammm_matrix *matrix);

FAMMM_API size_t fammm_matrix_order(const fammm_matrix *matrix);
/** The people that the rows stand for, or NULL. */
FAMMM_API const fammm_ids *fammm_matrix_ids(const fammm_matrix *matrix);
/** One entry, or NaN for an index out of range. */
FAMMM_API double fammm_matrix_get(const fammm_matrix *matrix, size_t row, size_t column);

FAMMM_END_DECLS

#endif
