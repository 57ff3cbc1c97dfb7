/* Over a step s the gradient falls by H s, for the true curvature H. The information I, averaged
 * over both ends, misses that by d. A BFGS update then makes today's I give I s + d, so only the
 * miss is carried over and I still follows the likelihood's changing scale. */
#include "fit/secant.h"

#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int MEMORY = 4;

fammm_secant fammm_secant_start(size_t n, fammm_arena *arena)
{
    return (fammm_secant){
        .n = n,
        .theta = FAMMM_NEW(arena, double, n),
        .gradient = FAMMM_NEW(arena, double, n),
        .information = FAMMM_NEW(arena, double, (n * n)),
        .steps = FAMMM_NEW(arena, double, (n * MEMORY)),
        .misses = FAMMM_NEW(arena, double, (n * MEMORY)),
        .scratch = FAMMM_NEW(arena, double, 2 * n),
    };
}

bool fammm_secant_forget(fammm_secant *secant)
{
    const bool knew = secant->count > 0;
    secant->count = 0;
    secant->has_last = false;
    return knew;
}

/* s'M s, leaving M s in `image`. */
static double curvature_along(size_t n, const double *matrix, const double *step, double *image)
{
    fammm_gemm(false, false, n, 1, n, 1.0, matrix, n, step, n, 0.0, image, n);
    return fammm_dot(n, step, image);
}

static void learn(fammm_secant *self, const double *theta, const double *gradient,
                  const double *information)
{
    const size_t n = self->n;
    if (self->count == MEMORY) {
        self->count--;
        memmove(self->steps, self->steps + n, self->count * n * sizeof *self->steps);
        memmove(self->misses, self->misses + n, self->count * n * sizeof *self->misses);
    }
    double *step = self->steps + self->count * n, *miss = self->misses + self->count * n;
    double *before = self->scratch, *after = self->scratch + n;
    for (size_t k = 0; k < n; k++)
        step[k] = theta[k] - self->theta[k];
    const double was = curvature_along(n, self->information, step, before);
    const double is = curvature_along(n, information, step, after);
    for (size_t k = 0; k < n; k++)
        miss[k] = self->gradient[k] - gradient[k] - 0.5 * (before[k] + after[k]);
    /* After a long step, neither it nor earlier ones say much about this place. */
    self->count = fabs(is - was) < 0.3 * is ? self->count + 1 : 0;
}

void fammm_secant_refine(fammm_secant *secant, const double *theta, const double *gradient,
                         double *information)
{
    const size_t n = secant->n;
    if (secant->has_last)
        learn(secant, theta, gradient, information);
    secant->has_last = true;
    memcpy(secant->theta, theta, n * sizeof *theta);
    memcpy(secant->gradient, gradient, n * sizeof *gradient);
    memcpy(secant->information, information, n * n * sizeof *information);

    double *image = secant->scratch, *wanted = secant->scratch + n;
    for (size_t i = 0; i < secant->count; i++) {
        const double *step = secant->steps + i * n;
        const double now = curvature_along(n, information, step, image);
        curvature_along(n, secant->information, step, wanted);
        fammm_axpy(n, 1.0, secant->misses + i * n, wanted);
        const double target = fammm_dot(n, step, wanted);
        if (!(now > 0.0))
            continue;
        /* Powell's damping keeps the matrix definite where the likelihood is not concave. */
        const double trust = target < 0.2 * now ? 0.8 * now / (now - target) : 1.0;
        for (size_t k = 0; k < n; k++)
            wanted[k] = trust * wanted[k] + (1.0 - trust) * image[k];
        const double reached = fmax(target, 0.2 * now);
        for (size_t l = 0; l < n; l++)
            for (size_t k = 0; k < n; k++)
                information[k + l * n] +=
                    wanted[k] * wanted[l] / reached - image[k] * image[l] / now;
    }
}
