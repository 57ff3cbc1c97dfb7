/* Tabulating the forms through the solver interface, so that every covariance model has them. */
#include "scan/forms.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/rows.h"
#include "core/sizes.h"
#include "linalg/dense.h"

#include <string.h>

static constexpr int VECTOR = 4; /* rows are read in vectors of this many, even past their end */
static constexpr int FEW_COLUMNS = 8; /* that the solver takes in one pass */
/* The numbers in the jet of one block of right-hand sides: at best, and at most. */
static constexpr int CACHE_BUDGET = 1 << 15;
static constexpr int BLOCK_BUDGET = 1 << 18;

static size_t padded(size_t count)
{
    return (count + VECTOR - 1) / VECTOR * VECTOR;
}

fammm_forms fammm_forms_shape(fammm_crossing *crossing, const fammm_families *families, int stage)
{
    const fammm_null *null = crossing->null;
    const size_t d = crossing->directions->d, columns = null->fit->design->p + 1 + crossing->q;
    const size_t parts = fammm_jet_start(d, stage + 1) - fammm_jet_start(d, stage);
    const size_t n_quadratic = parts * (2 * null->m - 1);
    const size_t n_forms = padded(n_quadratic) + parts * null->m * columns;
    return (fammm_forms){.families = families,
                         .crossing = crossing,
                         .columns = columns,
                         .n_quadratic = n_quadratic,
                         .first_linear = padded(n_quadratic),
                         .n_forms = n_forms,
                         .stride = padded(n_forms),
                         .pair_stride = n_quadratic <= 2 ? n_quadratic : padded(n_quadratic)};
}

double fammm_forms_bytes(const fammm_forms *forms)
{
    const fammm_families *families = forms->families;
    const double pairs = families->member ? (double)families->n_pairs : 0.0;
    return (sizeof(double) + sizeof(float)) *
           ((double)families->n * (double)forms->stride + pairs * (double)forms->pair_stride);
}

/* Solves over some of the fit's rows, in blocks of up to `width` right-hand sides. */
typedef struct tabulator {
    const fammm_null *null;
    const fammm_directions *directions;
    fammm_forms *forms;
    int stage;
    size_t from, to; /* the parts of the jet */

    const fammm_plan *plan;
    const int32_t *rows; /* NULL for all */
    size_t n, width;
    fammm_solver *solver;
    double *by_row, *entered, *scratch, *jet;
    fammm_arena arena;
} tabulator;

static size_t block_width(size_t jet)
{
    return fammm_least(FEW_COLUMNS * (1 + CACHE_BUDGET / (jet * FEW_COLUMNS)),
                       1 + BLOCK_BUDGET / jet);
}

static fammm_status start_solving(tabulator *self, const double *diagonal, size_t columns,
                                  fammm_error *err)
{
    const size_t size = self->plan->size;
    self->n = self->plan->cov->n;
    self->width = fammm_least(columns, block_width(1 + size * self->to));
    self->by_row =
        FAMMM_NEW(&self->arena, double, (self->n * self->width * (self->to - self->from)));
    self->entered = FAMMM_NEW(&self->arena, double, (size * self->width));
    self->scratch = FAMMM_NEW(&self->arena, double, (size * self->width));
    self->jet = FAMMM_NEW(&self->arena, double, (size * self->width * self->to));
    if (self->arena.failed)
        return fammm_no_memory(err, "the scan's tables");
    return fammm_null_solver(self->null, self->plan, diagonal, &self->solver, err);
}

static void stop_solving(tabulator *self)
{
    fammm_solver_free(self->solver);
    fammm_arena_release(&self->arena);
}

/* The jet of the solve, from `count` columns in `by_row`. */
static fammm_status solve_rows(const tabulator *self, size_t count, fammm_error *err)
{
    FAMMM_TRY(fammm_plan_enter(self->plan, count, self->by_row, self->entered, err));
    return fammm_jets_solve(self->directions, self->plan, self->solver, self->stage, count,
                            self->entered, self->scratch, self->jet, err);
}

/* All the stage's parts go to `by_row` together, so that one pass over the tables adds them. */
static fammm_status leave_parts(const tabulator *self, size_t count, fammm_error *err)
{
    return fammm_plan_leave(self->plan, count * (self->to - self->from),
                            self->jet + self->from * self->plan->size * count, self->by_row, err);
}

static double tested_entry(const fammm_null *null, size_t column, size_t row)
{
    return column ? null->modifier[row] : 1.0;
}

