#include "support/discrete.h"

#include "dist/random.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

fammm_design *discrete_design(study *s, discrete_kind kind)
{
    fammm_error err;
    fammm_random random = fammm_random_start(s->seed, kind);
    double *offset = study_alloc(s->n, sizeof *offset), mean = 0;
    free(s->weights);
    s->weights = kind == DISCRETE_TRIALS ? study_alloc(s->n, sizeof *s->weights) : nullptr;
    for (size_t i = 0; i < s->n; i++)
        mean += s->y[i] / (double)s->n;
    for (size_t i = 0; i < s->n; i++) {
        offset[i] = kind == DISCRETE_BINARY ? 0 : study_uniform(s, -0.5, 0.5);
        const double eta = offset[i] + (kind == DISCRETE_COUNTS ? 0.4 : 0.8) * (s->y[i] - mean);
        const double trials = s->weights ? s->weights[i] = floor(study_uniform(s, 1, 9)) : 1;
        s->y[i] = kind == DISCRETE_COUNTS
                      ? fammm_random_poisson(&random, exp(eta))
                      : fammm_random_binomial(&random, trials, 1 / (1 + exp(0.7 - eta))) / trials;
    }
    fammm_design *design = study_design(s);
    ASSERT_OK(fammm_design_set_family(
        design, kind == DISCRETE_COUNTS ? FAMMM_POISSON : FAMMM_BINOMIAL, &err));
    if (kind != DISCRETE_BINARY)
        ASSERT_OK(fammm_design_set_offset(design, offset, &err));
    free(offset);
    return design;
}

fammm_fit *discrete_fit(const study *s, const fammm_design *design, fammm_method method)
{
    fammm_error err;
    fammm_cov *cov = study_cov(s);
    fammm_fit_options *options;
    fammm_fit *fit;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    const fammm_status status = fammm_fit_new(design, cov, options, &fit, &err);
    ck_assert_msg(status == FAMMM_OK, "%s, seed %llu: %s", s->name, (unsigned long long)s->seed,
                  err.message);
    ck_assert_msg(fammm_fit_converged(fit), "%s, seed %llu", s->name, (unsigned long long)s->seed);
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    return fit;
}
