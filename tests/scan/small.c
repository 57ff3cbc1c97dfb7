/* Scans of small samples, whose likelihoods have several maxima, against dense grids. */
#include "dist/random.h"
#include "linalg/dense.h"
#include "support/oracle.h"
#include "support/scanning.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static constexpr int VARIANTS = 12;
/* Of the logit of a share from -16 to 16, whose ends stand for the bounds. */
static constexpr int GRID = 161;

typedef struct trial {
    study *s;
    double *variants;
    oracle_model model;
    double *extra;
    double tolerance;
} trial;

static trial start_trial(int seed, study_kind kind, size_t size, bool restricted)
{
    trial t = {.s = study_new((uint64_t)seed, kind, size), .tolerance = 1e-3};
    t.variants = scanning_variants(t.s, VARIANTS, true);
    t.extra = study_alloc(2 * t.s->n, sizeof *t.extra);
    t.model = (oracle_model){.study = t.s, .restricted = restricted, .extra = t.extra};
    return t;
}

static void end_trial(trial *t)
{
    free(t->extra);
    free(t->variants);
    study_free(t->s);
}

static void choose_variant(trial *t, size_t v, size_t columns)
{
    const double *dosage = t->variants + v * t->s->n_people;
    scanning_column(t->s, dosage, nullptr, t->extra);
    scanning_column(t->s, dosage, t->s->sex, t->extra + t->s->n);
    t->model.n_extra = columns;
}

/* Its results are empty if the null model has no maximum. */
static scanned scan_trial(const trial *t, fammm_scan_test test, const char *interaction)
{
    fammm_fit *fit = scanning_fit(t->s, t->model.restricted ? FAMMM_METHOD_REML : FAMMM_METHOD_ML,
                                  FAMMM_BACKEND_AUTO);
    fammm_scan_options *options = scanning_options(test, interaction, t->tolerance);
    const scanned all =
        fit ? scanning_dosages(fit, t->s->n_people, VARIANTS, t->variants, options) : (scanned){};
    fammm_scan_options_free(options);
    fammm_fit_free(fit);
    return all;
}

/* At the best multiple of these variances. */
static oracle_result at_best_scale(const trial *t, double *variances)
{
    const oracle_result unscaled = oracle_evaluate(&t->model, variances);
    double freedom = t->model.restricted ? -(double)unscaled.p : 0.0;
    for (size_t i = 0; i < t->s->n; i++)
        freedom += !t->s->is_proband || !t->s->is_proband[i];
    for (size_t k = 0; k < t->s->n_parameters; k++)
        variances[k] *= unscaled.rss / freedom;
    return isfinite(unscaled.loglik) ? oracle_evaluate(&t->model, variances) : unscaled;
}

/* The first variance against the residual's, with any between them as its constraint has it. */
static oracle_result at_logit(const trial *t, double logit)
{
    double variances[STUDY_MAX_PARAMETERS] = {exp(logit)};
    variances[1] = t->s->kind == STUDY_EQUAL_TERMS ? variances[0] : 0.0;
    variances[t->s->n_parameters - 1] = 1.0;
    return at_best_scale(t, variances);
}

static double refine(const trial *t, double low, double high)
{
    while (high - low > 1e-7) {
        const double left = low + 0.4 * (high - low), right = high - 0.4 * (high - low);
        if (at_logit(t, left).loglik < at_logit(t, right).loglik)
            low = left;
        else
            high = right;
    }
    return low;
}

typedef struct landscape {
    oracle_result top;
    size_t peaks, place; /* of the top, in the grid */
} landscape;

/* Under ML, where V has next to no variance along the intercept. */
static bool is_spike(const trial *t, const oracle_result *at)
{
    const size_t n = t->s->n;
    double *v = oracle_covariance(t->s, at->parameters), sum = 0.0, trace = 0.0;
    for (size_t i = 0; i < n * n; i++) {
        sum += v[i];
        trace += i % (n + 1) ? 0.0 : v[i];
    }
    free(v);
    return !t->model.restricted && sum < 1e-3 * trace;
}

