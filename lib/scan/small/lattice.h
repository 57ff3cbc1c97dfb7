/* Points spread over the shares of some parts: all ways to deal some steps among them. They lie
 * closer near a share of 0, where the likelihood changes fastest. */
#ifndef FAMMM_SCAN_SMALL_LATTICE_H
#define FAMMM_SCAN_SMALL_LATTICE_H

#include "scan/small/blend.h"

/* Immutable. */
typedef struct fammm_lattice {
    size_t parts, count, degree;
    double (*share)[FAMMM_MOST_PARTS];
    /* For each point, the `degree` that moving one step reaches, with itself for a move that cannot
     * be made. */
    uint16_t *neighbours;
} fammm_lattice;

/* For 2 parts or more, but fewer than a blend can have. The middle of the lattice has shares in
 * proportion to `weight`. Check the arena afterwards. */
fammm_lattice fammm_lattice_start(size_t parts, const double *weight, fammm_arena *arena);

#endif
