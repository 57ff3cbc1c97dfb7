#include "fit/anderson.h"

#include "core/simd.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int DEPTH = FAMMM_ANDERSON_DEPTH;

fammm_anderson fammm_anderson_start(size_t n, fammm_arena *arena)
{
    return (fammm_anderson){.n = n,
                            .image = FAMMM_NEW(arena, double, n),
                            .residual = FAMMM_NEW(arena, double, n),
                            .image_change = FAMMM_NEW(arena, float, (DEPTH * n)),
                            .residual_change = FAMMM_NEW(arena, float, (DEPTH * n))};
}

void fammm_anderson_restart(fammm_anderson *anderson)
{
    anderson->seen = 0;
    anderson->share = 0.0;
}

FAMMM_VECTORISED static void remember(fammm_anderson *self, size_t slot, const double *image,
                                      const double *x)
{
    float *image_change = self->image_change + slot * self->n;
    float *residual_change = self->residual_change + slot * self->n;
#pragma omp simd
    for (size_t i = 0; i < self->n; i++) {
        image_change[i] = (float)(image[i] - self->image[i]);
        residual_change[i] = (float)(image[i] - x[i] - self->residual[i]);
        self->image[i] = image[i];
        self->residual[i] = image[i] - x[i];
    }
}

/* Update the Gram matrix for the newest change, and give change k's product with the residual. */
FAMMM_VECTORISED static double project(fammm_anderson *self, size_t newest, size_t k)
{
    const float *a = self->residual_change + k * self->n;
    const float *b = self->residual_change + newest * self->n;
    double product = 0.0, projection = 0.0;
#pragma omp simd reduction(+ : product, projection)
    for (size_t i = 0; i < self->n; i++) {
        product += (double)a[i] * b[i];
        projection += a[i] * self->residual[i];
    }
    self->gram[k + newest * DEPTH] = self->gram[newest + k * DEPTH] = product;
    return projection;
}

FAMMM_VECTORISED static void subtract(size_t n, double factor, const float *change, double *x)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        x[i] -= factor * change[i];
}

void fammm_anderson_step(fammm_anderson *anderson, const double *image, double *x)
{
    const size_t n = anderson->n, newest = (anderson->seen + DEPTH - 1) % DEPTH;
    const size_t count = anderson->seen < DEPTH ? anderson->seen : DEPTH;
    double mix[DEPTH], factor[DEPTH * DEPTH];
    remember(anderson, newest, image, x);
    anderson->seen++;
    anderson->share = anderson->share > 0.0 ? anderson->share : 1.0;
    memcpy(x, image, n * sizeof *x);

    for (size_t k = 0; k < count; k++)
        mix[k] = project(anderson, newest, k);
    memcpy(factor, anderson->gram, sizeof factor);
    for (size_t k = 0; k < count; k++)
        factor[k + k * DEPTH] *= 1.0 + 1e-7;
    if (!fammm_cholesky(count, factor, DEPTH))
        return;
    fammm_cholesky_solve(count, 1, factor, DEPTH, mix, DEPTH);
    for (size_t k = 0; k < count; k++)
        subtract(n, mix[k], anderson->image_change + k * n, x);
}

void fammm_anderson_relax(fammm_anderson *anderson, const double *image, double *x)
{
    remember(anderson, 0, image, x);
    const double overlap = project(anderson, 0, 0);
    const double aitken = anderson->share * (1.0 - overlap / anderson->gram[0]);
    anderson->share = aitken > 0.0 ? fmin(fmax(aitken, 0.1), 1.0) : 1.0;
    anderson->seen = 0;
    fammm_axpy(anderson->n, anderson->share, anderson->residual, x);
}
