/* A variant's likelihood at fixed values of V, the nodes, from tables of the null model there.
 * The scale of V is profiled out, as in scan/climb.c. */
#ifndef FAMMM_SCAN_SMALL_NODES_H
#define FAMMM_SCAN_SMALL_NODES_H

#include "scan/null.h"

static constexpr int FAMMM_TILE = 20; /* nodes that are evaluated together */

/* A tested column g has `n_units` entries, and g'V^-1 g is a sum over `n_pairs` pairs of them. */
typedef struct fammm_nodes {
    const fammm_null *null;
    size_t n_tiles, n_units, n_pairs;
    double *values;
} fammm_nodes;

/* The null model at one node. */
typedef struct fammm_null_node {
    const double *pairs;  /* V^-1 at each pair */
    const double *linear; /* [V^-1 X L'^-1, P y] for L L' = X'V^-1 X; n_units by p + 1 */
    double logdet;        /* log|V|, and under REML log|X'V^-1 X| too */
    double rss;           /* y'P y */
} fammm_null_node;

/* The bytes of the tables. */
double fammm_nodes_bytes(const fammm_nodes *nodes);
/* Allocate the tables; check the arena afterwards. A node that is never set gives NaN. */
void fammm_nodes_make_room(fammm_nodes *nodes, fammm_arena *arena);
void fammm_nodes_set(fammm_nodes *nodes, size_t index, const fammm_null_node *node);
/* Twice the null log-likelihood at a node, with the constant of the heights below under ML. */
double fammm_node_height(const fammm_null *null, const fammm_null_node *node);

/* The units or the pairs at which a variant is not zero. */
typedef struct fammm_entries {
    size_t count;
    uint32_t *index;
    /* For a unit, each tested column. For a pair, their products in the order of B's triangle; the
     * product of two different units counts both ways. */
    double *value[3];
} fammm_entries;

/* Check the arena afterwards. */
fammm_entries fammm_entries_room(size_t count, size_t columns, fammm_arena *arena);

/* A model with tested columns, at each node of a tile. */
typedef struct fammm_tile_fit {
    double height[FAMMM_TILE];                     /* twice the log-likelihood, or NaN */
    double beta[FAMMM_TILE], variance[FAMMM_TILE]; /* of the last column */
    double scale[FAMMM_TILE];                      /* by which V is best multiplied */
    double volume[FAMMM_TILE]; /* the determinant of all their estimates' covariance */
    double wald[FAMMM_TILE];   /* of all of them */
} fammm_tile_fit;

/* The first `count` nested models. */
void fammm_nodes_fit(const fammm_nodes *nodes, size_t tile, const fammm_entries *units,
                     const fammm_entries *pairs, size_t count, fammm_tile_fit *out);

#endif
