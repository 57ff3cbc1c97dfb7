/* The early iterations only find the neighbourhood, which a sixteenth of the families does as well
 * for a sixteenth of the work. The fit itself then takes Newton steps on all the rows. */
#include "fit/pilot.h"

#include "core/alloc.h"
#include "core/error.h"

static constexpr int LEAST_ROWS = 100000;
static constexpr int SHARE = 16;
static constexpr int MOST_ITERATIONS = 20;

/* The rows of about one component in SHARE, by a hash so that no period in the data is matched. */
static fammm_status sample_rows(const fammm_cov *cov, int32_t *rows, size_t *count,
                                fammm_error *err)
{
    size_t n_components;
    FAMMM_TRY(fammm_cov_components(cov, 0, nullptr, rows, &n_components, err));
    for (size_t i = 0; i < cov->n; i++)
        if (((uint32_t)rows[i] + 1U) * 2654435769U <= UINT32_MAX / SHARE)
            rows[(*count)++] = (int32_t)i;
    /* Far from its share, the sample says that a few components hold most of the rows. */
    if (*count * SHARE * 2 < cov->n || *count * SHARE > cov->n * 2)
        *count = 0;
    return FAMMM_OK;
}

static fammm_status fit_rows(const fammm_fit *fit, const fammm_fit_options *options, size_t count,
                             const int32_t *rows, fammm_fit **out, fammm_error *err)
{
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_fit_options own = *options;
    own.max_iterations = MOST_ITERATIONS;
    own.progress = nullptr;
    fammm_status status = fammm_design_copy(fit->design, count, rows, &design, err);
    if (status == FAMMM_OK)
        status = fammm_cov_copy(fit->cov, count, rows, &cov, err);
    if (status == FAMMM_OK)
        status = fammm_fit_new(design, cov, &own, out, err);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return status;
}

/* A sample may lack what a rare level needs, and a residual variance of zero is a slow start. */
static bool is_usable(const fammm_fit *pilot)
{
    const fammm_term *residual = &pilot->cov->terms[pilot->cov->residual];
    for (size_t k = residual->first; k < residual->first + residual->count; k++)
        if (pilot->state[k] == FAMMM_STATE_BOUNDARY)
            return false;
    return pilot->converged;
}

fammm_status fammm_fit_pilot(const fammm_fit *fit, const fammm_fit_options *options,
                             fammm_fit **out, fammm_error *err)
{
    *out = nullptr;
    if (options->start || fit->cov->n < LEAST_ROWS || fit->design->family != FAMMM_GAUSSIAN)
        return FAMMM_OK;
    int32_t *rows = fammm_alloc_aligned(fit->cov->n, sizeof *rows);
    size_t count = 0;
    fammm_status status =
        rows ? sample_rows(fit->cov, rows, &count, err) : fammm_no_memory(err, "starting values");
    if (status == FAMMM_OK && count > 0)
        status = fit_rows(fit, options, count, rows, out, err);
    fammm_free(rows);
    if (*out && !is_usable(*out)) {
        fammm_fit_free(*out);
        *out = nullptr;
    }
    return status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_OK;
}
