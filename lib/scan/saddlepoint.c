/* With K'(t) = s, r^2 = 2 (t s - K(t)) and u = t sqrt(K''(t)), the tail beyond s is the normal tail
 * beyond r + log(u / r) / r. The p-value adds those beyond s and -s.
 *
 * Rows whose x stays within 1 for all t up to `reach` are summed once into six cumulants. For a
 * common variant that is all of them, and for a rare one all but its carriers. */
#include "scan/saddlepoint.h"

#include "core/error.h"
#include "core/simd.h"
#include "dist/tails.h"

#include <math.h>

static constexpr int MAX_WIDENINGS = 12;
/* With under one person in this many listed, the rest are a normal term. */
static constexpr int FEW_CARRIERS = 64;

/* A far tail below this share of the near one is left out. */
static constexpr double LOG_NEGLIGIBLE = -7.0;

typedef struct generator {
    fammm_saddlepoint *scratch;
    size_t count, n_exact;
    const int32_t *listed;
    double variance, reach;
    double series[FAMMM_SERIES_TERMS];
} generator;

/* K and its derivatives at t. */
typedef struct point {
    double t, k[5];
} point;

fammm_status fammm_saddlepoint_start(const fammm_units *units, fammm_saddlepoint *out,
                                     fammm_error *err)
{
    *out = (fammm_saddlepoint){units, fammm_alloc(units->count, sizeof *out->adjusted),
                               fammm_alloc(units->first[units->count], sizeof *out->exact)};
    return out->adjusted && out->exact ? FAMMM_OK : fammm_no_memory(err, "the saddlepoint");
}

void fammm_saddlepoint_release(fammm_saddlepoint *saddlepoint)
{
    fammm_free(saddlepoint->adjusted);
    fammm_free(saddlepoint->exact);
    *saddlepoint = (fammm_saddlepoint){};
}

FAMMM_VECTORISED static void split(generator *self, double reach)
{
    const fammm_units *units = self->scratch->units;
    double k2 = self->variance, k3 = 0.0, k4 = 0.0, k5 = 0.0, k6 = 0.0;
    size_t n_exact = 0;
    for (size_t c = 0; c < self->count; c++) {
        const size_t u = self->listed ? (size_t)self->listed[c] : c;
        const fammm_unit *unit = &units->unit[u];
        const double g = self->scratch->adjusted[c], square = g * g, cube = square * g;
        if (fabs(g) * unit->largest_scale * reach <= 1.0) {
            k3 += cube * unit->cumulant[1];
            k4 += square * square * unit->cumulant[2];
            k5 += square * cube * unit->cumulant[3];
            k6 += cube * cube * unit->cumulant[4];
            continue;
        }
        k2 -= square * unit->cumulant[0];
        for (size_t i = units->first[u]; i < units->first[u + 1]; i++) {
            self->scratch->exact[n_exact] = units->law[i];
            self->scratch->exact[n_exact++].scale *= g;
        }
    }
    *self = (generator){self->scratch,
                        self->count,
                        n_exact,
                        self->listed,
                        self->variance,
                        reach,
                        {fmax(k2, 1e-12 * self->variance), k3, k4, k5, k6}};
}

/* K itself costs a logarithm a row, and is left out unless asked for. */
static point evaluate(const generator *self, double t, bool with_value)
{
    point at = {.t = t};
    for (int order = 0; order < 5; order++)
        for (int k = FAMMM_SERIES_TERMS + 1; k >= order; k--)
            at.k[order] = at.k[order] * t / (k + 1 - order) + (k >= 2 ? self->series[k - 2] : 0.0);
    for (size_t i = 0; i < self->n_exact; i++) {
        const fammm_law law = self->scratch->exact[i];
        const double x = t * law.scale, capped = x < 600.0 ? x : 600.0, odds = exp(capped);
        const double growth = law.p * (odds - 1.0), share = 1.0 / (1.0 + growth);
        const double p = law.p * odds * share, q = p * (1.0 - law.p) * share;
        const double second = law.trials * q * law.scale * law.scale;
        if (with_value)
            at.k[0] += law.trials * (log1p(growth) + (x - capped) - law.p * x);
        at.k[1] += law.trials * (p - law.p) * law.scale;
        at.k[2] += second;
        at.k[3] += second * law.scale * (1.0 - 2.0 * p);
        at.k[4] += second * law.scale * law.scale * (1.0 - 6.0 * q);
    }
    return at;
}

