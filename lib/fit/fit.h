/* Inside a fit. */
#ifndef FAMMM_FIT_FIT_H
#define FAMMM_FIT_FIT_H

#include "gls/solver.h"
#include "model/design.h"
#include "model/space.h"
#include "varcomp/objective.h"

struct fammm_fit_options {
    fammm_method method;
    fammm_algorithm algorithm;
    fammm_backend backend;
    size_t max_iterations, threads;
    fammm_progress_fn *progress;
    void *user;
    const double *start; /* theta of the resolved structure, or NULL; for refits */
};

struct fammm_fit {
    fammm_design *design; /* of full rank */
    fammm_cov *cov;       /* resolved */
    fammm_quantities *quantities;
    fammm_space *space;
    fammm_plan *plan;
    fammm_fit_options options; /* with the method decided, and no callback or start */

    double *theta;
    double *information; /* about theta */
    double *beta, *beta_cov;
    double loglik;
    size_t iterations;
    bool converged;
    /* Non-Gaussian fits: the Gaussian working model at the optimum, in which
     * working_y ~ N(X beta, V + diag(working_variance)). The offset is already taken off. */
    double *working_y, *working_variance;

    /* One for each of the quantities. */
    double *estimate, *se;
    fammm_state *state;
    const char **term_names;
    size_t *term_levels; /* how many of each term's levels have rows */
    fammm_notes notes;
};

/* The defaults. */
fammm_fit_options fammm_fit_defaults(void);

/* The two ends of fammm_fit_new, for a reader of saved fits. The first leaves the plan NULL and
 * the estimates zero; free `out` on failure too. The second derives all that is reported, and its
 * notes, from theta and the information. */
FAMMM_NODISCARD fammm_status fammm_fit_start(const fammm_design *design, const fammm_cov *cov,
                                             const fammm_fit_options *options, fammm_fit **out,
                                             fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_fit_describe(fammm_fit *fit, fammm_error *err);

/* The fit's own criterion, whatever its family, for one thread. */
FAMMM_NODISCARD fammm_status fammm_fit_objective(const fammm_fit *fit, fammm_objective **out,
                                                 fammm_error *err);
/* The design, with a non-Gaussian fit's working response. It borrows the fit's arrays. */
fammm_design fammm_fit_working_design(const fammm_fit *fit);
/* The Gaussian likelihood, or a non-Gaussian fit's working one, evaluated at the optimum. */
struct fammm_likelihood;
FAMMM_NODISCARD fammm_status fammm_fit_likelihood(const fammm_fit *fit,
                                                  struct fammm_likelihood **out, fammm_error *err);

#endif
