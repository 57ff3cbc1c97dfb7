#include "scan/crossing.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "scan/forms.h"

#include <math.h>
#include <string.h>

enum {
    MOST_COLUMNS = 500,
    MOST_BYTES = 1 << 30 /* added to the tables of stage 0 */
};
/* Work for a variant, in weights of the tables: a row through the solver, and an entry of N. */
static const double SOLVED_ROW = 600.0, WEIGHT = 8.0;

static bool may_be_apart(const fammm_cov *cov, size_t t)
{
    const fammm_term *term = &cov->terms[t];
    return term->count == 1 && term->q == 1 && term->pattern->scales == FAMMM_SCALES_VARIANCE &&
           !term->matrix && !term->time && t != cov->residual && term->n_levels <= MOST_COLUMNS;
}

typedef struct chooser {
    fammm_crossing *crossing;
    int32_t *own_level; /* 0, 1, 2, ... */
    double *zeros;
} chooser;

static void set_apart(const chooser *self, size_t t, bool is_apart)
{
    fammm_crossing *crossing = self->crossing;
    const fammm_cov *cov = crossing->null->fit->cov;
    fammm_term *term = &crossing->rest.terms[t];
    *term = cov->terms[t];
    if (is_apart) {
        term->n_levels = cov->n;
        term->level = self->own_level;
        term->labels = NULL;
        term->z = self->zeros;
    }
    crossing->first[t] = is_apart ? 0 : FAMMM_NONE;
    crossing->q = 0;
    for (size_t u = 0; u < cov->n_terms; u++)
        if (crossing->first[u] != FAMMM_NONE) {
            crossing->first[u] = crossing->q;
            crossing->q += cov->terms[u].n_levels;
        }
}

static fammm_status estimate_work(const fammm_crossing *self, double *work, fammm_error *err)
{
    const double n = (double)self->null->cohort.n, q = (double)self->q;
    double pairs = INFINITY;
    if (self->q > 0 || self->plan->backend == FAMMM_BACKEND_BLOCKS)
        FAMMM_TRY(fammm_families_count_pairs(self->null, &self->rest, &pairs, err));
    *work = n + pairs + n * q + WEIGHT * q * q;
    if (self->q == 0 && isinf(pairs))
        *work = SOLVED_ROW * (double)self->rest.n;
    return FAMMM_OK;
}

/* All that may be are set apart. Then each goes back, from the widest, if that is no worse. */
static fammm_status choose(const chooser *self, fammm_error *err)
{
    fammm_crossing *crossing = self->crossing;
    const fammm_cov *cov = crossing->null->fit->cov;
    double whole, best, work;
    FAMMM_TRY(estimate_work(crossing, &whole, err));
    for (size_t t = 0; t < cov->n_terms; t++)
        set_apart(self, t, may_be_apart(cov, t));
    FAMMM_TRY(estimate_work(crossing, &best, err));
    for (size_t levels = MOST_COLUMNS; levels > 0; levels--)
        for (size_t t = 0; t < cov->n_terms; t++) {
            if (crossing->first[t] == FAMMM_NONE || cov->terms[t].n_levels != levels)
                continue;
            set_apart(self, t, false);
            FAMMM_TRY(estimate_work(crossing, &work, err));
            set_apart(self, t, work > best);
            best = fmin(best, work);
        }
    const size_t forms = crossing->q * crossing->null->m * (1 + crossing->directions->d);
    const size_t bytes = forms * crossing->null->cohort.n * (sizeof(double) + sizeof(float));
    if (1.5 * best > whole || crossing->q > MOST_COLUMNS || bytes > MOST_BYTES)
        crossing->q = 0;
    return FAMMM_OK;
}

/* V may be regular where R is not. */
static fammm_status plan_rest(fammm_crossing *self, fammm_error *err)
{
    const double *diagonal = self->null->fit->working_variance;
    fammm_solver *solver = NULL;
    FAMMM_TRY(
        fammm_plan_new(&self->rest, FAMMM_BACKEND_BLOCKS, diagonal != NULL, &self->own_plan, err));
    const fammm_status status =
        fammm_null_solver(self->null, self->own_plan, diagonal, &solver, err);
    fammm_solver_free(solver);
    if (status == FAMMM_OK)
        self->plan = self->own_plan;
    else
        self->q = 0;
    return status == FAMMM_ERR_NOT_POSITIVE_DEFINITE ? FAMMM_OK : status;
}

