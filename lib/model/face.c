/* Where a point lies in the space: inside it or not, and on which face of its boundary. */
#include "core/error.h"
#include "linalg/dense.h"
#include "model/space.h"

#include <math.h>
#include <string.h>

/* Relative differences, and eigenvalues of a correlation matrix, below this are rounding. */
static constexpr double ROUNDING = 1e-9;

typedef struct point {
    const fammm_space *space;
    double *chart, *variables, *row;
    double *scale, *values, *vectors; /* of one cone at a time */
    fammm_arena arena;
} point;

static fammm_status point_start(const fammm_space *space, const double *theta, point *self,
                                fammm_error *err)
{
    const size_t n = space->cov->n_theta;
    const size_t order = space->largest_cone;
    *self = (point){.space = space};
    self->chart = FAMMM_NEW(&self->arena, double, n);
    self->variables = FAMMM_NEW(&self->arena, double, n);
    self->row = FAMMM_NEW(&self->arena, double, 2 * n);
    self->scale = FAMMM_NEW(&self->arena, double, order);
    self->values = FAMMM_NEW(&self->arena, double, order);
    self->vectors = FAMMM_NEW(&self->arena, double, (order * order));
    if (self->arena.failed)
        return fammm_no_memory(err, "the parameter space");
    fammm_space_locate(space, theta, self->chart, self->variables);
    fammm_space_place(space, self->variables, self->chart, self->row);
    return FAMMM_OK;
}

/* Eigenvalues and vectors of the cone's matrix, scaled to a unit diagonal where it has one. */
static fammm_status decompose(point *self, const fammm_cone *cone, fammm_error *err)
{
    for (size_t a = 0; a < cone->order; a++) {
        const size_t k = cone->entry[a + a * cone->order];
        self->scale[a] =
            k == FAMMM_NONE || self->chart[k] == 0.0 ? 1.0 : 1.0 / sqrt(fabs(self->chart[k]));
    }
    fammm_cone_fill(cone, self->chart, self->scale, self->vectors);
    return fammm_eigen(cone->order, self->vectors, true, self->values, err);
}

fammm_status fammm_space_contains(const fammm_space *space, const double *theta, bool *out,
                                  fammm_error *err)
{
    point self;
    fammm_status status = point_start(space, theta, &self, err);
    *out = status == FAMMM_OK;
    for (size_t k = 0; *out && k < space->cov->n_theta; k++)
        *out = fabs(self.row[k] - theta[k]) <= 1e-13 * fabs(theta[k]);
    for (size_t e = 0; *out && e < space->n_equations; e++) {
        const double size =
            fammm_quantity_value(space->quantities, space->equations[e].parameter, theta, nullptr);
        *out = fabs(fammm_space_excess(space, &space->equations[e], theta, nullptr)) <=
               ROUNDING * fabs(size);
    }
    for (size_t c = 0; *out && c < space->n_cones; c++) {
        status = decompose(&self, &space->cones[c], err);
        *out = status == FAMMM_OK && self.values[0] >= -ROUNDING;
    }
    fammm_arena_release(&self.arena);
    return status;
}

fammm_status fammm_space_is_singular(const fammm_space *space, const double *theta, size_t cone,
                                     bool *out, fammm_error *err)
{
    point self;
    fammm_status status = point_start(space, theta, &self, err);
    if (status == FAMMM_OK)
        status = decompose(&self, &space->cones[cone], err);
    *out = status == FAMMM_OK && self.values[0] < ROUNDING;
    fammm_arena_release(&self.arena);
    return status;
}

