/* Scans of binomial and Poisson traits. */
#include "dist/tails.h"
#include "fit/fit.h"
#include "support/discrete.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 6;

/* The variants run from rare to common, and all act on the trait. */
typedef struct example {
    study *s;
    double *dosage;
    fammm_design *design;
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
    fammm_scan_result results[VARIANTS];
} example;

static example make_example(uint64_t seed, study_kind kind, size_t size, discrete_kind trait)
{
    static const double FREQUENCY[VARIANTS] = {0.01, 0.02, 0.03, 0.1, 0.3, 0.9};
    static const double EFFECT[VARIANTS] = {4, 3, -3, 1.5, 1, -1.2};
    fammm_error err;
    example e = {.s = study_new(seed, kind, size)};
    const size_t n = e.s->n_people;
    e.dosage = study_alloc(n * VARIANTS, sizeof *e.dosage);
    for (size_t v = 0; v < VARIANTS; v++) {
        study_genotype(e.s, FREQUENCY[v], e.dosage + v * n);
        study_add_effect(e.s, e.dosage + v * n, EFFECT[v]);
    }
    e.design = discrete_design(e.s, trait);
    e.fit = discrete_fit(e.s, e.design, FAMMM_METHOD_DEFAULT);
    ASSERT_OK(
        fammm_genotypes_from_dosages(n, VARIANTS, e.dosage, nullptr, nullptr, &e.genotypes, &err));
    ASSERT_OK(fammm_scan_options_new(&e.options, &err));
    return e;
}

static void free_example(example *e)
{
    fammm_scan_options_free(e->options);
    fammm_genotypes_free(e->genotypes);
    fammm_fit_free(e->fit);
    fammm_design_free(e->design);
    free(e->dosage);
    study_free(e->s);
}

static int keep(const fammm_scan_result *result, void *results)
{
    ((fammm_scan_result *)results)[result->variant] = *result;
    return 0;
}

static fammm_status scan_example(void *context, fammm_error *err)
{
    example *e = context;
    fammm_scan *scan;
    fammm_status status = fammm_scan_new(e->fit, e->genotypes, e->options, &scan, err);
    if (status == FAMMM_OK)
        status = fammm_scan_run(scan, keep, e->results, err);
    fammm_scan_free(scan);
    return status;
}

/* Independent rows with fitted means mu, and the dosage g adjusted for the covariates. */
typedef struct rows {
    const fammm_design *design;
    double *mu, *g, score;
} rows;

static double weight_of(const rows *r, size_t i)
{
    if (r->design->family == FAMMM_POISSON)
        return r->mu[i];
    return (r->design->weights ? r->design->weights[i] : 1) * r->mu[i] * (1 - r->mu[i]);
}

static rows adjust(const example *e, size_t v)
{
    const fammm_design *design = e->design;
    const size_t n = design->n;
    rows r = {design, study_alloc(n, sizeof(double)), study_alloc(n, sizeof(double)), 0};
    double gram[9] = {}, product[3] = {};
    study_column(e->s, e->dosage + v * e->s->n_people, nullptr, r.g);
    for (size_t i = 0; i < n; i++) {
        double eta = design->offset ? design->offset[i] : 0;
        for (size_t j = 0; j < 3; j++)
            eta += design->x[i + j * n] * e->fit->beta[j];
        r.mu[i] = design->family == FAMMM_POISSON ? exp(eta) : 1 / (1 + exp(-eta));
        for (size_t k = 0; k < 9; k++)
            gram[k] += weight_of(&r, i) * design->x[i + k % 3 * n] * design->x[i + k / 3 * n];
        for (size_t j = 0; j < 3; j++)
            product[j] += weight_of(&r, i) * design->x[i + j * n] * r.g[i];
    }
    oracle_invert(3, gram);
    for (size_t i = 0; i < n; i++) {
        for (size_t k = 0; k < 9; k++)
            r.g[i] -= design->x[i + k % 3 * n] * gram[k] * product[k / 3];
        r.score += r.g[i] * (design->weights ? design->weights[i] : 1) * (design->y[i] - r.mu[i]);
    }
    return r;
}

