/* The GLS and least-squares modules as hosts call them, and the fit's handling of its resources. */
#include "support/oracle.h"
#include "support/testing.h"
#include "varcomp/likelihood.h"

#include <math.h>

static constexpr int MOST = STUDY_MAX_PARAMETERS;

START_TEST(a_gls_solve_matches_the_dense_one)
{
    fammm_error err;
    study *s = study_new(2, _i, 40);
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    const oracle_result expected = oracle_evaluate(&(oracle_model){.study = s}, s->truth);
    double beta[ORACLE_MAX_FIXED], beta_cov[ORACLE_MAX_FIXED * ORACLE_MAX_FIXED], logdet, rss;
    ASSERT_OK(fammm_gls_solve(design, cov, s->truth, beta, beta_cov, &logdet, &rss, &err));
    ck_assert_double_eq_tol(logdet, expected.logdet, 1e-9);
    ck_assert_double_eq_tol(rss, expected.rss, 1e-8);
    for (size_t j = 0; j < s->p; j++)
        ck_assert_double_eq_tol(beta[j], expected.beta[j], 1e-9);
    for (size_t j = 0; j < s->p * s->p; j++)
        ck_assert_double_eq_tol(beta_cov[j], expected.beta_cov[j], 1e-9);
    fammm_design_free(design);
    fammm_cov_free(cov);
    study_free(s);
}
END_TEST

/* In a balanced one-way layout, one RIGLS step from anywhere gives the ANOVA estimates. Groups
 * (1, 3), (4, 8), (9, 11) have mean squares of 32 between and 4 within; ML shrinks the first by
 * 2/3 but, as beta is the same for every V, takes one step too. */
START_TEST(one_step_solves_a_balanced_layout)
{
    const double y[] = {1, 3, 4, 8, 9, 11}, ones[] = {1, 1, 1, 1, 1, 1};
    const int64_t group[] = {0, 0, 1, 1, 2, 2};
    double parameters[] = {0.3, 7.0};
    fammm_error err;
    fammm_design *design;
    fammm_cov *cov;
    ASSERT_OK(fammm_design_new(6, 1, y, ones, nullptr, &design, &err));
    ASSERT_OK(fammm_cov_new(6, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "group", group, nullptr, &err));
    ASSERT_OK(fammm_varcomp_step(design, cov, _i, parameters, parameters, nullptr, &err));
    ck_assert_double_eq_tol(parameters[0], ((_i ? 32.0 : 64.0 / 3.0) - 4.0) / 2.0, 1e-10);
    ck_assert_double_eq_tol(parameters[1], 4.0, 1e-10);
    parameters[0] = -1.0;
    ASSERT_FAILS(fammm_varcomp_step(design, cov, _i, parameters, parameters, nullptr, &err),
                 FAMMM_ERR_ARGUMENT, "var(group) is -1");
    fammm_design_free(design);
    fammm_cov_free(cov);
}
END_TEST

static void slope_at(fammm_likelihood *likelihood, const double *theta, fammm_information kind,
                     double *gradient, double *information)
{
    fammm_error err;
    double loglik;
    ASSERT_OK(likelihood->objective.value(&likelihood->objective, theta, &loglik, &err));
    ASSERT_OK(fammm_likelihood_slope(likelihood, kind, gradient, information, &err));
}

START_TEST(the_observed_information_is_the_slope_of_the_score)
{
    fammm_error err;
    study *s = study_new(9, _i / 2, 40);
    fammm_design *design = study_design(s);
    fammm_cov *asked = study_cov(s), *cov;
    fammm_plan *plan;
    fammm_likelihood *likelihood;
    double theta[MOST], up[MOST], down[MOST], observed[MOST * MOST], unused[MOST * MOST];
    ASSERT_OK(fammm_cov_weigh(asked, design, &cov, &err));
    ASSERT_OK(fammm_cov_to_theta(cov, s->truth, theta, &err));
    ASSERT_OK(fammm_plan_new(cov, FAMMM_BACKEND_BLOCKS, false, &plan, &err));
    ASSERT_OK(fammm_likelihood_new(plan, s->p, _i % 2, &likelihood, &err));
    ASSERT_OK(fammm_likelihood_load(likelihood, design, &err));
    slope_at(likelihood, theta, FAMMM_INFORMATION_OBSERVED, up, observed);
    for (size_t l = 0, n = cov->n_theta; l < n; l++) {
        const double h = 1e-5 / sqrt(1.0 + fabs(observed[l + l * n]));
        theta[l] += h;
        slope_at(likelihood, theta, FAMMM_INFORMATION_AVERAGE, up, unused);
        theta[l] -= 2 * h;
        slope_at(likelihood, theta, FAMMM_INFORMATION_EXPECTED, down, unused);
        theta[l] += h;
        for (size_t k = 0; k < n; k++)
            ck_assert_double_eq_tol(
                (down[k] - up[k]) / (2 * h), observed[k + l * n],
                1e-6 * sqrt((1.0 + fabs(observed[k + k * n])) * (1.0 + fabs(observed[l + l * n]))));
    }
    fammm_likelihood_free(likelihood);
    fammm_plan_free(plan);
    fammm_cov_free(cov);
    fammm_cov_free(asked);
    fammm_design_free(design);
    study_free(s);
}
END_TEST

