/* First-order autoregression: the correlation rho^lag. */
#include "model/pattern.h"

static double entry(const double *rho, size_t a, size_t b, size_t k, size_t l)
{
    const size_t order = (k != FAMMM_NONE) + (l != FAMMM_NONE);
    return fammm_power_derivative(rho[0], (double)(b - a), order);
}

static const fammm_correlation DECAY = {.count = fammm_one_correlation, .entry = entry};

const fammm_pattern fammm_pattern_ar1 = {"ar1", FAMMM_SCALES_COMMON, &DECAY, false};
const fammm_pattern fammm_pattern_arh1 = {"arh1", FAMMM_SCALES_DEVIATION, &DECAY, false};