/* A rise that ends at a singular V is no maximum. */
static landscape search_ratio(const trial *t)
{
    const double step = 32.0 / (GRID - 1);
    double height[GRID];
    for (size_t j = 0; j < GRID; j++)
        height[j] = at_logit(t, step * (double)j - 16.0).loglik;
    landscape out = {.top.loglik = -INFINITY};
    for (size_t j = 0; j < GRID; j++) {
        const double before = height[j ? j - 1 : j], after = height[j + 1 < GRID ? j + 1 : j];
        if (before > height[j] || after > height[j] || !isfinite(height[j]) ||
            (j + 1 == GRID && height[j] > before + 1e-3))
            continue;
        double logit = step * (double)j - 16.0;
        if (j % (GRID - 1))
            logit = refine(t, logit - step, logit + step);
        if (!isfinite(at_logit(t, logit + 1e-5).loglik))
            continue;
        const oracle_result peak = at_logit(t, logit);
        if (is_spike(t, &peak))
            continue;
        out.peaks++;
        if (peak.loglik > out.top.loglik) {
            out.top = peak;
            out.place = j;
        }
    }
    return out;
}

static void expect_result(const trial *t, size_t v, const fammm_scan_result *got,
                          const fammm_scan_result *dense)
{
    /* Without kinship, nothing informs a column that only probands carry. */
    if (dense->standard_error > 1e3 || dense->standard_error_interaction > 1e3)
        return;
    ck_assert_msg(scanning_excess(got, dense) <= 1.0,
                  "%s, seed %d, %zu rows, variant %zu: %g times the allowed error; statistics %.8g "
                  "and %.8g, jointly %.8g and %.8g",
                  t->s->name, (int)t->s->seed, t->s->n, v, scanning_excess(got, dense),
                  got->statistic, dense->statistic, got->statistic_joint, dense->statistic_joint);
}

typedef struct census {
    size_t compared, several, lower, upper; /* with several maxima; with the top on either bound */
} census;

static void compare_ratio(trial *t, fammm_scan_test test, bool interacts, census *seen)
{
    const scanned got = scan_trial(t, test, interacts ? "sex" : nullptr);
    oracle_result null = search_ratio(t).top;
    const double null_loglik = null.loglik;
    size_t without_maximum = 0;
    for (size_t v = 0; isfinite(null_loglik) && v < got.count; v++) {
        if (strcmp(got.result[v].status, "ok") != 0)
            continue;
        oracle_result fits[2];
        bool has_maximum = true;
        for (size_t m = 0; m <= interacts; m++) {
            choose_variant(t, v, m + 1);
            const landscape found = search_ratio(t);
            fits[m] = found.top;
            has_maximum &= found.top.loglik > at_best_scale(t, null.parameters).loglik - 1e-6;
            seen->several += found.peaks > 1;
            seen->lower += found.place == 0;
            seen->upper += found.place == GRID - 1;
        }
        if (!has_maximum) {
            ck_assert_uint_le(++without_maximum, got.info.shifted);
            continue;
        }
        const fammm_scan_result dense =
            scanning_expected(test == FAMMM_SCAN_LRT, null_loglik, 1U + interacts, fits);
        expect_result(t, v, &got.result[v], &dense);
        seen->compared++;
    }
    free(got.result);
}

START_TEST(one_ratio_has_the_highest_maximum_of_a_grid)
{
    static const study_kind KINDS[] = {STUDY_POLYGENIC, STUDY_DENSE, STUDY_PROBANDS,
                                       STUDY_EQUAL_TERMS, STUDY_ZERO_VARIANCE};
    census seen = {};
    for (int k = 0; k < 15; k++) {
        trial t = start_trial(15 * _i + k, KINDS[k % 5], k % 2 ? 16 : 24, _i % 3 == 2);
        compare_ratio(&t, _i % 3 ? FAMMM_SCAN_WALD : FAMMM_SCAN_LRT, k % 4 == 0, &seen);
        end_trial(&t);
    }
    ck_assert_uint_ge(seen.compared, 100);
    ck_assert(_i >= 3 || (seen.several > 0 && seen.lower > 0 && seen.upper > 0));
}
END_TEST

/* Centre the matrix on the analysed people, and add `nugget` to its diagonal. */
static void centre_matrix(study *s, double nugget)
{
    const size_t n = s->n_people;
    double *matrix = s->other_matrix, *mean = study_alloc(n + 1, sizeof *mean);
    for (size_t i = 0; i < s->n; i++)
        for (size_t j = 0; j < n; j++)
            mean[j] += matrix[j + (size_t)s->person[i] * n] / (double)s->n;
    for (size_t i = 0; i < s->n; i++)
        mean[n] += mean[s->person[i]] / (double)s->n;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            matrix[i + j * n] += mean[n] - (mean[i] + mean[j]) + (i == j ? nugget : 0.0);
    free(mean);
}

