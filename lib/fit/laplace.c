/* Laplace's approximation. The state is eta less the offset, and the sites are the rows' quadratic
 * expansions there. With u the random part of eta at the mode, s the score and W the weights,
 *
 *     l = sum log p(y | eta) - s'u / 2 - log|I + G W| / 2.
 *
 * The last term changes with the mode by c'd(eta), where c_i = -Var(eta_i | y) w_i' / 2. Since
 * d(eta) = D V^-1 (X d(beta) + dG s), the vector q = V^-1 D c adds X'q to the gradient in beta and
 * q'dG s to that in theta. Leaving those out would give PQL. */
#include "fit/working.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "linalg/log_product.h"

#include <math.h>
#include <string.h>

/* A Newton step of more than 1 outruns the quadratic model, and is shortened. */
static double shortened(double step)
{
    return fabs(step) <= 1.0 ? step : copysign(1.0 + log(fabs(step)), step);
}

/* Only a Poisson mean can overflow on a long step, and its site tells where the step began. */
static fammm_status laplace_resume(fammm_working *self, const double *theta, fammm_error *err)
{
    const fammm_design *design = self->design;
    FAMMM_TRY(fammm_working_solve(self, theta, err));
    for (size_t i = 0; i < design->n; i++) {
        const fammm_outcome outcome = fammm_family_outcome(design, i);
        const double mode = self->z[i] - self->d[i] * self->score[i];
        const double from = outcome.is_poisson
                                ? -log(self->d[i] * outcome.size) - fammm_design_offset(design, i)
                                : mode;
        self->state[i] = fmin(mode, from + shortened(mode - from));
    }
    return FAMMM_OK;
}

/* Move beta from the working model's estimate to where X'(s + q) = 0, given D c in `rows`. It
 * leaves D c and s in the first two columns of `basis`. */
static fammm_status shift_beta(fammm_working *self, fammm_error *err)
{
    const fammm_likelihood *model = self->likelihood;
    const size_t size = model->plan->size, p = model->p;
    double *pull = self->small, *shift = self->small + p, *score = self->basis + size;
    FAMMM_TRY(fammm_plan_enter(model->plan, 1, self->rows, self->basis, err));
    for (size_t j = 0; j < p; j++)
        pull[j] = fammm_dot(size, model->solved + j * size, self->basis);
    memcpy(score, model->solved + p * size, size * sizeof *score);
    for (size_t j = 0; j < p; j++) {
        shift[j] = fammm_dot(p, model->beta_cov + j * p, pull);
        self->own_beta[j] += shift[j];
        fammm_axpy(size, -shift[j], model->solved + j * size, score);
    }
    return fammm_plan_leave(model->plan, 1, score, self->score, err);
}

static fammm_status laplace_sweep(fammm_working *self, const double *theta, fammm_sweep *out,
                                  fammm_error *err)
{
    const size_t n = self->design->n;
    long double sum = 0.0;
    fammm_log_product variances = FAMMM_EMPTY_PRODUCT;
    for (size_t i = 0; i < n; i++) {
        const fammm_expansion at = fammm_working_expand(self, i, self->state[i]);
        sum += at.value;
        self->rows[i] = at.skew;
        fammm_log_product_times(&variances, self->d[i]);
    }
    FAMMM_TRY(fammm_working_solve(self, theta, err));
    for (size_t i = 0; i < n; i++)
        self->rows[i] *= -0.5 * self->d[i] * (1.0 - self->d[i] * self->inverse_diagonal[i]);
    FAMMM_TRY(shift_beta(self, err));

    /* The value is carried along the Newton step, which leaves an error of second order. */
    fammm_working_fixed_part(self, self->next);
    *out = (fammm_sweep){};
    for (size_t i = 0; i < n; i++) {
        const double s = self->score[i], weight = 1.0 / self->d[i];
        const double step = self->z[i] - self->d[i] * s - self->state[i];
        const double random = self->state[i] + step - self->next[i];
        sum += step * (s + weight * (0.5 * step + self->rows[i])) - 0.5 * s * random;
        out->distance += weight * step * step;
        out->is_far |= fabs(step) > 0.3;
        self->next[i] = self->state[i] + shortened(step);
    }
    out->loglik =
        (double)sum - 0.5 * (self->likelihood->logdet - fammm_log_product_value(&variances));
    return FAMMM_OK;
}

/* The working model used r = P z where s'A s / 2 + q'A s is wanted, which is
 * ((s + q)'A (s + q) - q'A q) / 2. */
static fammm_status laplace_gradient(fammm_working *self, double *gradient, fammm_error *err)
{
    const fammm_likelihood *model = self->likelihood;
    const fammm_cov *cov = model->plan->cov;
    const size_t size = model->plan->size;
    double *r = self->basis, *sum = r + size, *q = sum + size, *forms = self->small;
    FAMMM_TRY(fammm_plan_enter(model->plan, 1, self->rows, r, err));
    FAMMM_TRY(fammm_solver_solve(model->solver, 1, r, q, err));
    memcpy(r, model->solved + model->p * size, size * sizeof *r);
    fammm_axpy(size, 1.0, q, sum);
    fammm_status status = FAMMM_OK;
    for (size_t k = 0; status == FAMMM_OK && k < cov->n_theta; k++) {
        if (!fammm_cov_derivative(cov, model->theta, k, FAMMM_NONE, self->kernel))
            continue;
        status =
            fammm_solver_quadratics(model->solver, 1, self->kernel, 3, self->basis, forms, err);
        gradient[k] += 0.5 * (forms[1] - forms[2] - forms[0]);
    }
    fammm_axpy(size, -1.0, q, sum); /* s again, for a second call */
    return status;
}

const fammm_approximation FAMMM_LAPLACE = {1, laplace_resume, laplace_sweep, laplace_gradient};
