/* Order statistics of the heights from a histogram: the inflation factor and QQ points. A bin is
 * at most (1 + height) / 4096 wide and knows its extremes, so sparse tails are exact. */
#include "core/alloc.h"
#include "core/error.h"
#include "dist/tails.h"
#include "scan/overview/overview.h"

#include <math.h>
#include <string.h>

static constexpr int MANTISSA_BITS = 12;
static constexpr int BINS = 20 << MANTISSA_BITS; /* heights up to a million */
static constexpr int NEARLY_NORMAL = 1000;       /* ranks from either end */

typedef struct fammm_rank_bin {
    size_t count;
    double low, high;
} bin;

/* The exponent and leading bits of 1 + height. */
static size_t bin_of(double height)
{
    const double shifted = 1.0 + height;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    const uint64_t index = (bits - ((uint64_t)1023 << 52)) >> (52 - MANTISSA_BITS);
    return index < BINS ? (size_t)index : BINS - 1;
}

fammm_status fammm_ranks_add(fammm_ranks *ranks, double height, fammm_error *err)
{
    if (!ranks->bins)
        ranks->bins = fammm_alloc(BINS, sizeof *ranks->bins);
    if (!ranks->bins)
        return fammm_no_memory(err, "an overview");
    bin *b = &ranks->bins[bin_of(height)];
    b->low = b->count && b->low < height ? b->low : height;
    b->high = b->high > height ? b->high : height;
    b->count++;
    ranks->count++;
    return FAMMM_OK;
}

/* A walk down from the top bin. */
typedef struct descent {
    const bin *at;
    size_t above;
} descent;

/* Ranks start at 1, and must not decrease from call to call. */
static double height_at(descent *walk, size_t rank)
{
    while (walk->above + walk->at->count < rank)
        walk->above += walk->at--->count;
    const bin *b = walk->at;
    const size_t within = rank - walk->above - 1;
    return within ? b->high - (b->high - b->low) * (double)within / (double)(b->count - 1)
                  : b->high;
}

static size_t count_of(const fammm_overview *overview, fammm_band band)
{
    return overview && (unsigned)band < FAMMM_BANDS ? overview->ranks[band].count : 0;
}

static double inflation(const fammm_ranks *ranks)
{
    const size_t n = ranks->count;
    descent walk = {ranks->bins + BINS - 1, 0};
    const double first = fammm_chisq_quantile(-M_LN10 * height_at(&walk, (n + 1) / 2), 1.0);
    const double second = fammm_chisq_quantile(-M_LN10 * height_at(&walk, n / 2 + 1), 1.0);
    return (first + second) / 2.0 / fammm_chisq_quantile(-M_LN2, 1.0);
}

fammm_overview_info fammm_overview_inspect(const fammm_overview *overview, fammm_band band)
{
    const size_t count = count_of(overview, band);
    const bool all = overview && band == FAMMM_BAND_ALL;
    return (fammm_overview_info){count, all ? overview->untested : 0, all ? overview->zeros : 0,
                                 count ? inflation(&overview->ranks[band]) : NAN};
}

/* The height of the Beta(a, b) quantile whose upper tail is `tail`. The odds of such a variable
 * are a / b times F(2a, 2b), and their logarithm is nearly normal. */
static double beta_height(double a, double b, double tail)
{
    const double spread = sqrt(1.0 / a + 1.0 / b);
    double log_odds = log((a - 0.5) / (b - 0.5)) - spread * fammm_normal_quantile(tail);
    for (int halving = 0; halving < 20 && fmin(a, b) < NEARLY_NORMAL; halving++) {
        const double log_tail = fammm_f_log_tail(exp(log_odds) * b / a, 2.0 * a, 2.0 * b);
        log_odds += ldexp(log_tail > log(tail) ? spread : -spread, -halving);
    }
    return log1p(exp(-log_odds)) / M_LN10;
}

size_t fammm_overview_qq(const fammm_overview *overview, fammm_band band, size_t capacity,
                         fammm_qq_point *points)
{
    const size_t n = count_of(overview, band);
    if (!n || !points)
        return 0;
    descent walk = {overview->ranks[band].bins + BINS - 1, 0};
    size_t count = 0;
    for (size_t rank = 1; count < capacity && rank <= n;) {
        const double a = (double)rank, b = (double)(n - rank + 1);
        points[count++] = (fammm_qq_point){log10((a + b) / a), height_at(&walk, rank),
                                           beta_height(a, b, 0.025), beta_height(a, b, 0.975)};
        /* The constant ratio that ends at rank n with the last point. */
        const double ratio = pow((double)n / a, 1.0 / fmax((double)(capacity - count), 1.0));
        rank = (size_t)fmax(a + 1.0, floor(a * ratio + 1e-3));
    }
    return count;
}