START_TEST(a_matrix_may_be_singular_or_indefinite)
{
    census seen = {};
    for (int k = 0; k < 4; k++) {
        trial t = start_trial(4 * _i + k, STUDY_DENSE, 30, k % 2);
        centre_matrix(t.s, _i % 2 ? -0.1 : 0.0);
        compare_ratio(&t, k % 2 ? FAMMM_SCAN_WALD : FAMMM_SCAN_LRT, false, &seen);
        end_trial(&t);
    }
    ck_assert_uint_ge(seen.compared, VARIANTS);
}
END_TEST

static void tell_twins_apart(study *s)
{
    for (size_t j = 0; j < s->n_people; j++)
        s->other_matrix[j + j * s->n_people] += 0.3;
}

/* Rounding of either sign is all that a centred GRM has along the intercept. The grid passes over
 * the rise towards that, and so must the fit, the tables and the full refits. */
START_TEST(the_spike_of_a_centred_matrix_is_no_maximum)
{
    size_t passed_over = 0;
    for (int k = 0; k < 4; k++) {
        trial t = start_trial(4 * _i + k, STUDY_DENSE, 30, false);
        tell_twins_apart(t.s);
        centre_matrix(t.s, k % 2 ? 1e-8 : -1e-8);
        const landscape null = search_ratio(&t);
        if (null.peaks > 0) {
            fammm_fit *fit = study_fit(t.s, FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
            ck_assert_double_eq_tol(fammm_fit_inspect(fit).loglik, null.top.loglik, 1e-5);
            fammm_fit_free(fit);
            passed_over += at_logit(&t, 16.0).loglik > null.top.loglik;
            census seen = {};
            t.tolerance = _i % 2 ? 0.0 : 1e-3;
            compare_ratio(&t, FAMMM_SCAN_LRT, false, &seen);
            ck_assert_uint_gt(seen.compared, 0);
        }
        end_trial(&t);
    }
    ck_assert(_i >= 2 || passed_over > 0);
}
END_TEST

/* A trait along the matrix's larger eigenvalues asks for less than no residual. */
static void leave_no_residual(trial *t)
{
    study *s = t->s;
    for (size_t i = 0; i < s->n; i++) {
        t->extra[i] = 0.0;
        for (size_t j = 0; j < s->n; j++)
            t->extra[i] +=
                s->other_matrix[s->person[i] + s->person[j] * (int64_t)s->n_people] * s->y[j];
    }
    memcpy(s->y, t->extra, s->n * sizeof *t->extra);
}

static void add_to_matrix(study *s, double constant)
{
    for (size_t i = 0; i < s->n_people * s->n_people; i++)
        s->other_matrix[i] += constant;
}

/* Missing calls leave a GRM a negative variance along the intercept. REML does not see that
 * direction, so the grid may use a matrix that is regular there. */
START_TEST(reml_tests_variants_where_a_centred_matrix_leaves_no_residual)
{
    trial t = start_trial(1, STUDY_DENSE, 30, true);
    tell_twins_apart(t.s);
    centre_matrix(t.s, 0.0);
    leave_no_residual(&t);
    add_to_matrix(t.s, (_i % 2 ? -0.02 : -1e-7) / (double)t.s->n);
    t.tolerance = _i / 2 ? 0.0 : 1e-3;
    const scanned all = scan_trial(&t, FAMMM_SCAN_WALD, nullptr);
    ck_assert_uint_eq(all.count, VARIANTS);
    fammm_fit *fit = study_fit(t.s, FAMMM_METHOD_REML, FAMMM_ALGORITHM_AUTO);
    ck_assert(fammm_fit_converged(fit) && fammm_fit_get(fit, FAMMM_VARIANCE, 1).value == 0.0);
    add_to_matrix(t.s, 1.0);
    ck_assert_double_eq_tol(fammm_fit_inspect(fit).loglik, search_ratio(&t).top.loglik, 1e-4);
    fammm_fit_free(fit);
    for (size_t v = 0; v < VARIANTS; v++) {
        ck_assert_str_eq(all.result[v].status, "ok");
        choose_variant(&t, v, 1);
        const oracle_result top = search_ratio(&t).top;
        const fammm_scan_result dense = scanning_expected(false, 0.0, 1, &top);
        expect_result(&t, v, &all.result[v], &dense);
    }
    free(all.result);
    end_trial(&t);
}
END_TEST

static trial start_with_only_the_spike(double rounding)
{
    trial t = start_trial(1, STUDY_DENSE, 30, false);
    tell_twins_apart(t.s);
    centre_matrix(t.s, rounding);
    leave_no_residual(&t);
    ck_assert_uint_eq(search_ratio(&t).peaks, 0);
    return t;
}

/* The constant is the mean diagonal over the number of people. */
static void shift_matrix(study *s)
{
    double trace = 0.0;
    for (size_t i = 0; i < s->n; i++)
        trace += s->other_matrix[s->person[i] * ((int64_t)s->n_people + 1)];
    add_to_matrix(s, trace / (double)(s->n * s->n));
}

static double expect_shifted_scan(trial *t)
{
    const scanned all = scan_trial(t, FAMMM_SCAN_LRT, nullptr);
    shift_matrix(t->s);
    const double null_loglik = search_ratio(t).top.loglik;
    ck_assert_uint_eq(all.count, VARIANTS);
    for (size_t v = 0; v < VARIANTS; v++) {
        ck_assert_str_eq(all.result[v].status, "ok");
        choose_variant(t, v, 1);
        const oracle_result top = search_ratio(t).top;
        const fammm_scan_result dense = scanning_expected(true, null_loglik, 1, &top);
        expect_result(t, v, &all.result[v], &dense);
    }
    free(all.result);
    return null_loglik;
}

START_TEST(with_only_the_spike_a_constant_joins_the_matrix)
{
    trial t = start_with_only_the_spike(_i ? 1e-8 : -1e-5);
    fammm_fit *fit = study_fit(t.s, FAMMM_METHOD_ML, FAMMM_ALGORITHM_AUTO);
    ck_assert_ptr_nonnull(strstr(fammm_fit_inspect(fit).notes[0], "a constant was added"));
    ck_assert_double_eq_tol(fammm_fit_inspect(fit).loglik, expect_shifted_scan(&t), 1e-5);
    fammm_fit_free(fit);
    end_trial(&t);
}
END_TEST

/* The first variant is all the residual that the null model has. */
static trial start_with_a_spike_for_one_variant(void)
{
    trial t = start_with_only_the_spike(1e-8);
    fammm_random random = fammm_random_start(1, 0);
    for (size_t i = 0; i < t.s->n_people; i++)
        t.variants[i] = fammm_random_binomial(&random, 2, 0.5);
    scanning_column(t.s, t.variants, nullptr, t.extra);
    for (int effect = 1; effect < 1000 && !search_ratio(&t).peaks; effect *= 2)
        fammm_axpy(t.s->n, effect, t.extra, t.s->y);
    ck_assert_uint_gt(search_ratio(&t).peaks, 0);
    return t;
}

START_TEST(only_variants_with_only_the_spike_get_the_constant)
{
    trial t = start_with_a_spike_for_one_variant();
    t.tolerance = _i ? 0.0 : 1e-3;
    const scanned all = scan_trial(&t, FAMMM_SCAN_LRT, nullptr);
    ck_assert_uint_eq(all.count, VARIANTS);
    bool is_done[VARIANTS] = {false};
    size_t done[2] = {};
    for (int is_shifted = 0; is_shifted < 2; is_shifted++) {
        t.model.n_extra = 0;
        const double null_loglik = search_ratio(&t).top.loglik;
        for (size_t v = 0; v < VARIANTS; v++) {
            choose_variant(&t, v, 1);
            const landscape found = search_ratio(&t);
            if (is_done[v] || !found.peaks)
                continue;
            const fammm_scan_result dense = scanning_expected(true, null_loglik, 1, &found.top);
            ck_assert_str_eq(all.result[v].status, "ok");
            expect_result(&t, v, &all.result[v], &dense);
            is_done[v] = true;
            done[is_shifted]++;
        }
        shift_matrix(t.s);
    }
    ck_assert(done[0] > 0 && done[1] > 0 && done[0] + done[1] == VARIANTS);
    ck_assert_uint_eq(all.info.shifted, done[1]);
    free(all.result);
    end_trial(&t);
}
END_TEST

/* A constraint keeps the matrix as it is. */
START_TEST(a_fit_with_only_the_spike_says_so)
{
    fammm_error err;
    trial t = start_with_only_the_spike(_i ? 1e-8 : -1e-5);
    fammm_design *design = study_design(t.s);
    fammm_cov *cov = study_cov(t.s);
    fammm_fit_options *options;
    fammm_fit *fit = nullptr;
    char constraint[80];
    (void)snprintf(constraint, sizeof constraint, "var(%s) = 3", t.s->terms[0].name);
    ASSERT_OK(fammm_cov_constrain(cov, constraint, &err));
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, FAMMM_METHOD_ML);
    if (_i) {
        ASSERT_OK(fammm_fit_new(design, cov, options, &fit, &err));
        ck_assert_ptr_nonnull(strstr(fammm_fit_inspect(fit).notes[0], "fit by REML"));
    } else {
        ASSERT_FAILS(fammm_fit_new(design, cov, options, &fit, &err), FAMMM_ERR_NUMERICAL,
                     "fit by REML");
    }
    fammm_fit_free(fit);
    fammm_fit_options_free(options);
    fammm_design_free(design);
    fammm_cov_free(cov);
    end_trial(&t);
}
END_TEST

