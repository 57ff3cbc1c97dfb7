/* A BLAS may round a column differently in a product of another width, or in another place of it.
 * So every panel has the same width, and a trial panel shows which of its lanes are alike. Only
 * those are used, and a variant's result does not depend on the variants around it. */
#include "scan/solved.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/sizes.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int WIDE = 64;
/* For a dense rotation by the BLAS, which packs its matrix for each panel. */
static constexpr int WIDEST = 256;
static constexpr int LEAST_ROUNDED = 500; /* the size from which that rotation is most of a scan */
static constexpr int BLOCK_BUDGET = 1 << 19; /* the numbers in one block of columns */

struct fammm_solved {
    const fammm_null *null;
    const fammm_directions *directions;
    fammm_solver *solver;
    size_t size, width;
    /* In a rotated basis, entering costs far more than any derivative: stage 1 is done along
     * with stage 0, and kept here. */
    double *early;
    size_t late_forms;
    bool is_rotation_costly, is_rounded;
    bool is_tried, is_usable[WIDEST]; /* of each lane */
    double *dosage, *rows, *entered, *scratch, *jet, *quadratics;
    fammm_arena arena;
};

static fammm_status start(fammm_solved *self, bool extends, size_t capacity, fammm_error *err)
{
    const fammm_null *null = self->null;
    const fammm_plan *plan = null->fit->plan;
    const size_t d = self->directions->d, m = null->m, size = plan->size;
    const bool is_early = extends && plan->is_rotated;
    const size_t parts = fammm_jet_start(d, extends ? 2 : 1);
    self->size = size;
    self->is_rotation_costly = plan->is_rotated && size >= LEAST_ROUNDED;
    const size_t budget = (size_t)BLOCK_BUDGET * (self->is_rotation_costly ? 4 : 1);
    self->width = self->is_rotation_costly && capacity >= WIDEST ? WIDEST : WIDE;
    while (self->width > 1 && self->width * m * size > budget)
        self->width /= 2;
    self->late_forms = (parts - 1 - d) * (2 * m - 1);
    const size_t block = self->width * m * size;
    const size_t jet = is_early ? parts * block : block + parts * m * size;
    FAMMM_TRY(fammm_memory_require((double)(3 * block + jet) * sizeof(double), 1, err,
                                   "a scan of %zu people", null->cohort.n));
    self->early =
        is_early ? FAMMM_NEW(&self->arena, double, (capacity * self->late_forms)) : nullptr;
    self->dosage = FAMMM_NEW(&self->arena, double, null->cohort.n);
    self->rows = FAMMM_NEW(&self->arena, double, (self->width * m * plan->cov->n));
    self->entered = FAMMM_NEW(&self->arena, double, block);
    self->scratch = FAMMM_NEW(&self->arena, double, block);
    self->jet = FAMMM_NEW(&self->arena, double, jet);
    self->quadratics = FAMMM_NEW(&self->arena, double, (self->width * 3 * plan->cov->n_theta));
    if (self->arena.failed)
        return fammm_no_memory(err, "a batch of variants");
    return fammm_null_solver(null, plan, null->fit->working_variance, &self->solver, err);
}

fammm_status fammm_solved_new(const fammm_null *null, const fammm_directions *directions,
                              bool extends, size_t capacity, fammm_solved **out, fammm_error *err)
{
    fammm_solved *solved = fammm_alloc(1, sizeof *solved);
    *out = nullptr;
    if (!solved)
        return fammm_no_memory(err, "a batch of variants");
    *solved = (fammm_solved){.null = null, .directions = directions};
    const fammm_status status = start(solved, extends, capacity, err);
    if (status == FAMMM_OK)
        *out = solved;
    else
        fammm_solved_free(solved);
    return status;
}

void fammm_solved_free(fammm_solved *solved)
{
    if (!solved)
        return;
    fammm_solver_free(solved->solver);
    fammm_arena_release(&solved->arena);
    fammm_free(solved);
}

