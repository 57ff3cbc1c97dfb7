#include "kinship/grm_marker.h"

#include <math.h>

/* These two leave the mean NaN if all are missing. */
FAMMM_VECTORISED static void describe_calls(size_t n, fammm_marker *m)
{
    size_t two = 0, one = 0, missing = 0;
    for (size_t first = 0; first < n; first += 32) {
        const uint64_t word = fammm_marker_calls(m, first, n);
        two += __builtin_popcountll(fammm_calls_equal(word, FAMMM_CALL_TWO));
        one += __builtin_popcountll(fammm_calls_equal(word, FAMMM_CALL_ONE));
        missing += __builtin_popcountll(fammm_calls_equal(word, FAMMM_CALL_MISSING));
    }
    const size_t zero = n - two - one - missing;
    m->usual = fammm_call_of(zero >= one && zero >= two ? 0 : one >= two ? 1 : 2);
    m->has_holes = missing > 0;
    m->mean = missing < n ? (double)(2 * two + one) / (double)(n - missing) : NAN;
}

FAMMM_VECTORISED static void describe_dosages(size_t n, const double *dosage, fammm_marker *m)
{
    constexpr int QUADS = 4; /* of sums, which do not wait for each other */
    fammm_quad sums[QUADS] = {};
    fammm_verdicts counts = {};
    size_t i = 0;
    for (; i + 4 * (size_t)QUADS <= n; i += 4 * (size_t)QUADS)
        for (size_t q = 0; q < QUADS; q++) {
            const fammm_quad x = FAMMM_READ_QUAD(dosage + i + 4 * q);
            const fammm_verdicts called = x < INFINITY;
            sums[q] += (fammm_quad)((fammm_verdicts)x & called);
            counts -= called;
        }
    const fammm_quad all = sums[0] + sums[1] + (sums[2] + sums[3]);
    double sum = all[0] + all[1] + (all[2] + all[3]);
    size_t count = (size_t)(counts[0] + counts[1] + counts[2] + counts[3]);
    for (; i < n; i++) {
        sum += isnan(dosage[i]) ? 0.0 : dosage[i];
        count += !isnan(dosage[i]);
    }
    m->has_holes = count < n;
    m->mean = count ? sum / (double)count : NAN;
}

bool fammm_marker_describe(size_t n, const fammm_variant *variant, double min_frequency,
                           fammm_marker *marker)
{
    *marker = (fammm_marker){.calls = variant->packed, .usual = FAMMM_CALL_ZERO};
    if (variant->packed)
        describe_calls(n, marker);
    else
        describe_dosages(n, variant->dosage, marker);
    const double minor = (marker->mean < 1.0 ? marker->mean : 2.0 - marker->mean) / 2.0;
    if (!(minor > 1e-10) || minor < min_frequency * (1.0 - 1e-12))
        return false;
    marker->scale = 1.0 / sqrt(2.0 * minor * (1.0 - minor));
    for (unsigned copies = 0; copies <= 2; copies++)
        marker->z[fammm_call_of(copies)] = (float)((copies - marker->mean) * marker->scale);
    return true;
}
