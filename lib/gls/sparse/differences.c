/* With f(h) = tr((V + h A_l)^-1 A_k),
 *
 *     tr(V^-1 A_k V^-1 A_l) = -f'(0) = (3 f(0) - 4 f(h) + f(2h)) / 2h + O(h^2).
 *
 * The step is one-sided and along positive semi-definite kernels only, so it stays valid from a
 * zero variance or a correlation of 1. Any other kernel is the difference of two such. */
#include "gls/sparse/differences.h"

#include "core/alloc.h"
#include "core/error.h"
#include "dist/random.h"
#include "linalg/dense.h"

#include <string.h>

static constexpr int POWER_STEPS = 4;

typedef struct differences {
    fammm_solver *solver;
    fammm_refactor_fn *refactor;
    double step;
    size_t count;
    const fammm_kernel *kernels;
    fammm_kernel *direction, *saved;
    double *at_zero, *traces; /* count each */
    double *x, *product;      /* n each */
    double *scale;
} differences;

/* About the largest eigenvalue of V^-1 A in size, by the power method. */
static fammm_status spectral_radius(differences *d, double *radius, fammm_error *err)
{
    const fammm_cov *cov = d->solver->plan->cov;
    fammm_random random = fammm_random_start(1, 0);
    for (size_t i = 0; i < cov->n; i++)
        d->x[i] = fammm_random_uniform(&random) - 0.4;
    *radius = sqrt(fammm_dot(cov->n, d->x, d->x));
    for (int k = 0; *radius > 0.0 && k < POWER_STEPS; k++) {
        for (size_t i = 0; i < cov->n; i++)
            d->x[i] /= *radius;
        FAMMM_TRY(fammm_kernel_multiply(&cov->terms[d->direction->term], d->direction, cov->n, 1,
                                        d->x, d->product, err));
        FAMMM_TRY(d->solver->plan->ops->solve(d->solver, 1, d->product, d->x, err));
        *radius = sqrt(fammm_dot(cov->n, d->x, d->x));
    }
    return FAMMM_OK;
}

/* out -= sign f'(0) along d->direction. */
static fammm_status add_derivative(differences *d, double sign, double *out, fammm_error *err)
{
    const fammm_cov *cov = d->solver->plan->cov;
    double radius;
    FAMMM_TRY(spectral_radius(d, &radius, err));
    if (radius == 0.0)
        return FAMMM_OK;
    const double h = d->step / radius, weight[] = {2 / h, -0.5 / h};
    fammm_kernel *moving = &d->solver->kernels[d->direction->term];
    fammm_kernel_combine(cov, nullptr, 1.0, moving, d->saved);
    fammm_status status = FAMMM_OK;
    for (int j = 0; status == FAMMM_OK && j < 2; j++) {
        fammm_kernel_combine(cov, d->saved, (j + 1) * h, d->direction, moving);
        status = d->refactor(d->solver, err);
        if (status == FAMMM_OK)
            status = d->solver->plan->ops->traces(d->solver, d->count, d->kernels, d->traces, err);
        for (size_t k = 0; k < d->count; k++)
            out[k] += sign * weight[j] * (d->at_zero[k] - d->traces[k]);
    }
    fammm_kernel_combine(cov, nullptr, 1.0, d->saved, moving);
    return status;
}

/* Make d->direction the diagonal whose sum with the kernel is diagonally dominant. */
static bool find_shift(differences *d, const fammm_kernel *kernel)
{
    const fammm_cov *cov = d->solver->plan->cov;
    const fammm_term *term = &cov->terms[kernel->term];
    fammm_kernel_combine(cov, nullptr, 0.0, kernel, d->direction);
    if (term->time)
        return false;
    fammm_term_column_scales(term, cov->n, d->scale);
    bool is_needed = false;
    for (size_t a = 0, q = term->q; a < q; a++) {
        double shift = -kernel->sigma[a + a * q];
        for (size_t b = 0; b < q; b++)
            shift += a == b ? 0.0 : fabs(kernel->sigma[b + a * q]) * d->scale[b] / d->scale[a];
        d->direction->sigma[a + a * q] = fmax(shift, 0.0);
        is_needed |= shift > 0.0;
    }
    return is_needed;
}

static fammm_status differentiate(differences *d, double *out, fammm_error *err)
{
    const size_t count = d->count;
    FAMMM_TRY(d->solver->plan->ops->traces(d->solver, count, d->kernels, d->at_zero, err));
    memset(out, 0, count * count * sizeof *out);
    for (size_t l = 0; l < count; l++) {
        if (find_shift(d, &d->kernels[l]))
            FAMMM_TRY(add_derivative(d, -1.0, out + l * count, err));
        fammm_kernel_combine(d->solver->plan->cov, d->direction, 1.0, &d->kernels[l], d->direction);
        FAMMM_TRY(add_derivative(d, 1.0, out + l * count, err));
    }
    for (size_t l = 0; l < count; l++)
        for (size_t k = 0; k < l; k++)
            out[k + l * count] = out[l + k * count] = (out[k + l * count] + out[l + k * count]) / 2;
    return d->refactor(d->solver, err);
}

fammm_status fammm_trace_products_by_differences(fammm_solver *solver, fammm_refactor_fn *refactor,
                                                 double step, size_t count,
                                                 const fammm_kernel *kernels, double *out,
                                                 fammm_error *err)
{
    const fammm_cov *cov = solver->plan->cov;

    fammm_arena scratch = {};
    differences d = {.solver = solver,
                     .refactor = refactor,
                     .step = step,
                     .count = count,
                     .kernels = kernels,
                     .direction = fammm_kernels_new(cov, 2),
                     .at_zero = FAMMM_NEW(&scratch, double, count),
                     .traces = FAMMM_NEW(&scratch, double, count),
                     .x = FAMMM_NEW(&scratch, double, cov->n),
                     .product = FAMMM_NEW(&scratch, double, cov->n),
                     .scale = FAMMM_NEW(&scratch, double, FAMMM_MAX_COLUMNS)};
    d.saved = d.direction ? d.direction + 1 : nullptr;
    const fammm_status status = d.direction && !scratch.failed
                                    ? differentiate(&d, out, err)
                                    : fammm_no_memory(err, "the expected information");
    solver->is_factored = status == FAMMM_OK;
    fammm_free(d.direction);
    fammm_arena_release(&scratch);
    return status;
}
