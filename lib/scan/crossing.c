#include "scan/crossing.h"

#include "core/error.h"
#include "linalg/dense.h"
#include "scan/forms.h"

#include <math.h>
#include <string.h>

static constexpr int MOST_COLUMNS = 500;
static constexpr int MOST_BYTES = 1 << 30; /* added to the tables of stage 0 */
/* Work for a variant, in weights of the tables: a row through the solver, and an entry of N. */
static constexpr double SOLVED_ROW = 600.0;
static constexpr double WEIGHT = 20.0;

static size_t column_count(const fammm_term *term)
{
    return term->n_levels * term->q;
}

/* G must be linear in theta. */
static bool may_be_apart(const fammm_cov *cov, size_t t)
{
    const fammm_term *term = &cov->terms[t];
    return term->pattern->scales == FAMMM_SCALES_VARIANCE && !term->matrix && t != cov->residual &&
           column_count(term) <= MOST_COLUMNS;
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
        term->labels = nullptr;
        term->z = self->zeros;
    }
    crossing->first[t] = is_apart ? 0 : FAMMM_NONE;
    crossing->q = 0;
    for (size_t u = 0; u < cov->n_terms; u++)
        if (crossing->first[u] != FAMMM_NONE) {
            crossing->first[u] = crossing->q;
            crossing->q += column_count(&cov->terms[u]);
        }
}

