/* The one optimiser: damped, bounded Newton steps on any objective. */
#ifndef FAMMM_FIT_MAXIMISE_H
#define FAMMM_FIT_MAXIMISE_H

#include "model/space.h"
#include "varcomp/objective.h"

/* The predicted gain in log-likelihood at which a fit has converged. */
static constexpr double FAMMM_FIT_TOLERANCE = 1e-9;

typedef struct fammm_search {
    /* Inputs. */
    size_t max_iterations;
    double tolerance;
    size_t plain_iterations;     /* how many use the information as it is, without secant updates */
    fammm_progress_fn *progress; /* or NULL */
    void *user;
    double *information; /* NULL, or room for the objective's information at the result */
    /* NULL, or a maximum that is not worth reaching again, with its log-likelihood. */
    const double *known;
    double known_loglik;

    /* Results. */
    double loglik;
    size_t iterations;
    bool converged;
    bool is_repeat; /* it stopped, unconverged, on its way to the known maximum */
} fammm_search;

/* Climb from theta, which is first moved into the space if it is outside. The objective's last
 * value and slope are at the theta returned. */
FAMMM_NODISCARD fammm_status fammm_maximise(fammm_objective *objective, const fammm_space *space,
                                            fammm_search *search, double *theta, fammm_error *err);

#endif
