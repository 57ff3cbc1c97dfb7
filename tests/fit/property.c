/* Whole fits and gradients against the dense oracle, for every structure and constraint. */
#include "fit/fit.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

#define EXPECT_NEAR(s, got, expected, tolerance)                                                   \
    ck_assert_msg(fabs((got) - (expected)) <= (tolerance),                                         \
                  "%s, seed %d, %zu rows: %s is %.12g, not %.12g", (s)->name, (int)(s)->seed,      \
                  (s)->n, #got, got, expected)

/* With fewer rows the likelihood may have several peaks, and only a local one is required. */
static constexpr int ONE_PEAK = 130;

static study *numbered_study(int number, size_t size)
{
    return study_new((uint64_t)number / STUDY_KINDS, (study_kind)(number % STUDY_KINDS), size);
}

/* The published model's residual is merged into its pattern, which is to say zero. */
static oracle_result expect_dense_values(const oracle_model *model, const fammm_fit *fit)
{
    const study *s = model->study;
    double estimates[STUDY_MAX_PARAMETERS] = {};
    study_estimates(fit, estimates);
    const oracle_result dense = oracle_evaluate(model, estimates);
    ck_assert_msg(fammm_fit_converged(fit), "%s, seed %d: not converged", s->name, (int)s->seed);
    EXPECT_NEAR(s, fammm_fit_inspect(fit).loglik, dense.loglik, 1e-7);
    for (size_t j = 0; j < s->p; j++) {
        const double se = sqrt(dense.beta_cov[j + j * s->p]);
        EXPECT_NEAR(s, fammm_fit_get(fit, FAMMM_FIXED, j).value, dense.beta[j], 1e-6 * se);
        EXPECT_NEAR(s, fammm_fit_get(fit, FAMMM_FIXED, j).se, se, 1e-6 * se);
    }
    for (const study_constraint *r = s->constraints; r < s->constraints + s->n_constraints; r++) {
        const double wanted =
            r->other < 0 ? r->value : fammm_fit_get(fit, FAMMM_VARIANCE, (size_t)r->other).value;
        if (!isnan(wanted + fammm_fit_get(fit, FAMMM_VARIANCE, (size_t)r->parameter).value))
            EXPECT_NEAR(s, estimates[r->parameter], wanted, 1e-8);
    }
    return dense;
}

static void expect_no_higher(const oracle_model *model, const double *start, const fammm_fit *fit)
{
    const double best = fmax(oracle_maximise(model, start).loglik, fammm_fit_inspect(fit).loglik);
    EXPECT_NEAR(model->study, fammm_fit_inspect(fit).loglik, best, 1e-6);
}

START_TEST(both_algorithms_reach_the_dense_maximum)
{
    study *s = numbered_study(_i, 0);
    const oracle_model model = {.study = s, .restricted = (s->seed + s->kind) % 2};
    const fammm_method method = model.restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML;
    fammm_fit *fit = study_fit(s, method, FAMMM_ALGORITHM_AUTO);
    fammm_fit *igls = study_fit(s, method, FAMMM_ALGORITHM_IGLS);
    const oracle_result dense = expect_dense_values(&model, fit);
    const oracle_result dense_igls = expect_dense_values(&model, igls);
    expect_no_higher(&model, dense.parameters, fit);
    if (s->n < ONE_PEAK) {
        expect_no_higher(&model, dense_igls.parameters, igls);
    } else {
        EXPECT_NEAR(s, fammm_fit_inspect(igls).loglik, dense.loglik, 1e-6);
        if (s->n < 3 * ONE_PEAK)
            expect_no_higher(&model, s->truth, fit);
    }
    fammm_fit_free(fit);
    fammm_fit_free(igls);
    study_free(s);
}
END_TEST

START_TEST(a_narrow_peak_at_a_residual_of_zero_is_found)
{
    study *s = study_new(959, STUDY_SEX_SPECIFIC, 0);
    const oracle_model model = {.study = s, .restricted = true};
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    expect_no_higher(&model, oracle_multistart(&model, 4).parameters, fit);
    ck_assert(fammm_fit_get(fit, FAMMM_VARIANCE, 4).value == 0.0);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

static double dense_loglik(const oracle_model *model, const fammm_cov *cov, const double *theta,
                           size_t k, double step)
{
    double moved[STUDY_MAX_PARAMETERS], parameters[STUDY_MAX_PARAMETERS] = {};
    memcpy(moved, theta, sizeof moved);
    moved[k] += step;
    fammm_cov_to_parameters(cov, moved, parameters);
    return oracle_evaluate(model, parameters).loglik;
}

START_TEST(gradients_are_those_of_the_dense_likelihood)
{
    fammm_error err;
    study *s = numbered_study(_i, 60);
    const oracle_model model = {.study = s, .restricted = (s->seed + s->kind) % 2 == 0};
    fammm_fit *fit =
        study_fit(s, model.restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    double inside[STUDY_MAX_PARAMETERS], theta[STUDY_MAX_PARAMETERS] = {}, loglik;
    double gradient[STUDY_MAX_PARAMETERS], information[STUDY_MAX_PARAMETERS * STUDY_MAX_PARAMETERS];
    for (size_t k = 0; k < s->n_parameters; k++)
        inside[k] = s->truth[k] == 0.0 ? 0.05 : 0.9 * s->truth[k];
    fammm_objective *objective;
    ASSERT_OK(fammm_cov_to_theta(fit->cov, inside, theta, &err));
    ASSERT_OK(fammm_fit_objective(fit, &objective, &err));
    ASSERT_OK(objective->value(objective, theta, &loglik, &err));
    ASSERT_OK(objective->slope(objective, gradient, information, &err));
    EXPECT_NEAR(s, loglik, dense_loglik(&model, fit->cov, theta, 0, 0.0), 1e-8);
    for (size_t k = 0; k < fit->cov->n_theta; k++) {
        const double h = 1e-6, slope = (dense_loglik(&model, fit->cov, theta, k, h) -
                                        dense_loglik(&model, fit->cov, theta, k, -h)) /
                                       (2 * h);
        EXPECT_NEAR(s, gradient[k], slope, 1e-5 * (1 + fabs(slope)));
    }
    objective->free(objective);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

START_TEST(a_fit_is_the_same_in_any_units)
{
    study *s = numbered_study(_i, 150);
    const double unit = (s->seed + s->kind) % 2 ? 1e-7 : 1e9;
    fammm_fit *plain = study_fit(s, FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    double counted = 0.0;
    for (size_t i = 0; i < s->n; i++) {
        s->y[i] = unit * (s->y[i] + 1000.0);
        s->x[i + s->n] /= unit;
        counted += !s->is_proband || !s->is_proband[i];
    }
    if (s->kind == STUDY_FIXED_VARIANCE || s->kind == STUDY_FIXED_IN_US)
        s->constraints[0].value *= unit * unit;
    fammm_fit *scaled = study_fit(s, FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    ck_assert(fammm_fit_converged(scaled));
    EXPECT_NEAR(s, fammm_fit_inspect(scaled).loglik + counted * log(unit),
                fammm_fit_inspect(plain).loglik, 1e-6);
    ck_assert_uint_eq(fammm_fit_inspect(scaled).n_notes, fammm_fit_inspect(plain).n_notes);
    fammm_fit_free(plain);
    fammm_fit_free(scaled);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    const int count = STUDY_KINDS * study_seed_count(2);
    tcase_add_loop_test(tests, both_algorithms_reach_the_dense_maximum, 0, count);
    tcase_add_test(tests, a_narrow_peak_at_a_residual_of_zero_is_found);
    tcase_add_loop_test(tests, gradients_are_those_of_the_dense_likelihood, 0, count);
    tcase_add_loop_test(tests, a_fit_is_the_same_in_any_units, 0, count);
}
