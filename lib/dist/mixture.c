/* With K the cumulant generating function of Q, the inversion integral
 *
 *     1 / (2 pi i) * integral of exp(K(s) - s x) / s ds,    upwards across the real axis at c,
 *
 * is P(Q > x) for c > 0 and -P(Q <= x) for c < 0. The smaller of the two is taken, with c at the
 * integrand's saddlepoint: nothing then cancels, so the error is relative. The path is a hyperbola
 * that leans towards the branch points, along which exp(-s x) ends the integrand within some thirty
 * nodes of the trapezoid rule, whose own error is about exp(-2 pi LEAN / STEP). */
#include "dist/mixture.h"

#include "core/simd.h"
#include "dist/tails.h"
#include "linalg/log_product.h"

#include <math.h>

static constexpr double LEAN = M_PI / 8.0;
static constexpr double STEP = 0.17;

static constexpr int LANES = 8; /* nodes taken together */
static constexpr int MAX_NODES = 96;
static constexpr int RESCALE = 16; /* factors multiplied before the product could overflow */

static double shift_of(const fammm_mixture *mixture, size_t j)
{
    return mixture->shift ? mixture->shift[j] : 0.0;
}

/* K'(s) and K''(s) */
FAMMM_VECTORISED static void slopes(const fammm_mixture *mixture, double s, double *first,
                                    double *second)
{
    const double *shift = mixture->shift ? mixture->shift : mixture->weight;
    const double is_shifted = mixture->shift ? 1.0 : 0.0;
    double sum1 = 0.0, sum2 = 0.0;
#pragma omp simd reduction(+ : sum1, sum2)
    for (size_t j = 0; j < mixture->count; j++) {
        const double gain = 1.0 / (1.0 - 2.0 * mixture->weight[j] * s);
        const double weight = mixture->weight[j] * gain,
                     moved = is_shifted * shift[j] * gain * gain;
        sum1 += weight + moved;
        sum2 += 2.0 * weight * (weight + 2.0 * moved);
    }
    *first = sum1;
    *second = sum2;
}

typedef struct saddle {
    double c, width;
} saddle;

/* The root of K'(s) - x - 1 / s between `low` and `high`, which need not be precise. */
static saddle find_saddle(const fammm_mixture *mixture, double x, double low, double high, double s)
{
    double first, second = 1.0;
    for (int i = 0; i < 300; i++) {
        if (!(s > low && s < high))
            s = 0.5 * (low + high);
        slopes(mixture, s, &first, &second);
        const double excess = first - x - 1.0 / s;
        second += 1.0 / (s * s);
        if (excess * excess < 1e-3 * second)
            break;
        *(excess > 0.0 ? &high : &low) = s;
        /* Newton's step on the reciprocal, which is nearly linear beside a branch point or pole. */
        const double part = s > 0.0 ? first / (x + 1.0 / s) : (first - 1.0 / s) / x;
        s -= part * excess / second;
    }
    return (saddle){s, 1.0 / sqrt(second)};
}

/* K(c + z) - K(c) at several z above the real axis. */
typedef struct nodes {
    double z_re[LANES], z_im[LANES];
    double re[LANES], im[LANES];
} nodes;

/* The logarithm of a product of factors that each turn clockwise by less than pi: its angle is
 * known once its crossings of the real axis have been counted. */
FAMMM_VECTORISED static void add_determinant(const fammm_mixture *mixture, double c, nodes *at)
{
    double re[LANES], im[LANES], crossings[LANES], side[LANES];
    for (int k = 0; k < LANES; k++) {
        re[k] = 1.0;
        side[k] = -1.0;
        im[k] = crossings[k] = 0.0;
    }
    for (size_t j = 0; j < mixture->count; j++) {
        const double a = 2.0 * mixture->weight[j] / (1.0 - 2.0 * mixture->weight[j] * c);
#pragma omp simd
        for (int k = 0; k < LANES; k++) {
            const double f_re = 1.0 - a * at->z_re[k], f_im = -a * at->z_im[k];
            const double next = re[k] * f_im + im[k] * f_re, now = next > 0.0 ? 1.0 : -1.0;
            re[k] = re[k] * f_re - im[k] * f_im;
            im[k] = next;
            crossings[k] += 0.5 - 0.5 * now * side[k];
            side[k] = now;
        }
        for (int k = 0; j % RESCALE == RESCALE - 1 && k < LANES; k++) {
            const double size = fabs(re[k]) + fabs(im[k]);
            if (size > 1e-20 && size < 1e20)
                continue;
            re[k] /= size;
            im[k] /= size;
            at->re[k] -= 0.5 * log(size);
        }
    }
    for (int k = 0; k < LANES; k++) {
        at->re[k] -= 0.25 * log(re[k] * re[k] + im[k] * im[k]);
        at->im[k] += 0.5 * (M_PI * crossings[k] + atan2(fabs(im[k]), -side[k] * re[k]));
    }
}

/* Each shift adds b s / (1 - 2 w s) to K. */
FAMMM_VECTORISED static void add_shifts(const fammm_mixture *mixture, double c, nodes *at)
{
    for (size_t j = 0; j < mixture->count; j++) {
        const double gain = 1.0 / (1.0 - 2.0 * mixture->weight[j] * c);
        const double a = 2.0 * mixture->weight[j] * gain, b = mixture->shift[j] * gain * gain;
#pragma omp simd
        for (int k = 0; k < LANES; k++) {
            const double f_re = 1.0 - a * at->z_re[k], f_im = a * at->z_im[k];
            const double scale = b / (f_re * f_re + f_im * f_im);
            at->re[k] += scale * (at->z_re[k] * f_re - at->z_im[k] * f_im);
            at->im[k] += scale * at->z_im[k];
        }
    }
}

