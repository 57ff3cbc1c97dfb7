/* With multipliers y and Y, and a penalty s that grows, maximise by bounded Newton steps
 *
 *     model - sum over equations (y c + s c^2 / 2) - sum over cones |(Y - s M)+|^2 / (2 s),
 *
 * where ( )+ keeps the positive eigenvalues; then set y += s c and Y = (Y - s M)+. Each c and M is
 * scaled to standard errors, so that one s and one tolerance suit any units. */
#include "varcomp/lagrangian.h"

#include "core/error.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

typedef struct cone_state {
    double *scale, *multiplier;
    double *values, *vectors; /* of Y - s M at the last evaluation */
} cone_state;

struct fammm_lagrangian {
    fammm_quadratic *model;
    const fammm_space *space;
    double penalty;
    cone_state *cones;
    double *equation_scale, *equation_multiplier;
    fammm_box box; /* one Newton step */
    double *slope, *target, *trial;
    double *scratch;
};

fammm_lagrangian *fammm_lagrangian_start(fammm_quadratic *model, fammm_arena *arena)
{
    const fammm_space *space = model->space;
    const size_t n = space->cov->n_theta, m = space->n_variables;
    fammm_lagrangian *self = FAMMM_NEW(arena, fammm_lagrangian, 1);
    cone_state *cones = FAMMM_NEW(arena, cone_state, space->n_cones);
    if (!self || !cones)
        return nullptr;
    size_t scratch = (n + 3) * n;
    for (size_t c = 0; c < space->n_cones; c++) {
        const size_t order = space->cones[c].order;
        cones[c] = (cone_state){
            FAMMM_NEW(arena, double, order), FAMMM_NEW(arena, double, (order * order)),
            FAMMM_NEW(arena, double, order), FAMMM_NEW(arena, double, (order * order))};
        scratch = order * (order + 2 * m) > scratch ? order * (order + 2 * m) : scratch;
    }
    *self = (fammm_lagrangian){
        .model = model,
        .space = space,
        .cones = cones,
        .equation_scale = FAMMM_NEW(arena, double, space->n_equations),
        .equation_multiplier = FAMMM_NEW(arena, double, space->n_equations),
        .box = fammm_box_start(m, space->lower, space->upper, arena),
        .slope = FAMMM_NEW(arena, double, m),
        .target = FAMMM_NEW(arena, double, m),
        .trial = FAMMM_NEW(arena, double, m),
        .scratch = FAMMM_NEW(arena, double, scratch),
    };
    return self;
}

static void add_outer_product(size_t m, double weight, const double *x, double *matrix)
{
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; x[j] != 0.0 && i < m; i++)
            matrix[i + j * m] += weight * x[i] * x[j];
}

/* Column j of `out` is the gradient in the variables of (M v_a)_j, for an eigenvector v_a. */
static void cone_gradients(const fammm_lagrangian *self, size_t c, size_t a, double *out)
{
    const fammm_cone *cone = &self->space->cones[c];
    const cone_state *state = &self->cones[c];
    const size_t order = cone->order, m = self->space->n_variables;
    memset(out, 0, m * order * sizeof *out);
    for (size_t j = 0; j < order; j++) {
        for (size_t i = 0; i < order; i++) {
            const size_t k = cone->entry[i + j * order];
            if (k != FAMMM_NONE && !fammm_space_is_fixed(self->space, k))
                out[self->space->tie[k].variable + j * m] += self->space->tie[k].factor *
                                                             state->scale[i] * state->scale[j] *
                                                             state->vectors[i + a * order];
        }
    }
}

/* In the eigenbasis, ( )+ scales entry (a, b) of a change by (l_a+ - l_b+) / (l_a - l_b). Only the
 * curvature's lower triangle is updated. */
static void differentiate_cone(fammm_lagrangian *self, size_t c)
{
    const size_t m = self->space->n_variables, order = self->space->cones[c].order;
    const double *values = self->cones[c].values;
    double *by_row = self->scratch, *by_vector = by_row + m * order; /* of v_b'M v_a */
    for (size_t a = order; a-- > 0;) {
        if (!(values[a] > 0.0))
            break;
        cone_gradients(self, c, a, by_row);
        fammm_gemm(false, false, m, a + 1, order, 1.0, by_row, m, self->cones[c].vectors, order,
                   0.0, by_vector, m);
        fammm_axpy(m, values[a], by_vector + a * m, self->slope);
        for (size_t b = 0; b < a; b++) {
            const double kept = values[b] > 0.0 ? 1.0 : values[a] / (values[a] - values[b]);
            const double root = sqrt(2.0 * kept);
            for (size_t v = 0; v < m; v++)
                by_vector[v + b * m] *= root;
        }
        fammm_syrk(false, m, a + 1, self->penalty, by_vector, m, 1.0, self->box.curvature, m);
    }
}

static double scaled_excess(const fammm_lagrangian *self, size_t e, double *gradient)
{
    return self->equation_scale[e] * fammm_space_excess(self->space, &self->space->equations[e],
                                                        self->model->theta, gradient);
}

