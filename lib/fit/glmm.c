/* Choosing an approximation, and judging what it found. */
#include "fit/glmm.h"

#include "core/error.h"
#include "fit/working.h"

#include <math.h>
#include <string.h>

/* Half the 95% point of a chi-square with one degree of freedom. */
#define INTERVAL_DROP 1.92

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
    *out = NULL;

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

/* NaN outside the domain. */
static fammm_status try_theta(trial *t, double *loglik, fammm_error *err)
{
    const fammm_status status =
        t->working->objective.value(&t->working->objective, t->theta, loglik, err);
    if (status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
        return status;
    *loglik = NAN;
    return FAMMM_OK;
}

/* Whether the rows mostly tell only that nothing, or everything, happened. */
static bool is_sparse(const fammm_design *design)
{
    size_t extreme = 0;
    for (size_t i = 0; i < design->n; i++)
        extreme += design->y[i] == 0.0 || (design->family == FAMMM_BINOMIAL && design->y[i] == 1.0);
    return 10 * extreme > 9 * design->n;
}

static bool may_mislead(const fammm_fit *fit)
{
    return fit->options.method == FAMMM_METHOD_LAPLACE && is_sparse(fit->design);
}

/* The fit's theta for one term, and zero for the others. */
static void isolate(const fammm_fit *fit, const fammm_term *term, double *theta)
{
    memset(theta, 0, fit->cov->n_theta * sizeof *theta);
    memcpy(theta + term->first, fit->theta + term->first, term->count * sizeof *theta);
}

static const char *largest_term(const fammm_fit *fit, double *theta)
{
    const char *name = "";
    double largest = -INFINITY;
    for (size_t t = 0; t < fit->cov->n_terms; t++) {
        isolate(fit, &fit->cov->terms[t], theta);
        const double variance = fammm_total_variance(fit->quantities, theta, NULL);
        if (variance > largest) {
            largest = variance;
            name = fit->cov->terms[t].name;
        }
    }
    return name;
}

static fammm_status report_runaway(const fammm_fit *fit, const char *term, double variance,
                                   fammm_error *err)
{
    return fammm_fail(
        err, FAMMM_ERR_NUMERICAL,
        "the variance of %s runs away: the likelihood still rises at a latent variance of %.0f, %s",
        term, variance,
        may_mislead(fit) ? "as Laplace's can for a trait that is 0/1 or mostly 0; try expectation "
                           "propagation (--approximation ep)"
                         : "as when the trait hardly varies within that term's groups, or the "
                           "study is too small");
}

/* Follow the likelihood along multiples of the trial's theta, from beyond the fit's variance, until
 * it leaves the 95% interval, which vouches for the fit, or passes the fit's. */
static fammm_status follow_ray(const fammm_fit *fit, trial *t, const char *term, fammm_error *err)
{
    const double first = fmax(1.5 * fammm_latent_variance(fit->quantities, fit->theta), 1.0);
    double variance = fammm_latent_variance(fit->quantities, t->theta), passed = 0.0;
    for (int doublings = 0; variance > 1e-8 && doublings < 11 && passed <= FAMMM_RUNAWAY_VARIANCE;
         doublings++) {
        double value;
        fammm_cov_scale(fit->cov, ldexp(first, doublings) / variance, t->theta);
        variance = ldexp(first, doublings);
        FAMMM_TRY(try_theta(t, &value, err));
        if (!(value > fit->loglik - INTERVAL_DROP))
            break;
        if (value > fit->loglik + 0.01)
            passed = variance;
    }
    return passed > 0.0 ? report_runaway(fit, term, passed, err) : FAMMM_OK;
}

/* A binomial likelihood can dip after a local maximum and then climb without end: as all the
 * variances grow, or under Laplace's approximation as one term takes over. */
static fammm_status check_runaway(const fammm_fit *fit, trial *t, fammm_error *err)
{
    const double variance = fammm_latent_variance(fit->quantities, fit->theta);
    const char *largest = largest_term(fit, t->theta);
    if (variance > FAMMM_RUNAWAY_VARIANCE)
        return report_runaway(fit, largest, variance, err);
    if (fit->design->family != FAMMM_BINOMIAL || !fit->converged ||
        !fammm_space_is_cone(fit->space))
        return FAMMM_OK;
    t->working->tolerance = 1e-3;
    memcpy(t->theta, fit->theta, fit->cov->n_theta * sizeof *t->theta);
    FAMMM_TRY(follow_ray(fit, t, largest, err));
    if (fit->cov->n_terms < 2 || fit->cov->n_constraints > 0 || !may_mislead(fit))
        return FAMMM_OK;
    for (const fammm_term *term = fit->cov->terms; term < fit->cov->terms + fit->cov->n_terms;
         term++) {
        isolate(fit, term, t->theta);
        if (term->count == 1)
            t->theta[term->first] = 1.0; /* in case the estimate is 0 */
        FAMMM_TRY(follow_ray(fit, t, term->name, err));
    }
    return FAMMM_OK;
}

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
        double step = 0.005 / sqrt(curvature), value = NAN;
        for (int side = 0; side < 2 && curvature > 1e-12 && isnan(value); side++) {
            step = side ? -step : step;
            memcpy(t->theta, fit->theta, k * sizeof *t->theta);
            t->theta[j] += step;
            FAMMM_TRY(try_theta(t, &value, err));
        }
        if (!isnan(value))
            FAMMM_TRY(objective->slope(objective, t->gradient, t->information, err));
        for (size_t i = 0; i < k; i++)
            t->hessian[i + j * k] = isnan(value) ? fit->information[i + j * k]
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
    if (!may_mislead(fit))
        return FAMMM_OK;
    return fammm_notes_add(
        &fit->notes, err,
        "for a trait that is 0/1 or mostly 0, Laplace's variances are biased unless the groups "
        "are large; compare expectation propagation (--approximation ep)");
}

fammm_status fammm_glmm_finish(fammm_objective *objective, fammm_fit *fit, fammm_error *err)
{
    fammm_working *working = (fammm_working *)objective;
    const size_t k = fit->cov->n_theta;
    const double tolerance = working->tolerance;
    FAMMM_TRY(keep_working_model(working, fit, err));
    FAMMM_TRY(add_notes(fit, err));
    double *room = fammm_alloc(k * (3 + 2 * k), sizeof *room);
    if (!room)
        return fammm_no_memory(err, "the information matrix");
    trial t = {working, room, room + k, room + 2 * k, room + 3 * k, room + k * (3 + k)};
    fammm_status status = observe_information(fit, &t, err);
    if (status == FAMMM_OK)
        status = check_runaway(fit, &t, err);
    working->tolerance = tolerance;
    fammm_free(room);
    return status;
}
