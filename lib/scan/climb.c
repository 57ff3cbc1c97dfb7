/* With q = a'B^-1 a, m tested columns add to the null log-likelihood
 *
 *     h = -(nu / 2) log(1 - q / r) - log|B / r| / 2    with the scale profiled out,
 *     h = q / 2 - log|B| / 2                           otherwise,
 *
 * where the last term is there under REML only, and nu is the rows, less p + m under REML. The sum
 * is maximised by steps on the surface's fixed metric, which nearly is its curvature. */
#include "scan/climb.h"

#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"
#include "varcomp/step.h"

#include <math.h>
#include <string.h>

static constexpr int MOST_STEPS = 30;
/* The relative change in V beyond which no expansion is trusted. */
static constexpr double TOO_FAR = 0.35;
/* Factors on the error estimates, which bare are about the worst errors that refits find. In a
 * small sample those of the second stage are up to twice as large. */
static constexpr double SAFETY = 1.4;
static constexpr double SMALL_SAMPLE = 60.0;

struct fammm_climber {
    const fammm_surface *surface;
    bool is_ratio;
    double tolerance;
    fammm_step *step;
    double moved; /* the squared length of the last change in xi */
    double *xi, *pull, *last_pull, *gradient, *powers, *jet;
    fammm_arena arena;
};

/* The model at a point xi. */
typedef struct point {
    double beta[2], inverse[3]; /* B^-1 a, and the triangle of B^-1 */
    double q, r, scale;
    double null_gain;
} point;

fammm_status fammm_climber_new(const fammm_surface *surface, bool is_ratio, double tolerance,
                               fammm_climber **out, fammm_error *err)
{
    const size_t n = surface->directions.n_theta, parts = fammm_jet_start(surface->directions.d, 2);
    fammm_climber *self = *out = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the scan's steps");
    *self = (fammm_climber){.surface = surface, .is_ratio = is_ratio, .tolerance = tolerance};
    double **const vectors[] = {&self->xi, &self->pull, &self->last_pull, &self->gradient};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        *vectors[v] = FAMMM_NEW(&self->arena, double, n);
    self->powers = FAMMM_NEW(&self->arena, double, parts);
    self->jet = FAMMM_NEW(&self->arena, double, parts);
    if (self->arena.failed)
        return fammm_no_memory(err, "the scan's steps");
    if (surface->directions.d == 0)
        return FAMMM_OK;
    FAMMM_TRY(fammm_step_new(surface->null->fit->space, &self->step, err));
    fammm_step_prepare(self->step, surface->directions.theta, surface->step_curvature);
    return fammm_step_status(self->step, err);
}

void fammm_climber_free(fammm_climber *climber)
{
    if (!climber)
        return;
    fammm_step_free(climber->step);
    fammm_arena_release(&climber->arena);
    fammm_free(climber);
}

FAMMM_INLINE double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Sum the first `parts` terms of the Taylor series. False where they no longer make sense. */
FAMMM_INLINE bool evaluate(const fammm_climber *self, const fammm_products *products, size_t parts,
                           point *at, const size_t m)
{
    const double *powers = self->powers;
    const double a0 = fammm_short_dot(parts, products->a[0], powers),
                 b0 = fammm_short_dot(parts, products->b[0], powers);
    double determinant = b0;
    if (m == 1) {
        at->inverse[0] = 1.0 / b0;
        at->beta[0] = a0 * at->inverse[0];
        at->q = a0 * at->beta[0];
    } else {
        const double a1 = fammm_short_dot(parts, products->a[1], powers);
        const double b1 = fammm_short_dot(parts, products->b[1], powers),
                     b2 = fammm_short_dot(parts, products->b[2], powers);
        determinant = b0 * b2 - b1 * b1;
        at->inverse[0] = b2 / determinant;
        at->inverse[1] = -b1 / determinant;
        at->inverse[2] = b0 / determinant;
        at->beta[0] = at->inverse[0] * a0 + at->inverse[1] * a1;
        at->beta[1] = at->inverse[1] * a0 + at->inverse[2] * a1;
        at->q = a0 * at->beta[0] + a1 * at->beta[1];
    }
    at->r = fammm_short_dot(parts, products->r, powers);
    at->scale = self->surface->is_profiled
                    ? (at->r - at->q) / fammm_null_freedom(self->surface->null, m)
                    : 1.0;
    return b0 > 0.0 && determinant > 0.0 && at->scale > 1e-6 && at->scale < 1e6;
}

