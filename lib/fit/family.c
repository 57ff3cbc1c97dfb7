#include "fit/family.h"

#include "core/error.h"
#include "dist/tails.h"

#include <math.h>

fammm_expansion fammm_outcome_expand(fammm_outcome outcome, double eta)
{
    if (outcome.is_poisson) {
        const double mean = outcome.size * exp(eta);
        return (fammm_expansion){outcome.count * eta - mean, outcome.count - mean, mean, 1.0};
    }
    /* In terms of the less likely result, so that nothing cancels or overflows. */
    const double sign = eta > 0.0 ? -1.0 : 1.0, odds = exp(sign * eta), p = odds / (1.0 + odds);
    const double count = eta > 0.0 ? outcome.size - outcome.count : outcome.count;
    return (fammm_expansion){count * sign * eta - outcome.size * log(1.0 + odds),
                             sign * (count - outcome.size * p), outcome.size * p * (1.0 - p),
                             sign * (1.0 - 2.0 * p)};
}

double fammm_family_constant(const fammm_design *design)
{
    double sum = 0.0;
    for (size_t i = 0; i < design->n; i++) {
        const fammm_outcome o = fammm_family_outcome(design, i);
        if (o.is_poisson && design->y[i] > 1.0)
            sum -= o.size * fammm_log_gamma(design->y[i] + 1.0);
        else if (!o.is_poisson && o.count > 0.0 && o.count < o.size)
            sum += fammm_log_gamma(o.size + 1.0) - fammm_log_gamma(o.count + 1.0) -
                   fammm_log_gamma(o.size - o.count + 1.0);
    }
    return sum;
}

double fammm_family_link_variance(const fammm_design *design)
{
    return design->family == FAMMM_BINOMIAL ? M_PI * M_PI / 3.0 : 0.0;
}

bool fammm_family_is_binary(const fammm_design *design)
{
    for (size_t i = 0; design->weights && i < design->n; i++)
        if (design->weights[i] != 1.0)
            return false;
    return design->family == FAMMM_BINOMIAL;
}

/* The design has checked the response's range, but without knowing the trials. */
static fammm_status check_trials(const fammm_design *design, size_t i, fammm_error *err)
{
    const double y = design->y[i], trials = fammm_design_weight(design, i);
    if (trials != floor(trials))
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "a binomial weight is a number of trials, but one of them is %g", trials);
    if (fabs(y - round(y * trials) / trials) > (trials > 1.0 ? 0.00501 : 0.0))
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "a binomial response of %g is not a whole number of its %g trial%s; give "
                          "proportions with the trials as weights, or cbind(successes, failures)",
                          y, trials, trials > 1.0 ? "s" : "");
    return FAMMM_OK;
}

fammm_status fammm_family_check(const fammm_design *design, fammm_error *err)
{
    bool has_case = false, has_control = design->family == FAMMM_POISSON;
    for (size_t i = 0; i < design->n; i++) {
        if (design->family == FAMMM_BINOMIAL)
            FAMMM_TRY(check_trials(design, i, err));
        const fammm_outcome outcome = fammm_family_outcome(design, i);
        has_case |= outcome.count > 0.0;
        has_control |= outcome.count < outcome.size;
    }
    if (!has_case)
        return fammm_fail(err, FAMMM_ERR_DATA, "the trait has no %s: all %zu analysed values are 0",
                          design->family == FAMMM_POISSON ? "events" : "cases", design->n);
    if (!has_control)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "the trait has no controls: all %zu analysed values are cases",
                          design->n);
    return FAMMM_OK;
}