/* The root of K' - penalty K''' / K'' = target between 0 and `far`, by Halley's method from t. */
static double find_root(const generator *self, double target, double penalty, double t, double far)
{
    double low = fmin(far, 0.0), high = fmax(far, 0.0);
    for (int i = 0; i < 100; i++) {
        if (!(t > low && t < high))
            t = 0.5 * (low + high);
        const point at = evaluate(self, t, false);
        const double skew = at.k[3] / at.k[2], excess = at.k[1] - penalty * skew - target;
        const double slope = at.k[2] - penalty * (at.k[4] / at.k[2] - skew * skew);
        *(excess > 0.0 ? &high : &low) = t;
        const double newton = excess / slope;
        const double next = t - newton / fmax(1.0 - 0.5 * newton * skew, 0.5);
        if (fabs(newton) < 1e-3 * fabs(t) && slope > 0.0)
            return next;
        t = next;
    }
    return 0.5 * (low + high);
}

/* Where the root would be if K were a Poisson's of the same skewness. */
static double first_guess(const generator *self, double target)
{
    const double normal = target / self->variance;
    const double lean = evaluate(self, 0.0, false).k[3] / self->variance * normal;
    return lean > 1e-6 ? normal * log1p(lean) / lean : normal;
}

/* The log tail beyond `target`, or -INFINITY once it is known to be below `least`. Any t bounds it
 * by K(t) - t target, which takes over near the end of the score's range, where u vanishes. */
static double log_tail(generator *self, double target, double least, double *root)
{
    for (int widenings = 0;; widenings++) {
        const point edge = evaluate(self, copysign(self->reach, target), true);
        const double bound = edge.k[0] - edge.t * target;
        *root = edge.t;
        if (bound < least)
            return -INFINITY;
        if (edge.k[1] / target >= 1.0)
            break;
        if (widenings == MAX_WIDENINGS)
            return bound;
        split(self, 2.5 * self->reach);
    }
    *root = find_root(self, target, 0.0, first_guess(self, target), *root);
    const point at = evaluate(self, *root, true);
    const double bound = at.k[0] - at.t * target, r = sqrt(-2.0 * bound);
    return fmin(fammm_normal_log_tail(r + log(fabs(at.t) * sqrt(at.k[2]) / r) / r), bound);
}

fammm_tail fammm_saddlepoint_solve(fammm_saddlepoint *saddlepoint, size_t count,
                                   const int32_t *listed, double score, double variance)
{
    generator self = {
        .scratch = saddlepoint, .count = count, .listed = listed, .variance = variance};
    double root, opposite;
    split(&self, 1.3 * fabs(score) / variance);
    const double near = log_tail(&self, score, -INFINITY, &root);
    const double start = copysign(fmin(fabs(root), fabs(first_guess(&self, score))), root);
    const double beta = find_root(&self, score, 0.5, start, 1.5 * copysign(self.reach, root));
    const double far = log_tail(&self, -score, near + LOG_NEGLIGIBLE, &opposite);
    const double log_p = fmin(fammm_log_add(near, far), -1e-6);
    return (fammm_tail){fammm_chisq_quantile(log_p, 1.0),
                        fabs(beta) > 0.01 * fabs(root) ? beta : root};
}

fammm_status fammm_saddlepoint_test(fammm_saddlepoint *saddlepoint, fammm_projection *projection,
                                    const fammm_carriers *variant, double score, double variance,
                                    fammm_tail *out, fammm_error *err)
{
    FAMMM_TRY(fammm_projection_solve(projection, 1, &variant, err));
    const size_t everybody = saddlepoint->units->count;
    const int32_t *listed =
        projection->count < everybody / FEW_CARRIERS ? projection->people : nullptr;
    const size_t count = listed ? projection->count : everybody;
    fammm_projection_adjust(projection, count, listed, saddlepoint->adjusted);
    *out = fammm_saddlepoint_solve(saddlepoint, count, listed, score, variance);
    return FAMMM_OK;
}
