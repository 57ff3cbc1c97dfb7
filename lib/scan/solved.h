/* The jets of G'V^-1 G by solving with V, where families are too large to tabulate them. */
#ifndef FAMMM_SCAN_SOLVED_H
#define FAMMM_SCAN_SOLVED_H

#include "scan/jets.h"
#include "scan/null.h"

/* For one thread. */
typedef struct fammm_solved fammm_solved;

/* `extends`: stage 1 may be asked for. Places are below `capacity`. */
FAMMM_NODISCARD fammm_status fammm_solved_new(const fammm_null *null,
                                              const fammm_directions *directions, bool extends,
                                              size_t capacity, fammm_solved **out,
                                              fammm_error *err);
void fammm_solved_free(fammm_solved *solved);

/* Let stage 0 use single precision where that saves much time, and say whether it will. Its forms
 * are then good to about 1e-7 of G'V^-1 G. Only before the first variant. */
bool fammm_solved_allow_rounding(fammm_solved *solved);
/* Stage 0 again for one variant, in full precision. */
FAMMM_NODISCARD fammm_status fammm_solved_redo(fammm_solved *solved, size_t place,
                                               const fammm_carriers *variant, double *sums,
                                               fammm_error *err);

/* Set the quadratic forms at the start of each variant's sums (scan/forms.h). */
FAMMM_NODISCARD fammm_status fammm_solved_add(fammm_solved *solved, int stage, size_t count,
                                              const size_t *places,
                                              const fammm_carriers *const *variants,
                                              double *const *sums, fammm_error *err);

#endif