static double generating(const rows *r, double t)
{
    double sum = 0;
    for (size_t i = 0; i < r->design->n; i++) {
        const double x = t * r->g[i], growth = r->mu[i] * expm1(x);
        sum += (r->design->weights ? r->design->weights[i] : 1) *
               ((r->design->family == FAMMM_POISSON ? growth : log1p(growth)) - r->mu[i] * x);
    }
    return sum;
}

static double curvature(const rows *r, double t)
{
    return (generating(r, t + 1e-3) - 2 * generating(r, t) + generating(r, t - 1e-3)) / 1e-6;
}

/* The first peak of t s - K(t) + penalty log K''(t), going from 0 towards s. */
static double peak(const rows *r, double s, double penalty)
{
    double t = 0, best = -INFINITY;
    for (int level = 0; level < 4; level++) {
        const double step = copysign(pow(-0.1, level) / 4, level % 2 ? -s : s);
        for (int k = 0; k < 160; k++) {
            t += step;
            const double value =
                t * s - generating(r, t) + (penalty != 0 ? penalty * log(curvature(r, t)) : 0);
            const bool fell = value < best;
            best = value;
            if (fell)
                break;
        }
    }
    return t;
}

static double plain_tail(const rows *r, double s)
{
    const double t = peak(r, s, 0), root = sqrt(2 * (t * s - generating(r, t)));
    return fmin(fammm_normal_log_tail(root + log(fabs(t) * sqrt(curvature(r, t)) / root) / root),
                -root * root / 2);
}

START_TEST(without_random_effects_it_is_the_plain_saddlepoint)
{
    fammm_error err;
    example e = make_example(10 + _i, STUDY_INDEPENDENT, 600, (discrete_kind)(_i % DISCRETE_KINDS));
    int in_tail = 0;
    ASSERT_OK(scan_example(&e, &err));
    for (size_t v = 0; v < VARIANTS; v++) {
        const fammm_scan_result *got = &e.results[v];
        if (strcmp(got->status, "monomorphic") == 0)
            continue;
        const rows r = adjust(&e, v);
        const double normal = r.score * r.score / curvature(&r, 0);
        if (normal < 4) {
            ck_assert_double_eq_tol(got->statistic, normal, 1e-4);
        } else {
            const double expected =
                fammm_log_add(plain_tail(&r, r.score), plain_tail(&r, -r.score));
            ck_assert_double_eq_tol(got->log_p, expected, 0.005 - 0.001 * expected);
            ck_assert_double_eq_tol(got->beta / peak(&r, r.score, 0.5), 1, 0.01);
            ck_assert_double_eq_tol(fabs(got->beta) / got->standard_error, sqrt(got->statistic),
                                    1e-9);
            in_tail++;
        }
        free(r.mu);
        free(r.g);
    }
    ck_assert_int_ge(in_tail, 2);
    free_example(&e);
}
END_TEST

static fammm_fit *fit_with(const example *e, size_t v, size_t columns)
{
    fammm_error err;
    fammm_design *design;
    double *column = study_alloc(e->s->n, sizeof *column);
    ASSERT_OK(fammm_design_copy(e->design, 0, nullptr, &design, &err));
    for (size_t g = 0; g < columns; g++) {
        study_column(e->s, e->dosage + v * e->s->n_people, g ? e->s->sex : nullptr, column);
        ASSERT_OK(fammm_design_add_column(design, g ? "g:sex" : "g", column, &err));
    }
    fammm_fit *fit = discrete_fit(e->s, design, FAMMM_METHOD_DEFAULT);
    fammm_design_free(design);
    free(column);
    return fit;
}

