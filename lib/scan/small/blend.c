#include "scan/small/blend.h"

#include "core/error.h"
#include "core/sizes.h"
#include "fit/spike.h"

#include <math.h>

static bool is_blend(const fammm_space *space)
{
    if (space->any_polar || space->n_cones || space->n_equations || !fammm_space_is_cone(space) ||
        space->n_variables > FAMMM_MOST_PARTS)
        return false;
    for (size_t k = 0; k < space->cov->n_theta; k++) {
        const size_t v = space->tie[k].variable;
        if (v != FAMMM_NONE && (fammm_cov_scale_power(space->cov, k) != 1.0 ||
                                space->lower[v] != 0.0 || isfinite(space->upper[v])))
            return false;
    }
    return true;
}

void fammm_blend_place(const fammm_blend *blend, const double *weight, double *theta)
{
    const fammm_space *space = blend->fit->space;
    double variables[FAMMM_MOST_PARTS];
    for (size_t v = 0; v < blend->count; v++)
        variables[v] = weight[v] * blend->unit[v];
    fammm_space_place(space, variables, theta, theta); /* nothing is polar, so the two agree */
}

static double mean_diagonal(const fammm_cov *cov, const fammm_kernel *kernels)
{
    double sum = 0.0, touched = 0.0;
    for (size_t i = 0; i < cov->n; i++) {
        const double entry = fammm_cov_variance(cov, kernels, i);
        sum += fabs(entry);
        touched += entry != 0.0;
    }
    return sum > 0.0 ? sum / touched : 1.0;
}

static fammm_status measure(fammm_blend *self, fammm_kernel *kernels, double *theta,
                            fammm_error *err)
{
    const fammm_fit *fit = self->fit;
    double total = 0.0;
    bool is_spike;
    FAMMM_TRY(fammm_is_spike(fit, fit->theta, &is_spike, err));
    fammm_space_locate(fit->space, fit->theta, theta, self->share);
    for (size_t v = 0; v < self->count; v++) {
        double alone[FAMMM_MOST_PARTS] = {};
        alone[v] = self->unit[v] = 1.0;
        fammm_blend_place(self, alone, theta);
        if (!is_spike)
            FAMMM_TRY(fammm_is_spike(fit, theta, &self->is_shunned[v], err));
        fammm_cov_kernels(fit->cov, theta, kernels);
        self->unit[v] = 1.0 / mean_diagonal(fit->cov, kernels);
        total += self->share[v] /= self->unit[v];
    }
    for (size_t v = 0; v < self->count; v++)
        self->share[v] /= total;
    return FAMMM_OK;
}

fammm_status fammm_blend_start(const fammm_fit *fit, fammm_blend *out, fammm_error *err)
{
    *out = (fammm_blend){.fit = fit};
    if (!is_blend(fit->space))
        return FAMMM_OK;
    out->count = fit->space->n_variables;
    fammm_kernel *kernels = fammm_kernels_new(fit->cov, fit->cov->n_terms);
    double *theta = fammm_alloc(fit->cov->n_theta, sizeof *theta);
    const fammm_status status = kernels && theta ? measure(out, kernels, theta, err)
                                                 : fammm_no_memory(err, "the variance shares");
    fammm_free(kernels);
    fammm_free(theta);
    return status;
}

fammm_status fammm_partition_start(const fammm_cov *cov, size_t n_people, const int32_t *person,
                                   fammm_arena *arena, fammm_partition *out, fammm_error *err)
{
    int32_t *label = FAMMM_NEW(arena, int32_t, cov->n);
    *out = (fammm_partition){.start = FAMMM_NEW(arena, size_t, cov->n + 2),
                             .row = FAMMM_NEW(arena, size_t, cov->n)};
    if (arena->failed)
        return fammm_no_memory(err, "finding the families");
    FAMMM_TRY(fammm_cov_components(cov, n_people, person, label, &out->count, err));
    size_t *next = out->start + 1;
    for (size_t i = 0; i < cov->n; i++)
        out->widest = fammm_most(out->widest, ++next[label[i] + 1]);
    for (size_t b = 0; b < out->count; b++)
        next[b + 1] += next[b];
    for (size_t i = 0; cov->is_proband && i < cov->n; i++)
        if (cov->is_proband[i])
            out->row[next[label[i]]++] = i;
    for (size_t i = 0; i < cov->n; i++)
        if (!cov->is_proband || !cov->is_proband[i])
            out->row[next[label[i]]++] = i;
    return FAMMM_OK;
}
