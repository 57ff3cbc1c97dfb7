/* Picking the local terms and the units, and reducing each unit's rows orthogonally.
 *
 * A cell is a run of rows that agree in every outer term's level (and factor column), so any
 * combination of them is a row of the same terms. Units are the groups that the local terms join,
 * or simply the cells if those terms are diagonal. */
#include "gls/blocks/blocks.h"

#include "core/error.h"
#include "linalg/dense.h"

/* What begins at a place in the list of rows; each also begins the ones before it. */
enum {
    CELL = 1,
    UNIT
};

/* Larger cells are cut, and larger dense units left plain, as some work is quadratic in a unit. */
static constexpr int LARGEST_CELL = 256;
static constexpr int LARGEST_DENSE_UNIT = 2048;

typedef struct reducer {
    const fammm_cov *cov;
    fammm_blocks_plan *plan;
    fammm_arena arena;
    size_t n; /* rows in blocks */
    int32_t *rows;
    uint8_t *begins; /* n + 1 */
    int32_t *tally;  /* for each key; zero between uses */
    int32_t *spare;  /* n */
    int32_t *sample; /* n: a row for each column of Q */
    double *q;
    size_t q_capacity, unit_capacity;
} reducer;

/* Make equal keys adjacent within a run, in order of appearance, and mark where each begins. */
static void split_run(const reducer *r, size_t first, size_t last, const int32_t *key, uint8_t mark)
{
    int32_t *rows = r->rows, *tally = r->tally, next = (int32_t)first;
    for (size_t i = first; i < last; i++)
        tally[key[rows[i]]]--;
    for (size_t i = first; i < last; i++) {
        int32_t *place = &tally[key[rows[i]]];
        if (*place < 0) { /* still its count */
            const int32_t count = -*place;
            r->begins[next] = r->begins[next] > mark ? r->begins[next] : mark;
            *place = next;
            next += count;
        }
        r->spare[(*place)++] = rows[i];
    }
    for (size_t i = first; i < last; i++) {
        rows[i] = r->spare[i];
        tally[key[rows[i]]] = 0;
    }
}

static size_t run_end(const reducer *r, size_t first, uint8_t mark)
{
    size_t last = first + 1;
    while (r->begins[last] < mark)
        last++;
    return last;
}

static void split_runs(const reducer *r, const int32_t *key, uint8_t mark)
{
    for (size_t first = 0, last = 0; first < r->n; first = last) {
        last = run_end(r, first, CELL);
        if (last - first > 1)
            split_run(r, first, last, key, mark);
    }
}

static size_t count_runs(const reducer *r)
{
    size_t count = 0;
    for (size_t i = 0; i < r->n; i++)
        count += r->begins[i] != 0;
    return count;
}

static void mark_blocks(const reducer *r, const size_t *start)
{
    memset(r->begins, 0, r->n);
    for (size_t b = 0; b <= r->plan->n_blocks; b++)
        r->begins[start[b]] = UNIT;
}

/* A term without a matrix is local if it is diagonal, or a pattern between visits, which would
 * leave nothing to shrink as an outer term. Patterns are listed in `patterns`. */
static void pick_local_terms(const reducer *r, const size_t *start, fammm_cov *patterns)
{
    for (size_t t = 0; t < r->cov->n_terms; t++) {
        const fammm_term *term = &r->cov->terms[t];
        if (term->matrix)
            continue;
        mark_blocks(r, start);
        split_runs(r, term->level, CELL);
        if (count_runs(r) == r->n) {
            r->plan->is_local[t] = true;
        } else if (term->time || term->width < term->q) {
            split_runs(r, term->column, CELL);
            r->plan->is_local[t] = term->time || 4 * count_runs(r) > 3 * r->n;
            if (r->plan->is_local[t])
                patterns->terms[patterns->n_terms++] = *term;
        }
    }
}

static void cut_large_cells(const reducer *r)
{
    for (size_t first = 0, last = 0; first < r->n; first = last) {
        last = run_end(r, first, CELL);
        const size_t piece = (size_t)fmax(LARGEST_CELL, 2.0 * sqrt((double)(last - first)));
        for (size_t i = first + piece; i < last; i += piece)
            r->begins[i] = UNIT;
    }
}

static fammm_status find_cells(reducer *r, const size_t *start, fammm_error *err)
{
    const fammm_cov *cov = r->cov;
    fammm_cov patterns = {.n = cov->n, .terms = FAMMM_NEW(&r->arena, fammm_term, cov->n_terms)};
    if (!patterns.terms)
        return fammm_no_memory(err, "the blocks");
    pick_local_terms(r, start, &patterns);
    mark_blocks(r, start);
    r->plan->has_dense_units = patterns.n_terms > 0;
    if (r->plan->has_dense_units) {
        int32_t *label = FAMMM_NEW(&r->arena, int32_t, cov->n);
        size_t count;
        if (!label)
            return fammm_no_memory(err, "the blocks");
        FAMMM_TRY(fammm_cov_components(&patterns, 0, nullptr, label, &count, err));
        split_runs(r, label, UNIT);
    }
    const uint8_t mark = r->plan->has_dense_units ? CELL : UNIT;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (r->plan->is_local[t])
            continue;
        split_runs(r, term->level, mark);
        if (term->width < term->q)
            split_runs(r, term->column, mark);
        for (size_t i = 0; term->time && i < r->n; i++)
            r->begins[i] = r->begins[i] > mark ? r->begins[i] : mark;
    }
    if (!r->plan->has_dense_units)
        cut_large_cells(r);
    return FAMMM_OK;
}

