/* Blackman and Vigna's xoshiro256++, seeded through splitmix64. */
#include "dist/random.h"

#include <math.h>

static uint64_t splitmix(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
}

static uint64_t rotate(uint64_t x, unsigned by)
{
    return (x << by) | (x >> (64U - by));
}

fammm_random fammm_random_start(uint64_t seed, uint64_t stream)
{
    fammm_random random;
    uint64_t mixed = splitmix(&seed) ^ stream;
    mixed = splitmix(&mixed);
    for (int i = 0; i < 4; i++)
        random.state[i] = splitmix(&mixed);
    return random;
}

uint64_t fammm_random_bits(fammm_random *random)
{
    uint64_t *s = random->state;
    const uint64_t result = rotate(s[0] + s[3], 23) + s[0], shifted = s[1] << 17U;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 45);
    return result;
}

uint64_t fammm_random_below(fammm_random *random, uint64_t count)
{
    if (count < 2)
        return 0;
    for (;;) {
        const uint64_t bits = fammm_random_bits(random), value = bits % count;
        if (bits - value <= UINT64_MAX - (count - 1)) /* not from the last, incomplete run */
            return value;
    }
}

double fammm_random_uniform(fammm_random *random)
{
    return ((double)(fammm_random_bits(random) >> 12U) + 0.5) * 0x1p-52;
}

/* Marsaglia's polar method. Its second draw is dropped, so that the state is the generator's. */
double fammm_random_normal(fammm_random *random)
{
    for (;;) {
        const double u = 2.0 * fammm_random_uniform(random) - 1.0;
        const double v = 2.0 * fammm_random_uniform(random) - 1.0;
        const double s = u * u + v * v;
        if (s < 1.0)
            return u * sqrt(-2.0 * log(s) / s);
    }
}

/* Marsaglia and Tsang's method; a shape below 1 is drawn one higher and scaled down. */
static double random_gamma(fammm_random *random, double shape)
{
    const double scale = shape < 1.0 ? pow(fammm_random_uniform(random), 1.0 / shape) : 1.0;
    const double d = (shape < 1.0 ? shape + 1.0 : shape) - 1.0 / 3.0, c = 1.0 / sqrt(9.0 * d);
    for (;;) {
        const double z = fammm_random_normal(random), root = 1.0 + c * z;
        if (root <= 0.0)
            continue;
        const double v = root * root * root, u = fammm_random_uniform(random);
        if (u < 1.0 - 0.0331 * z * z * z * z || log(u) < 0.5 * z * z + d * (1.0 - v + log(v)))
            return scale * d * v;
    }
}

double fammm_random_chisq(fammm_random *random, double df)
{
    return df > 0.0 ? 2.0 * random_gamma(random, 0.5 * df) : 0.0;
}

/* The k-th smallest of n uniforms is a beta variate, and settles half the trials at once. */
double fammm_random_binomial(fammm_random *random, double trials, double p)
{
    double count = 0.0;
    if (!isfinite(trials) || isnan(p))
        return NAN;
    while (trials > 32.0) {
        const double k = floor(0.5 * trials) + 1.0, below = random_gamma(random, k);
        const double middle = below / (below + random_gamma(random, trials + 1.0 - k));
        if (middle <= p) {
            count += k;
            trials -= k;
            p = (p - middle) / (1.0 - middle);
        } else {
            trials = k - 1.0;
            p /= middle;
        }
    }
    for (int i = 0; i < (int)trials; i++)
        count += fammm_random_uniform(random) < p;
    return count;
}

/* The k-th arrival of a unit-rate process is a gamma variate; a small mean is inverted. */
double fammm_random_poisson(fammm_random *random, double mean)
{
    double count = 0.0;
    if (!isfinite(mean))
        return mean;
    while (mean > 32.0) {
        const double k = floor(0.875 * mean), arrival = random_gamma(random, k);
        if (arrival > mean)
            return count + fammm_random_binomial(random, k - 1.0, mean / arrival);
        count += k;
        mean -= arrival;
    }
    double u = fammm_random_uniform(random), mass = exp(-mean);
    int k = 0;
    while (u > mass && mass > 0.0) {
        u -= mass;
        mass *= mean / ++k;
    }
    return count + k;
}
