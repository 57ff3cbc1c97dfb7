/* The block and spectral back ends, and conditioning on probands, against dense algebra. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "gls/nested.h"
#include "support/solver_check.h"
#include "support/study.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

static constexpr int MOST_ROWS = 600;

static fammm_error err;

/* Twice with one solver, so that nothing may be left over from the first factorisation. */
static void check(const fammm_cov *cov, fammm_backend backend, const double *theta,
                  const double *diagonal, const char *label)
{
    fammm_plan *plan;
    fammm_solver *solver;
    ASSERT_OK(fammm_plan_new(cov, backend, diagonal != nullptr, &plan, &err));
    ASSERT_OK(fammm_solver_new(plan, &solver, &err));
    double other[STUDY_MAX_PARAMETERS], logdet, inverse[MOST_ROWS];
    memcpy(other, theta, cov->n_theta * sizeof *other);
    fammm_cov_scale(cov, 3.0, other);
    ASSERT_OK(fammm_solver_factor(solver, other, diagonal, &logdet, &err));
    ASSERT_OK(fammm_solver_inverse_diagonal(solver, inverse, &err));
    check_solver(solver, plan, theta, diagonal, label);
    fammm_solver_free(solver);
    fammm_plan_free(plan);
}

static void assert_singular(const fammm_cov *cov, fammm_backend backend, const double *theta)
{
    fammm_plan *plan;
    fammm_solver *solver;
    double logdet, out[MOST_ROWS];
    ASSERT_OK(fammm_plan_new(cov, backend, false, &plan, &err));
    ASSERT_OK(fammm_solver_new(plan, &solver, &err));
    ASSERT_FAILS(fammm_solver_factor(solver, theta, nullptr, &logdet, &err),
                 FAMMM_ERR_NOT_POSITIVE_DEFINITE, "not positive definite");
    ASSERT_FAILS(fammm_solver_inverse_diagonal(solver, out, &err), FAMMM_ERR_ARGUMENT, "factored");
    fammm_solver_free(solver);
    fammm_plan_free(plan);
}

/* As weights would. */
static void set_z(fammm_cov *cov, size_t term, const double *z)
{
    memcpy(cov->terms[term].z, z, cov->n * sizeof *z);
}

START_TEST(every_kind_of_study)
{
    study *s = study_new(100 + _i, (study_kind)(_i % STUDY_KINDS), 30);
    fammm_cov *cov = study_cov(s);
    double theta[STUDY_MAX_PARAMETERS], diagonal[MOST_ROWS];
    ASSERT_OK(fammm_cov_to_theta(cov, s->truth, theta, &err));
    for (size_t i = 0; i < s->n; i++)
        diagonal[i] = study_uniform(s, 0.1, 5.0);
    check(cov, FAMMM_BACKEND_BLOCKS, theta, _i < STUDY_KINDS ? nullptr : diagonal, s->name);
    fammm_cov_free(cov);
    study_free(s);
}
END_TEST

/* A panel of equal families, with columns for building terms. */
typedef struct panel {
    size_t n, people, family_size;
    int64_t family[MOST_ROWS], person[MOST_ROWS], visit[MOST_ROWS], home[MOST_ROWS];
    double time[MOST_ROWS], slope[2 * MOST_ROWS], noise[MOST_ROWS];
    fammm_cov *cov;
} panel;

static const char *const NAMES[] = {"a", "b", "c", "d", "e", "f"};

static panel *panel_new(size_t families, size_t family_size, size_t visits)
{
    panel *p = study_alloc(1, sizeof *p);
    p->family_size = family_size;
    p->people = families * family_size;
    p->n = p->people * visits;
    for (size_t i = 0; i < p->n; i++) {
        p->person[i] = (int64_t)(i % p->people);
        p->visit[i] = (int64_t)(i / p->people);
        p->family[i] = p->person[i] / (int64_t)family_size;
        p->home[i] = 2 * p->family[i] + (i % 7 == 0); /* a few people move */
        p->time[i] = (double)p->visit[i] + 0.3 * sin((double)i);
        p->slope[i] = 1.0;
        p->slope[i + p->n] = p->time[i];
        p->noise[i] = 1.5 + cos((double)(i * i));
    }
    ASSERT_OK(fammm_cov_new(p->n, &p->cov, &err));
    return p;
}

