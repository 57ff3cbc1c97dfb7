/* The exact null distribution of the restricted LRT of one variance (Crainiceanu and Ruppert).
 * With mu the non-zero eigenvalues of K Z'P Z, P the projection off X, and w standard normal,
 *     RLRT = max over lambda >= 0 of  df log(T / D) - sum log(1 + lambda mu),
 *     D = sum w^2 / (1 + lambda mu) + rest,  T = D at lambda = 0,
 * where df = n - p and `rest` is chi-square on the other degrees of freedom. */
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "dist/random.h"
#include "infer/simulated.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"

#include <math.h>
#include <stdatomic.h>

static constexpr int MAX_LEVELS = 10000;
static constexpr int GRID = 128; /* values of lambda, evenly spaced in its logarithm */
static constexpr int DRAWS_A_TASK = 512;

bool fammm_exact_applies(const fammm_fit *null, const fammm_fit *full, size_t simulations)
{
    const fammm_cov *cov = full->cov;
    if (full->options.method != FAMMM_METHOD_REML || cov->n_terms != 2 || cov->n_theta != 2 ||
        cov->n_constraints > 0 || cov->is_proband || !fammm_space_is_cone(null->space))
        return false;
    /* The bootstrap is also exact here, and may be cheaper: a row of one replicate takes about as
     * long as 15,000 of the eigendecomposition's m^3 steps. */
    const double m = (double)full->term_levels[0];
    return full->term_levels[1] == cov->n && m <= MAX_LEVELS &&
           m * m * m <= 3e10 + 15e3 * (double)cov->n * (double)simulations;
}

/* The model with its rows divided by the residual's z, over the m levels that have rows. With
 * D = Z'Z, Q a basis of X and C = D^-1/2 Z'Q, Z'P Z is D^1/2 (I - C C') D^1/2. */
typedef struct reduced {
    size_t m, p;
    int32_t *level;  /* in the term, of each */
    double *length;  /* the diagonal of D^1/2 */
    double *c;       /* m by p */
    double *product; /* m by m */
} reduced;

static fammm_status reduce(const fammm_fit *fit, fammm_arena *arena, reduced *self,
                           fammm_error *err)
{
    const fammm_term *term = &fit->cov->terms[0];
    const double *noise = fit->cov->terms[1].z;
    const size_t n = fit->cov->n, p = self->p, m = self->m;
    size_t *place = FAMMM_NEW(arena, size_t, term->n_levels), count = 0; /* from 1 */
    double *q = FAMMM_NEW(arena, double, (n * p));
    if (arena->failed)
        return fammm_no_memory(err, "the exact test");
    for (size_t k = 0; k < n * p; k++)
        q[k] = fit->design->x[k] / noise[k % n];
    fammm_orthonormalise(n, p, q);
    for (size_t i = 0; i < n; i++) {
        if (!place[term->level[i]]) {
            self->level[count] = term->level[i];
            place[term->level[i]] = ++count;
        }
        const size_t v = place[term->level[i]] - 1;
        const double z = term->z[i] / noise[i];
        self->length[v] = hypot(self->length[v], z);
        for (size_t j = 0; j < p; j++)
            self->c[v + j * m] += z * q[i + j * n];
    }
    for (size_t k = 0; k < m * p; k++)
        self->c[k] = self->length[k % m] > 0.0 ? self->c[k] / self->length[k % m] : 0.0;
    return FAMMM_OK;
}

/* product = S product S, for S the symmetric root of I - C C'. With C'C = W L W', that root is
 * I - B B' for B = C W (1 + sqrt(1 - L))^-1/2, so K needs no root and may be singular. */
static fammm_status project(reduced *self, fammm_arena *arena, fammm_error *err)
{
    const size_t m = self->m, p = self->p, tall = m * p;
    double *w = FAMMM_NEW(arena, double, (p * p)), *l = FAMMM_NEW(arena, double, p);
    double *b = FAMMM_NEW(arena, double, tall), *t = FAMMM_NEW(arena, double, tall);
    if (arena->failed)
        return fammm_no_memory(err, "the exact test");
    fammm_syrk(true, p, m, 1.0, self->c, m, 0.0, w, p);
    FAMMM_TRY(fammm_eigen(p, w, true, l, err));
    for (size_t j = 0; j < p; j++)
        fammm_gemm(false, false, m, 1, p, 1.0 / sqrt(1.0 + sqrt(fmax(1.0 - l[j], 0.0))), self->c, m,
                   w + j * p, p, 0.0, b + j * m, m);
    fammm_gemm(false, false, m, p, m, 1.0, self->product, m, b, m, 0.0, t, m);
    fammm_gemm(false, true, m, m, p, -1.0, t, m, b, m, 1.0, self->product, m);
    fammm_gemm(true, false, m, p, m, 1.0, self->product, m, b, m, 0.0, t, m);
    fammm_gemm(false, true, m, m, p, -1.0, b, m, t, m, 1.0, self->product, m);
    return FAMMM_OK;
}

