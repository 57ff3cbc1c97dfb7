#include "scan/cumulants.h"

#include "core/error.h"
#include "fit/family.h"
#include "fit/glmm.h"

#include <math.h>

static constexpr double LEAST_P = 1e-12;

/* The law with that second cumulant, in terms of the less likely result. */
static fammm_law law_of(double weight, double p, double scale)
{
    const double least = fmax(fmin(p, 1.0 - p), LEAST_P);
    return (fammm_law){weight / (scale * scale * least * (1.0 - least)), least,
                       p > 0.5 ? -scale : scale};
}

/* Under expectation propagation a 0/1 row's likelihood is smoothed by its cavity. This is the
 * binomial law that has its first three derivatives, the first being the bound of the score. */
static fammm_law smoothed_law(fammm_outcome outcome, fammm_cavity cavity, double weight)
{
    const fammm_expansion at = fammm_outcome_integrate(outcome, cavity.mean, cavity.variance);
    const double sign = outcome.count > 0.0 ? 1.0 : -1.0, gain = 1.0 + cavity.variance * weight;
    const double ratio = weight / fmax(fabs(at.score), weight / gain);
    const double scale = fmax(2.0 * ratio + sign * at.skew * gain * gain, ratio * (1.0 + LEAST_P));
    return law_of(weight, ratio / scale, sign * scale);
}

static fammm_law row_law(const fammm_fit *fit, size_t i, double score, double inverse_diagonal)
{
    const fammm_outcome outcome = fammm_family_outcome(fit->design, i);
    const double d = fit->working_variance[i];
    const double z = fit->working_y[i] + fammm_design_offset(fit->design, i);
    if (outcome.is_poisson)
        return law_of(1.0 / d, 0.0, 1.0);
    if (fit->options.method == FAMMM_METHOD_EP && outcome.size == 1.0)
        return smoothed_law(outcome, fammm_glmm_cavity(z, d, score, inverse_diagonal), 1.0 / d);
    return law_of(1.0 / d, 1.0 / (1.0 + exp(d * score - z)), 1.0);
}

static void add_cumulants(fammm_law law, fammm_unit *unit)
{
    const double q = law.p * (1.0 - law.p), lean = 1.0 - 2.0 * law.p;
    const double shape[FAMMM_SERIES_TERMS] = {1.0, lean, 1.0 - 6.0 * q, lean * (1.0 - 12.0 * q),
                                              1.0 - 30.0 * q * (1.0 - 4.0 * q)};
    double size = law.trials * q * law.scale;
    for (int k = 0; k < FAMMM_SERIES_TERMS; k++) {
        size *= law.scale;
        unit->cumulant[k] += size * shape[k];
    }
    unit->largest_scale = fmax(unit->largest_scale, fabs(law.scale));
}

/* A unit's h is the weighted mean of its rows', which is (P g)_unit over their total weight. */
static void arrange(const fammm_fit *fit, const int32_t *unit_of, const double *score,
                    const double *inverse_diagonal, double *total, fammm_units *out)
{
    const size_t n = fit->design->n;
    for (size_t i = 0; i < n; i++) {
        const size_t u = unit_of ? (size_t)unit_of[i] : i;
        total[u] += 1.0 / fit->working_variance[i];
        out->first[u]++;
    }
    for (size_t u = 0; u < out->count; u++)
        out->first[u + 1] += out->first[u];
    for (size_t i = n; i-- > 0;) {
        const size_t u = unit_of ? (size_t)unit_of[i] : i;
        fammm_law law = row_law(fit, i, score[i], inverse_diagonal[i]);
        law.scale /= total[u];
        out->law[--out->first[u]] = law;
        add_cumulants(law, &out->unit[u]);
    }
}

fammm_status fammm_units_start(const fammm_null *null, bool by_row, fammm_units *out,
                               fammm_error *err)
{
    const fammm_fit *fit = null->fit;
    const size_t n = fit->design->n;
    *out = (fammm_units){.count = by_row ? n : null->cohort.n};
    out->unit = FAMMM_NEW(&out->arena, fammm_unit, out->count);
    out->first = FAMMM_NEW(&out->arena, size_t, out->count + 1);
    out->law = FAMMM_NEW(&out->arena, fammm_law, n);
    double *score = fammm_alloc(n, 3 * sizeof *score);
    fammm_likelihood *model = nullptr;
    fammm_status status = score && !out->arena.failed
                              ? fammm_fit_likelihood(fit, &model, err)
                              : fammm_no_memory(err, "the saddlepoint's tables");
    if (status == FAMMM_OK)
        status =
            fammm_plan_leave(fit->plan, 1, model->solved + model->p * fit->plan->size, score, err);
    if (status == FAMMM_OK)
        status = fammm_solver_inverse_diagonal(model->solver, score + n, err);
    if (status == FAMMM_OK)
        arrange(fit, by_row ? nullptr : null->person, score, score + n, score + 2 * n, out);
    fammm_likelihood_free(model);
    fammm_free(score);
    return status;
}

void fammm_units_release(fammm_units *units)
{
    fammm_arena_release(&units->arena);
    *units = (fammm_units){};
}
