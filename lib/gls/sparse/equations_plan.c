/* The structure of the mixed-model equations: the blocks of R, and the pattern of C. */
#include "gls/sparse/equations.h"

#include "core/error.h"
#include "core/union_find.h"

static fammm_status no_memory(fammm_error *err)
{
    return fammm_no_memory(err, "the mixed-model equations");
}

/* Sort the rows by block, and give the inner pairs their slots. */
static fammm_status find_blocks(fammm_equations_plan *plan, size_t n, fammm_arena *scratch,
                                fammm_error *err)
{
    fammm_row_pairs *inner = &plan->inner;
    int32_t *label = FAMMM_NEW(scratch, int32_t, n), *place = FAMMM_NEW(scratch, int32_t, n);
    size_t *first_row = FAMMM_NEW(scratch, size_t, n), *square = FAMMM_NEW(scratch, size_t, n);
    if (scratch->failed)
        return no_memory(err);
    fammm_union_start(n, label);
    for (size_t p = n; p < inner->count; p++)
        fammm_union_join(label, inner->row[p], inner->column[p]);
    plan->n_blocks = fammm_union_label(n, label);
    plan->shape = FAMMM_NEW(&plan->arena, fammm_block_shape, plan->n_blocks);
    plan->row = FAMMM_NEW(&plan->arena, int32_t, n);
    if (plan->arena.failed)
        return no_memory(err);
    for (size_t i = 0; i < n; i++)
        place[i] = plan->shape[label[i]].rows++;
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);) {
        first_row[at.index - 1] = at.row;
        square[at.index - 1] = at.square;
        plan->square_length += at.b * at.b;
    }
    const double length = (double)plan->square_length;
    FAMMM_TRY(fammm_row_pairs_require(length, 16 * length, err));
    for (size_t i = 0; i < n; i++)
        plan->row[first_row[label[i]] + place[i]] = (int32_t)i;
    for (size_t p = 0; p < inner->count; p++) {
        const int32_t i = place[inner->row[p]], j = place[inner->column[p]];
        const int32_t block = label[inner->row[p]], b = plan->shape[block].rows;
        inner->slot[p] = (int32_t)square[block] + (i > j ? i + j * b : j + i * b);
    }
    return FAMMM_OK;
}

/* List each block's effects, in the order that its rows reach them. */
static fammm_status find_effects(fammm_equations_plan *plan, size_t n, fammm_arena *scratch,
                                 fammm_error *err)
{
    size_t per_row = 0, count = 0;
    for (size_t t = 0; t < plan->n_outer; t++)
        per_row += plan->outer[t].term->q;
    size_t *listed_until = FAMMM_NEW(scratch, size_t, plan->n_effects);
    plan->local = FAMMM_NEW(&plan->arena, int32_t, n * plan->n_outer);
    plan->effect = FAMMM_NEW(&plan->arena, int32_t, (n * per_row));
    if (scratch->failed || plan->arena.failed)
        return no_memory(err);
    for (size_t block = 0, r = 0; block < plan->n_blocks; block++) {
        const size_t start = count;
        for (const size_t end = r + plan->shape[block].rows; r < end; r++)
            for (size_t t = 0; t < plan->n_outer; t++) {
                const fammm_outer_term *outer = &plan->outer[t];
                const size_t q = outer->term->q;
                const size_t first =
                    outer->first + q * fammm_outer_node(outer, outer->term->level[plan->row[r]]);
                if (listed_until[first] <= start) {
                    for (size_t a = 0; a < q; a++)
                        plan->effect[count++] = (int32_t)(first + a);
                    listed_until[first] = count;
                }
                plan->local[r * plan->n_outer + t] = (int32_t)(listed_until[first] - q - start);
            }
        plan->shape[block].effects = (int32_t)(count - start);
    }
    return FAMMM_OK;
}

static double block_flops(double b, double k)
{
    return b * b * b + 4 * b * k * (b + k);
}

