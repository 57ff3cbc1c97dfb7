/* The coordinates theta: their layout, the kernels at a point, and the users' parameters. */
#include "core/alloc.h"
#include "core/error.h"
#include "linalg/matrix.h"
#include "model/cov.h"

#include <math.h>

static char *parameter_name(const fammm_term *term, size_t own)
{
    const size_t n_scales = fammm_term_scale_count(term);
    if (own < n_scales)
        return n_scales == 1 ? fammm_format("var(%s)", term->name)
                             : fammm_format("var(%s,%s)", term->name, term->column_names[own]);
    if (!term->pattern->correlation->label)
        return fammm_format("cor(%s)", term->name);
    char *label = term->pattern->correlation->label(term, own - n_scales);
    char *name = label ? fammm_format("cor(%s%s)", term->name, label) : nullptr;
    fammm_free(label);
    return name;
}

static size_t coordinate_count(const fammm_term *term)
{
    return fammm_term_scale_count(term) + fammm_term_correlation_count(term);
}

fammm_status fammm_cov_lay_out(fammm_cov *cov, fammm_error *err)
{
    size_t total = 0;
    for (size_t t = 0; t < cov->n_terms; t++)
        total += coordinate_count(&cov->terms[t]);
    char **names = fammm_alloc(total, sizeof *names);
    if (!names)
        return fammm_no_memory(err, "the parameters' names");
    for (size_t t = 0, k = 0; t < cov->n_terms; t++) {
        for (size_t own = 0; own < coordinate_count(&cov->terms[t]); own++, k++) {
            names[k] = parameter_name(&cov->terms[t], own);
            if (!names[k]) {
                fammm_strings_free(k, names);
                return fammm_no_memory(err, "the parameters' names");
            }
        }
    }
    fammm_strings_free(cov->n_theta, cov->parameter_names);
    cov->parameter_names = names;
    cov->n_theta = 0;
    for (size_t t = 0; t < cov->n_terms; t++) {
        cov->terms[t].first = cov->n_theta;
        cov->terms[t].count = coordinate_count(&cov->terms[t]);
        cov->n_theta += cov->terms[t].count;
    }
    return FAMMM_OK;
}

fammm_cov_info fammm_cov_inspect(const fammm_cov *cov)
{
    return cov ? (fammm_cov_info){cov->n_theta, (const char *const *)cov->parameter_names}
               : (fammm_cov_info){};
}

const fammm_term *fammm_cov_owner(const fammm_cov *cov, size_t k)
{
    const fammm_term *term = cov->terms;
    while (k >= term->first + term->count)
        term++;
    return term;
}

fammm_kernel *fammm_kernels_new(const fammm_cov *cov, size_t count)
{
    size_t q = 1;
    for (size_t t = 0; t < cov->n_terms; t++)
        q = cov->terms[t].q > q ? cov->terms[t].q : q;
    fammm_kernel *kernels = fammm_alloc(count, sizeof *kernels + q * q * sizeof(double));
    for (size_t k = 0; kernels && k < count; k++)
        kernels[k].sigma = (double *)(kernels + count) + k * q * q;
    return kernels;
}

/* k and l count from the term's own first coordinate. */
static void evaluate(const fammm_cov *cov, const fammm_term *term, const double *theta, size_t k,
                     size_t l, fammm_kernel *out)
{
    const double *own = theta + term->first;
    *out = (fammm_kernel){.term = (size_t)(term - cov->terms), .sigma = out->sigma};
    for (size_t b = 0; b < term->q; b++)
        for (size_t a = 0; a <= b; a++)
            out->sigma[a + b * term->q] = out->sigma[b + a * term->q] =
                fammm_term_sigma(term, own, a, b, k, l);
    if (term->time) {
        const size_t by_variance = (k == 0) + (l == 0), by_phi = (k == 1) + (l == 1);
        out->phi = own[1];
        out->c[by_phi] = fammm_power_derivative(own[0], 1.0, by_variance);
    }
}

void fammm_cov_kernels(const fammm_cov *cov, const double *theta, fammm_kernel *out)
{
    for (size_t t = 0; t < cov->n_terms; t++)
        evaluate(cov, &cov->terms[t], theta, FAMMM_NONE, FAMMM_NONE, &out[t]);
}

double fammm_cov_variance(const fammm_cov *cov, const fammm_kernel *kernels, size_t i)
{
    double sum = 0.0;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        sum += fammm_kernel_entry(term, &kernels[t], i, i) *
               (term->matrix ? fammm_matrix_diagonal(term->matrix)[term->level[i]] : 1.0);
    }
    return sum;
}

bool fammm_cov_derivative(const fammm_cov *cov, const double *theta, size_t k, size_t l,
                          fammm_kernel *out)
{
    const fammm_term *term = fammm_cov_owner(cov, k);
    const size_t own_k = k - term->first;
    if (l == FAMMM_NONE) {
        evaluate(cov, term, theta, own_k, l, out);
        return true;
    }
    /* Another term's coordinate acts as one of this term's that appears nowhere. */
    const size_t own_l = fammm_cov_owner(cov, l) == term ? l - term->first : term->count;
    const size_t n_scales = fammm_term_scale_count(term);
    const fammm_scales scales = term->pattern->scales;
    bool curved = own_l < term->count && scales != FAMMM_SCALES_VARIANCE;
    if (curved && own_k < n_scales && own_l < n_scales)
        curved = scales == FAMMM_SCALES_DEVIATION;
    else if (curved && own_k >= n_scales && own_l >= n_scales)
        curved = !term->pattern->correlation->index;
    if (curved) {
        evaluate(cov, term, theta, own_k, own_l, out);
        return true;
    }
    *out = (fammm_kernel){.term = (size_t)(term - cov->terms), .sigma = out->sigma};
    for (size_t a = 0; a < term->q * term->q; a++)
        out->sigma[a] = 0.0;
    return false;
}

