/* Eliminating one unit's rows; blocks.h has the algebra. With a diagonal R this is linear in the
 * number of rows. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "linalg/dense.h"

/* How far apart the smallest variances of a diagonal R may be before R^-1 loses too many digits. */
static constexpr double WIDEST_SPREAD = 1e5;

typedef struct factors {
    double *f, *p, *h;
    bool is_dense; /* H */
} factors;

FAMMM_INLINE factors factors_of(const fammm_blocks_solver *solver, const fammm_block_unit *unit)
{
    factors own = {.f = solver->values + unit->offset, .is_dense = unit->local.sheets != nullptr};
    own.p = own.f + unit->n * unit->rank;
    own.h = own.p + unit->rank * unit->rank;
    if (solver->spill_length > 0) {
        const size_t place = solver->spilled[unit - fammm_blocks_plan_of(solver)->units];
        own.h = place == FAMMM_NONE ? own.h : solver->spill + place;
        own.is_dense = place != FAMMM_NONE;
    }
    return own;
}

/* Add a diagonal kernel's entries, `step` apart. */
FAMMM_INLINE void add_diagonal(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                               const fammm_kernel *kernel, size_t step, double *a)
{
    const fammm_term *term = &solver->base.plan->cov->terms[kernel->term];
    const int32_t *rows = unit->rows;
    if (term->q == 1 && !term->time)
        for (size_t i = 0; i < unit->n; i++)
            a[i * step] += kernel->sigma[0] * term->z[rows[i]] * term->z[rows[i]];
    else
        for (size_t i = 0; i < unit->n; i++)
            a[i * step] += fammm_kernel_entry(term, kernel, rows[i], rows[i]);
}

/* out = A B, or A'B, for the thin matrices of a unit; the inner dimension is k. */
FAMMM_INLINE void multiply(bool transpose, size_t m, size_t n, size_t k, const double *a,
                           const double *b, double *out)
{
    if (m * n * k > 64) {
        fammm_gemm(transpose, false, m, n, k, 1.0, a, transpose ? k : m, b, k, 0.0, out, m);
        return;
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < m; i++) {
            double sum = 0.0;
            for (size_t l = 0; l < k; l++)
                sum += (transpose ? a[l + i * k] : a[i + l * m]) * b[l + j * k];
            out[i + j * m] = sum;
        }
}

/* Given H and HQ, find P and F and add to the core. False if P is singular. */
FAMMM_INLINE bool finish(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                         factors own, const double *hq, double shift, double *core, size_t ld,
                         fammm_log_product *determinant)
{
    const size_t n = unit->n, rank = unit->rank;
    double *inverse = solver->unit_work + n * rank;
    multiply(true, rank, rank, n, unit->q, hq, own.p);
    for (size_t e = 0; e < rank * rank; e++)
        inverse[e] = own.p[e];
    if (!fammm_invert(rank, inverse, solver->work, determinant))
        return false;
    multiply(false, n, rank, rank, hq, inverse, own.f);
    for (size_t j = 0; j < rank; j++)
        for (size_t i = j; i < rank; i++)
            core[i + j * ld] += inverse[i + j * rank] - (i == j ? shift : 0.0);
    return true;
}

/* Of n numbers `step` apart, how many are at most `bound`. */
FAMMM_INLINE size_t count_up_to(size_t n, const double *x, size_t step, double bound)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += x[i * step] <= bound;
    return count;
}

/* With H = R^-1. Up to `rank` rows can have far less variance than the others while V stays well
 * conditioned; then this gives false, and changes nothing. */
FAMMM_INLINE bool factor_diagonal(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                                  const double *r, double *core, size_t ld,
                                  fammm_log_product *determinant)
{
    const size_t n = unit->n;
    double least = INFINITY;
    for (size_t i = 0; i < n; i++)
        least = r[i] < least ? r[i] : least;
    if (!(least > 0.0) || count_up_to(n, r, 1, least * WIDEST_SPREAD) <= unit->rank)
        return false;
    const factors own = factors_of(solver, unit);
    fammm_log_product product = *determinant;
    double *hq = solver->unit_work;
    for (size_t i = 0; i < n; i++) {
        if (!(r[i] < INFINITY))
            return false;
        own.h[i] = 1.0 / r[i];
        fammm_log_product_times(&product, r[i]);
    }
    for (size_t c = 0; c < unit->rank; c++)
        for (size_t i = 0; i < n; i++)
            hq[i + c * n] = own.h[i] * unit->q[i + c * n];
    if (!finish(solver, unit, own, hq, 0.0, core, ld, &product))
        return false;
    *determinant = product;
    return true;
}

