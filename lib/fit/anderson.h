/* Anderson's acceleration of a fixed-point iteration x <- F(x): the next point is the combination
 * of the last few F(x) whose residuals F(x) - x cancel best. */
#ifndef FAMMM_FIT_ANDERSON_H
#define FAMMM_FIT_ANDERSON_H

#include "core/alloc.h"

static constexpr int FAMMM_ANDERSON_DEPTH = 3;

typedef struct fammm_anderson {
    size_t n;
    size_t seen;              /* points that the changes below span */
    double share;             /* of the last residual that was taken; 0 at the start */
    double *image, *residual; /* the last F(x), and F(x) - x */
    /* Changes between successive points. They only propose a direction, so floats will do. */
    float *image_change, *residual_change;
    double gram[FAMMM_ANDERSON_DEPTH * FAMMM_ANDERSON_DEPTH];
} fammm_anderson;

fammm_anderson fammm_anderson_start(size_t n, fammm_arena *arena);
void fammm_anderson_restart(fammm_anderson *anderson);
/* Replace x by the next point, given image = F(x). */
void fammm_anderson_step(fammm_anderson *anderson, const double *image, double *x);
/* The same where F is far from linear: go only part of the way to F(x), and by Aitken's rule the
 * less, the more the residual has turned back on the last one. */
void fammm_anderson_relax(fammm_anderson *anderson, const double *image, double *x);

#endif
