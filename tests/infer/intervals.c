/* At each end of an interval, the oracle's own profile has dropped by the cut-off. */
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr double CUT_OFF = 3.841458820694124;

static constexpr int MAX_SHARES = 16;

/* The oracle can hold a variance, or a correlation that equals its partial one. */
static bool oracle_can_hold(const study *s, size_t k)
{
    for (const study_constraint *r = s->constraints; r < s->constraints + s->n_constraints; r++)
        if ((size_t)r->parameter == k)
            return false;
    const study_term *term = s->terms;
    while (k >= term->first + term->count)
        term++;
    return k <= term->first + term->n_variances;
}

static double dense_deviance(const study *s, const fammm_fit *fit, size_t k, double value)
{
    study held = *s;
    memmove(held.constraints + 1, held.constraints, s->n_constraints * sizeof *held.constraints);
    held.constraints[0] = (study_constraint){(int)k, -1, value};
    held.n_constraints++;
    const oracle_model model = {.study = &held,
                                .restricted = fammm_fit_inspect(fit).method == FAMMM_METHOD_REML};
    double start[STUDY_MAX_PARAMETERS];
    study_estimates(fit, start);
    const double near = 2 * (fammm_fit_inspect(fit).loglik - oracle_maximise(&model, start).loglik);
    if (near < CUT_OFF + 0.005)
        return near;
    return fmin(near, 2 * (fammm_fit_inspect(fit).loglik - oracle_multistart(&model, 6).loglik));
}

static void expect_end(const study *s, const fammm_fit *fit, size_t k, double end)
{
    const double deviance = dense_deviance(s, fit, k, end);
    const bool at_bound = end == 0.0 || fabs(end) == 1.0 || end == -1.0 / 3;
    ck_assert_msg(deviance < CUT_OFF + 0.005 && (at_bound || deviance > CUT_OFF - 0.005),
                  "%s, seed %d: %s = %g has the deviance %g", s->name, (int)s->seed,
                  fammm_fit_get(fit, FAMMM_VARIANCE, k).name, end, deviance);
}

START_TEST(parameters_end_at_the_cut_off_or_a_bound)
{
    fammm_error err;
    study *s = study_new((uint64_t)_i / STUDY_KINDS, (study_kind)(_i % STUDY_KINDS), 120);
    fammm_fit *fit =
        study_fit(s, _i % 2 ? FAMMM_METHOD_ML : FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    double lower[MAX_SHARES], upper[MAX_SHARES];
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_VARIANCE, 0.95, nullptr, lower, upper, &err));
    for (size_t k = 0; k < s->n_parameters && s->kind != STUDY_AS_PUBLISHED; k++) {
        if (fammm_fit_get(fit, FAMMM_VARIANCE, k).state == FAMMM_STATE_CONSTRAINED)
            ck_assert(isnan(lower[k]) && isnan(upper[k]));
        else if (oracle_can_hold(s, k) && (s->n_parameters < 5 || k % 4 == s->seed % 4)) {
            expect_end(s, fit, k, lower[k]);
            expect_end(s, fit, k, upper[k]);
        }
    }
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, lower, upper, &err));
    for (size_t i = 0; i < fammm_fit_count(fit, FAMMM_SHARE); i++) {
        const double share = fammm_fit_get(fit, FAMMM_SHARE, i).value;
        if (s->n_terms > 1 && s->kind != STUDY_ZERO_VARIANCE)
            ck_assert_msg(0 <= lower[i] && lower[i] <= share && share <= upper[i] &&
                              upper[i] <= 1 && upper[i] - lower[i] > 1e-3,
                          "%s, seed %d: %s = %g in %g to %g", s->name, (int)s->seed,
                          fammm_fit_get(fit, FAMMM_SHARE, i).name, share, lower[i], upper[i]);
    }
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

/* With two terms, a share fixes V up to its scale, whose best value is y'P y / n. */
START_TEST(a_share_is_profiled_in_its_own_right)
{
    fammm_error err;
    study *s = study_new((uint64_t)_i, STUDY_POLYGENIC, 300);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    const oracle_model model = {.study = s};
    const double n = (double)s->n;
    double ends[2][2], genetic = 0.0, residual = 0.0;
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, ends[0], ends[1], &err));
    for (size_t i = 0; i < s->n; i++) {
        genetic += s->relationship[(size_t)s->person[i] * (s->n_people + 1)] / n;
        residual += 1 / (s->weights ? s->weights[i] : 1.0) / n;
    }
    for (size_t side = 0; side < 2; side++) {
        const double h = ends[side][0];
        const oracle_result at =
            oracle_evaluate(&model, (double[]){h / genetic, (1 - h) / residual});
        const double best = at.loglik + (at.rss - n - n * log(at.rss / n)) / 2;
        const double deviance = 2 * (fammm_fit_inspect(fit).loglik - best);
        ck_assert(deviance < CUT_OFF + 0.002 && (h == 0.0 || deviance > CUT_OFF - 0.002));
    }
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