/* H holds R's lower triangle. The shift is R's smallest variance beyond the `rank` that Z can make
 * up for, which keeps R + c QQ' about as well conditioned as V. */
static bool factor_dense(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                         double *core, size_t ld, fammm_log_product *determinant)
{
    const factors own = factors_of(solver, unit);
    const size_t n = unit->n, rank = unit->rank;
    double shift = INFINITY;
    for (size_t i = 0; i < n; i++) {
        const double variance = own.h[i + i * n];
        if (variance < shift && count_up_to(n, own.h, n + 1, variance) > rank)
            shift = variance;
    }
    if (!(shift > 0.0 && shift < INFINITY))
        return false;
    fammm_syrk(false, n, rank, shift, unit->q, n, 1.0, own.h, n);
    if (!fammm_invert(n, own.h, solver->work, determinant))
        return false;
    multiply(false, n, rank, n, own.h, unit->q, solver->unit_work);
    return finish(solver, unit, own, solver->unit_work, shift, core, ld, determinant);
}

/* Make room for a dense H, and put the diagonal R there. */
static bool spill(fammm_blocks_solver *solver, const fammm_block_unit *unit, const double *r)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const size_t n = unit->n, place = solver->spill_length;
    if (!fammm_reserve(&solver->spill, &solver->spill_capacity, place + n * n, sizeof(double)))
        return false;
    for (size_t u = 0; place == 0 && u < plan->n_units; u++)
        solver->spilled[u] = FAMMM_NONE;
    solver->spilled[unit - plan->units] = place;
    solver->spill_length += n * n;
    double *h = memset(solver->spill + place, 0, n * n * sizeof *h);
    for (size_t i = 0; i < n; i++)
        h[i + i * n] = r[i];
    return true;
}

FAMMM_VECTORISED fammm_status fammm_block_unit_factor(fammm_blocks_solver *solver,
                                                      const fammm_block_unit *unit,
                                                      const double *diagonal, double *core,
                                                      size_t ld, fammm_log_product *determinant,
                                                      fammm_error *err)
{
    const fammm_blocks_plan *plan = fammm_blocks_plan_of(solver);
    const fammm_cov *cov = plan->base.cov;
    const size_t n = unit->n;
    if (unit->local.sheets) {
        fammm_tile_assemble(&unit->local, cov, solver->base.kernels, n, unit->rows, diagonal,
                            factors_of(solver, unit).h);
    } else {
        double *r = solver->unit_work + 2 * n * unit->rank;
        for (size_t i = 0; i < n; i++)
            r[i] = diagonal ? diagonal[unit->rows[i]] : 0.0;
        for (size_t t = 0; t < cov->n_terms; t++)
            if (plan->is_local[t])
                add_diagonal(solver, unit, &solver->base.kernels[t], 1, r);
        if (factor_diagonal(solver, unit, r, core, ld, determinant))
            return FAMMM_OK;
        if (!spill(solver, unit, r))
            return fammm_no_memory(err, "the solver's workspace");
    }
    return factor_dense(solver, unit, core, ld, determinant) ? FAMMM_OK
                                                             : fammm_not_positive_definite(err);
}

void fammm_block_gather(const fammm_blocks_solver *solver, const fammm_block *block, size_t m,
                        const double *x, double *t)
{
    const size_t size = solver->base.plan->size, order = block->tile.order;
    for (size_t u = block->first_unit; u < block->first_unit + block->n_units; u++) {
        const fammm_block_unit *unit = &fammm_blocks_plan_of(solver)->units[u];
        const double *f = solver->values + unit->offset;
        for (size_t c = 0; c < unit->rank; c++, f += unit->n)
            for (size_t j = 0; j < m; j++) {
                double sum = 0.0;
                for (size_t i = 0; i < unit->n; i++)
                    sum += f[i] * x[unit->rows[i] + j * size];
                t[unit->first + c + j * order] = sum;
            }
    }
}

FAMMM_INLINE void scatter(const fammm_block_unit *unit, size_t rank, factors own, const double *x,
                          const double *t, const double *s, double *rest, double *out)
{
    const size_t n = unit->n;
    for (size_t i = 0; i < n; i++) {
        double within = x[unit->rows[i]], between = 0.0;
        for (size_t c = 0; c < rank; c++) {
            within -= unit->q[i + c * n] * t[c];
            between += own.f[i + c * n] * s[c];
        }
        rest[i] = within;
        out[unit->rows[i]] = own.is_dense ? between : between + own.h[i] * within;
    }
    if (!own.is_dense)
        return;
    multiply(false, n, 1, n, own.h, rest, rest + n);
    for (size_t i = 0; i < n; i++)
        out[unit->rows[i]] += rest[n + i];
}

