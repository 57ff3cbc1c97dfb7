/* With P = V^-1 - W W', W = V^-1 X L'^-1, e = P y and A_k = dV / dtheta_k,
 *
 *     score_k     = (e'A_k e - tr(P A_k)) / 2
 *     average_kl  = e'A_k P A_l e / 2
 *     expected_kl = tr(P A_k P A_l) / 2
 *     observed_kl = 2 average_kl - expected_kl - (the score's formula for the second derivative),
 *
 * where ML has V^-1 for P in the traces. Setting the score to zero under the expected information
 * is the least-squares regression of IGLS, without ever forming V^-1 x V^-1. */
#include "varcomp/likelihood.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "dist/tails.h"
#include "gls/estimate.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

typedef struct fammm_likelihood_scratch {
    double *factor, *whitener; /* L and L'^-1 */
    double *w;                 /* [W, e] */
    double *applied, *solved;  /* A_k v and V^-1 A_k v, for every k */
    double *overlap;           /* W'A_k v */
    double *quadratics, *traces, *expected;
    size_t *pair; /* the place in the information of each second derivative */
    fammm_kernel *kernels;
    fammm_arena arena;
} scratch;

static fammm_status evaluate(fammm_objective *objective, const double *theta, double *loglik,
                             fammm_error *err)
{
    fammm_likelihood *self = (fammm_likelihood *)objective;
    const size_t p = self->p;
    memmove(self->theta, theta, self->plan->cov->n_theta * sizeof *theta);
    FAMMM_TRY(fammm_solver_factor(self->solver, theta, self->diagonal, &self->logdet, err));
    fammm_estimate estimate = {self->solved, self->scratch->factor, self->beta, self->beta_cov,
                               0.0};
    FAMMM_TRY(fammm_gls_estimate(self->solver, self->plan->size, p, self->data, &estimate, err));
    self->rss = estimate.rss;
    double deviance = (double)self->plan->n_obs * FAMMM_LOG_TWO_PI + self->logdet + self->rss;
    if (self->restricted)
        deviance += fammm_cholesky_logdet(p, estimate.factor, p) - (double)p * FAMMM_LOG_TWO_PI;
    *loglik = self->loglik = self->constant - 0.5 * deviance;
    if (!isfinite(*loglik) || self->rss < -1.0)
        return fammm_fail(err, FAMMM_ERR_NOT_POSITIVE_DEFINITE,
                          "the covariance matrix is numerically singular");
    return FAMMM_OK;
}

static void whiten(fammm_likelihood *self)
{
    scratch *s = self->scratch;
    const size_t size = self->plan->size, p = self->p;
    fammm_inverse_transposed(p, s->factor, s->whitener);
    fammm_times_upper(size, p, self->solved, s->whitener, s->w);
}

/* tr(P A) for the first `count` kernels. */
static fammm_status find_traces(fammm_likelihood *self, size_t count, fammm_error *err)
{
    scratch *s = self->scratch;
    FAMMM_TRY(fammm_solver_traces(self->solver, count, s->kernels, s->traces, err));
    if (!self->restricted || self->p == 0)
        return FAMMM_OK;
    FAMMM_TRY(fammm_solver_quadratics(self->solver, count, s->kernels, self->p, s->w, s->quadratics,
                                      err));
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < self->p; j++)
            s->traces[k] -= s->quadratics[j + k * self->p];
    return FAMMM_OK;
}

/* In the lower triangle, out += outer v'A_k V^-1 A_l v + inner v'A_k W W'A_l v */
static fammm_status add_products(fammm_likelihood *self, const double *v, double outer,
                                 double inner, double *out, fammm_error *err)
{
    scratch *s = self->scratch;
    const size_t size = self->plan->size, p = self->p, n = self->plan->cov->n_theta;
    for (size_t k = 0; k < n; k++)
        FAMMM_TRY(
            fammm_solver_apply(self->solver, &s->kernels[k], 1, v, s->applied + k * size, err));
    FAMMM_TRY(fammm_solver_solve(self->solver, n, s->applied, s->solved, err));
    fammm_lower_product(n, size, outer, s->applied, s->solved, 1.0, out);
    fammm_gemm(true, false, p, n, size, 1.0, s->w, size, s->applied, size, 0.0, s->overlap, p);
    fammm_lower_product(n, p, inner, s->overlap, s->overlap, 1.0, out);
    return FAMMM_OK;
}

