#include "varcomp/quadratic.h"

#include "core/error.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

fammm_quadratic fammm_quadratic_start(const fammm_space *space, fammm_arena *arena)
{
    const size_t n = space->cov->n_theta;
    fammm_quadratic model = {
        .space = space,
        .box = fammm_box_start(space->n_variables, space->lower, space->upper, arena)};
    double **const vectors[] = {&model.centre, &model.slope, &model.offset,
                                &model.pull,   &model.chart, &model.theta};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        *vectors[v] = FAMMM_NEW(arena, double, n);
    model.curvature = FAMMM_NEW(arena, double, (n * n));
    model.scratch = FAMMM_NEW(arena, double, (n + 3) * n);
    return model;
}

static void multiply(size_t n, const double *matrix, const double *x, double *out)
{
    for (size_t i = 0; i < n; i++) {
        out[i] = 0.0;
        for (size_t j = 0; j < n; j++)
            out[i] += matrix[j + i * n] * x[j];
    }
}

/* J'H J, for the Jacobian J of theta at the last evaluation. */
static void pull_curvature(fammm_quadratic *model, double *out)
{
    const fammm_space *space = model->space;
    const size_t n = space->cov->n_theta, m = space->n_variables;
    double *row = model->scratch, *half = model->scratch + 3 * n; /* J'H, m by n */
    for (size_t k = 0; k < n; k++)
        fammm_space_pull(space, model->chart, model->curvature + k * n, half + k * m);
    for (size_t v = 0; v < m; v++) {
        for (size_t k = 0; k < n; k++)
            row[k] = half[v + k * m];
        fammm_space_pull(space, model->chart, row, out + v * m);
    }
}

/* A coordinate with no curvature at all, such as the correlation of a term without variance, gets
 * a trace of it: it then stays put, or runs to a bound if it has a slope. */
static bool curve_flat_coordinates(fammm_quadratic *model)
{
    const fammm_space *space = model->space;
    const size_t n = space->cov->n_theta;
    double *weight = model->scratch, total = NAN;
    bool any_free = false;
    for (size_t k = 0; k < n; k++) {
        if (model->curvature[k + k * n] != 0.0)
            continue;
        if (isnan(total))
            total = fammm_total_variance(space->quantities, model->centre, weight);
        const double relative = weight[k] != 0.0 && total > 0.0 ? weight[k] / total : 1.0;
        model->curvature[k + k * n] = 1e-8 * relative * relative;
        any_free |= !fammm_space_is_fixed(space, k);
    }
    return any_free;
}

fammm_status fammm_quadratic_prepare(fammm_quadratic *model, const double *centre,
                                     const double *curvature, bool *was_definite, fammm_error *err)
{
    const fammm_space *space = model->space;
    const size_t n = space->cov->n_theta;
    for (size_t k = 0; k < n * n; k++)
        if (!isfinite(curvature[k]))
            return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                              "the likelihood's curvature in %s is not finite",
                              space->cov->parameter_names[k % n]);
    memcpy(model->centre, centre, n * sizeof *centre);
    memcpy(model->curvature, curvature, n * n * sizeof *curvature);
    const bool any_flat = curve_flat_coordinates(model);
    if (space->any_polar)
        FAMMM_TRY(fammm_make_definite(n, model->curvature, model->scratch, was_definite, err));

    fammm_space_locate(space, centre, model->chart, model->box.centre);
    fammm_space_place(space, model->box.centre, model->chart, model->theta);
    for (size_t k = 0; k < n; k++)
        model->offset[k] = model->theta[k] - centre[k];
    multiply(n, model->curvature, model->offset, model->pull);
    pull_curvature(model, model->box.curvature);
    fammm_box_forget(&model->box);
    /* Here only the directions that are free need to curve. */
    if (!space->any_polar)
        FAMMM_TRY(fammm_make_definite(space->n_variables, model->box.curvature, model->scratch,
                                      was_definite, err));
    *was_definite &= !any_flat;
    return FAMMM_OK;
}

void fammm_quadratic_tilt(fammm_quadratic *model, const double *gradient)
{
    model->gradient = gradient;
    model->height = 0.0;
    for (size_t k = 0; k < model->space->cov->n_theta; k++) {
        model->height += (gradient[k] - 0.5 * model->pull[k]) * model->offset[k];
        model->scratch[k] = gradient[k] - model->pull[k];
    }
    fammm_space_pull(model->space, model->chart, model->scratch, model->slope);
}

/* g'd - d'H d / 2 for d = x - centre, leaving the gradient g - H d in `slope`. */
static double evaluate(size_t n, const double *gradient, const double *curvature,
                       const double *centre, const double *x, double *d, double *slope)
{
    double value = 0.0;
    for (size_t i = 0; i < n; i++)
        d[i] = x[i] - centre[i];
    multiply(n, curvature, d, slope);
    for (size_t i = 0; i < n; i++) {
        value += (gradient[i] - 0.5 * slope[i]) * d[i];
        slope[i] = gradient[i] - slope[i];
    }
    return value;
}

double fammm_quadratic_at(fammm_quadratic *model, const double *variables, double *slope,
                          double *curvature)
{
    const fammm_space *space = model->space;
    const size_t n = space->cov->n_theta, m = space->n_variables;
    double *d = model->scratch + n, *own_slope = model->scratch + 2 * n;
    fammm_space_place(space, variables, model->chart, model->theta);
    if (!space->any_polar) {
        if (curvature)
            memcpy(curvature, model->box.curvature, m * m * sizeof *curvature);
        return model->height + evaluate(m, model->slope, model->box.curvature, model->box.centre,
                                        variables, d, slope ? slope : own_slope);
    }
    const double value =
        evaluate(n, model->gradient, model->curvature, model->centre, model->theta, d, own_slope);
    if (slope)
        fammm_space_pull(space, model->chart, own_slope, slope);
    if (curvature) {
        pull_curvature(model, curvature);
        for (size_t k = 0; k < n; k++)
            own_slope[k] = -own_slope[k];
        fammm_space_add_curvature(space, model->chart, own_slope, curvature);
    }
    return value;
}
