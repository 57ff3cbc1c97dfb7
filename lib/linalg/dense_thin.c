#include "linalg/dense_thin.h"

#include <string.h>

/* With fewer, finding the zeros costs as much as multiplying them. */
static constexpr int LEAST_COLUMNS = 32;
static constexpr int BLAS_GAIN = 32; /* products in the time of one that follows an index */

fammm_thin fammm_thin_start(size_t n, size_t p, const double *x, fammm_arena *arena)
{
    fammm_thin thin = {.n = n, .p = p, .x = x};
    if (p < LEAST_COLUMNS)
        return thin;
    const size_t most = n * p / BLAS_GAIN;
    size_t count = 0;
    for (size_t k = 0; k < n * p && count <= most; k++)
        count += x[k] != 0.0;
    if (count > most)
        return thin;
    thin.end = FAMMM_NEW(arena, size_t, p);
    thin.row = FAMMM_NEW(arena, size_t, count);
    thin.value = FAMMM_NEW(arena, double, count);
    for (size_t j = 0, used = 0; !arena->failed && j < p; thin.end[j++] = used)
        for (size_t i = 0; i < n; i++)
            if (x[i + j * n] != 0.0) {
                thin.row[used] = i;
                thin.value[used++] = x[i + j * n];
            }
    return thin;
}

void fammm_thin_gram(const fammm_thin *thin, double *c)
{
    const size_t n = thin->n, p = thin->p;
    if (!thin->row) {
        fammm_syrk(true, p, n, 1.0, thin->x, n, 0.0, c, p);
        return;
    }
    for (size_t j = 0; j < p; j++)
        for (size_t k = j, at = j ? thin->end[j - 1] : 0; k < p; k++) {
            double sum = 0.0;
            for (; at < thin->end[k]; at++)
                sum += thin->value[at] * thin->x[thin->row[at] + j * n];
            c[k + j * p] = sum;
        }
}

void fammm_thin_times_upper(const fammm_thin *thin, const double *u, double *c)
{
    const size_t n = thin->n, p = thin->p;
    if (!thin->row) {
        fammm_times_upper(n, p, thin->x, u, c);
        return;
    }
    memset(c, 0, n * p * sizeof *c);
    for (size_t j = 0; j < p; j++)
        for (size_t k = 0, at = 0; k <= j; k++)
            for (; at < thin->end[k]; at++)
                c[thin->row[at] + j * n] += thin->value[at] * u[k + j * p];
}