/* The integral over its integrand at c. The path's lower half is the conjugate of the upper, whose
 * nodes are at u = STEP / 2, 3 STEP / 2, ... on z = 2 width (sin LEAN (cosh u - 1) + i cos LEAN
 * sinh u). */
static double integrate(const fammm_mixture *mixture, double x, saddle top)
{
    const double along = top.width * sin(LEAN), up = top.width * cos(LEAN);
    double sum = 0.0, size = 1.0, growth = exp(0.5 * STEP);
    for (int first = 0; first < MAX_NODES && size > 1e-7 * fabs(sum); first += LANES) {
        nodes at;
        for (int k = 0; k < LANES; k++) {
            at.z_re[k] = along * (growth + 1.0 / growth - 2.0);
            at.z_im[k] = up * (growth - 1.0 / growth);
            at.re[k] = -x * at.z_re[k];
            at.im[k] = -x * at.z_im[k];
            growth *= exp(STEP);
        }
        add_determinant(mixture, top.c, &at);
        if (mixture->shift)
            add_shifts(mixture, top.c, &at);
        for (int k = 0; k < LANES; k++) {
            /* (dz / du) / s */
            const double d_re = at.z_im[k] * along / up,
                         d_im = (at.z_re[k] + 2.0 * along) * up / along;
            const double s_re = top.c + at.z_re[k], s_im = at.z_im[k];
            const double height = exp(at.re[k]) / (s_re * s_re + s_im * s_im);
            const double g_re = d_re * s_re + d_im * s_im, g_im = d_im * s_re - d_re * s_im;
            sum += height * (cos(at.im[k]) * g_im + sin(at.im[k]) * g_re);
            size = height * (fabs(g_re) + fabs(g_im));
        }
    }
    return sum * STEP / M_PI;
}

static double cumulant(const fammm_mixture *mixture, double s)
{
    fammm_log_product product = FAMMM_EMPTY_PRODUCT;
    double sum = 0.0;
    for (size_t j = 0; j < mixture->count; j++) {
        const double factor = 1.0 - 2.0 * mixture->weight[j] * s;
        fammm_log_product_times(&product, factor);
        sum += shift_of(mixture, j) * s / factor;
    }
    return sum - 0.5 * fammm_log_product_value(&product);
}

double fammm_mixture_log_tail(const fammm_mixture *mixture, double x)
{
    double largest = 0.0, mean, variance;
    for (size_t j = 0; j < mixture->count; j++)
        largest = mixture->weight[j] > largest ? mixture->weight[j] : largest;
    slopes(mixture, 0.0, &mean, &variance);
    if (isnan(x + mean))
        return NAN;
    if (!(variance > 1e-28 * mean * mean) || isinf(x))
        return x > mean ? -INFINITY : 0.0;
    if (x > 1e13 * (mean + largest)) /* the saddlepoint is within rounding of the branch point */
        return -0.5 * x / largest;

    /* Each search starts where it would end for a normal Q. */
    const double gap = x - mean, root = sqrt(gap * gap + 4.0 * variance);
    if (gap >= 0.0) {
        const saddle top =
            find_saddle(mixture, x, 0.0, 0.5 / largest, 0.5 * (gap + root) / variance);
        return cumulant(mixture, top.c) - top.c * x + log(integrate(mixture, x, top));
    }
    if (x <= 1e-14 * mean)
        return 0.0;
    const double farthest = -1e15 / sqrt(variance);
    const saddle top = find_saddle(mixture, x, farthest, 0.0, 0.5 * (gap - root) / variance);
    const double bound = cumulant(mixture, top.c) - top.c * x;
    return bound < -30.0 ? 0.0 : log1p(exp(bound) * integrate(mixture, x, top));
}

/* Secant steps on the tail's normal score, which is close to linear in the cube root of x. The
 * start is the scaled chi-square with the same mean and variance. */
double fammm_mixture_quantile(const fammm_mixture *mixture, double log_tail)
{
    double mean, variance;
    slopes(mixture, 0.0, &mean, &variance);
    if (!(variance > 0.0) || log_tail > -1e-12)
        return 0.0;
    const double df = 2.0 * mean * mean / variance, target = fammm_normal_upper_quantile(log_tail);
    double root = cbrt(fammm_chisq_quantile(log_tail, df) / df), slope = sqrt(4.5 * df);
    double last_root = NAN, last_miss = NAN;
    for (int i = 0; i < 30; i++) {
        const double tail = fammm_mixture_log_tail(mixture, mean * root * root * root);
        const double miss = fammm_normal_upper_quantile(fmin(tail, -1e-15)) - target;
        if ((miss - last_miss) / (root - last_root) > 0.0)
            slope = (miss - last_miss) / (root - last_root);
        last_root = root;
        last_miss = miss;
        root = fmax(root - miss / slope, 0.5 * root);
        if (!(fabs(miss) > 1e-4))
            break;
    }
    return mean * root * root * root;
}
