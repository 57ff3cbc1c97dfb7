/* Inside a simulated study. */
#ifndef FAMMM_SIM_STUDY_H
#define FAMMM_SIM_STUDY_H

#include "dist/random.h"
#include "kinship/pedigree.h"

#include <fammm/simulate.h>

static constexpr int FAMMM_STUDY_SETTINGS = FAMMM_STUDY_CAUSAL_VARIANCE + 1;

struct fammm_study_options {
    double value[FAMMM_STUDY_SETTINGS];
};

struct fammm_study {
    fammm_study_options options;
    uint64_t seed;
    fammm_pedigree *pedigree;
    fammm_table *table;
    int32_t *person; /* of each row of the table */
    double *genetic; /* each member's sum of the causal variants' effects, centred */
    fammm_truth *truth;
    size_t n_truths, truth_capacity;
    uint64_t n_traits;
};

/* Each part draws from streams of its own, so that changing one leaves the others as they were.
 * Traits have the streams from 0 on. */
typedef enum fammm_study_part {
    FAMMM_DRAW_PEDIGREE = 1,
    FAMMM_DRAW_VISITS,
    FAMMM_DRAW_VARIANT
} fammm_study_part;

static inline fammm_random fammm_study_random(uint64_t seed, fammm_study_part part, uint64_t index)
{
    return fammm_random_start(seed, (uint64_t)part << 56 | index);
}

/* The steps of fammm_study_new, in order. */
FAMMM_NODISCARD fammm_status fammm_study_make_pedigree(const fammm_pedigree *given,
                                                       fammm_study *study, fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_study_make_table(fammm_study *study, fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_study_make_causal(fammm_study *study, fammm_error *err);

FAMMM_NODISCARD fammm_status fammm_study_add_truth(fammm_study *study, const char *trait,
                                                   const char *name, double value,
                                                   fammm_error *err);
/* Forget the truths from `count` on. */
void fammm_study_drop_truths(fammm_study *study, size_t count);

#endif
