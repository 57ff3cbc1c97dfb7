/* Laplace's method against a dense computation, and EP against brute-force integration. */
#include "fit/fit.h"
#include "support/discrete.h"
#include "support/oracle.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const study_kind KINDS[] = {STUDY_INDEPENDENT,    STUDY_HOUSEHOLD,     STUDY_MULTILEVEL,
                                   STUDY_DENSE,          STUDY_CROSSED,       STUDY_SLOPES,
                                   STUDY_GENETIC_SLOPES, STUDY_TERM_CSH,      STUDY_TERM_AR1,
                                   STUDY_TERM_CAR1,      STUDY_FIXED_VARIANCE};
static constexpr int N_KINDS = sizeof KINDS / sizeof *KINDS;

typedef struct row {
    double loglik, score, weight;
} row;

static row row_at(const fammm_design *design, size_t i, double eta)
{
    const double size = design->weights ? design->weights[i] : 1, count = design->y[i] * size;
    if (design->family == FAMMM_POISSON)
        return (row){count * eta - exp(eta) - log(tgamma(count + 1)), count - exp(eta), exp(eta)};
    const double p = 1 / (1 + exp(-eta));
    const double ways =
        size > 1 ? log(tgamma(size + 1) / tgamma(count + 1) / tgamma(size - count + 1)) : 0;
    return (row){ways + count * eta - size * log1p(exp(eta)), count - size * p, size * p * (1 - p)};
}

static double fixed_part(const fammm_design *design, const double *beta, size_t i)
{
    double eta = design->offset ? design->offset[i] : 0;
    for (size_t j = 0; j < design->p; j++)
        eta += design->x[i + j * design->n] * beta[j];
    return eta;
}

/* U with U'U = G over the listed rows, so that the random part is U'v for standard normal v. */
static double *root_of(const study *s, const fammm_fit *fit, size_t m, const size_t *rows)
{
    double parameters[STUDY_MAX_PARAMETERS] = {}, *root = study_alloc(m * m, sizeof *root);
    study_estimates(fit, parameters);
    oracle_block(s, parameters, m, rows, root);
    oracle_cholesky(m, root);
    for (size_t j = 0; j < m; j++)
        memset(root + j * m + j + 1, 0, (m - j - 1) * sizeof *root);
    return root;
}

/* One Newton step on v; gives the approximation at the v it was called with. */
static double laplace_step(const fammm_design *design, const double *beta, size_t m,
                           const size_t *rows, const double *root, double *v)
{
    double *hessian = study_alloc(m * m + m, sizeof *hessian), *gradient = hessian + m * m,
           value = 0;
    for (size_t i = 0; i < m; i++) {
        const double *u = root + i * m;
        double eta = fixed_part(design, beta, rows[i]);
        for (size_t a = 0; a <= i; a++)
            eta += u[a] * v[a];
        const row at = row_at(design, rows[i], eta);
        value += at.loglik - v[i] * v[i] / 2;
        gradient[i] -= v[i];
        hessian[i + i * m] += 1;
        for (size_t a = 0; a <= i; a++) {
            gradient[a] += u[a] * at.score;
            for (size_t b = 0; b <= i; b++)
                hessian[b + a * m] += u[a] * at.weight * u[b];
        }
    }
    value -= oracle_invert(m, hessian) / 2;
    double *step = oracle_product(m, m, 1, hessian, gradient);
    for (size_t a = 0; a < m; a++)
        v[a] += tanh(step[a]);
    free(step);
    free(hessian);
    return value;
}

static double dense_laplace(const study *s, const fammm_fit *fit, const double *beta)
{
    double total = 0;
    for (size_t b = 0; b < s->n_blocks; b++) {
        const size_t m = s->start[b + 1] - s->start[b], *rows = s->order + s->start[b];
        double *root = root_of(s, fit, m, rows), *v = study_alloc(m, sizeof *v), value = 0,
               last = 1;
        for (int i = 0; i < 50 && fabs(value - last) > 1e-12; i++) {
            last = value;
            value = laplace_step(fit->design, beta, m, rows, root, v);
        }
        total += value;
        free(v);
        free(root);
    }
    return total;
}

