/* Random terms with few levels, such as centres, which would join all the families into one.
 * They are set apart, as V = R + Z G Z', so that only R need be tabulated family by family:
 *
 *     g'V^-1 h = g'R^-1 h - (Z'R^-1 g)' N (Z'R^-1 h),      N = G (I + Z'R^-1 Z G)^-1. */
#ifndef FAMMM_SCAN_CROSSING_H
#define FAMMM_SCAN_CROSSING_H

#include "scan/jets.h"
#include "scan/null.h"

typedef struct fammm_crossing {
    const fammm_null *null;
    const fammm_directions *directions;
    size_t q;               /* the columns of Z; 0 if no term is set apart, and then R is V */
    size_t *first;          /* each term's first column, or FAMMM_NONE if it stays in R */
    fammm_cov rest;         /* R, with V's own terms and theta; those set apart are zero */
    const fammm_plan *plan; /* of R */
    fammm_plan *own_plan;
    double *gram, *weights; /* the jets of H = Z'R^-1 Z and of N */
    double *scratch;
    fammm_kernel *kernels;
    fammm_arena arena;
} fammm_crossing;

/* Set apart whatever saves time. Release `out`, which must not move, on failure too. */
FAMMM_NODISCARD fammm_status fammm_crossing_start(const fammm_null *null,
                                                  const fammm_directions *directions,
                                                  fammm_crossing *out, fammm_error *err);
void fammm_crossing_release(fammm_crossing *crossing);
/* Room for that many parts of the jets. */
FAMMM_NODISCARD fammm_status fammm_crossing_reserve(fammm_crossing *crossing, size_t parts,
                                                    fammm_error *err);

/* `count` columns of Z, from `first` on. */
void fammm_crossing_columns(const fammm_crossing *crossing, size_t first, size_t count,
                            double *rows);
/* Keep Z' times part t of the jet of R^-1 times those columns. */
void fammm_crossing_keep(fammm_crossing *crossing, size_t t, size_t first, size_t count,
                         const double *solved);
/* When all of a stage has been kept, find that stage of N. Stage 0 may be in use meanwhile. */
FAMMM_NODISCARD fammm_status fammm_crossing_weigh(fammm_crossing *crossing, int stage,
                                                  fammm_error *err);

/* The first `parts` of the jet of N e. Part t of e is at e[t] + offset. */
void fammm_crossing_multiply(const fammm_crossing *crossing, size_t parts, const double *const *e,
                             size_t offset, double *out);
/* Subtract the jet of e'w from `out`, for such a product w. */
void fammm_crossing_subtract(const fammm_crossing *crossing, size_t parts, const double *const *e,
                             size_t offset, const double *w, double *out);

#endif
