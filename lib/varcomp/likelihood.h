/* The Gaussian likelihood, full or restricted, with its score and information. */
#ifndef FAMMM_VARCOMP_LIKELIHOOD_H
#define FAMMM_VARCOMP_LIKELIHOOD_H

#include "gls/solver.h"
#include "varcomp/objective.h"

typedef enum fammm_information {
    FAMMM_INFORMATION_AVERAGE,  /* y'P A_k P A_l P y / 2 */
    FAMMM_INFORMATION_EXPECTED, /* tr(P A_k P A_l) / 2, with V^-1 for P under ML */
    FAMMM_INFORMATION_OBSERVED  /* minus the Hessian */
} fammm_information;

/* For one thread. */
typedef struct fammm_likelihood {
    fammm_objective objective;
    const fammm_plan *plan;
    fammm_solver *solver;
    size_t p;

    /* Inputs, which may change between evaluations. */
    bool restricted;
    fammm_information information; /* what objective.slope gives; the average by default */
    double *data;                  /* [X y] in the plan's basis: size by p + 1 */
    const double *diagonal;        /* added to V, or NULL */
    double constant;               /* added to the log-likelihood */

    /* Results of the last objective.value. */
    double *theta;
    double loglik, logdet;
    double rss;       /* y'P y */
    double *beta;     /* p */
    double *beta_cov; /* (X'V^-1 X)^-1 */
    double *solved;   /* [V^-1 X, P y] in the basis */

    struct fammm_likelihood_scratch *scratch;
} fammm_likelihood;

/* The caller then fills `data`. Release with objective.free or fammm_likelihood_free. */
FAMMM_NODISCARD fammm_status fammm_likelihood_new(const fammm_plan *plan, size_t p, bool restricted,
                                                  fammm_likelihood **out, fammm_error *err);
void fammm_likelihood_free(fammm_likelihood *likelihood);
/* Fill the first design->p columns of `data`, and the last with y less any offset. */
FAMMM_NODISCARD fammm_status fammm_likelihood_load(fammm_likelihood *likelihood,
                                                   const fammm_design *design, fammm_error *err);
/* After objective.value: the gradient and any kind of information. */
FAMMM_NODISCARD fammm_status fammm_likelihood_slope(fammm_likelihood *likelihood,
                                                    fammm_information kind, double *gradient,
                                                    double *information, fammm_error *err);

#endif