/* Keep only the combinations of the basis that `row` is zero on: one step of elimination. */
static void restrict_basis(size_t n, const double *row, double *basis, size_t *count)
{
    size_t pivot = FAMMM_NONE;
    double best = ROUNDING, pivot_value = 0.0;
    for (size_t j = 0; j < *count; j++) {
        double value = 0.0, size = 0.0;
        for (size_t k = 0; k < n; k++) {
            value += row[k] * basis[k + j * n];
            size += fabs(row[k] * basis[k + j * n]);
        }
        if (fabs(value) > ROUNDING * size && (pivot == FAMMM_NONE || fabs(value) > best)) {
            pivot = j;
            pivot_value = value;
            best = fabs(value);
        }
    }
    if (pivot == FAMMM_NONE)
        return;
    for (size_t j = 0; j < *count; j++)
        if (j != pivot)
            fammm_axpy(n, -fammm_dot(n, row, basis + j * n) / pivot_value, basis + pivot * n,
                       basis + j * n);
    --*count;
    memmove(basis + pivot * n, basis + (pivot + 1) * n, (*count - pivot) * n * sizeof *basis);
}

/* To stay on the face, v' dM w = 0 for all null vectors v and w of M. */
static fammm_status keep_rank(point *self, const fammm_cone *cone, double *basis, size_t *count,
                              fammm_error *err)
{
    const size_t n = self->space->cov->n_theta, order = cone->order;
    FAMMM_TRY(decompose(self, cone, err));
    for (size_t v = 0; v < order && self->values[v] < ROUNDING; v++) {
        for (size_t w = 0; w <= v; w++) {
            memset(self->row, 0, n * sizeof *self->row);
            for (size_t e = 0; e < order * order; e++) {
                const size_t a = e % order, b = e / order;
                const double product = self->vectors[a + v * order] * self->vectors[b + w * order];
                if (cone->entry[e] != FAMMM_NONE && fabs(product) > ROUNDING)
                    self->row[cone->entry[e]] += self->scale[a] * self->scale[b] * product;
            }
            restrict_basis(n, self->row, basis, count);
        }
    }
    return FAMMM_OK;
}

/* One direction in the chart for each variable that may move. Its length is the variable's own
 * size, so that pivoting does not depend on units. */
static size_t span_variables(const point *self, bool on_face, double *basis)
{
    const fammm_space *space = self->space;
    const size_t n = space->cov->n_theta;
    size_t count = 0;
    for (size_t v = 0; v < space->n_variables; v++) {
        if (on_face &&
            (self->variables[v] <= space->lower[v] || self->variables[v] >= space->upper[v]))
            continue;
        const bool is_scale = space->lower[v] == 0.0 && isinf(space->upper[v]);
        const double length = is_scale && self->variables[v] > 0.0 ? self->variables[v] : 1.0;
        for (size_t k = 0; k < n; k++)
            basis[k + count * n] =
                space->tie[k].variable == v ? length * space->tie[k].factor : 0.0;
        count++;
    }
    return count;
}

fammm_status fammm_space_tangent(const fammm_space *space, const double *theta, bool on_face,
                                 double *basis, size_t *count, fammm_error *err)
{
    const size_t n = space->cov->n_theta;
    point self;
    fammm_status status = point_start(space, theta, &self, err);
    *count = status == FAMMM_OK ? span_variables(&self, on_face, basis) : 0;
    for (size_t c = 0; status == FAMMM_OK && on_face && c < space->n_cones; c++)
        status = keep_rank(&self, &space->cones[c], basis, count, err);
    /* A correlation beside a zero deviation moves nothing. */
    size_t moving = 0;
    for (size_t j = 0; j < *count; j++) {
        fammm_space_push(space, self.chart, basis + j * n);
        if (fammm_dot(n, basis + j * n, basis + j * n) > 0.0)
            memmove(basis + n * moving++, basis + j * n, n * sizeof *basis);
    }
    *count = moving;
    for (size_t e = 0; status == FAMMM_OK && e < space->n_equations; e++) {
        fammm_space_excess(space, &space->equations[e], theta, self.row);
        restrict_basis(n, self.row, basis, count);
    }
    fammm_arena_release(&self.arena);
    return status;
}
