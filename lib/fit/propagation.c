/* Expectation propagation. The state is the sites' natural parameters: 1 / d, then z / d.
 *
 * Row i's cavity N(m, v) is what the other sites say of its eta. With Z = E p(y | eta) under it,
 * the site is chosen so that log N(z; m, v + d) has the first two derivatives in m of log Z. All
 * sites are updated at once. At the fixed point
 *
 *     l = log N(z; X beta, V) + sum (log Z_i - log N(z_i; m_i, v_i + d_i))
 *
 * is stationary in the sites, so its gradient is the working model's own. */
#include "fit/working.h"

#include "core/error.h"
#include "fit/glmm.h"
#include "linalg/log_product.h"

#include <math.h>

fammm_cavity fammm_glmm_cavity(double z, double d, double score, double inverse_diagonal)
{
    const double total = 1.0 / inverse_diagonal;
    return (fammm_cavity){z - score * total, total > d ? total - d : 0.0};
}

static fammm_status propagation_resume(fammm_working *self, const double *, fammm_error *)
{
    const size_t n = self->design->n;
    for (size_t i = 0; i < n; i++) {
        self->state[i] = 1.0 / self->d[i];
        self->state[n + i] = self->z[i] / self->d[i];
    }
    return FAMMM_OK;
}

/* Where acceleration has left a site without precision, the plain update stands in. */
static void set_sites(fammm_working *self)
{
    const size_t n = self->design->n;
    for (size_t i = 0; i < n; i++) {
        if (!(self->state[i] > 0.5 * FAMMM_LEAST_WEIGHT)) {
            self->state[i] = self->next[i];
            self->state[n + i] = self->next[n + i];
        }
        self->d[i] = 1.0 / self->state[i];
        self->z[i] = self->state[n + i] * self->d[i];
    }
}

/* The next site of row i, with v + d = 1 / weight and z = m + score / weight. */
static void match_site(fammm_working *self, size_t i, fammm_cavity cavity, fammm_expansion at)
{
    const double left = 1.0 - cavity.variance * at.weight, gain = left > 1e-15 ? 1.0 / left : 1e15;
    self->next[i] = gain * at.weight;
    self->next[self->design->n + i] = gain * (at.weight * cavity.mean + at.score);
}

static fammm_status propagation_sweep(fammm_working *self, const double *theta, fammm_sweep *out,
                                      fammm_error *err)
{
    const fammm_design *design = self->design;
    const size_t n = design->n;
    set_sites(self);
    FAMMM_TRY(fammm_working_solve(self, theta, err));
    fammm_working_fixed_part(self, self->rows);

    /* In l, the squares of z, which can be huge, cancel to -sum s_i (m_i - x_i beta) / 2. */
    long double sum = 0.0;
    fammm_log_product precisions = FAMMM_EMPTY_PRODUCT;
    *out = (fammm_sweep){};
    for (size_t i = 0; i < n; i++) {
        const double s = self->score[i], precision = self->inverse_diagonal[i];
        const fammm_cavity cavity = fammm_glmm_cavity(self->z[i], self->d[i], s, precision);
        fammm_expansion at =
            fammm_outcome_integrate(fammm_family_outcome(design, i),
                                    cavity.mean + fammm_design_offset(design, i), cavity.variance);
        if (at.weight < FAMMM_LEAST_WEIGHT)
            at.weight = FAMMM_LEAST_WEIGHT;
        match_site(self, i, cavity, at);
        sum += at.value - 0.5 * s * (cavity.mean - self->rows[i]);
        fammm_log_product_times(&precisions, precision);

        const double mean_gap = at.score - s, variance_gap = at.weight - precision;
        const double distance =
            (mean_gap * mean_gap + variance_gap * variance_gap * cavity.variance) / at.weight;
        out->distance += distance;
        out->is_far |= distance > 0.1;
    }
    out->loglik =
        (double)sum - 0.5 * (self->likelihood->logdet + fammm_log_product_value(&precisions));
    return FAMMM_OK;
}

const fammm_approximation FAMMM_PROPAGATION = {2, propagation_resume, propagation_sweep, nullptr};
