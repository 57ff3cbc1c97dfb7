/* The passes of the mixed-model equations over the blocks of R. Nearly always a block is one row,
 * so each pass is compiled once for that case and once for the rest. */
#include "gls/sparse/equations.h"

#include "core/simd.h"
#include "linalg/dense.h"

#include <string.h>

/* Less is only the stand-in for a zero variance. */
static constexpr double LEAST_VARIANCE = 1e-50;

size_t fammm_equations_work_length(const fammm_equations_plan *plan)
{
    const size_t b = plan->most_rows, k = plan->most_effects;
    return b * (b + 2 * k + FAMMM_WIDE_PANEL + 1) + k * k + fammm_invert_work(b) + plan->n_squares;
}

/* C = op(A) op(B), m by n. */
FAMMM_INLINE void multiply(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k,
                           const double *a, const double *b, double *c)
{
    const size_t lda = transpose_a ? k : m, ldb = transpose_b ? n : k;
    if (m > 1 && n > 1 && k > 1) {
        fammm_gemm(transpose_a, transpose_b, m, n, k, 1.0, a, lda, b, ldb, 0.0, c, m);
        return;
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < m; i++) {
            double sum = 0.0;
            for (size_t l = 0; l < k; l++)
                sum += a[transpose_a ? l + i * lda : i + l * lda] *
                       b[transpose_b ? j + l * ldb : l + j * ldb];
            c[i + j * m] = sum;
        }
}

/* The block's W, and roughly the variance that the outer terms give each row. */
FAMMM_INLINE void fill_design(const fammm_equations *solver, const fammm_block_cursor *at, size_t b,
                              double *w, double *variance)
{
    const fammm_equations_plan *plan = solver->plan;
    if (b > 1)
        memset(w, 0, b * at->k * sizeof *w);
    for (size_t i = 0; i < b; i++) {
        const size_t row = plan->row[at->row + i];
        double sum = 0.0;
        for (size_t t = 0; t < plan->n_outer; t++) {
            const fammm_outer_term *outer = &plan->outer[t];
            const fammm_term *term = outer->term;
            const double *root = solver->root + outer->square;
            double *own = w + i + b * plan->local[(at->row + i) * plan->n_outer + t];
            for (size_t a = 0; a < term->q; a++) {
                const double value = fammm_term_loading(term, root, row, a);
                own[a * b] = value;
                sum += outer->mean_diagonal * value * value;
            }
        }
        variance[i] = sum > LEAST_VARIANCE ? sum : 0.0;
    }
}

/* Invert a block in place. Returns the least ratio of a row's variance in R, given the others, to
 * its outer variance: at most 1, and 0 unless the block is positive definite. */
FAMMM_INLINE double invert_block(size_t b, double *r, const double *variance, double *work,
                                 fammm_log_product *determinant)
{
    if (b == 1) {
        if (!(*r > 0.0))
            return 0.0;
        fammm_log_product_times(determinant, *r);
        *r = 1.0 / *r;
    } else if (!fammm_invert(b, r, work, determinant)) {
        return 0.0;
    }
    double largest = 1.0;
    for (size_t i = 0; i < b; i++)
        largest = r[i + i * b] * variance[i] > largest ? r[i + i * b] * variance[i] : largest;
    return 1.0 / largest;
}

typedef struct assembly {
    double least_share;
    bool may_lift;
    fammm_log_product determinant;
} assembly;

