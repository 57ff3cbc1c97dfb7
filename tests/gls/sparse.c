/* Both forms of the sparse back end, against dense algebra. */
#include "gls/backend.h"

#include "core/error.h"
#include "linalg/supernodal.h"
#include "support/solver_check.h"
#include "support/study.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int MOST_ROWS = 600;

static const fammm_backend_ops *const FORMS[] = {&fammm_equations_ops, &fammm_direct_ops};
/* Traces of products come from differences. With R singular, traces are those of a lifted V, and
 * the residual's own keeps five digits, so its differences keep two or three. */
static const trace_tolerance REGULAR = {1e-9, 2e-7}, LIFTED = {5e-5, 1e-2};

static fammm_error err;

typedef struct example {
    study *s;
    fammm_cov *cov;
    double theta[STUDY_MAX_PARAMETERS];
    fammm_plan *plan;
    fammm_solver *solver;
} example;

static example example_new(uint64_t seed, study_kind kind, size_t size)
{
    example e = {.s = study_new(seed, kind, size)};
    e.cov = study_implied_cov(e.s);
    ASSERT_OK(fammm_cov_to_theta(e.cov, e.s->truth, e.theta, &err));
    return e;
}

static void start_solver(example *e, const fammm_backend_ops *ops)
{
    ASSERT_OK(e->cov->is_proband
                  ? fammm_plan_new(e->cov, FAMMM_BACKEND_SPARSE, true, &e->plan, &err)
                  : fammm_plan_with(ops, e->cov, true, &e->plan, &err));
    ASSERT_OK(fammm_solver_new(e->plan, &e->solver, &err));
}

static void check(example *e, const double *diagonal, trace_tolerance tolerance)
{
    check_solver_within(e->solver, e->plan, e->theta, diagonal, e->s->name, tolerance);
}

static void assert_singular(example *e)
{
    double logdet;
    ASSERT_FAILS(fammm_solver_factor(e->solver, e->theta, nullptr, &logdet, &err),
                 FAMMM_ERR_NOT_POSITIVE_DEFINITE, "not positive definite");
}

static void example_free(example *e)
{
    fammm_solver_free(e->solver);
    fammm_plan_free(e->plan);
    fammm_cov_free(e->cov);
    study_free(e->s);
}

START_TEST(every_kind_of_study)
{
    example e = example_new(300 + _i, (study_kind)(_i / 2), 30);
    fammm_cost cost;
    ASSERT_OK(FORMS[_i % 2]->estimate(e.cov, false, &cost, &err));
    start_solver(&e, cost.is_possible ? FORMS[_i % 2] : &fammm_direct_ops);
    double diagonal[MOST_ROWS];
    for (size_t i = 0; i < e.s->n; i++)
        diagonal[i] = study_uniform(e.s, 0.1, 5.0);
    check(&e, diagonal, REGULAR);
    check(&e, nullptr, REGULAR);
    example_free(&e);
}
END_TEST

/* The first term has two variances and a covariance. */
START_TEST(traces_are_exact_on_the_boundary)
{
    example e = example_new(7, _i ? STUDY_SEX_SPECIFIC : STUDY_GENETIC_SLOPES, 30);
    start_solver(&e, &fammm_equations_ops);
    const double corners[][3] = {{0, 0, 0}, {1, 0, 0}, {2, 0.5, 1}, {1e-9, 3, -1}, {1e-14, 0, 0}};
    ck_assert_uint_eq(e.s->terms[0].count, 3);
    for (size_t c = 0; c < sizeof corners / sizeof *corners; c++) {
        memcpy(e.s->truth, corners[c], sizeof corners[c]);
        ASSERT_OK(fammm_cov_to_theta(e.cov, e.s->truth, e.theta, &err));
        check(&e, nullptr, REGULAR);
    }
    e.theta[0] = -0.01;
    assert_singular(&e);
    example_free(&e);
}
END_TEST

/* One record each and no twins, so that V is regular without a residual. */
START_TEST(the_residual_variance_may_vanish)
{
    example e = {.s = study_new(11, _i ? STUDY_HOUSEHOLD : STUDY_POLYGENIC, 80)};
    for (size_t i = 0; i < e.s->n_people; i++)
        e.s->twin[i] = -1;
    e.cov = study_implied_cov(e.s);
    start_solver(&e, &fammm_equations_ops);
    e.theta[0] = e.theta[1] = 0.8;
    const double residuals[] = {1e-2, 1e-4, 3e-6, 1e-6, 1e-9, 0};
    for (size_t c = 0; c < sizeof residuals / sizeof *residuals; c++) {
        e.theta[e.cov->n_theta - 1] = residuals[c];
        check(&e, nullptr, LIFTED);
    }
    memset(e.theta, 0, sizeof e.theta);
    assert_singular(&e);
    example_free(&e);
}
END_TEST

