/* Second-order expansions about the null fit, along d directions in theta.
 *
 * A jet lists a quantity's value, its d first derivatives, and its second derivatives (j, l) for
 * l <= j, row by row. Stage 0 is the value with the first derivatives, and stage 1 the rest. */
#ifndef FAMMM_SCAN_JETS_H
#define FAMMM_SCAN_JETS_H

#include "gls/solver.h"

/* {} stands for no directions at all, and then a jet is only a value. */
typedef struct fammm_directions {
    size_t d, n_theta;
    const double *theta;
    double *basis;       /* n_theta by d */
    fammm_kernel *first; /* dV / dtheta_k */
} fammm_directions;

/* Where stage 0, 1 or 2 (the end) starts in a jet. */
static inline size_t fammm_jet_start(size_t d, int stage)
{
    return stage == 0 ? 0 : stage == 1 ? 1 + d : (d + 1) * (d + 2) / 2;
}

static inline size_t fammm_jet_pair(size_t d, size_t j, size_t l)
{
    return 1 + d + (j < l ? l * (l + 1) / 2 + j : j * (j + 1) / 2 + l);
}

/* Part t of a product is the sum of these products of its factors' parts. The first is t by 0. */
typedef struct fammm_jet_product {
    size_t count, left[4], right[4];
} fammm_jet_product;

fammm_jet_product fammm_jet_factors(size_t d, size_t t);

/* The jet of V~^-1 X up to the end of `stage`, as blocks of m columns. The solver is factored at
 * the null fit, and `scratch` is one more block. */
FAMMM_NODISCARD fammm_status fammm_jets_solve(const fammm_directions *directions,
                                              const fammm_plan *plan, fammm_solver *solver,
                                              int stage, size_t m, const double *x, double *scratch,
                                              double *out, fammm_error *err);

#endif
