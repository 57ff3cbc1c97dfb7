/* Nesting of covariance structures, decided by what they can express. The null is nested if its V
 * at a typical point, and at its estimate, is also a V of the full model. That is a least-squares
 * problem in the full model's space, on V times a few random vectors, so no V is formed. Where the
 * solution lies tells whether the null is on a boundary. */
#include "core/error.h"
#include "dist/random.h"
#include "fit/maximise.h"
#include "infer/nesting.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "varcomp/spread.h"

#include <math.h>
#include <string.h>

/* Half the squared relative distance up to which two V agree; it allows for a matrix file's
 * rounding. */
static constexpr double SAME = 1e-10;
/* A coordinate within this share of its typical size from a bound is on it. */
static constexpr double ON_BOUND = 1e-5;

static constexpr int PROBES = 4;

/* Minus half the squared distance from V(theta) U to a target, relative to the target. */
typedef struct distance {
    fammm_objective objective;
    const fammm_cov *cov;
    size_t length; /* of U */
    double *probes, *target, *gap, *jacobian, *theta;
    double weight;
    fammm_kernel *kernels;
} distance;

static fammm_status multiply(const distance *self, const fammm_kernel *kernel, double *out,
                             fammm_error *err)
{
    return fammm_kernel_multiply(&self->cov->terms[kernel->term], kernel, self->cov->n, PROBES,
                                 self->probes, out, err);
}

static fammm_status measure(fammm_objective *objective, const double *theta, double *loglik,
                            fammm_error *err)
{
    distance *self = (distance *)objective;
    memmove(self->theta, theta, self->cov->n_theta * sizeof *theta);
    memcpy(self->gap, self->target, self->length * sizeof *self->gap);
    fammm_cov_kernels(self->cov, theta, self->kernels);
    for (size_t t = 0; t < self->cov->n_terms; t++) {
        FAMMM_TRY(multiply(self, &self->kernels[t], self->jacobian, err));
        fammm_axpy(self->length, -1.0, self->jacobian, self->gap);
    }
    *loglik = -0.5 * self->weight * fammm_dot(self->length, self->gap, self->gap);
    return FAMMM_OK;
}

/* Gauss-Newton. */
static fammm_status linearise(fammm_objective *objective, double *gradient, double *information,
                              fammm_error *err)
{
    distance *self = (distance *)objective;
    const size_t n = self->cov->n_theta, length = self->length;
    memset(self->jacobian, 0, n * length * sizeof *self->jacobian);
    for (size_t k = 0; k < n; k++) {
        double *column = self->jacobian + k * length;
        if (fammm_cov_derivative(self->cov, self->theta, k, FAMMM_NONE, self->kernels))
            FAMMM_TRY(multiply(self, self->kernels, column, err));
        gradient[k] = self->weight * fammm_dot(length, column, self->gap);
    }
    fammm_syrk(true, n, length, self->weight, self->jacobian, length, 0.0, information, n);
    fammm_mirror(n, information, n);
    return FAMMM_OK;
}

static fammm_status distance_start(const fammm_cov *cov, fammm_arena *arena, distance *self,
                                   fammm_error *err)
{
    const size_t length = cov->n * PROBES;
    *self = (distance){.objective = {.value = measure, .slope = linearise},
                       .cov = cov,
                       .length = length,
                       .probes = FAMMM_NEW(arena, double, length),
                       .target = FAMMM_NEW(arena, double, length),
                       .gap = FAMMM_NEW(arena, double, length),
                       .jacobian = FAMMM_NEW(arena, double, (length * cov->n_theta)),
                       .theta = FAMMM_NEW(arena, double, cov->n_theta),
                       .kernels = fammm_kernels_new(cov, cov->n_terms)};
    if (arena->failed || !self->kernels)
        return fammm_no_memory(err, "comparing the covariance structures");
    fammm_random random = fammm_random_start(0, 0);
    for (size_t i = 0; i < length; i++)
        self->probes[i] = fammm_random_uniform(&random) - 0.5;
    return FAMMM_OK;
}

/* Aim `self` at the V of `source`, which may be `self`, at theta. `unit` stands in for a V of 0. */
static fammm_status set_target(distance *self, distance *source, const double *theta, double unit,
                               fammm_error *err)
{
    double unused;
    memset(source->target, 0, source->length * sizeof *source->target);
    FAMMM_TRY(measure(&source->objective, theta, &unused, err));
    for (size_t i = 0; i < self->length; i++)
        self->target[i] = -source->gap[i];
    const double square = fammm_dot(self->length, self->target, self->target);
    self->weight = 1.0 / (square > 0.0 ? square : unit * unit * (double)self->length);
    return FAMMM_OK;
}

