/* Likelihood-ratio tests of fits: nesting, refusals and null distributions. */
#include "dist/tails.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A model of a study's columns, as the formula language has it. */
typedef struct model_text {
    const char *formula, *residual, *constraint;
} model_text;

static void add_ids(fammm_table *table, const char *name, size_t n, const int64_t *level)
{
    fammm_error err;
    double *values = study_alloc(n, sizeof *values);
    for (size_t i = 0; i < n; i++)
        values[i] = (double)level[i];
    ASSERT_OK(fammm_table_add_numbers(table, name, values, &err));
    free(values);
}

/* Three visits, with every term of the tests present in the trait. */
static fammm_table *make_table(uint64_t seed, size_t size, double family_variance)
{
    fammm_error err;
    fammm_table *table;
    study *s = study_new(seed, STUDY_MULTILEVEL, size);
    memcpy(s->truth, (double[]){family_variance, family_variance, 0.2, 1}, 4 * sizeof *s->truth);
    study_draw_trait(s);
    ASSERT_OK(fammm_table_new(s->n, &table, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "y", s->y, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "age", s->x + s->n, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "sex", s->sex, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "time", s->time, &err));
    add_ids(table, "id", s->n, s->person);
    add_ids(table, "fam", s->n, s->terms[0].level);
    add_ids(table, "visit", s->n, s->visit);
    study_free(s);
    return table;
}

static fammm_fit *fit_text(const fammm_table *table, model_text text, fammm_method method)
{
    fammm_error err;
    fammm_formula_options *options;
    fammm_fit_options *fit_options;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
    ASSERT_OK(fammm_formula_options_new(&options, &err));
    ASSERT_OK(fammm_formula_options_set_text(options, FAMMM_FORMULA_RESIDUAL, text.residual, &err));
    ASSERT_OK(
        fammm_formula_options_set_text(options, FAMMM_FORMULA_CONSTRAINT, text.constraint, &err));
    ASSERT_OK(fammm_formula_build(table, text.formula, options, &design, &cov, &err));
    ASSERT_OK(fammm_fit_options_new(&fit_options, &err));
    fammm_fit_options_set_method(fit_options, method);
    ASSERT_OK(fammm_fit_new(design, cov, fit_options, &fit, &err));
    fammm_fit_options_free(fit_options);
    fammm_formula_options_free(options);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return fit;
}

static fammm_status compare_fits(fammm_fit *null, fammm_fit *full, const fammm_fit_options *options,
                                 fammm_lrt *test, fammm_error *err)
{
    const fammm_status status = fammm_fit_compare(null, full, 0, 1, options, test, err);
    fammm_fit_free(null);
    fammm_fit_free(full);
    return status;
}

static fammm_lrt simulate(const fammm_fit *null, const fammm_fit *full, size_t count, uint64_t seed,
                          size_t threads)
{
    fammm_error err;
    fammm_fit_options *options;
    fammm_lrt test;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_threads(options, threads);
    ASSERT_OK(fammm_fit_compare(null, full, count, seed, options, &test, &err));
    fammm_fit_options_free(options);
    return test;
}

#define ML FAMMM_METHOD_ML
#define REML FAMMM_METHOD_REML
#define CHISQ FAMMM_REFERENCE_CHISQ
#define MIXTURE FAMMM_REFERENCE_MIXTURE
#define BOOTSTRAP FAMMM_REFERENCE_BOOTSTRAP
// clang-format off
#define PLAIN(text) {.formula = (text)}
#define OVER_VISITS(pattern) {.formula = "y ~ age", .residual = pattern "(0 + visit | id)"}
#define SLOPES(text) {.formula = "y ~ age + (1 + time | fam)", .constraint = (text)}