/* The climb from the highest point of a grid over three variances. */
static oracle_result search_shares(const trial *t)
{
    const int steps = 16;
    oracle_result top = {.loglik = -INFINITY};
    for (int i = 0; i <= steps; i++)
        for (int j = -24; j <= 12; j++) {
            double variances[STUDY_MAX_PARAMETERS] = {i, steps - i, steps * exp(0.5 * j)};
            const oracle_result next = at_best_scale(t, variances);
            if (next.loglik > top.loglik)
                top = next;
        }
    return oracle_maximise(&t->model, top.parameters);
}

/* As when a column fits the difference between twins exactly. */
static bool is_nearly_singular(const trial *t, oracle_result top)
{
    double *variances = top.parameters;
    const bool is_tiny = variances[2] < 1e-4 * (variances[0] + variances[1]);
    variances[2] = 0.0;
    return is_tiny && !isfinite(oracle_evaluate(&t->model, variances).loglik);
}

START_TEST(three_variances_have_the_highest_maximum_of_a_grid)
{
    static const study_kind KINDS[] = {STUDY_HOUSEHOLD, STUDY_LINKAGE, STUDY_CROSSED,
                                       STUDY_PROBANDS_VISITS};
    const fammm_scan_test test = _i % 3 ? FAMMM_SCAN_LRT : FAMMM_SCAN_WALD;
    const bool interacts = _i / 4 % 2;
    trial t = start_trial(_i, KINDS[_i % 4], _i % 4 < 2 ? 36 : 20, test == FAMMM_SCAN_WALD);
    const scanned got = scan_trial(&t, test, interacts ? "sex" : nullptr);
    const double null_loglik = search_shares(&t).loglik;
    size_t compared = 0;
    for (size_t v = 0; v < got.count; v++) {
        if (strcmp(got.result[v].status, "ok") != 0)
            continue;
        oracle_result fits[2];
        for (size_t m = 0; m <= interacts; m++) {
            choose_variant(&t, v, m + 1);
            fits[m] = search_shares(&t);
        }
        if (is_nearly_singular(&t, fits[interacts]))
            continue;
        const fammm_scan_result dense =
            scanning_expected(test == FAMMM_SCAN_LRT, null_loglik, 1U + interacts, fits);
        expect_result(&t, v, &got.result[v], &dense);
        compared++;
    }
    ck_assert_uint_ge(compared, got.count / 3);
    free(got.result);
    end_trial(&t);
}
END_TEST