static fammm_status add_expected(fammm_likelihood *self, double weight, double *out,
                                 fammm_error *err)
{
    scratch *s = self->scratch;
    const size_t n = self->plan->cov->n_theta;
    FAMMM_TRY(fammm_solver_trace_products(self->solver, n, s->kernels, s->expected, err));
    fammm_axpy(n * n, 0.5 * weight, s->expected, out);
    for (size_t j = 0; self->restricted && j < self->p; j++)
        FAMMM_TRY(add_products(self, s->w + j * self->plan->size, -weight, 0.5 * weight, out, err));
    return FAMMM_OK;
}

/* The score's formula for the first `count` kernels, left in `traces`. */
static fammm_status find_scores(fammm_likelihood *self, size_t count, fammm_error *err)
{
    scratch *s = self->scratch;
    FAMMM_TRY(find_traces(self, count, err));
    FAMMM_TRY(fammm_solver_quadratics(self->solver, count, s->kernels, 1,
                                      self->solved + self->p * self->plan->size, s->quadratics,
                                      err));
    for (size_t k = 0; k < count; k++)
        s->traces[k] = 0.5 * (s->quadratics[k] - s->traces[k]);
    return FAMMM_OK;
}

/* In the lower triangle, a column at a time. This overwrites the kernels. */
static fammm_status subtract_second_derivatives(fammm_likelihood *self, double *out,
                                                fammm_error *err)
{
    scratch *s = self->scratch;
    const fammm_cov *cov = self->plan->cov;
    for (size_t l = 0; l < cov->n_theta; l++) {
        const fammm_term *term = fammm_cov_owner(cov, l);
        if (term->pattern->scales == FAMMM_SCALES_VARIANCE)
            continue;
        size_t count = 0;
        for (size_t k = l; k < term->first + term->count; k++)
            if (fammm_cov_derivative(cov, self->theta, k, l, &s->kernels[count]))
                s->pair[count++] = k + l * cov->n_theta;
        if (count)
            FAMMM_TRY(find_scores(self, count, err));
        for (size_t i = 0; i < count; i++)
            out[s->pair[i]] -= s->traces[i];
    }
    return FAMMM_OK;
}

/* What only derivatives need is allocated when they are first asked for. */
static fammm_status make_room_for_slopes(fammm_likelihood *self, fammm_error *err)
{
    scratch *s = self->scratch;
    const size_t size = self->plan->size, p = self->p, n = self->plan->cov->n_theta;
    if (s->kernels)
        return FAMMM_OK;
    s->arena.failed = 0;
    s->whitener = FAMMM_NEW(&s->arena, double, (p * p));
    s->w = FAMMM_NEW(&s->arena, double, (size * p));
    s->applied = FAMMM_NEW(&s->arena, double, (size * n));
    s->solved = FAMMM_NEW(&s->arena, double, (size * n));
    s->overlap = FAMMM_NEW(&s->arena, double, (p * n));
    s->quadratics = FAMMM_NEW(&s->arena, double, (p + 1) * n);
    s->traces = FAMMM_NEW(&s->arena, double, n);
    s->expected = FAMMM_NEW(&s->arena, double, (n * n));
    s->pair = FAMMM_NEW(&s->arena, size_t, n);
    s->kernels = s->arena.failed ? nullptr : fammm_kernels_new(self->plan->cov, n);
    return s->kernels ? FAMMM_OK : fammm_no_memory(err, "the likelihood's derivatives");
}

fammm_status fammm_likelihood_slope(fammm_likelihood *likelihood, fammm_information kind,
                                    double *gradient, double *information, fammm_error *err)
{
    scratch *s = likelihood->scratch;
    const fammm_cov *cov = likelihood->plan->cov;
    const size_t n = cov->n_theta, size = likelihood->plan->size;
    const double *e = likelihood->solved + likelihood->p * size;
    if (n == 0)
        return FAMMM_OK;
    FAMMM_TRY(make_room_for_slopes(likelihood, err));
    for (size_t k = 0; k < n; k++)
        fammm_cov_derivative(cov, likelihood->theta, k, FAMMM_NONE, &s->kernels[k]);
    whiten(likelihood);
    memset(information, 0, n * n * sizeof *information);

    if (kind == FAMMM_INFORMATION_EXPECTED) {
        FAMMM_TRY(find_scores(likelihood, n, err));
        memcpy(gradient, s->traces, n * sizeof *gradient);
        FAMMM_TRY(add_expected(likelihood, 1.0, information, err));
    } else {
        const double weight = kind == FAMMM_INFORMATION_OBSERVED ? 1.0 : 0.5;
        FAMMM_TRY(add_products(likelihood, e, weight, -weight, information, err));
        FAMMM_TRY(find_traces(likelihood, n, err));
        for (size_t k = 0; k < n; k++)
            gradient[k] = 0.5 * (fammm_dot(size, e, s->applied + k * size) - s->traces[k]);
    }
    if (kind == FAMMM_INFORMATION_OBSERVED) {
        FAMMM_TRY(add_expected(likelihood, -1.0, information, err));
        FAMMM_TRY(subtract_second_derivatives(likelihood, information, err));
    }
    fammm_mirror(n, information, n);
    return FAMMM_OK;
}

