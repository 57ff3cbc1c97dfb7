#include "scan/surface.h"

#include "core/error.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* The share of a vector's squared length below which it adds nothing to the earlier ones. */
static constexpr double DEPENDENT = 1e-11;
/* Curvatures in xi, where 1 is typical. */
static constexpr double FIRM = 0.2;
static constexpr double FLAT = 0.01;
/* The relative change in V over which the curvature is differenced. */
static constexpr double DIFFERENCE = 3e-4;

typedef struct survey {
    fammm_surface *surface;
    size_t n;
    fammm_likelihood *likelihood;
    double *gradient, *information, *average;
    double *vectors, *duals; /* n by n + 1: the scale's direction if profiled, then the others */
    double *scratch;         /* two n by n matrices and a vector */
    bool *is_redundant;
    fammm_arena arena;
} survey;

static fammm_status start_survey(fammm_surface *surface, survey *out, fammm_error *err)
{
    const size_t n = surface->null->fit->cov->n_theta;
    *out = (survey){.surface = surface, .n = n};
    out->gradient = FAMMM_NEW(&out->arena, double, n);
    out->information = FAMMM_NEW(&out->arena, double, (n * n));
    out->average = FAMMM_NEW(&out->arena, double, (n * n));
    out->vectors = FAMMM_NEW(&out->arena, double, (n + 1) * n);
    out->duals = FAMMM_NEW(&out->arena, double, (n + 1) * n);
    out->scratch = FAMMM_NEW(&out->arena, double, (2 * n + 1) * n);
    out->is_redundant = FAMMM_NEW(&out->arena, bool, n);
    if (out->arena.failed)
        return fammm_no_memory(err, "the null model's curvature");
    return fammm_null_likelihood(surface->null, 0, &out->likelihood, err);
}

static void end_survey(survey *self)
{
    fammm_likelihood_free(self->likelihood);
    fammm_arena_release(&self->arena);
}

static fammm_status move_to(survey *self, const double *theta, fammm_error *err)
{
    double loglik;
    return self->likelihood->objective.value(&self->likelihood->objective, theta, &loglik, err);
}

/* Minus the Hessian in xi, where the likelihood was last evaluated. */
static fammm_status find_curvature(survey *self, double *out, fammm_error *err)
{
    const size_t n = self->n, d = self->surface->directions.d;
    const double *basis = self->surface->directions.basis;
    FAMMM_TRY(fammm_likelihood_slope(self->likelihood, FAMMM_INFORMATION_OBSERVED, self->gradient,
                                     self->information, err));
    fammm_gemm(false, false, n, d, n, 1.0, self->information, n, basis, n, 0.0, self->scratch, n);
    fammm_gemm(true, false, d, d, n, 1.0, basis, n, self->scratch, n, 0.0, out, d);
    fammm_mirror(d, out, d);
    return FAMMM_OK;
}

/* Make column `count` of `vectors` orthonormal to the earlier ones in the inner product `metric`,
 * or the plain one for NULL. `duals` holds the vectors times the metric. */
static bool orthonormalise(size_t n, const double *metric, size_t count, double *vectors,
                           double *duals)
{
    double *vector = vectors + count * n, *dual = duals + count * n, length[2];
    for (int after = 0; after < 2; after++) {
        for (size_t j = 0; after && j < 2 * count; j++)
            fammm_axpy(n, -fammm_dot(n, duals + j % count * n, vector), vectors + j % count * n,
                       vector);
        if (metric)
            fammm_gemm(false, false, n, 1, n, 1.0, metric, n, vector, n, 0.0, dual, n);
        length[after] = fammm_dot(n, vector, dual);
    }
    if (!(length[1] > DEPENDENT * fabs(length[0])))
        return false;
    for (size_t k = 0; k < n; k++)
        vector[k] /= sqrt(length[1]);
    for (size_t k = 0; metric && k < n; k++)
        dual[k] /= sqrt(length[1]);
    return true;
}

/* Terms with few levels go first. Their directions change V most, and the later directions, being
 * orthogonal to them, then change it little. */
static size_t next_term(const fammm_fit *fit, size_t last)
{
    const size_t *levels = fit->term_levels;
    size_t next = FAMMM_NONE;
    for (size_t t = 0; t < fit->cov->n_terms; t++) {
        const bool is_later = last == FAMMM_NONE || levels[t] > levels[last] ||
                              (levels[t] == levels[last] && t > last);
        if (is_later && (next == FAMMM_NONE || levels[t] < levels[next]))
            next = t;
    }
    return next;
}

