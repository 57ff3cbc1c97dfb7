/* The step against its definition: no point that meets the constraints may do better. */
#include "varcomp/step.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int MOST = STUDY_MAX_PARAMETERS;

typedef struct problem {
    study *s;
    fammm_cov *cov;
    fammm_quantities *quantities;
    fammm_space *space;
    fammm_step *step;
    double centre[MOST], gradient[MOST], curvature[MOST * MOST];
} problem;

static problem problem_new(uint64_t seed, study_kind kind, bool pin_share)
{
    fammm_error err;
    problem p = {.s = study_new(seed, kind, 30)};
    fammm_design *design = study_design(p.s);
    fammm_cov *asked = study_cov(p.s);
    ASSERT_OK(fammm_cov_weigh(asked, design, &p.cov, &err));
    fammm_cov_free(asked);
    fammm_design_free(design);
    ASSERT_OK(fammm_quantities_new(p.cov, 0.0, &p.quantities, &err));
    ASSERT_OK(fammm_space_new(p.cov, p.quantities, pin_share ? p.cov->n_theta : FAMMM_NONE, 0.3,
                              &p.space, &err));
    ASSERT_OK(fammm_step_new(p.space, &p.step, &err));
    ASSERT_OK(fammm_cov_to_theta(p.cov, p.s->truth, p.centre, &err));
    return p;
}

static void problem_free(problem *p)
{
    fammm_step_free(p->step);
    fammm_space_free(p->space);
    fammm_quantities_free(p->quantities);
    fammm_cov_free(p->cov);
    study_free(p->s);
}

/* Strong enough, in many draws, to reach a bound. */
static void draw_model(problem *p, double strength)
{
    const size_t n = p->cov->n_theta;
    memset(p->curvature, 0, sizeof p->curvature);
    for (size_t round = 0; round < n + 2; round++) {
        double x[MOST];
        for (size_t k = 0; k < n; k++)
            x[k] = study_normal(p->s);
        for (size_t i = 0; i < n * n; i++)
            p->curvature[i] += x[i % n] * x[i / n];
    }
    for (size_t k = 0; k < n; k++)
        p->gradient[k] = strength * study_normal(p->s);
    fammm_step_prepare(p->step, p->centre, p->curvature);
}

static double height(const problem *p, const double *theta)
{
    const size_t n = p->cov->n_theta;
    double sum = 0.0;
    for (size_t k = 0; k < n; k++) {
        sum += p->gradient[k] * (theta[k] - p->centre[k]);
        for (size_t l = 0; l < n; l++)
            sum -= 0.5 * (theta[k] - p->centre[k]) * p->curvature[k + l * n] *
                   (theta[l] - p->centre[l]);
    }
    return sum;
}

/* Whether every Sigma is positive semi-definite, up to rounding. */
static bool is_valid(const study *s, const double *parameters)
{
    for (size_t t = 0; t < s->n_terms; t++) {
        double sigma[STUDY_MAX_COLUMNS * STUDY_MAX_COLUMNS];
        const size_t q = s->terms[t].q;
        oracle_sigma(&s->terms[t], parameters, sigma);
        for (size_t a = 0; a < q; a++)
            sigma[a + a * q] += 1e-9;
        if (!isfinite(oracle_invert(q, sigma)))
            return false;
    }
    return true;
}

/* A random point at about that distance which meets the constraints, if the draw is valid. */
static bool draw_rival(problem *p, const double *best, double distance, double *theta)
{
    double parameters[MOST];
    for (size_t k = 0; k < p->cov->n_theta; k++) {
        double lower, upper;
        fammm_cov_parameter_range(p->cov, k, &lower, &upper);
        const bool moves = study_uniform(p->s, 0.0, 1.0) < 0.6;
        parameters[k] = fmin(fmax(best[k] + moves * distance * study_normal(p->s), lower), upper);
    }
    for (size_t c = 0; c < p->s->n_constraints; c++) {
        const study_constraint *rule = &p->s->constraints[c];
        parameters[rule->parameter] = rule->other < 0 ? rule->value : parameters[rule->other];
    }
    bool inside = false;
    return fammm_cov_to_theta(p->cov, parameters, theta, nullptr) == FAMMM_OK &&
           fammm_space_contains(p->space, theta, &inside, nullptr) == FAMMM_OK && inside &&
           is_valid(p->s, parameters);
}

