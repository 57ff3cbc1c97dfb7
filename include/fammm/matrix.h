/* Known symmetric matrices: kinship, genomic relationships, IBD sharing. */
#ifndef FAMMM_MATRIX_H
#define FAMMM_MATRIX_H

#include <fammm/ids.h>
#include <fammm/output.h>

FAMMM_BEGIN_DECLS

/** An immutable symmetric matrix. It may be singular or indefinite. Whatever uses it shares its
 * memory, and keeps it alive. */
typedef struct fammm_matrix fammm_matrix;

/** From @p n by @p n values. Rounding-sized asymmetry is averaged; more is refused.
 * @param ids  NULL, or the people that the rows stand for. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_from_dense(size_t n, const double *values,
                                                               const fammm_ids *ids,
                                                               fammm_matrix **out,
                                                               fammm_error *err);
/** From @p count entries of either triangle, the diagonal included; the others are zero. An entry
 * may be given more than once, if the values agree up to rounding.
 * @param ids  NULL, or the people that the rows stand for. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_from_pairs(
    size_t n, size_t count, const int64_t *row, const int64_t *column, const double *value,
    const fammm_ids *ids, fammm_matrix **out, fammm_error *err);
FAMMM_API void fammm_matrix_free(fammm_matrix *matrix);

/** A matrix's size and people. */
typedef struct fammm_matrix_info {
    size_t order;         /**< The number of rows, which is that of columns. */
    const fammm_ids *ids; /**< The people that the rows stand for, or NULL. */
    /** The pairs that a KING table had no estimate for (nan or -inf), whose entries are 0. A
     * formula treats them as fammm_unmatched says; a host that builds the term should look here. */
    size_t n_unknown;
} fammm_matrix_info;
FAMMM_API fammm_matrix_info fammm_matrix_inspect(const fammm_matrix *matrix);

/** One entry, or NaN for an index out of range. A matrix that is implied by a pedigree computes
 * the entry anew (NaN if memory runs out): for many entries, walk it. */
FAMMM_API double fammm_matrix_get(const fammm_matrix *matrix, size_t row, size_t column);

/** Receives one entry. */
typedef int fammm_entry_fn(size_t row, size_t column, double value, void *user);
/** Visit the non-zeros with column <= row, by row and then by column, without storing them.
 * @param rows  NULL for the whole matrix. Otherwise @p count distinct rows: only they and the same
 *              columns are visited, and are numbered by their place in this list. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_walk(const fammm_matrix *matrix, size_t count,
                                                         const int64_t *rows, fammm_entry_fn *visit,
                                                         void *user, fammm_error *err);

/** Read a matrix with its IDs. The name tells GCTA's .grm.bin and .grm.sp, PLINK's .rel, KING's
 * .kin and .kin0, SOLAR's phi2.gz and GEMMA's .cXX.txt; anything else is a table of pairs
 * (id1 id2 value) or a square table. doc/relatedness.md has the details. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_read(const char *path, fammm_matrix **out,
                                                         fammm_error *err);
/** Write a matrix that has IDs as a table `id1 id2 value` of the non-zeros of one triangle, with
 * `fam1 fam2` after them if IDs repeat across families. A file whose name ends in .grm.bin or
 * .grm.sp gets GCTA's format instead, and a .grm.id that is committed with it. The caller commits.
 * @param progress  NULL, or told of the rows written. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_matrix_write(const fammm_matrix *matrix,
                                                          fammm_output *output,
                                                          fammm_progress_fn *progress, void *user,
                                                          fammm_error *err);

FAMMM_END_DECLS

#endif
