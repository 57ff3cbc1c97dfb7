/* Choosing an approximation, and completing a fit from what it found. */
#include "fit/glmm.h"

#include "core/error.h"
#include "fit/runaway.h"
#include "fit/working.h"

#include <math.h>
#include <string.h>

fammm_status fammm_glmm_choose(const fammm_design *design, fammm_method *method, fammm_error *err)
{
    if (*method == FAMMM_METHOD_REML)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "REML is for Gaussian traits; this one is fitted by approximate ML");
    FAMMM_TRY(fammm_family_check(design, err));
    if (*method == FAMMM_METHOD_DEFAULT || *method == FAMMM_METHOD_ML)
        *method = fammm_family_is_binary(design) ? FAMMM_METHOD_EP : FAMMM_METHOD_LAPLACE;
    return FAMMM_OK;
}

fammm_status fammm_glmm_objective(const fammm_fit *fit, fammm_objective **out, fammm_error *err)
{
    *out = nullptr;

    fammm_working *self;
    FAMMM_TRY(fammm_working_new(fit->design, fit->plan, fit->quantities, fit->options.method, &self,
                                err));
    const fammm_status status =
        fit->working_y ? fammm_working_resume(self, fit->working_y, fit->working_variance, err)
                       : fammm_working_begin(self, err);
    if (status == FAMMM_OK)
        *out = &self->objective;
    else
        self->objective.free(&self->objective);
    return status;
}

/* Room for the trials around the optimum. */
typedef struct trial {
    fammm_working *working;
    double *theta, *gradient, *centre_gradient, *information, *hessian;
} trial;

/* The working model's information takes the sites as data, and so overstates the real one, often
 * several times over. Minus the Hessian comes from differences of the exact gradient instead, over
 * a few thousandths of a standard error. Where that leaves the domain, the first has to do. */
static fammm_status observe_information(fammm_fit *fit, trial *t, fammm_error *err)
{
    const size_t k = fit->cov->n_theta;
    fammm_objective *objective = &t->working->objective;
    FAMMM_TRY(objective->slope(objective, t->centre_gradient, fit->information, err));
    for (size_t j = 0; j < k; j++) {
        const double curvature = fit->information[j + j * k];
        double step = 0.005 / sqrt(curvature), value = -INFINITY;
        for (int side = 0; side < 2 && curvature > 1e-12 && isinf(value); side++) {
            step = side ? -step : step;
            memcpy(t->theta, fit->theta, k * sizeof *t->theta);
            t->theta[j] += step;
            FAMMM_TRY(fammm_objective_try(objective, t->theta, &value, err));
        }
        if (!isinf(value))
            FAMMM_TRY(objective->slope(objective, t->gradient, t->information, err));
        for (size_t i = 0; i < k; i++)
            t->hessian[i + j * k] = isinf(value) ? fit->information[i + j * k]
                                                 : (t->centre_gradient[i] - t->gradient[i]) / step;
    }
    for (size_t j = 0; j < k; j++)
        for (size_t i = 0; i < k; i++)
            fit->information[i + j * k] = 0.5 * (t->hessian[i + j * k] + t->hessian[j + i * k]);
    return FAMMM_OK;
}

static fammm_status keep_working_model(const fammm_working *working, fammm_fit *fit,
                                       fammm_error *err)
{
    const size_t n = fit->design->n, p = fit->design->p;
    memcpy(fit->beta, working->beta, p * sizeof *fit->beta);
    memcpy(fit->beta_cov, working->beta_cov, p * p * sizeof *fit->beta_cov);
    fammm_free(fit->working_y);
    fammm_free(fit->working_variance);
    fit->working_y = fammm_duplicate(working->z, n, sizeof(double));
    fit->working_variance = fammm_duplicate(working->d, n, sizeof(double));
    return fit->working_y && fit->working_variance ? FAMMM_OK
                                                   : fammm_no_memory(err, "the working model");
}

static fammm_status add_notes(fammm_fit *fit, fammm_error *err)
{
    if (fit->cov->n_terms == 0)
        return FAMMM_OK;
    FAMMM_TRY(fammm_notes_add(
        &fit->notes, err, "variances and shares are on the latent %s",
        fit->design->family == FAMMM_POISSON
            ? "(log) scale; the shares' total leaves out Poisson noise"
            : "(logit) scale; the shares' total includes the logistic variance pi^2/3"));
    if (!fammm_laplace_may_mislead(fit))
        return FAMMM_OK;
    return fammm_notes_add(
        &fit->notes, err,
        "for a trait that is 0/1 or mostly 0, Laplace's variances are biased unless the groups "
        "are large; compare expectation propagation (the method EP)");
}

fammm_status fammm_glmm_finish(fammm_objective *objective, fammm_fit *fit, fammm_error *err)
{
    fammm_working *working = (fammm_working *)objective;
    const size_t k = fit->cov->n_theta;

    FAMMM_TRY(keep_working_model(working, fit, err));
    FAMMM_TRY(add_notes(fit, err));
    double *room = fammm_alloc(k * (3 + 2 * k), sizeof *room);
    if (!room)
        return fammm_no_memory(err, "the information matrix");
    trial t = {working, room, room + k, room + 2 * k, room + 3 * k, room + k * (3 + k)};
    fammm_status status = observe_information(fit, &t, err);
    if (status == FAMMM_OK)
        status = fammm_check_runaway(fit, working, t.theta, err);
    fammm_free(room);
    return status;
}
