#include "support/scanning.h"

#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

double *scanning_variants(study *s, size_t count, bool fractional)
{
    double *variants = study_alloc(count * s->n_people, sizeof *variants);
    for (size_t v = 0; v < count; v++) {
        double *dosage = variants + v * s->n_people;
        study_variant(s, dosage);
        for (size_t i = 0; i < s->n_people; i++) {
            if (v % 3 == 2)
                dosage[i] = 2.0 - dosage[i];
            if (fractional && v % 4 == 3)
                dosage[i] += (1.0 - dosage[i]) * study_uniform(s, 0.0, 0.2);
            if (v % 5 == 4 && study_uniform(s, 0.0, 1.0) < 0.03)
                dosage[i] = NAN;
        }
    }
    return variants;
}

void scanning_add_effects(study *s, const double *variants)
{
    for (size_t v = 0; v < 2; v++) {
        const double *dosage = variants + v * s->n_people;
        double sum = 0.0, squares = 0.0;
        for (size_t i = 0; i < s->n_people; i++) {
            sum += dosage[i];
            squares += dosage[i] * dosage[i];
        }
        const double spread = squares - sum * sum / (double)s->n_people;
        study_add_effect(s, dosage, (v == 0 ? 8.0 : 25.0) / sqrt(spread));
    }
}

void scanning_column(const study *s, const double *dosage, const double *modifier, double *column)
{
    double *filled = study_alloc(s->n_people, sizeof *filled), sum = 0.0, called = 0.0;
    for (size_t i = 0; i < s->n; i++)
        filled[s->person[i]] = !isnan(dosage[s->person[i]]);
    for (size_t i = 0; i < s->n_people; i++) {
        sum += filled[i] > 0.0 ? dosage[i] : 0.0;
        called += filled[i];
    }
    for (size_t i = 0; i < s->n_people; i++)
        filled[i] = isnan(dosage[i]) ? sum / called : dosage[i];
    study_column(s, filled, modifier, column);
    free(filled);
}

fammm_fit *scanning_fit(const study *s, fammm_method method, fammm_backend backend)
{
    fammm_error err;
    fammm_fit_options *options;
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    fammm_fit *fit;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    fammm_fit_options_set_backend(options, backend);
    const fammm_status status = fammm_fit_new(design, cov, options, &fit, &err);
    ck_assert_msg(status == FAMMM_OK || status == FAMMM_ERR_UNSUPPORTED || s->n < 200, "%s",
                  err.message);
    if (fit && !fammm_fit_converged(fit)) {
        fammm_fit_free(fit);
        fit = nullptr;
    }
    fammm_fit_options_free(options);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return fit;
}

fammm_scan_options *scanning_options(fammm_scan_test test, const char *interaction,
                                     double tolerance)
{
    fammm_error err;
    fammm_scan_options *options;
    ASSERT_OK(fammm_scan_options_new(&options, &err));
    ASSERT_OK(fammm_scan_options_set_text(options, FAMMM_SCAN_INTERACTION, interaction, &err));
    fammm_scan_options_set_test(options, test);
    ASSERT_OK(fammm_scan_options_set_number(options, FAMMM_SCAN_TOLERANCE, tolerance, &err));
    return options;
}

static int keep(const fammm_scan_result *result, void *user)
{
    scanned *all = user;
    if ((all->count & (all->count - 1)) == 0) {
        fammm_scan_result *longer = realloc(all->result, (2 * all->count + 1) * sizeof *longer);
        if (!longer)
            return 1;
        all->result = longer;
    }
    fammm_scan_result *kept = &all->result[all->count++];
    *kept = *result;
    kept->chromosome = kept->marker = kept->effect_allele = kept->other_allele = nullptr;
    return 0;
}

scanned scanning_run(fammm_scan *scan)
{
    fammm_error err;
    scanned all = {};
    ASSERT_OK(fammm_scan_run(scan, keep, &all, &err));
    all.info = fammm_scan_inspect(scan, 0);
    return all;
}

