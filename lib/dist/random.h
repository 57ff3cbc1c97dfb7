/* Seeded random numbers, the same on every platform. */
#ifndef FAMMM_DIST_RANDOM_H
#define FAMMM_DIST_RANDOM_H

#include <stdint.h>

typedef struct fammm_random {
    uint64_t state[4];
} fammm_random;

/* Streams of one seed are independent, so that replicate i draws the same on any thread. */
fammm_random fammm_random_start(uint64_t seed, uint64_t stream);
uint64_t fammm_random_bits(fammm_random *random);
/* From 0 to count - 1. */
uint64_t fammm_random_below(fammm_random *random, uint64_t count);
/* Strictly between 0 and 1. */
double fammm_random_uniform(fammm_random *random);
double fammm_random_normal(fammm_random *random);
double fammm_random_chisq(fammm_random *random, double df);
double fammm_random_poisson(fammm_random *random, double mean);
double fammm_random_binomial(fammm_random *random, double trials, double p);

#endif
