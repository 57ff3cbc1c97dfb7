/* A basis in which both parts of a blend are diagonal, found family by family:
 *
 *     T V(h) T' = I + (h - centre) diag(slope),        V(h) = (1 - h) A_0 + h A_1.
 *
 * Each family's probands come once more by themselves, with a negative sign, as in gls/proband.c.
 */
#ifndef FAMMM_SCAN_SMALL_PENCIL_H
#define FAMMM_SCAN_SMALL_PENCIL_H

#include "scan/small/blend.h"

/* Immutable. */
typedef struct fammm_pencil {
    size_t size; /* of a vector in the basis; 0 if V(centre) could not be factored */
    double centre;
    double *slope, *sign;
    size_t n_pieces;
    struct fammm_pencil_piece *pieces;
} fammm_pencil;

/* O(sum of the blocks' orders cubed). */
FAMMM_NODISCARD fammm_status fammm_pencil_start(const fammm_blend *blend,
                                                const fammm_partition *blocks, fammm_arena *arena,
                                                fammm_pencil *out, fammm_error *err);
/* T x, at a cost in proportion to the entries of x that are not zero. */
void fammm_pencil_enter(const fammm_pencil *pencil, const double *x, double *out);

#endif
