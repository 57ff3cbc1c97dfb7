/* Ordinary least squares, as a change of variables. A fit works with orthonormal columns and the
 * residual in place of X and y, so that columns such as year and year^2, or a response far from
 * zero, put no noise into the likelihood. */
#ifndef FAMMM_VARCOMP_OLS_H
#define FAMMM_VARCOMP_OLS_H

#include "model/design.h"

typedef struct fammm_ols {
    size_t n, p;
    double *columns; /* [Q, residual], with Q = X T orthonormal up to rounding */
    double *back;    /* T, p by p */
    double *beta;    /* in Q's terms */
    double logdet;   /* log|X'V^-1 X| - log|Q'V^-1 Q| */
    double total;    /* the response's own sum of squares */
} fammm_ols;

/* The design has full rank. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_ols_start(const fammm_design *design, fammm_ols *out,
                                             fammm_error *err);
void fammm_ols_release(fammm_ols *ols);

/* V -= part Q Q'V for m columns; `coefficients` gets Q'V, p by m. */
void fammm_ols_remove(const fammm_ols *ols, double part, size_t m, double *v, double *coefficients);
/* From the estimates for `columns` to those for X and y; the first two are overwritten. */
void fammm_ols_undo(const fammm_ols *ols, double *own_beta, double *own_cov, double *beta,
                    double *beta_cov);

/* Whether the column, or a constant for NULL, is a combination of the fixed effects. */
FAMMM_NODISCARD fammm_status fammm_ols_spans(const fammm_ols *ols, const double *column, bool *out,
                                             fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_design_spans(const fammm_design *design, const double *column,
                                                bool *out, fammm_error *err);

#endif