/* Start `pull` as the gradient of h. */
FAMMM_INLINE void pull_of_variant(fammm_climber *self, const fammm_products *products, int stage,
                                  const point *at, const size_t m)
{
    const fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d, parts = fammm_jet_start(d, stage + 1);
    const double restricted = surface->is_restricted, precision = 1.0 / at->scale;
    const double of_r = surface->is_profiled * (restricted * (double)m - at->q * precision) / at->r;
    double *jet = self->jet;
    for (size_t t = 1; t < parts; t++) {
        double sum = of_r * products->r[t];
        for (size_t g = 0; g < m; g++) {
            sum += 2.0 * precision * at->beta[g] * products->a[g][t];
            for (size_t h = 0; h < m; h++)
                sum -= (precision * at->beta[g] * at->beta[h] + restricted * at->inverse[g + h]) *
                       products->b[g + h][t];
        }
        jet[t] = 0.5 * sum;
    }
    for (size_t j = 0; j < d; j++) {
        double sum = jet[1 + j];
        for (size_t l = 0; stage == 1 && l < d; l++)
            sum += jet[fammm_jet_pair(d, j, l)] * self->xi[l];
        self->pull[j] = sum;
    }
}

/* Add the null likelihood's gradient and metric * xi: what a step from the centre needs to become
 * one from xi. Gives the null likelihood's gain. */
FAMMM_INLINE double add_pull_of_null(fammm_climber *self, int stage)
{
    const fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d;
    const double *xi = self->xi;
    double gain = 0.0;
    for (size_t j = 0; j < d; j++) {
        const double bent = fammm_short_dot(d, surface->curvature + j * d, xi);
        double twisted = 0.0;
        for (size_t l = 0; stage == 1 && l < d; l++)
            twisted += xi[l] * fammm_short_dot(d, surface->cubic + (l * d + j) * d, xi);
        self->pull[j] += surface->slope[j] - 0.5 * twisted;
        if (surface->is_stiffened)
            self->pull[j] += fammm_short_dot(d, surface->metric + j * d, xi) - bent;
        gain += xi[j] * (surface->slope[j] - 0.5 * bent - twisted / 6.0);
    }
    return gain;
}

/* Step by `pull`, setting theta, xi and its powers. False if no point was found. */
FAMMM_INLINE bool take_step(fammm_climber *self, int stage, double *theta)
{
    const fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d, n = surface->directions.n_theta;
    for (size_t k = 0; k < n; k++) {
        double sum = 0.0;
        for (size_t j = 0; j < d; j++)
            sum += surface->dual[k + j * n] * self->pull[j];
        self->gradient[k] = sum;
    }
    /* Staying put gains nothing, so a loss means that the search went astray. */
    if (!(fammm_step_solve(self->step, self->gradient, theta) > -1e-7))
        return false;
    for (size_t k = 0; k < n; k++)
        self->gradient[k] = theta[k] - surface->directions.theta[k];
    self->moved = 0.0;
    for (size_t j = 0, t = 1 + d; j < d; j++) {
        self->last_pull[j] = self->pull[j];
        const double xi = fammm_short_dot(n, surface->dual + j * n, self->gradient);
        self->moved += (xi - self->xi[j]) * (xi - self->xi[j]);
        self->powers[1 + j] = self->xi[j] = xi;
        for (size_t l = 0; stage == 1 && l <= j; l++)
            self->powers[t++] = self->xi[j] * self->xi[l] * (l == j ? 0.5 : 1.0);
    }
    return true;
}

/* The error estimates work in whitened terms: g and y are unit noise, and a move xi changes V by a
 * matrix E. Then the whitened a is sum_k (-1)^k g'E^k y, and B changes relatively by sum_k (-1)^k
 * g'E^k g. Each further power of E brings a factor of at most its spectral radius. */

/* What one direction does to the variant, for a unit of xi. */
typedef struct leverage {
    double beta, se; /* the squared changes in beta, in standard errors, and in the log of that */
    double spread;   /* |E g|^2 */
} leverage;

