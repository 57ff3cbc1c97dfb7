#include "dist/cauchy.h"

#include "dist/tails.h"

#include <math.h>

/* Each p becomes cot(pi p), which is 1 / (pi p) for a tiny one. A p-value near 1, which a discrete
 * score gives often, would cancel every signal, so none counts for more than 0.999. */
double fammm_cauchy_log_p(size_t count, const double *log_p, const double *weight)
{
    double total = 0.0, sum = 0.0, log_tiny = -INFINITY;
    for (size_t j = 0; j < count; j++) {
        total += weight[j];
        if (log_p[j] < -200.0)
            log_tiny = fammm_log_add(log_tiny, log(weight[j]) - log_p[j]);
        else
            sum += weight[j] / tan(M_PI * fmin(exp(log_p[j]), count > 1 ? 0.999 : 1.0));
    }
    if (log_tiny > -INFINITY)
        return log(total) - fammm_log_add(log_tiny, log(M_PI * fmax(sum, 0.0)));
    return log(atan2(total, sum) / M_PI);
}
