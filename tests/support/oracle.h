/* A plain dense mixed model to check the library against: V is written out block by block, and
 * the likelihood is climbed by numerical derivatives. Parameters are the users' own. */
#ifndef FAMMM_TESTS_ORACLE_H
#define FAMMM_TESTS_ORACLE_H

#include "support/study.h"

static constexpr int ORACLE_MAX_FIXED = 8;

/* Fields left at zero give the study's own model, by ML. */
typedef struct oracle_model {
    const study *study;
    bool restricted;
    size_t n_extra;
    const double *extra;    /* more fixed effects, n by n_extra: a variant, an interaction */
    const double *y;        /* instead of the study's */
    const double *diagonal; /* added to V */
} oracle_model;

/* With probands, everything is conditional on their rows. */
typedef struct oracle_result {
    double loglik;      /* with lme4's constants; -INFINITY outside the domain */
    double logdet, rss; /* log|V| and y'P y */
    size_t p;           /* the study's columns, then the extra ones */
    double beta[ORACLE_MAX_FIXED];
    double beta_cov[ORACLE_MAX_FIXED * ORACLE_MAX_FIXED]; /* p by p */
    double parameters[STUDY_MAX_PARAMETERS];
} oracle_result;

oracle_result oracle_evaluate(const oracle_model *model, const double *parameters);
/* The local maximum uphill of `start`, within the bounds and the study's constraints. A step
 * costs about n_parameters^2 evaluations. */
oracle_result oracle_maximise(const oracle_model *model, const double *start);
/* The best of the climbs from the truth and from count - 1 scattered points. */
oracle_result oracle_multistart(const oracle_model *model, size_t count);

/* A term's Sigma, q by q; for car1, its variance. */
void oracle_sigma(const study_term *term, const double *parameters, double *sigma);
/* The following are n by n, to release with free(). */
double *oracle_term_covariance(const study *s, size_t term, const double *parameters);
double *oracle_covariance(const study *s, const double *parameters);
/* P = V^-1 - V^-1 X (X'V^-1 X)^-1 X'V^-1, ignoring probands. O(n^3). */
double *oracle_projection(const oracle_model *model, const double *parameters);
/* V over the m listed rows, m by m. */
void oracle_block(const study *s, const double *parameters, size_t m, const size_t *rows,
                  double *v);

/* A = U'U, with U in the upper triangle. A pivot of about zero leaves a row of zeros, and false. */
bool oracle_cholesky(size_t n, double *a);
/* Invert a positive definite matrix in place, and give its log-determinant, or NaN. */
double oracle_invert(size_t n, double *a);
/* A B for A m by k and B k by n, to release with free(). */
double *oracle_product(size_t m, size_t k, size_t n, const double *a, const double *b);

#endif
