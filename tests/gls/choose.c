/* The back ends give the same fits, and the choice among them follows the model's shape. */
#include "gls/solver.h"

#include "linalg/supernodal.h"
#include "support/study.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static fammm_error err;

static void assert_same_fit(const fammm_fit *a, const fammm_fit *b, const char *label)
{
    ck_assert_msg(fammm_fit_converged(a) && fammm_fit_converged(b), "%s: not converged", label);
    ck_assert_msg(fabs(fammm_fit_inspect(a).loglik - fammm_fit_inspect(b).loglik) < 1e-7,
                  "%s: off by %g", label,
                  fammm_fit_inspect(a).loglik - fammm_fit_inspect(b).loglik);
    for (size_t j = 0; j < fammm_fit_count(a, FAMMM_FIXED); j++) {
        const double se = fammm_fit_get(a, FAMMM_FIXED, j).se;
        ck_assert_double_eq_tol(fammm_fit_get(a, FAMMM_FIXED, j).value,
                                fammm_fit_get(b, FAMMM_FIXED, j).value, 1e-4 * se);
        ck_assert_double_eq_tol(fammm_fit_get(b, FAMMM_FIXED, j).se, se, 1e-4 * se);
    }
}

/* Returns the fit on blocks. A back end that cannot represent the model says so. */
static fammm_fit *fit_on_each(const study *s, fammm_method method, fammm_algorithm algorithm)
{
    fammm_design *design = study_design(s);
    fammm_cov *cov = study_implied_cov(s);
    fammm_fit_options *options;
    fammm_fit *first = nullptr, *fit;
    ASSERT_OK(fammm_fit_options_new(&options, &err));
    fammm_fit_options_set_method(options, method);
    fammm_fit_options_set_algorithm(options, algorithm);
    for (fammm_backend b = FAMMM_BACKEND_BLOCKS; b <= FAMMM_BACKEND_SPARSE; b++) {
        fammm_fit_options_set_backend(options, b);
        const fammm_status status = fammm_fit_new(design, cov, options, &fit, &err);
        if (status == FAMMM_ERR_UNSUPPORTED &&
            (b == FAMMM_BACKEND_SPECTRAL || !fammm_supernodal_is_available()))
            continue;
        ASSERT_OK(status);
        ck_assert_int_eq(fammm_fit_inspect(fit).backend, b);
        if (first) {
            assert_same_fit(first, fit, s->name);
            fammm_fit_free(fit);
        } else {
            first = fit;
        }
    }
    fammm_fit_options_free(options);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return first;
}

START_TEST(forced_back_ends_agree)
{
    study *s = study_new(500 + _i, (study_kind)(_i % STUDY_KINDS), 60);
    fammm_fit_free(fit_on_each(s, _i % 2 ? FAMMM_METHOD_ML : FAMMM_METHOD_REML,
                               _i < STUDY_KINDS ? FAMMM_ALGORITHM_AUTO : FAMMM_ALGORITHM_IGLS));
    study_free(s);
}
END_TEST

START_TEST(they_agree_at_a_heritability_of_one)
{
    int at_zero = 0;
    for (int seed = 0; seed < 12; seed++) {
        study *s = study_new(seed, _i % 2 ? STUDY_HOUSEHOLD : STUDY_POLYGENIC, 120);
        bool has_twins = false;
        for (size_t i = 0; i < s->n_people; i++) {
            has_twins |= s->twin[i] >= 0;
            s->twin[i] = -1;
        }
        s->truth[0] = s->truth[s->n_parameters - 2] = 2;
        s->truth[s->n_parameters - 1] = has_twins ? 1e-3 : 0;
        study_draw_trait(s);
        fammm_fit *fit = fit_on_each(s, FAMMM_METHOD_REML, (fammm_algorithm)(_i / 2));
        at_zero += fammm_fit_get(fit, FAMMM_VARIANCE, s->n_parameters - 1).value == 0;
        fammm_fit_free(fit);
        study_free(s);
    }
    ck_assert_int_gt(at_zero, 0);
}
END_TEST

