/* A variant can leave the ML likelihood of a centred matrix with nothing but its spike. A fit then
 * adds a constant to the matrix, as fit/spike.h tells. So does this, for the null model too. */
#ifndef FAMMM_SCAN_SPARE_H
#define FAMMM_SCAN_SPARE_H

#include "scan/tester.h"

/* The shifted model's test, which the first thread that needs it makes. */
typedef struct fammm_spare fammm_spare;

/* NULL without memory. The null model must outlive it. */
fammm_spare *fammm_spare_new(const fammm_null *null, fammm_scan_test kind, double tolerance);
void fammm_spare_free(fammm_spare *spare);

/* One thread's share; start from {}. */
typedef struct fammm_spare_work {
    fammm_tester *tester;
    fammm_carriers listed;
    fammm_arena arena;
} fammm_spare_work;

void fammm_spare_work_release(fammm_spare_work *work);

/* Fill in a result that has no estimate yet. It stays as it is, and `found` false, if no matrix is
 * centred or the shifted model has no maximum either. */
FAMMM_NODISCARD fammm_status fammm_spare_test(fammm_spare *spare, fammm_spare_work *work,
                                              const fammm_carriers *variant,
                                              fammm_scan_result *result, bool *found,
                                              fammm_error *err);

#endif
