#include "varcomp/step.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "varcomp/lagrangian.h"
#include "varcomp/pair.h"

#include <math.h>
#include <string.h>

struct fammm_step {
    fammm_quadratic model;
    fammm_lagrangian *lagrangian; /* NULL if bounds are all there is */
    fammm_pair_cone pair;
    double *variables, *ones, *matrix;
    fammm_status prepared, solved;
    fammm_error failure;
    fammm_arena arena;
};

fammm_status fammm_step_new(const fammm_space *space, fammm_step **out, fammm_error *err)
{
    fammm_step *step = fammm_alloc(1, sizeof *step);
    *out = nullptr;
    if (!step)
        return fammm_no_memory(err, "the Newton step");
    const size_t order = space->largest_cone;
    step->model = fammm_quadratic_start(space, &step->arena);
    step->variables = FAMMM_NEW(&step->arena, double, space->n_variables);
    step->ones = FAMMM_NEW(&step->arena, double, order);
    step->matrix = FAMMM_NEW(&step->arena, double, (order * order));
    if (space->any_polar || space->n_cones || space->n_equations)
        step->lagrangian = fammm_lagrangian_start(&step->model, &step->arena);
    if (step->arena.failed) {
        fammm_step_free(step);
        return fammm_no_memory(err, "the Newton step");
    }
    for (size_t a = 0; a < order; a++)
        step->ones[a] = 1.0;
    *out = step;
    return FAMMM_OK;
}

void fammm_step_free(fammm_step *step)
{
    if (!step)
        return;
    fammm_arena_release(&step->arena);
    fammm_free(step);
}

bool fammm_step_prepare(fammm_step *step, const double *theta, const double *curvature)
{
    bool was_definite = false;
    step->prepared =
        fammm_quadratic_prepare(&step->model, theta, curvature, &was_definite, &step->failure);
    step->solved = step->prepared;
    return step->prepared == FAMMM_OK && was_definite;
}

/* The first cone from `first` on that the last evaluation is not inside, or their number. */
static size_t broken_cone(fammm_step *step, size_t first)
{
    const fammm_space *space = step->model.space;
    size_t c = first;
    for (; c < space->n_cones; c++) {
        fammm_cone_fill(&space->cones[c], step->model.chart, step->ones, step->matrix);
        if (!fammm_cholesky(space->cones[c].order, step->matrix, space->cones[c].order))
            break;
    }
    return c;
}

/* The maximum within the bounds, and at most one 2 by 2 cone; NaN if that is not in the space. */
static double solve_directly(fammm_step *step)
{
    fammm_quadratic *model = &step->model;
    const fammm_space *space = model->space;
    const double gain = model->height + fammm_box_solve(&model->box, model->slope, step->variables);
    fammm_space_place(space, step->variables, model->chart, model->theta);
    const size_t broken = broken_cone(step, 0);
    if (broken == space->n_cones)
        return gain;
    if (!fammm_pair_project(&step->pair, model, &space->cones[broken], step->variables))
        return NAN;
    const double lesser = fammm_quadratic_at(model, step->variables, nullptr, nullptr);
    return broken_cone(step, 0) >= broken && broken_cone(step, broken + 1) == space->n_cones
               ? lesser
               : NAN;
}

static fammm_status solve(fammm_step *step, const double *gradient, double *gain)
{
    fammm_quadratic *model = &step->model;
    const fammm_space *space = model->space;
    fammm_quadratic_tilt(model, gradient);
    if (!isfinite(model->height))
        return fammm_fail(&step->failure, FAMMM_ERR_NUMERICAL,
                          "the likelihood's slope is not finite");
    if (space->any_polar || space->n_equations)
        memcpy(step->variables, model->box.centre, space->n_variables * sizeof(double));
    else
        *gain = solve_directly(step);
    if (!isnan(*gain))
        return FAMMM_OK;
    if (!step->lagrangian)
        return fammm_fail(&step->failure, FAMMM_ERR_NUMERICAL,
                          "the likelihood is flat in some combination of the variance parameters");
    FAMMM_TRY(fammm_lagrangian_solve(step->lagrangian, step->variables, &step->failure));
    *gain = fammm_quadratic_at(model, step->variables, nullptr, nullptr);
    return FAMMM_OK;
}

double fammm_step_solve(fammm_step *step, const double *gradient, double *next)
{
    double gain = NAN;
    if (step->prepared == FAMMM_OK)
        step->solved = solve(step, gradient, &gain);
    if (step->solved != FAMMM_OK)
        return NAN;
    memcpy(next, step->model.theta, step->model.space->cov->n_theta * sizeof *next);
    return gain;
}

fammm_status fammm_step_status(const fammm_step *step, fammm_error *err)
{
    if (step->solved != FAMMM_OK && err)
        *err = step->failure;
    return step->solved;
}