START_TEST(visits_need_a_residual_however_small)
{
    example e = example_new(12, STUDY_MULTILEVEL, 30);
    start_solver(&e, FORMS[_i]);
    fammm_plan *plan;
    fammm_solver *solver;
    ASSERT_OK(fammm_plan_new(e.cov, FAMMM_BACKEND_BLOCKS, false, &plan, &err));
    ASSERT_OK(fammm_solver_new(plan, &solver, &err));
    double got, expected;
    for (size_t k = 0; k < e.cov->n_theta; k++)
        e.theta[k] = k + 1 < e.cov->n_theta ? 1 : 1e-7;
    ASSERT_OK(fammm_solver_factor(e.solver, e.theta, nullptr, &got, &err));
    ASSERT_OK(fammm_solver_factor(solver, e.theta, nullptr, &expected, &err));
    ck_assert_double_eq_tol(got, expected, 1e-6);
    e.theta[e.cov->n_theta - 1] = 0;
    assert_singular(&e);
    fammm_solver_free(solver);
    fammm_plan_free(plan);
    example_free(&e);
}
END_TEST

/* As for counts: an added diagonal in place of the residual. */
START_TEST(no_residual)
{
    example e = example_new(13, STUDY_MULTILEVEL, 30);
    fammm_cov *whole = e.cov, without = *e.cov;
    without.n_theta = --without.n_terms;
    without.residual = FAMMM_NONE;
    e.cov = &without;
    start_solver(&e, FORMS[_i]);
    double diagonal[MOST_ROWS];
    for (size_t i = 0; i < e.s->n; i++)
        diagonal[i] = i % 9 ? study_uniform(e.s, 0.1, 5.0) : 1e12;
    check(&e, diagonal, REGULAR);
    fammm_solver_free(e.solver);
    e.solver = nullptr;
    e.cov = whole;
    example_free(&e);
}
END_TEST

/* A few sires with a stored matrix: inverted if it is regular, and otherwise part of R. */
START_TEST(a_small_stored_matrix)
{
    example e = example_new(14, STUDY_CROSSED, 60);
    const double link = _i ? 1.0 : 0.5, k[] = {1, link, 0, link, 1, 0, 0, 0, 1.2};
    int64_t sire[MOST_ROWS];
    for (size_t i = 0; i < e.s->n; i++)
        sire[i] = (int64_t)(i % 3);
    fammm_matrix *matrix;
    ASSERT_OK(fammm_matrix_from_dense(3, k, nullptr, &matrix, &err));
    ASSERT_OK(fammm_cov_add_term(e.cov, "sire", sire, matrix, &err));
    fammm_matrix_free(matrix);
    for (size_t j = 0; j < e.cov->n_theta; j++)
        e.theta[j] = 0.3 + 0.1 * (double)j;
    start_solver(&e, &fammm_equations_ops);
    check(&e, nullptr, REGULAR);
    example_free(&e);
}
END_TEST

/* Long enough for a second factorisation to beat a solve for each level. Every third level has no
 * rows, and some have two. */
START_TEST(a_chain_of_relatives)
{
    constexpr int LEVELS = 240;
    example e = {.s = study_new(18, STUDY_INDEPENDENT, 30)};
    double *k = study_alloc((size_t)LEVELS * LEVELS, sizeof *k), z[2 * LEVELS];
    int64_t level[LEVELS];
    for (size_t i = 0; i < LEVELS; i++) {
        k[i + i * LEVELS] = study_uniform(e.s, 0.9, 1.1);
        if (i > 0)
            k[i - 1 + i * LEVELS] = k[i + (i - 1) * LEVELS] = study_uniform(e.s, 0.1, 0.4);
        level[i] = (int64_t)(i % 3 == 2 ? i - 1 : i);
        z[i] = 1;
        z[i + LEVELS] = study_normal(e.s);
    }
    fammm_matrix *matrix;
    ASSERT_OK(fammm_matrix_from_dense(LEVELS, k, nullptr, &matrix, &err));
    ASSERT_OK(fammm_cov_new(LEVELS, &e.cov, &err));
    ASSERT_OK(fammm_cov_add_term(e.cov, "k", level, matrix, &err));
    ASSERT_OK(fammm_cov_set_columns(e.cov, "k", 2, z, (const char *[]){"a", "b"}, &err));
    ASSERT_OK(fammm_cov_to_theta(e.cov, (double[]){1, 0.4, -0.3, 0.7}, e.theta, &err));
    start_solver(&e, &fammm_direct_ops);
    check(&e, nullptr, REGULAR);
    fammm_matrix_free(matrix);
    free(k);
    example_free(&e);
}
END_TEST