/* Sizes, and the number of C's pairs. */
static double measure(fammm_equations_plan *plan)
{
    double pairs = 0;
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);) {
        plan->most_rows = at.b > plan->most_rows ? at.b : plan->most_rows;
        plan->most_effects = at.k > plan->most_effects ? at.k : plan->most_effects;
        plan->gain_length += at.b * at.k;
        plan->block_flops += block_flops((double)at.b, (double)at.k);
        pairs += (double)at.k * (double)(at.k + 1) / 2;
    }
    for (size_t t = 0; t < plan->n_outer; t++) {
        const fammm_sparse *precision = &plan->outer[t].precision.q;
        const double q = (double)plan->outer[t].term->q, nodes = (double)precision->n;
        pairs += q * (nodes * (q + 2) + (double)precision->start[precision->n]) / 2;
    }
    return pairs;
}

typedef struct pair_list {
    size_t count;
    int32_t *row, *column;
    double *prior;
} pair_list;

static void add_pair(pair_list *pairs, size_t row, size_t column, double prior)
{
    pairs->row[pairs->count] = (int32_t)row;
    pairs->column[pairs->count] = (int32_t)column;
    pairs->prior[pairs->count++] = prior;
}

/* Each node's own effects, whose covariances give prediction errors, and then Q x I. */
static void list_term_pairs(fammm_outer_term *outer, pair_list *pairs)
{
    const fammm_sparse *precision = &outer->precision.q;
    const size_t q = outer->term->q;
    outer->first_pair = pairs->count;
    for (size_t v = 0; v < precision->n; v++)
        for (size_t b = 0; b < q; b++)
            for (size_t a = b; a < q; a++)
                add_pair(pairs, outer->first + v * q + a, outer->first + v * q + b, 0.0);
    for (size_t v = 0; v < precision->n; v++)
        for (int64_t k = precision->start[v]; k < precision->start[v + 1]; k++)
            for (size_t a = 0; (size_t)precision->index[k] >= v && a < q; a++)
                add_pair(pairs, outer->first + precision->index[k] * q + a,
                         outer->first + v * q + a, precision->value[k]);
}

static fammm_status analyse(fammm_equations_plan *plan, fammm_arena *scratch, fammm_error *err)
{
    const double count = measure(plan);
    FAMMM_TRY(fammm_row_pairs_require(count, FAMMM_BYTES_PER_PAIR * count, err));
    pair_list pairs = {.row = FAMMM_NEW(scratch, int32_t, (size_t)count),
                       .column = FAMMM_NEW(scratch, int32_t, (size_t)count),
                       .prior = FAMMM_NEW(scratch, double, (size_t)count)};
    plan->slot = FAMMM_NEW(&plan->arena, int32_t, (size_t)count);
    if (scratch->failed || plan->arena.failed)
        return no_memory(err);
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);)
        for (size_t j = at.effect; j < at.effect + at.k; j++)
            for (size_t i = j; i < at.effect + at.k; i++)
                add_pair(&pairs, plan->effect[i], plan->effect[j], 0.0);
    for (size_t t = 0; t < plan->n_outer; t++)
        list_term_pairs(&plan->outer[t], &pairs);
    plan->n_pairs = pairs.count;
    FAMMM_TRY(fammm_analysis_new(plan->n_effects, pairs.count, pairs.row, pairs.column, plan->slot,
                                 &plan->analysis, err));

    plan->prior = FAMMM_NEW(&plan->arena, double, plan->analysis->n_slots);
    if (!plan->prior)
        return no_memory(err);
    for (size_t p = 0; p < pairs.count; p++)
        plan->prior[plan->slot[p]] += pairs.prior[p];
    for (fammm_block_cursor at = {}; fammm_next_block(plan, &at);)
        for (size_t j = at.effect; j < at.effect + at.k; j++)
            plan->effect[j] = plan->analysis->position[plan->effect[j]];
    return FAMMM_OK;
}

static fammm_status build(fammm_equations_plan *plan, const fammm_cov *cov, fammm_arena *scratch,
                          fammm_error *err)
{
    FAMMM_TRY(fammm_equations_find_outer(plan, cov, err));
    if (plan->n_outer == 0)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "the mixed-model equations need a term whose matrix has an inverse");
    FAMMM_TRY(fammm_row_pairs_require((double)plan->n_effects, 0, err));
    FAMMM_TRY(fammm_row_pairs_start(&plan->inner, cov, plan->is_inner, &plan->arena, err));
    FAMMM_TRY(find_blocks(plan, cov->n, scratch, err));
    FAMMM_TRY(find_effects(plan, cov->n, scratch, err));
    return analyse(plan, scratch, err);
}

