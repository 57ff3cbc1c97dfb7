/* Drawing a trait term by term: a term's effects are root(K) E root(Sigma)' for normal E, so no
 * matrix over the rows is formed. Two cases need blocks of rows after all: a term over times, and
 * a V that is valid although some K is indefinite. */
#include "core/error.h"
#include "fit/fit.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "sim/root.h"
#include <fammm/sampler.h>

#include <math.h>
#include <string.h>

typedef struct term_roots {
    fammm_root sigma;
    fammm_root own; /* of a stored K over the levels with rows, or of a term over times */
} term_roots;

struct fammm_sampler {
    fammm_cov *cov;
    fammm_family family;
    size_t n_terms; /* those drawn one by one */
    fammm_kernel *kernels;
    term_roots *terms;
    fammm_root joint; /* of all terms at once, or empty */
    double *mean, *trials;
    size_t most_levels;
    fammm_arena arena;
};

/* The sum of the terms from `first` to before `end`. */
typedef struct term_range {
    const fammm_sampler *sampler;
    size_t first, end;
} term_range;

static double row_entry(size_t i, size_t j, const void *context)
{
    const term_range *range = context;
    double sum = 0.0;
    for (size_t t = range->first; t < range->end; t++) {
        const fammm_term *term = &range->sampler->cov->terms[t];
        const double k = term->matrix
                             ? fammm_matrix_get(term->matrix, term->level[i], term->level[j])
                             : term->level[i] == term->level[j];
        if (k != 0.0)
            sum += k * fammm_kernel_entry(term, &range->sampler->kernels[t], i, j);
    }
    return sum;
}

static double matrix_entry(size_t i, size_t j, const void *matrix)
{
    return fammm_matrix_get(matrix, i, j);
}

static double sigma_entry(size_t a, size_t b, const void *context)
{
    const term_range *range = context;
    const size_t q = range->sampler->cov->terms[range->first].q;
    return range->sampler->kernels[range->first].sigma[a + b * q];
}

static fammm_status root_over_rows(fammm_sampler *self, size_t first, size_t end, fammm_root *out,
                                   fammm_error *err)
{
    const term_range range = {self, first, end};
    fammm_cov part = *self->cov;
    part.terms += first;
    part.n_terms = end - first;
    size_t count;
    int32_t *label = FAMMM_NEW(&self->arena, int32_t, part.n);
    if (!label)
        return fammm_no_memory(err, "drawing a trait");
    FAMMM_TRY(fammm_cov_components(&part, 0, nullptr, label, &count, err));
    return fammm_root_build(part.n, label, count, row_entry, &range, "the covariance matrix",
                            &self->arena, out, err);
}

static fammm_status root_over_levels(fammm_sampler *self, const fammm_term *term, fammm_root *out,
                                     fammm_error *err)
{
    int32_t *label = FAMMM_NEW(&self->arena, int32_t, term->n_levels);
    int32_t *rows = FAMMM_NEW(&self->arena, int32_t, term->n_levels);
    if (self->arena.failed)
        return fammm_no_memory(err, "drawing a trait");
    const size_t count = fammm_matrix_components(term->matrix, label);
    fammm_term_tally(term, self->cov->n, rows);
    for (size_t v = 0; v < term->n_levels; v++)
        label[v] = rows[v] ? label[v] : -1;
    return fammm_root_build(term->n_levels, label, count, matrix_entry, term->matrix, term->name,
                            &self->arena, out, err);
}

static fammm_status prepare_terms(fammm_sampler *self, fammm_error *err)
{
    static const int32_t one_block[FAMMM_MAX_COLUMNS] = {};
    for (size_t t = 0; t < self->n_terms; t++) {
        const fammm_term *term = &self->cov->terms[t];
        const term_range range = {self, t, t + 1};
        if (!term->time)
            FAMMM_TRY(fammm_root_build(term->q, one_block, 1, sigma_entry, &range, term->name,
                                       &self->arena, &self->terms[t].sigma, err));
        if (term->n_levels > self->most_levels)
            self->most_levels = term->n_levels;
    }
    fammm_status status = FAMMM_OK;
    for (size_t t = 0; status == FAMMM_OK && t < self->n_terms; t++) {
        const fammm_term *term = &self->cov->terms[t];
        if (term->time)
            status = root_over_rows(self, t, t + 1, &self->terms[t].own, err);
        else if (fammm_matrix_is_stored(term->matrix))
            status = root_over_levels(self, term, &self->terms[t].own, err);
    }
    if (status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        return status;
    const size_t all = self->n_terms;
    self->n_terms = 0;
    return root_over_rows(self, 0, all, &self->joint, err);
}

static fammm_status set_mean(fammm_sampler *self, const fammm_design *design, const double *beta,
                             fammm_error *err)
{
    for (size_t j = 0; beta && j < design->p; j++) {
        if (!isfinite(beta[j]))
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the coefficient of %s is %g",
                              design->names[j], beta[j]);
        fammm_axpy(design->n, beta[j], design->x + j * design->n, self->mean);
    }
    for (size_t i = 0; i < design->n; i++) {
        self->mean[i] += fammm_design_offset(design, i);
        self->trials[i] = fammm_design_weight(design, i);
        if (design->family == FAMMM_BINOMIAL && self->trials[i] != floor(self->trials[i]))
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "no trait can be drawn: observation %zu has %g trials", i,
                              self->trials[i]);
    }
    return FAMMM_OK;
}

