/* Telling a maximum of an approximate likelihood from a variance that grows without end. */
#ifndef FAMMM_FIT_RUNAWAY_H
#define FAMMM_FIT_RUNAWAY_H

#include "fit/fit.h"
#include "fit/working.h"

/* Whether the fit is Laplace's, of a trait for which that is biased. */
bool fammm_laplace_may_mislead(const fammm_fit *fit);
/* FAMMM_ERR_NUMERICAL, naming the term, if a variance runs away. `theta` is scratch, and the
 * working model is left elsewhere, with a looser tolerance. */
FAMMM_NODISCARD fammm_status fammm_check_runaway(const fammm_fit *fit, fammm_working *working,
                                                 double *theta, fammm_error *err);

#endif
