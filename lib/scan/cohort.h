/* The analysed people among a source's samples, and a variant as those who differ from the rest. */
#ifndef FAMMM_SCAN_COHORT_H
#define FAMMM_SCAN_COHORT_H

#include "core/alloc.h"
#include "core/genotypes.h"

/* People are numbered in the order of the samples. */
typedef struct fammm_cohort {
    size_t n, n_samples;
    int32_t *sample; /* of each person */
    int32_t *person; /* of each sample, or FAMMM_ABSENT */
    uint64_t *mask;  /* the low bit of each person's packed call, 32 samples a word */
    bool may_shift;  /* the model has an intercept, so a constant can be taken off the dosages */
} fammm_cohort;

/* The samples of `count` rows, which may repeat. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_cohort_start(size_t n_samples, size_t count,
                                                const int32_t *sample, fammm_cohort *out,
                                                fammm_error *err);
void fammm_cohort_release(fammm_cohort *cohort);
bool fammm_cohort_equals(const fammm_cohort *a, const fammm_cohort *b);

/* A person's dosage is `base`, plus value[c] if person[c] lists them. Missing calls have the mean.
 * The base is the commonest call where the cohort may shift, and otherwise 0. */
typedef struct fammm_carriers {
    size_t count;
    int32_t *person; /* ascending; NULL while they are only counted */
    double *value;
    const fammm_cohort *cohort;
    const uint8_t *calls; /* the batch's packed calls, or else */
    const double *dosage; /* its dosages, by sample */
    double base;
    double squares;                      /* the sum of the squared values */
    double mean, frequency, minor_count; /* among those with a call */
    size_t n_missing;
    const char *untestable; /* NULL, or a status word */
} fammm_carriers;

/* The two lists need room for this many beyond the cohort's size. */
static constexpr int FAMMM_CARRIERS_SLACK = 8;

/* Lists with room for any variant. Check the arena afterwards. */
fammm_carriers fammm_carriers_room(const fammm_cohort *cohort, fammm_arena *arena);
/* Fill `out`, whose lists the caller provides, from a decoded variant. A hard call costs little
 * more than its carriers. */
void fammm_carriers_find(const fammm_cohort *cohort, const fammm_variant *variant,
                         fammm_carriers *out);
/* The same, but `limit` carriers or more are only counted. */
void fammm_carriers_find_below(const fammm_cohort *cohort, const fammm_variant *variant,
                               size_t limit, fammm_carriers *out);
/* The variant itself if it is listed; otherwise `room`, filled with it. */
const fammm_carriers *fammm_carriers_list(const fammm_carriers *variant, fammm_carriers *room);
/* Each person's dosage, less the base. */
void fammm_carriers_expand(const fammm_carriers *carriers, size_t n, double *dosage);

#endif