fammm_status fammm_crossing_start(const fammm_null *null, const fammm_directions *directions,
                                  fammm_crossing *out, fammm_error *err)
{
    const fammm_cov *cov = null->fit->cov;
    *out = (fammm_crossing){
        .null = null, .directions = directions, .rest = *cov, .plan = null->fit->plan};
    bool any = false;
    for (size_t t = 0; t < cov->n_terms; t++)
        any |= may_be_apart(cov, t);
    if (!any || cov->is_proband)
        return FAMMM_OK;
    const chooser self = {out, FAMMM_NEW(&out->arena, int32_t, cov->n),
                          FAMMM_NEW(&out->arena, double, cov->n)};
    out->first = FAMMM_NEW(&out->arena, size_t, cov->n_terms);
    out->rest.terms = FAMMM_NEW(&out->arena, fammm_term, cov->n_terms);
    if (out->arena.failed)
        return fammm_no_memory(err, "the families");
    for (size_t i = 0; i < cov->n; i++)
        self.own_level[i] = (int32_t)i;
    for (size_t t = 0; t < cov->n_terms; t++)
        set_apart(&self, t, false);
    FAMMM_TRY(choose(&self, err));
    return out->q ? plan_rest(out, err) : FAMMM_OK;
}

void fammm_crossing_release(fammm_crossing *crossing)
{
    fammm_plan_free(crossing->own_plan);
    fammm_arena_release(&crossing->arena);
    *crossing = (fammm_crossing){0};
}

fammm_status fammm_crossing_reserve(fammm_crossing *crossing, size_t parts, fammm_error *err)
{
    const size_t area = crossing->q * crossing->q;
    if (area == 0)
        return FAMMM_OK;
    crossing->gram = FAMMM_NEW(&crossing->arena, double, (parts * area));
    crossing->weights = FAMMM_NEW(&crossing->arena, double, (parts * area));
    crossing->scratch = FAMMM_NEW(&crossing->arena, double, 3 * area + crossing->q);
    return crossing->arena.failed ? fammm_no_memory(err, "the scan's tables") : FAMMM_OK;
}

void fammm_crossing_columns(const fammm_crossing *crossing, size_t first, size_t count,
                            double *rows)
{
    const fammm_cov *cov = crossing->null->fit->cov;
    memset(rows, 0, cov->n * count * sizeof *rows);
    for (size_t t = 0; t < cov->n_terms; t++)
        for (size_t i = 0; crossing->first[t] != FAMMM_NONE && i < cov->n; i++) {
            const size_t column = crossing->first[t] + (size_t)cov->terms[t].level[i];
            if (column >= first && column < first + count)
                rows[i + (column - first) * cov->n] = cov->terms[t].z[i];
        }
}

void fammm_crossing_keep(fammm_crossing *crossing, size_t t, size_t first, size_t count,
                         const double *solved)
{
    const fammm_cov *cov = crossing->null->fit->cov;
    for (size_t c = 0; c < count; c++, solved += cov->n) {
        double *column = crossing->gram + (t * crossing->q + first + c) * crossing->q;
        memset(column, 0, crossing->q * sizeof *column);
        for (size_t u = 0; u < cov->n_terms; u++)
            for (size_t i = 0; crossing->first[u] != FAMMM_NONE && i < cov->n; i++)
                column[crossing->first[u] + (size_t)cov->terms[u].level[i]] +=
                    cov->terms[u].z[i] * solved[i];
    }
}

/* Part t of the jet of G's diagonal. */
static void find_variances(const fammm_crossing *self, size_t t, double *out)
{
    const fammm_fit *fit = self->null->fit;
    const double *theta = t == 0 ? fit->theta
                          : t <= self->directions->d
                              ? self->directions->basis + (t - 1) * fit->cov->n_theta
                              : NULL;
    for (size_t u = 0; u < fit->cov->n_terms; u++) {
        const fammm_term *term = &fit->cov->terms[u];
        for (size_t l = 0; self->first[u] != FAMMM_NONE && l < term->n_levels; l++)
            *out++ = theta ? theta[term->first] : 0.0;
    }
}