/* Each person is linked to the `reach` before them, within groups of `group` people. */
static fammm_cov *banded_model(size_t n, size_t group, size_t reach)
{
    int64_t *row = study_alloc(2 * n * (reach + 1), sizeof *row), *column = row + n * (reach + 1);
    int64_t *person = study_alloc(n, sizeof *person);
    double *value = study_alloc(n * (reach + 1), sizeof *value);
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        person[i] = (int64_t)i;
        for (size_t gap = 0; gap <= reach && gap <= i % group; gap++, count++) {
            row[count] = (int64_t)i;
            column[count] = (int64_t)(i - gap);
            value[count] = pow(0.3, sqrt((double)gap));
        }
    }
    fammm_matrix *matrix;
    fammm_cov *cov;
    ASSERT_OK(fammm_matrix_from_pairs(n, count, row, column, value, nullptr, &matrix, &err));
    ASSERT_OK(fammm_cov_new(n, &cov, &err));
    ASSERT_OK(fammm_cov_add_term(cov, "k", person, matrix, &err));
    fammm_matrix_free(matrix);
    free(row);
    free(person);
    free(value);
    return cov;
}

static void assert_choice(fammm_cov *cov, fammm_backend expected)
{
    fammm_plan *plan;
    if (expected == FAMMM_BACKEND_SPARSE && !fammm_supernodal_is_available()) {
        ASSERT_FAILS(fammm_plan_new(cov, FAMMM_BACKEND_AUTO, false, &plan, &err),
                     FAMMM_ERR_UNSUPPORTED, "without CHOLMOD");
    } else {
        ASSERT_OK(fammm_plan_new(cov, FAMMM_BACKEND_AUTO, false, &plan, &err));
        ck_assert_int_eq(plan->backend, expected);
    }
    fammm_plan_free(plan);
    fammm_cov_free(cov);
}

/* Two crossed factors; their levels are coprime, so all rows are connected. */
static fammm_cov *crossed_model(size_t n)
{
    int64_t *level = study_alloc(n, sizeof *level);
    fammm_cov *cov;
    ASSERT_OK(fammm_cov_new(n, &cov, &err));
    for (size_t t = 0; t < 2; t++) {
        for (size_t i = 0; i < n; i++)
            level[i] = (int64_t)(i % (n / 2 + t));
        ASSERT_OK(fammm_cov_add_term(cov, t ? "b" : "a", level, nullptr, &err));
    }
    free(level);
    return cov;
}

START_TEST(the_choice_follows_the_shape)
{
    assert_choice(banded_model(3000, 6, 5), FAMMM_BACKEND_BLOCKS);
    assert_choice(banded_model(500, 500, 499), FAMMM_BACKEND_SPECTRAL);
    assert_choice(banded_model(40000, 40000, 3), FAMMM_BACKEND_SPARSE);
    assert_choice(crossed_model(100000), FAMMM_BACKEND_SPARSE);
}
END_TEST

START_TEST(a_forced_back_end_that_cannot_fit_is_refused_with_the_figure)
{
    fammm_cov *cov = banded_model(500000, 500000, 1);
    fammm_plan *plan;
    ASSERT_FAILS(
        fammm_plan_new(cov, _i ? FAMMM_BACKEND_SPECTRAL : FAMMM_BACKEND_BLOCKS, false, &plan, &err),
        FAMMM_ERR_NO_MEMORY, "GiB of memory");
    fammm_cov_free(cov);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, forced_back_ends_agree, 0, 2 * STUDY_KINDS);
    tcase_add_loop_test(tests, they_agree_at_a_heritability_of_one, 0, 4);
    tcase_add_test(tests, the_choice_follows_the_shape);
    tcase_add_loop_test(tests, a_forced_back_end_that_cannot_fit_is_refused_with_the_figure, 0, 2);
}
