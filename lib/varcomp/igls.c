/* One step of variance-component least squares, for hosts. */
#include "core/error.h"
#include "gls/point.h"
#include "model/design.h"
#include "varcomp/likelihood.h"
#include "varcomp/step.h"

#include <fammm/varcomp.h>

typedef struct work {
    fammm_point point;
    fammm_quantities *quantities;
    fammm_space *space;
    fammm_step *step;
    fammm_likelihood *likelihood;
    double *values;
} work;

static fammm_status take_step(work *self, const fammm_design *design, bool restricted, double *next,
                              double *loglik, fammm_error *err)
{
    const fammm_cov *cov = self->point.cov;
    const size_t n = cov->n_theta;
    FAMMM_TRY(fammm_quantities_new(cov, 0.0, &self->quantities, err));
    FAMMM_TRY(fammm_space_new(cov, self->quantities, FAMMM_NONE, 0.0, &self->space, err));
    FAMMM_TRY(fammm_step_new(self->space, &self->step, err));
    FAMMM_TRY(
        fammm_likelihood_new(self->point.plan, design->p, restricted, &self->likelihood, err));
    FAMMM_TRY(fammm_likelihood_load(self->likelihood, design, err));
    self->values = fammm_alloc((n + 2) * n, sizeof *self->values);
    if (!self->values)
        return fammm_no_memory(err, "a least-squares step");
    double *gradient = self->values, *theta = self->values + n, *information = self->values + 2 * n;

    fammm_objective *objective = &self->likelihood->objective;
    FAMMM_TRY(objective->value(objective, self->point.theta, loglik, err));
    FAMMM_TRY(fammm_likelihood_slope(self->likelihood, FAMMM_INFORMATION_EXPECTED, gradient,
                                     information, err));
    fammm_step_prepare(self->step, self->point.theta, information);
    fammm_step_solve(self->step, gradient, theta);
    FAMMM_TRY(fammm_step_status(self->step, err));
    fammm_cov_to_parameters(cov, theta, next);
    return FAMMM_OK;
}

fammm_status fammm_varcomp_step(const fammm_design *design, const fammm_cov *cov, bool restricted,
                                const double *parameters, double *next, double *loglik,
                                fammm_error *err)
{
    FAMMM_REQUIRE(design, cov, parameters, next);
    work self = {};
    double unwanted;
    fammm_status status = fammm_point_start(design, cov, parameters, &self.point, err);
    if (status == FAMMM_OK)
        status = take_step(&self, design, restricted, next, loglik ? loglik : &unwanted, err);
    fammm_free(self.values);
    fammm_likelihood_free(self.likelihood);
    fammm_step_free(self.step);
    fammm_space_free(self.space);
    fammm_quantities_free(self.quantities);
    fammm_point_release(&self.point);
    return status;
}
