/* One observation's likelihood, integrated over a normal linear predictor.
 *
 * Both rules are the trapezoid's, whose error falls exponentially as the step shrinks: about
 * exp(-2 pi^2 / step) for the logistic's poles at i pi. Gauss-Hermite nodes would need to grow with
 * the square of the deviation, and an exponential each. */
#include "fit/family.h"

#include <math.h>

/* The integrand is dropped where it is below exp(-NEGLIGIBLE) of its peak. */
#define NEGLIGIBLE 25.0

/* A case. With p the logistic function, p' = p - p^2, so every derivative of E p is a sum of the
 * moments E p^k. On an even grid, the odds and the normal weights follow by multiplication. */
static fammm_expansion integrate_case(double mean, double deviation)
{
    const double step = 0.85 / sqrt(1.0 + deviation * deviation), reach = 6.7;
    const double shift = mean < 0.0 ? fmin(deviation, -mean / deviation) : 0.0;
    const int pairs = (int)((reach + 0.5 * shift) / step) + 1;
    const double centre = 0.5 * shift, growth = exp(-step * step);
    const double odds_step = exp(-deviation * step), lean = exp(-centre * step);

    /* Lane 0 walks up from the centre, and lane 1 down. */
    const double odds_ratio[2] = {odds_step, 1.0 / odds_step};
    const double first = exp(-mean - deviation * centre), half = sqrt(growth);
    double odds[2] = {first, first / odds_step}, weight[2] = {1.0, half / lean};
    double ratio[2] = {half * lean, half * growth / lean};
    double m1[2] = {0}, m2[2] = {0}, m3[2] = {0}, m4[2] = {0};
    for (int k = 0; k < pairs; k++) {
#pragma omp simd
        for (int lane = 0; lane < 2; lane++) {
            const double p = 1.0 / (1.0 + odds[lane]), term = weight[lane] * p, square = p * p;
            m1[lane] += term;
            m2[lane] += term * p;
            m3[lane] += term * square;
            m4[lane] += term * p * square;
            odds[lane] *= odds_ratio[lane];
            weight[lane] *= ratio[lane];
            ratio[lane] *= growth;
        }
    }
    const double total = m1[0] + m1[1], scale = 1.0 / total;
    const double p1 = (m2[0] + m2[1]) * scale, p2 = (m3[0] + m3[1]) * scale;
    const double p3 = (m4[0] + m4[1]) * scale;
    const double curvature = p1 - 2.0 * p2 + p1 * p1;
    const double slope = curvature * (1.0 + 2.0 * p1) - 2.0 * (2.0 * p2 - 3.0 * p3 + p1 * p2);
    return (fammm_expansion){
        log(total * step * 0.25 * M_2_SQRTPI * M_SQRT2) - 0.5 * centre * centre, 1.0 - p1,
        curvature, curvature > FAMMM_LEAST_WEIGHT ? slope / curvature : -1.0};
}

/* The peak of p(y | eta) N(eta; mean, variance), by Newton steps that are shortened as the
 * weight's own growth requires: it changes by at most a factor e for a unit of eta. */
static double find_peak(fammm_outcome outcome, double mean, double variance)
{
    double eta = outcome.is_poisson ? fmin(mean, log((outcome.count + 1.0) / outcome.size)) : mean;
    for (int i = 0; i < 500; i++) {
        const fammm_expansion at = fammm_outcome_expand(outcome, eta);
        const double step = (variance * at.score - (eta - mean)) / (variance * at.weight + 1.0);
        eta += copysign(log1p(fabs(step)), step);
        if (!(fabs(step) > 1e-7))
            break;
    }
    return eta;
}

/* Sums of weight x^k for k up to 3. */
static void add_moments(double sums[4], double weight, double x)
{
    for (int k = 0; k < 4; k++) {
        sums[k] += weight;
        weight *= x;
    }
}

/* Laplace's method, where the variance is so small that cumulants over its powers would be
 * rounding error. */
static fammm_expansion integrate_narrow(fammm_outcome outcome, fammm_expansion top, double variance)
{
    const double w = top.weight, shrink = 1.0 / (1.0 + variance * w);
    const double second = outcome.is_poisson ? w : w * (1.0 - 6.0 * w / outcome.size);
    return (fammm_expansion){top.value - 0.5 * variance * top.score * top.score + 0.5 * log(shrink),
                             top.score - 0.5 * variance * w * top.skew,
                             w * shrink + 0.5 * variance * second, top.skew};
}

/* Any outcome, on a grid about the peak. The derivatives of log E p are the cumulants of eta given
 * y, over powers of the variance. */
static fammm_expansion integrate_any(fammm_outcome outcome, double mean, double variance)
{
    const double peak = find_peak(outcome, mean, variance), gap = peak - mean;
    const fammm_expansion top = fammm_outcome_expand(outcome, peak);
    if (variance * (1.0 + top.weight) < 1e-5)
        return integrate_narrow(outcome, top, variance);
    const double step = 0.6 / sqrt(1.0 / variance + top.weight + 4.0);
    double sums[4] = {1.0, 0.0, 0.0, 0.0};
    for (int side = -1; side <= 1; side += 2) {
        double height = 0.0;
        for (int k = 1; height > -NEGLIGIBLE - 10.0 && k < 100000; k++) {
            const double x = side * k * step;
            height = fammm_outcome_expand(outcome, peak + x).value - top.value -
                     0.5 * x * (x + 2.0 * gap) / variance;
            add_moments(sums, exp(height), x);
        }
    }
    const double x1 = sums[1] / sums[0], x2 = sums[2] / sums[0] - x1 * x1;
    const double x3 = sums[3] / sums[0] - x1 * (3.0 * x2 + x1 * x1);
    const double weight = (variance - x2) / (variance * variance);
    return (fammm_expansion){
        top.value - 0.5 * gap * gap / variance + log(sums[0] * step / sqrt(2.0 * M_PI * variance)),
        (gap + x1) / variance, weight,
        weight > FAMMM_LEAST_WEIGHT ? -x3 / (variance * variance * variance * weight) : top.skew};
}

fammm_expansion fammm_outcome_integrate(fammm_outcome outcome, double mean, double variance)
{
    if (!isfinite(mean) || !isfinite(variance))
        return (fammm_expansion){NAN, NAN, NAN, NAN};
    if (!outcome.is_poisson && outcome.size == 1.0 && fabs(mean) < 200.0 && variance < 1e4) {
        const double sign = outcome.count > 0.0 ? 1.0 : -1.0;
        fammm_expansion result = integrate_case(sign * mean, sqrt(variance));
        result.score *= sign;
        result.skew *= sign;
        return result;
    }
    return integrate_any(outcome, mean, variance);
}
