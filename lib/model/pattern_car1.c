/* Autoregression in continuous time: the correlation rho^gap. The coordinate is phi, the
 * correlation over the term's own time unit, so that the users' unit does not matter. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/simd.h"
#include "model/occasions.h"
#include "model/pattern.h"

#include <math.h>
#include <string.h>

static size_t always_one(size_t)
{
    return 1;
}

static double lower(size_t)
{
    return 0.0;
}

static const fammm_correlation OVER_TIME = {.count = always_one, .lower = lower};

const fammm_pattern fammm_pattern_car1 = {"car1", FAMMM_SCALES_COMMON, &OVER_TIME, false};

double fammm_kernel_at_gap(const fammm_kernel *kernel, double gap)
{
    double sum = 0.0;
    for (size_t order = 0; order < 3; order++)
        if (kernel->c[order] != 0.0)
            sum += kernel->c[order] * fammm_power_derivative(kernel->phi, fabs(gap), order);
    return sum;
}

/* e^x for x <= 0, in a form that vectorises: 2^k times a Taylor series within ln(2) / 2. It is 0
 * from e^-200 down, which keeps products of correlations clear of slow, subnormal numbers. */
FAMMM_INLINE double exponential(double x)
{
    constexpr double ROUNDER = 0x1.8p52;
    constexpr double LN2_HIGH = 0x1.62e42feep-1;
    constexpr double LN2_LOW = 0x1.a39ef35793c76p-33;
    constexpr double LEAST = 200.0;
    const double rounded = x * M_LOG2E + ROUNDER, k = rounded - ROUNDER;
    const double r = x - k * LN2_HIGH - k * LN2_LOW;
    /* In pairs of terms, which do not wait for each other as Horner's steps would. */
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    double series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
    const double margin = x + LEAST;
    uint64_t bits, exponent, sign;
    memcpy(&bits, &series, sizeof bits);
    memcpy(&exponent, &rounded, sizeof exponent);
    memcpy(&sign, &margin, sizeof sign);
    bits = (bits + (exponent << 52)) & ((sign >> 63) - 1);
    memcpy(&series, &bits, sizeof series);
    return series;
}

FAMMM_VECTORISED void fammm_kernel_at_gaps(const fammm_kernel *kernel, size_t count,
                                           const double *gaps, double *out)
{
    const double phi = kernel->phi;
    if (!(phi > 1e-20 && phi <= 1.0)) {
        for (size_t i = 0; i < count; i++)
            out[i] = fammm_kernel_at_gap(kernel, gaps[i]);
        return;
    }
    const double rate = log(phi), constant = kernel->c[0], linear = kernel->c[1] / phi;
    const double quadratic = kernel->c[2] / (phi * phi);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double s = fabs(gaps[i]);
        out[i] = (constant + s * (linear + (s - 1.0) * quadratic)) * exponential(s * rate);
    }
}

fammm_status fammm_term_measure_gaps(const fammm_term *term, size_t n, double *unit, double *mean,
                                     fammm_error *err)
{
    fammm_occasion *sorted = fammm_alloc(n, sizeof *sorted);
    if (!sorted)
        return fammm_no_memory(err, "a term's times");
    for (size_t i = 0; i < n; i++)
        sorted[i] = (fammm_occasion){term->level[i], (int32_t)i, term->time[i]};
    fammm_occasions_sort(n, sorted);
    /* Across levels only if no level has two times, as with one visit each and a matrix. */
    double least = INFINITY, sum = 0.0, count = 0.0;
    for (int across = 0; across < 2 && count == 0.0; across++) {
        for (size_t i = 1; i < n; i++) {
            const double gap = fabs(sorted[i].when - sorted[i - 1].when);
            if (gap > 0.0 && (across || sorted[i].group == sorted[i - 1].group)) {
                least = fmin(least, gap);
                sum += gap;
                count++;
            }
        }
    }
    fammm_free(sorted);
    *mean = count > 0.0 ? sum / count : 1.0;
    /* A far smaller unit would push phi so near 1 that it lost its digits. */
    *unit = count > 0.0 ? fmax(least, 1e-3 * *mean) : 1.0;
    return FAMMM_OK;
}