static void panel_free(panel *p)
{
    fammm_cov_free(p->cov);
    free(p);
}

/* K has 1 on the diagonal, and `shared` times an uneven pattern within families. */
static void add_relatives(panel *p, double shared, bool is_even)
{
    const size_t order = p->people + 1; /* the last level has no rows */
    double *k = study_alloc(order * order, sizeof *k);
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++)
            if (i % p->people / p->family_size == j % p->people / p->family_size)
                k[i + j * order] = i == j ? 1.0 : shared * (is_even ? 1.0 : cos((double)(i * j)));
    fammm_matrix *matrix;
    ASSERT_OK(fammm_matrix_from_dense(order, k, nullptr, &matrix, &err));
    ASSERT_OK(fammm_cov_add_term(p->cov, "k", p->person, matrix, &err));
    fammm_matrix_free(matrix);
    free(k);
}

static void check_panel(panel *p, fammm_backend backend, const double *parameters,
                        const double *diagonal)
{
    double theta[STUDY_MAX_PARAMETERS];
    char label[64];
    (void)snprintf(label, sizeof label, "%zu rows in families of %zu", p->n, p->family_size);
    ASSERT_OK(fammm_cov_to_theta(p->cov, parameters, theta, &err));
    check(p->cov, backend, theta, diagonal, label);
}

/* Batches with some left over, batches of singletons, and blocks. */
static const size_t SHAPES[][2] = {{11, 2}, {19, 1}, {2, 12}};

START_TEST(slopes_with_a_matrix)
{
    panel *p = panel_new(SHAPES[_i][0], SHAPES[_i][1], 4);
    add_relatives(p, 0.2, false);
    ASSERT_OK(fammm_cov_set_columns(p->cov, "k", 2, p->slope, NAMES, &err));
    ASSERT_OK(fammm_cov_add_term(p->cov, "home", p->home, nullptr, &err));
    set_z(p->cov, p->cov->residual, p->noise);
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.8, 0.1, -0.4, 0.5, 1.0}, nullptr);
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.8, 0.1, 1.0, 0.0, 0.0}, p->noise);
    panel_free(p);
}
END_TEST

START_TEST(long_series_over_times)
{
    panel *p = panel_new(1, 3, 50);
    for (size_t i = 0; i < 30; i++) /* some short series among them */
        p->person[i * 3] = 3 + (int64_t)(i / 4);
    ASSERT_OK(fammm_cov_set_levels(p->cov, "residual", p->person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "residual", "car1", p->time, &err));
    const double correlations[] = {0.0, 1e-4, 0.9};
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){1.0, correlations[_i]}, nullptr);
    panel_free(p);
}
END_TEST

START_TEST(patterns_and_times)
{
    panel *p = panel_new(SHAPES[_i][0], SHAPES[_i][1], 4);
    add_relatives(p, 0.5, true);
    ASSERT_OK(fammm_cov_add_term(p->cov, "home", p->home, nullptr, &err));
    ASSERT_OK(fammm_cov_add_term(p->cov, "drift", p->person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "drift", "car1", p->time, &err));
    ASSERT_OK(fammm_cov_set_levels(p->cov, "residual", p->person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_factor(p->cov, "residual", 4, p->visit, NAMES, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "residual", "ar1", nullptr, &err));
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.7, 0.3, 0.5, 0.6, 1.0, -0.3}, p->noise);
    /* Over times with a matrix, nothing shrinks. */
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "k", "car1", p->time, &err));
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.7, 0.8, 0.3, 0.5, 0.6, 1.0, -0.3}, nullptr);
    panel_free(p);
}
END_TEST

/* One visit has no residual, or next to none: R is singular although V is not. */
START_TEST(residual_of_zero_at_one_visit)
{
    panel *p = panel_new(SHAPES[_i / 2][0], SHAPES[_i / 2][1], 3);
    add_relatives(p, 0.5, true);
    if (_i % 2)
        ASSERT_OK(fammm_cov_set_levels(p->cov, "residual", p->person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_factor(p->cov, "residual", 3, p->visit, NAMES, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "residual", "diag", nullptr, &err));
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.7, 1.0, 0.0, 2.0}, nullptr);
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.7, 1.0, 1e-11, 2.0}, nullptr);
    assert_singular(p->cov, FAMMM_BACKEND_BLOCKS, (double[]){0.7, 1.0, 0.0, 0.0});
    panel_free(p);
}
END_TEST

