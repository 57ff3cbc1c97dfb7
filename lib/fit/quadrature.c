/* One observation's likelihood, integrated over a normal linear predictor.
 *
 * Both rules are the trapezoid's, whose error falls exponentially as the step shrinks: about
 * exp(-2 pi^2 / step) for the logistic's poles at i pi. Gauss-Hermite nodes would need to grow with
 * the square of the deviation, and an exponential each. */
#include "fit/family.h"

#include "core/simd.h"

#include <math.h>

/* The integrand is dropped where it is below exp(-NEGLIGIBLE) of its peak. */
static constexpr double NEGLIGIBLE = 25.0;

/* A case, or for a sign of -1 a control. With p the logistic function, p' = p - p^2, so every
 * derivative of E p is a sum of the moments E p^k. On an even grid, the odds and the normal weights
 * follow by multiplication. */
FAMMM_VECTORISED static fammm_expansion integrate_case(double sign, double eta, double variance)
{
    const double mean = sign * eta;
    /* An unlikely case moves the integrand's peak, by at most this many deviations. */
    const double deviation = sqrt(variance), step = 0.85 / sqrt(1.0 + variance);
    const double shift = mean >= 0.0 ? 0.0 : variance < -mean ? deviation : -mean / deviation;
    const int rounds = (int)((6.5 + shift) * 0.5 / step) + 1;

    /* The lanes start at 0, 1, -1 and -2 steps, and each moves out by two. */
    const double g = exp(-0.5 * step * step), g4 = g * g * g * g, g8 = g4 * g4;
    const double down = exp(-deviation * step), up = 1.0 / down;
    const fammm_quad odds_ratio = {down * down, down * down, up * up, up * up};
    fammm_quad odds = exp(-mean) * (fammm_quad){1.0, down, up, up * up};
    fammm_quad weight = {1.0, g, g, g4}, ratio = {g4, g8, g8, g8 * g4};
    fammm_quad m1 = {}, m2 = {}, m3 = {}, m4 = {};
    for (int k = 0; k < rounds; k++) {
        const fammm_quad p = 1.0 / (1.0 + odds), term = weight * p, square = p * p;
        m1 += term;
        m2 += term * p;
        m3 += term * square;
        m4 += term * p * square;
        odds *= odds_ratio;
        weight *= ratio;
        ratio *= g8;
    }
    const double total = m1[0] + m1[1] + (m1[2] + m1[3]), scale = 1.0 / total;
    const double p1 = (m2[0] + m2[1] + (m2[2] + m2[3])) * scale;
    const double p2 = (m3[0] + m3[1] + (m3[2] + m3[3])) * scale;
    const double p3 = (m4[0] + m4[1] + (m4[2] + m4[3])) * scale;
    const double curvature = p1 - 2.0 * p2 + p1 * p1;
    const double slope = curvature * (1.0 + 2.0 * p1) - 2.0 * (2.0 * p2 - 3.0 * p3 + p1 * p2);
    return (fammm_expansion){log(total * step * 0.25 * M_2_SQRTPI * M_SQRT2), sign * (1.0 - p1),
                             curvature,
                             sign * (curvature > FAMMM_LEAST_WEIGHT ? slope / curvature : -1.0)};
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
    if (!outcome.is_poisson && outcome.size == 1.0 && fabs(mean) < 200.0 && variance < 1e4)
        return integrate_case(2.0 * outcome.count - 1.0, mean, variance);
    return integrate_any(outcome, mean, variance);
}
