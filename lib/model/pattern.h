/* The shapes that a term's Sigma can take. A new one is a file like pattern_ar1.c, and a line in
 * the list in pattern.c. */
#ifndef FAMMM_MODEL_PATTERN_H
#define FAMMM_MODEL_PATTERN_H

#include "model/term.h"

/* No term, or no derivative. */
#define FAMMM_NONE SIZE_MAX

/* The off-diagonal part of a pattern, as a function of its own coordinates rho. */
typedef struct fammm_correlation {
    size_t (*count)(size_t q);
    /* Entry (a, b), with a < b, of an affine pattern is rho[index(q, a, b)]. */
    size_t (*index)(size_t q, size_t a, size_t b);
    /* Otherwise it is this, differentiated by rho_k and rho_l unless they are FAMMM_NONE. */
    double (*entry)(const double *rho, size_t a, size_t b, size_t k, size_t l);
    /* The least rho; NULL for -1. The greatest is 1. */
    double (*lower)(size_t q);
    /* What follows the term's name in "cor(name...)", as a new string; NULL for nothing. */
    char *(*label)(const fammm_term *term, size_t k);
    /* Whether the bounds leave room for a matrix that is not positive semi-definite. */
    bool needs_cone;
} fammm_correlation;

/* A term's coordinates are its scales, then rho. */
typedef enum fammm_scales {
    FAMMM_SCALES_COMMON,    /* one variance v: Sigma_ab = v C_ab */
    FAMMM_SCALES_DEVIATION, /* a deviation for each column: Sigma_ab = s_a s_b C_ab */
    FAMMM_SCALES_VARIANCE   /* a variance for each column; rho holds covariances */
} fammm_scales;

typedef struct fammm_pattern {
    const char *name;
    fammm_scales scales;
    const fammm_correlation *correlation; /* NULL for none */
    bool holds_identity;                  /* Sigma + c I has the pattern too */
} fammm_pattern;

extern const fammm_pattern fammm_pattern_us, fammm_pattern_diag, fammm_pattern_cs,
    fammm_pattern_csh, fammm_pattern_ar1, fammm_pattern_arh1, fammm_pattern_toep,
    fammm_pattern_toeph, fammm_pattern_car1;

/* NULL if there is none of that name. */
const fammm_pattern *fammm_pattern_find(const char *name);
/* For patterns with a single correlation. */
size_t fammm_one_correlation(size_t q);
/* The pair of columns, a < b, behind the k-th covariance of `us`. */
void fammm_pair_columns(size_t q, size_t k, size_t *a, size_t *b);

size_t fammm_term_scale_count(const fammm_term *term);
size_t fammm_term_correlation_count(const fammm_term *term);
double fammm_term_least_correlation(const fammm_term *term);
/* Sigma_ab at the term's own coordinates, differentiated by k and l unless they are FAMMM_NONE. */
double fammm_term_sigma(const fammm_term *term, const double *own, size_t a, size_t b, size_t k,
                        size_t l);

#endif