static void add_linear(const tabulator *self, size_t first, size_t count)
{
    const fammm_null *null = self->null;
    const size_t columns = self->forms->columns, stride = self->forms->stride;
    const size_t n = self->n, parts = self->to - self->from;
    for (size_t g = 0; g < null->m; g++) {
        double *forms = self->forms->single + self->forms->first_linear + g * columns + first;
        for (size_t i = 0; i < n; i++) {
            double *own = forms + (size_t)null->person[i] * stride;
            const double entry = tested_entry(null, g, i);
            for (size_t part = 0; part < parts; part++)
                for (size_t c = 0; c < count; c++)
                    own[part * null->m * columns + c] +=
                        entry * self->by_row[i + (part * count + c) * n];
        }
    }
}

static fammm_status tabulate_linear(tabulator *self, double *gram, fammm_error *err)
{
    const fammm_null *null = self->null;
    const size_t size = self->plan->size, columns = null->fit->design->p + 1;
    FAMMM_TRY(start_solving(self, null->fit->working_variance, columns, err));
    for (size_t first = 0; first < columns; first += self->width) {
        const size_t count = columns - first < self->width ? columns - first : self->width;
        FAMMM_TRY(fammm_jets_solve(self->directions, self->plan, self->solver, self->stage, count,
                                   null->data + first * size, self->scratch, self->jet, err));
        for (size_t t = self->from; t < self->to; t++) {
            const double *solved = self->jet + t * size * count;
            fammm_gemm(true, false, columns, count, size, 1.0, null->data, size, solved, size, 0.0,
                       gram + (t * columns + first) * columns, columns);
        }
        FAMMM_TRY(leave_parts(self, count, err));
        add_linear(self, first, count);
    }
    return FAMMM_OK;
}

static fammm_status tabulate_crossing(tabulator *self, fammm_error *err)
{
    fammm_crossing *crossing = self->forms->crossing;
    const size_t q = crossing->q, before = self->forms->columns - q;
    FAMMM_TRY(start_solving(self, self->null->fit->working_variance, q, err));
    for (size_t first = 0; first < q; first += self->width) {
        const size_t count = q - first < self->width ? q - first : self->width;
        fammm_crossing_columns(crossing, first, count, self->by_row);
        FAMMM_TRY(solve_rows(self, count, err));
        FAMMM_TRY(leave_parts(self, count, err));
        for (size_t t = self->from; t < self->to; t++)
            fammm_crossing_keep(crossing, t, first, count,
                                self->by_row + (t - self->from) * count * self->n);
        add_linear(self, before + first, count);
    }
    return fammm_crossing_weigh(crossing, self->stage, err);
}

static size_t fit_row(const tabulator *self, size_t i)
{
    return self->rows ? (size_t)self->rows[i] : i;
}

/* Families are independent, so the people of one rank all share a right-hand side. */
static void mark_ranks(const tabulator *self, size_t g, size_t first, size_t count)
{
    memset(self->by_row, 0, self->n * count * sizeof *self->by_row);
    for (size_t i = 0; i < self->n; i++) {
        const size_t row = fit_row(self, i);
        const size_t rank = self->forms->families->member[self->null->person[row]].rank;
        if (rank >= first && rank < first + count)
            self->by_row[i + (rank - first) * self->n] = tested_entry(self->null, g, row);
    }
}

/* The form of one tested column is symmetric, so half of its entries will do. */
static void add_quadratic(const tabulator *self, size_t g, size_t first, size_t count)
{
    const fammm_forms *forms = self->forms;
    const fammm_families *families = forms->families;
    const size_t m = self->null->m, parts = self->to - self->from;
    for (size_t i = 0; i < self->n; i++) {
        const size_t row = fit_row(self, i), person = (size_t)self->null->person[row];
        const fammm_member own = families->member[person];
        for (size_t h = g; h < m; h++) {
            const size_t end =
                fammm_least(first + count, h == g ? own.rank + 1 : families->size[person]);
            for (size_t rank = first; rank < end; rank++) {
                const size_t pair =
                    rank < own.rank
                        ? own.row + rank
                        : families->member[families->people[own.first + rank]].row + own.rank;
                double *entry = rank == own.rank ? forms->single + person * forms->stride
                                                 : forms->pair + pair * forms->pair_stride;
                const double *solved = self->by_row + i + (rank - first) * self->n;
                const double weight =
                    tested_entry(self->null, h, row) * (h == g && rank < own.rank ? 2.0 : 1.0);
                for (size_t part = 0; part < parts; part++)
                    entry[part * (2 * m - 1) + g + h] += weight * solved[part * count * self->n];
            }
        }
    }
}