START_TEST(singular_and_indefinite_matrices)
{
    const fammm_backend backend = _i % 2 ? FAMMM_BACKEND_SPECTRAL : FAMMM_BACKEND_BLOCKS;
    const double shared[] = {0.5, 1.0, 1.2};
    for (size_t c = 0; c < 3; c++) {
        panel *p = panel_new(SHAPES[_i / 2 * 2][0], SHAPES[_i / 2 * 2][1], 1);
        add_relatives(p, shared[c], true);
        check_panel(p, backend, (double[]){1.0, c == 0 ? 0.0 : 0.3}, nullptr);
        if (c > 0)
            assert_singular(p->cov, backend, (double[]){0.7, 0.0});
        assert_singular(p->cov, backend, (double[]){NAN, 1.0});
        assert_singular(p->cov, backend, (double[]){1e308, 1e308});
        panel_free(p);
    }
}
END_TEST

/* The solver of a model for counts: an added diagonal, and no residual; or no term at all. */
START_TEST(no_residual)
{
    panel *p = panel_new(2, 12, 3);
    if (_i)
        add_relatives(p, 0.5, true);
    fammm_cov without = *p->cov;
    without.n_terms = without.n_theta = _i;
    without.residual = FAMMM_NONE;
    check(&without, FAMMM_BACKEND_BLOCKS, (double[]){0.6}, p->noise, "no residual");
    panel_free(p);
}
END_TEST

START_TEST(few_rows_in_a_large_pedigree)
{
    panel *p = panel_new(3, 20, 1);
    add_relatives(p, 0.1, false);
    ASSERT_OK(fammm_cov_set_columns(p->cov, "k", 2, p->slope, NAMES, &err));
    fammm_cov *all = p->cov;
    ASSERT_OK(fammm_cov_copy(all, 6, (int32_t[]){1, 4, 9, 22, 25, 39}, &p->cov, &err));
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.8, 0.1, -0.4, 1.0}, nullptr);
    fammm_cov_free(all);
    panel_free(p);
}
END_TEST

START_TEST(large_core_and_large_cell)
{
    panel *p = _i ? panel_new(1, 1, 300) : panel_new(1, FAMMM_LARGE_CORE + 3, 1);
    add_relatives(p, 0.02, false);
    check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.5, 1.0}, nullptr);
    panel_free(p);
}
END_TEST

START_TEST(visits_are_eliminated)
{
    panel *p = panel_new(2, 12, 5);
    ASSERT_OK(fammm_cov_add_term(p->cov, "family", p->family, nullptr, &err));
    add_relatives(p, 0.5, true);
    ASSERT_OK(fammm_cov_add_term(p->cov, "person", p->person, nullptr, &err));
    if (_i == 1)
        ASSERT_OK(fammm_cov_set_columns(p->cov, "person", 2, p->slope, NAMES, &err));
    if (_i == 2)
        ASSERT_OK(fammm_cov_set_factor(p->cov, "person", 5, p->visit, NAMES, &err));
    fammm_plan *plan;
    ASSERT_OK(fammm_plan_with(&fammm_blocks_ops, p->cov, false, &plan, &err));
    ck_assert_uint_eq(((fammm_blocks_plan *)plan)->largest_core, _i == 1 ? 24 : 12);
    fammm_plan_free(plan);
    panel_free(p);
}
END_TEST

