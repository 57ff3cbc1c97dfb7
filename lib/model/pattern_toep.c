/* Toeplitz: a correlation for each lag. */
#include "core/alloc.h"
#include "model/pattern.h"

static size_t lag_count(size_t q)
{
    return q - 1;
}

static size_t lag_index(size_t, size_t a, size_t b)
{
    return b - a - 1;
}

static char *lag_label(const fammm_term *, size_t k)
{
    return fammm_format(",lag%zu", k + 1);
}

static const fammm_correlation LAGS = {
    .count = lag_count, .index = lag_index, .label = lag_label, .needs_cone = true};

const fammm_pattern fammm_pattern_toep = {"toep", FAMMM_SCALES_COMMON, &LAGS, true};
const fammm_pattern fammm_pattern_toeph = {"toeph", FAMMM_SCALES_DEVIATION, &LAGS, false};
