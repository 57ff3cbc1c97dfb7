#include "dist/tails.h"

#include "core/simd.h"

#include <float.h>
#include <math.h>

/* The expansions need about the root of the degrees of freedom. */
static constexpr int MAX_TERMS = 10000000;

/* Beyond this many degrees of freedom, the limiting distribution is exact to rounding. */
static constexpr double INFINITE_DF = 1e22;

/* log Gamma(x) less Stirling's (x - 1/2) log x - x + log(2 pi) / 2, for x >= 15. */
static double stirling_series(double x)
{
    const double s = 1.0 / (x * x);
    return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
}

static double stirling(double x)
{
    return (x - 0.5) * log(x) - x + 0.5 * FAMMM_LOG_TWO_PI;
}

double fammm_log_gamma(double x)
{
    return x < 15.0 ? log(tgamma(x)) : stirling(x) + stirling_series(x);
}

static double stirling_error(double x)
{
    return x < 15.0 ? log(tgamma(x)) - stirling(x) : stirling_series(x);
}

/* a log(a / x) + x - a, given gap = x - a without cancellation. */
static double deviance_part(double a, double x, double gap)
{
    return gap - a * (fabs(gap) < 0.5 * a ? log1p(gap / a) : log(x) - log(a));
}

/* log(1 - exp(x)) for x <= 0. */
static double log_complement(double x)
{
    return x > -M_LN2 ? log(-expm1(fmin(x, 0.0))) : log1p(-exp(x));
}

double fammm_log_add(double a, double b)
{
    const double high = a > b ? a : b, low = a > b ? b : a;
    return low == -INFINITY ? high : high + log1p(exp(low - high));
}

/* Lentz's forward evaluation of b0 + a1 / (b1 + a2 / (b2 + ...)). */
typedef struct fraction {
    double value, c, d;
} fraction;

static double nonzero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* Take in one more level; true once that changes nothing. */
static int fraction_extend(fraction *f, double a, double b)
{
    f->d = 1.0 / nonzero(b + a * f->d);
    f->c = nonzero(b + a / f->c);
    f->value *= f->c * f->d;
    return !(fabs(f->c * f->d - 1.0) > 2 * DBL_EPSILON);
}

/* log Q(a, x): the lower tail's series up to the mean, Legendre's fraction above it. */
static double gamma_log_tail(double a, double x)
{
    /* log(x^a e^-x / Gamma(a)) */
    const double front =
        0.5 * (log(a) - FAMMM_LOG_TWO_PI) - deviance_part(a, x, x - a) - stirling_error(a);
    if (x < a + 1.0) {
        double term = 1.0, sum = 1.0;
        for (int k = 1; k < MAX_TERMS && term > 0.5 * DBL_EPSILON * sum; k++) {
            term *= x / (a + k);
            sum += term;
        }
        return log_complement(front + log(sum / a));
    }
    fraction f = {x + 1.0 - a, x + 1.0 - a, 0.0};
    for (int k = 1; k < MAX_TERMS; k++)
        if (fraction_extend(&f, k * (a - k), x - a + 2.0 * k + 1.0))
            break;
    return front - log(f.value);
}

/* log I_x(a, b) for x below the mean, with y = 1 - x. The fraction is the even contraction, in
 * which x and y appear only through a y - b x, so that a huge a or b cancels nothing. */
static double beta_log_head(double a, double b, double x, double y)
{
    const double n = a + b, gap = a * y - b * x;
    const double front = 0.5 * (log(a / n * b) - FAMMM_LOG_TWO_PI) + stirling_error(n) -
                         stirling_error(a) - stirling_error(b) - deviance_part(a, n * x, -gap) -
                         deviance_part(b, n * y, gap);
    const double first = nonzero(a * (gap + 1.0) / (a + 1.0));
    fraction f = {first, first, 0.0};
    for (int m = 1; m < MAX_TERMS; m++) {
        const double odd = a + 2.0 * m - 1.0, shared = m * (b - m) * x / odd;
        if (fraction_extend(&f, shared * (a + m - 1.0) * (n + m - 1.0) * x / odd,
                            m + shared + (a + m) * (gap + 1.0 + m * (1.0 + y)) / (odd + 2.0)))
            break;
    }
    return front - log(f.value);
}

/* log erfc(x) for x from 0 to 3, where nearly all of a scan's statistics fall. The polynomial in
 * t = x / 1.5 - 1 meets -log erfc(x) / x at 24 Chebyshev points, and is good to 1e-15 between. */
FAMMM_VECTORISED static double log_erfc_near_zero(double x)
{
    static const fammm_quad TERMS[] = {
        {2.256328059701035, 1.2524727420784925, 0.0864877538440641, -0.02838343741836577},
        {0.008110668364051957, -0.0017460088868020858, 0.00010603754037841819,
         0.00014995180491063633},
        {-0.00010472814352703901, 4.396623491658277e-05, -1.2490431894259547e-05,
         1.3836830827462488e-06},
        {1.0275516929973824e-06, -8.872183522651033e-07, 4.1951626354186607e-07,
         -1.3348436716391862e-07},
        {1.908999778130529e-08, 8.58131831903124e-09, -7.769059313792822e-09,
         4.474545480093624e-09},
        {-2.4585162852741547e-09, 4.393456597672845e-10, 4.067880104787064e-10,
         -1.7296222573238858e-10}};
    const double t = x * (1.0 / 1.5) - 1.0, square = t * t, fourth = square * square;
    fammm_quad sum = TERMS[5];
    for (int k = 4; k >= 0; k--)
        sum = sum * fourth + TERMS[k];
    return -x * (sum[0] + t * sum[1] + square * (sum[2] + t * sum[3]));
}