void fammm_kernel_combine(const fammm_cov *cov, const fammm_kernel *base, double h,
                          const fammm_kernel *direction, fammm_kernel *out)
{
    const fammm_term *term = &cov->terms[direction->term];
    out->term = direction->term;
    out->phi = direction->phi;
    for (size_t k = 0; term->time && k < 3; k++)
        out->c[k] = (base ? base->c[k] : 0.0) + h * direction->c[k];
    for (size_t k = 0; !term->time && k < term->q * term->q; k++)
        out->sigma[k] = (base ? base->sigma[k] : 0.0) + h * direction->sigma[k];
}

double fammm_cov_scale_power(const fammm_cov *cov, size_t k)
{
    const fammm_term *term = fammm_cov_owner(cov, k);
    if (term->pattern->scales == FAMMM_SCALES_VARIANCE)
        return 1.0;
    if (k - term->first >= fammm_term_scale_count(term))
        return 0.0;
    return term->pattern->scales == FAMMM_SCALES_COMMON ? 1.0 : 0.5;
}

void fammm_cov_scale(const fammm_cov *cov, double factor, double *theta)
{
    for (size_t k = 0; k < cov->n_theta; k++)
        theta[k] *= pow(factor, fammm_cov_scale_power(cov, k));
}

/* A correlation this near to 1 is one that rounding has moved off a singular Sigma. */
static constexpr double UNIT_CORRELATION = 1.0 - 1e-10;

static double pair_correlation(const fammm_term *term, size_t k, const double *theta,
                               double *gradient)
{
    size_t a, b;
    fammm_pair_columns(term->q, k - term->first - term->q, &a, &b);
    a += term->first;
    b += term->first;
    if (!(theta[a] > 0.0 && theta[b] > 0.0))
        return NAN;
    const double root = sqrt(theta[a]) * sqrt(theta[b]), value = theta[k] / root;
    if (gradient) {
        gradient[k] += 1.0 / root;
        gradient[a] -= 0.5 * value / theta[a];
        gradient[b] -= 0.5 * value / theta[b];
    }
    return fabs(value) < UNIT_CORRELATION ? value : copysign(1.0, value);
}

/* Outside `us`, parameter k is theta_k to this power. */
static double parameter_power(const fammm_term *term, size_t k)
{
    if (k - term->first < fammm_term_scale_count(term))
        return term->pattern->scales == FAMMM_SCALES_DEVIATION ? 2.0 : 1.0;
    return term->time ? 1.0 / term->time_unit : 1.0;
}

static bool is_covariance(const fammm_term *term, size_t k)
{
    return term->pattern->scales == FAMMM_SCALES_VARIANCE && k - term->first >= term->q;
}

double fammm_cov_parameter(const fammm_cov *cov, size_t k, const double *theta, double *gradient)
{
    const fammm_term *term = fammm_cov_owner(cov, k);
    if (is_covariance(term, k))
        return pair_correlation(term, k, theta, gradient);
    const double power = parameter_power(term, k);
    if (gradient)
        gradient[k] += fammm_power_derivative(theta[k], power, 1);
    return pow(theta[k], power);
}

void fammm_cov_parameter_range(const fammm_cov *cov, size_t k, double *lower, double *upper)
{
    const fammm_term *term = fammm_cov_owner(cov, k);
    const bool is_variance = k - term->first < fammm_term_scale_count(term);
    *lower = is_variance ? 0.0 : fammm_term_least_correlation(term);
    *upper = is_variance ? INFINITY : 1.0;
}

double fammm_cov_usable_parameter(const fammm_cov *cov, size_t k, const double *theta)
{
    const double value = fammm_cov_parameter(cov, k, theta, nullptr);
    return isnan(value) ? 0.0 : value;
}

void fammm_cov_to_parameters(const fammm_cov *cov, const double *theta, double *parameters)
{
    for (size_t k = 0; k < cov->n_theta; k++)
        parameters[k] = fammm_cov_usable_parameter(cov, k, theta);
}

double fammm_cov_coordinate(const fammm_cov *cov, size_t k, double parameter)
{
    return pow(parameter, 1.0 / parameter_power(fammm_cov_owner(cov, k), k));
}

fammm_status fammm_cov_to_theta(const fammm_cov *cov, const double *parameters, double *theta,
                                fammm_error *err)
{
    for (size_t k = 0; k < cov->n_theta; k++) {
        const fammm_term *term = fammm_cov_owner(cov, k);
        double lower, upper;
        fammm_cov_parameter_range(cov, k, &lower, &upper);
        if (!(parameters[k] >= lower && parameters[k] <= upper && isfinite(parameters[k])))
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%s is %g, outside its range of %g to %g",
                              cov->parameter_names[k], parameters[k], lower, upper);
        theta[k] = fammm_cov_coordinate(cov, k, parameters[k]);
        if (is_covariance(term, k)) {
            size_t a, b;
            fammm_pair_columns(term->q, k - term->first - term->q, &a, &b);
            theta[k] *= sqrt(theta[term->first + a]) * sqrt(theta[term->first + b]);
        }
    }
    return FAMMM_OK;
}
