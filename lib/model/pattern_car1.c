/* Autoregression in continuous time: the correlation rho^gap. The coordinate is phi, the
 * correlation over the term's own time unit, so that the users' unit does not matter. */
#include "core/alloc.h"
#include "core/error.h"
#include "model/pattern.h"

#include <math.h>
#include <stdlib.h>

static size_t always_one(size_t q)
{
    (void)q;
    return 1;
}

static double lower(size_t q)
{
    (void)q;
    return 0.0;
}

static const fammm_correlation OVER_TIME = {.count = always_one, .lower = lower};

const fammm_pattern fammm_pattern_car1 = {"car1", FAMMM_SCALES_COMMON, &OVER_TIME, false};

double fammm_kernel_at_gap(const fammm_kernel *kernel, double gap)
{
    double sum = 0.0;
    for (size_t order = 0; order < 3; order++)
        if (kernel->c[order] != 0.0)
            sum += kernel->c[order] * fammm_power_derivative(kernel->phi, fabs(gap), order);
    return sum;
}

typedef struct moment {
    int32_t level;
    double time;
} moment;

static int by_level_then_time(const void *left, const void *right)
{
    const moment *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

fammm_status fammm_term_measure_gaps(const fammm_term *term, size_t n, double *unit, double *mean,
                                     fammm_error *err)
{
    moment *sorted = fammm_alloc(n, sizeof *sorted);
    if (!sorted)
        return fammm_no_memory(err, "a term's times");
    for (size_t i = 0; i < n; i++)
        sorted[i] = (moment){term->level[i], term->time[i]};
    qsort(sorted, n, sizeof *sorted, by_level_then_time);
    /* Across levels only if no level has two times, as with one visit each and a matrix. */
    double least = INFINITY, sum = 0.0, count = 0.0;
    for (int across = 0; across < 2 && count == 0.0; across++) {
        for (size_t i = 1; i < n; i++) {
            const double gap = fabs(sorted[i].time - sorted[i - 1].time);
            if (gap > 0.0 && (across || sorted[i].level == sorted[i - 1].level)) {
                least = fmin(least, gap);
                sum += gap;
                count++;
            }
        }
    }
    fammm_free(sorted);
    *mean = count > 0.0 ? sum / count : 1.0;
    /* A far smaller unit would push phi so near 1 that it lost its digits. */
    *unit = count > 0.0 ? fmax(least, 1e-3 * *mean) : 1.0;
    return FAMMM_OK;
}
