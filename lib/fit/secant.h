/* Correcting an approximate information matrix by what the last steps showed. The average and the
 * expected information converge only linearly, and slowly in a small sample. */
#ifndef FAMMM_FIT_SECANT_H
#define FAMMM_FIT_SECANT_H

#include "core/alloc.h"

typedef struct fammm_secant {
    size_t n, count;
    bool has_last;
    double *theta, *gradient, *information; /* at the last point */
    double *steps, *misses;                 /* oldest first */
    double *scratch;
} fammm_secant;

/* Check the arena afterwards. */
fammm_secant fammm_secant_start(size_t n, fammm_arena *arena);
/* Learn from the step to this point, and correct its information in place. */
void fammm_secant_refine(fammm_secant *secant, const double *theta, const double *gradient,
                         double *information);
/* Whether there was anything to forget. */
bool fammm_secant_forget(fammm_secant *secant);

#endif