static const study_kind ROUTES[] = {STUDY_PROBANDS, STUDY_HOUSEHOLD, STUDY_SLOPES};

/* The second half repeats the first, and a shard of it has seen none of those. */
START_TEST(a_result_does_not_depend_on_earlier_variants_or_threads)
{
    fammm_error err;
    trial t = start_trial(2, ROUTES[_i], 20, false);
    const size_t half = VARIANTS / 2, n = t.s->n_people;
    for (size_t v = 0; v < half; v++)
        memcpy(t.variants + (VARIANTS - 1 - v) * n, t.variants + v * n, n * sizeof *t.variants);
    const scanned whole = scan_trial(&t, FAMMM_SCAN_LRT, "sex");
    ck_assert_uint_ge(whole.info.refitted, VARIANTS);
    fammm_fit *fit = scanning_fit(t.s, FAMMM_METHOD_ML, FAMMM_BACKEND_AUTO);
    fammm_scan_options *options = scanning_options(FAMMM_SCAN_LRT, "sex", 1e-3);
    fammm_genotypes *genotypes;
    fammm_scan *scan;
    ASSERT_OK(
        fammm_genotypes_from_dosages(n, VARIANTS, t.variants, nullptr, nullptr, &genotypes, &err));
    ASSERT_OK(fammm_genotypes_set_shard(genotypes, 1, 2, &err));
    fammm_genotypes_set_threads(genotypes, 3);
    ASSERT_OK(fammm_scan_new(fit, genotypes, options, &scan, &err));
    const scanned part = scanning_run(scan);
    ck_assert_uint_eq(part.count, half);
    for (size_t v = 0; v < half; v++) {
        scanning_expect_same_bits(&part.result[v], &whole.result[half + v]);
        scanning_expect_same_bits(&part.result[v], &whole.result[half - 1 - v]);
    }
    free(part.result);
    free(whole.result);
    fammm_scan_free(scan);
    fammm_genotypes_free(genotypes);
    fammm_scan_options_free(options);
    fammm_fit_free(fit);
    end_trial(&t);
}
END_TEST