static void choose_directions(survey *self)
{
    fammm_surface *surface = self->surface;
    const fammm_fit *fit = surface->null->fit;
    const size_t n = self->n;
    for (size_t k = 0; k < n; k++)
        self->vectors[k] = fammm_cov_scale_power(fit->cov, k) * fit->theta[k];
    const size_t first =
        surface->is_profiled && orthonormalise(n, self->average, 0, self->vectors, self->duals);
    const bool can_move = fammm_space_dimension(fit->space) > first;
    size_t count = first;
    for (size_t t = next_term(fit, FAMMM_NONE); can_move && t != FAMMM_NONE; t = next_term(fit, t))
        for (size_t i = 0, k = fit->cov->terms[t].first; i < fit->cov->terms[t].count; i++, k++) {
            if (fammm_space_is_fixed(fit->space, k) && !fit->space->is_polar[t])
                continue;
            memset(self->vectors + count * n, 0, n * sizeof *self->vectors);
            self->vectors[k + count * n] = 1.0;
            self->is_redundant[k] =
                count == n || !orthonormalise(n, self->average, count, self->vectors, self->duals);
            count += !self->is_redundant[k];
        }
    surface->directions.d = count - first;
    memcpy(surface->directions.basis, self->vectors + first * n,
           (count - first) * n * sizeof(double));
    memcpy(surface->dual, self->duals + first * n, (count - first) * n * sizeof(double));
}

/* The projection in xi away from the face of the space that the null fit lies on. */
static fammm_status find_off_face(survey *self, double *out, fammm_error *err)
{
    const fammm_fit *fit = self->surface->null->fit;
    const size_t n = self->n, d = self->surface->directions.d;
    double *tangent = self->scratch, *within = self->vectors;
    size_t count, kept = 0;
    FAMMM_TRY(fammm_space_tangent(fit->space, fit->theta, true, tangent, &count, err));
    for (size_t f = 0; f < count && kept < d; f++) {
        double *next = within + kept * d, *whole = self->scratch + n * n;
        fammm_gemm(true, false, d, 1, n, 1.0, self->surface->dual, n, tangent + f * n, n, 0.0, next,
                   d);
        fammm_gemm(false, false, n, 1, n, 1.0, self->average, n, tangent + f * n, n, 0.0, whole, n);
        /* A change of scale alone leaves only rounding errors in xi. */
        if (fammm_dot(d, next, next) > DEPENDENT * fammm_dot(n, whole, tangent + f * n))
            kept += orthonormalise(d, nullptr, kept, within, within);
    }
    for (size_t i = 0; i < d * d; i++)
        out[i] = i % (d + 1) == 0;
    fammm_gemm(false, true, d, d, kept, -1.0, within, d, within, d, 1.0, out, d);
    return FAMMM_OK;
}

/* metric = curvature + weight * added, and its least eigenvalue. */
static fammm_status stiffen(survey *self, double weight, const double *added, double *least,
                            fammm_error *err)
{
    fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d;
    for (size_t i = 0; i < d * d; i++)
        self->scratch[i] = surface->metric[i] = surface->curvature[i] + weight * added[i];
    FAMMM_TRY(fammm_eigen(d, self->scratch, false, self->scratch + d * d, err));
    *least = self->scratch[d * d];
    surface->is_stiffened = weight > 0.0;
    return FAMMM_OK;
}

/* At a bound the likelihood may well be convex across it. Adding curvature across the face alone
 * changes no step that stays on it. */
static fammm_status choose_metric(survey *self, fammm_error *err)
{
    fammm_surface *surface = self->surface;
    const size_t d = surface->directions.d;
    double *off_face = self->information, on_face, least;
    FAMMM_TRY(find_off_face(self, off_face, err));
    FAMMM_TRY(stiffen(self, 1e4, off_face, &on_face, err));
    if (on_face < FLAT) {
        for (size_t i = 0; i < d * d; i++)
            off_face[i] = i % (d + 1) == 0;
        FAMMM_TRY(stiffen(self, 0.0, off_face, &least, err));
        surface->softness = 1.0 / FLAT;
        return stiffen(self, FIRM - least, off_face, &least, err);
    }
    FAMMM_TRY(stiffen(self, 0.0, off_face, &least, err));
    for (int k = 0; least < fmin(FIRM, 0.5 * on_face); k++)
        FAMMM_TRY(stiffen(self, ldexp(0.5, k), off_face, &least, err));
    surface->softness = 1.0 / least;
    return FAMMM_OK;
}

/* The scale gets unit curvature and no slope, so a step leaves it alone: every bound is
 * homogeneous, and changing the scale eases none to first order. */
static void fill_step_curvature(survey *self, const double *gauge)
{
    fammm_surface *surface = self->surface;
    const size_t n = self->n, d = surface->directions.d;
    double *out = surface->step_curvature;
    fammm_gemm(false, false, n, d, d, 1.0, surface->dual, n, surface->metric, d, 0.0, self->scratch,
               n);
    fammm_gemm(false, true, n, n, d, 1.0, self->scratch, n, surface->dual, n, 0.0, out, n);
    if (surface->is_profiled)
        fammm_gemm(false, true, n, n, 1, 1.0, gauge, n, gauge, n, 1.0, out, n);
    for (size_t k = 0; k < n; k++)
        out[k + k * n] += self->is_redundant[k] ? 1e-9 * fabs(self->average[k + k * n]) : 0.0;
    fammm_mirror(n, out, n);
}