START_TEST(wide_panels_agree_with_single_columns)
{
    example e = example_new(15, STUDY_SLOPES, 30);
    start_solver(&e, FORMS[_i]);
    const size_t n = e.s->n, m = 2 * FAMMM_WIDE_PANEL + 11;
    double *x = study_alloc(2 * n * m, sizeof *x), *all = x + n * m, one[MOST_ROWS], logdet;
    for (size_t k = 0; k < n * m; k++)
        x[k] = study_normal(e.s);
    ASSERT_OK(fammm_solver_factor(e.solver, e.theta, nullptr, &logdet, &err));
    ASSERT_OK(fammm_solver_solve(e.solver, m, x, all, &err));
    double difference = 0;
    for (size_t c = 0; c < m; c++) {
        ASSERT_OK(fammm_solver_solve(e.solver, 1, x + c * n, one, &err));
        for (size_t i = 0; i < n; i++)
            difference += fabs(one[i] - all[i + c * n]);
    }
    ck_assert_double_lt(difference, 1e-10);
    free(x);
    example_free(&e);
}
END_TEST

static fammm_status use_solver(const example *e, fammm_solver *solver, fammm_error *error)
{
    double logdet, out[MOST_ROWS];
    FAMMM_TRY(fammm_solver_factor(solver, e->theta, nullptr, &logdet, error));
    FAMMM_TRY(fammm_solver_trace_products(solver, 2, solver->kernels, out, error));
    return fammm_solver_conditional_variances(solver, 0, out, error);
}

static fammm_status run_each_form(void *context, fammm_error *error)
{
    const example *e = context;
    fammm_status status = FAMMM_OK;
    for (size_t form = 0; status == FAMMM_OK && form < 3; form++) {
        fammm_plan *plan = nullptr;
        fammm_solver *solver = nullptr;
        status = form < 2 ? fammm_plan_with(FORMS[form], e->cov, false, &plan, error)
                          : fammm_plan_new(e->cov, FAMMM_BACKEND_SPARSE, false, &plan, error);
        if (status == FAMMM_OK)
            status = fammm_solver_new(plan, &solver, error);
        if (status == FAMMM_OK)
            status = use_solver(e, solver, error);
        fammm_solver_free(solver);
        fammm_plan_free(plan);
    }
    return status;
}

START_TEST(every_allocation_may_fail)
{
    example e = example_new(16, STUDY_LINKAGE, 30);
    fail_every_allocation(run_each_form, &e);
    example_free(&e);
}
END_TEST

START_TEST(without_cholmod_the_reason_is_given)
{
    example e = example_new(17, STUDY_POLYGENIC, 30);
    ASSERT_FAILS(fammm_plan_new(e.cov, FAMMM_BACKEND_SPARSE, false, &e.plan, &err),
                 FAMMM_ERR_UNSUPPORTED, "without CHOLMOD");
    example_free(&e);
}
END_TEST

void add_tests(TCase *tests)
{
    if (!fammm_supernodal_is_available()) {
        tcase_add_test(tests, without_cholmod_the_reason_is_given);
        return;
    }
    tcase_add_loop_test(tests, every_kind_of_study, 0, 2 * STUDY_KINDS);
    tcase_add_loop_test(tests, traces_are_exact_on_the_boundary, 0, 2);
    tcase_add_loop_test(tests, the_residual_variance_may_vanish, 0, 2);
    tcase_add_loop_test(tests, visits_need_a_residual_however_small, 0, 2);
    tcase_add_loop_test(tests, no_residual, 0, 2);
    tcase_add_loop_test(tests, a_small_stored_matrix, 0, 2);
    tcase_add_loop_test(tests, wide_panels_agree_with_single_columns, 0, 2);
    tcase_add_test(tests, a_chain_of_relatives);
    tcase_add_test(tests, every_allocation_may_fail);
}
