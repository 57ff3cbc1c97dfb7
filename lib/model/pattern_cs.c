/* Compound symmetry: one correlation between any two columns. */
#include "model/pattern.h"

static size_t the_one(size_t, size_t, size_t)
{
    return 0;
}

/* The eigenvalues are 1 - rho and 1 + (q - 1) rho. */
static double lower(size_t q)
{
    return -1.0 / (double)(q - 1);
}

static const fammm_correlation EQUAL = {
    .count = fammm_one_correlation, .index = the_one, .lower = lower};

const fammm_pattern fammm_pattern_cs = {"cs", FAMMM_SCALES_COMMON, &EQUAL, true};
const fammm_pattern fammm_pattern_csh = {"csh", FAMMM_SCALES_DEVIATION, &EQUAL, false};