typedef struct job {
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *options;
} job;

static fammm_status scan_once(void *context, fammm_error *err)
{
    const job *self = context;
    fammm_scan *scan = nullptr;
    fammm_status status = fammm_scan_new(self->fit, self->genotypes, self->options, &scan, err);
    if (status == FAMMM_OK)
        status = fammm_scan_collect(scan, 1, nullptr, nullptr, nullptr, err);
    if (status == FAMMM_OK && fammm_scan_inspect(scan, 0).refitted != 1)
        status = FAMMM_ERR_MODEL;
    fammm_scan_free(scan);
    return status;
}

START_TEST(every_allocation_may_fail)
{
    fammm_error err;
    const bool is_centred = _i == 2;
    trial t = _i == 3 ? start_with_a_spike_for_one_variant()
                      : start_trial(2, is_centred ? STUDY_DENSE : ROUTES[_i], 20, is_centred);
    if (is_centred)
        centre_matrix(t.s, 0.0);
    job self = {
        scanning_fit(t.s, is_centred ? FAMMM_METHOD_REML : FAMMM_METHOD_ML, FAMMM_BACKEND_AUTO),
        nullptr,
        scanning_options(is_centred ? FAMMM_SCAN_WALD : FAMMM_SCAN_LRT, nullptr, t.tolerance)};
    ASSERT_OK(fammm_genotypes_from_dosages(t.s->n_people, 1, t.variants, nullptr, nullptr,
                                           &self.genotypes, &err));
    fail_every_allocation(scan_once, &self);
    fammm_scan_options_free(self.options);
    fammm_genotypes_free(self.genotypes);
    fammm_fit_free(self.fit);
    end_trial(&t);
}
END_TEST

void add_tests(TCase *tests)
{
    const int seeds = study_seed_count(1);
    tcase_add_loop_test(tests, one_ratio_has_the_highest_maximum_of_a_grid, 0, 3 * seeds);
    tcase_add_loop_test(tests, a_matrix_may_be_singular_or_indefinite, 0, 2 * seeds);
    tcase_add_loop_test(tests, the_spike_of_a_centred_matrix_is_no_maximum, 0, 2 * seeds);
    tcase_add_loop_test(tests, reml_tests_variants_where_a_centred_matrix_leaves_no_residual, 0, 4);
    tcase_add_loop_test(tests, with_only_the_spike_a_constant_joins_the_matrix, 0, 2);
    tcase_add_loop_test(tests, only_variants_with_only_the_spike_get_the_constant, 0, 2);
    tcase_add_loop_test(tests, a_fit_with_only_the_spike_says_so, 0, 2);
    tcase_add_loop_test(tests, three_variances_have_the_highest_maximum_of_a_grid, 0, 8 * seeds);
    tcase_add_loop_test(tests, a_result_does_not_depend_on_earlier_variants_or_threads, 0, 3);
    tcase_add_loop_test(tests, every_allocation_may_fail, 0, 4);
}
