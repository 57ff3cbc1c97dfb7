/* The Z test and the likelihood-ratio test, on plain numbers. */
#include "dist/tails.h"
#include <fammm/infer.h>

#include <math.h>

fammm_wald fammm_z_test(double estimate, double se)
{
    const double z = se > 0.0 ? estimate / se : NAN;
    const double log_p = fammm_chisq_log_tail(z * z, 1.0);
    return (fammm_wald){estimate, se, z, 1.0, NAN, exp(log_p), log_p};
}

fammm_lrt fammm_lr_test(double loglik_null, double loglik_full, double df)
{
    const double gain = loglik_full < loglik_null ? 0.0 : loglik_full - loglik_null;
    const double log_p = df > 0.0 ? fammm_chisq_log_tail(2.0 * gain, df) : NAN;
    return (fammm_lrt){.loglik_null = loglik_null,
                       .loglik_full = loglik_full,
                       .statistic = 2.0 * gain,
                       .lod = gain / M_LN10,
                       .df = df,
                       .p = exp(log_p),
                       .log_p = log_p,
                       .reference = FAMMM_REFERENCE_CHISQ,
                       .reference_name = "chi-square"};
}
