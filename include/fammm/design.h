/* The response and the fixed effects. */
#ifndef FAMMM_DESIGN_H
#define FAMMM_DESIGN_H

#include <fammm/ids.h>

FAMMM_BEGIN_DECLS

/** A response with its fixed effects, weights, offset and people. */
typedef struct fammm_design fammm_design;

/** The response's distribution. */
typedef enum fammm_family {
    FAMMM_GAUSSIAN = 0,
    FAMMM_BINOMIAL = 1, /**< Logit link; the response is a proportion and the weights are trials. */
    FAMMM_POISSON = 2   /**< Log link. */
} fammm_family;

/** A Gaussian design of @p n observations and @p p fixed effects.
 * @param x      n by p, or NULL if p is 0; include a column of ones for an intercept.
 * @param names  The p coefficients' names, or NULL for x1, x2, ... */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_new(size_t n, size_t p, const double *y,
                                                        const double *x, const char *const *names,
                                                        fammm_design **out, fammm_error *err);
FAMMM_API void fammm_design_free(fammm_design *design);

/** Change the family from Gaussian.
 * @retval FAMMM_ERR_DATA  Some response is impossible in that family. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_set_family(fammm_design *design,
                                                               fammm_family family,
                                                               fammm_error *err);
/** Positive weights. They divide a Gaussian residual variance, and count a binomial's trials.
 * @param weights  One for each observation, or NULL for none. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_set_weights(fammm_design *design,
                                                                const double *weights,
                                                                fammm_error *err);
/** A known part of the linear predictor: one for each observation, or NULL for none. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_set_offset(fammm_design *design,
                                                               const double *offset,
                                                               fammm_error *err);
/** Say whose each observation is, for scans. Without this, observation i is sample i.
 * @param person  One for each observation: a position in @p people or, where that is NULL, in the
 *                genotypes' samples. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_set_people(fammm_design *design,
                                                               const int64_t *person,
                                                               const fammm_ids *people,
                                                               fammm_error *err);
/** Keep a named column beside the model, for a scan to test each variant's interaction with. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_design_add_modifier(fammm_design *design,
                                                                 const char *name,
                                                                 const double *values,
                                                                 fammm_error *err);

/** A design's shape. */
typedef struct fammm_design_info {
    size_t rows, columns;
    const char *const *names; /**< Of the columns. */
    const int32_t
        *table_row; /**< The row behind each observation, if a formula built the design. */
} fammm_design_info;
FAMMM_API fammm_design_info fammm_design_inspect(const fammm_design *design);

FAMMM_END_DECLS

#endif
