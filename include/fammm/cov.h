/* The covariance structure: V = sum over terms of Z (K x Sigma) Z', the residual among them. */
#ifndef FAMMM_COV_H
#define FAMMM_COV_H

#include <fammm/matrix.h>

FAMMM_BEGIN_DECLS

/** Terms are addressed by name. Each gives every observation a level and a row z of columns; two
 * observations covary by K[level, level'] z' Sigma z, with K the identity unless a matrix is
 * given. The term "residual" exists from the start, with each observation as its own level. */
typedef struct fammm_cov fammm_cov;

/** A structure over @p n observations, with an independent residual only. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_new(size_t n, fammm_cov **out, fammm_error *err);
FAMMM_API void fammm_cov_free(fammm_cov *cov);

/** Add a random intercept.
 * @param level   One for each observation, from 0: its group, or its row of @p matrix.
 * @param matrix  The covariance between levels, or NULL for independent ones. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_add_term(fammm_cov *cov, const char *name,
                                                          const int64_t *level,
                                                          const fammm_matrix *matrix,
                                                          fammm_error *err);

/** Regroup a term, or name its levels for its BLUPs. Residuals of the same level covary, by the
 * residual's pattern.
 * @param level   As for fammm_cov_add_term(), or NULL to keep the term's.
 * @param labels  NULL, or the name of each level. Regrouping drops names set earlier. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_set_levels(fammm_cov *cov, const char *term,
                                                            const int64_t *level,
                                                            const fammm_ids *labels,
                                                            fammm_error *err);
/** Give a term @p q columns instead of its intercept: @p z is n by q.
 * @param names  The columns' names, or NULL to number them. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_set_columns(fammm_cov *cov, const char *term,
                                                             size_t q, const double *z,
                                                             const char *const *names,
                                                             fammm_error *err);
/** Give a term one column for each of a factor's @p q levels: @p column holds 0 to q - 1.
 * @param names  The levels' names, or NULL to number them. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_set_factor(fammm_cov *cov, const char *term,
                                                            size_t q, const int64_t *column,
                                                            const char *const *names,
                                                            fammm_error *err);
/** Choose a term's Sigma: "us" (the default), "diag", "cs", "csh", "ar1", "arh1", "toep",
 * "toeph" or "car1".
 * @param time  For "car1", which has one variance and the correlation rho^|t - t'|, each
 *              observation's t. Otherwise NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_set_pattern(fammm_cov *cov, const char *term,
                                                             const char *pattern,
                                                             const double *time, fammm_error *err);

/** Set a parameter to a number or to another parameter, once the terms are complete:
 * "cor(id.A,sexF,sexM) = 1", "var(id.A,sexF) = var(id.A,sexM)". */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_constrain(fammm_cov *cov, const char *constraint,
                                                           fammm_error *err);
/** Condition the likelihood on the observations whose flag is set: those of the probands.
 * NULL undoes it. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_cov_set_probands(fammm_cov *cov,
                                                              const bool *is_proband,
                                                              fammm_error *err);

/** A structure's parameters: each term's variances and then its correlations, with the residual's
 * last. An array of parameters is always in this order. */
typedef struct fammm_cov_info {
    size_t n_parameters;
    const char *const *parameter_names; /**< Such as "var(id.A)". */
} fammm_cov_info;
FAMMM_API fammm_cov_info fammm_cov_inspect(const fammm_cov *cov);

FAMMM_END_DECLS

#endif
