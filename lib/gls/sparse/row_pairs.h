/* The pairs of rows that some of the terms link: the non-zeros of their sum, term by term. */
#ifndef FAMMM_GLS_SPARSE_ROW_PAIRS_H
#define FAMMM_GLS_SPARSE_ROW_PAIRS_H

#include "core/alloc.h"
#include "linalg/matrix.h"
#include "model/cov.h"

/* Level l has rows[start[l]] up to rows[start[l + 1]]. */
typedef struct fammm_level_rows {
    int32_t *start, *rows;
} fammm_level_rows;

/* An earlier failure in the arena is reported too. */
FAMMM_NODISCARD fammm_status fammm_level_rows_start(fammm_level_rows *levels,
                                                    const fammm_term *term, size_t n,
                                                    fammm_arena *arena, fammm_error *err);
/* fammm_matrix_columns for the term's K, also where that is the identity. */
FAMMM_NODISCARD fammm_status fammm_term_columns(const fammm_term *term, size_t count,
                                                const int32_t *levels, fammm_column_fn *receive,
                                                void *context, fammm_error *err);

/* The first n pairs are the diagonal. Term t has pairs start[t] to start[t + 1], of one triangle.
 */
typedef struct fammm_row_pairs {
    const fammm_cov *cov;
    size_t count, *start;
    int32_t *row, *column;
    double *weight; /* K[level, level'] */
    int32_t *slot;  /* for the owner to fill in: where a pair lies in its array of values */
} fammm_row_pairs;

static constexpr double FAMMM_BYTES_PER_PAIR = 20.0;

/* `chosen` has a flag for each term, or is NULL for all of them. */

/* An upper bound on all the pairs, and on those of any one term. An implied matrix is not formed,
 * and counts as if everyone in a component were related. */
FAMMM_NODISCARD fammm_status fammm_row_pairs_estimate(const fammm_cov *cov, const bool *chosen,
                                                      double *count, double *most,
                                                      fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_row_pairs_start(fammm_row_pairs *pairs, const fammm_cov *cov,
                                                   const bool *chosen, fammm_arena *arena,
                                                   fammm_error *err);

/* values += the chosen terms' kernels, and the diagonal. */
void fammm_row_pairs_add(const fammm_row_pairs *pairs, const fammm_kernel *kernels,
                         const double *diagonal, double *values);
/* tr(M A) for the kernel of a chosen term, from the symmetric M's entries by slot. */
double fammm_row_pairs_trace(const fammm_row_pairs *pairs, const fammm_kernel *kernel,
                             const double *values);

/* Refuse more pairs than a slot can number, or than fit in memory. */
FAMMM_NODISCARD fammm_status fammm_row_pairs_require(double count, double bytes, fammm_error *err);

#endif
