/* A fitted model's criterion, maximised again for another response or within another space. */
#ifndef FAMMM_INFER_REFIT_H
#define FAMMM_INFER_REFIT_H

#include "fit/attempt.h"

/* For one thread. It points into itself, so it must not be moved. */
typedef struct fammm_refit {
    fammm_design design;
    fammm_fit fit; /* shares all with the original but its theta, loglik and `converged` */
    fammm_attempt attempt;
} fammm_refit;

/* `y` is borrowed, or NULL for the fit's own. Release `out` after a failure too. */
FAMMM_NODISCARD fammm_status fammm_refit_start(const fammm_fit *fit, double *y, fammm_refit *out,
                                               fammm_error *err);
void fammm_refit_release(fammm_refit *refit);
/* From `start`, or for NULL from where a new fit would. The result is in refit->fit. */
FAMMM_NODISCARD fammm_status fammm_refit_climb(fammm_refit *refit, fammm_space *space,
                                               const double *start, fammm_error *err);

/* All three, in the fit's own space. */
FAMMM_NODISCARD fammm_status fammm_refit_loglik(const fammm_fit *fit, double *y,
                                                const double *start, double *loglik,
                                                fammm_error *err);

#endif
