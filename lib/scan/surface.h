/* The null log-likelihood around its maximum, where every variant's refit starts.
 *
 * Points are theta + basis xi. The directions are orthonormal in the average information, so that
 * xi counts standard errors. Where the scale of V can be profiled out, they are also orthogonal to
 * it, and one fewer than theta's coordinates. */
#ifndef FAMMM_SCAN_SURFACE_H
#define FAMMM_SCAN_SURFACE_H

#include "scan/jets.h"
#include "scan/null.h"

typedef struct fammm_surface {
    const fammm_null *null;
    fammm_directions directions;
    bool is_profiled, is_restricted;
    double *dual; /* xi = dual' (a change in theta); n_theta by d */

    double *slope, *curvature; /* the gradient in xi, and minus the Hessian */
    double *cubic; /* the curvature's derivatives; NULL until extended, or if it failed */

    /* Steps use `metric`: the curvature, stiffened where that is not safely positive definite. */
    double *metric;
    double *step_curvature; /* the same in theta, with the scale held */
    bool is_stiffened;
    double softness; /* how far a unit of slope can move the maximum */

    /* For each direction, the ends of the spectrum of V^-1 dV, and the larger in size. */
    double *lowest, *highest, *reach;
    double *span; /* how far each coordinate goes before V is far from linear in it */
    fammm_arena arena;
} fammm_surface;

/* Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_surface_start(const fammm_null *null, fammm_surface *out,
                                                 fammm_error *err);
/* Add the third derivatives. The rest may be in use meanwhile. */
FAMMM_NODISCARD fammm_status fammm_surface_extend(fammm_surface *surface, fammm_error *err);
void fammm_surface_release(fammm_surface *surface);

/* Fill in the spectra and `span`, with a solver factored at the null fit. */
FAMMM_NODISCARD fammm_status fammm_surface_measure(fammm_surface *surface, fammm_solver *solver,
                                                   fammm_error *err);

#endif