static const struct {
    model_text null, full;
    int df;
    fammm_reference reference;
} NESTED[] = {
    {PLAIN("y ~ age + (1|id)"), PLAIN("y ~ age + sex + time + (1|id)"), 2, CHISQ},
    {PLAIN("y ~ I(age + 2 * time) + (1|id)"), PLAIN("y ~ age + time + (1|id)"), 1, CHISQ},
    {PLAIN("y ~ offset(time) + (1|id)"), PLAIN("y ~ time + (1|id)"), 1, CHISQ},
    {PLAIN("y ~ age"), PLAIN("y ~ age + (1|id)"), 1, MIXTURE},
    {PLAIN("y ~ age"), PLAIN("y ~ age + sex + (1|id)"), 2, MIXTURE},
    {PLAIN("y ~ age + (1|id)"), PLAIN("y ~ age + (1|fam) + (1|id)"), 1, MIXTURE},
    {PLAIN("y ~ age + (1|fam)"), SLOPES(nullptr), 2, MIXTURE},
    {PLAIN("y ~ age + (1|fam)"), PLAIN("y ~ age + (1 + age | fam)"), 2, MIXTURE},
    {PLAIN("y ~ age + (1 + time || fam)"), SLOPES(nullptr), 1, CHISQ},
    {SLOPES("var(fam,time) = 0"), SLOPES(nullptr), 2, MIXTURE},
    {SLOPES("cor(fam,(Intercept),time) = 1"), SLOPES(nullptr), 1, MIXTURE},
    {SLOPES("cor(fam,(Intercept),time) = 0.5"), SLOPES(nullptr), 1, CHISQ},
    {SLOPES("var(residual) = 1"), SLOPES(nullptr), 1, CHISQ},
    {PLAIN("y ~ age + (1|fam)"), PLAIN("y ~ age + (0 + factor(sex) | fam)"), 2, MIXTURE},
    {PLAIN("y ~ age"), SLOPES(nullptr), 3, BOOTSTRAP},
    {PLAIN("y ~ age"), PLAIN("y ~ age + ar1(0 + visit | fam)"), 2, BOOTSTRAP},
    {PLAIN("y ~ age + (1|fam)"), PLAIN("y ~ age + ar1(0 + visit | fam)"), 1, MIXTURE},
    {PLAIN("y ~ age + (1|id)"), PLAIN("y ~ age + car1(time | id)"), 1, MIXTURE},
    {PLAIN("y ~ age"), OVER_VISITS("ar1"), 1, CHISQ},
    {PLAIN("y ~ age + (1|id)"), OVER_VISITS("us"), 4, CHISQ},
    {PLAIN("y ~ age + (1|id)"), OVER_VISITS("csh"), 2, CHISQ},
    {OVER_VISITS("cs"), OVER_VISITS("toep"), 1, CHISQ},
    {OVER_VISITS("ar1"), OVER_VISITS("toeph"), 3, CHISQ},
    {OVER_VISITS("arh1"), OVER_VISITS("us"), 2, CHISQ},
    {PLAIN("y ~ age"), {.formula = "y ~ age", .residual = "diag(0 + visit)"}, 2, CHISQ},
};

static const struct {
    model_text null, full;
    fammm_method method;
    fammm_status status;
    const char *words;
} REFUSED[] = {
    {PLAIN("y ~ age + (1|id)"), PLAIN("y ~ age + sex + (1|id)"), REML, FAMMM_ERR_MODEL, "the method ML"},
    {PLAIN("y ~ time + (1|id)"), PLAIN("y ~ age + sex + (1|id)"), ML, FAMMM_ERR_MODEL, "effect time"},
    {PLAIN("y ~ offset(time)"), PLAIN("y ~ age"), ML, FAMMM_ERR_MODEL, "offset"},
    {PLAIN("y ~ age + (1|id)"), SLOPES(nullptr), REML, FAMMM_ERR_MODEL, "not nested"},
    {SLOPES(nullptr), PLAIN("y ~ age + (1|fam)"), REML, FAMMM_ERR_MODEL, "not nested"},
    {OVER_VISITS("cs"), OVER_VISITS("arh1"), REML, FAMMM_ERR_MODEL, "not nested"},
    {PLAIN("y ~ age + (1|fam)"), SLOPES("var(residual) = 1"), REML, FAMMM_ERR_MODEL, "not nested"},
    {PLAIN("y ~ age + (1|id)"), OVER_VISITS("cs"), REML, FAMMM_ERR_MODEL, "nothing to test"},
    {PLAIN("time ~ age"), PLAIN("y ~ age + (1|id)"), REML, FAMMM_ERR_DATA, "response"},
};
// clang-format on

static constexpr int N_NESTED = sizeof NESTED / sizeof *NESTED;

START_TEST(each_nested_pair_gets_its_null_distribution)
{
    fammm_error err;
    fammm_lrt test;
    fammm_table *table = make_table((uint64_t)_i / N_NESTED, 60, 0.3);
    const int c = _i % N_NESTED;
    ASSERT_OK(compare_fits(fit_text(table, NESTED[c].null, ML), fit_text(table, NESTED[c].full, ML),
                           nullptr, &test, &err));
    ck_assert_int_eq((int)test.df, NESTED[c].df);
    ck_assert_int_eq(test.reference, NESTED[c].reference);
    const double tail = exp(fammm_chisq_log_tail(test.statistic, test.df));
    const double lighter = exp(fammm_chisq_log_tail(test.statistic, test.df - 1));
    if (test.statistic == 0.0)
        ck_assert(test.p == 1.0);
    else if (test.reference != BOOTSTRAP)
        ck_assert_double_eq_tol(test.p, test.reference == CHISQ ? tail : (tail + lighter) / 2,
                                1e-12);
    ck_assert_double_eq_tol(test.lod, (test.loglik_full - test.loglik_null) / log(10), 1e-6);
    fammm_table_free(table);
}
END_TEST

