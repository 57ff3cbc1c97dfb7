/* Finding the fixed effects that earlier ones already span.
 *
 * As in R, a column is aliased when less than 1e-7 of its length is left after projecting out the
 * columns kept before it. The Cholesky factor of X'X gives that remainder cheaply, but loses half
 * the digits. So a column with a small remainder is replaced by its actual residual, which spans
 * the same space, and is tried again. O(n p^2), nearly all in one product. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/memory.h"
#include "linalg/dense_thin.h"
#include "model/design.h"

#include <math.h>
#include <string.h>

static constexpr double ALIASED = 1e-14; /* of the squared length at the start */
static constexpr double TRUSTED = 1e-4;  /* of the squared length now */

static constexpr int MAX_PROJECTIONS = 8;
static constexpr int MAX_NAMED = 20;

typedef struct basis {
    size_t n, p, rank;
    double *w;    /* the columns, scaled */
    double *gram; /* the lower triangle of W'W */
    double *l;    /* its factor, over the kept columns */
    double *row;
    size_t *kept;
} basis;

static void scale_columns(const fammm_design *design, double *w)
{
    for (size_t j = 0; j < design->p; j++) {
        const double *x = design->x + j * design->n;
        double largest = 0.0;
        for (size_t i = 0; i < design->n; i++)
            largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
        for (size_t i = 0; largest > 0 && i < design->n; i++)
            w[i + j * design->n] = x[i] / largest;
    }
}

/* Take the kept columns out of column j, given its row of the factor. */
static void project(basis *b, size_t j)
{
    double *column = b->w + j * b->n;
    fammm_solve_lower(true, b->rank, 1, b->l, b->p, b->row, b->p);
    for (size_t k = 0; k < b->rank; k++)
        fammm_axpy(b->n, -b->row[k], b->w + b->kept[k] * b->n, column);
    for (size_t k = 0; k < b->p; k++)
        b->gram[k < j ? j + k * b->p : k + j * b->p] = fammm_dot(b->n, b->w + k * b->n, column);
}

static bool try_column(basis *b, size_t j)
{
    const double *length = &b->gram[j + j * b->p], least = ALIASED * *length;
    for (int round = 0; round < MAX_PROJECTIONS && least < *length; round++) {
        for (size_t k = 0; k < b->rank; k++)
            b->row[k] = b->gram[j + b->kept[k] * b->p];
        fammm_solve_lower(false, b->rank, 1, b->l, b->p, b->row, b->p);
        const double left = *length - fammm_dot(b->rank, b->row, b->row);
        if (left > TRUSTED * *length) {
            if (left <= least)
                return false;
            for (size_t k = 0; k < b->rank; k++)
                b->l[b->rank + k * b->p] = b->row[k];
            b->l[b->rank + b->rank * b->p] = sqrt(left);
            b->kept[b->rank++] = j;
            return true;
        }
        project(b, j);
    }
    return false;
}

static fammm_status note_dropped(fammm_design *design, size_t j, size_t count, fammm_error *err)
{
    if (count > MAX_NAMED)
        return FAMMM_OK;
    return fammm_notes_add(&design->notes, err,
                           "the fixed effect %s was dropped: it is aliased with earlier ones",
                           design->names[j]);
}

static void keep_columns(fammm_design *design, const basis *b)
{
    for (size_t j = 0, k = 0; j < b->p; j++) {
        if (k == b->rank || b->kept[k] != j) {
            fammm_free(design->names[j]);
            continue;
        }
        design->names[k] = design->names[j];
        if (k != j)
            memcpy(design->x + k * b->n, design->x + j * b->n, b->n * sizeof *design->x);
        k++;
    }
    design->p = b->rank;
}

static fammm_status drop(fammm_design *design, basis *b, fammm_arena *arena, fammm_error *err)
{
    scale_columns(design, b->w);
    const fammm_thin w = fammm_thin_start(b->n, b->p, b->w, arena);
    if (arena->failed)
        return fammm_no_memory(err, "checking the fixed effects' rank");
    fammm_thin_gram(&w, b->gram);
    for (size_t j = 0; j < b->p; j++)
        if (!try_column(b, j))
            FAMMM_TRY(note_dropped(design, j, j + 1 - b->rank, err));
    if (b->p - b->rank > MAX_NAMED)
        FAMMM_TRY(fammm_notes_add(&design->notes, err,
                                  "%zu more aliased fixed effects were dropped",
                                  b->p - b->rank - MAX_NAMED));
    keep_columns(design, b);
    return FAMMM_OK;
}

fammm_status fammm_design_drop_aliased(fammm_design *design, fammm_error *err)
{
    fammm_arena arena = {};
    basis b = {.n = design->n, .p = design->p};
    FAMMM_TRY(fammm_memory_require((double)(b.n + 2 * b.p) * (double)b.p * sizeof(double), 1, err,
                                   "checking the rank of %zu fixed effects", b.p));
    b.w = FAMMM_NEW(&arena, double, (b.p * b.n));
    b.gram = FAMMM_NEW(&arena, double, (b.p * b.p));
    b.l = FAMMM_NEW(&arena, double, (b.p * b.p));
    b.row = FAMMM_NEW(&arena, double, b.p);
    b.kept = FAMMM_NEW(&arena, size_t, b.p);
    const fammm_status status = arena.failed
                                    ? fammm_no_memory(err, "checking the fixed effects' rank")
                                    : drop(design, &b, &arena, err);
    fammm_arena_release(&arena);
    return status;
}