/* Far from the optimum, a variance's average information is off from the expected one by about
 * e'A e / tr(P A). Taking that out saves up to a third of the iterations; at the optimum it is 1.
 */
static void draw_towards_expected(const fammm_likelihood *self, const double *gradient,
                                  double *information)
{
    const size_t n = self->plan->cov->n_theta;
    for (size_t k = 0; k < n; k++) {
        const fammm_term *term = fammm_cov_owner(self->plan->cov, k);
        const double trace = self->scratch->traces[k], ratio = trace / (trace + 2.0 * gradient[k]);
        if (term->pattern->scales != FAMMM_SCALES_VARIANCE || term->count != term->q ||
            !(ratio > 0.0))
            continue;
        const double factor = sqrt(fmin(fmax(ratio, 0.25), 4.0));
        for (size_t l = 0; l < n; l++) {
            information[k + l * n] *= factor;
            information[l + k * n] *= factor;
        }
    }
}

static fammm_status slope(fammm_objective *objective, double *gradient, double *information,
                          fammm_error *err)
{
    fammm_likelihood *self = (fammm_likelihood *)objective;
    FAMMM_TRY(fammm_likelihood_slope(self, self->information, gradient, information, err));
    if (self->information == FAMMM_INFORMATION_AVERAGE)
        draw_towards_expected(self, gradient, information);
    return FAMMM_OK;
}

static void release(fammm_objective *objective)
{
    fammm_likelihood_free((fammm_likelihood *)objective);
}

fammm_status fammm_likelihood_new(const fammm_plan *plan, size_t p, bool restricted,
                                  fammm_likelihood **out, fammm_error *err)
{
    const size_t n = plan->cov->n_theta;
    *out = nullptr;
    FAMMM_TRY(fammm_memory_require(
        sizeof(double) * (double)(plan->size + p + n) * (double)(3 * p + 2 * n + 2), 0, err,
        "fitting %zu fixed effects and %zu variance parameters to %zu rows", p, n, plan->cov->n));
    fammm_arena arena = {};
    fammm_likelihood *self = FAMMM_NEW(&arena, fammm_likelihood, 1);
    scratch *s = FAMMM_NEW(&arena, scratch, 1);
    double *factor = FAMMM_NEW(&arena, double, (p * p));
    const fammm_likelihood filled = {
        .objective = {evaluate, slope, release},
        .plan = plan,
        .p = p,
        .restricted = restricted,
        .data = FAMMM_NEW(&arena, double, (p + 1) * plan->size),
        .theta = FAMMM_NEW(&arena, double, n),
        .beta = FAMMM_NEW(&arena, double, p),
        .beta_cov = FAMMM_NEW(&arena, double, (p * p)),
        .solved = FAMMM_NEW(&arena, double, (p + 1) * plan->size),
        .scratch = s,
    };
    if (arena.failed) {
        fammm_arena_release(&arena);
        return fammm_no_memory(err, "the likelihood");
    }
    *self = filled;
    *s = (scratch){.factor = factor, .arena = arena};
    const fammm_status status = fammm_solver_new(plan, &self->solver, err);
    if (status == FAMMM_OK)
        *out = self;
    else
        fammm_likelihood_free(self);
    return status;
}

void fammm_likelihood_free(fammm_likelihood *likelihood)
{
    if (!likelihood)
        return;
    fammm_solver_free(likelihood->solver);
    fammm_free(likelihood->scratch->kernels);
    fammm_arena_release(&likelihood->scratch->arena);
}

fammm_status fammm_likelihood_load(fammm_likelihood *likelihood, const fammm_design *design,
                                   fammm_error *err)
{
    return fammm_gls_load(likelihood->plan, design, likelihood->p, likelihood->data, err);
}
