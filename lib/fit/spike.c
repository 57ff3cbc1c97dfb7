#include "fit/spike.h"

#include "core/error.h"
#include "linalg/dense.h"

static const double LEAST_SHARE = 1e-3;

/* `ones` has room for its product too. */
static fammm_status measure(const fammm_cov *cov, const fammm_kernel *kernels, double *ones,
                            bool *out, fammm_error *err)
{
    double trace = 0.0, residual = 0.0, sum = 0.0;
    for (size_t i = 0; i < cov->n; i++) {
        trace += fammm_cov_variance(cov, kernels, i);
        residual += fammm_kernel_entry(&cov->terms[cov->residual], &kernels[cov->residual], i, i);
        ones[i] = 1.0;
    }
    if (residual > 100.0 * LEAST_SHARE * trace) /* more than an indefinite matrix takes away */
        return FAMMM_OK;
    for (size_t t = 0; t < cov->n_terms; t++) {
        FAMMM_TRY(fammm_kernel_multiply(&cov->terms[t], &kernels[t], cov->n, 1, ones, ones + cov->n,
                                        err));
        sum += fammm_dot(cov->n, ones, ones + cov->n);
    }
    *out = sum < LEAST_SHARE * trace;
    return FAMMM_OK;
}

fammm_status fammm_is_spike(const fammm_fit *fit, const double *theta, bool *out, fammm_error *err)
{
    const fammm_cov *cov = fit->cov;
    bool has_matrix = false;
    for (size_t t = 0; t < cov->n_terms; t++)
        has_matrix |= cov->terms[t].matrix != NULL;
    *out = false;
    if (!has_matrix || fit->options.method != FAMMM_METHOD_ML)
        return FAMMM_OK;
    fammm_kernel *kernels = fammm_kernels_new(cov, cov->n_terms);
    double *ones = fammm_alloc_aligned(2 * cov->n, sizeof *ones);
    fammm_status status = kernels && ones ? FAMMM_OK : fammm_no_memory(err, "a fit");
    if (status == FAMMM_OK) {
        fammm_cov_kernels(cov, theta, kernels);
        status = measure(cov, kernels, ones, out, err);
    }
    fammm_free(kernels);
    fammm_free(ones);
    return status;
}