static fammm_status describe(survey *self, fammm_error *err)
{
    fammm_surface *surface = self->surface;
    fammm_directions *directions = &surface->directions;
    const fammm_fit *fit = surface->null->fit;
    const size_t n = self->n;
    FAMMM_TRY(move_to(self, fit->theta, err));
    FAMMM_TRY(fammm_likelihood_slope(self->likelihood, FAMMM_INFORMATION_AVERAGE, self->gradient,
                                     self->average, err));
    choose_directions(self);
    if (directions->d == 0)
        return FAMMM_OK;
    for (size_t k = 0; k < n; k++)
        fammm_cov_derivative(fit->cov, fit->theta, k, FAMMM_NONE, &directions->first[k]);
    fammm_gemm(true, false, directions->d, 1, n, 1.0, directions->basis, n, self->gradient, n, 0.0,
               surface->slope, directions->d);
    FAMMM_TRY(find_curvature(self, surface->curvature, err));
    FAMMM_TRY(choose_metric(self, err));
    /* A constrained correlation curves the space, which can take curvature away. */
    if (fit->space->any_polar || fit->space->n_equations)
        surface->softness *= 2.0;
    fill_step_curvature(self, self->duals);
    return fammm_surface_measure(surface, self->likelihood->solver, err);
}

fammm_status fammm_surface_start(const fammm_null *null, fammm_surface *out, fammm_error *err)
{
    const fammm_fit *fit = null->fit;
    const size_t n = fit->cov->n_theta;
    *out = (fammm_surface){.null = null,
                           .directions = {.n_theta = n, .theta = fit->theta},
                           .is_profiled = fammm_space_is_cone(fit->space),
                           .is_restricted = fammm_null_is_restricted(null)};
    double **const matrices[] = {&out->directions.basis, &out->dual, &out->curvature, &out->metric,
                                 &out->step_curvature};
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
        *matrices[i] = FAMMM_NEW(&out->arena, double, (n * n));
    double **const vectors[] = {&out->slope, &out->lowest, &out->highest, &out->reach, &out->span};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = FAMMM_NEW(&out->arena, double, n);
    out->directions.first = fammm_kernels_new(fit->cov, n);
    if (out->arena.failed || !out->directions.first)
        return fammm_no_memory(err, "the null model's curvature");
    survey self;
    fammm_status status = start_survey(out, &self, err);
    if (status == FAMMM_OK)
        status = describe(&self, err);
    end_survey(&self);
    return status;
}

/* The curvature's derivative along direction j. A back end may refuse to leave the space, so either
 * side will do. */
static fammm_status difference(survey *self, size_t j, double *out, fammm_error *err)
{
    const fammm_surface *surface = self->surface;
    const size_t n = self->n, d = surface->directions.d;
    const double *direction = surface->directions.basis + j * n;
    double *theta = self->vectors, step = DIFFERENCE / surface->reach[j];
    for (size_t k = 0; k < n; k++)
        if (surface->span[k] > 0.0)
            step = fmin(step, DIFFERENCE * surface->span[k] / fabs(direction[k]));
    fammm_status status = FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    for (int side = 0; side < 2 && status == FAMMM_ERR_NOT_POSITIVE_DEFINITE; side++) {
        step = side ? -step : step;
        for (size_t k = 0; k < n; k++)
            theta[k] = surface->directions.theta[k] + step * direction[k];
        status = move_to(self, theta, err);
    }
    FAMMM_TRY(status);
    FAMMM_TRY(find_curvature(self, out, err));
    for (size_t i = 0; i < d * d; i++)
        out[i] = (out[i] - surface->curvature[i]) / step;
    return FAMMM_OK;
}

fammm_status fammm_surface_extend(fammm_surface *surface, fammm_error *err)
{
    const size_t d = surface->directions.d;
    double *cubic = fammm_alloc(d * d * d, sizeof *cubic);
    if (!cubic)
        return fammm_no_memory(err, "the null model's curvature");
    survey self;
    fammm_status status = start_survey(surface, &self, err);
    for (size_t j = 0; status == FAMMM_OK && j < d; j++)
        status = difference(&self, j, cubic + j * d * d, err);
    end_survey(&self);
    if (status == FAMMM_OK)
        surface->cubic = cubic;
    else
        fammm_free(cubic);
    return status == FAMMM_ERR_NOT_POSITIVE_DEFINITE ? FAMMM_OK : status;
}

void fammm_surface_release(fammm_surface *surface)
{
    fammm_free(surface->directions.first);
    fammm_free(surface->cubic);
    fammm_arena_release(&surface->arena);
    *surface = (fammm_surface){};
}
