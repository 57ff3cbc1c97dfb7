/* Starting a large fit from the fit of a sample of its families. */
#ifndef FAMMM_FIT_PILOT_H
#define FAMMM_FIT_PILOT_H

#include "fit/fit.h"

/* For a fit that has been started but not climbed. `out` is NULL if the study is too small or too
 * connected to gain, or if the sample's fit is of no use; otherwise its theta is a good start. */
FAMMM_NODISCARD fammm_status fammm_fit_pilot(const fammm_fit *fit, const fammm_fit_options *options,
                                             fammm_fit **out, fammm_error *err);

#endif
