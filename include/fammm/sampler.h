/* Drawing traits from a model. */
#ifndef FAMMM_SAMPLER_H
#define FAMMM_SAMPLER_H

#include <fammm/fit.h>

FAMMM_BEGIN_DECLS

/** A model prepared for many draws. Immutable, so threads may share it. Probands are drawn like
 * everybody else. */
typedef struct fammm_sampler fammm_sampler;

/** Prepare a design's family, fixed effects, weights and offset with a covariance structure. The
 * design's response and the structure's constraints are not used. Matrices may be singular.
 * @param beta        One for each fixed effect, or NULL for zeros.
 * @param parameters  In the order of fammm_cov_inspect(). A binomial or Poisson trait
 *                    ignores the residual's.
 * @retval FAMMM_ERR_NOT_POSITIVE_DEFINITE  The covariance has a negative eigenvalue. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sampler_new(const fammm_design *design,
                                                         const fammm_cov *cov, const double *beta,
                                                         const double *parameters,
                                                         fammm_sampler **out, fammm_error *err);
/** Prepare a fitted model, at its estimates. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sampler_from_fit(const fammm_fit *fit,
                                                              fammm_sampler **out,
                                                              fammm_error *err);
FAMMM_API void fammm_sampler_free(fammm_sampler *sampler);

/** Draw new random effects and a new trait. The result depends only on @p seed and @p replicate.
 * @param[out] y  One for each observation; a binomial trait is a proportion of its trials. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sampler_draw(const fammm_sampler *sampler,
                                                          uint64_t seed, uint64_t replicate,
                                                          double *y, fammm_error *err);

FAMMM_END_DECLS

#endif
