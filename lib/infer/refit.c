#include "infer/refit.h"

#include "core/error.h"
#include "fit/family.h"
#include <fammm/predict.h>

/* In log-likelihood: far below what moves an interval or a simulated p-value. */
static constexpr double TOLERANCE = 1e-6;

fammm_status fammm_refit_start(const fammm_fit *fit, double *y, fammm_refit *out, fammm_error *err)
{
    *out = (fammm_refit){.design = *fit->design, .fit = *fit};
    out->fit.design = &out->design;
    out->fit.theta = fammm_alloc(fit->cov->n_theta + fit->cov->n, sizeof *fit->theta);
    if (!out->fit.theta)
        return fammm_no_memory(err, "a refit");
    if (y) {
        out->design.y = y;
        out->fit.working_y = out->fit.working_variance = nullptr;
    }
    const bool gaussian = fit->design->family == FAMMM_GAUSSIAN;
    double *residual = gaussian ? out->fit.theta + fit->cov->n_theta : nullptr;
    FAMMM_TRY(gaussian ? fammm_fit_predict(&out->fit, false, nullptr, residual, err)
                       : fammm_family_check(&out->design, err));
    out->attempt = (fammm_attempt){.fit = &out->fit, .guess = fammm_usual_guess(residual)};
    return fammm_fit_objective(&out->fit, &out->attempt.objective, err);
}

void fammm_refit_release(fammm_refit *refit)
{
    if (refit->attempt.objective)
        refit->attempt.objective->free(refit->attempt.objective);
    fammm_free(refit->fit.theta);
}

fammm_status fammm_refit_climb(fammm_refit *refit, fammm_space *space, const double *start,
                               fammm_error *err)
{
    refit->fit.space = space;
    refit->attempt.search = (fammm_search){.max_iterations = fammm_fit_defaults().max_iterations,
                                           .tolerance = TOLERANCE};
    return fammm_attempt_climb(&refit->attempt, start, err);
}

fammm_status fammm_refit_loglik(const fammm_fit *fit, double *y, const double *start,
                                double *loglik, fammm_error *err)
{
    fammm_refit refit;
    fammm_status status = fammm_refit_start(fit, y, &refit, err);
    if (status == FAMMM_OK)
        status = fammm_refit_climb(&refit, fit->space, start, err);
    *loglik = refit.fit.loglik;
    fammm_refit_release(&refit);
    return status;
}