START_TEST(ratio_and_wald_tests_equal_new_fits)
{
    fammm_error err;
    const bool is_ratio = _i % 2;
    example e = make_example(30 + _i, STUDY_MULTILEVEL, 200, (discrete_kind)(_i / 2));
    fammm_scan_options_set_test(e.options, is_ratio ? FAMMM_SCAN_LRT : FAMMM_SCAN_WALD);
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_INTERACTION, "sex", &err));
    ASSERT_OK(scan_example(&e, &err));
    for (size_t v = 3; v < 5; v++) {
        const fammm_scan_result *got = &e.results[v];
        fammm_fit *one = fit_with(&e, v, 1), *two = fit_with(&e, v, 2);
        const double se = fammm_fit_get(one, FAMMM_FIXED, 3).se, z = one->beta[3] / se;
        const double statistic = is_ratio ? 2 * (one->loglik - e.fit->loglik) : z * z;
        const double *b = two->beta + 3, c00 = two->beta_cov[18], c01 = two->beta_cov[19],
                     c11 = two->beta_cov[24];
        const double joint = is_ratio
                                 ? 2 * (two->loglik - e.fit->loglik)
                                 : (b[0] * b[0] * c11 - 2 * b[0] * b[1] * c01 + b[1] * b[1] * c00) /
                                       (c00 * c11 - c01 * c01);
        ck_assert_str_eq(got->status, "ok");
        ck_assert_double_eq_tol(got->beta, one->beta[3], 0.002 * se);
        ck_assert_double_eq_tol(got->standard_error, se, 0.001 * se);
        ck_assert_double_eq_tol(got->statistic, statistic,
                                statistic > 15 ? 1e-5 * statistic : 1e-3);
        ck_assert_double_eq_tol(got->beta_interaction, b[1], 0.002 * sqrt(c11));
        ck_assert_double_eq_tol(got->statistic_joint, joint, 1e-3 * fmax(1, joint));
        fammm_fit_free(one);
        fammm_fit_free(two);
    }
    free_example(&e);
}
END_TEST

/* The refit's variances shrink once a strong variant is in the model, so the two cannot be equal.
 */
START_TEST(a_significant_score_has_about_the_refits_effect)
{
    fammm_error err;
    example e = make_example(40 + _i, STUDY_MULTILEVEL, 500, (discrete_kind)_i);
    ASSERT_OK(scan_example(&e, &err));
    int compared = 0;
    for (size_t v = 0; v < VARIANTS; v++) {
        if (!(e.results[v].statistic > 8) || e.results[v].minor_allele_count < 20)
            continue;
        fammm_fit *refit = fit_with(&e, v, 1);
        ck_assert_double_eq_tol(e.results[v].beta / refit->beta[3], 1, 0.15);
        ck_assert_double_eq_tol(
            e.results[v].standard_error / fammm_fit_get(refit, FAMMM_FIXED, 3).se, 1, 0.2);
        fammm_fit_free(refit);
        compared++;
    }
    ck_assert_int_gt(compared, 0);
    free_example(&e);
}
END_TEST

/* A variant that only the cases carry has no finite refit, but a finite penalised effect. */
START_TEST(carriers_who_are_all_cases)
{
    fammm_error err;
    example e = make_example(50, STUDY_POLYGENIC, 400, DISCRETE_BINARY);
    memset(e.dosage, 0, e.s->n_people * sizeof *e.dosage);
    for (size_t i = 0, carriers = 0; carriers < 8; i++)
        if (e.s->y[i] == 1) {
            e.dosage[e.s->person[i]] = 1;
            carriers++;
        }
    ASSERT_OK(scan_example(&e, &err));
    ck_assert(e.results[0].beta > 1.5 && e.results[0].beta < 6);
    ck_assert(e.results[0].log_p < log(0.01) && e.results[0].log_p > 8 * log(0.2));
    fammm_scan_options_set_test(e.options, FAMMM_SCAN_WALD);
    ASSERT_OK(scan_example(&e, &err));
    ck_assert_str_eq(e.results[0].status, "separation");
    ck_assert_double_nan(e.results[0].beta);
    free_example(&e);
}
END_TEST

