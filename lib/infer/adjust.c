/* With U = V^-1 X C and A the derivative of V along one direction, that of C is D = U'A U. Kenward
 * and Roger's covariance is C + 2 sum (U'A V^-1 A U - D C^-1 D). Their term in the second
 * derivatives of V is left out: it is zero where V is linear, and otherwise depends on the
 * parameters chosen. */
#include "infer/adjust.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "varcomp/likelihood.h"
#include "varcomp/spread.h"

#include <string.h>

typedef struct workspace {
    const fammm_fit *fit;
    fammm_likelihood *likelihood;
    fammm_kernel *kernel;
    size_t size, p;
    double *u, *applied, *scratch; /* size by p */
    double *mixed;                 /* p by p */
} workspace;

/* Satterthwaite's method holds a parameter on a bound there, and uses the observed information
 * unless that is not positive definite. */
static fammm_status find_spread(workspace *self, fammm_df df, fammm_arena *arena,
                                fammm_spread *spread, fammm_error *err)
{
    const fammm_fit *fit = self->fit;
    const size_t n = fit->cov->n_theta;
    const bool on_face = df == FAMMM_DF_SATTERTHWAITE;
    double *gradient = FAMMM_NEW(arena, double, n),
           *information = FAMMM_NEW(arena, double, (n * n));
    if (arena->failed)
        return fammm_no_memory(err, "the degrees of freedom");
    for (bool observed = on_face;; observed = false) {
        FAMMM_TRY(fammm_likelihood_slope(
            self->likelihood, observed ? FAMMM_INFORMATION_OBSERVED : FAMMM_INFORMATION_EXPECTED,
            gradient, information, err));
        FAMMM_TRY(
            fammm_spread_find(fit->space, fit->theta, on_face, information, arena, spread, err));
        if (!observed || spread->rank == spread->directions)
            return FAMMM_OK;
    }
}

/* applied = A U, with one product for each term that the direction moves. */
static fammm_status apply_direction(workspace *self, const double *direction, fammm_error *err)
{
    const fammm_cov *cov = self->fit->cov;
    fammm_kernel *sum = &self->kernel[0], *part = &self->kernel[1];
    memset(self->applied, 0, self->size * self->p * sizeof *self->applied);
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        for (size_t k = term->first; k < term->first + term->count; k++) {
            fammm_cov_derivative(cov, self->fit->theta, k, FAMMM_NONE, part);
            fammm_kernel_combine(cov, k > term->first ? sum : nullptr, direction[k], part, sum);
        }
        FAMMM_TRY(fammm_solver_apply(self->likelihood->solver, sum, self->p, self->u, self->scratch,
                                     err));
        fammm_axpy(self->size * self->p, 1.0, self->scratch, self->applied);
    }
    return FAMMM_OK;
}

static fammm_status inflate(workspace *self, const double *slope, double *covariance,
                            fammm_error *err)
{
    const size_t size = self->size, p = self->p;
    const fammm_likelihood *likelihood = self->likelihood;
    FAMMM_TRY(fammm_solver_solve(likelihood->solver, p, self->applied, self->scratch, err));
    fammm_gemm(true, false, p, p, size, 2.0, self->applied, size, self->scratch, size, 1.0,
               covariance, p);
    /* C^-1 D = (V^-1 X)'A U */
    fammm_gemm(true, false, p, p, size, 1.0, likelihood->solved, size, self->applied, size, 0.0,
               self->mixed, p);
    fammm_gemm(false, false, p, p, p, -2.0, slope, p, self->mixed, p, 1.0, covariance, p);
    return FAMMM_OK;
}

static fammm_status differentiate(workspace *self, fammm_df df, fammm_arena *arena,
                                  fammm_adjustment *out, fammm_error *err)
{
    const size_t size = self->size, p = self->p, square = p * p, tall = size * p;
    fammm_spread spread;
    FAMMM_TRY(find_spread(self, df, arena, &spread, err));
    double *covariance = FAMMM_NEW(arena, double, square);
    *out = (fammm_adjustment){spread.rank, FAMMM_NEW(arena, double, (spread.rank * square)),
                              covariance};
    self->u = FAMMM_NEW(arena, double, tall);
    self->applied = FAMMM_NEW(arena, double, tall);
    self->scratch = FAMMM_NEW(arena, double, tall);
    self->mixed = FAMMM_NEW(arena, double, square);
    if (arena->failed)
        return fammm_no_memory(err, "the degrees of freedom");
    memcpy(covariance, self->fit->beta_cov, square * sizeof *covariance);
    fammm_gemm(false, false, size, p, p, 1.0, self->likelihood->solved, size, covariance, p, 0.0,
               self->u, size);
    for (size_t r = 0; r < spread.rank; r++) {
        double *slope = out->slopes + r * square;
        FAMMM_TRY(apply_direction(self, spread.root + r * spread.n, err));
        fammm_gemm(true, false, p, p, size, 1.0, self->u, size, self->applied, size, 0.0, slope, p);
        if (df == FAMMM_DF_KENWARD_ROGER)
            FAMMM_TRY(inflate(self, slope, covariance, err));
    }
    return FAMMM_OK;
}

static fammm_status check_method(const fammm_fit *fit, fammm_df df, fammm_error *err)
{
    if (df != FAMMM_DF_SATTERTHWAITE && df != FAMMM_DF_KENWARD_ROGER)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%d is no method for degrees of freedom", df);
    if (fit->design->family != FAMMM_GAUSSIAN)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "Satterthwaite's and Kenward and Roger's tests need a Gaussian trait");
    if (df == FAMMM_DF_KENWARD_ROGER && fit->options.method != FAMMM_METHOD_REML)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "Kenward and Roger's test needs a REML fit; Satterthwaite's serves ML");
    return FAMMM_OK;
}

fammm_status fammm_adjustment_find(const fammm_fit *fit, fammm_df df, fammm_arena *arena,
                                   fammm_adjustment *out, fammm_error *err)
{
    *out = (fammm_adjustment){.covariance = fit->beta_cov};
    if (df == FAMMM_DF_NONE)
        return FAMMM_OK;
    FAMMM_TRY(check_method(fit, df, err));
    workspace self = {.fit = fit, .size = fit->plan->size, .p = fit->design->p};
    FAMMM_TRY(fammm_fit_likelihood(fit, &self.likelihood, err));
    self.kernel = fammm_kernels_new(fit->cov, 2);
    const fammm_status status = self.kernel ? differentiate(&self, df, arena, out, err)
                                            : fammm_no_memory(err, "the degrees of freedom");
    fammm_free(self.kernel);
    fammm_likelihood_free(self.likelihood);
    return status;
}