/* With `derivatives`, also fills self->slope and the box's curvature. */
static fammm_status evaluate(fammm_lagrangian *self, const double *variables, bool derivatives,
                             double *value, fammm_error *err)
{
    const fammm_space *space = self->space;
    const size_t n = space->cov->n_theta, m = space->n_variables;
    *value = fammm_quadratic_at(self->model, variables, derivatives ? self->slope : nullptr,
                                derivatives ? self->box.curvature : nullptr);
    for (size_t e = 0; e < space->n_equations; e++) {
        double *gradient = self->scratch, *pulled = self->scratch + 2 * n;
        const double excess = scaled_excess(self, e, derivatives ? gradient : nullptr);
        const double multiplier = self->equation_multiplier[e], scale = self->equation_scale[e];
        *value -= (multiplier + 0.5 * self->penalty * excess) * excess;
        if (!derivatives)
            continue;
        fammm_space_pull(space, self->model->chart, gradient, pulled);
        fammm_axpy(m, -(multiplier + self->penalty * excess) * scale, pulled, self->slope);
        add_outer_product(m, self->penalty * scale * scale, pulled, self->box.curvature);
    }
    for (size_t c = 0; c < space->n_cones; c++) {
        const cone_state *state = &self->cones[c];
        const size_t order = space->cones[c].order;
        fammm_cone_fill(&space->cones[c], self->model->chart, state->scale, state->vectors);
        for (size_t e = 0; e < order * order; e++)
            state->vectors[e] = state->multiplier[e] - self->penalty * state->vectors[e];
        FAMMM_TRY(fammm_eigen(order, state->vectors, true, state->values, err));
        for (size_t a = 0; a < order; a++)
            if (state->values[a] > 0.0)
                *value -= 0.5 * state->values[a] * state->values[a] / self->penalty;
        if (derivatives)
            differentiate_cone(self, c);
    }
    if (derivatives)
        fammm_mirror(m, self->box.curvature, m);
    return FAMMM_OK;
}

/* One Newton step with backtracking; `done` once it no longer matters. */
static fammm_status newton_step(fammm_lagrangian *self, double *variables, bool *done,
                                fammm_error *err)
{
    const size_t m = self->space->n_variables;
    double value;
    bool was_definite;
    FAMMM_TRY(evaluate(self, variables, true, &value, err));
    for (size_t v = 0; v < m; v++)
        if (self->box.curvature[v + v * m] == 0.0)
            self->box.curvature[v + v * m] = 1e-8;
    if (self->space->any_polar)
        FAMMM_TRY(fammm_make_definite(m, self->box.curvature, self->scratch, &was_definite, err));
    memcpy(self->box.centre, variables, m * sizeof *variables);
    fammm_box_forget(&self->box);
    const double gain = fammm_box_solve(&self->box, self->slope, self->target);
    *done = !(gain > 1e-11 * (1.0 + fabs(value)));
    if (*done) {
        if (!isnan(gain))
            memcpy(variables, self->target, m * sizeof *variables);
        return FAMMM_OK;
    }
    for (int halvings = 0; halvings < 50; halvings++) {
        const double length = ldexp(1.0, -halvings);
        double reached;
        for (size_t v = 0; v < m; v++)
            self->trial[v] = halvings ? variables[v] + length * (self->target[v] - variables[v])
                                      : self->target[v];
        FAMMM_TRY(evaluate(self, self->trial, false, &reached, err));
        if (reached >= value + 1e-4 * length * gain) {
            memcpy(variables, self->trial, m * sizeof *variables);
            return FAMMM_OK;
        }
    }
    *done = true;
    return FAMMM_OK;
}

/* The part of Y - s M whose eigenvalues have that sign, times the sign. */
static void signed_part(const cone_state *state, size_t order, double sign, double *out)
{
    memset(out, 0, order * order * sizeof *out);
    for (size_t a = 0; a < order; a++)
        if (sign * state->values[a] > 0.0)
            add_outer_product(order, sign * state->values[a], state->vectors + a * order, out);
}

/* Gives the largest violation, beyond rounding, at the last evaluation. */
static double update_multipliers(fammm_lagrangian *self)
{
    double worst = 0.0;
    for (size_t e = 0; e < self->space->n_equations; e++) {
        const double excess = scaled_excess(self, e, nullptr);
        const double size =
            fammm_quantity_value(self->space->quantities, self->space->equations[e].parameter,
                                 self->model->theta, nullptr);
        self->equation_multiplier[e] += self->penalty * excess;
        worst = isnan(excess)
                    ? INFINITY
                    : fmax(worst, fabs(excess) - 1e-15 * fabs(size) * self->equation_scale[e]);
    }
    for (size_t c = 0; c < self->space->n_cones; c++) {
        const cone_state *state = &self->cones[c];
        const size_t order = self->space->cones[c].order;
        const double rounding = 1e-14 * fabs(state->values[0]);
        signed_part(state, order, 1.0, self->scratch);
        for (size_t e = 0; e < order * order; e++) {
            worst = fmax(worst, (fabs(self->scratch[e] - state->multiplier[e]) - rounding) /
                                    self->penalty);
            state->multiplier[e] = self->scratch[e];
        }
    }
    return worst;
}