static fammm_status approach(distance *self, const fammm_space *space, double *theta, bool *reached,
                             fammm_error *err)
{
    fammm_search search = {.max_iterations = 200, .tolerance = 1e-26};
    FAMMM_TRY(fammm_maximise(&self->objective, space, &search, theta, err));
    *reached = -search.loglik < SAME;
    return FAMMM_OK;
}

/* The mean diagonal that a variance of 1 gives a term's column, or all its columns if `a` is
 * FAMMM_NONE, over the rows that it reaches. */
static double column_size(size_t n, const fammm_term *term, size_t a)
{
    const double *diagonal = term->matrix ? fammm_matrix_diagonal(term->matrix) : nullptr;
    double sum = 0.0, count = 0.0;
    for (size_t w = 0; w < n * term->width; w++) {
        if (a == FAMMM_NONE || (size_t)term->column[w] == a) {
            sum +=
                term->z[w] * term->z[w] * (diagonal ? diagonal[term->level[w / term->width]] : 1);
            count++;
        }
    }
    return sum > 0.0 ? sum / count : 1.0;
}

/* A point with no coincidences, at which every variance contributes about as much as any other. */
static void typical_point(const fammm_cov *cov, double total, double *theta)
{
    fammm_random random = fammm_random_start(1, cov->n_theta);
    for (const fammm_term *term = cov->terms; term < cov->terms + cov->n_terms; term++) {
        const size_t n_scales = fammm_term_scale_count(term);
        double *own = theta + term->first;
        for (size_t k = 0; k < n_scales; k++) {
            const double share = (0.5 + fammm_random_uniform(&random)) / (double)cov->n_terms;
            const double size = column_size(cov->n, term, n_scales > 1 ? k : FAMMM_NONE);
            own[k] = fammm_cov_coordinate(cov, term->first + k, total * share / size);
        }
        for (size_t k = n_scales; k < term->count; k++) {
            own[k] = 0.3 + 0.5 * fammm_random_uniform(&random) / (double)(term->q + 1);
            if (term->time)
                own[k] = 1.0 - own[k] / 10.0; /* the time unit is the least gap of all */
            if (term->pattern->scales == FAMMM_SCALES_VARIANCE) {
                size_t a, b;
                fammm_pair_columns(term->q, k - n_scales, &a, &b);
                own[k] *= sqrt(own[a]) * sqrt(own[b]);
            }
        }
    }
}

/* Apply the constraints by moving only the coordinates that they name, then any others needed. */
static fammm_status enter_space(distance *self, const fammm_space *space, double unit,
                                double *theta, fammm_error *err)
{
    bool reached;
    double *chart = self->theta, *variables = self->jacobian; /* idle until the next measure */
    fammm_space_locate(space, theta, chart, variables);
    fammm_space_place(space, variables, chart, theta);
    FAMMM_TRY(set_target(self, self, theta, unit, err));
    return approach(self, space, theta, &reached, err);
}

typedef struct comparison {
    const fammm_fit *null, *full;
    distance of_null, of_full;
    double total;
    double *typical; /* the full model's */
    double *null_point, *image, *gradient, *information, *basis;
} comparison;

/* A perfect match has no gradient to press it against a bound, so rounding may leave it beside. */
static void snap_to_bounds(const comparison *self, double *theta)
{
    const fammm_cov *cov = self->full->cov;
    for (size_t k = 0; k < cov->n_theta; k++) {
        const double power = fammm_cov_scale_power(cov, k);
        double lower, upper;
        fammm_cov_parameter_range(cov, k, &lower, &upper);
        if (power > 0.0 && fabs(theta[k]) < pow(ON_BOUND, power) * self->typical[k])
            theta[k] = 0.0;
        else if (power == 0.0 && fmin(theta[k] - lower, upper - theta[k]) < ON_BOUND)
            theta[k] = theta[k] - lower < ON_BOUND ? lower : upper;
    }
}

