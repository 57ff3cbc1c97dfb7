/* The sparse back end on the mixed-model equations.
 *
 * A term whose K has a known inverse Q (the identity, a pedigree's, or a small matrix inverted
 * once) is outer: with Sigma = L L', its effects are scaled to have the precision Q x I. The other
 * terms, with the residual and any added diagonal, make the block-diagonal R. With W = Z (I x L),
 *
 *     V = R + W Q^-1 W',   C = Q + W' R^-1 W,   |V| = |R| |C| / |Q|,
 *     V^-1 = R^-1 - G C^-1 G',   G = R^-1 W.
 *
 * Nothing inverts Sigma, so a zero variance or a correlation of 1 is regular. */
#ifndef FAMMM_GLS_SPARSE_EQUATIONS_H
#define FAMMM_GLS_SPARSE_EQUATIONS_H

#include "gls/backend.h"
#include "gls/sparse/row_pairs.h"
#include "linalg/matrix.h"
#include "linalg/supernodal.h"

typedef struct fammm_outer_term {
    size_t index; /* among all the terms */
    const fammm_term *term;
    fammm_precision precision; /* `node` is NULL if each level is its own */
    size_t first;              /* effect a of node v is first + v q + a */
    size_t first_pair;         /* from here, the lower triangle of each node's effects in turn */
    size_t square;             /* where its q by q matrices start, in arrays over the terms */
    double *scale;             /* of its columns */
    double mean_diagonal;      /* of K */
} fammm_outer_term;

typedef struct fammm_block_shape {
    int32_t rows, effects;
} fammm_block_shape;

/* Arrays over the blocks of R hold one block after another. */
typedef struct fammm_equations_plan {
    fammm_plan base;
    bool *is_inner;
    fammm_row_pairs inner; /* slots are in the blocks' lower triangles */
    size_t n_outer, n_effects, n_squares;
    fammm_outer_term *outer;

    size_t n_blocks, most_rows, most_effects, square_length, gain_length;
    fammm_block_shape *shape;
    int32_t *row;
    int32_t *local;  /* for each row and outer term, its first effect among the block's */
    int32_t *effect; /* the block's effects, by position in the analysis */
    int32_t *slot;   /* the lower triangle of the block's effects; then the terms' own pairs */
    double block_flops;

    fammm_analysis *analysis;
    size_t n_pairs;
    double *prior, logdet_prior; /* Q by slot, and log|Q| */
    fammm_arena arena;
} fammm_equations_plan;

typedef struct fammm_equations {
    fammm_solver base;
    const fammm_equations_plan *plan;
    fammm_supernodal factor;
    double *diagonal;              /* the caller's, plus the lift */
    double *root, *root_inverse;   /* L and L^-1, by outer term */
    double *r_inverse, *gain;      /* R^-1 and G, by block */
    double logdet, smallest_share; /* of a row's variance that R leaves it, given the others */

    /* Where R is all but singular, V + diag(lift) is factored and the results are corrected. */
    double *lift, *lifted_columns;
    size_t refinements;

    /* From the selected inverse. */
    bool has_traces;
    double *v_inverse; /* on the blocks of R */
    double *moments;   /* T by outer term: the trace of a kernel S is tr(S T) */

    double *work;
    fammm_arena arena;
} fammm_equations;

/* A block of R with b rows, which k effects reach, and its offsets in the arrays over blocks. */
typedef struct fammm_block_cursor {
    size_t index, b, k;
    size_t row, effect, slot, square, gain;
} fammm_block_cursor;

/* Start from {}. */
static inline bool fammm_next_block(const fammm_equations_plan *plan, fammm_block_cursor *at)
{
    if (at->index == plan->n_blocks)
        return false;
    at->row += at->b;
    at->effect += at->k;
    at->slot += at->k * (at->k + 1) / 2;
    at->square += at->b * at->b;
    at->gain += at->b * at->k;
    at->b = plan->shape[at->index].rows;
    at->k = plan->shape[at->index++].effects;
    return true;
}

static inline size_t fammm_outer_node(const fammm_outer_term *outer, size_t level)
{
    return outer->precision.node ? (size_t)outer->precision.node[level] : level;
}

/* equations_terms.c. Flag the terms that can only be part of R; then find the others' Q. */
void fammm_equations_split(const fammm_cov *cov, bool *is_inner);
FAMMM_NODISCARD fammm_status fammm_equations_find_outer(fammm_equations_plan *plan,
                                                        const fammm_cov *cov, fammm_error *err);
/* L and L^-1 for each outer term, from the solver's kernels. */
FAMMM_NODISCARD fammm_status fammm_equations_find_roots(fammm_equations *solver, fammm_error *err);

/* equations_plan.c */
fammm_status fammm_equations_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                      fammm_error *err);
fammm_cost fammm_equations_cost(const fammm_plan *base);
fammm_status fammm_equations_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                      fammm_error *err);
void fammm_equations_plan_free(fammm_plan *base);

/* equations_blocks.c: the passes over the blocks of R. */

/* Form R^-1, G and C, and start `logdet` with log|R|. A block whose share is below `least_share`
 * is first lifted to it, if `may_lift`. False unless R is then positive definite. */
bool fammm_equations_assemble(fammm_equations *solver, double least_share, bool may_lift);
/* At most fammm_panel_width(m) columns, without correction for the lift. */
void fammm_equations_solve_panel(fammm_equations *solver, size_t m, const double *x, double *out);
/* Fill `v_inverse` and `moments`, unless that is done. */
void fammm_equations_invert(fammm_equations *solver);
size_t fammm_equations_work_length(const fammm_equations_plan *plan);

#endif
