#include "fit/runaway.h"

#include "core/error.h"

#include <math.h>
#include <string.h>

/* Half the 95% point of a chi-square with one degree of freedom. */
static constexpr double INTERVAL_DROP = 1.92;

/* Whether the rows mostly tell only that nothing, or everything, happened. */
static bool is_sparse(const fammm_design *design)
{
    size_t extreme = 0;
    for (size_t i = 0; i < design->n; i++)
        extreme += design->y[i] == 0.0 || (design->family == FAMMM_BINOMIAL && design->y[i] == 1.0);
    return 10 * extreme > 9 * design->n;
}

bool fammm_laplace_may_mislead(const fammm_fit *fit)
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
        const double variance = fammm_total_variance(fit->quantities, theta, nullptr);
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
        fammm_laplace_may_mislead(fit)
            ? "as Laplace's can for a trait that is 0/1 or mostly 0; try expectation "
              "propagation (the method EP)"
            : "as when the trait hardly varies within that term's groups, or the "
              "study is too small");
}

/* Follow the likelihood along multiples of `theta`, from beyond the fit's variance, until
 * it leaves the 95% interval, which vouches for the fit, or passes the fit's. */
static fammm_status follow_ray(const fammm_fit *fit, fammm_working *working, double *theta,
                               const char *term, fammm_error *err)
{
    const double first = fmax(1.5 * fammm_latent_variance(fit->quantities, fit->theta), 1.0);
    double variance = fammm_latent_variance(fit->quantities, theta), passed = 0.0;
    for (int doublings = 0; variance > 1e-8 && doublings < 11 && passed <= FAMMM_RUNAWAY_VARIANCE;
         doublings++) {
        double value;
        fammm_cov_scale(fit->cov, ldexp(first, doublings) / variance, theta);
        variance = ldexp(first, doublings);
        FAMMM_TRY(fammm_objective_try(&working->objective, theta, &value, err));
        if (!(value > fit->loglik - INTERVAL_DROP))
            break;
        if (value > fit->loglik + 0.01)
            passed = variance;
    }
    return passed > 0.0 ? report_runaway(fit, term, passed, err) : FAMMM_OK;
}

/* A binomial likelihood can dip after a local maximum and then climb without end: as all the
 * variances grow, or under Laplace's approximation as one term takes over. */
fammm_status fammm_check_runaway(const fammm_fit *fit, fammm_working *working, double *theta,
                                 fammm_error *err)
{
    const double variance = fammm_latent_variance(fit->quantities, fit->theta);
    const char *largest = largest_term(fit, theta);
    if (variance > FAMMM_RUNAWAY_VARIANCE)
        return report_runaway(fit, largest, variance, err);
    if (fit->design->family != FAMMM_BINOMIAL || !fit->converged ||
        !fammm_space_is_cone(fit->space))
        return FAMMM_OK;
    working->tolerance = 1e-3;
    memcpy(theta, fit->theta, fit->cov->n_theta * sizeof *theta);
    FAMMM_TRY(follow_ray(fit, working, theta, largest, err));
    if (fit->cov->n_terms < 2 || fit->cov->n_constraints > 0 || !fammm_laplace_may_mislead(fit))
        return FAMMM_OK;
    for (const fammm_term *term = fit->cov->terms; term < fit->cov->terms + fit->cov->n_terms;
         term++) {
        isolate(fit, term, theta);
        if (term->count == 1)
            theta[term->first] = 1.0; /* in case the estimate is 0 */
        FAMMM_TRY(follow_ray(fit, working, theta, term->name, err));
    }
    return FAMMM_OK;
}
