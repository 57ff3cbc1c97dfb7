/* A square root R R' of a block-diagonal, positive semi-definite matrix. */
#ifndef FAMMM_SIM_ROOT_H
#define FAMMM_SIM_ROOT_H

#include "core/alloc.h"
#include "dist/random.h"
#include <fammm/status.h>

typedef double fammm_block_entry_fn(size_t i, size_t j, const void *context);

typedef struct fammm_root {
    size_t n_blocks;
    int32_t *start;  /* block b is member[start[b]] to member[start[b + 1] - 1] */
    int32_t *member; /* rows of the whole matrix */
    double *factor;  /* each block's square, one after another */
} fammm_root;

/* Row i of n is in block label[i], or left out if that is negative. The arena holds the result.
 * `what` names the matrix in a message. O(m^3) for a block of m. */
FAMMM_NODISCARD fammm_status fammm_root_build(size_t n, const int32_t *label, size_t n_blocks,
                                              fammm_block_entry_fn *entry, const void *context,
                                              const char *what, fammm_arena *arena, fammm_root *out,
                                              fammm_error *err);
/* x += R z, for standard normal z. */
void fammm_root_add_draw(const fammm_root *root, fammm_random *random, double *x);

#endif
