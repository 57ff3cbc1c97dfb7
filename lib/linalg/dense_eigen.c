/* The symmetric eigenproblem. */
#include "linalg/dense.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/blas.h"

#include <limits.h>
#include <string.h>

static constexpr int STACK_ORDER = 8;
/* From here on, dsyevd's workspace of 2 n^2 overflows a 32-bit length. */
static constexpr int HUGE_ORDER = 32000;
/* Workspace for each row, enough for the blocked reduction. */
static constexpr int PANEL = 80;
static constexpr int NO_MEMORY = INT_MIN;

/* Each returns LAPACK's `info`, or NO_MEMORY. */

static int by_rotations(int n, double *a, const char *job, double *values)
{
    double work[3 * STACK_ORDER];
    const int length = 3 * STACK_ORDER;
    int info = 0;
    dsyev_(job, "L", &n, a, &n, values, work, &length, &info, 1, 1);
    return info;
}

static int by_division(int n, double *a, const char *job, double *values)
{
    const int length = PANEL * n + (*job == 'V' ? 2 * n * n : 0), integer_length = 3 + 5 * n;
    double *work = fammm_alloc_aligned(length, sizeof *work);
    int *integers = fammm_alloc(integer_length, sizeof *integers);
    int info = NO_MEMORY;
    if (work && integers)
        dsyevd_(job, "L", &n, a, &n, values, work, &length, integers, &integer_length, &info, 1, 1);
    fammm_free(work);
    fammm_free(integers);
    return info;
}

static int by_representations(int n, double *a, double *values)
{
    const int length = PANEL * n, integer_length = 10 * n, unused = 0;
    const size_t entries = (size_t)n * (size_t)n;
    const double zero = 0.0;
    double *vectors = fammm_alloc_aligned(entries + length, sizeof *vectors);
    int *integers = fammm_alloc(12 * (size_t)n, sizeof *integers);
    int info = NO_MEMORY, found = 0;
    if (vectors && integers) {
        dsyevr_("V", "A", "L", &n, a, &n, &zero, &zero, &unused, &unused, &zero, &found, values,
                vectors, &n, integers + integer_length, vectors + entries, &length, integers,
                &integer_length, &info, 1, 1, 1);
        memcpy(a, vectors, entries * sizeof *a);
    }
    fammm_free(vectors);
    fammm_free(integers);
    return info;
}

fammm_status fammm_eigen(size_t n, double *a, bool vectors, double *values, fammm_error *err)
{
    if (n > INT_MAX / PANEL)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a matrix of order %zu is too large for LAPACK", n);
    if (!fammm_lower_is_finite(n, a, n))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "a matrix of order %zu has entries that are not finite", n);
    if (n == 1) {
        values[0] = a[0];
        a[0] = 1.0;
    }
    if (n <= 1)
        return FAMMM_OK;

    const char *job = vectors ? "V" : "N";
    const bool locked = fammm_blas_enter();
    const int info = n <= STACK_ORDER             ? by_rotations((int)n, a, job, values)
                     : n < HUGE_ORDER || !vectors ? by_division((int)n, a, job, values)
                                                  : by_representations((int)n, a, values);
    fammm_blas_leave(locked);
    if (info == NO_MEMORY)
        return fammm_fail(err, FAMMM_ERR_NO_MEMORY,
                          "no memory for the eigenvalues of a matrix of order %zu", n);
    if (info != 0)
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the eigenvalues of a matrix of order %zu did not converge", n);
    return FAMMM_OK;
}