static fammm_status tabulate_ranks(tabulator *self, const double *diagonal, size_t ranks,
                                   fammm_error *err)
{
    FAMMM_TRY(start_solving(self, diagonal, ranks, err));
    for (size_t g = 0; g < self->null->m; g++)
        for (size_t first = 0; first < ranks; first += self->width) {
            const size_t count = ranks - first < self->width ? ranks - first : self->width;
            mark_ranks(self, g, first, count);
            FAMMM_TRY(solve_rows(self, count, err));
            FAMMM_TRY(leave_parts(self, count, err));
            add_quadratic(self, g, first, count);
        }
    return FAMMM_OK;
}

/* The families with those rows get a plan of their own, so that the many small ones are not solved
 * once for each member of the largest. */
static fammm_status tabulate_class(tabulator self, size_t count, size_t ranks, fammm_error *err)
{
    const fammm_fit *fit = self.null->fit;
    fammm_cov *cov = nullptr;
    fammm_plan *plan = nullptr;
    double *diagonal = nullptr;
    fammm_status status = FAMMM_OK;
    if (fit->working_variance) {
        diagonal = fammm_pick_rows(fit->working_variance, sizeof *diagonal, count, self.rows);
        status = diagonal ? FAMMM_OK : fammm_no_memory(err, "the scan's tables");
    }
    if (status == FAMMM_OK && count < fit->cov->n)
        status = fammm_cov_copy(self.plan->cov, count, self.rows, &cov, err);
    if (cov)
        status = fammm_plan_new_blockwise(cov, diagonal != nullptr, &plan, err);
    self.plan = plan ? plan : self.plan;
    if (status == FAMMM_OK)
        status = tabulate_ranks(&self, diagonal, ranks, err);
    stop_solving(&self);
    fammm_plan_free(plan);
    fammm_cov_free(cov);
    fammm_free(diagonal);
    return status;
}

/* Classes go down from the largest family by factors of four, until the rest is little work. */
static fammm_status tabulate_quadratic(tabulator self, fammm_error *err)
{
    const fammm_families *families = self.forms->families;
    const size_t n = self.null->fit->cov->n;
    int32_t *rows = fammm_alloc(n, sizeof *rows);
    fammm_status status = rows ? FAMMM_OK : fammm_no_memory(err, "the scan's tables");
    self.rows = rows;
    size_t left = n;
    for (size_t largest = families->largest; status == FAMMM_OK && left > 0;) {
        const size_t smallest = left * largest < BLOCK_BUDGET ? 1 : largest / 4 + 1;
        size_t count = 0, next = 0;
        for (size_t i = 0; i < n; i++) {
            const size_t size = families->size[self.null->person[i]];
            if (size >= smallest && size <= largest)
                rows[count++] = (int32_t)i;
            else if (size < smallest && size > next)
                next = size;
        }
        status = tabulate_class(self, count, largest, err);
        left -= count;
        largest = next;
    }
    fammm_free(rows);
    return status;
}

static double *zeroed_table(size_t count)
{
    double *table = fammm_alloc_aligned(count + VECTOR, sizeof *table);
    return table ? memset(table, 0, (count + VECTOR) * sizeof *table) : nullptr;
}

fammm_status fammm_forms_tabulate(const fammm_null *null, const fammm_directions *directions,
                                  int stage, fammm_forms *forms, double *gram, fammm_error *err)
{
    const fammm_families *families = forms->families;
    FAMMM_TRY(fammm_memory_require(fammm_forms_bytes(forms), 1, err, "a scan of %zu people",
                                   families->n));
    forms->single = zeroed_table(families->n * forms->stride);
    forms->pair = families->member ? zeroed_table(families->n_pairs * forms->pair_stride) : nullptr;
    if (!forms->single || (families->member && !forms->pair))
        return fammm_no_memory(err, "the scan's tables");
    tabulator start = {.null = null,
                       .directions = directions,
                       .forms = forms,
                       .stage = stage,
                       .from = fammm_jet_start(directions->d, stage),
                       .to = fammm_jet_start(directions->d, stage + 1),
                       .plan = null->fit->plan};
    tabulator linear = start;
    fammm_status status = tabulate_linear(&linear, gram, err);
    stop_solving(&linear);
    FAMMM_TRY(status);
    start.plan = forms->crossing->plan;
    if (forms->crossing->q) {
        linear = start;
        status = tabulate_crossing(&linear, err);
        stop_solving(&linear);
        FAMMM_TRY(status);
    }
    return forms->pair ? tabulate_quadratic(start, err) : FAMMM_OK;
}

void fammm_forms_release(fammm_forms *forms)
{
    fammm_free(forms->single);
    fammm_free(forms->pair);
    fammm_free(forms->rounded.weights);
    fammm_free(forms->rounded.unit);
    forms->single = forms->pair = forms->rounded.unit = nullptr;
    forms->rounded.weights = nullptr;
}
