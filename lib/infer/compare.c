/* The likelihood-ratio test of two fits, and the choice of its null distribution. */
#include "core/error.h"
#include "dist/tails.h"
#include "infer/nesting.h"
#include "infer/refit.h"
#include "infer/simulated.h"
#include "linalg/dense.h"
#include "varcomp/likelihood.h"
#include "varcomp/spread.h"

#include <math.h>

/* A smaller statistic is the two fits' rounding, and counts as 0. */
static constexpr double NO_GAIN = 1e-7;

static constexpr int DEFAULT_SIMULATIONS = 1000;

/* The chance that all of k <= 3 normal variables with this covariance are positive. */
static double orthant(size_t k, const double *covariance)
{
    double sum = 0.0;
    for (size_t b = 0; b < k; b++)
        for (size_t a = 0; a < b; a++)
            sum +=
                asin(covariance[a + b * k] / sqrt(covariance[a + a * k] * covariance[b + b * k]));
    return ldexp(1.0 + 2.0 * sum / M_PI, -(int)k);
}

/* The covariance of the tested variances' unbounded estimates, under the null. */
static fammm_status zeros_covariance(const fammm_fit *full, const fammm_nesting *nesting,
                                     fammm_likelihood *likelihood, fammm_arena *arena,
                                     double *covariance, fammm_error *err)
{
    const size_t n = full->cov->n_theta, k = nesting->n_zeros;
    double *gradient = FAMMM_NEW(arena, double, n),
           *information = FAMMM_NEW(arena, double, (n * n));
    double loglik;
    fammm_spread spread;
    if (arena->failed)
        return fammm_no_memory(err, "a mixture's weights");
    FAMMM_TRY(likelihood->objective.value(&likelihood->objective, nesting->image, &loglik, err));
    FAMMM_TRY(
        fammm_likelihood_slope(likelihood, FAMMM_INFORMATION_EXPECTED, gradient, information, err));
    FAMMM_TRY(
        fammm_spread_find(full->space, nesting->image, false, information, arena, &spread, err));
    for (size_t e = 0; e < k * k; e++)
        for (const double *root = spread.root; root < spread.root + spread.rank * n; root += n)
            covariance[e] += root[nesting->zero[e % k]] * root[nesting->zero[e / k]];
    return FAMMM_OK;
}

/* weights[j] is the chance that j of the k bounded directions leave their bound. The first and
 * last are orthant probabilities, and the even and the odd ones each add up to a half. */
static fammm_status mixture_weights(const fammm_fit *full, const fammm_nesting *nesting,
                                    fammm_arena *arena, double *weights, fammm_error *err)
{
    const size_t k = nesting->n_bounds;
    weights[0] = weights[1] = 0.5;
    if (k == 1)
        return FAMMM_OK;
    double covariance[FAMMM_MAX_ZEROS * FAMMM_MAX_ZEROS] = {};
    fammm_likelihood *likelihood;
    FAMMM_TRY(fammm_fit_likelihood(full, &likelihood, err));
    const fammm_status status = zeros_covariance(full, nesting, likelihood, arena, covariance, err);
    fammm_likelihood_free(likelihood);
    FAMMM_TRY(status);
    weights[k] = orthant(k, covariance);
    if (!fammm_cholesky(k, covariance, k))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the tested variances can hardly be told apart: ask for simulations");
    fammm_cholesky_invert(k, covariance, k);
    weights[0] = orthant(k, covariance);
    if (k == 3) {
        weights[1] = 0.5 - weights[3];
        weights[2] = 0.5 - weights[0];
    }
    return FAMMM_OK;
}

static fammm_status refer_to_mixture(const fammm_fit *full, const fammm_nesting *nesting,
                                     fammm_arena *arena, fammm_lrt *test, fammm_error *err)
{
    double weights[FAMMM_MAX_ZEROS + 1];
    FAMMM_TRY(mixture_weights(full, nesting, arena, weights, err));
    test->log_p = -INFINITY;
    for (size_t j = 0; j <= nesting->n_bounds; j++) {
        const double df = (double)(nesting->df - nesting->n_bounds + j);
        test->log_p =
            fammm_log_add(test->log_p, log(weights[j]) + fammm_chisq_log_tail(test->statistic, df));
    }
    return FAMMM_OK;
}