/* Make `v` orthonormal to the `count` columns before it. False if none of it is left. */
static bool orthonormalise(size_t n, size_t count, size_t ld, double *v)
{
    const double before = sqrt(fammm_dot(n, v, v));
    const double after = count ? fammm_project_out(n, count, v - count * ld, ld, v) : before;
    if (!(after > 3e-14 * before))
        return false;
    const double scale = 1.0 / after;
    for (size_t i = 0; i < n; i++)
        v[i] *= scale;
    return true;
}

/* Add the columns of Q for the unit's cell of `size` rows from its row `at`. */
static bool span_cell(reducer *r, size_t at, size_t size, int32_t *sample, fammm_block_unit *unit)
{
    size_t found = 0;
    for (size_t t = 0; t < r->cov->n_terms; t++) {
        const fammm_term *term = &r->cov->terms[t];
        for (size_t w = 0; !r->plan->is_local[t] && w < term->width && found < size; w++) {
            if (!fammm_reserve(&r->q, &r->q_capacity, unit->n * (unit->rank + 1), sizeof *r->q))
                return false;
            double *column = memset(r->q + unit->n * unit->rank, 0, unit->n * sizeof *column);
            for (size_t i = at; i < at + size; i++)
                column[i] = term->z[unit->rows[i] * term->width + w];
            if (orthonormalise(size, found, unit->n, column + at)) {
                sample[unit->rank++] = unit->rows[at];
                found++;
            }
        }
    }
    return true;
}

/* Add the rows from `first` to `last` to the block, as a unit or as plain rows. */
static bool add_rows(reducer *r, size_t first, size_t last, bool is_whole, fammm_block *block)
{
    fammm_blocks_plan *plan = r->plan;
    const size_t reduced = block->tile.order - block->n_plain;
    fammm_block_unit unit = {.n = last - first, .first = reduced, .rows = r->rows + first};
    bool shrinks = plan->has_dense_units ? !is_whole && unit.n <= LARGEST_DENSE_UNIT : true;
    shrinks = shrinks && unit.n > 1;
    for (size_t cell = first, end = 0; shrinks && cell < last; cell = end) {
        end = run_end(r, cell, CELL);
        if (!span_cell(r, cell - first, end - cell, r->sample + reduced, &unit))
            return false;
    }
    if (!shrinks || unit.rank == unit.n) {
        memcpy(r->spare + block->n_plain, unit.rows, unit.n * sizeof *r->spare);
        block->n_plain += unit.n;
        block->tile.order += unit.n;
        return true;
    }
    const void *twin = nullptr;
    if (plan->n_units > 0) {
        const fammm_block_unit *previous = &plan->units[plan->n_units - 1];
        twin = previous->n == unit.n && previous->rank == unit.rank ? previous->q : nullptr;
    }
    unit.q = fammm_pool_keep(&plan->pool, r->q, unit.n * unit.rank * sizeof *r->q, twin);
    if (!unit.q || !fammm_reserve(&plan->units, &r->unit_capacity, plan->n_units + 1, sizeof unit))
        return false;
    plan->units[plan->n_units++] = unit;
    block->n_units++;
    block->tile.order += unit.rank;
    return true;
}

static bool fill_block(reducer *r, size_t start, size_t end, fammm_block *block)
{
    *block = (fammm_block){.tile = {0, 1, nullptr}, .first_unit = r->plan->n_units};
    for (size_t first = start, last = 0; first < end; first = last) {
        last = run_end(r, first, UNIT);
        if (!add_rows(r, first, last, last - first == end - start, block))
            return false;
    }
    block->rows = fammm_pool_take(&r->plan->pool, block->tile.order * sizeof *block->rows);
    if (!block->rows)
        return false;
    memcpy(block->rows, r->spare, block->n_plain * sizeof *block->rows);
    memcpy(block->rows + block->n_plain, r->sample,
           (block->tile.order - block->n_plain) * sizeof *block->rows);
    for (size_t u = 0; u < block->n_units; u++)
        r->plan->units[block->first_unit + u].first += block->n_plain;
    return true;
}

fammm_status fammm_blocks_reduce(const fammm_cov *cov, const size_t *start, int32_t *rows,
                                 fammm_blocks_plan *plan, fammm_error *err)
{
    reducer r = {.cov = cov, .plan = plan, .n = start[plan->n_blocks]};
    size_t n_keys = cov->n;
    for (const fammm_term *term = cov->terms; term < cov->terms + cov->n_terms; term++) {
        n_keys = term->n_levels > n_keys ? term->n_levels : n_keys;
        n_keys = term->q > n_keys ? term->q : n_keys;
    }
    r.rows = rows;
    r.begins = FAMMM_NEW(&r.arena, uint8_t, r.n + 1);
    r.tally = FAMMM_NEW(&r.arena, int32_t, n_keys);
    r.spare = FAMMM_NEW(&r.arena, int32_t, r.n);
    r.sample = FAMMM_NEW(&r.arena, int32_t, r.n);
    plan->is_local = fammm_pool_take(&plan->pool, cov->n_terms * sizeof *plan->is_local);
    fammm_status status = FAMMM_OK;
    if (r.arena.failed || !plan->is_local || !fammm_reserve(&r.q, &r.q_capacity, 1, sizeof *r.q))
        status = fammm_no_memory(err, "the blocks");
    else
        status = find_cells(&r, start, err);
    for (size_t b = 0; status == FAMMM_OK && b < plan->n_blocks; b++)
        if (!fill_block(&r, start[b], start[b + 1], &plan->blocks[b]))
            status = fammm_no_memory(err, "the blocks");
    fammm_free(r.q);
    fammm_arena_release(&r.arena);
    return status;
}