/* Parts `from` to `to` of one lane, as G' times the jet of V^-1 G. */
static void multiply(const fammm_solved *self, size_t width, size_t lane, size_t from, size_t to,
                     double *out)
{
    const size_t m = self->null->m, size = self->size;
    const double *columns = self->entered + lane * m * size;
    for (size_t t = from; t < to; t++)
        for (size_t g = 0; g < m; g++)
            for (size_t h = g; h < m; h++)
                *out++ = fammm_dot(size, columns + g * size,
                                   self->jet + ((t * width + lane) * m + h) * size);
}

/* u'A_k u for u = V^-1 g; with an interaction also for the sum of a lane's two columns. */
static fammm_status find_quadratics(fammm_solved *self, fammm_error *err)
{
    const fammm_directions *directions = self->directions;
    const size_t m = self->null->m, size = self->size, width = self->width;
    FAMMM_TRY(fammm_solver_solve(self->solver, width * m, self->entered, self->jet, err));
    if (directions->d == 0)
        return FAMMM_OK;
    FAMMM_TRY(fammm_solver_quadratics(self->solver, directions->n_theta, directions->first,
                                      width * m, self->jet, self->quadratics, err));
    if (m == 1)
        return FAMMM_OK;
    for (size_t lane = 0; lane < width; lane++)
        for (size_t i = 0; i < size; i++)
            self->scratch[lane * size + i] =
                self->jet[2 * lane * size + i] + self->jet[(2 * lane + 1) * size + i];
    return fammm_solver_quadratics(self->solver, directions->n_theta, directions->first, width,
                                   self->scratch,
                                   self->quadratics + 2 * width * directions->n_theta, err);
}

/* The derivative of g'V^-1 g along a direction is -u'V_j u, which needs no further solve. */
static void combine_quadratics(const fammm_solved *self, size_t lane, double *out)
{
    const fammm_directions *directions = self->directions;
    const size_t m = self->null->m, n = directions->n_theta, width = self->width;
    for (size_t j = 0; j < directions->d; j++, out += 2 * m - 1) {
        memset(out, 0, (2 * m - 1) * sizeof *out);
        for (size_t k = 0; k < n; k++) {
            const double weight = directions->basis[k + j * n];
            const double *own = self->quadratics + (k * width + lane) * m;
            out[0] -= weight * own[0];
            if (m == 1)
                continue;
            out[1] -= weight * (self->quadratics[(2 * n + k) * width + lane] - own[0] - own[1]) / 2;
            out[2] -= weight * own[1];
        }
    }
}

typedef struct panel {
    bool is_rounded;
    size_t width;
    size_t variant[WIDEST]; /* in each lane, or FAMMM_NONE */
} panel;

static fammm_status solve_rows(fammm_solved *self, bool whole_jet, const panel *lanes,
                               fammm_error *err)
{
    const fammm_plan *plan = self->null->fit->plan;
    const size_t columns = lanes->width * self->null->m;
    FAMMM_TRY((lanes->is_rounded ? fammm_plan_enter_roughly : fammm_plan_enter)(
        plan, columns, self->rows, self->entered, err));
    return whole_jet ? fammm_jets_solve(self->directions, plan, self->solver, 1, columns,
                                        self->entered, self->scratch, self->jet, err)
                     : find_quadratics(self, err);
}

/* Give up the lanes that differ from the first, in blocks of `length` numbers for each lane. */
static void compare_lanes(fammm_solved *self, size_t blocks, size_t length, const double *values)
{
    for (size_t b = 0; b < blocks; b++, values += self->width * length)
        for (size_t lane = 1; lane < self->width; lane++)
            self->is_usable[lane] &=
                memcmp(values, values + lane * length, length * sizeof *values) == 0;
}

/* A sum can hide a difference in rounding, so the products behind the sums are compared too. */
static fammm_status compare_quadratics(fammm_solved *self, fammm_error *err)
{
    const size_t m = self->null->m, n = self->directions->d ? self->directions->n_theta : 0;
    compare_lanes(self, n, m, self->quadratics);
    compare_lanes(self, (m - 1) * n, 1, self->quadratics + 2 * self->width * n);
    for (size_t k = 0; k < n; k++) {
        FAMMM_TRY(fammm_solver_apply(self->solver, &self->directions->first[k], self->width * m,
                                     self->jet, self->scratch, err));
        compare_lanes(self, 1, m * self->size, self->scratch);
    }
    return FAMMM_OK;
}