static fammm_fit *fit_binary(const study *s, const char *constraint)
{
    fammm_error err;
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    fammm_fit *fit;
    ASSERT_OK(fammm_design_set_family(design, FAMMM_BINOMIAL, &err));
    if (constraint)
        ASSERT_OK(fammm_cov_constrain(cov, constraint, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_cov_free(cov);
    fammm_design_free(design);
    return fit;
}

START_TEST(a_binary_trait_is_profiled_like_any_other)
{
    fammm_error err;
    study *s = study_new(1, STUDY_MULTILEVEL, 150);
    free(s->weights);
    s->weights = nullptr;
    for (size_t i = 0; i < s->n; i++)
        s->y[i] = s->y[i] > 6;
    fammm_fit *fit = fit_binary(s, nullptr);
    double lower[3], upper[3];
    char constraint[64];
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_VARIANCE, 0.95, nullptr, lower, upper, &err));
    (void)snprintf(constraint, sizeof constraint, "var(id.A) = %.10g", upper[1]);
    fammm_fit *held = fit_binary(s, constraint);
    ck_assert_double_eq_tol(2 * (fammm_fit_inspect(fit).loglik - fammm_fit_inspect(held).loglik),
                            CUT_OFF, 0.005);
    fammm_fit_free(held);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

/* With one term, its share is a function of its variance, which here is poorly bounded. */
START_TEST(a_latent_share_follows_its_variance)
{
    fammm_error err;
    study *s = study_new((uint64_t)_i, STUDY_POLYGENIC, 200);
    free(s->weights);
    s->weights = nullptr;
    s->truth[0] = s->truth[1];
    study_draw_trait(s);
    double scale = 0.0, variance[2], share[2];
    for (size_t i = 0; i < s->n; i++) {
        s->y[i] = s->y[i] > 6;
        scale += s->relationship[(size_t)s->person[i] * (s->n_people + 1)] / (double)s->n;
    }
    fammm_fit *fit = fit_binary(s, nullptr);
    ASSERT_OK(
        fammm_fit_intervals(fit, FAMMM_VARIANCE, 0.95, nullptr, variance, variance + 1, &err));
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, share, share + 1, &err));
    for (size_t side = 0; side < 2; side++)
        ck_assert_double_eq_tol(share[side], 1 / (1 + M_PI * M_PI / 3 / (scale * variance[side])),
                                2e-3);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

static int cancel(size_t, size_t, void *)
{
    return 1;
}

static fammm_status profile_shares(void *fit, fammm_error *err)
{
    double lower[MAX_SHARES], upper[MAX_SHARES];
    return fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, nullptr, lower, upper, err);
}

START_TEST(options_and_failures_are_respected)
{
    fammm_error err;
    study *s = study_new(2, STUDY_POLYGENIC, 60);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    fammm_fit_options *options;
    double alone[2][3] = {}, shared[2][3] = {};
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, options, alone[0], alone[1], &err));
    fammm_fit_options_set_threads(options, 3);
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, options, shared[0], shared[1], &err));
    ck_assert_mem_eq(alone, shared, sizeof alone);
    ASSERT_OK(fammm_fit_intervals(fit, FAMMM_FIXED, 0.6826894921370859, options, alone[0], alone[1],
                                  &err));
    ck_assert_double_eq_tol(alone[1][1] - alone[0][1], 2 * fammm_fit_get(fit, FAMMM_FIXED, 1).se,
                            1e-10);
    fammm_fit_options_set_threads(options, 1);
    fammm_fit_options_set_progress(options, cancel, nullptr);
    ASSERT_FAILS(fammm_fit_intervals(fit, FAMMM_SHARE, 0.95, options, alone[0], alone[1], &err),
                 FAMMM_ERR_CANCELLED, "cancel");
    ASSERT_FAILS(fammm_fit_intervals(fit, FAMMM_SHARE, 95, options, alone[0], alone[1], &err),
                 FAMMM_ERR_ARGUMENT, "between 0 and 1");
    fail_every_allocation(profile_shares, fit);
    fammm_fit_options_free(options);
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

START_TEST(a_curve_is_the_oracles_profile_and_meets_the_interval)
{
    fammm_error err;
    study *s = study_new((uint64_t)_i, (study_kind)_i, 120);
    fammm_fit *fit = study_fit(s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    for (fammm_part part = FAMMM_VARIANCE; part <= FAMMM_SHARE; part++) {
        double lower[MAX_SHARES], upper[MAX_SHARES], deviance[4];
        ASSERT_OK(fammm_fit_intervals(fit, part, 0.95, nullptr, lower, upper, &err));
        const double estimate = fammm_fit_get(fit, part, 0).value;
        const double values[] = {estimate, upper[0], (estimate + lower[0]) / 2, -1.0};
        ASSERT_OK(fammm_fit_profile(fit, part, 0, nullptr, 4, values, deviance, &err));
        ck_assert_double_eq_tol(deviance[0], 0, 1e-4);
        if (part == FAMMM_VARIANCE || upper[0] < 1)
            ck_assert_double_eq_tol(deviance[1], CUT_OFF, 0.005);
        if (part == FAMMM_VARIANCE)
            ck_assert_double_eq_tol(deviance[2], dense_deviance(s, fit, 0, values[2]), 1e-3);
        ck_assert(isinf(deviance[3]));
    }
    double value = 0, deviance;
    ASSERT_FAILS(fammm_fit_profile(fit, FAMMM_FIXED, 0, nullptr, 1, &value, &deviance, &err),
                 FAMMM_ERR_ARGUMENT, "a profile needs");
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_curve_is_the_oracles_profile_and_meets_the_interval, 1, 5);
    tcase_add_loop_test(tests, parameters_end_at_the_cut_off_or_a_bound, 0,
                        STUDY_KINDS * study_seed_count(1));
    tcase_add_loop_test(tests, a_share_is_profiled_in_its_own_right, 0, 8);
    tcase_add_test(tests, a_binary_trait_is_profiled_like_any_other);
    tcase_add_loop_test(tests, a_latent_share_follows_its_variance, 0, 6);
    tcase_add_test(tests, options_and_failures_are_respected);
}