/* With S = G^1/2, N = S (I + S H S)^-1 S, which holds at a variance of zero too. `inverse` is then
 * (I + H G)^-1 = I - H N. */
static bool weigh_value(fammm_crossing *self, double *root, double *inverse)
{
    const size_t q = self->q;
    double *n = self->weights;
    find_variances(self, 0, root);
    for (size_t j = 0; j < q; j++)
        root[j] = sqrt(root[j]);
    for (size_t e = 0; e < q * q; e++) {
        inverse[e] = e % q == e / q;
        n[e] = inverse[e] + root[e % q] * self->gram[e] * root[e / q];
    }
    if (!fammm_cholesky(q, n, q))
        return false;
    fammm_cholesky_invert(q, n, q);
    for (size_t e = 0; e < q * q; e++)
        n[e] *= root[e % q] * root[e / q];
    fammm_gemm(false, false, q, q, q, -1.0, self->gram, q, n, q, 1.0, inverse, q);
    return true;
}

/* Part t of the jet of H G. */
static void scale_gram(const fammm_crossing *self, size_t t, double *variances, double *out)
{
    const size_t q = self->q;
    const fammm_jet_product product = fammm_jet_factors(self->directions->d, t);
    memset(out, 0, q * q * sizeof *out);
    for (size_t k = 0; k < product.count; k++) {
        find_variances(self, product.right[k], variances);
        for (size_t j = 0; j < q; j++)
            fammm_axpy(q, variances[j], self->gram + (product.left[k] * q + j) * q, out + j * q);
    }
}

/* Each part of N (I + H G) = G gives that of N from the earlier ones. */
fammm_status fammm_crossing_weigh(fammm_crossing *crossing, int stage, fammm_error *err)
{
    const size_t q = crossing->q, area = q * q, d = crossing->directions->d;
    double *inverse = crossing->scratch, *known = inverse + area, *scaled = known + area;
    double *variances = scaled + area;
    if (stage == 0 && !weigh_value(crossing, variances, inverse))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the covariance matrix is numerically singular");
    for (size_t t = stage ? 1 + d : 1; t < fammm_jet_start(d, stage + 1); t++) {
        const fammm_jet_product product = fammm_jet_factors(d, t);
        find_variances(crossing, t, variances);
        memset(known, 0, area * sizeof *known);
        for (size_t j = 0; j < q; j++)
            known[j + j * q] = variances[j];
        for (size_t k = 1; k < product.count; k++) {
            scale_gram(crossing, product.right[k], variances, scaled);
            fammm_gemm(false, false, q, q, q, -1.0, crossing->weights + product.left[k] * area, q,
                       scaled, q, 1.0, known, q);
        }
        fammm_gemm(false, false, q, q, q, 1.0, known, q, inverse, q, 0.0,
                   crossing->weights + t * area, q);
    }
    return FAMMM_OK;
}

void fammm_crossing_multiply(const fammm_crossing *crossing, size_t parts, const double *const *e,
                             size_t offset, double *out)
{
    const size_t q = crossing->q;
    for (size_t t = 0; t < parts; t++) {
        const fammm_jet_product product = fammm_jet_factors(crossing->directions->d, t);
        memset(out + t * q, 0, q * sizeof *out);
        for (size_t k = 0; k < product.count; k++)
            for (size_t i = 0; i < q; i++)
                out[t * q + i] += fammm_dot(q, crossing->weights + (product.left[k] * q + i) * q,
                                            e[product.right[k]] + offset);
    }
}

void fammm_crossing_subtract(const fammm_crossing *crossing, size_t parts, const double *const *e,
                             size_t offset, const double *w, double *out)
{
    const size_t q = crossing->q;
    for (size_t t = 0; t < parts; t++) {
        const fammm_jet_product product = fammm_jet_factors(crossing->directions->d, t);
        for (size_t k = 0; k < product.count; k++)
            out[t] -= fammm_dot(q, e[product.left[k]] + offset, w + product.right[k] * q);
    }
}