typedef struct model {
    const study *s;
    fammm_design *design;
    fammm_cov *cov;
} model;

static fammm_status fit_and_step(void *context, fammm_error *err)
{
    const model *m = context;
    double next[MOST];
    fammm_fit *fit;
    fammm_status status = fammm_fit_new(m->design, m->cov, nullptr, &fit, err);
    fammm_fit_free(fit);
    if (status == FAMMM_OK)
        status = fammm_varcomp_step(m->design, m->cov, true, m->s->truth, next, nullptr, err);
    if (status == FAMMM_OK)
        status =
            fammm_gls_solve(m->design, m->cov, m->s->truth, next, nullptr, nullptr, nullptr, err);
    return status;
}

START_TEST(every_allocation_may_fail)
{
    static const study_kind KINDS[] = {STUDY_MULTILEVEL, STUDY_GENETIC_SLOPES, STUDY_TERM_CAR1,
                                       STUDY_CORRELATION_HALF, STUDY_PROBANDS};
    study *s = study_new(4, KINDS[_i], 30);
    model m = {s, study_design(s), study_cov(s)};
    fail_every_allocation(fit_and_step, &m);
    fammm_design_free(m.design);
    fammm_cov_free(m.cov);
    study_free(s);
}
END_TEST

static fammm_status build_structure(void *, fammm_error *err)
{
    const int64_t level[] = {0, 0, 1, 1};
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const bool is_proband[] = {true, false, false, false};
    fammm_cov *cov;
    fammm_status status = fammm_cov_new(4, &cov, err);
    status = status ? status : fammm_cov_add_term(cov, "a", level, nullptr, err);
    status = status ? status : fammm_cov_set_columns(cov, "a", 2, values, nullptr, err);
    status = status ? status : fammm_cov_set_factor(cov, "a", 2, level, nullptr, err);
    status = status ? status : fammm_cov_set_pattern(cov, "a", "toep", nullptr, err);
    status = status ? status : fammm_cov_set_pattern(cov, "residual", "car1", values, err);
    status = status ? status : fammm_cov_constrain(cov, "cor(a,lag1) = cor(residual)", err);
    status = status ? status : fammm_cov_set_probands(cov, is_proband, err);
    fammm_cov_free(cov);
    return status;
}

START_TEST(every_allocation_of_the_builder_may_fail)
{
    fail_every_allocation(build_structure, nullptr);
}
END_TEST

static int stop_at_two(size_t done, size_t, void *calls)
{
    ++*(int *)calls;
    return done == 2;
}

START_TEST(a_fit_can_be_cancelled_or_cut_short)
{
    fammm_error err;
    study *s = study_new(1, STUDY_MULTILEVEL, 100);
    model m = {s, study_design(s), study_cov(s)};
    fammm_fit_options *options;
    fammm_fit *fit;
    int calls = 0;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_progress(options, stop_at_two, &calls);
    ASSERT_FAILS(fammm_fit_new(m.design, m.cov, options, &fit, &err), FAMMM_ERR_CANCELLED,
                 "cancelled");
    ck_assert_int_eq(calls, 2);
    fammm_fit_options_set_max_iterations(options, 1);
    ASSERT_OK(fammm_fit_new(m.design, m.cov, options, &fit, &err));
    ck_assert(!fammm_fit_converged(fit) && fammm_fit_inspect(fit).iterations == 1);
    fammm_fit_free(fit);
    fammm_fit_options_free(options);
    fammm_design_free(m.design);
    fammm_cov_free(m.cov);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_gls_solve_matches_the_dense_one, 0, STUDY_KINDS);
    tcase_add_loop_test(tests, one_step_solves_a_balanced_layout, 0, 2);
    tcase_add_loop_test(tests, the_observed_information_is_the_slope_of_the_score, 0,
                        2 * STUDY_KINDS);
    tcase_add_loop_test(tests, every_allocation_may_fail, 0, 5);
    tcase_add_test(tests, every_allocation_of_the_builder_may_fail);
    tcase_add_test(tests, a_fit_can_be_cancelled_or_cut_short);
}
