/* A log-likelihood as a function of theta, with the fixed effects profiled out. */
#ifndef FAMMM_VARCOMP_OBJECTIVE_H
#define FAMMM_VARCOMP_OBJECTIVE_H

#include <fammm/status.h>
#include <math.h>

/* The first member of each implementation. For one thread. */
typedef struct fammm_objective fammm_objective;
struct fammm_objective {
    /* FAMMM_ERR_NOT_POSITIVE_DEFINITE means that theta is outside the domain. */
    fammm_status (*value)(fammm_objective *self, const double *theta, double *loglik,
                          fammm_error *err);
    /* At the theta of the last value: the gradient, and a stand-in for minus the Hessian. */
    fammm_status (*slope)(fammm_objective *self, double *gradient, double *information,
                          fammm_error *err);
    void (*free)(fammm_objective *self);
};

/* The value, or -INFINITY outside the domain: for a search, that is only a bad point. */
FAMMM_NODISCARD static inline fammm_status fammm_objective_try(fammm_objective *objective,
                                                               const double *theta, double *loglik,
                                                               fammm_error *err)
{
    const fammm_status status = objective->value(objective, theta, loglik, err);
    if (status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        return status;
    *loglik = -INFINITY;
    return FAMMM_OK;
}

#endif