START_TEST(tables_and_solves_give_one_tail)
{
    fammm_error err;
    example e = make_example(60 + _i, STUDY_MULTILEVEL, 200, (discrete_kind)_i);
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_INTERACTION, "sex", &err));
    ASSERT_OK(scan_example(&e, &err));
    example solved = e;
    fammm_cov *cov = study_cov(e.s);
    fammm_fit_options options = fammm_fit_defaults();
    options.backend = FAMMM_BACKEND_SPARSE;
    const fammm_status status = fammm_fit_new(e.design, cov, &options, &solved.fit, &err);
    if (status != FAMMM_ERR_UNSUPPORTED) {
        ASSERT_OK(status);
        ASSERT_OK(scan_example(&solved, &err));
        for (size_t v = 3; v < VARIANTS; v++) {
            ck_assert_double_eq_tol(solved.results[v].log_p, e.results[v].log_p, 1e-3);
            ck_assert_double_eq_tol(solved.results[v].log_p_joint, e.results[v].log_p_joint, 1e-3);
        }
    }
    fammm_fit_free(solved.fit);
    fammm_cov_free(cov);
    free_example(&e);
}
END_TEST

/* An interaction, given the dosage, is the test of their product with the dosage as a covariate. A
 * variant that acts oppositely in the sexes leaves the null model nearly as it is. */
START_TEST(an_interaction_has_a_saddlepoint_too)
{
    fammm_error err;
    example e = make_example(70, STUDY_POLYGENIC, 600, DISCRETE_BINARY);
    const size_t n = e.s->n_people;
    size_t taken[2][2] = {};
    memset(e.dosage, 0, 2 * n * sizeof *e.dosage);
    for (size_t i = 0; i < e.s->n; i++) {
        const int sex = (int)e.s->sex[i], y = (int)e.s->y[i];
        if (taken[sex][y]++ < (sex == y ? (y ? 9U : 16U) : 1U)) {
            e.dosage[e.s->person[i]] = 1;
            e.dosage[n + (size_t)e.s->person[i]] = sex;
        }
    }
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_INTERACTION, "sex", &err));
    ASSERT_OK(scan_example(&e, &err));
    const fammm_scan_result both = e.results[0];
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_INTERACTION, nullptr, &err));
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_CONDITION, "1", &err));
    ASSERT_OK(scan_example(&e, &err));
    ck_assert_double_gt(both.statistic_interaction, 8);
    ck_assert_double_eq_tol(both.statistic_interaction / e.results[1].statistic, 1, 0.05);
    ck_assert_double_eq_tol(both.beta_interaction / e.results[1].beta, 1, 0.05);
    ck_assert_double_eq_tol(both.statistic_joint, both.statistic + both.statistic_interaction,
                            1e-9);
    free_example(&e);
}
END_TEST

START_TEST(every_failed_allocation_is_reported)
{
    fammm_error err;
    example e = make_example(80, STUDY_POLYGENIC, 60, DISCRETE_COUNTS);
    fammm_genotypes_free(e.genotypes);
    ASSERT_OK(fammm_genotypes_from_dosages(e.s->n_people, 1, e.dosage + 4 * e.s->n_people, nullptr,
                                           nullptr, &e.genotypes, &err));
    fammm_scan_options_set_test(e.options, _i ? FAMMM_SCAN_LRT : FAMMM_SCAN_SCORE);
    ASSERT_OK(fammm_scan_options_set_text(e.options, FAMMM_SCAN_INTERACTION, "sex", &err));
    fail_every_allocation(scan_example, &e);
    free_example(&e);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, without_random_effects_it_is_the_plain_saddlepoint, 0, 6);
    tcase_add_loop_test(tests, ratio_and_wald_tests_equal_new_fits, 0, 2 * DISCRETE_KINDS);
    tcase_add_loop_test(tests, a_significant_score_has_about_the_refits_effect, 0, DISCRETE_KINDS);
    tcase_add_test(tests, carriers_who_are_all_cases);
    tcase_add_loop_test(tests, tables_and_solves_give_one_tail, 0, DISCRETE_KINDS);
    tcase_add_test(tests, an_interaction_has_a_saddlepoint_too);
    tcase_add_loop_test(tests, every_failed_allocation_is_reported, 0, 2);
}
