/* A refit on paper: maximising a variant's likelihood with every part replaced by its expansion. */
#ifndef FAMMM_SCAN_CLIMB_H
#define FAMMM_SCAN_CLIMB_H

#include "scan/doubt.h"
#include "scan/moments.h"
#include "scan/surface.h"
#include "scan/tester.h"

/* For one thread. */
typedef struct fammm_climber fammm_climber;

/* Free `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_climber_new(const fammm_surface *surface, bool is_ratio,
                                               double tolerance, fammm_climber **out,
                                               fammm_error *err);
void fammm_climber_free(fammm_climber *climber);

/* With the first m tested columns, and the jets up to `stage`. */
FAMMM_NODISCARD fammm_status fammm_climb(fammm_climber *climber, const fammm_products *products,
                                         int stage, size_t m, fammm_summit *out, fammm_error *err);

#endif
