#include "sim/root.h"

#include "core/buckets.h"
#include "core/error.h"
#include "core/memory.h"
#include "linalg/dense.h"

#include <math.h>

/* A matrix file's rounding can leave eigenvalues this far below zero, beside a greatest of 1. */
static constexpr double ROUNDING = 1e-5;

static size_t block_order(const fammm_root *root, size_t b)
{
    return (size_t)(root->start[b + 1] - root->start[b]);
}

static void fill_block(size_t m, const int32_t *member, fammm_block_entry_fn *entry,
                       const void *context, double *a)
{
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < m; i++)
            a[i + j * m] = i < j ? 0.0 : entry((size_t)member[i], (size_t)member[j], context);
}

/* For a singular block: the eigenvectors, times the roots of their values. */
static fammm_status root_by_eigen(size_t m, double *a, double *values, const char *what,
                                  fammm_error *err)
{
    FAMMM_TRY(fammm_eigen(m, a, true, values, err));
    if (values[0] < -ROUNDING * values[m - 1])
        return fammm_fail(err, FAMMM_ERR_NOT_POSITIVE_DEFINITE,
                          "no trait can be drawn: %s has the negative eigenvalue %g", what,
                          values[0]);
    for (size_t j = 0; j < m; j++) {
        const double length = values[j] > 1e-14 * values[m - 1] ? sqrt(values[j]) : 0.0;
        for (size_t i = 0; i < m; i++)
            a[i + j * m] *= length;
    }
    return FAMMM_OK;
}

fammm_status fammm_root_build(size_t n, const int32_t *label, size_t n_blocks,
                              fammm_block_entry_fn *entry, const void *context, const char *what,
                              fammm_arena *arena, fammm_root *out, fammm_error *err)
{
    *out = (fammm_root){n_blocks, FAMMM_NEW(arena, int32_t, n_blocks + 1),
                        FAMMM_NEW(arena, int32_t, n), nullptr};
    double *work = FAMMM_NEW(arena, double, n);
    if (arena->failed)
        return fammm_no_memory(err, "drawing a trait");
    fammm_sort_by_key(n, label, n_blocks, out->start, out->member);
    size_t entries = 0;
    for (size_t b = 0; b < n_blocks; b++)
        entries += block_order(out, b) * block_order(out, b);
    FAMMM_TRY(fammm_memory_require(8.0 * (double)entries, 1, err, "drawing from %s", what));
    double *a = out->factor = FAMMM_NEW(arena, double, entries);
    if (!a)
        return fammm_no_memory(err, "drawing a trait");
    for (size_t b = 0; b < n_blocks; b++) {
        const size_t m = block_order(out, b);
        fammm_log_product unused = FAMMM_EMPTY_PRODUCT;
        fill_block(m, out->member + out->start[b], entry, context, a);
        if (m > 0 && !fammm_cholesky_regular(m, a, work, &unused)) {
            fill_block(m, out->member + out->start[b], entry, context, a);
            FAMMM_TRY(root_by_eigen(m, a, work, what, err));
        }
        a += m * m;
    }
    return FAMMM_OK;
}

void fammm_root_add_draw(const fammm_root *root, fammm_random *random, double *x)
{
    const double *column = root->factor;
    for (size_t b = 0; b < root->n_blocks; b++) {
        const size_t m = block_order(root, b);
        const int32_t *member = root->member + root->start[b];
        for (size_t j = 0; j < m; j++, column += m) {
            const double z = fammm_random_normal(random);
            for (size_t i = 0; i < m; i++)
                x[member[i]] += z * column[i];
        }
    }
}
