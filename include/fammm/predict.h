/* What a fit predicts: random effects, fitted values and residuals. */
#ifndef FAMMM_PREDICT_H
#define FAMMM_PREDICT_H

#include <fammm/fit.h>

FAMMM_BEGIN_DECLS

/** One effect. Only the library makes these, and it may add fields at the end. */
typedef struct fammm_blup {
    const char *term, *column;
    const char *level; /**< Its ID, as "family:ID" where IDs repeat; else its index. */
    size_t index;      /**< The level as it was given to the term. */
    double estimate;
    double se; /**< The root of the prediction error variance, allowing for the fixed effects. */
} fammm_blup;

/** Receives an effect, valid during the call. */
typedef int fammm_blup_fn(const fammm_blup *effect, void *user);
/** Give the best linear unbiased predictions of a fit's random effects, on the scale of the trait
 * or of its link. They run term by term, level by level, column by column. A term with a matrix has
 * all the matrix's levels, with observations or not; a car1 term has an effect for each
 * observation, with its time as the column; the residual has none. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_blups(const fammm_fit *fit, fammm_blup_fn *fn,
                                                       void *user, fammm_error *err);

/** Each observation's fitted mean, on the response's scale, and the response less that.
 * @param conditional             Whether the mean includes the predicted random effects.
 * @param[out] fitted, residuals  One for each observation; either may be NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_predict(const fammm_fit *fit, bool conditional,
                                                         double *fitted, double *residuals,
                                                         fammm_error *err);

FAMMM_END_DECLS

#endif