/* Ascending. */
static fammm_status find_spectrum(const fammm_fit *fit, size_t m, fammm_arena *arena, double *mu,
                                  fammm_error *err)
{
    const fammm_matrix *matrix = fit->cov->terms[0].matrix;
    const size_t p = fit->design->p;
    reduced self = {m,
                    p,
                    FAMMM_NEW(arena, int32_t, m),
                    FAMMM_NEW(arena, double, m),
                    FAMMM_NEW(arena, double, (m * p)),
                    FAMMM_NEW(arena, double, (m * m))};
    FAMMM_TRY(reduce(fit, arena, &self, err));
    fammm_matrix *k = nullptr;
    if (matrix)
        FAMMM_TRY(fammm_matrix_restrict(matrix, m, self.level, &k, err));
    for (size_t b = 0; b < m; b++)
        for (size_t a = 0; a < m; a++)
            self.product[a + b * m] =
                self.length[a] * self.length[b] * (k ? fammm_matrix_get(k, a, b) : a == b);
    fammm_matrix_free(k);
    FAMMM_TRY(project(&self, arena, err));
    return fammm_eigen(m, self.product, false, mu, err);
}

typedef struct simulation {
    const fammm_draws *options;
    size_t count;   /* of distinct eigenvalues; the last is 0 */
    double *copies; /* of each */
    /* count by GRID: a draw reaches the statistic if, at some lambda, the sum of its chi-squares
     * weighted by these is below T. */
    double *weights;
    atomic_size_t reached;
} simulation;

/* Merge equal eigenvalues, in place, and end with the zeros. */
static void group_spectrum(size_t m, double df, double *mu, simulation *self)
{
    const double tiny = 1e-9 * mu[m - 1];
    for (size_t s = 0; s < m; s++) {
        if (fabs(mu[s]) <= tiny)
            continue;
        if (self->count == 0 || mu[s] - mu[self->count - 1] > tiny)
            mu[self->count++] = mu[s];
        self->copies[self->count - 1]++;
        df--;
    }
    mu[self->count] = 0.0;
    self->copies[self->count++] = fmax(df, 0.0);
}

static void fill_grid(const double *mu, double df, double statistic, simulation *self)
{
    const double greatest = mu[self->count - 2], lowest = 1e-4 / greatest;
    /* An indefinite K bounds lambda. */
    const double highest = mu[0] < 0.0 ? fmin(-0.999 / mu[0], 1e6 / greatest) : 1e6 / greatest;
    for (size_t g = 0; g < GRID; g++) {
        const double lambda = lowest * pow(highest / lowest, (double)g / (GRID - 1));
        double needed = statistic;
        for (size_t s = 0; s < self->count; s++)
            needed += self->copies[s] * log1p(lambda * mu[s]);
        for (size_t s = 0; s < self->count; s++)
            self->weights[g + s * GRID] = exp(fmin(needed / df, 500.0)) / (1.0 + lambda * mu[s]);
    }
}

static bool draw_reaches(const simulation *self, fammm_random *random)
{
    double sum[GRID] = {}, total = 0.0;
    for (size_t s = 0; s < self->count; s++) {
        if (self->copies[s] == 0.0)
            continue;
        const double square = self->copies[s] == 1.0 ? pow(fammm_random_normal(random), 2)
                                                     : fammm_random_chisq(random, self->copies[s]);
        fammm_axpy(GRID, square, self->weights + s * GRID, sum);
        total += square;
    }
    size_t best = 0;
    for (size_t g = 1; g < GRID; g++)
        best = sum[g] < sum[best] ? g : best;
    if (best == 0 || best == GRID - 1)
        return sum[best] <= total;
    /* The bottom of the parabola through the best three. */
    const double slope = (sum[best + 1] - sum[best - 1]) / 2;
    const double bend = sum[best + 1] + sum[best - 1] - 2 * sum[best];
    return sum[best] - slope * slope / (2 * bend) <= total;
}

static fammm_status run_draws(size_t task, size_t, void *context, fammm_error *)
{
    simulation *self = context;
    fammm_random random = fammm_random_start(self->options->seed, task);
    const size_t left = self->options->simulations - task * DRAWS_A_TASK;
    size_t reached = 0;
    for (size_t i = 0; i < DRAWS_A_TASK && i < left; i++)
        reached += draw_reaches(self, &random);
    atomic_fetch_add(&self->reached, reached);
    return FAMMM_OK;
}

static fammm_status simulate(const fammm_fit *full, double statistic, fammm_arena *arena,
                             simulation *self, fammm_error *err)
{
    const fammm_draws *options = self->options;
    const size_t m = full->term_levels[0];
    const double df = (double)(full->design->n - full->design->p);
    FAMMM_TRY(fammm_memory_require(20.0 * (double)(m * m), 1, err, "the exact test"));
    double *mu = FAMMM_NEW(arena, double, m + 1);
    self->copies = FAMMM_NEW(arena, double, m + 1);
    self->weights = FAMMM_NEW(arena, double, (m + 1) * GRID);
    FAMMM_TRY(find_spectrum(full, m, arena, mu, err));
    if (!(mu[m - 1] > 0.0))
        return fammm_fail(err, FAMMM_ERR_NOT_IDENTIFIABLE, "the fixed effects absorb the term '%s'",
                          full->cov->terms[0].name);
    group_spectrum(m, df, mu, self);
    fill_grid(mu, df, statistic, self);
    return fammm_parallel_for((options->simulations - 1) / DRAWS_A_TASK + 1, options->threads,
                              run_draws, self, options->progress, options->user, err);
}

fammm_status fammm_exact_tally(const fammm_fit *full, double statistic, const fammm_draws *options,
                               fammm_tally *tally, fammm_error *err)
{
    fammm_arena arena = {};
    simulation self = {.options = options};
    const fammm_status status = simulate(full, statistic, &arena, &self, err);
    *tally = (fammm_tally){options->simulations, atomic_load(&self.reached)};
    fammm_arena_release(&arena);
    return status;
}