fammm_status fammm_equations_plan_new(const fammm_cov *cov, bool, fammm_plan **out,
                                      fammm_error *err)
{
    fammm_equations_plan *plan = fammm_alloc(1, sizeof *plan);
    *out = (fammm_plan *)plan;
    if (!plan)
        return no_memory(err);
    fammm_arena scratch = {};
    const fammm_status status = build(plan, cov, &scratch, err);
    fammm_arena_release(&scratch);
    return status;
}

void fammm_equations_plan_free(fammm_plan *base)
{
    fammm_equations_plan *plan = (fammm_equations_plan *)base;
    for (size_t t = 0; t < plan->n_outer; t++)
        fammm_precision_release(&plan->outer[t].precision);
    fammm_analysis_free(plan->analysis);
    fammm_arena_release(&plan->arena);
    fammm_free(plan);
}

/* `stored` counts the entries of R^-1 and G. */
static fammm_cost cost_of(const fammm_supernodal_work *work, double n, double pairs, double stored,
                          double flops)
{
    return (fammm_cost){.is_possible = true,
                        .setup = work->analysis + 1e-7 * n + 1e-8 * pairs,
                        .iteration = work->iteration + 1.2e-7 * n + 4e-9 * pairs + flops / 4e9,
                        .column = work->column + 2e-9 * n + 5e-10 * stored,
                        .bytes = work->bytes + 250 * n + 12 * pairs + 16 * stored};
}

fammm_cost fammm_equations_cost(const fammm_plan *base)
{
    const fammm_equations_plan *plan = (const fammm_equations_plan *)base;
    return cost_of(&plan->analysis->work, (double)plan->inner.cov->n, (double)plan->n_pairs,
                   (double)(plan->square_length + plan->gain_length), plan->block_flops);
}

/* The sum of b^2 and of b^3 over the blocks of R. */
static fammm_status measure_blocks(const fammm_cov *inner, fammm_arena *scratch, double *squares,
                                   double *cubes, fammm_error *err)
{
    int32_t *label = FAMMM_NEW(scratch, int32_t, inner->n);
    int32_t *size = FAMMM_NEW(scratch, int32_t, inner->n);
    if (scratch->failed)
        return no_memory(err);
    size_t count;
    FAMMM_TRY(fammm_cov_components(inner, 0, nullptr, label, &count, err));
    for (size_t i = 0; i < inner->n; i++)
        size[label[i]]++;
    for (size_t block = 0; block < count; block++) {
        const double b = size[block];
        *squares += b * b;
        *cubes += b * b * b;
    }
    return FAMMM_OK;
}

/* A lower bound, with one node of each outer term for each block, and no fill. */
static fammm_status bound_cost(const fammm_cov *cov, fammm_arena *scratch, fammm_cost *out,
                               fammm_error *err)
{
    bool *is_inner = FAMMM_NEW(scratch, bool, cov->n_terms);
    fammm_cov inner = {
        .n = cov->n, .terms = FAMMM_NEW(scratch, fammm_term, cov->n_terms), .residual = FAMMM_NONE};
    if (scratch->failed)
        return no_memory(err);
    fammm_equations_split(cov, is_inner);
    double k = 0, effects = 0, slots = 0, squares = 0, cubes = 0;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (is_inner[t]) {
            inner.terms[inner.n_terms++] = *term;
            continue;
        }
        const double count = (double)(term->q * term->n_levels);
        const bool is_dense = fammm_matrix_is_stored(term->matrix);
        k += (double)term->q;
        effects += count;
        slots += count * (is_dense ? count / 2 : term->matrix ? 2 : 1);
    }
    out->is_possible = false;
    if (k == 0)
        return FAMMM_OK;
    FAMMM_TRY(measure_blocks(&inner, scratch, &squares, &cubes, err));
    const double n = (double)cov->n, pairs = slots + effects + n * n / squares * k * (k + 1) / 2;
    const fammm_supernodal_work work = fammm_supernodal_least_work(effects, pairs, slots);
    *out = cost_of(&work, n, pairs, squares + n * k, cubes + 4 * k * (squares + n * k));
    return FAMMM_OK;
}

fammm_status fammm_equations_estimate(const fammm_cov *cov, bool, fammm_cost *out, fammm_error *err)
{
    fammm_arena scratch = {};
    const fammm_status status = bound_cost(cov, &scratch, out, err);
    fammm_arena_release(&scratch);
    return status;
}
