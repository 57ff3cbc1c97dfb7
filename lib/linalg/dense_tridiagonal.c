/* Symmetric tridiagonal matrices: reduction to one, and its eigenvalues. */
#include "linalg/dense.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/blas.h"

#include <limits.h>
#include <math.h>

static constexpr int PANEL = 32; /* workspace for each row, for the blocked reduction */
static constexpr int MAX_SWEEPS = 60;

fammm_status fammm_tridiagonalise(size_t n, double *a, double *diagonal, double *beside,
                                  fammm_error *err)
{
    if (n > INT_MAX / PANEL || !fammm_lower_is_finite(n, a, n))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "a matrix of order %zu is too large, or has entries that are not finite",
                          n);
    if (n == 0)
        return FAMMM_OK;
    double *work = fammm_alloc_aligned(n * (PANEL + 1), sizeof *work);
    if (!work)
        return fammm_no_memory(err, "a matrix's reduction");
    const int order = (int)n, length = order * PANEL;
    int info = 0;
    const bool locked = fammm_blas_enter();
    dsytrd_("L", &order, a, &order, diagonal, beside, work, work + n, &length, &info, 1);
    fammm_blas_leave(locked);
    fammm_free(work);
    return FAMMM_OK;
}

/* One implicit QR step with Wilkinson's shift on rows `low` to `high`: rotations chase a bulge down
 * the diagonal, and are applied to the row vector `first` too. */
static void chase(size_t low, size_t high, double *d, double *e, double *first)
{
    const double half = 0.5 * (d[high - 1] - d[high]), square = e[high - 1] * e[high - 1];
    const double shift = d[high] - square / (half + copysign(sqrt(half * half + square), half));
    double x = d[low] - shift, bulge = e[low];
    for (size_t k = low; k < high; k++) {
        const double length = sqrt(x * x + bulge * bulge);
        const double c = length > 0.0 ? x / length : 1.0, s = length > 0.0 ? bulge / length : 0.0;
        if (k > low)
            e[k - 1] = length;
        const double turn = s * (d[k + 1] - d[k]) + 2.0 * c * e[k];
        d[k] += s * turn;
        d[k + 1] -= s * turn;
        x = e[k] = c * turn - e[k];
        if (k + 1 < high) {
            bulge = s * e[k + 1];
            e[k + 1] *= c;
        }
        const double entry = first[k];
        first[k] = c * entry + s * first[k + 1];
        first[k + 1] = c * first[k + 1] - s * entry;
    }
}

/* LAPACK offers either no eigenvectors or all of them, which would cost O(n^3). */
void fammm_tridiagonal_eigen(size_t n, double *diagonal, double *beside, double *first)
{
    double size = 0.0;
    for (size_t i = 0; i < n; i++) {
        first[i] = i == 0;
        size = fmax(size, fabs(diagonal[i]) + (i ? fabs(beside[i - 1]) : 0.0));
    }
    for (size_t high = n; high-- > 1;)
        for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
            size_t low = high;
            while (low > 0 && fabs(beside[low - 1]) > 1e-12 * size)
                low--;
            if (low == high)
                break;
            chase(low, high, diagonal, beside, first);
        }
}
