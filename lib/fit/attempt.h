/* Finding the highest maximum: one climb, and more where that one may have missed it. */
#ifndef FAMMM_FIT_ATTEMPT_H
#define FAMMM_FIT_ATTEMPT_H

#include "fit/fit.h"
#include "fit/maximise.h"
#include "varcomp/start.h"

typedef struct fammm_attempt {
    fammm_fit *fit;
    fammm_fit *pilot; /* of a sample, or NULL */
    fammm_objective *objective;
    fammm_guess guess;
    fammm_search search;
    bool is_thorough; /* a small sample gets further starts even where one is given */
    bool shuns_spike; /* any regular maximum counts for more than that of fit/spike.h */
    bool is_spike;    /* the result is there all the same */
    double rival;     /* the highest maximum found besides the result, or -INFINITY */
    bool is_local;    /* the first search went higher than the result, to no regular maximum */
} fammm_attempt;

/* From `start`, or the guess if that is NULL or invalid. Sets the fit's theta and its outcome, and
 * leaves the objective there. */
FAMMM_NODISCARD fammm_status fammm_attempt_climb(fammm_attempt *self, const double *start,
                                                 fammm_error *err);

/* Whether a thorough climb to this fit takes more than one start. */
bool fammm_attempt_has_other_starts(const fammm_fit *fit);

#endif