static fammm_status estimate_work(const fammm_crossing *self, double *work, fammm_error *err)
{
    const double n = (double)self->null->cohort.n, q = (double)self->q;
    double pairs = INFINITY;
    if (self->q > 0 || self->plan->is_blockwise)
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
    for (size_t columns = MOST_COLUMNS; columns > 0; columns--)
        for (size_t t = 0; t < cov->n_terms; t++) {
            if (crossing->first[t] == FAMMM_NONE || column_count(&cov->terms[t]) != columns)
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

/* G at some theta, or along a direction. */
static void fill_variances(const fammm_crossing *self, const double *theta, double *out)
{
    const fammm_cov *cov = self->null->fit->cov;
    memset(out, 0, self->q * self->q * sizeof *out);
    fammm_cov_kernels(cov, theta, self->kernels);
    for (size_t t = 0; t < cov->n_terms; t++) {
        const size_t q = cov->terms[t].q;
        for (size_t j = 0; self->first[t] != FAMMM_NONE && j < column_count(&cov->terms[t]); j++)
            memcpy(out + (self->first[t] + j) * (self->q + 1) - j % q,
                   self->kernels[t].sigma + j % q * q, q * sizeof *out);
    }
}

/* V may be regular where R is singular, or G indefinite by rounding; nothing is set apart then. */
static fammm_status plan_rest(fammm_crossing *self, fammm_error *err)
{
    const fammm_fit *fit = self->null->fit;
    const double *diagonal = fit->working_variance;
    const size_t area = self->q * self->q;
    fammm_solver *solver = nullptr;
    self->scratch = FAMMM_NEW(&self->arena, double, 4 * area);
    self->kernels = fammm_kernels_new(fit->cov, fit->cov->n_terms);
    if (!self->scratch || !self->kernels)
        return fammm_no_memory(err, "the families");
    fill_variances(self, fit->theta, self->scratch);
    FAMMM_TRY(fammm_plan_new_blockwise(&self->rest, diagonal != nullptr, &self->own_plan, err));
    const fammm_status status =
        fammm_null_solver(self->null, self->own_plan, diagonal, &solver, err);
    fammm_solver_free(solver);
    if (status == FAMMM_OK && fammm_semidefinite_root(self->q, self->scratch, self->scratch + area))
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
    size_t width = 0;
    for (size_t t = 0; t < cov->n_terms; t++)
        if (may_be_apart(cov, t) && cov->terms[t].width > width)
            width = cov->terms[t].width;
    if (width == 0 || cov->is_proband)
        return FAMMM_OK;
    const chooser self = {out, FAMMM_NEW(&out->arena, int32_t, cov->n),
                          FAMMM_NEW(&out->arena, double, (cov->n * width))};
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
    fammm_free(crossing->kernels);
    fammm_arena_release(&crossing->arena);
    *crossing = (fammm_crossing){};
}

fammm_status fammm_crossing_reserve(fammm_crossing *crossing, size_t parts, fammm_error *err)
{
    const size_t area = crossing->q * crossing->q;
    if (area == 0)
        return FAMMM_OK;
    crossing->gram = FAMMM_NEW(&crossing->arena, double, (parts * area));
    crossing->weights = FAMMM_NEW(&crossing->arena, double, (parts * area));
    return crossing->arena.failed ? fammm_no_memory(err, "the scan's tables") : FAMMM_OK;
}

/* The column of Z that holds entry w of a term's z. */
static size_t column_of(const fammm_crossing *self, size_t t, size_t w)
{
    const fammm_term *term = &self->null->fit->cov->terms[t];
    return self->first[t] + (size_t)term->level[w / term->width] * term->q +
           (size_t)term->column[w];
}

void fammm_crossing_columns(const fammm_crossing *crossing, size_t first, size_t count,
                            double *rows)
{
    const fammm_cov *cov = crossing->null->fit->cov;
    memset(rows, 0, cov->n * count * sizeof *rows);
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        for (size_t w = 0; crossing->first[t] != FAMMM_NONE && w < cov->n * term->width; w++) {
            const size_t column = column_of(crossing, t, w);
            if (column >= first && column < first + count)
                rows[w / term->width + (column - first) * cov->n] = term->z[w];
        }
    }
}

void fammm_crossing_keep(fammm_crossing *crossing, size_t t, size_t first, size_t count,
                         const double *solved)
{
    const fammm_cov *cov = crossing->null->fit->cov;
    const size_t q = crossing->q;
    double *out = crossing->gram + (t * q + first) * q;
    memset(out, 0, count * q * sizeof *out);
    for (size_t u = 0; u < cov->n_terms; u++) {
        const fammm_term *term = &cov->terms[u];
        for (size_t w = 0; crossing->first[u] != FAMMM_NONE && w < cov->n * term->width; w++) {
            const size_t column = column_of(crossing, u, w), row = w / term->width;
            for (size_t c = 0; c < count; c++)
                out[column + c * q] += term->z[w] * solved[row + c * cov->n];
        }
    }
}

/* Part t of the jet of G; false for a second derivative, which is zero. */
static bool find_variances(const fammm_crossing *self, size_t t, double *out)
{
    const fammm_directions *directions = self->directions;
    if (t <= directions->d)
        fill_variances(
            self, t ? directions->basis + (t - 1) * directions->n_theta : self->null->fit->theta,
            out);
    return t <= directions->d;
}

static void set_identity(size_t q, double *out)
{
    for (size_t e = 0; e < q * q; e++)
        out[e] = e % (q + 1) == 0;
}

/* out = alpha a b + beta out */
static void multiply(size_t q, double alpha, const double *a, const double *b, double beta,
                     double *out)
{
    fammm_gemm(false, false, q, q, q, alpha, a, q, b, q, beta, out, q);
}

/* With G = B B', N = B (I + B'H B)^-1 B', which holds where G is singular too. The scratch then
 * starts with (I + H G)^-1 = I - H N. */
static bool weigh_value(fammm_crossing *self)
{
    const size_t q = self->q;
    double *inverse = self->scratch, *root = inverse + q * q, *half = root + q * q;
    find_variances(self, 0, half);
    if (!fammm_semidefinite_root(q, half, root))
        return false;
    multiply(q, 1.0, self->gram, root, 0.0, half);
    set_identity(q, inverse);
    fammm_gemm(true, false, q, q, q, 1.0, root, q, half, q, 1.0, inverse, q);
    if (!fammm_cholesky(q, inverse, q))
        return false;
    fammm_divide_by_lower(true, q, q, inverse, q, root, q);
    fammm_gemm(false, true, q, q, q, 1.0, root, q, root, q, 0.0, self->weights, q);
    set_identity(q, inverse);
    multiply(q, -1.0, self->gram, self->weights, 1.0, inverse);
    return true;
}

/* Part t of the jet of H G. */
static void scale_gram(const fammm_crossing *self, size_t t, double *variances, double *out)
{
    const size_t q = self->q;
    const fammm_jet_product product = fammm_jet_factors(self->directions->d, t);
    for (size_t k = 0; k < product.count; k++)
        if (find_variances(self, product.right[k], variances))
            multiply(q, 1.0, self->gram + product.left[k] * q * q, variances, k ? 1.0 : 0.0, out);
}

/* Each part of N (I + H G) = G gives that of N from the earlier ones. */
fammm_status fammm_crossing_weigh(fammm_crossing *crossing, int stage, fammm_error *err)
{
    const size_t q = crossing->q, area = q * q, d = crossing->directions->d;
    double *inverse = crossing->scratch, *known = inverse + area, *scaled = known + area;
    if (stage == 0 && !weigh_value(crossing))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the covariance matrix is numerically singular");
    for (size_t t = stage ? 1 + d : 1; t < fammm_jet_start(d, stage + 1); t++) {
        const fammm_jet_product product = fammm_jet_factors(d, t);
        if (!find_variances(crossing, t, known))
            memset(known, 0, area * sizeof *known);
        for (size_t k = 1; k < product.count; k++) {
            scale_gram(crossing, product.right[k], scaled + area, scaled);
            multiply(q, -1.0, crossing->weights + product.left[k] * area, scaled, 1.0, known);
        }
        multiply(q, 1.0, known, inverse, 0.0, crossing->weights + t * area);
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
