/* How much a move changes V. Each further order of an expansion about the null fit is smaller by
 * about that much, which gives the error estimates their scale. */
#include "scan/surface.h"

#include "core/error.h"
#include "dist/random.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int POWERS = 6;
/* Below this reach errors are so small that a spectrum may as well be taken as symmetric. */
static constexpr double NEGLIGIBLE = 0.05;

typedef struct iteration {
    const fammm_directions *directions;
    fammm_solver *solver;
    size_t size;
    double *u, *next, *sum; /* a column for each direction */
} iteration;

/* next_j = (V^-1 V_j - shift_j) u_j, for each direction j. */
static fammm_status multiply(const iteration *self, const double *shift, fammm_error *err)
{
    const size_t d = self->directions->d, n = self->directions->n_theta, size = self->size;
    memset(self->sum, 0, d * size * sizeof *self->sum);
    for (size_t k = 0; k < n; k++) {
        FAMMM_TRY(fammm_solver_apply(self->solver, &self->directions->first[k], d, self->u,
                                     self->next, err));
        for (size_t j = 0; j < d; j++)
            fammm_axpy(size, self->directions->basis[k + j * n], self->next + j * size,
                       self->sum + j * size);
    }
    FAMMM_TRY(fammm_solver_solve(self->solver, d, self->sum, self->next, err));
    for (size_t j = 0; shift && j < d; j++)
        fammm_axpy(size, -shift[j], self->u + j * size, self->next + j * size);
    return FAMMM_OK;
}

/* The eigenvalue farthest from `shift`, or from 0 for NULL, by the power method. The last two steps
 * count together, since eigenvalues have both signs. */
static fammm_status find_farthest(iteration self, const double *shift, double *out,
                                  fammm_error *err)
{
    const size_t d = self.directions->d, size = self.size;
    fammm_random random = fammm_random_start(1, 0);
    for (size_t i = 0; i < d * size; i++)
        self.u[i] = fammm_random_uniform(&random) - 0.5;
    for (int power = 1; power <= POWERS; power++) {
        FAMMM_TRY(multiply(&self, shift, err));
        for (size_t j = 0; j < d && (power == POWERS - 2 || power == POWERS); j++) {
            const double *next = self.next + j * size, length = sqrt(fammm_dot(size, next, next));
            if (power < POWERS)
                out[j] = length;
            else
                out[j] = (shift ? shift[j] : 0.0) +
                         copysign(sqrt(length / out[j]), fammm_dot(size, next, self.u + j * size));
        }
        double *const last = self.u;
        self.u = self.next;
        self.next = last;
    }
    return FAMMM_OK;
}

static fammm_status find_spectra(fammm_surface *surface, iteration powers, fammm_error *err)
{
    double *one = surface->highest, *other = surface->lowest, most = 0.0;
    FAMMM_TRY(find_farthest(powers, nullptr, one, err));
    for (size_t j = 0; j < surface->directions.d; j++) {
        most = fmax(most, fabs(one[j]));
        other[j] = -one[j];
    }
    if (most > NEGLIGIBLE)
        FAMMM_TRY(find_farthest(powers, one, other, err));
    /* The information along a direction is 1, so this is about the root mean square. */
    const double typical = sqrt(2.0 / (double)powers.size);
    for (size_t j = 0; j < surface->directions.d; j++) {
        const double low = fmin(one[j], other[j]), high = fmax(one[j], other[j]);
        surface->lowest[j] = fmin(low, -0.5 * typical);
        surface->highest[j] = fmax(high, 0.5 * typical);
        surface->reach[j] = fmax(fmax(high, -low), typical);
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
    const size_t size = fit->plan->size, length = surface->directions.d * size;
    double *u = fammm_alloc_aligned(3 * length, sizeof *u);
    if (!u)
        return fammm_no_memory(err, "the null model's curvature");
    const iteration powers = {&surface->directions, solver, size, u, u + length, u + 2 * length};
    const fammm_status status = find_spectra(surface, powers, err);
    fammm_free(u);
    return status;
}