/* The usual unit, a person with intercepts and independent errors, takes each row across the
 * columns. */
FAMMM_INLINE void scatter_intercept(const fammm_block_unit *unit, factors own, size_t m,
                                    size_t size, size_t order, const double *x, const double *t,
                                    const double *s, double *out)
{
    for (size_t i = 0; i < unit->n; i++) {
        const double q = unit->q[i], f = own.f[i], h = own.h[i];
        for (size_t j = 0, e = unit->rows[i]; j < m; j++, e += size)
            out[e] = f * s[j * order] + h * (x[e] - q * t[j * order]);
    }
}

void fammm_block_scatter(const fammm_blocks_solver *solver, const fammm_block *block, size_t m,
                         const double *x, const double *t, const double *s, double *out)
{
    const size_t size = solver->base.plan->size, order = block->tile.order;
    for (size_t u = block->first_unit; u < block->first_unit + block->n_units; u++) {
        const fammm_block_unit *unit = &fammm_blocks_plan_of(solver)->units[u];
        const factors own = factors_of(solver, unit);
        const double *own_t = t + unit->first, *own_s = s + unit->first;
        if (unit->rank == 1 && !own.is_dense)
            scatter_intercept(unit, own, m, size, order, x, own_t, own_s, out);
        else
            for (size_t j = 0; j < m; j++)
                if (unit->rank == 2)
                    scatter(unit, 2, own, x + j * size, own_t + j * order, own_s + j * order,
                            solver->unit_work, out + j * size);
                else
                    scatter(unit, unit->rank, own, x + j * size, own_t + j * order,
                            own_s + j * order, solver->unit_work, out + j * size);
    }
}

FAMMM_VECTORISED const double *fammm_block_unit_inverse(const fammm_blocks_solver *solver,
                                                        const fammm_block_unit *unit,
                                                        const double *core, size_t ld,
                                                        bool only_diagonal)
{
    const factors own = factors_of(solver, unit);
    const size_t n = unit->n, rank = unit->rank;
    double *fn = solver->unit_work, *middle = fn + n * rank;
    double *w = solver->unit_work + 2 * n * n;
    for (size_t j = 0; j < rank; j++)
        for (size_t i = 0; i < rank; i++)
            middle[i + j * rank] = core[i + j * ld] - own.p[i + j * rank];
    multiply(false, n, rank, rank, own.f, middle, fn);
    if (only_diagonal) {
        for (size_t i = 0; i < n; i++)
            w[i] = own.h[own.is_dense ? i + i * n : i];
        for (size_t c = 0; c < rank; c++)
            for (size_t i = 0; i < n; i++)
                w[i] += fn[i + c * n] * own.f[i + c * n];
        return w;
    }
    fammm_gemm(false, true, n, n, rank, 1.0, fn, n, own.f, n, 0.0, w, n);
    if (own.is_dense)
        fammm_axpy(n * n, 1.0, own.h, w);
    else
        for (size_t i = 0; i < n; i++)
            w[i + i * n] += own.h[i];
    return w;
}

void fammm_block_unit_add(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                          const fammm_kernel *kernel, double *a)
{
    if (unit->local.sheets)
        fammm_tile_add(&unit->local, solver->base.plan->cov, kernel, a);
    else
        add_diagonal(solver, unit, kernel, unit->n + 1, a);
}

void fammm_block_unit_add_reduced(const fammm_blocks_solver *solver, const fammm_block_unit *unit,
                                  const fammm_kernel *kernel, double *core, size_t ld)
{
    const size_t n = unit->n, rank = unit->rank;
    const double *f = solver->values + unit->offset;
    double *af = solver->unit_work, *a = af + n * rank;
    if (unit->local.sheets) {
        fammm_block_unit_add(solver, unit, kernel, memset(a, 0, n * n * sizeof *a));
        fammm_mirror(n, a, n);
        multiply(false, n, rank, n, a, f, af);
    } else {
        add_diagonal(solver, unit, kernel, 1, memset(a, 0, n * sizeof *a));
        for (size_t c = 0; c < rank; c++)
            for (size_t i = 0; i < n; i++)
                af[i + c * n] = a[i] * f[i + c * n];
    }
    multiply(true, rank, rank, n, f, af, a);
    for (size_t j = 0; j < rank; j++)
        for (size_t i = j; i < rank; i++)
            core[i + j * ld] += a[i + j * rank];
}