START_TEST(no_feasible_neighbour_beats_the_step)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        problem p = problem_new(seed, _i, false);
        draw_model(&p, seed % 2 ? 10.0 : 2.0);
        double next[MOST], best[MOST], rival[MOST];
        const double gain = fammm_step_solve(p.step, p.gradient, next);
        ck_assert_msg(fabs(gain - height(&p, next)) < 1e-9 * (1.0 + fabs(gain)),
                      "%s, seed %d: gain %g", p.s->name, (int)seed, gain);
        fammm_cov_to_parameters(p.cov, next, best);
        ck_assert_msg(is_valid(p.s, best), "%s, seed %d", p.s->name, (int)seed);
        double worst = -INFINITY;
        for (int draw = 0; draw < 600; draw++)
            if (draw_rival(&p, best, pow(0.1, 2 + draw % 4), rival))
                worst = fmax(worst, height(&p, rival) - gain);
        ck_assert_msg(isfinite(worst) && worst < 1e-8, "%s, seed %d: beaten by %g", p.s->name,
                      (int)seed, worst);
        problem_free(&p);
    }
}
END_TEST

START_TEST(a_pinned_share_is_met)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        problem p = problem_new(seed, _i, true);
        draw_model(&p, 1.0);
        double next[MOST];
        const double gain = fammm_step_solve(p.step, p.gradient, next);
        ck_assert_msg(isfinite(gain), "%s, seed %d", p.s->name, (int)seed);
        ck_assert_double_eq_tol(fammm_quantity_value(p.quantities, p.cov->n_theta, next, nullptr),
                                0.3, 1e-10);
        problem_free(&p);
    }
}
END_TEST

/* Under the Frobenius norm the nearest point of the cone drops the negative eigenvalues:
 * [1 3; 3 1] has 4 and -2, which leaves [2 2; 2 2]; and -I leaves nothing. */
START_TEST(the_cone_is_reached_exactly)
{
    problem p = problem_new(1, STUDY_SLOPES, false);
    const size_t n = p.cov->n_theta;
    size_t first = 0;
    while (fammm_cov_owner(p.cov, first)->q != 2)
        first++;
    for (size_t k = 0; k < n; k++) {
        p.centre[k] = k != first + 2;
        p.curvature[k + k * n] = k == first + 2 ? 2.0 : 1.0;
    }
    ck_assert(fammm_step_prepare(p.step, p.centre, p.curvature));
    double next[MOST];
    p.gradient[first + 2] = 6.0;
    ck_assert_double_eq_tol(fammm_step_solve(p.step, p.gradient, next), 7.0, 1e-12);
    ck_assert_double_eq_tol(next[first], 2.0, 1e-10);
    ck_assert_double_eq(fammm_cov_parameter(p.cov, first + 2, next, nullptr), 1.0);
    p.gradient[first] = p.gradient[first + 1] = -2.0;
    p.gradient[first + 2] = 0.0;
    ck_assert_double_eq_tol(fammm_step_solve(p.step, p.gradient, next), 3.0, 1e-12);
    ck_assert(next[first] == 0.0 && next[first + 1] == 0.0 && next[first + 2] == 0.0);
    problem_free(&p);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_feasible_neighbour_beats_the_step, 0, STUDY_KINDS);
    tcase_add_loop_test(tests, a_pinned_share_is_met, STUDY_POLYGENIC, STUDY_RESIDUAL_DIAG);
    tcase_add_test(tests, the_cone_is_reached_exactly);
}