/* log erfc(x) for x >= 0; from 25 on, where erfc nears underflow, by its asymptotic series. */
static double log_erfc(double x)
{
    if (x < 3.0)
        return log_erfc_near_zero(x);
    if (x < 25.0)
        return log(erfc(x));
    const double s = 0.5 / (x * x);
    const double series = s * (-1 + s * (3 + s * (-15 + s * (105 - s * 945))));
    return -x * x - log(x) + log(0.5 * M_2_SQRTPI) + log1p(series);
}

double fammm_normal_log_tail(double z)
{
    return z < 0.0 ? log1p(-0.5 * erfc(-z * M_SQRT1_2)) : log_erfc(z * M_SQRT1_2) - M_LN2;
}

double fammm_chisq_log_tail(double x, double df)
{
    if (df == 1.0 && x > 0.0)
        return log_erfc(sqrt(0.5 * x));
    if (isnan(x) || !(df >= 0.0))
        return NAN;
    if (x <= 0.0 || isinf(df))
        return 0.0;
    if (isinf(x) || df == 0.0)
        return -INFINITY;
    return df == 2.0 ? -0.5 * x : gamma_log_tail(0.5 * df, 0.5 * x);
}

double fammm_f_log_tail(double f, double df1, double df2)
{
    if (isnan(f) || !(df1 > 0.0 && df2 > 0.0))
        return NAN;
    if (f <= 0.0)
        return 0.0;
    if (df2 > INFINITE_DF || isinf(df1 * f))
        return fammm_chisq_log_tail(df1 * f, df1);
    const double a = 0.5 * df2, b = 0.5 * df1;
    const double x = df2 / (df2 + df1 * f), y = df1 * f / (df2 + df1 * f);
    if (y * (a + b + 2.0) > b + 1.0)
        return beta_log_head(a, b, x, y);
    return log_complement(beta_log_head(b, a, y, x));
}

double fammm_t_log_tail(double t, double df)
{
    const double half = fammm_f_log_tail(t * t, 1.0, df) - M_LN2;
    return t < 0.0 ? log_complement(half) : half;
}

/* Halley's iteration on the log tail, which is concave, from a logistic or asymptotic guess. */
double fammm_normal_upper_quantile(double log_tail)
{
    if (!(log_tail <= 0.0))
        return NAN;
    const double sign = log_tail > -M_LN2 ? -1.0 : 1.0;
    const double target = sign < 0.0 ? log_complement(log_tail) : log_tail;
    if (isinf(target))
        return sign * INFINITY;
    double z = target > -3.0 ? 0.6 * (log_complement(target) - target)
                             : sqrt(-2.0 * target - log(-2.0 * target) - FAMMM_LOG_TWO_PI);
    for (int i = 0; i < 20; i++) {
        const double tail = fammm_normal_log_tail(z);
        const double hazard = z > 1e4 ? z : exp(-0.5 * (z * z + FAMMM_LOG_TWO_PI) - tail);
        const double newton = (tail - target) / hazard;
        z += newton / (1.0 + 0.5 * newton * (hazard - z));
        if (fabs(newton) < 1e-6 * (1.0 + z))
            break;
    }
    return sign * z;
}

double fammm_normal_quantile(double p)
{
    return p > 0.5 ? fammm_normal_upper_quantile(log(1.0 - p))
                   : -fammm_normal_upper_quantile(log(p));
}

/* Newton's method on the log tail, kept inside a bracket. */
double fammm_chisq_quantile(double log_tail, double df)
{
    if (!(log_tail <= 0.0 && df >= 0.0))
        return NAN;
    if (log_tail == 0.0 || df == 0.0)
        return 0.0;
    const double z = fammm_normal_upper_quantile(df == 1.0 ? log_tail - M_LN2 : log_tail);
    if (df == 1.0 || isinf(z))
        return z * z;
    const double a = 0.5 * df, log_gamma = fammm_log_gamma(a);
    const double root = 1.0 - 1.0 / (9.0 * a) + z / sqrt(9.0 * a); /* Wilson and Hilferty */
    double x = df * pow(fmax(root, 0.1), 3.0), low = 0.0, high = INFINITY;
    for (int i = 0; i < 400; i++) {
        const double tail = fammm_chisq_log_tail(x, df);
        *(tail > log_tail ? &low : &high) = x;
        const double hazard = 0.5 * exp((a - 1.0) * log(0.5 * x) - 0.5 * x - log_gamma - tail);
        const double next = x + (tail - log_tail) / hazard;
        if (fabs(next - x) <= 1e-11 * x)
            return next;
        if (next > low && next < high)
            x = next;
        else if (isinf(high))
            x *= 4.0;
        else
            x = low > 0.0 ? sqrt(low * high) : high / 16.0;
    }
    return x;
}
