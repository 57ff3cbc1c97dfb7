#include "scan/tester.h"

#include <math.h>

fammm_effect fammm_wald_effect(size_t p, const double *beta, const double *beta_cov, size_t m)
{
    const double last = beta[p - 1], variance = beta_cov[p * p - 1];
    fammm_effect effect = {last, sqrt(variance), last * last / variance};
    if (m == 2) {
        const double overlap = beta_cov[p * p - 2], rest = beta[p - 2] - overlap * last / variance;
        effect.joint += rest * rest / (beta_cov[p * p - p - 2] - overlap * overlap / variance);
    }
    return effect;
}

void fammm_result_fill(fammm_scan_result *result, bool is_ratio, size_t count,
                       const fammm_effect *effects)
{
    if (count == 0)
        return;
    result->beta = effects[0].beta;
    result->standard_error = effects[0].se;
    result->statistic = effects[0].joint > 0.0 ? effects[0].joint : 0.0;
    if (count == 1)
        return;
    const double z = effects[1].beta / effects[1].se;
    result->beta_interaction = effects[1].beta;
    result->standard_error_interaction = effects[1].se;
    result->statistic_interaction =
        is_ratio ? fmax(effects[1].joint - effects[0].joint, 0.0) : z * z;
    result->statistic_joint = fmax(effects[1].joint, 0.0);
}
