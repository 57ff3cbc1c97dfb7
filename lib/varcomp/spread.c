#include "varcomp/spread.h"

#include "core/error.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* An eigenvalue below this, with the diagonal scaled to 1, is a direction without information. */
static constexpr double SINGULAR = 1e-11;

/* Scale the basis so that T'I T has a unit diagonal, and the result does not depend on units. Gives
 * the number of its columns that are not zero then. */
static size_t normalise(size_t n, size_t count, const double *information, double *basis,
                        double *product)
{
    size_t informed = 0;
    fammm_gemm(false, false, n, count, n, 1.0, information, n, basis, n, 0.0, product, n);
    for (size_t j = 0; j < count; j++) {
        const double square = fammm_dot(n, basis + j * n, product + j * n);
        const double scale = square > 0.0 ? 1.0 / sqrt(square) : 0.0;
        for (size_t k = j * n; k < (j + 1) * n; k++) {
            basis[k] *= scale;
            product[k] *= scale;
        }
        informed += scale > 0.0;
    }
    return informed;
}

fammm_status fammm_spread_find(const fammm_space *space, const double *theta, bool on_face,
                               const double *information, fammm_arena *arena, fammm_spread *out,
                               fammm_error *err)
{
    const size_t n = space->cov->n_theta, square = n * n;
    *out = (fammm_spread){.n = n, .root = FAMMM_NEW(arena, double, square)};
    double *basis = FAMMM_NEW(arena, double, square), *reduced = FAMMM_NEW(arena, double, square);
    double *values = FAMMM_NEW(arena, double, n);
    if (arena->failed)
        return fammm_no_memory(err, "the parameters' covariance");
    FAMMM_TRY(fammm_space_tangent(space, theta, on_face, basis, &out->directions, err));
    const size_t m = out->directions;
    out->informed = normalise(n, m, information, basis, out->root);
    fammm_gemm(true, false, m, m, n, 1.0, basis, n, out->root, n, 0.0, reduced, m);
    FAMMM_TRY(fammm_eigen(m, reduced, true, values, err));
    for (size_t j = 0; j < m; j++)
        if (values[j] > SINGULAR)
            fammm_gemm(false, false, n, 1, m, 1.0 / sqrt(values[j]), basis, n, reduced + j * m, m,
                       0.0, out->root + n * out->rank++, n);
    return FAMMM_OK;
}

double fammm_spread_variance(const fammm_spread *spread, const double *gradient, double *direction)
{
    double variance = 0.0;
    if (direction)
        memset(direction, 0, spread->n * sizeof *direction);
    for (size_t r = 0; r < spread->rank; r++) {
        const double *column = spread->root + r * spread->n;
        const double along = fammm_dot(spread->n, column, gradient);
        variance += along * along;
        if (direction)
            fammm_axpy(spread->n, along, column, direction);
    }
    return variance;
}
