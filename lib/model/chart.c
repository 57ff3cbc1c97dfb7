/* Between theta, the chart and the variables. In a polar term, with deviations s and
 * correlations r, theta holds s_a^2 and r_ab s_a s_b. */
#include "model/space.h"

#include <math.h>
#include <string.h>

/* The chart coordinates whose product is theta_k; gives their number. */
static size_t factors_of(const fammm_space *space, size_t k, size_t factor[3])
{
    factor[0] = k;
    if (!space->any_polar)
        return 1;
    const fammm_term *term = fammm_cov_owner(space->cov, k);
    if (!space->is_polar[term - space->cov->terms])
        return 1;
    factor[1] = k;
    if (k - term->first < term->q)
        return 2;
    fammm_pair_columns(term->q, k - term->first - term->q, &factor[1], &factor[2]);
    factor[1] += term->first;
    factor[2] += term->first;
    return 3;
}

/* The product of the factors other than the i-th and the j-th. */
static double product_without(const double *chart, size_t count, const size_t *factor, size_t i,
                              size_t j)
{
    double product = 1.0;
    for (size_t f = 0; f < count; f++)
        if (f != i && f != j)
            product *= chart[factor[f]];
    return product;
}

void fammm_space_locate(const fammm_space *space, const double *theta, double *chart,
                        double *variables)
{
    const size_t n = space->cov->n_theta;
    for (size_t k = 0; k < n; k++) {
        size_t factor[3];
        const size_t count = factors_of(space, k, factor);
        chart[k] = count == 1   ? theta[k]
                   : count == 2 ? sqrt(fmax(theta[k], 0.0))
                                : fammm_cov_parameter(space->cov, k, theta, nullptr);
        if (isnan(chart[k]))
            chart[k] = 0.0;
    }
    for (size_t v = 0; v < space->n_variables; v++) {
        double mean = 0.0, count = 0.0;
        for (size_t k = v; k < n; k++)
            if (space->tie[k].variable == v)
                mean += (space->tie[k].factor * chart[k] - mean) / ++count;
        variables[v] = fmin(fmax(mean, space->lower[v]), space->upper[v]);
    }
}

void fammm_space_place(const fammm_space *space, const double *variables, double *chart,
                       double *theta)
{
    const size_t n = space->cov->n_theta;
    for (size_t k = 0; k < n; k++) {
        const fammm_tie *tie = &space->tie[k];
        chart[k] = tie->factor * (tie->variable == FAMMM_NONE ? 1.0 : variables[tie->variable]);
    }
    for (size_t k = 0; k < n; k++) {
        size_t factor[3];
        const size_t count = factors_of(space, k, factor);
        theta[k] = product_without(chart, count, factor, count, count);
    }
}

void fammm_space_push(const fammm_space *space, const double *chart, double *direction)
{
    /* Backwards, since a coordinate's factors never come after it. */
    for (size_t k = space->cov->n_theta; k-- > 0;) {
        size_t factor[3];
        const size_t count = factors_of(space, k, factor);
        double sum = 0.0;
        for (size_t i = 0; i < count; i++)
            sum += direction[factor[i]] * product_without(chart, count, factor, i, i);
        direction[k] = sum;
    }
}

void fammm_space_pull(const fammm_space *space, const double *chart, const double *gradient,
                      double *out)
{
    memset(out, 0, space->n_variables * sizeof *out);
    for (size_t k = 0; k < space->cov->n_theta; k++) {
        size_t factor[3];
        const size_t count = factors_of(space, k, factor);
        for (size_t i = 0; i < count; i++) {
            const fammm_tie *tie = &space->tie[factor[i]];
            if (tie->variable != FAMMM_NONE)
                out[tie->variable] +=
                    gradient[k] * tie->factor * product_without(chart, count, factor, i, i);
        }
    }
}

void fammm_space_add_curvature(const fammm_space *space, const double *chart, const double *weight,
                               double *hessian)
{
    for (size_t k = 0; space->any_polar && k < space->cov->n_theta; k++) {
        size_t factor[3];
        const size_t count = factors_of(space, k, factor);
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < count; j++) {
                const fammm_tie *a = &space->tie[factor[i]], *b = &space->tie[factor[j]];
                if (i != j && a->variable != FAMMM_NONE && b->variable != FAMMM_NONE)
                    hessian[a->variable + b->variable * space->n_variables] +=
                        weight[k] * a->factor * b->factor *
                        product_without(chart, count, factor, i, j);
            }
        }
    }
}

double fammm_space_excess(const fammm_space *space, const fammm_equation *equation,
                          const double *theta, double *gradient)
{
    const size_t n = space->cov->n_theta;
    const double left =
        fammm_quantity_value(space->quantities, equation->parameter, theta, gradient);
    if (equation->other == FAMMM_NONE)
        return left - equation->value;
    const double right = fammm_quantity_value(space->quantities, equation->other, theta,
                                              gradient ? gradient + n : nullptr);
    for (size_t k = 0; gradient && k < n; k++)
        gradient[k] -= gradient[k + n];
    return left - right;
}

void fammm_cone_fill(const fammm_cone *cone, const double *chart, const double *scale,
                     double *matrix)
{
    for (size_t b = 0, e = 0; b < cone->order; b++)
        for (size_t a = 0; a < cone->order; a++, e++)
            matrix[e] =
                scale[a] * scale[b] * (cone->entry[e] == FAMMM_NONE ? 1.0 : chart[cone->entry[e]]);
}
