/* The model that variants are tested against: a fit, made to suit the genotypes and the test. */
#ifndef FAMMM_SCAN_NULL_H
#define FAMMM_SCAN_NULL_H

#include "fit/fit.h"
#include "scan/cohort.h"
#include "varcomp/likelihood.h"

/* Start from {} for the fit as it is. */
typedef struct fammm_null_changes {
    bool needs_ml;
    const char *interaction; /* the name of a modifier or a fixed effect, or NULL */
    size_t n_conditions;
    const fammm_variant *conditions; /* decoded variants, to add as covariates */
    fammm_progress_fn *progress;     /* or NULL */
    void *user;
} fammm_null_changes;

/* Immutable. */
typedef struct fammm_null {
    const fammm_fit *fit; /* the caller's or `refit`; all its people have genotypes */
    fammm_fit *refit;
    fammm_cohort cohort;
    int32_t *person;  /* of each of the fit's rows */
    size_t m;         /* the tested columns: the dosage, and with an interaction its product */
    double *modifier; /* for each row, centred; NULL without an interaction */
    /* In the plan's basis, [X y] recombined so that X'V^-1 X = I and X'V^-1 y = 0. A non-Gaussian
     * fit has its working model here. */
    double *data;
    double loglik;    /* of `data` */
    double *residual; /* of least squares, for starting values */
    fammm_notes notes;
    struct fammm_eigenbasis **bases; /* the list that the scan's traits share, or NULL */
} fammm_null;

/* Drop the people without genotypes, make the changes, and refit if anything changed. The fit must
 * outlive the result. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_null_start(const fammm_fit *fit,
                                              const fammm_genotypes *genotypes,
                                              const fammm_null_changes *changes, fammm_null *out,
                                              fammm_error *err);
/* The same model with its centred matrices shifted, as in fit/spike.h; without any, `out->fit` is
 * NULL. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_null_uncentre(const fammm_null *null, fammm_null *out,
                                                 fammm_error *err);
void fammm_null_release(fammm_null *null);

static inline bool fammm_null_is_restricted(const fammm_null *null)
{
    return null->fit->options.method == FAMMM_METHOD_REML;
}

/* What the residual sum of squares is divided by, in a model with m tested columns. */
static inline double fammm_null_freedom(const fammm_null *null, size_t m)
{
    const size_t spent = fammm_null_is_restricted(null) ? null->fit->design->p + m : 0;
    return (double)null->fit->plan->n_obs - (double)spent;
}

/* The first m tested columns over the fit's rows, less the base. `scratch` has room for the cohort.
 */
void fammm_null_columns(const fammm_null *null, const fammm_carriers *carriers, size_t m,
                        double *scratch, double *rows);
/* The likelihood of `data`, with room for m more columns between X and y. Not yet evaluated. */
FAMMM_NODISCARD fammm_status fammm_null_likelihood(const fammm_null *null, size_t m,
                                                   fammm_likelihood **out, fammm_error *err);
/* A solver for `plan`, the fit's own or one over some of its rows, factored at the fit. Free `out`
 * on failure too. */
FAMMM_NODISCARD fammm_status fammm_null_solver(const fammm_null *null, const fammm_plan *plan,
                                               const double *diagonal, fammm_solver **out,
                                               fammm_error *err);

#endif
