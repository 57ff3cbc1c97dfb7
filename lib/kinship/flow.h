/* The flow of genes through a pedigree, which implies a relationship matrix.
 *
 * Each node's value is u_j = w_j (u_father + u_mother) + e_j, with independent e_j of variance d_j
 * and an unknown parent counted as 0. So u = T e, and K = T D T' (Henderson). w is 1/2, but on X a
 * male has w = 1 and no father. */
#ifndef FAMMM_KINSHIP_FLOW_H
#define FAMMM_KINSHIP_FLOW_H

#include "core/marks.h"
#include "kinship/pedigree.h"
#include "linalg/matrix.h"

typedef struct fammm_flow_node {
    int32_t father, mother; /* earlier nodes, or FAMMM_NO_PARENT */
    double weight;          /* w */
    double sampling;        /* d */
} fammm_flow_node;

typedef struct fammm_flow {
    fammm_arena arena;
    size_t n_rows, n;
    int32_t *node_of; /* each row */
    int32_t *row_of;  /* each node: its first */
    fammm_flow_node *node;
    double *diagonal; /* of each node */
} fammm_flow;

/* A, or X if `x_linked`, times `scale`, as an implied matrix with the pedigree's IDs. */
FAMMM_NODISCARD fammm_status fammm_flow_matrix(const fammm_pedigree *pedigree, bool x_linked,
                                               double scale, fammm_matrix **out, fammm_error *err);
/* The flow behind an implied matrix; NULL for a stored one. */
const fammm_flow *fammm_matrix_flow(const fammm_matrix *matrix);
/* A flow to fill in, or NULL without memory; and its matrix, which takes it over on failure too. */
fammm_flow *fammm_flow_alloc(size_t n_rows, size_t n);
FAMMM_NODISCARD fammm_status fammm_flow_adopt(fammm_flow *flow, const fammm_ids *ids,
                                              fammm_matrix **out, fammm_error *err);
void fammm_flow_free(void *data);
/* Turn `diagonal` from its values without inbreeding into K's own, and fill in `sampling`. */
FAMMM_NODISCARD fammm_status fammm_flow_inbreed(fammm_flow *flow, fammm_error *err);
/* The `columns` of a matrix form, for a flow. */
FAMMM_NODISCARD fammm_status fammm_flow_columns(const void *data, size_t count, const int32_t *rows,
                                                fammm_column_fn *receive, void *context,
                                                fammm_error *err);

/* Several columns of K at once, on only those nodes that matter to them. */
static constexpr int FAMMM_FLOW_PANEL = 16;

typedef struct fammm_flow_panel {
    const fammm_flow *flow;
    fammm_marks pending;
    size_t count;
    int32_t *order; /* the nodes in use, ascending */
    int32_t *slot;  /* each node's row of `value`; row 0 is zero, and serves the others and -1 */
    double (*value)[FAMMM_FLOW_PANEL];
} fammm_flow_panel;

/* Check `arena` afterwards, and release `value` with fammm_free. */
fammm_flow_panel fammm_flow_panel_start(const fammm_flow *flow, fammm_arena *arena);
/* Use no node. */
void fammm_flow_panel_clear(fammm_flow_panel *panel);
/* Use the nodes that are `pending`, and all their ancestors. */
void fammm_flow_panel_use_ancestors(fammm_flow_panel *panel);
/* Column c of `value` becomes K[., nodes[c]], on the nodes in use. Among them must be the ancestors
 * of `nodes`; a value is right if every path to it from those is in use too. */
void fammm_flow_panel_compute(fammm_flow_panel *panel, size_t width, const int32_t *nodes);

#endif
