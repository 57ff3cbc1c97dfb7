/* V^-1 g and P g themselves, summed over each person's rows, where the moments give only g'P g. */
#ifndef FAMMM_SCAN_PROJECTION_H
#define FAMMM_SCAN_PROJECTION_H

#include "scan/forms.h"

static constexpr int FAMMM_PANEL = 8; /* variants solved together */

/* For one thread. The variants of a panel lie side by side, `lanes` to a row. */
typedef struct fammm_projection {
    const fammm_null *null;
    const fammm_forms *forms;

    /* Results of the last solve. */
    size_t lanes;
    size_t count; /* the carriers and their relatives, */
    int32_t *people;
    double *solved; /* V^-1 g, with a row for every person, but zero for all others */
    double *linear; /* g'V^-1 [X y] for the null's data: p + 1 rows, and then scratch */

    double *dosage;
    unsigned char *role;
    fammm_solver *solver; /* where the forms have no pairs, or there is an interaction */
    double *rows, *entered, *image;
    fammm_arena arena;
} fammm_projection;

/* `lanes` is 1 or FAMMM_PANEL, and `forms` are of stage 0. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_projection_start(const fammm_null *null,
                                                    const fammm_forms *forms, size_t lanes,
                                                    fammm_projection *out, fammm_error *err);
void fammm_projection_release(fammm_projection *projection);

/* In small families, this costs in proportion to the carriers' relatives. */
FAMMM_NODISCARD fammm_status fammm_projection_solve(fammm_projection *projection, size_t count,
                                                    const fammm_carriers *const *variants,
                                                    fammm_error *err);
/* After a solve of one variant: P g for the listed people, or the first `count` for NULL. */
void fammm_projection_adjust(const fammm_projection *projection, size_t count,
                             const int32_t *people, double *out);
/* P times g (modifier - overlap), for each row. */
FAMMM_NODISCARD fammm_status fammm_projection_interaction(fammm_projection *projection,
                                                          const fammm_carriers *variant,
                                                          double overlap, double *out,
                                                          fammm_error *err);

#endif
