#include "fit/glm.h"

#include "core/alloc.h"
#include "core/error.h"
#include "fit/family.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int MAX_STEPS = 200;
static constexpr int CHUNK = 256; /* rows weighted at a time */

typedef struct glm {
    const fammm_design *design;
    const fammm_ols *ols;
    double *fitted;
    double *gradient, *information, *step; /* for the orthonormal columns */
    double *move;                          /* X step */
    double *weighted;                      /* CHUNK by p + 1 */
} glm;

/* The log-likelihood, gradient and information at `fitted`. With `detached`, that point is not yet
 * of the form X beta, and the gradient is that of the quadratic model at beta = 0. */
static double expand(glm *self, bool detached)
{
    const fammm_design *design = self->design;
    const size_t n = design->n, p = design->p;
    double *root = self->weighted + CHUNK * p, value = 0.0, score[CHUNK];
    for (size_t first = 0; first < n; first += CHUNK) {
        const size_t count = n - first < CHUNK ? n - first : CHUNK;
        for (size_t r = 0, i = first; r < count; r++, i++) {
            const fammm_expansion at = fammm_outcome_expand(
                fammm_family_outcome(design, i), self->fitted[i] + fammm_design_offset(design, i));
            value += at.value;
            root[r] = sqrt(at.weight);
            score[r] = at.score + (detached ? at.weight * self->fitted[i] : 0.0);
        }
        for (size_t j = 0; j < p; j++) {
            const double *x = self->ols->columns + first + j * n;
            self->gradient[j] = (first ? self->gradient[j] : 0.0) + fammm_dot(count, x, score);
            for (size_t r = 0; r < count; r++)
                self->weighted[r + j * CHUNK] = root[r] * x[r];
        }
        fammm_syrk(true, p, count, 1.0, self->weighted, CHUNK, first ? 1.0 : 0.0, self->information,
                   p);
    }
    return value;
}

/* The Newton step and its largest move of a row; NaN, with the last step kept, if there is none. */
static double propose(glm *self)
{
    const size_t n = self->design->n, p = self->design->p;
    if (!fammm_cholesky(p, self->information, p))
        return NAN;
    memcpy(self->step, self->gradient, p * sizeof *self->step);
    fammm_cholesky_solve(p, 1, self->information, p, self->step, p);
    fammm_gemm(false, false, n, 1, p, 1.0, self->ols->columns, n, self->step, p, 0.0, self->move,
               n);
    double largest = 0.0;
    for (size_t i = 0; i < n; i++)
        if (fabs(self->move[i]) > largest)
            largest = fabs(self->move[i]);
    return largest;
}

/* How far coefficient j's part of the last step moves some row. */
static double influence(const glm *self, size_t j)
{
    double largest = 0.0;
    for (size_t i = 0; i < self->design->n; i++)
        largest = fmax(largest, fabs(self->design->x[i + j * self->design->n]));
    double step = 0.0;
    for (size_t k = 0; k < self->design->p; k++)
        step += self->ols->back[j + k * self->design->p] * self->step[k];
    return largest * fabs(step);
}

static fammm_status report_separation(const glm *self, fammm_error *err)
{
    const fammm_design *design = self->design;
    double largest = 0.0;
    for (size_t j = 0; j < design->p; j++)
        largest = fmax(largest, influence(self, j));
    fammm_error_set(err,
                    "separation: the fixed effects predict %s perfectly, so there is no finite "
                    "estimate (drop the covariate, or merge its levels) of",
                    design->family == FAMMM_POISSON ? "some zero counts"
                                                    : "some cases or controls");
    const char *comma = "";
    for (size_t j = 0; design->names && j < design->p; j++)
        if (influence(self, j) >= 0.02 * largest) {
            fammm_error_append(err, "%s %s", comma, design->names[j]);
            comma = ",";
        }
    return FAMMM_ERR_NUMERICAL;
}

/* The first step is from each row's own empirical logit or logarithm. */
static fammm_status start(glm *self, fammm_error *err)
{
    const fammm_design *design = self->design;
    for (size_t i = 0; i < design->n; i++) {
        const fammm_outcome o = fammm_family_outcome(design, i);
        self->fitted[i] = log((o.count + 0.5) / (o.is_poisson ? o.size : o.size - o.count + 0.5)) -
                          fammm_design_offset(design, i);
    }
    expand(self, true);
    if (!isfinite(propose(self)))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the counts or the offset are too large to fit");
    memcpy(self->fitted, self->move, design->n * sizeof *self->fitted);
    return FAMMM_OK;
}

/* At a true maximum the steps vanish with the gain. Under separation the gain vanishes while each
 * step still moves the separated rows by about 1. */
static fammm_status climb(glm *self, fammm_error *err)
{
    const size_t n = self->design->n, p = self->design->p;
    double value = expand(self, false);
    for (int iteration = 0; iteration < MAX_STEPS && isfinite(value); iteration++) {
        const double largest = propose(self);
        if (largest < 1e-3)
            return FAMMM_OK;
        if (isnan(largest) || (largest > 0.2 && fammm_dot(p, self->gradient, self->step) < 1e-7))
            return report_separation(self, err);
        fammm_axpy(n, 1.0, self->move, self->fitted);
        double next = expand(self, false);
        for (int halvings = 1; !(next >= value - 1e-12 * fabs(value)) && halvings < 60;
             halvings++) {
            fammm_axpy(n, -ldexp(1.0, -halvings), self->move, self->fitted);
            next = expand(self, false);
        }
        value = next;
    }
    return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                      "the fixed effects cannot be fitted; an offset must be on the %s scale",
                      self->design->family == FAMMM_POISSON ? "log" : "logit");
}

fammm_status fammm_glm_fit(const fammm_design *design, const fammm_ols *ols, double *fitted,
                           fammm_error *err)
{
    const size_t p = design->p;
    if (p == 0) {
        memset(fitted, 0, design->n * sizeof *fitted);
        return FAMMM_OK;
    }
    fammm_arena arena = {};
    glm self = {.design = design,
                .ols = ols,
                .fitted = fitted,
                .gradient = FAMMM_NEW(&arena, double, p),
                .information = FAMMM_NEW(&arena, double, (p * p)),
                .step = FAMMM_NEW(&arena, double, p),
                .move = FAMMM_NEW(&arena, double, design->n),
                .weighted = FAMMM_NEW(&arena, double, (CHUNK * (p + 1)))};
    fammm_status status = arena.failed ? fammm_no_memory(err, "a starting fit") : start(&self, err);
    if (status == FAMMM_OK)
        status = climb(&self, err);
    fammm_arena_release(&arena);
    return status;
}