FAMMM_INLINE bool assemble_block(fammm_equations *solver, const fammm_block_cursor *at, size_t b,
                                 assembly *state)
{
    const size_t k = at->k;
    double *r = solver->r_inverse + at->square, *gain = solver->gain + at->gain;
    double *w = solver->work, *variance = w + b * k, *saved = variance + b, *rest = saved + b * b;
    fill_design(solver, at, b, w, variance);
    memcpy(saved, r, b * b * sizeof *r);
    const fammm_log_product before = state->determinant;
    double share = invert_block(b, r, variance, rest, &state->determinant);
    if (share < state->least_share) {
        if (!state->may_lift)
            return false;
        memcpy(r, saved, b * b * sizeof *r);
        for (size_t i = 0; i < b; i++) {
            const size_t row = solver->plan->row[at->row + i];
            solver->lift[row] = state->least_share * variance[i];
            solver->diagonal[row] += solver->lift[row];
            r[i + i * b] += solver->lift[row];
        }
        solver->refinements = 1;
        state->determinant = before;
        share = invert_block(b, r, variance, rest, &state->determinant);
    }
    solver->smallest_share = share < solver->smallest_share ? share : solver->smallest_share;

    multiply(false, false, b, k, b, r, w, gain);
    if (b > 1)
        multiply(true, false, k, k, b, w, gain, rest);
    const int32_t *slot = solver->plan->slot + at->slot;
    for (size_t j = 0; j < k; j++)
        for (size_t i = j; i < k; i++)
            solver->factor.values[*slot++] += b > 1 ? rest[i + j * k] : w[i] * gain[j];
    return share > 0.0;
}

bool fammm_equations_assemble(fammm_equations *solver, double least_share, bool may_lift)
{
    const fammm_equations_plan *plan = solver->plan;
    memset(solver->r_inverse, 0, plan->square_length * sizeof *solver->r_inverse);
    fammm_row_pairs_add(&plan->inner, solver->base.kernels, solver->diagonal, solver->r_inverse);
    memcpy(solver->factor.values, plan->prior, plan->analysis->n_slots * sizeof *plan->prior);
    solver->smallest_share = 1.0;
    assembly state = {least_share, may_lift, FAMMM_EMPTY_PRODUCT};
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);)
        if (!(at.b == 1 ? assemble_block(solver, &at, 1, &state)
                        : assemble_block(solver, &at, at.b, &state)))
            return false;
    solver->logdet = fammm_log_product_value(&state.determinant);
    return true;
}

/* One row of m columns, as a row of the panel. */
FAMMM_INLINE void load_row(const double *x, size_t n, size_t m, size_t w, double *out)
{
    for (size_t c = 0; c < w; c++)
        out[c] = c < m ? x[c * n] : 0.0;
}

FAMMM_INLINE void add_multiple(size_t w, double weight, const double *x, double *y)
{
#pragma omp simd
    for (size_t c = 0; c < w; c++)
        y[c] += weight * x[c];
}

/* panel = G' X */
FAMMM_INLINE void gather_sides(fammm_equations *solver, size_t m, size_t w, const double *x)
{
    const fammm_equations_plan *plan = solver->plan;
    const size_t n = plan->inner.cov->n;
    double *panel = solver->factor.panel;
    memset(panel, 0, plan->n_effects * w * sizeof *panel);
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);)
        for (size_t i = 0; i < at.b; i++) {
            double row[FAMMM_WIDE_PANEL];
            load_row(x + plan->row[at.row + i], n, m, w, row);
            for (size_t e = 0; e < at.k; e++)
                add_multiple(w, solver->gain[at.gain + i + e * at.b], row,
                             panel + plan->effect[at.effect + e] * w);
        }
}

/* out = R^-1 X - G panel */
FAMMM_INLINE void subtract_effects(fammm_equations *solver, size_t m, size_t w, const double *x,
                                   double *out)
{
    const fammm_equations_plan *plan = solver->plan;
    const size_t n = plan->inner.cov->n;
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);)
        for (size_t i = 0; i < at.b; i++) {
            double sum[FAMMM_WIDE_PANEL] = {}, row[FAMMM_WIDE_PANEL];
            for (size_t j = 0; j < at.b; j++) {
                load_row(x + plan->row[at.row + j], n, m, w, row);
                add_multiple(w, solver->r_inverse[at.square + j + i * at.b], row, sum);
            }
            for (size_t e = 0; e < at.k; e++)
                add_multiple(w, -solver->gain[at.gain + i + e * at.b],
                             solver->factor.panel + plan->effect[at.effect + e] * w, sum);
            for (size_t c = 0; c < m; c++)
                out[plan->row[at.row + i] + c * n] = sum[c];
        }
}

