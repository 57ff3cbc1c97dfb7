#include "model/pattern.h"

#include <string.h>

const fammm_pattern *fammm_pattern_find(const char *name)
{
    static const fammm_pattern *const patterns[] = {&fammm_pattern_us,   &fammm_pattern_diag,
                                                    &fammm_pattern_cs,   &fammm_pattern_csh,
                                                    &fammm_pattern_ar1,  &fammm_pattern_arh1,
                                                    &fammm_pattern_toep, &fammm_pattern_toeph,
                                                    &fammm_pattern_car1, nullptr};
    const fammm_pattern *const *pattern = patterns;
    while (*pattern && strcmp((*pattern)->name, name) != 0)
        pattern++;
    return *pattern;
}

size_t fammm_one_correlation(size_t q)
{
    return q > 1;
}

size_t fammm_term_scale_count(const fammm_term *term)
{
    return term->pattern->scales == FAMMM_SCALES_COMMON ? 1 : term->q;
}

size_t fammm_term_correlation_count(const fammm_term *term)
{
    return term->pattern->correlation ? term->pattern->correlation->count(term->q) : 0;
}

double fammm_term_least_correlation(const fammm_term *term)
{
    const fammm_correlation *correlation = term->pattern->correlation;
    return correlation->lower ? correlation->lower(term->q) : -1.0;
}

/* Sigma_ab is a factor in the scales times a factor in rho, and each derivative falls on one of
 * them. In both, k is FAMMM_NONE only if l is. */

static double scale_factor(fammm_scales scales, const double *s, size_t a, size_t b, size_t k,
                           size_t l)
{
    if (scales == FAMMM_SCALES_DEVIATION) {
        if (k == FAMMM_NONE)
            return s[a] * s[b];
        if (l == FAMMM_NONE)
            return (k == a) * s[b] + (k == b) * s[a];
        return (k == a && l == b) + (k == b && l == a);
    }
    if (scales == FAMMM_SCALES_VARIANCE && a != b)
        return k == FAMMM_NONE;
    const size_t own = scales == FAMMM_SCALES_COMMON ? 0 : a;
    return k == FAMMM_NONE ? s[own] : k == own && l == FAMMM_NONE;
}

static double correlation_factor(const fammm_term *term, const double *rho, size_t a, size_t b,
                                 size_t k, size_t l)
{
    const fammm_correlation *correlation = term->pattern->correlation;
    if (a == b)
        return k == FAMMM_NONE;
    if (!correlation)
        return 0.0;
    if (correlation->entry)
        return correlation->entry(rho, a, b, k, l);
    const size_t own = correlation->index(term->q, a, b);
    return k == FAMMM_NONE ? rho[own] : k == own && l == FAMMM_NONE;
}

double fammm_term_sigma(const fammm_term *term, const double *own, size_t a, size_t b, size_t k,
                        size_t l)
{
    const size_t n_scales = fammm_term_scale_count(term);
    const size_t by[2] = {k, l};
    size_t by_scale[2] = {FAMMM_NONE, FAMMM_NONE}, by_rho[2] = {FAMMM_NONE, FAMMM_NONE};
    for (size_t i = 0; i < 2; i++) {
        if (by[i] < n_scales)
            by_scale[by_scale[0] != FAMMM_NONE] = by[i];
        else if (by[i] != FAMMM_NONE)
            by_rho[by_rho[0] != FAMMM_NONE] = by[i] - n_scales;
    }
    const double scale = scale_factor(term->pattern->scales, own, a, b, by_scale[0], by_scale[1]);
    if (scale == 0.0)
        return 0.0;
    return scale * correlation_factor(term, own + n_scales, a < b ? a : b, a < b ? b : a, by_rho[0],
                                      by_rho[1]);
}
