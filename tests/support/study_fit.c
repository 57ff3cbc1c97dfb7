#include "support/study.h"
#include "support/testing.h"

#include <math.h>

fammm_fit *study_fit(const study *s, fammm_method method, fammm_algorithm algorithm)
{
    fammm_error err;
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    fammm_fit_options *options;
    fammm_fit *fit;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    fammm_fit_options_set_algorithm(options, algorithm);
    const fammm_status status = fammm_fit_new(design, cov, options, &fit, &err);
    ck_assert_msg(status == FAMMM_OK, "%s, seed %llu: %s", s->name, (unsigned long long)s->seed,
                  err.message);
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return fit;
}

void study_estimates(const fammm_fit *fit, double *parameters)
{
    for (size_t k = 0; k < fammm_fit_count(fit, FAMMM_VARIANCE); k++) {
        const double estimate = fammm_fit_get(fit, FAMMM_VARIANCE, k).value;
        parameters[k] = isnan(estimate) ? 0.0 : estimate;
    }
}