/* tr(B^-1 part t of B) */
FAMMM_INLINE double relative_change(const fammm_products *products, const point *at, size_t t,
                                    const size_t m)
{
    double sum = 0.0;
    for (size_t g = 0; g < m; g++)
        for (size_t h = 0; h < m; h++)
            sum += at->inverse[g + h] * products->b[g + h][t];
    return sum;
}

FAMMM_INLINE leverage find_leverage(const fammm_surface *surface, const fammm_products *products,
                                    int stage, const point *at, size_t j, const size_t m)
{
    const double *inverse = at->inverse;
    double move[2], beta = 0.0;
    for (size_t g = 0; g < m; g++) {
        move[g] = products->a[g][1 + j];
        for (size_t h = 0; h < m; h++)
            move[g] -= products->b[g + h][1 + j] * at->beta[h];
    }
    for (size_t g = 0; g < m; g++)
        for (size_t h = 0; h < m; h++)
            beta += move[g] * inverse[g + h] * move[h];
    const double first = relative_change(products, at, 1 + j, m);
    double squared = first * first; /* tr((B^-1 B_j)^2) */
    if (m == 2)
        squared -= 2.0 * (inverse[0] * inverse[2] - inverse[1] * inverse[1]) *
                   (products->b[0][1 + j] * products->b[2][1 + j] -
                    products->b[1][1 + j] * products->b[1][1 + j]);
    /* Without second derivatives, the mean g'E g and the spectrum's ends bound the mean square. */
    const double low = surface->lowest[j], high = surface->highest[j];
    const double spread =
        stage == 0
            ? -(low + high) * first - (double)m * low * high
            : 0.5 * relative_change(products, at, fammm_jet_pair(surface->directions.d, j, j), m);
    return (leverage){beta / at->scale, 0.25 * squared, larger(fabs(spread), squared)};
}

typedef struct sizes {
    double z;                   /* the root of the statistic */
    double length;              /* of xi */
    double bend;                /* how far V is from linear over the move */
    double ratio, most_ratio;   /* the radius of E plus the bend; at most, for a unit of xi */
    double spread, most_spread; /* |E g|, likewise */
    double moved, most_moved;   /* the same, or the change in beta if that is more */
    double beta_sway, se_sway;  /* the lengths of their gradients */
    double residual; /* how far the gradient is from balance, with all the steps to come */
} sizes;

FAMMM_INLINE sizes measure(const fammm_climber *self, const fammm_products *products, int stage,
                           const point *at, const size_t m)
{
    const fammm_surface *surface = self->surface;
    sizes sum = {.z = at->q / at->scale};
    for (size_t j = 0; j < surface->directions.d; j++) {
        const leverage own = find_leverage(surface, products, stage, at, j, m);
        const double xi = self->xi[j] * self->xi[j], left = self->pull[j] - self->last_pull[j];
        const double reach = surface->reach[j] * surface->reach[j];
        const double moved = larger(own.spread, own.beta);
        sum.length += xi;
        sum.ratio += xi * reach;
        sum.most_ratio = larger(sum.most_ratio, reach);
        sum.spread += xi * own.spread;
        sum.most_spread = larger(sum.most_spread, own.spread);
        sum.moved += xi * moved;
        sum.most_moved = larger(sum.most_moved, moved);
        sum.beta_sway += own.beta;
        sum.se_sway += own.se;
        sum.residual += left * left;
    }
    double bend = 0.0;
    for (size_t k = 0; k < surface->directions.n_theta; k++)
        if (fabs(self->gradient[k]) > bend * surface->span[k])
            bend = fabs(self->gradient[k]) / surface->span[k];
    /* The steps that are left shrink geometrically, and their sum is what counts. */
    const double residual = sqrt(sum.residual), next = surface->softness * residual;
    const double rate = next * next < 0.8 * self->moved ? next / sqrt(self->moved) : 0.9;
    return (sizes){sqrt(sum.z),
                   sqrt(sum.length),
                   bend,
                   sqrt(sum.ratio) + bend,
                   sqrt(sum.most_ratio),
                   sqrt(sum.spread),
                   sqrt(sum.most_spread),
                   sqrt(sum.moved),
                   sqrt(sum.most_moved),
                   sqrt(sum.beta_sway),
                   sqrt(sum.se_sway),
                   SAFETY * residual / (1.0 - rate)};
}

