/* Deciding whether one basis makes every term diagonal, and finding it. */
#include "gls/spectral.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "linalg/strips.h"
#include "model/levels.h"

/* What the analysis finds beyond the plan's own fields. */
typedef struct analysis {
    const fammm_cov *cov;
    fammm_spectral_plan *plan;
    size_t term;     /* the one with a matrix */
    int32_t *levels; /* those that have rows */
    double *length;  /* c, for each of them */
    int32_t *tally;  /* for each level of any term */
} analysis;

static bool nearly_equal(double a, double b)
{
    return fabs(a - b) <= 1e-13 * fabs(b);
}

/* FAMMM_NONE unless there is exactly one, and every term has a single variance. */
static size_t find_matrix_term(const fammm_cov *cov)
{
    size_t found = FAMMM_NONE;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (term->q != 1 || term->time || (term->matrix && found != FAMMM_NONE))
            return FAMMM_NONE;
        found = term->matrix ? t : found;
    }
    return found;
}

/* False if a row has no residual at all. */
static bool scale_rows(const analysis *a)
{
    const fammm_cov *cov = a->cov;
    const double *z = nullptr;
    for (size_t t = 0; t < cov->n_terms; t++)
        if (t != a->term && fammm_term_tally(&cov->terms[t], cov->n, a->tally) == cov->n)
            z = cov->terms[t].z;
    fammm_log_product product = FAMMM_EMPTY_PRODUCT;
    for (size_t i = 0; i < cov->n; i++) {
        const double size = z ? fabs(z[a->plan->rows[i]]) : 1.0;
        if (size == 0.0)
            return false;
        a->plan->scale[i] = 1.0 / size;
        fammm_log_product_times(&product, size);
    }
    a->plan->logdet = 2.0 * fammm_log_product_value(&product);
    return true;
}

static void find_directions(const analysis *a)
{
    const fammm_spectral_plan *plan = a->plan;
    const double *z = a->cov->terms[a->term].z;
    for (size_t g = 0; g < plan->order; g++) {
        const size_t first = plan->start[g], size = plan->start[g + 1] - first;
        double *q = plan->q + first;
        for (size_t i = 0; i < size; i++)
            q[i] = z[plan->rows[first + i]] * plan->scale[first + i];
        a->length[g] = -copysign(sqrt(fammm_dot(size, q, q)), q[0]);
        if (a->length[g] == 0.0)
            q[0] = -1.0;
        else
            for (size_t i = 0; i < size; i++)
                q[i] /= a->length[g];
    }
}

/* The common value of a diagonal term's scaled entries, or NaN. */
static double multiple_of_identity(const analysis *a, const fammm_term *term)
{
    const fammm_spectral_plan *plan = a->plan;
    const double first = fabs(term->z[plan->rows[0]]) * plan->scale[0];
    for (size_t i = 1; i < a->cov->n; i++)
        if (!nearly_equal(fabs(term->z[plan->rows[i]]) * plan->scale[i], first))
            return NAN;
    return first * first;
}

/* Likewise, for a term that is a common multiple of q q' in each of K's levels. */
static double multiple_of_directions(const analysis *a, const fammm_term *term)
{
    const fammm_spectral_plan *plan = a->plan;
    double common = NAN;
    for (size_t g = 0; g < plan->order; g++) {
        double along = 0.0, across = 0.0;
        for (size_t i = plan->start[g]; i < plan->start[g + 1]; i++) {
            if (term->level[plan->rows[i]] != term->level[plan->rows[plan->start[g]]])
                return NAN;
            along += plan->q[i] * term->z[plan->rows[i]] * plan->scale[i];
        }
        for (size_t i = plan->start[g]; i < plan->start[g + 1]; i++)
            across += fabs(term->z[plan->rows[i]] * plan->scale[i] - along * plan->q[i]);
        common = g == 0 ? along * along : common;
        if (!nearly_equal(along * along, common) || across > 1e-13 * fabs(along))
            return NAN;
    }
    return common;
}

static bool diagonalise_others(const analysis *a)
{
    const size_t n = a->cov->n;
    for (size_t t = 0; t < a->cov->n_terms; t++) {
        const fammm_term *term = &a->cov->terms[t];
        if (t == a->term)
            continue;
        const size_t used = fammm_term_tally(term, n, a->tally);
        const double value = used == n                ? multiple_of_identity(a, term)
                             : used == a->plan->order ? multiple_of_directions(a, term)
                                                      : NAN;
        if (isnan(value))
            return false;
        for (size_t i = 0; i < used; i++)
            a->plan->spectra[i + t * n] = value;
    }
    return true;
}