scanned scanning_dosages(const fammm_fit *fit, size_t n_samples, size_t count,
                         const double *variants, const fammm_scan_options *options)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_scan *scan;
    ASSERT_OK(fammm_genotypes_from_dosages(n_samples, count, variants, nullptr, nullptr, &genotypes,
                                           &err));
    ASSERT_OK(fammm_scan_new(fit, genotypes, options, &scan, &err));
    const scanned all = scanning_run(scan);
    fammm_scan_free(scan);
    fammm_genotypes_free(genotypes);
    return all;
}

/* A number that is missing on one side only is infinitely wrong. */
static double excess(double got, double exact, double allowed)
{
    if (isnan(got) || isnan(exact))
        return isnan(got) && isnan(exact) ? 0.0 : INFINITY;
    return fabs(got - exact) / allowed;
}

static double statistic_excess(double got, double exact, double tail)
{
    return excess(got, exact, exact > tail ? 1e-5 * exact : 1e-3 * fmax(1.0, exact));
}

double scanning_excess(const fammm_scan_result *got, const fammm_scan_result *exact)
{
    const double one_degree = 15.1367, two_degrees = 18.4207; /* where p = 1e-4 */
    const double se = exact->standard_error, other_se = exact->standard_error_interaction;
    const double each[] = {
        statistic_excess(got->statistic, exact->statistic, one_degree),
        statistic_excess(got->statistic_interaction, exact->statistic_interaction, one_degree),
        statistic_excess(got->statistic_joint, exact->statistic_joint, two_degrees),
        excess(got->beta, exact->beta, 2e-3 * se),
        excess(got->beta_interaction, exact->beta_interaction, 2e-3 * other_se),
        excess(got->standard_error, se, 1e-3 * se),
        excess(got->standard_error_interaction, other_se, 1e-3 * other_se),
    };
    double most = 0.0;
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        most = fmax(most, each[i]);
    return most;
}

void scanning_expect_same_bits(const fammm_scan_result *got, const fammm_scan_result *expected)
{
    const size_t first = offsetof(fammm_scan_result, effect_allele_frequency);
    ck_assert_str_eq(got->status, expected->status);
    ck_assert_mem_eq((const char *)got + first, (const char *)expected + first,
                     sizeof *got - first);
}

static double standard_error(const oracle_result *fit)
{
    return sqrt(fit->beta_cov[fit->p * fit->p - 1]);
}

static double joint_wald(const oracle_result *fit)
{
    const size_t p = fit->p;
    const double a = fit->beta[p - 2], b = fit->beta[p - 1], *cov = fit->beta_cov + p * p - 1;
    const double aa = *(cov - p - 1), ab = cov[-1], bb = cov[0];
    return (a * a * bb - 2.0 * a * b * ab + b * b * aa) / (aa * bb - ab * ab);
}

fammm_scan_result scanning_expected(bool is_ratio, double null_loglik, size_t count,
                                    const oracle_result *fits)
{
    const oracle_result *own = &fits[0], *full = &fits[1];
    fammm_scan_result out = {.beta = own->beta[own->p - 1],
                             .standard_error = standard_error(own),
                             .beta_interaction = NAN,
                             .standard_error_interaction = NAN,
                             .statistic_interaction = NAN,
                             .statistic_joint = NAN};
    out.statistic =
        is_ratio ? 2.0 * (own->loglik - null_loglik) : pow(out.beta / out.standard_error, 2.0);
    if (count == 1)
        return out;
    out.beta_interaction = full->beta[own->p];
    out.standard_error_interaction = standard_error(full);
    out.statistic_interaction = is_ratio ? 2.0 * (full->loglik - own->loglik)
                                         : pow(out.beta_interaction / standard_error(full), 2.0);
    out.statistic_joint = is_ratio ? 2.0 * (full->loglik - null_loglik) : joint_wald(full);
    return out;
}