START_TEST(other_pairs_are_refused_with_the_reason)
{
    fammm_error err;
    fammm_lrt test;
    fammm_table *table = make_table(1, 60, 0.3);
    ASSERT_FAILS(compare_fits(fit_text(table, REFUSED[_i].null, REFUSED[_i].method),
                              fit_text(table, REFUSED[_i].full, REFUSED[_i].method), nullptr, &test,
                              &err),
                 REFUSED[_i].status, REFUSED[_i].words);
    fammm_table_free(table);
}
END_TEST

START_TEST(fits_must_share_their_rows_and_method)
{
    fammm_error err;
    fammm_lrt test;
    fammm_table *table = make_table(1, 60, 0.3), *other = make_table(1, 50, 0.3);
    const model_text null = PLAIN("y ~ age"), full = PLAIN("y ~ age + (1|id)");
    ASSERT_FAILS(
        compare_fits(fit_text(other, null, ML), fit_text(table, full, ML), nullptr, &test, &err),
        FAMMM_ERR_DATA, "same rows");
    ASSERT_FAILS(
        compare_fits(fit_text(table, null, ML), fit_text(table, full, REML), nullptr, &test, &err),
        FAMMM_ERR_MODEL, "method");
    fammm_table_free(table);
    fammm_table_free(other);
}
END_TEST

START_TEST(a_restricted_test_does_not_depend_on_the_coding_of_fixed_effects)
{
    fammm_error err;
    fammm_lrt same, recoded;
    fammm_table *table = make_table(1, 60, 0.3);
    const model_text full = PLAIN("y ~ age + (1|id)");
    ASSERT_OK(compare_fits(fit_text(table, (model_text)PLAIN("y ~ age"), REML),
                           fit_text(table, full, REML), nullptr, &same, &err));
    ASSERT_OK(compare_fits(fit_text(table, (model_text)PLAIN("y ~ scale(age)"), REML),
                           fit_text(table, full, REML), nullptr, &recoded, &err));
    ck_assert_double_eq_tol(recoded.statistic, same.statistic, 1e-7);
    fammm_table_free(table);
}
END_TEST

/* Two and three variances at zero. Their weights matter: a plain chi-square is far off. */
START_TEST(a_mixture_agrees_with_the_bootstrap)
{
    static const model_text full[] = {
        PLAIN("y ~ age + (1|id) + (1|fam:visit) + (1|fam:sex)"),
        PLAIN("y ~ age + (1|id) + (1|fam) + (1|fam:visit) + (1|fam:sex)")};
    fammm_table *table = make_table(5, 250, 0.0);
    fammm_fit *smaller = fit_text(table, (model_text)PLAIN("y ~ age + (1|id)"), REML);
    fammm_fit *larger = fit_text(table, full[_i], REML);
    const fammm_lrt mixture = simulate(smaller, larger, 0, 1, 1);
    ck_assert_int_eq(mixture.reference, MIXTURE);
    const double margin = 3.5 * sqrt(mixture.p * (1 - mixture.p) / 500);
    ck_assert_double_gt(exp(fammm_chisq_log_tail(mixture.statistic, mixture.df)),
                        mixture.p + 2 * margin);
    ck_assert_double_eq_tol(simulate(smaller, larger, 500, 1, 1).p, mixture.p, margin);
    fammm_fit_free(smaller);
    fammm_fit_free(larger);
    fammm_table_free(table);
}
END_TEST

/* In a balanced layout the restricted test is the F test. */
START_TEST(the_exact_test_and_the_bootstrap_give_the_f_test)
{
    static const double y[] = {1.2, 0.1, 0.9, 2.2, 1.1, 1.9, 0.3, 1.4, -0.2, 1.0, 2.4, 0.8};
    static const double group[] = {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3};
    double means[4] = {}, mean = 0.0, between = 0.0, within = 0.0;
    for (size_t i = 0; i < 12; i++) {
        means[i / 3] += y[i] / 3;
        mean += y[i] / 12;
    }
    for (size_t i = 0; i < 12; i++) {
        between += pow(means[i / 3] - mean, 2) / 3;
        within += pow(y[i] - means[i / 3], 2) / 8;
    }
    const double p = exp(fammm_f_log_tail(between / within, 3, 8));
    fammm_error err;
    fammm_table *table;
    ASSERT_OK(fammm_table_new(12, &table, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "y", y, &err));
    ASSERT_OK(fammm_table_add_numbers(table, "g", group, &err));
    const fammm_method method = _i ? ML : REML;
    const size_t count = _i ? 4000 : 200000;
    fammm_fit *null = fit_text(table, (model_text)PLAIN("y ~ 1"), method);
    fammm_fit *full = fit_text(table, (model_text)PLAIN("y ~ (1|g)"), method);
    const fammm_lrt test = simulate(null, full, count, 5, 1);
    ck_assert_int_eq(test.reference, _i ? BOOTSTRAP : FAMMM_REFERENCE_EXACT);
    ck_assert_uint_eq(test.simulations, count);
    ck_assert_double_eq_tol(test.p, p, 4 * sqrt(p * (1 - p) / (double)count));
    ck_assert(simulate(null, full, count, 5, 3).p == test.p);
    ck_assert(simulate(null, full, count, 6, 1).p != test.p);
    fammm_fit_free(null);
    fammm_fit_free(full);
    fammm_table_free(table);
}
END_TEST

