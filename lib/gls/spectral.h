/* The spectral back end: one basis in which every term is diagonal.
 *
 * It needs one term with a matrix K, and a single variance in every term. Rows are divided by the
 * residual's z, and those of each of K's levels are reflected so that the term's z falls on the
 * first, with length c. On those first rows the term is diag(c) K diag(c) = U Lambda U', and on the
 * others it is zero. Any other term must then be a multiple of the identity on each of the two
 * sets: the residual always, and a person's own intercept when visits are balanced. */
#ifndef FAMMM_GLS_SPECTRAL_H
#define FAMMM_GLS_SPECTRAL_H

#include "core/alloc.h"
#include "gls/backend.h"

typedef struct fammm_spectral_plan {
    fammm_plan base;
    fammm_arena arena;
    size_t order;  /* the levels that have rows; they come first in the basis */
    size_t *start; /* where each one's rows begin in the next three */
    int32_t *rows;
    double *scale;   /* one over the residual's z */
    double *q;       /* z / c, with the sign that makes its first entry at most zero */
    double *vectors; /* U */
    double *level,
        *rotated_level; /* a constant column's first rows, of length 1; and U' times it */
    float *rounded;     /* U again, in strips */
    double *spectra;    /* each term's diagonal in the basis: n by n_terms */
    double logdet;      /* log|V| - log|V~| */
} fammm_spectral_plan;

/* spectral_plan.c */
fammm_status fammm_spectral_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                     fammm_error *err);
fammm_status fammm_spectral_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                     fammm_error *err);
void fammm_spectral_plan_free(fammm_plan *plan);

#endif
