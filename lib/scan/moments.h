/* What the tests need of a variant: a = G'P y and B = G'P G for its tested columns G, as jets.
 * P = V^-1 - V^-1 X (X'V^-1 X)^-1 X'V^-1, with the working diagonal of a non-Gaussian fit in V. */
#ifndef FAMMM_SCAN_MOMENTS_H
#define FAMMM_SCAN_MOMENTS_H

#include "scan/jets.h"
#include "scan/null.h"

/* The tables that all threads share. */
typedef struct fammm_tables fammm_tables;

/* Tabulate stage 0. `directions` is NULL for values only. Both must outlive the result. */
FAMMM_NODISCARD fammm_status fammm_tables_new(const fammm_null *null,
                                              const fammm_directions *directions,
                                              fammm_tables **out, fammm_error *err);
void fammm_tables_free(fammm_tables *tables);
/* The forms of stage 0. */
const struct fammm_forms *fammm_tables_forms(const fammm_tables *tables);
/* With rounding allowed, hard calls with this many carriers need not be listed. */
size_t fammm_tables_common_from(const fammm_tables *tables);
/* Whether stage 1 is worth its memory. */
bool fammm_tables_can_extend(const fammm_tables *tables);
/* Tabulate stage 1, once, before any thread asks for it. Stage 0 may be in use meanwhile. */
FAMMM_NODISCARD fammm_status fammm_tables_extend(fammm_tables *tables, fammm_error *err);

/* The jets of one variant. B's triangle is b[0], b[1] and b[2]; all but a[0] and b[0] need an
 * interaction. */
typedef struct fammm_products {
    const double *a[2], *b[3];
    const double *r; /* y'P y */
    size_t columns;  /* those before the first that is collinear */
} fammm_products;

/* A column is collinear if X and the earlier column leave no more of g'V^-1 g unexplained. */
static constexpr double FAMMM_LEAST_SHARE = 1e-9;

/* One thread's work on up to `capacity` variants at a time. */
typedef struct fammm_moments fammm_moments;

FAMMM_NODISCARD fammm_status fammm_moments_new(const fammm_tables *tables, size_t capacity,
                                               fammm_moments **out, fammm_error *err);
void fammm_moments_free(fammm_moments *moments);
/* Accept single precision where it saves much time, for a relative error in B of about 1e-7. It is
 * at most 1e-5, and 2e-6 for a hit. */
void fammm_moments_allow_rounding(fammm_moments *moments);
/* The least tolerance that leaves room for that: hits are held to a hundredth of it. */
static constexpr double FAMMM_ROUNDED_TOLERANCE = 2e-4;
/* Leave stage 0 of the common variants to `leader`, if it can do them along with its own. It has
 * the same cohort, and is always given the same variants first. Either may be NULL. */
void fammm_moments_follow(fammm_moments *moments, fammm_moments *leader);

/* Do a stage's sums for the `count` variants whose places are `chosen`. Stage 1 follows stage 0.
 * A variant's sums do not depend on which others are chosen, to the last bit. */
FAMMM_NODISCARD fammm_status fammm_moments_sum(fammm_moments *moments, int stage,
                                               const fammm_carriers *variants, size_t count,
                                               const size_t *chosen, fammm_error *err);
/* The jets up to that stage of the variant in that place; valid until the next call. */
fammm_products fammm_moments_products(fammm_moments *moments, int stage, size_t place);

#endif