FAMMM_INLINE void solve_panel(fammm_equations *solver, size_t m, size_t w, const double *x,
                              double *out)
{
    gather_sides(solver, m, w, x);
    fammm_supernodal_solve(&solver->factor, w);
    subtract_effects(solver, m, w, x, out);
}

FAMMM_VECTORISED void fammm_equations_solve_panel(fammm_equations *solver, size_t m,
                                                  const double *x, double *out)
{
    if (m == FAMMM_WIDE_PANEL)
        solve_panel(solver, FAMMM_WIDE_PANEL, FAMMM_WIDE_PANEL, x, out);
    else if (fammm_panel_width(m) == FAMMM_WIDE_PANEL)
        solve_panel(solver, m, FAMMM_WIDE_PANEL, x, out);
    else
        solve_panel(solver, m, FAMMM_NARROW_PANEL, x, out);
}

/* With F = G C^-1 on the block's effects, the block of V^-1 is R^-1 - F G'. Since
 * V^-1 W Q^-1 = G C^-1, a term's T L is the sum of z f' over the rows, f being a row's entries of F
 * for its own level. No difference is taken, so T stays accurate as L vanishes. */
FAMMM_INLINE void invert_on_block(fammm_equations *solver, const fammm_block_cursor *at, size_t b,
                                  double *sums)
{
    const fammm_equations_plan *plan = solver->plan;
    const size_t k = at->k;
    const double *gain = solver->gain + at->gain;
    double *h = sums + plan->n_squares, *f = h + k * k, *v = solver->v_inverse + at->square;
    const int32_t *slot = plan->slot + at->slot;
    for (size_t j = 0; j < k; j++)
        for (size_t i = j; i < k; i++)
            h[i + j * k] = h[j + i * k] = solver->factor.inverse[*slot++];
    multiply(false, false, b, k, k, gain, h, f);
    multiply(false, true, b, b, k, f, gain, v);
    for (size_t e = 0; e < b * b; e++)
        v[e] = solver->r_inverse[at->square + e] - v[e];
    for (size_t i = 0; i < b; i++)
        for (size_t t = 0, row = plan->row[at->row + i]; t < plan->n_outer; t++) {
            const fammm_term *term = plan->outer[t].term;
            const double *own = f + i + b * plan->local[(at->row + i) * plan->n_outer + t];
            double *sum = sums + plan->outer[t].square;
            for (size_t e = row * term->width; e < (row + 1) * term->width; e++)
                for (size_t a = 0; a < term->q; a++)
                    sum[term->column[e] + a * term->q] += term->z[e] * own[a * b];
        }
}

/* moments += sums L^-1. Summing in runs keeps the rounding small enough for differences. */
static void add_moments(fammm_equations *solver, double *sums)
{
    for (size_t t = 0; t < solver->plan->n_outer; t++) {
        const size_t q = solver->plan->outer[t].term->q, square = solver->plan->outer[t].square;
        fammm_gemm(false, false, q, q, q, 1.0, sums + square, q, solver->root_inverse + square, q,
                   1.0, solver->moments + square, q);
    }
    memset(sums, 0, solver->plan->n_squares * sizeof *sums);
}

void fammm_equations_invert(fammm_equations *solver)
{
    if (solver->has_traces)
        return;
    fammm_supernodal_invert(&solver->factor);
    double *sums = solver->work;
    memset(sums, 0, solver->plan->n_squares * sizeof *sums);
    memset(solver->moments, 0, solver->plan->n_squares * sizeof *solver->moments);
    for (fammm_block_cursor at = {}; fammm_next_block(solver->plan, &at);) {
        if (at.b == 1)
            invert_on_block(solver, &at, 1, sums);
        else
            invert_on_block(solver, &at, at.b, sums);
        if (at.index % 256 == 0)
            add_moments(solver, sums);
    }
    add_moments(solver, sums);
    solver->has_traces = true;
}