/* The point is `theta`, or `parameters` if that is NULL. */
static fammm_status prepare(fammm_sampler *self, const fammm_design *design, const double *beta,
                            const double *theta, const double *parameters, fammm_error *err)
{
    const fammm_cov *cov = self->cov;
    self->family = design->family;
    self->n_terms = self->family == FAMMM_GAUSSIAN ? cov->n_terms : fammm_cov_random_count(cov);
    self->kernels = fammm_kernels_new(cov, cov->n_terms);
    self->terms = FAMMM_NEW(&self->arena, term_roots, cov->n_terms);
    self->mean = FAMMM_NEW(&self->arena, double, cov->n);
    self->trials = FAMMM_NEW(&self->arena, double, cov->n);
    double *converted = FAMMM_NEW(&self->arena, double, cov->n_theta);
    if (!self->kernels || self->arena.failed)
        return fammm_no_memory(err, "drawing a trait");
    if (!theta)
        FAMMM_TRY(fammm_cov_to_theta(cov, parameters, converted, err));
    fammm_cov_kernels(cov, theta ? theta : converted, self->kernels);
    FAMMM_TRY(set_mean(self, design, beta, err));
    return prepare_terms(self, err);
}

static fammm_status create(const fammm_design *design, const fammm_cov *cov, const double *beta,
                           const double *theta, const double *parameters, fammm_sampler **out,
                           fammm_error *err)
{
    *out = nullptr;
    fammm_sampler *self = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "drawing a trait");
    fammm_status status = fammm_cov_weigh(cov, design, &self->cov, err);
    if (status == FAMMM_OK)
        status = prepare(self, design, beta, theta, parameters, err);
    if (status == FAMMM_OK)
        *out = self;
    else
        fammm_sampler_free(self);
    return status;
}

fammm_status fammm_sampler_new(const fammm_design *design, const fammm_cov *cov, const double *beta,
                               const double *parameters, fammm_sampler **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(design, cov, parameters);
    return create(design, cov, beta, nullptr, parameters, out, err);
}

fammm_status fammm_sampler_from_fit(const fammm_fit *fit, fammm_sampler **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(fit);
    return create(fit->design, fit->cov, fit->beta, fit->theta, nullptr, out, err);
}

void fammm_sampler_free(fammm_sampler *sampler)
{
    if (!sampler)
        return;
    fammm_cov_free(sampler->cov);
    fammm_free(sampler->kernels);
    fammm_arena_release(&sampler->arena);
    fammm_free(sampler);
}

/* One vector with covariance K. */
static void draw_levels(const fammm_term *term, const term_roots *roots, fammm_random *random,
                        double *effect)
{
    if (fammm_matrix_is_stored(term->matrix)) {
        memset(effect, 0, term->n_levels * sizeof *effect);
        fammm_root_add_draw(&roots->own, random, effect);
        return;
    }
    for (size_t v = 0; v < term->n_levels; v++)
        effect[v] = fammm_random_normal(random);
    if (term->matrix)
        (void)fammm_matrix_root(term->matrix, effect);
}

static void add_term(const fammm_sampler *self, size_t t, fammm_random *random, double *effect,
                     double *y)
{
    const fammm_term *term = &self->cov->terms[t];
    if (term->time) {
        fammm_root_add_draw(&self->terms[t].own, random, y);
        return;
    }
    for (size_t c = 0; c < term->q; c++) {
        const double *loading = self->terms[t].sigma.factor + c * term->q;
        draw_levels(term, &self->terms[t], random, effect);
        for (size_t i = 0; i < self->cov->n; i++)
            for (size_t w = i * term->width; w < (i + 1) * term->width; w++)
                y[i] += term->z[w] * loading[term->column[w]] * effect[term->level[i]];
    }
}

/* From the linear predictor to the response. */
static fammm_status respond(const fammm_sampler *self, fammm_random *random, double *y,
                            fammm_error *err)
{
    for (size_t i = 0; i < self->cov->n; i++) {
        if (!isfinite(y[i]) || (self->family == FAMMM_POISSON && y[i] > log(0x1p52)))
            return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                              "observation %zu has a linear predictor of %g, too large to draw", i,
                              y[i]);
        if (self->family == FAMMM_POISSON)
            y[i] = fammm_random_poisson(random, exp(y[i]));
        else if (self->family == FAMMM_BINOMIAL)
            y[i] = fammm_random_binomial(random, self->trials[i], 1.0 / (1.0 + exp(-y[i]))) /
                   self->trials[i];
    }
    return FAMMM_OK;
}

fammm_status fammm_sampler_draw(const fammm_sampler *sampler, uint64_t seed, uint64_t replicate,
                                double *y, fammm_error *err)
{
    FAMMM_REQUIRE(sampler, y);
    /* Keep clear of the streams that made a study's pedigree and genotypes from the same seed. */
    fammm_random random = fammm_random_start(seed ^ 0x7472616974U, replicate);
    double *effect = fammm_alloc(sampler->most_levels, sizeof *effect);
    if (!effect)
        return fammm_no_memory(err, "drawing a trait");
    memcpy(y, sampler->mean, sampler->cov->n * sizeof *y);
    for (size_t t = 0; t < sampler->n_terms; t++)
        add_term(sampler, t, &random, effect, y);
    fammm_root_add_draw(&sampler->joint, &random, y);
    fammm_free(effect);
    return respond(sampler, &random, y, err);
}