static fammm_status find_image(comparison *self, const double *null_theta, double *image,
                               fammm_error *err)
{
    const double *starts[] = {self->typical, self->full->theta};
    FAMMM_TRY(set_target(&self->of_full, &self->of_null, null_theta, self->total, err));
    for (size_t s = 0; s < 2; s++) {
        bool reached;
        memcpy(image, starts[s], self->full->cov->n_theta * sizeof *image);
        FAMMM_TRY(approach(&self->of_full, self->full->space, image, &reached, err));
        if (reached)
            return FAMMM_OK;
    }
    return fammm_fail(err, FAMMM_ERR_MODEL,
                      "the models are not nested: no parameters of the full one give the null's "
                      "covariance. Is the null the smaller model? Otherwise compare their AIC");
}

static void list_zeros(const fammm_space *space, const double *theta, fammm_nesting *nesting)
{
    for (size_t k = 0; k < space->cov->n_theta && nesting->n_zeros < FAMMM_MAX_ZEROS; k++) {
        bool is_new = theta[k] == 0.0 && !fammm_space_is_fixed(space, k) &&
                      fammm_term_correlation_count(fammm_cov_owner(space->cov, k)) == 0;
        for (size_t j = 0; is_new && j < nesting->n_zeros; j++)
            is_new = space->tie[nesting->zero[j]].variable != space->tie[k].variable;
        if (is_new)
            nesting->zero[nesting->n_zeros++] = k;
    }
}

static fammm_status describe(comparison *self, fammm_arena *arena, fammm_nesting *nesting,
                             fammm_error *err)
{
    const fammm_space *space = self->full->space;
    const size_t dimension = fammm_space_dimension(space);
    double unused;
    size_t on_face;
    fammm_spread spread;
    snap_to_bounds(self, self->image);
    FAMMM_TRY(measure(&self->of_full.objective, self->image, &unused, err));
    FAMMM_TRY(linearise(&self->of_full.objective, self->gradient, self->information, err));
    FAMMM_TRY(fammm_spread_find(space, self->image, false, self->information, arena, &spread, err));
    FAMMM_TRY(fammm_space_tangent(space, self->image, true, self->basis, &on_face, err));
    nesting->regular = spread.rank >= dimension;
    nesting->n_bounds = on_face < dimension ? dimension - on_face : 0;
    list_zeros(space, self->image, nesting);
    return FAMMM_OK;
}

static fammm_status nest(comparison *self, fammm_arena *arena, fammm_nesting *nesting,
                         fammm_error *err)
{
    const fammm_fit *null = self->null, *full = self->full;
    const size_t n = full->cov->n_theta, square = n * n;
    self->typical = FAMMM_NEW(arena, double, n);
    self->null_point = FAMMM_NEW(arena, double, null->cov->n_theta);
    self->image = FAMMM_NEW(arena, double, n);
    self->gradient = FAMMM_NEW(arena, double, n);
    self->information = FAMMM_NEW(arena, double, square);
    self->basis = FAMMM_NEW(arena, double, square);
    nesting->image = FAMMM_NEW(arena, double, n);
    FAMMM_TRY(distance_start(null->cov, arena, &self->of_null, err));
    FAMMM_TRY(distance_start(full->cov, arena, &self->of_full, err));

    self->total = fammm_total_variance(full->quantities, full->theta, nullptr);
    self->total = self->total > 0.0 ? self->total : 1.0;
    typical_point(full->cov, self->total, self->typical);
    typical_point(null->cov, self->total, self->null_point);
    FAMMM_TRY(enter_space(&self->of_null, null->space, self->total, self->null_point, err));
    FAMMM_TRY(find_image(self, null->theta, nesting->image, err));
    FAMMM_TRY(find_image(self, self->null_point, self->image, err));

    const size_t fewer = fammm_fit_inspect(null).degrees_of_freedom;
    if (fammm_fit_inspect(full).degrees_of_freedom <= fewer)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "there is nothing to test: the null has %zu free parameters, and the "
                          "full model no more",
                          fewer);
    nesting->df = fammm_fit_inspect(full).degrees_of_freedom - fewer;
    return describe(self, arena, nesting, err);
}

fammm_status fammm_nest_covariances(const fammm_fit *null, const fammm_fit *full,
                                    fammm_arena *arena, fammm_nesting *nesting, fammm_error *err)
{
    comparison self = {.null = null, .full = full};
    const fammm_status status = nest(&self, arena, nesting, err);
    fammm_free(self.of_null.kernels);
    fammm_free(self.of_full.kernels);
    return status;
}
