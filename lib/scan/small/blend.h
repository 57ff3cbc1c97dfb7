/* A model of variances alone: V = scale * sum_k share_k A_k, for any shares that are not negative
 * and sum to 1. Each A_k has a mean diagonal of 1 over the rows that it touches. */
#ifndef FAMMM_SCAN_SMALL_BLEND_H
#define FAMMM_SCAN_SMALL_BLEND_H

#include "fit/fit.h"

static constexpr int FAMMM_MOST_PARTS = 5;

typedef struct fammm_blend {
    const fammm_fit *fit;
    size_t count;                   /* of the parts; 0 if the model is of another kind */
    double unit[FAMMM_MOST_PARTS];  /* the value of each of the space's variables in its A_k */
    double share[FAMMM_MOST_PARTS]; /* at the fit */
    /* Whether the part by itself has the spike of fit/spike.h, and the fit is not there. */
    bool is_shunned[FAMMM_MOST_PARTS];
} fammm_blend;

FAMMM_NODISCARD fammm_status fammm_blend_start(const fammm_fit *fit, fammm_blend *out,
                                               fammm_error *err);
/* theta for V = sum_k weight_k A_k */
void fammm_blend_place(const fammm_blend *blend, const double *weight, double *theta);

/* The rows of each block of V: block b has row[start[b]] to row[start[b + 1] - 1]. */
typedef struct fammm_partition {
    size_t count, widest;
    size_t *start, *row;
} fammm_partition;

/* Each block holds all the rows of its people, and lists its probands first. */
FAMMM_NODISCARD fammm_status fammm_partition_start(const fammm_cov *cov, size_t n_people,
                                                   const int32_t *person, fammm_arena *arena,
                                                   fammm_partition *out, fammm_error *err);

#endif