static fammm_fit *fit_study(study *s, bool without_first, fammm_family family)
{
    fammm_error err;
    fammm_fit *fit;
    s->constraints[0] = (study_constraint){0, -1, 0.0};
    s->n_constraints = without_first;
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_cov(s);
    ASSERT_OK(fammm_design_set_family(design, family, &err));
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_design_free(design);
    fammm_cov_free(cov);
    return fit;
}

/* A singular matrix, probands and a binary trait: each simulated p is near the mixture's. */
START_TEST(simulations_serve_every_kind_of_model)
{
    const fammm_family family = _i == 2 ? FAMMM_BINOMIAL : FAMMM_GAUSSIAN;
    study *s = study_new(3, _i == 1 ? STUDY_PROBANDS : STUDY_POLYGENIC, 200);
    s->truth[0] = 0.3;
    study_draw_trait(s);
    for (size_t i = 0; family == FAMMM_BINOMIAL && i < s->n; i++) {
        s->y[i] = s->y[i] > 5.6;
        if (s->weights)
            s->weights[i] = 1.0;
    }
    fammm_fit *null = fit_study(s, true, family), *full = fit_study(s, false, family);
    const fammm_lrt mixture = simulate(null, full, 0, 1, 1),
                    drawn = simulate(null, full, 300, 1, 2);
    ck_assert_int_eq(drawn.reference, _i ? BOOTSTRAP : FAMMM_REFERENCE_EXACT);
    ck_assert(mixture.p > 0.02 && mixture.p < 0.5);
    ck_assert_double_eq_tol(drawn.p, mixture.p, 4 * sqrt(mixture.p / 300));
    fammm_fit_free(null);
    fammm_fit_free(full);
    study_free(s);
}
END_TEST

static fammm_status compare_pair(void *context, fammm_error *err)
{
    fammm_fit **fits = context;
    fammm_lrt test;
    return fammm_fit_compare(fits[0], fits[1], 1, 1, nullptr, &test, err);
}

START_TEST(every_allocation_may_fail)
{
    study *s = study_new(2, _i ? STUDY_PROBANDS : STUDY_POLYGENIC, 60);
    s->truth[0] = 5.0;
    study_draw_trait(s);
    fammm_fit *fits[] = {fit_study(s, true, FAMMM_GAUSSIAN), fit_study(s, false, FAMMM_GAUSSIAN)};
    fail_every_allocation(compare_pair, (void *)fits);
    fammm_fit_free(fits[0]);
    fammm_fit_free(fits[1]);
    study_free(s);
}
END_TEST

START_TEST(plain_numbers_are_tested_in_logs)
{
    ck_assert_double_eq_tol(fammm_z_test(-3.919927969, 2).p, 0.05, 1e-9);
    ck_assert_double_eq_tol(fammm_lr_test(-2000, 0, 2).log_p, -2000, 1e-9);
    ck_assert(fammm_lr_test(-1, -1.000001, 1).p == 1.0);
    ck_assert(isnan(fammm_z_test(1, 0).p) && isnan(fammm_lr_test(NAN, 0, 1).p));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_nested_pair_gets_its_null_distribution, 0,
                        N_NESTED * study_seed_count(1));
    tcase_add_loop_test(tests, other_pairs_are_refused_with_the_reason, 0,
                        sizeof REFUSED / sizeof *REFUSED);
    tcase_add_test(tests, fits_must_share_their_rows_and_method);
    tcase_add_test(tests, a_restricted_test_does_not_depend_on_the_coding_of_fixed_effects);
    tcase_add_loop_test(tests, a_mixture_agrees_with_the_bootstrap, 0, 2);
    tcase_add_loop_test(tests, the_exact_test_and_the_bootstrap_give_the_f_test, 0, 2);
    tcase_add_loop_test(tests, simulations_serve_every_kind_of_model, 0, 3);
    tcase_add_loop_test(tests, every_allocation_may_fail, 0, 2);
    tcase_add_test(tests, plain_numbers_are_tested_in_logs);
}
