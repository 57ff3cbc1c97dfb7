#include "varcomp/box.h"

#include "core/error.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* At a unit diagonal, the least pivot or eigenvalue that counts as curvature. */
static constexpr double FLAT = 1e-13;

fammm_box fammm_box_start(size_t n, const double *lower, const double *upper, fammm_arena *arena)
{
    fammm_box box = {.n = n, .lower = lower, .upper = upper};
    double *values = FAMMM_NEW(arena, double, (3 * n + (1 + FAMMM_BOX_FACES) * n * n));
    bool *flags = FAMMM_NEW(arena, bool, (1 + FAMMM_BOX_FACES) * n);
    if (!values || !flags)
        return box;
    box.centre = values;
    box.slope = values + n;
    box.move = values + 2 * n;
    box.curvature = values + 3 * n;
    box.held = flags;
    for (size_t f = 0; f < FAMMM_BOX_FACES; f++) {
        box.inverse[f] = box.curvature + (f + 1) * n * n;
        box.face[f] = flags + (f + 1) * n;
    }
    return box;
}

void fammm_box_forget(fammm_box *box)
{
    box->faces_made = 0;
}

const double *fammm_box_inverse(fammm_box *box)
{
    const size_t n = box->n;
    for (size_t f = 0; f < box->faces_made && f < FAMMM_BOX_FACES; f++)
        if (memcmp(box->face[f], box->held, n * sizeof(bool)) == 0)
            return box->inverse[f];
    const size_t f = box->faces_made++ % FAMMM_BOX_FACES;
    double *inverse = box->inverse[f];
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            inverse[i + j * n] = box->held[i] || box->held[j] ? i == j : box->curvature[i + j * n];
    if (!fammm_cholesky(n, inverse, n)) {
        fammm_box_forget(box);
        return nullptr;
    }
    fammm_cholesky_invert(n, inverse, n);
    for (size_t i = 0; i < n; i++)
        if (box->held[i])
            inverse[i + i * n] = 0.0;
    memcpy(box->face[f], box->held, n * sizeof(bool));
    return inverse;
}

/* Go towards the best point of the current face. Gives the variable whose bound came first, or n.
 */
static size_t advance(fammm_box *box, const double *inverse, double *x)
{
    const size_t n = box->n;
    size_t blocker = n;
    double length = 1.0;
    for (size_t i = 0; i < n; i++) {
        double move = 0.0;
        for (size_t j = 0; j < n; j++)
            move += inverse[j + i * n] * box->slope[j];
        box->move[i] = move;
        const double room = (move < 0.0 ? box->lower[i] : box->upper[i]) - x[i];
        if (fabs(room) < length * fabs(move)) {
            length = room / move;
            blocker = i;
        }
    }
    for (size_t i = 0; i < n; i++) {
        x[i] += length * box->move[i];
        if (i == blocker || x[i] < box->lower[i] || x[i] > box->upper[i])
            x[i] = box->move[i] < 0.0 ? box->lower[i] : box->upper[i];
    }
    return blocker;
}

/* The held variable that would gain most by leaving its bound, or n. */
static size_t most_eager(const fammm_box *box, const double *x)
{
    size_t chosen = box->n;
    double best = 1e-24;
    for (size_t i = 0; i < box->n; i++) {
        const double slope = box->slope[i];
        if (!box->held[i] || !(slope > 0.0 ? x[i] < box->upper[i] : x[i] > box->lower[i]))
            continue;
        const double gain = slope * slope / box->curvature[i + i * box->n];
        if (gain > best) {
            best = gain;
            chosen = i;
        }
    }
    return chosen;
}

static void update_slope(fammm_box *box, const double *gradient, const double *x)
{
    for (size_t i = 0; i < box->n; i++) {
        double slope = gradient[i];
        for (size_t j = 0; j < box->n; j++)
            slope -= box->curvature[j + i * box->n] * (x[j] - box->centre[j]);
        box->slope[i] = slope;
    }
}

bool fammm_box_keeps_face(fammm_box *box, const double *gradient, const double *x)
{
    for (size_t i = 0; i < box->n; i++)
        if (x[i] < box->lower[i] || x[i] > box->upper[i])
            return false;
    update_slope(box, gradient, x);
    return most_eager(box, x) == box->n;
}

double fammm_box_solve(fammm_box *box, const double *gradient, double *x)
{
    const size_t n = box->n;
    for (size_t i = 0; i < n; i++) {
        x[i] = box->centre[i];
        box->slope[i] = gradient[i];
        box->held[i] = x[i] <= box->lower[i] || x[i] >= box->upper[i];
    }
    /* The limit only guards against cycling by rounding; every point on the way is feasible. */
    for (size_t change = 0; change < 8 * n + 16; change++) {
        const double *inverse = fammm_box_inverse(box);
        if (!inverse)
            return NAN;
        const size_t blocker = advance(box, inverse, x);
        update_slope(box, gradient, x);
        const size_t changed = blocker < n ? blocker : most_eager(box, x);
        if (changed == n)
            break;
        box->held[changed] = blocker < n;
    }
    double gain = 0.0;
    for (size_t i = 0; i < n; i++)
        gain += 0.5 * (gradient[i] + box->slope[i]) * (x[i] - box->centre[i]);
    return gain;
}

static void scale_to_unit_diagonal(size_t n, const double *matrix, const double *size, double *out)
{
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            out[i + j * n] = matrix[i + j * n] / size[i] / size[j];
}

fammm_status fammm_make_definite(size_t n, double *matrix, double *scratch, bool *was_definite,
                                 fammm_error *err)
{
    double *size = scratch, *values = scratch + n, *vectors = scratch + 2 * n;
    for (size_t i = 0; i < n; i++)
        size[i] = sqrt(fabs(matrix[i + i * n]));
    scale_to_unit_diagonal(n, matrix, size, vectors);
    *was_definite = fammm_cholesky(n, vectors, n);
    for (size_t i = 0; *was_definite && i < n; i++)
        *was_definite = vectors[i + i * n] * vectors[i + i * n] > FLAT;
    if (*was_definite)
        return FAMMM_OK;

    scale_to_unit_diagonal(n, matrix, size, vectors);
    FAMMM_TRY(fammm_eigen(n, vectors, true, values, err));
    const double least = 100.0 * FLAT * fmax(values[n - 1], -values[0]);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            vectors[i + j * n] *= size[i] * sqrt(fmax(fabs(values[j]), least));
    fammm_syrk(false, n, n, 1.0, vectors, n, 0.0, matrix, n);
    fammm_mirror(n, matrix, n);
    return FAMMM_OK;
}
