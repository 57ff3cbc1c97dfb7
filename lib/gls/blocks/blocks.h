/* The block back end. Its basis is the rows themselves.
 *
 * V is block diagonal over its connected components. Tiny ones go, FAMMM_LANES of one size at a
 * time, into batches. Each of the others is a block, V = R + Z G Z'. R holds the local terms, which
 * stay within a unit (usually a person), and Z the outer ones. A unit's rows of Z lie in the span
 * of a few orthonormal columns Q, so only those are coupled to other units. With
 *
 *     H = (R + c QQ')^-1,    P = Q'HQ,    F = HQ P^-1,    S = P^-1 - cI + Q'Z G Z'Q,
 *
 *     V^-1 = H + F (S^-1 - P) F'    and    |V| = |S| |P| / |H|.
 *
 * S, the block's core, is dense; the rest is block diagonal over units. Any shift c gives the same
 * result, and a positive one admits a singular R. Rows that would not shrink are plain: they enter
 * the core as they are, with all their terms. */
#ifndef FAMMM_GLS_BLOCKS_BLOCKS_H
#define FAMMM_GLS_BLOCKS_BLOCKS_H

#include "gls/backend.h"
#include "gls/blocks/tile.h"
#include "linalg/dense.h"

static constexpr int FAMMM_LARGEST_BATCHED = 24;
/* From this order, a core keeps its Cholesky factor and is inverted only for traces. */
static constexpr int FAMMM_LARGE_CORE = FAMMM_LARGEST_SWEPT + 1;

/* Offsets below are into a solver's `values`. */

typedef struct fammm_lane_batch {
    fammm_tile tile;
    const int32_t *rows; /* order by lanes, lanes fastest */
    size_t offset;       /* of the inverses */
} fammm_lane_batch;

typedef struct fammm_block_unit {
    size_t n, rank;
    size_t first; /* its first row in the core */
    const int32_t *rows;
    const double *q;  /* n by rank */
    fammm_tile local; /* R; without sheets if R is diagonal */
    size_t offset;    /* of F, then P, then H */
} fammm_block_unit;

typedef struct fammm_block {
    fammm_tile tile; /* the core */
    size_t n_plain;
    int32_t *rows; /* the plain rows, then a row with the levels of each column of each Q */
    size_t first_unit, n_units;
    size_t offset; /* of S^-1; in a large core, the factor follows */
} fammm_block;

typedef struct fammm_blocks_plan {
    fammm_plan base;
    fammm_pool pool;
    bool *is_local; /* for each term */
    bool has_dense_units;
    size_t n_batches, n_blocks, n_units;
    fammm_lane_batch *batches;
    fammm_block *blocks;
    fammm_block_unit *units;
    size_t n_values, largest_batch, largest_core, largest_unit;
} fammm_blocks_plan;

typedef struct fammm_blocks_solver {
    fammm_solver base;
    double *values;
    bool has_inverses; /* of the large cores */
    /* A diagonal R with entries near zero needs a dense H after all, which goes here. */
    size_t *spilled; /* for each unit: its place in `spill`, or FAMMM_NONE */
    double *spill;
    size_t spill_length, spill_capacity;

    fammm_arena arena;
    double *work;      /* for factoring any tile */
    double *unit_work; /* three times the largest unit squared */
    double **moments, *moment_values;
    fammm_product_sums products;
    size_t index_capacity;
} fammm_blocks_solver;

/* layout.c: find the batches, blocks and units, and each Q; but leave the tiles without sheets. */
FAMMM_NODISCARD fammm_status fammm_blocks_lay_out(const fammm_cov *cov, fammm_blocks_plan *plan,
                                                  fammm_error *err);
/* reduce.c: fill in the blocks, whose rows are listed one after the other, each from `start`. The
 * list is rearranged, and must last as long as the plan. */
FAMMM_NODISCARD fammm_status fammm_blocks_reduce(const fammm_cov *cov, const size_t *start,
                                                 int32_t *rows, fammm_blocks_plan *plan,
                                                 fammm_error *err);

/* plan.c */
fammm_status fammm_blocks_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                   fammm_error *err);
fammm_status fammm_blocks_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                   fammm_error *err);
void fammm_blocks_plan_free(fammm_plan *base);

/* batch.c: invert in place, as fammm_invert does; and solve on the batches' rows of m columns. */
bool fammm_lane_batch_invert(size_t order, double *a, fammm_log_product *determinant);
void fammm_lane_batches_solve(const fammm_blocks_plan *plan, const double *values, size_t m,
                              const double *x, double *out);

/* unit.c. `core` is the unit's own corner of a core's matrix, whose order is `ld`. */

/* Find F, P and H, and add P^-1 - cI to the core. */
FAMMM_NODISCARD fammm_status fammm_block_unit_factor(fammm_blocks_solver *solver,
                                                     const fammm_block_unit *unit,
                                                     const double *diagonal, double *core,
                                                     size_t ld, fammm_log_product *determinant,
                                                     fammm_error *err);
/* For all of a block's units and one column: t = F'x; and then out = H (x - Q t) + F s. */
void fammm_block_gather(const fammm_blocks_solver *solver, const fammm_block *block, size_t m,
                        const double *x, double *t);
void fammm_block_scatter(const fammm_blocks_solver *solver, const fammm_block *block, size_t m,
                         const double *x, const double *t, const double *s, double *out);
/* The unit's own part of V^-1, from S^-1: all of it, or its diagonal. It lasts to the next call. */
const double *fammm_block_unit_inverse(const fammm_blocks_solver *solver,
                                       const fammm_block_unit *unit, const double *core, size_t ld,
                                       bool only_diagonal);
/* Add a local kernel's matrix A to the lower triangle of `a`, which has the unit's order. */
void fammm_block_unit_add(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                          const fammm_kernel *kernel, double *a);
/* Add F'AF to the core. */
void fammm_block_unit_add_reduced(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                                  const fammm_kernel *kernel, double *core, size_t ld);

/* traces.c */
fammm_status fammm_blocks_traces(fammm_solver *base, size_t count, const fammm_kernel *kernels,
                                 double *out, fammm_error *err);
fammm_status fammm_blocks_trace_products(fammm_solver *base, size_t count,
                                         const fammm_kernel *kernels, double *out,
                                         fammm_error *err);
fammm_status fammm_blocks_inverse_diagonal(fammm_solver *base, double *out, fammm_error *err);

static inline const fammm_blocks_plan *fammm_blocks_plan_of(const fammm_blocks_solver *solver)
{
    return (const fammm_blocks_plan *)solver->base.plan;
}

#endif
