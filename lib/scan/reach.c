/* How much a move changes V. Each further order of an expansion about the null fit is smaller by
 * about that much, which gives the error estimates their scale. */
#include "scan/surface.h"

#include "core/error.h"
#include "dist/random.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

enum {
    POWERS = 6
};

/* u_j = V^-1 V_j u_j, for each direction j. `scratch` is twice the size of u. */
static fammm_status multiply(const fammm_directions *directions, fammm_solver *solver, size_t size,
                             double *u, double *scratch, fammm_error *err)
{
    const size_t d = directions->d, n = directions->n_theta;
    double *sum = scratch + d * size;
    memset(sum, 0, d * size * sizeof *sum);
    for (size_t k = 0; k < n; k++) {
        FAMMM_TRY(fammm_solver_apply(solver, &directions->first[k], d, u, scratch, err));
        for (size_t j = 0; j < d; j++)
            fammm_axpy(size, directions->basis[k + j * n], scratch + j * size, sum + j * size);
    }
    return fammm_solver_solve(solver, d, sum, u, err);
}

/* By the power method. The last two steps count together, since eigenvalues have both signs. */
static fammm_status find_reach(fammm_surface *surface, fammm_solver *solver, double *u,
                               fammm_error *err)
{
    const size_t d = surface->directions.d, size = surface->null->fit->plan->size;
    fammm_random random = fammm_random_start(1, 0);
    for (size_t i = 0; i < d * size; i++)
        u[i] = fammm_random_uniform(&random) - 0.5;
    for (int power = 1; power <= POWERS; power++) {
        FAMMM_TRY(multiply(&surface->directions, solver, size, u, u + d * size, err));
        for (size_t j = 0; j < d && (power == POWERS - 2 || power == POWERS); j++) {
            const double length = sqrt(fammm_dot(size, u + j * size, u + j * size));
            surface->reach[j] = power < POWERS ? length : sqrt(length / surface->reach[j]);
        }
    }
    /* The information along a direction is 1, which bounds the radius from below. */
    for (size_t j = 0; j < d; j++) {
        surface->reach[j] = fmax(surface->reach[j], sqrt(2.0 / (double)size));
        surface->most_reach = fmax(surface->most_reach, surface->reach[j]);
    }
    return FAMMM_OK;
}

static double span_of(const fammm_fit *fit, size_t k)
{
    const fammm_term *term = fammm_cov_owner(fit->cov, k);
    const double value = fabs(fit->theta[k]);
    if (term->pattern->scales == FAMMM_SCALES_VARIANCE || term->count == 1)
        return INFINITY;
    if (fammm_cov_scale_power(fit->cov, k) > 0.0)
        return value;
    /* Over times, phi^s is steep near 1, and near 0 for a fractional gap. */
    if (term->time)
        return fmin(value, 1.0 - value);
    return term->pattern->correlation->entry ? fmax(1.0 - value, 1.0 / (double)term->q) : 1.0;
}

fammm_status fammm_surface_measure(fammm_surface *surface, fammm_solver *solver, fammm_error *err)
{
    const fammm_fit *fit = surface->null->fit;
    for (size_t k = 0; k < fit->cov->n_theta; k++)
        surface->span[k] = span_of(fit, k);
    double *u = fammm_alloc_aligned(3 * surface->directions.d * fit->plan->size, sizeof *u);
    if (!u)
        return fammm_no_memory(err, "the null model's curvature");
    const fammm_status status = find_reach(surface, solver, u, err);
    fammm_free(u);
    return status;
}