START_TEST(spectral_with_visits)
{
    panel *p = panel_new(1, 30, 3);
    add_relatives(p, 0.1, false);
    if (_i == 0) { /* weights, unequal visits and a person whose z is zero */
        p->cov->terms[0].level[5] = 6;
        set_z(p->cov, 1, p->noise);
        for (size_t i = 0; i < p->n; i++)
            p->cov->terms[0].z[i] = p->person[i] == 3 ? 0.0 : p->time[i];
        check_panel(p, FAMMM_BACKEND_SPECTRAL, (double[]){0.5, 1.0}, nullptr);
        check_panel(p, FAMMM_BACKEND_BLOCKS, (double[]){0.5, 1.0}, nullptr);
    } else { /* a person's own intercept, which needs balance */
        ASSERT_OK(fammm_cov_add_term(p->cov, "person", p->person, nullptr, &err));
        check_panel(p, FAMMM_BACKEND_SPECTRAL, (double[]){0.5, 0.3, 1.0}, nullptr);
        set_z(p->cov, 2, p->noise);
        fammm_plan *plan;
        ASSERT_FAILS(fammm_plan_new(p->cov, FAMMM_BACKEND_SPECTRAL, false, &plan, &err),
                     FAMMM_ERR_UNSUPPORTED, "spectral");
    }
    panel_free(p);
}
END_TEST

typedef struct job {
    const fammm_cov *cov;
    fammm_backend backend;
    const double *theta;
} job;

static fammm_status use_solver(const job *work, const fammm_plan *plan, fammm_solver *solver,
                               fammm_error *error)
{
    double logdet, x[MOST_ROWS] = {1.0}, u[MOST_ROWS], out[MOST_ROWS];
    FAMMM_TRY(fammm_solver_factor(solver, work->theta, nullptr, &logdet, error));
    FAMMM_TRY(fammm_plan_enter(plan, 1, x, u, error));
    FAMMM_TRY(fammm_solver_quadratics(solver, 1, solver->kernels, 1, u, out, error));
    FAMMM_TRY(fammm_solver_trace_products(solver, 2, solver->kernels, out, error));
    return fammm_solver_conditional_variances(solver, 0, out, error);
}

static fammm_status run_job(void *context, fammm_error *error)
{
    const job *work = context;
    fammm_plan *plan = nullptr;
    fammm_solver *solver = nullptr;
    fammm_status status = fammm_plan_new(work->cov, work->backend, false, &plan, error);
    if (status == FAMMM_OK)
        status = fammm_solver_new(plan, &solver, error);
    if (status == FAMMM_OK)
        status = use_solver(work, plan, solver, error);
    fammm_solver_free(solver);
    fammm_plan_free(plan);
    return status;
}

/* Sites of `size` rows hold families of two. */
static panel *nested_panel(size_t sites, size_t size, size_t visits)
{
    panel *p = panel_new(sites * size / visits / 2, 2, visits);
    for (size_t i = 0; i < p->n; i++)
        p->home[i] = p->person[i] / (int64_t)(size / visits);
    add_relatives(p, 0.5, true);
    ASSERT_OK(fammm_cov_add_term(p->cov, "site", p->home, nullptr, &err));
    return p;
}

static void check_nested(const panel *p, const double *theta, const double *diagonal,
                         bool uses_plain)
{
    fammm_plan *plan;
    fammm_solver *solver;
    ASSERT_OK(fammm_plan_with(&fammm_nested_ops, p->cov, diagonal != nullptr, &plan, &err));
    ASSERT_OK(fammm_solver_new(plan, &solver, &err));
    check_solver(solver, plan, theta, diagonal, "nested");
    ck_assert(((fammm_nested_solver *)solver)->uses_plain == uses_plain);
    fammm_solver_free(solver);
    fammm_plan_free(plan);
}

START_TEST(groups_around_families)
{
    panel *p = nested_panel(2, 36, 3);
    check_nested(p, (double[]){0.5, 0.3, 1.0}, nullptr, false);
    check_nested(p, (double[]){0.5, 0.0, 0.0}, p->noise, false);
    assert_singular(p->cov, FAMMM_BACKEND_BLOCKS, (double[]){0.5, 0.3, 0.0});
    ASSERT_OK(fammm_cov_set_columns(p->cov, "site", 2, p->slope, NAMES, &err));
    check_nested(p, (double[]){0.5, 0.4, 0.1, -0.1, 1.0}, nullptr, false);
    check_nested(p, (double[]){0.5, 0.4, 0.1, 0.2, 1.0}, nullptr, false);  /* a correlation of 1 */
    check_nested(p, (double[]){0.5, 0.0, 0.1, 0.001, 1.0}, nullptr, true); /* indefinite */
    ASSERT_OK(fammm_cov_set_factor(p->cov, "site", 3, p->visit, NAMES, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "site", "ar1", nullptr, &err));
    ASSERT_OK(fammm_cov_set_levels(p->cov, "residual", p->person, nullptr, &err));
    ASSERT_OK(fammm_cov_set_pattern(p->cov, "residual", "car1", p->time, &err));
    check_nested(p, (double[]){0.5, 0.4, 0.6, 1.0, 0.3}, nullptr, false);
    panel_free(p);
}
END_TEST