/* From the first omitted terms of a, B and the null likelihood, and from their gradients, which
 * displace the maximum. */
FAMMM_INLINE void estimate_doubt(const fammm_surface *surface, int stage, const sizes *size,
                                 fammm_summit *out)
{
    const double small = SMALL_SAMPLE / (double)surface->null->fit->plan->n_obs, z = size->z;
    const double further = stage == 0 ? SAFETY : (SAFETY + small) * size->ratio;
    const double load = z * z + surface->is_restricted, bent = size->spread + size->bend;
    const double in_a = further * size->moved * size->ratio, in_b = further * size->spread * bent;
    const double in_null = further * size->length * size->ratio;
    const double drift = size->most_moved * size->ratio; /* of the sways, over the move */
    const double soft = surface->softness;
    out->omitted = (fammm_doubt){.gain = z * in_a + load * in_b + size->length * in_null,
                                 .beta = in_a + z * in_b,
                                 .se = 0.5 * in_b};
    out->tilt = size->residual + in_null +
                further * (z * size->most_moved * size->ratio + load * size->most_spread * bent);
    out->per_tilt =
        (fammm_doubt){soft, soft * (size->beta_sway + drift), soft * (size->se_sway + drift)};
}

FAMMM_INLINE fammm_effect find_effect(const fammm_climber *self, const point *at, const size_t m)
{
    double joint = at->q / at->scale;
    if (self->is_ratio && self->surface->is_profiled)
        joint = -fammm_null_freedom(self->surface->null, m) * log1p(-at->q / at->r);
    return (fammm_effect){at->beta[m - 1], sqrt(at->scale * at->inverse[2 * m - 2]),
                          joint + (self->is_ratio ? 2.0 * at->null_gain : 0.0)};
}

/* Further steps remove only the residual, so they stop once it is a small part of the doubt, or
 * the doubt is well within the promise. */
FAMMM_INLINE bool climb(fammm_climber *self, const fammm_products *products, int stage,
                        fammm_summit *out, double *scale, const size_t m)
{
    const fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d, parts = fammm_jet_start(d, stage + 1);
    point at = {};
    self->powers[0] = 1.0;
    memset(self->xi, 0, d * sizeof *self->xi);
    if (!evaluate(self, products, 1, &at, m))
        return false;
    pull_of_variant(self, products, 0, &at, m);
    for (size_t j = 0; j < d; j++)
        self->pull[j] += surface->slope[j];
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        if ((d > 0 && !take_step(self, stage, out->theta)) ||
            !evaluate(self, products, parts, &at, m))
            return false;
        pull_of_variant(self, products, stage, &at, m);
        at.null_gain = add_pull_of_null(self, stage);
        const sizes size = measure(self, products, stage, &at, m);
        if (!(size.ratio < TOO_FAR))
            return false;
        *scale = at.scale;
        out->effect = find_effect(self, &at, m);
        estimate_doubt(surface, stage, &size, out);
        if (size.residual <= (stage == 0 ? 0.15 : 0.03) * out->tilt + 1e-9)
            return true;
        if (size.residual <= 0.5 * size.length &&
            fammm_summits_suffice(out, 1,
                                  (fammm_promise){self->is_ratio, self->tolerance / (double)m}))
            return true;
    }
    return false;
}

FAMMM_VECTORISED fammm_status fammm_climb(fammm_climber *climber, const fammm_products *products,
                                          int stage, size_t m, fammm_summit *out, fammm_error *err)
{
    const fammm_fit *fit = climber->surface->null->fit;
    double scale = 1.0;
    const bool arrived = m == 1 ? climb(climber, products, stage, out, &scale, 1)
                                : climb(climber, products, stage, out, &scale, 2);
    if (!arrived || !climber->step)
        memcpy(out->theta, fit->theta, fit->cov->n_theta * sizeof *fit->theta);
    out->scale = arrived ? scale : 1.0;
    if (arrived)
        return FAMMM_OK;
    out->effect = (fammm_effect){NAN, NAN, NAN};
    out->omitted = out->per_tilt = (fammm_doubt){NAN, NAN, NAN};
    out->tilt = NAN;
    const fammm_status status = climber->step ? fammm_step_status(climber->step, err) : FAMMM_OK;
    return status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_OK;
}