/* All but the eigendecomposition, in time linear in the rows. */
static fammm_status analyse(analysis *a, bool with_diagonal, bool *is_possible, fammm_error *err)
{
    const fammm_cov *cov = a->cov;
    fammm_spectral_plan *plan = a->plan;
    a->term = find_matrix_term(cov);
    *is_possible = false;
    if (with_diagonal || a->term == FAMMM_NONE || cov->n == 0)
        return FAMMM_OK;
    size_t n_levels = 0;
    for (size_t t = 0; t < cov->n_terms; t++)
        n_levels = cov->terms[t].n_levels > n_levels ? cov->terms[t].n_levels : n_levels;
    a->levels = FAMMM_NEW(&plan->arena, int32_t, cov->n);
    a->length = FAMMM_NEW(&plan->arena, double, cov->n);
    a->tally = FAMMM_NEW(&plan->arena, int32_t, n_levels);
    plan->start = FAMMM_NEW(&plan->arena, size_t, cov->n + 1);
    plan->rows = FAMMM_NEW(&plan->arena, int32_t, cov->n);
    plan->scale = FAMMM_NEW(&plan->arena, double, cov->n);
    plan->q = FAMMM_NEW(&plan->arena, double, cov->n);
    plan->spectra = FAMMM_NEW(&plan->arena, double, cov->n_terms * cov->n);
    if (plan->arena.failed)
        return fammm_no_memory(err, "the plan");
    plan->order = fammm_group_by_level(&cov->terms[a->term], cov->n, a->tally, a->levels,
                                       plan->start, plan->rows);
    if (scale_rows(a)) {
        find_directions(a);
        *is_possible = diagonalise_others(a);
    }
    return FAMMM_OK;
}

fammm_status fammm_spectral_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                     fammm_error *err)
{
    fammm_spectral_plan plan = {};
    analysis a = {.cov = cov, .plan = &plan};
    const fammm_status status = analyse(&a, with_diagonal, &out->is_possible, err);
    const double n = (double)cov->n, order = (double)plan.order, square = order * order;
    out->setup = 30e-9 * n + 60e-9 * square + 0.16e-9 * square * order;
    out->iteration = 3e-9 * n * (double)cov->n_terms;
    out->column = 2e-9 * n + 0.05e-9 * square; /* as a column must first enter the basis */
    out->bytes = 24.0 * square + 8.0 * n * (double)(cov->n_terms + 7);
    fammm_arena_release(&plan.arena);
    return status;
}

/* The lower triangle of diag(c) K diag(c), from K over the levels that have rows. */
static void fill_scaled(const analysis *a, const fammm_matrix *k, double *out)
{
    const size_t order = a->plan->order;
    const fammm_sparse *sparse = fammm_matrix_sparse(k);
    const double *dense = fammm_matrix_dense(k);
    for (size_t j = 0; j < order; j++) {
        double *column = out + j * order;
        if (sparse)
            for (int64_t e = sparse->start[j]; e < sparse->start[j + 1]; e++)
                column[sparse->index[e]] = sparse->value[e];
        for (size_t i = j; i < order; i++)
            column[i] = (sparse ? column[i] : dense[i + j * order]) * a->length[i] * a->length[j];
    }
}

static fammm_status round_vectors(fammm_spectral_plan *plan, fammm_error *err)
{
    plan->rounded = FAMMM_NEW(&plan->arena, float, fammm_strips_length(plan->order));
    plan->level = FAMMM_NEW(&plan->arena, double, plan->order);
    plan->rotated_level = FAMMM_NEW(&plan->arena, double, plan->order);
    if (plan->arena.failed)
        return fammm_no_memory(err, "the eigenvectors");
    fammm_strips_pack(plan->order, plan->vectors, plan->rounded);
    for (size_t g = 0; g < plan->order; g++)
        plan->level[g] = fammm_dot(plan->start[g + 1] - plan->start[g], plan->q + plan->start[g],
                                   plan->scale + plan->start[g]);
    const double size = sqrt(fammm_dot(plan->order, plan->level, plan->level));
    for (size_t g = 0; size > 0.0 && g < plan->order; g++)
        plan->level[g] /= size;
    fammm_gemm(true, false, plan->order, 1, plan->order, 1.0, plan->vectors, plan->order,
               plan->level, plan->order, 0.0, plan->rotated_level, plan->order);
    return FAMMM_OK;
}

fammm_status fammm_spectral_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                     fammm_error *err)
{
    fammm_spectral_plan *plan = fammm_alloc(1, sizeof *plan);
    *out = (fammm_plan *)plan;
    if (!plan)
        return fammm_no_memory(err, "the plan");
    analysis a = {.cov = cov, .plan = plan};
    bool is_possible;
    FAMMM_TRY(analyse(&a, with_diagonal, &is_possible, err));
    if (!is_possible)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "the spectral back end needs a Gaussian model whose terms share their "
                          "eigenvectors, such as one matrix and an independent residual");
    plan->vectors = FAMMM_NEW(&plan->arena, double, plan->order * plan->order);
    if (!plan->vectors)
        return fammm_no_memory(err, "the eigenvectors");
    fammm_matrix *k;
    FAMMM_TRY(fammm_matrix_restrict(cov->terms[a.term].matrix, plan->order, a.levels, &k, err));
    fill_scaled(&a, k, plan->vectors);
    fammm_matrix_free(k);
    FAMMM_TRY(fammm_eigen(plan->order, plan->vectors, true, plan->spectra + a.term * cov->n, err));
    return round_vectors(plan, err);
}

void fammm_spectral_plan_free(fammm_plan *plan)
{
    fammm_arena_release(&((fammm_spectral_plan *)plan)->arena);
    fammm_free(plan);
}