/* Put each cone's matrix exactly on its face, which is (s M - Y)+ / s. */
static void settle_cones(fammm_lagrangian *self, double *variables)
{
    const fammm_space *space = self->space;
    for (size_t c = 0; c < space->n_cones; c++) {
        const fammm_cone *cone = &space->cones[c];
        const cone_state *state = &self->cones[c];
        if (state->values[cone->order - 1] < 0.0)
            continue;
        signed_part(state, cone->order, -1.0, self->scratch);
        const double limit = cone->entry[0] == FAMMM_NONE ? 1.0 : INFINITY;
        for (size_t j = 0, e = 0; j < cone->order; j++)
            for (size_t i = 0; i < cone->order; i++, e++) {
                if (cone->entry[e] == FAMMM_NONE || fammm_space_is_fixed(space, cone->entry[e]))
                    continue;
                const fammm_tie *tie = &space->tie[cone->entry[e]];
                const size_t v = tie->variable;
                const double value = tie->factor * self->scratch[e] /
                                     (self->penalty * state->scale[i] * state->scale[j]);
                variables[v] =
                    fmin(fmax(value, fmax(space->lower[v], -limit)), fmin(space->upper[v], limit));
            }
    }
}

static double own_curvature(const fammm_lagrangian *self, size_t k)
{
    return fabs(self->model->curvature[k + k * self->space->cov->n_theta]);
}

static void scale_cone(fammm_lagrangian *self, size_t c)
{
    const fammm_space *space = self->space;
    const fammm_cone *cone = &space->cones[c];
    double correlations = 1.0;
    for (size_t e = 0; e < cone->order * cone->order; e++) {
        self->cones[c].multiplier[e] = 0.0;
        const size_t k = cone->entry[e];
        if (k != FAMMM_NONE && !fammm_space_is_fixed(space, k))
            correlations =
                fmax(correlations,
                     self->model->box.curvature[space->tie[k].variable * (space->n_variables + 1)]);
    }
    for (size_t a = 0; a < cone->order; a++) {
        const size_t k = cone->entry[a + a * cone->order];
        self->cones[c].scale[a] =
            sqrt(sqrt(k == FAMMM_NONE ? correlations : own_curvature(self, k)));
    }
}

static void scale_equation(fammm_lagrangian *self, size_t e)
{
    double variance = 0.0;
    fammm_space_excess(self->space, &self->space->equations[e], self->model->centre, self->scratch);
    for (size_t k = 0; k < self->space->cov->n_theta; k++)
        variance += self->scratch[k] * self->scratch[k] / own_curvature(self, k);
    self->equation_scale[e] = variance > 0.0 ? 1.0 / sqrt(variance) : 1.0;
    self->equation_multiplier[e] = 0.0;
}

/* A polar deviation of zero can be a saddle, and is otherwise only approached: raise those below
 * `least` standard errors of their variance to that size, or lower them to zero. */
static void move_small_deviations(fammm_lagrangian *self, double least, bool raise,
                                  double *variables)
{
    const fammm_space *space = self->space;
    for (size_t t = 0; t < space->cov->n_terms; t++) {
        const fammm_term *term = &space->cov->terms[t];
        for (size_t k = term->first; space->is_polar[t] && k < term->first + term->q; k++) {
            const double small = sqrt(least / sqrt(own_curvature(self, k)));
            if (!fammm_space_is_fixed(space, k) && variables[space->tie[k].variable] < small)
                variables[space->tie[k].variable] = raise ? small : 0.0;
        }
    }
}

fammm_status fammm_lagrangian_solve(fammm_lagrangian *self, double *variables, fammm_error *err)
{
    for (size_t c = 0; c < self->space->n_cones; c++)
        scale_cone(self, c);
    for (size_t e = 0; e < self->space->n_equations; e++)
        scale_equation(self, e);
    move_small_deviations(self, 1e-3, true, variables);

    double violation = INFINITY, value;
    self->penalty = 1.0;
    for (int round = 0; round < 40 && violation > 1e-12; round++) {
        self->penalty = fmin(30.0 * self->penalty, 1e8);
        bool done = false;
        for (int step = 0; step < 100 && !done; step++)
            FAMMM_TRY(newton_step(self, variables, &done, err));
        FAMMM_TRY(evaluate(self, variables, false, &value, err));
        violation = update_multipliers(self);
    }
    if (violation > 1e-5)
        return fammm_fail(
            err, FAMMM_ERR_MODEL,
            "the constraints contradict each other: no covariance matrix meets them all");
    settle_cones(self, variables);
    move_small_deviations(self, 1e-20, false, variables);
    return FAMMM_OK;
}