static fammm_status refer_to_draws(const fammm_fit *null, const fammm_fit *full,
                                   const fammm_nesting *nesting, fammm_draws options,
                                   fammm_lrt *test, fammm_error *err)
{
    fammm_tally tally;
    if (options.simulations == 0)
        options.simulations = DEFAULT_SIMULATIONS;
    if (test->reference == FAMMM_REFERENCE_EXACT)
        FAMMM_TRY(fammm_exact_tally(full, test->statistic, &options, &tally, err));
    else
        FAMMM_TRY(fammm_bootstrap_tally(null, full, nesting->shift, test->statistic, &options,
                                        &tally, err));
    test->simulations = tally.draws;
    test->log_p = log((double)(tally.reached + 1) / (double)(tally.draws + 1));
    return FAMMM_OK;
}

static const char *const REFERENCE_NAMES[] = {[FAMMM_REFERENCE_CHISQ] = "chi-square",
                                              [FAMMM_REFERENCE_MIXTURE] = "chi-square mixture",
                                              [FAMMM_REFERENCE_EXACT] = "exact restricted LRT",
                                              [FAMMM_REFERENCE_BOOTSTRAP] = "parametric bootstrap"};

static fammm_reference choose_reference(const fammm_fit *null, const fammm_fit *full,
                                        const fammm_nesting *nesting, size_t simulations)
{
    const bool simulate = simulations > 0;
    if (simulate && nesting->n_zeros == 1 && nesting->zero[0] == 0 &&
        fammm_exact_applies(null, full, simulations))
        return FAMMM_REFERENCE_EXACT;
    if (simulate || !nesting->regular || nesting->n_bounds > nesting->df)
        return FAMMM_REFERENCE_BOOTSTRAP;
    if (nesting->n_bounds == 0)
        return FAMMM_REFERENCE_CHISQ;
    return nesting->n_bounds == 1 || nesting->n_bounds == nesting->n_zeros
               ? FAMMM_REFERENCE_MIXTURE
               : FAMMM_REFERENCE_BOOTSTRAP;
}

static fammm_status compare(const fammm_fit *null, const fammm_fit *full, fammm_draws options,
                            fammm_arena *arena, fammm_lrt *test, fammm_error *err)
{
    fammm_nesting nesting = {};
    FAMMM_TRY(fammm_nest_means(null, full, &nesting, err));
    if (!null->converged || !full->converged)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "the %s model's fit has not converged",
                          full->converged ? "null" : "full");
    FAMMM_TRY(fammm_nest_covariances(null, full, arena, &nesting, err));

    const double loglik_null = null->loglik + nesting.shift;
    double loglik_full = full->loglik;
    if (loglik_full < loglik_null - NO_GAIN) /* a lower peak: the null's estimate is better */
        FAMMM_TRY(fammm_refit_loglik(full, nullptr, nesting.image, &loglik_full, err));
    *test = fammm_lr_test(loglik_null, loglik_full, (double)nesting.df);
    test->reference = choose_reference(null, full, &nesting, options.simulations);
    test->reference_name = REFERENCE_NAMES[test->reference];
    if (test->statistic < NO_GAIN)
        test->statistic = test->lod = test->log_p = 0.0;
    else if (test->reference == FAMMM_REFERENCE_MIXTURE)
        FAMMM_TRY(refer_to_mixture(full, &nesting, arena, test, err));
    else if (test->reference != FAMMM_REFERENCE_CHISQ)
        FAMMM_TRY(refer_to_draws(null, full, &nesting, options, test, err));
    test->p = exp(test->log_p);
    return FAMMM_OK;
}

fammm_status fammm_fit_compare(const fammm_fit *null, const fammm_fit *full, size_t simulations,
                               uint64_t seed, const fammm_fit_options *options, fammm_lrt *test,
                               fammm_error *err)
{
    FAMMM_REQUIRE(null, full, test);
    const fammm_fit_options chosen = options ? *options : fammm_fit_defaults();
    const fammm_draws draws = {simulations, chosen.threads, seed, chosen.progress, chosen.user};
    fammm_arena arena = {};
    const fammm_status status = compare(null, full, draws, &arena, test, err);
    fammm_arena_release(&arena);
    return status;
}