/* Solve for the same irregular columns in every lane. */
static fammm_status try_lanes(fammm_solved *self, fammm_error *err)
{
    const size_t m = self->null->m, length = m * self->null->fit->cov->n;
    const panel lanes = {.is_rounded = self->is_rounded, .width = self->width};
    for (size_t i = 0; i < length; i++)
        self->rows[i] = sin((double)i);
    for (size_t lane = 0; lane < self->width; lane++) {
        memmove(self->rows + lane * length, self->rows, length * sizeof *self->rows);
        self->is_usable[lane] = true;
    }
    FAMMM_TRY(solve_rows(self, self->early != nullptr, &lanes, err));
    compare_lanes(self, 1, m * self->size, self->entered);
    compare_lanes(self, self->early ? fammm_jet_start(self->directions->d, 2) : 1, m * self->size,
                  self->jet);
    if (!self->early)
        FAMMM_TRY(compare_quadratics(self, err));
    self->is_tried = true;
    return FAMMM_OK;
}

/* Put variants from `next` on into the lanes, and move it past them. */
static void fill_panel(fammm_solved *self, size_t count, const fammm_carriers *const *variants,
                       size_t *next, panel *lanes)
{
    const fammm_null *null = self->null;
    const size_t length = null->m * null->fit->cov->n;
    for (size_t lane = 0; lane < lanes->width; lane++) {
        const bool takes = *next < count && (lane == 0 || self->is_usable[lane]);
        lanes->variant[lane] = takes ? (*next)++ : FAMMM_NONE;
        if (takes)
            fammm_null_columns(null, variants[lanes->variant[lane]], null->m, self->dosage,
                               self->rows + lane * length);
    }
}

static fammm_status solve_panel(fammm_solved *self, int stage, const panel *lanes,
                                const size_t *places, double *const *sums, fammm_error *err)
{
    const size_t d = self->directions->d, m = self->null->m, end = fammm_jet_start(d, 2);
    const bool whole_jet = stage == 1 || self->early;
    FAMMM_TRY(solve_rows(self, whole_jet, lanes, err));
    for (size_t lane = 0; lane < lanes->width; lane++) {
        const size_t v = lanes->variant[lane];
        if (v == FAMMM_NONE)
            continue;
        if (stage == 0)
            multiply(self, lanes->width, lane, 0, whole_jet ? 1 + d : 1, sums[v]);
        if (whole_jet)
            multiply(self, lanes->width, lane, 1 + d, end,
                     stage == 1 ? sums[v] : self->early + places[v] * self->late_forms);
        else
            combine_quadratics(self, lane, sums[v] + 2 * m - 1);
    }
    return FAMMM_OK;
}

bool fammm_solved_allow_rounding(fammm_solved *solved)
{
    solved->is_rounded = solved->is_rotation_costly;
    if (solved->is_rounded)
        solved->width = fammm_least(solved->width, WIDE);
    return solved->is_rounded;
}

fammm_status fammm_solved_redo(fammm_solved *solved, size_t place, const fammm_carriers *variant,
                               double *sums, fammm_error *err)
{
    panel lanes = {.width = 1};
    size_t next = 0;
    fill_panel(solved, 1, &variant, &next, &lanes);
    return solve_panel(solved, 0, &lanes, &place, &sums, err);
}

fammm_status fammm_solved_add(fammm_solved *solved, int stage, size_t count, const size_t *places,
                              const fammm_carriers *const *variants, double *const *sums,
                              fammm_error *err)
{
    if (stage == 1 && solved->early) {
        for (size_t v = 0; v < count; v++)
            memcpy(sums[v], solved->early + places[v] * solved->late_forms,
                   solved->late_forms * sizeof(double));
        return FAMMM_OK;
    }
    if (count && !solved->is_tried)
        FAMMM_TRY(try_lanes(solved, err));
    panel lanes = {.is_rounded = stage == 0 && solved->is_rounded,
                   .width = stage == 0 ? solved->width : 1};
    for (size_t next = 0; next < count;) {
        fill_panel(solved, count, variants, &next, &lanes);
        FAMMM_TRY(solve_panel(solved, stage, &lanes, places, sums, err));
    }
    return FAMMM_OK;
}
