/* A known symmetric matrix, stored sparse, dense, or implied by a pedigree and never formed. */
#ifndef FAMMM_LINALG_MATRIX_H
#define FAMMM_LINALG_MATRIX_H

#include <fammm/matrix.h>

/* Symmetric, both triangles, by column with ascending rows. */
typedef struct fammm_sparse {
    size_t n;
    int64_t *start; /* n + 1 */
    int32_t *index;
    double *value;
} fammm_sparse;

void fammm_sparse_release(fammm_sparse *sparse);

/* K = E Q^-1 E', where E sends row i of K to `node[i]`; identical twins share a node. */
typedef struct fammm_precision {
    fammm_sparse q;
    int32_t *node;
    double logdet; /* log|Q| */
} fammm_precision;

void fammm_precision_release(fammm_precision *precision);

/* Another reference, to release with fammm_matrix_free. NULL gives NULL. */
fammm_matrix *fammm_matrix_retain(const fammm_matrix *matrix);
/* The same, but for a triangle its square, which is always the same one. A triangle can only be
 * read by entry or by column; everything else needs it unfolded. */
FAMMM_NODISCARD fammm_status fammm_matrix_unfold(const fammm_matrix *matrix, fammm_matrix **out,
                                                 fammm_error *err);

size_t fammm_matrix_order(const fammm_matrix *matrix);
const fammm_ids *fammm_matrix_ids(const fammm_matrix *matrix);

/* The stored form; both are NULL for an implied matrix. Dense holds both triangles. */
const fammm_sparse *fammm_matrix_sparse(const fammm_matrix *matrix);
const double *fammm_matrix_dense(const fammm_matrix *matrix);
/* NULL is neither stored nor implied. */
static inline bool fammm_matrix_is_stored(const fammm_matrix *matrix)
{
    return matrix && (fammm_matrix_sparse(matrix) || fammm_matrix_dense(matrix));
}
static inline bool fammm_matrix_is_implied(const fammm_matrix *matrix)
{
    return matrix && !fammm_matrix_is_stored(matrix);
}

/* These never form an implied matrix. */
const double *fammm_matrix_diagonal(const fammm_matrix *matrix);
double fammm_matrix_mean_diagonal(const fammm_matrix *matrix);
/* Label the rows from 0 so that rows with different labels have a zero entry; count the labels. */
size_t fammm_matrix_components(const fammm_matrix *matrix, int32_t *label);
/* Y = K X, for m columns. */
FAMMM_NODISCARD fammm_status fammm_matrix_multiply(const fammm_matrix *matrix, size_t m,
                                                   const double *x, double *y, fammm_error *err);
/* The sparse inverse of a matrix implied by a pedigree. */
FAMMM_NODISCARD fammm_status fammm_matrix_precision(const fammm_matrix *matrix,
                                                    fammm_precision *out, fammm_error *err);

/* x = L x in place, where K = L L'. False, with x untouched, unless the matrix is implied. */
bool fammm_matrix_root(const fammm_matrix *matrix, double *x);

/* K[rows, rows] for distinct rows, as a stored matrix (sparse or dense, whichever is smaller). */
FAMMM_NODISCARD fammm_status fammm_matrix_restrict(const fammm_matrix *matrix, size_t count,
                                                   const int32_t *rows, fammm_matrix **out,
                                                   fammm_error *err);

/* The matrix with further rows that are related to nobody. `longer` starts with the matrix's own
 * IDs. Their diagonal is the mean one; an implied matrix stays implied, and gains founders. */
FAMMM_NODISCARD fammm_status fammm_matrix_extend(const fammm_matrix *matrix,
                                                 const fammm_ids *longer, fammm_matrix **out,
                                                 fammm_error *err);

/* Receives the non-zeros of one column, with ascending `index`. */
typedef fammm_status fammm_column_fn(size_t column, size_t count, const int32_t *index,
                                     const double *value, void *context, fammm_error *err);
/* Hand the columns of K[rows, rows] over in order, without storing them. NULL is 0, 1, 2, ... */
FAMMM_NODISCARD fammm_status fammm_matrix_columns(const fammm_matrix *matrix, size_t count,
                                                  const int32_t *rows, fammm_column_fn *receive,
                                                  void *context, fammm_error *err);
/* The same for all the rows, to a receiver that needs nothing below the diagonal. */
FAMMM_NODISCARD fammm_status fammm_matrix_tops(const fammm_matrix *matrix, fammm_column_fn *receive,
                                               void *context, fammm_error *err);

/* What a form of storage does. `data` is the form's own. */
typedef struct fammm_matrix_form {
    double (*get)(const void *data, size_t row, size_t column);
    fammm_status (*columns)(const void *data, size_t count, const int32_t *rows,
                            fammm_column_fn *receive, void *context, fammm_error *err);
    /* NULL unless stored in full: a column down to its diagonal. */
    void (*top)(const void *data, size_t column, double *value);
    fammm_status (*multiply)(const void *data, size_t m, const double *x, double *y,
                             fammm_error *err);
    /* Join the rows that are linked, in sets of core/union_find.h. */
    void (*link)(const void *data, int32_t *sets);
    /* These three are NULL for a stored matrix. */
    fammm_status (*precision)(const void *data, fammm_precision *out, fammm_error *err);
    void (*root)(const void *data, double *x);
    void *(*extend)(const void *data, size_t extra); /* NULL without memory */
    void (*free)(void *data);
} fammm_matrix_form;

/* These four take over the data, on failure too, and do not check it. */
FAMMM_NODISCARD fammm_status fammm_matrix_adopt(size_t n, const fammm_matrix_form *form, void *data,
                                                const fammm_ids *ids, fammm_matrix **out,
                                                fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_matrix_adopt_sparse(fammm_sparse *sparse, const fammm_ids *ids,
                                                       fammm_matrix **out, fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_matrix_adopt_dense(size_t n, double *values,
                                                      const fammm_ids *ids, fammm_matrix **out,
                                                      fammm_error *err);
/* The upper triangle by columns, in a quarter of a square's room. */
FAMMM_NODISCARD fammm_status fammm_matrix_adopt_triangle(size_t n, float *values,
                                                         const fammm_ids *ids, fammm_matrix **out,
                                                         fammm_error *err);
/* Where it has entry i <= j. */
static inline size_t fammm_triangle_index(size_t i, size_t j)
{
    return i + j * (j + 1) / 2;
}
/* The data of a matrix in that form, or NULL. */
const void *fammm_matrix_data(const fammm_matrix *matrix, const fammm_matrix_form *form);
/* Name the rows of a matrix that is not shared yet. */
void fammm_matrix_set_ids(fammm_matrix *matrix, const fammm_ids *ids);

#endif
