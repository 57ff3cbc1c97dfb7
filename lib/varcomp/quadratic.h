/* The quadratic model g'd - d'H d / 2, with d = theta - centre, as a function of the variables. */
#ifndef FAMMM_VARCOMP_QUADRATIC_H
#define FAMMM_VARCOMP_QUADRATIC_H

#include "model/space.h"
#include "varcomp/box.h"

typedef struct fammm_quadratic {
    const fammm_space *space;
    double *centre, *curvature; /* in theta */
    const double *gradient;
    /* The variables nearest to the centre, and the curvature there. Without a polar term the model
     * is exactly `height` + `slope`'u - u'(box.curvature)u / 2, for u = variables - box.centre. */
    fammm_box box;
    double height, *slope;
    double *offset, *pull; /* the d of box.centre, and H times it */
    /* Where the last evaluation was. */
    double *chart, *theta;
    double *scratch;
} fammm_quadratic;

/* Check the arena afterwards. */
fammm_quadratic fammm_quadratic_start(const fammm_space *space, fammm_arena *arena);
FAMMM_NODISCARD fammm_status fammm_quadratic_prepare(fammm_quadratic *model, const double *centre,
                                                     const double *curvature, bool *was_definite,
                                                     fammm_error *err);
/* The gradient is borrowed. */
void fammm_quadratic_tilt(fammm_quadratic *model, const double *gradient);
/* The model's value; and, unless NULL, its gradient and minus its Hessian in the variables. */
double fammm_quadratic_at(fammm_quadratic *model, const double *variables, double *slope,
                          double *curvature);

#endif