/* Only the site's variance keeps the first row's from zero. */
START_TEST(groups_around_a_singular_rest)
{
    panel *p = nested_panel(2, 36, 3);
    p->noise[0] = _i ? 1e-6 : 0.0;
    set_z(p->cov, p->cov->residual, p->noise);
    check_nested(p, (double[]){0.0, 0.3, 1.0}, nullptr, true);
    job work = {p->cov, FAMMM_BACKEND_BLOCKS, (double[]){0.0, 0.3, 1.0}};
    fail_every_allocation(run_job, &work);
    panel_free(p);
}
END_TEST

START_TEST(groups_within_groups)
{
    panel *p = nested_panel(2, 160, 1);
    ASSERT_OK(fammm_cov_add_term(p->cov, "region", p->visit, nullptr, &err));
    fammm_plan *plan;
    ASSERT_OK(fammm_plan_new(p->cov, FAMMM_BACKEND_BLOCKS, false, &plan, &err));
    ck_assert(plan->ops == &fammm_nested_ops);
    ck_assert(((fammm_nested_plan *)plan)->inner->ops == &fammm_nested_ops);
    fammm_plan_free(plan);
    job work = {p->cov, FAMMM_BACKEND_BLOCKS, (double[]){0.5, 0.3, 0.2, 1.0}};
    check_panel(p, work.backend, work.theta, nullptr);
    fail_every_allocation(run_job, &work);
    panel_free(p);
}
END_TEST

START_TEST(crossed_groups_are_not_nested)
{
    panel *p = nested_panel(2, 36, 3);
    p->cov->terms[1].level[0] = 1;
    fammm_cost cost = {};
    ASSERT_OK(fammm_nested_ops.estimate(p->cov, false, &cost, &err));
    ck_assert(!cost.is_possible);
    panel_free(p);
}
END_TEST

START_TEST(probands_and_failed_allocations)
{
    panel *p = panel_new(9, 2, 3);
    bool is_proband[MOST_ROWS];
    for (size_t i = 0; i < p->n; i++)
        is_proband[i] = p->person[i] % 4 == 0;
    add_relatives(p, 0.5, true);
    ASSERT_OK(fammm_cov_set_probands(p->cov, is_proband, &err));
    job work = {p->cov, _i ? FAMMM_BACKEND_SPECTRAL : FAMMM_BACKEND_BLOCKS, (double[]){0.5, 1.0}};
    check_panel(p, work.backend, work.theta, nullptr);
    fail_every_allocation(run_job, &work);
    panel_free(p);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kind_of_study, 0, 2 * STUDY_KINDS);
    tcase_add_loop_test(tests, slopes_with_a_matrix, 0, 3);
    tcase_add_loop_test(tests, long_series_over_times, 0, 3);
    tcase_add_loop_test(tests, patterns_and_times, 0, 3);
    tcase_add_loop_test(tests, residual_of_zero_at_one_visit, 0, 6);
    tcase_add_loop_test(tests, singular_and_indefinite_matrices, 0, 4);
    tcase_add_loop_test(tests, no_residual, 0, 2);
    tcase_add_test(tests, few_rows_in_a_large_pedigree);
    tcase_add_loop_test(tests, large_core_and_large_cell, 0, 2);
    tcase_add_loop_test(tests, visits_are_eliminated, 0, 3);
    tcase_add_loop_test(tests, spectral_with_visits, 0, 2);
    tcase_add_test(tests, groups_around_families);
    tcase_add_loop_test(tests, groups_around_a_singular_rest, 0, 2);
    tcase_add_test(tests, groups_within_groups);
    tcase_add_test(tests, crossed_groups_are_not_nested);
    tcase_add_loop_test(tests, probands_and_failed_allocations, 0, 2);
}
