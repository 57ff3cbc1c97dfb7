#include "fit/spike.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "varcomp/ols.h"

/* Of V's trace. The second is more than an indefinite matrix takes away. */
static constexpr double LEAST_SHARE = 1e-3;
static constexpr double LOW_SHARE = 0.1;
/* With no more rows, one variant can take the residual variance from anywhere to 0. */
static constexpr size_t FEW_ROWS = 500;

/* `ones` has room for its product too. */
static fammm_status measure(const fammm_cov *cov, const fammm_kernel *kernels, double *ones,
                            double *share, fammm_error *err)
{
    double trace = 0.0, residual = 0.0, sum = 0.0;
    for (size_t i = 0; i < cov->n; i++) {
        trace += fammm_cov_variance(cov, kernels, i);
        residual += fammm_kernel_entry(&cov->terms[cov->residual], &kernels[cov->residual], i, i);
        ones[i] = 1.0;
    }
    if (residual > LOW_SHARE * trace)
        return FAMMM_OK;
    for (size_t t = 0; t < cov->n_terms; t++) {
        FAMMM_TRY(fammm_kernel_multiply(&cov->terms[t], &kernels[t], cov->n, 1, ones, ones + cov->n,
                                        err));
        sum += fammm_dot(cov->n, ones, ones + cov->n);
    }
    *share = sum / trace;
    return FAMMM_OK;
}

/* 1'V 1 over V's trace, or 1 where it cannot be low. */
static fammm_status find_share(const fammm_cov *cov, const double *theta, double *share,
                               fammm_error *err)
{
    bool has_matrix = false;
    for (size_t t = 0; t < cov->n_terms; t++)
        has_matrix |= cov->terms[t].matrix != nullptr;
    *share = 1.0;
    if (!has_matrix)
        return FAMMM_OK;
    fammm_kernel *kernels = fammm_kernels_new(cov, cov->n_terms);
    double *ones = fammm_alloc_aligned(2 * cov->n, sizeof *ones);
    fammm_status status = kernels && ones ? FAMMM_OK : fammm_no_memory(err, "a fit");
    if (status == FAMMM_OK) {
        fammm_cov_kernels(cov, theta, kernels);
        status = measure(cov, kernels, ones, share, err);
    }
    fammm_free(kernels);
    fammm_free(ones);
    return status;
}

fammm_status fammm_is_singular_along_intercept(const fammm_cov *cov, const double *theta, bool *out,
                                               fammm_error *err)
{
    double share;
    FAMMM_TRY(find_share(cov, theta, &share, err));
    *out = share < LEAST_SHARE;
    return FAMMM_OK;
}

fammm_status fammm_is_spike(const fammm_fit *fit, const double *theta, bool *out, fammm_error *err)
{
    *out = false;
    if (fit->options.method != FAMMM_METHOD_ML)
        return FAMMM_OK;
    return fammm_is_singular_along_intercept(fit->cov, theta, out, err);
}

static bool is_dense_intercept(const fammm_term *term, size_t n)
{
    bool is = term->matrix && fammm_matrix_dense(term->matrix) && term->q == 1 && !term->time;
    for (size_t i = 1; is && i < n; i++)
        is = term->z[i] == term->z[0];
    return is;
}

/* The constant that gives a centred matrix an ordinary variance along the intercept, or else 0. */
static fammm_status find_shift(const fammm_term *term, size_t n, double *shift, fammm_error *err)
{
    const double *k = fammm_matrix_dense(term->matrix);
    const size_t order = term->n_levels;
    int32_t *tally = fammm_alloc(order, sizeof *tally);
    if (!tally)
        return fammm_no_memory(err, "a fit");
    const double used = (double)fammm_term_tally(term, n, tally);
    double trace = 0.0, sum = 0.0;
    for (size_t j = 0; j < order; j++) {
        for (size_t i = 0; tally[j] && i < order; i++)
            sum += tally[i] ? k[i + j * order] : 0.0;
        trace += tally[j] ? k[j + j * order] : 0.0;
    }
    fammm_free(tally);
    *shift = sum < LEAST_SHARE * trace ? trace / (used * used) : 0.0;
    return FAMMM_OK;
}

static fammm_status shift_matrix(fammm_term *term, double shift, fammm_error *err)
{
    const size_t order = term->n_levels;
    double *k = fammm_duplicate(fammm_matrix_dense(term->matrix), order * order, sizeof *k);
    if (!k)
        return fammm_no_memory(err, "a copy of a matrix");
    for (size_t i = 0; i < order * order; i++)
        k[i] += shift;
    fammm_matrix *shifted;
    FAMMM_TRY(fammm_matrix_adopt_dense(order, k, fammm_matrix_ids(term->matrix), &shifted, err));
    fammm_matrix_free(term->matrix);
    term->matrix = shifted;
    return FAMMM_OK;
}

fammm_status fammm_is_near_singular(const fammm_fit *fit, bool *out, fammm_error *err)
{
    *out = fit->options.method == FAMMM_METHOD_REML;
    if (!*out || fit->cov->n <= FEW_ROWS)
        return FAMMM_OK;
    double share;
    FAMMM_TRY(find_share(fit->cov, fit->theta, &share, err));
    *out = share < LOW_SHARE;
    return FAMMM_OK;
}

fammm_status fammm_uncentre(const fammm_fit *fit, fammm_cov **out, fammm_error *err)
{
    const fammm_cov *cov = fit->cov;
    *out = nullptr;
    /* A constraint may name a share, which the matrix's diagonal enters. */
    for (size_t t = 0; !cov->is_proband && !cov->n_constraints && t < cov->n_terms; t++) {
        double shift = 0.0;
        bool has_intercept = false;
        if (is_dense_intercept(&cov->terms[t], cov->n))
            FAMMM_TRY(find_shift(&cov->terms[t], cov->n, &shift, err));
        if (shift > 0.0)
            FAMMM_TRY(fammm_design_spans(fit->design, nullptr, &has_intercept, err));
        if (!has_intercept)
            continue;
        if (!*out)
            FAMMM_TRY(fammm_cov_copy(cov, 0, nullptr, out, err));
        FAMMM_TRY(shift_matrix(&(*out)->terms[t], shift, err));
    }
    return FAMMM_OK;
}