START_TEST(laplace_is_the_dense_value_and_maximal_in_beta)
{
    study *s = study_new(100 + _i, KINDS[_i % N_KINDS], 90);
    fammm_design *design = discrete_design(s, _i < N_KINDS ? DISCRETE_TRIALS : DISCRETE_COUNTS);
    fammm_fit *fit = discrete_fit(s, design, FAMMM_METHOD_DEFAULT);
    ck_assert_int_eq(fammm_fit_inspect(fit).method, FAMMM_METHOD_LAPLACE);
    ck_assert_double_eq_tol(fit->loglik, dense_laplace(s, fit, fit->beta), 1e-7);
    for (size_t j = 0; j < s->p; j++) {
        double beta[3];
        const double h = 1e-3 * fammm_fit_get(fit, FAMMM_FIXED, j).se;
        memcpy(beta, fit->beta, sizeof beta);
        beta[j] += h;
        const double up = dense_laplace(s, fit, beta);
        beta[j] -= 2 * h;
        ck_assert_double_eq_tol((up - dense_laplace(s, fit, beta)) / 2e-3, 0, 2e-5);
    }
    fammm_fit_free(fit);
    fammm_design_free(design);
    study_free(s);
}
END_TEST

/* Away from the optimum, where every part of the gradient counts. */
START_TEST(gradients_match_differences)
{
    fammm_error err;
    study *s = study_new(200 + _i, KINDS[_i % N_KINDS], 120);
    const bool is_laplace = _i / N_KINDS % 2;
    fammm_design *design = discrete_design(s, (discrete_kind)(_i < 6 ? 0 : 1 + _i % 2));
    fammm_fit *fit = discrete_fit(s, design, is_laplace ? FAMMM_METHOD_LAPLACE : FAMMM_METHOD_EP);
    fammm_objective *objective;
    ASSERT_OK(fammm_fit_objective(fit, &objective, &err));
    double theta[STUDY_MAX_PARAMETERS], gradient[STUDY_MAX_PARAMETERS], up, down;
    double information[STUDY_MAX_PARAMETERS * STUDY_MAX_PARAMETERS];
    ASSERT_OK(objective->value(objective, fit->theta, &up, &err));
    ck_assert_double_eq_tol(up, fit->loglik, 1e-9);
    for (size_t k = 0; k < fit->cov->n_theta; k++)
        s->truth[k] = s->truth[k] != 0 ? 0.5 * s->truth[k] : 0.1;
    ASSERT_OK(fammm_cov_to_theta(fit->cov, s->truth, theta, &err));
    ASSERT_OK(objective->value(objective, theta, &up, &err));
    ASSERT_OK(objective->slope(objective, gradient, information, &err));
    for (size_t k = 0; k < fit->cov->n_theta; k++) {
        theta[k] += 1e-5;
        ASSERT_OK(objective->value(objective, theta, &up, &err));
        theta[k] -= 2e-5;
        ASSERT_OK(objective->value(objective, theta, &down, &err));
        theta[k] += 1e-5;
        ck_assert_double_eq_tol(gradient[k], (up - down) / 2e-5, 1e-4 * (1 + fabs(gradient[k])));
    }
    objective->free(objective);
    fammm_fit_free(fit);
    fammm_design_free(design);
    study_free(s);
}
END_TEST

static constexpr int FAMILIES = 150;
static constexpr int MEMBERS = 4;
static constexpr int ROWS = FAMILIES * MEMBERS;
static constexpr int NODES = 15;

/* Two parents and two children, as sums of four standard normals. */
static const double MENDEL[MEMBERS][MEMBERS] = {
    {1, 0, 0, 0}, {0, 1, 0, 0}, {0.5, 0.5, M_SQRT1_2, 0}, {0.5, 0.5, 0, M_SQRT1_2}};

static void draw_families(uint64_t seed, double variance, fammm_design **design, fammm_cov **cov)
{
    fammm_error err;
    study *dice = study_new(seed, STUDY_INDEPENDENT, 30);
    double y[ROWS], x[ROWS], v[MEMBERS];
    int64_t father[ROWS], mother[ROWS], level[ROWS];
    for (int i = 0; i < ROWS; i++) {
        const int member = i % MEMBERS;
        double eta = -1;
        v[member] = study_normal(dice);
        for (int a = 0; a <= member; a++)
            eta += sqrt(variance) * MENDEL[member][a] * v[a];
        y[i] = study_uniform(dice, 0, 1) < 1 / (1 + exp(-eta));
        x[i] = 1;
        level[i] = i;
        father[i] = member < 2 ? FAMMM_NO_PARENT : i - member;
        mother[i] = member < 2 ? FAMMM_NO_PARENT : i - member + 1;
    }
    fammm_pedigree *pedigree;
    fammm_matrix *a;
    ASSERT_OK(fammm_pedigree_new(ROWS, father, mother, nullptr, nullptr, nullptr, &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &a, &err));
    ASSERT_OK(fammm_design_new(ROWS, 1, y, x, nullptr, design, &err));
    ASSERT_OK(fammm_design_set_family(*design, FAMMM_BINOMIAL, &err));
    ASSERT_OK(fammm_cov_new(ROWS, cov, &err));
    ASSERT_OK(fammm_cov_add_term(*cov, "id.A", level, a, &err));
    fammm_matrix_free(a);
    fammm_pedigree_free(pedigree);
    study_free(dice);
}

/* The chance of each of a family's 16 outcomes, on a grid over its four normals. */
static double exact_loglik(const double *y, double intercept, double variance)
{
    double chance[16] = {}, total = 0, loglik = 0;
    for (int point = 0; point < NODES * NODES * NODES * NODES; point++) {
        double v[MEMBERS], p[MEMBERS], weight = 1;
        for (int i = 0, rest = point; i < MEMBERS; i++, rest /= NODES) {
            double eta = intercept;
            v[i] = 0.75 * (rest % NODES - 7);
            weight *= exp(-v[i] * v[i] / 2);
            for (int a = 0; a <= i; a++)
                eta += sqrt(variance) * MENDEL[i][a] * v[a];
            p[i] = 1 / (1 + exp(-eta));
        }
        total += weight;
        for (unsigned outcome = 0; outcome < 16; outcome++) {
            double product = weight;
            for (unsigned i = 0; i < MEMBERS; i++)
                product *= outcome >> i & 1U ? p[i] : 1 - p[i];
            chance[outcome] += product;
        }
    }
    for (int i = 0; i < ROWS; i += MEMBERS)
        loglik += log(chance[(int)(y[i] + 2 * y[i + 1] + 4 * y[i + 2] + 8 * y[i + 3])] / total);
    return loglik;
}

START_TEST(propagation_is_close_to_the_exact_likelihood)
{
    fammm_error err;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
    draw_families(7 + _i, 1.5 + _i, &design, &cov);
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    ck_assert_int_eq(fammm_fit_inspect(fit).method, FAMMM_METHOD_EP);
    const double variance = fit->theta[0], se = fammm_fit_get(fit, FAMMM_VARIANCE, 0).se;
    ck_assert_double_eq_tol(fammm_fit_get(fit, FAMMM_SHARE, 0).value,
                            variance / (variance + M_PI * M_PI / 3), 1e-12);

    /* The exact likelihood's value, and its Newton step and curvature in the variance. */
    double l[3][3];
    const double h = 0.02;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            l[a][b] = exact_loglik(design->y, fit->beta[0] + (a - 1) * h, variance + (b - 1) * h);
    ck_assert_double_eq_tol(fit->loglik, l[1][1], 1e-3 * FAMILIES);
    const double aa = 2 * l[1][1] - l[0][1] - l[2][1], bb = 2 * l[1][1] - l[1][0] - l[1][2];
    const double ab = (l[0][2] + l[2][0] - l[0][0] - l[2][2]) / 4;
    const double exact_se = h / sqrt(bb - ab * ab / aa);
    const double slope = (l[1][2] - l[1][0] - ab / aa * (l[2][1] - l[0][1])) / (2 * h);
    ck_assert_double_eq_tol(slope * exact_se, 0, 0.1);
    ck_assert_double_eq_tol(se / exact_se, 1, 0.05);
    fammm_fit_free(fit);
    fammm_cov_free(cov);
    fammm_design_free(design);
}
END_TEST

START_TEST(back_ends_agree)
{
    fammm_error err;
    study *s = study_new(300 + _i, STUDY_MULTILEVEL, 80);
    fammm_design *design = discrete_design(s, (discrete_kind)_i);
    fammm_cov *cov = study_cov(s);
    fammm_fit *expected = discrete_fit(s, design, FAMMM_METHOD_DEFAULT), *fit;
    fammm_fit_options options = fammm_fit_defaults();
    for (options.backend = FAMMM_BACKEND_BLOCKS; options.backend <= FAMMM_BACKEND_SPARSE;
         options.backend++) {
        const fammm_status status = fammm_fit_new(design, cov, &options, &fit, &err);
        if (status == FAMMM_ERR_UNSUPPORTED && options.backend != FAMMM_BACKEND_BLOCKS)
            continue;
        ASSERT_OK(status);
        ck_assert_double_eq_tol(fit->loglik, expected->loglik, 1e-7);
        fammm_fit_free(fit);
    }
    fammm_fit_free(expected);
    fammm_cov_free(cov);
    fammm_design_free(design);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, laplace_is_the_dense_value_and_maximal_in_beta, 0, 2 * N_KINDS);
    tcase_add_loop_test(tests, gradients_match_differences, 0, 2 * N_KINDS);
    tcase_add_loop_test(tests, propagation_is_close_to_the_exact_likelihood, 0, 3);
    tcase_add_loop_test(tests, back_ends_agree, 0, DISCRETE_KINDS);
}
