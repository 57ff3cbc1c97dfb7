#include "scan/projection.h"

#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"

#include <string.h>

enum {
    UNLISTED = 0,
    RELATIVE,
    CARRIER
};

fammm_status fammm_projection_start(const fammm_null *null, const fammm_forms *forms, size_t lanes,
                                    fammm_projection *out, fammm_error *err)
{
    const fammm_fit *fit = null->fit;
    const size_t n = null->cohort.n;
    const bool needs_solver = !forms->pair || null->m > 1;
    *out = (fammm_projection){.null = null, .forms = forms, .lanes = lanes};
    out->people = FAMMM_NEW(&out->arena, int32_t, n);
    out->role = FAMMM_NEW(&out->arena, unsigned char, n);
    out->solved = fammm_alloc_aligned(n, 2 * lanes * sizeof *out->solved);
    out->linear = FAMMM_NEW(&out->arena, double, (forms->columns + forms->crossing->q) * lanes);
    if (needs_solver) {
        out->rows = FAMMM_NEW(&out->arena, double, (fit->design->n * lanes));
        out->entered = FAMMM_NEW(&out->arena, double, (fit->plan->size * lanes));
        out->image = FAMMM_NEW(&out->arena, double, (fit->plan->size * lanes));
    }
    if (out->arena.failed || !out->solved)
        return fammm_no_memory(err, "the adjusted genotypes");
    memset(out->solved, 0, 2 * n * lanes * sizeof *out->solved);
    out->dosage = out->solved + n * lanes;
    return needs_solver
               ? fammm_null_solver(null, fit->plan, fit->working_variance, &out->solver, err)
               : FAMMM_OK;
}

void fammm_projection_release(fammm_projection *projection)
{
    fammm_solver_free(projection->solver);
    fammm_free(projection->solved);
    fammm_arena_release(&projection->arena);
    *projection = (fammm_projection){};
}

static void clear(fammm_projection *self)
{
    const size_t n = self->null->cohort.n, lanes = self->lanes;
    if (self->count > n / 8) {
        memset(self->role, UNLISTED, n);
        memset(self->solved, 0, n * lanes * sizeof *self->solved);
        memset(self->dosage, 0, n * lanes * sizeof *self->dosage);
        self->count = 0;
    }
    while (self->count > 0) {
        const size_t i = (size_t)self->people[--self->count];
        self->role[i] = UNLISTED;
        for (size_t lane = 0; lane < lanes; lane++)
            self->solved[i * lanes + lane] = self->dosage[i * lanes + lane] = 0.0;
    }
}

/* Without tabulated families, everybody is a relative. */
static void list_family(fammm_projection *self, size_t i)
{
    const fammm_families *families = self->forms->families;
    const int32_t *family =
        self->forms->pair ? families->people + families->member[i].first : nullptr;
    const size_t size = family ? families->size[i] : families->n;
    for (size_t r = 0; r < size; r++) {
        const int32_t relative = family ? family[r] : (int32_t)r;
        self->role[relative] = RELATIVE;
        self->people[self->count++] = relative;
    }
}

static void spread(fammm_projection *self, size_t lane, const fammm_carriers *variant)
{
    const size_t lanes = self->lanes, count = variant->count;
    const int32_t *person = variant->person;
    const double *value = variant->value;
    double *dosage = self->dosage + lane;
    unsigned char *role = self->role;
    for (size_t c = 0; c < count; c++) {
        const size_t i = (size_t)person[c];
        if (role[i] == UNLISTED)
            list_family(self, i);
        role[i] = CARRIER;
        dosage[i * lanes] = value[c];
    }
}

FAMMM_INLINE void add_lanes(double factor, const double *x, double *y, const size_t lanes)
{
    if (lanes == 1)
        *y += factor * *x;
    for (size_t lane = 0; lanes > 1 && lane < lanes; lane += 4)
        FAMMM_QUAD(y + lane) += factor * FAMMM_READ_QUAD(x + lane);
}

/* A carrier's column of the family's table, times the dosages. */
FAMMM_INLINE void add_column(const fammm_projection *self, size_t i, const size_t lanes)
{
    const fammm_member own = self->forms->families->member[i];
    const int32_t *family = self->forms->families->people + own.first;
    const size_t stride = self->forms->pair_stride, size = self->forms->families->size[i];
    const double *pair = self->forms->pair;
    double half[FAMMM_PANEL] = {}, *solved = self->solved;
    add_lanes(0.5, self->dosage + i * lanes, half, lanes);
    size_t at = own.row;
    for (size_t r = 0; r < own.rank; r++, at++)
        add_lanes(pair[at * stride], half, solved + (size_t)family[r] * lanes, lanes);
    at += own.rank;
    for (size_t r = own.rank + 1; r < size; at += r++)
        add_lanes(pair[at * stride], half, solved + (size_t)family[r] * lanes, lanes);
}

/* Where most of a family are carriers, its table is read in order instead, each entry once. */
FAMMM_INLINE void add_table(const fammm_projection *self, const int32_t *family, size_t size,
                            const size_t lanes)
{
    const size_t stride = self->forms->pair_stride;
    const double *pair = self->forms->pair + self->forms->families->member[*family].row * stride;
    const double *dosage = self->dosage;
    double *solved = self->solved;
    for (size_t rank = 1; rank < size; rank++) {
        const size_t own = (size_t)family[rank] * lanes;
        double half[FAMMM_PANEL] = {}, sum[FAMMM_PANEL] = {};
        add_lanes(0.5, dosage + own, half, lanes);
        for (size_t r = 0; r < rank; r++, pair += stride) {
            const size_t other = (size_t)family[r] * lanes;
            const double entry = *pair;
            add_lanes(entry, dosage + other, sum, lanes);
            add_lanes(entry, half, solved + other, lanes);
        }
        add_lanes(0.5, sum, solved + own, lanes);
    }
}

FAMMM_INLINE void add_family(const fammm_projection *self, const int32_t *family, size_t size,
                             const size_t lanes)
{
    const fammm_forms *forms = self->forms;
    const size_t columns = forms->columns;
    size_t carriers = 0;
    for (size_t r = 0; r < size; r++) {
        const size_t i = (size_t)family[r];
        if (self->role[i] != CARRIER)
            continue;
        const double *single = forms->single + i * forms->stride,
                     *dosage = self->dosage + i * lanes;
        double *linear = self->linear;
        add_lanes(single[0], dosage, self->solved + i * lanes, lanes);
        single += forms->first_linear;
        for (size_t f = 0; f < columns; f++)
            add_lanes(single[f], dosage, linear + f * lanes, lanes);
        carriers++;
    }
    if (forms->pair && 2 * carriers > size)
        add_table(self, family, size, lanes);
    for (size_t r = 0; forms->pair && 2 * carriers <= size && r < size; r++)
        if (self->role[family[r]] == CARRIER)
            add_column(self, (size_t)family[r], lanes);
}

/* Without tabulated pairs the diagonal is zero too, and only the linear forms come of this. */
FAMMM_VECTORISED static void add_families(const fammm_projection *self)
{
    for (size_t k = 0, size; k < self->count; k += size) {
        size = self->forms->pair ? self->forms->families->size[self->people[k]] : self->count;
        if (self->lanes == 1)
            add_family(self, self->people + k, size, 1);
        else
            add_family(self, self->people + k, size, FAMMM_PANEL);
    }
}

/* V^-1 g = R^-1 g - R^-1 Z N Z'R^-1 g, which reaches everybody. */
static void subtract_crossing(fammm_projection *self)
{
    const fammm_forms *forms = self->forms;
    const size_t n = forms->families->n, q = forms->crossing->q, lanes = self->lanes;
    double *weighted = self->linear + forms->columns * lanes;
    fammm_gemm(false, false, lanes, q, q, 1.0, weighted - q * lanes, lanes,
               forms->crossing->weights, q, 0.0, weighted, lanes);
    fammm_gemm(false, false, lanes, n, q, -1.0, weighted, lanes,
               forms->single + forms->first_linear + forms->columns - q, forms->stride, 1.0,
               self->solved, lanes);
    for (size_t i = 0; i < n; i++)
        if (self->role[i] == UNLISTED)
            list_family(self, i);
}

static fammm_status solve_rows(fammm_projection *self, size_t count, fammm_error *err)
{
    const fammm_plan *plan = self->null->fit->plan;
    const int32_t *person = self->null->person;
    const size_t n = plan->cov->n;
    for (size_t lane = 0; lane < count; lane++)
        for (size_t i = 0; i < n; i++)
            self->rows[i + lane * n] = self->dosage[(size_t)person[i] * self->lanes + lane];
    FAMMM_TRY(fammm_plan_enter(plan, count, self->rows, self->entered, err));
    FAMMM_TRY(fammm_solver_solve(self->solver, count, self->entered, self->image, err));
    FAMMM_TRY(fammm_plan_leave(plan, count, self->image, self->rows, err));
    for (size_t lane = 0; lane < count; lane++)
        for (size_t i = 0; i < n; i++)
            self->solved[(size_t)person[i] * self->lanes + lane] += self->rows[i + lane * n];
    return FAMMM_OK;
}

fammm_status fammm_projection_solve(fammm_projection *projection, size_t count,
                                    const fammm_carriers *const *variants, fammm_error *err)
{
    clear(projection);
    projection->lanes = count == 1 ? 1 : FAMMM_PANEL;
    memset(projection->linear, 0, projection->forms->columns * projection->lanes * sizeof(double));
    for (size_t lane = 0; lane < count; lane++)
        spread(projection, lane, variants[lane]);
    add_families(projection);
    if (projection->forms->crossing->q)
        subtract_crossing(projection);
    return projection->forms->pair ? FAMMM_OK : solve_rows(projection, count, err);
}

/* P = V^-1 - V^-1 X X'V^-1, since the null's X is whitened. */
void fammm_projection_adjust(const fammm_projection *projection, size_t count,
                             const int32_t *people, double *out)
{
    const fammm_forms *forms = projection->forms;
    const size_t p = projection->null->fit->design->p;
    for (size_t k = 0; k < count; k++) {
        const size_t i = people ? (size_t)people[k] : k;
        const double *linear = forms->single + i * forms->stride + forms->first_linear;
        double value = projection->solved[i];
        for (size_t f = 0; f < p; f++)
            value -= linear[f] * projection->linear[f];
        out[k] = value;
    }
}

fammm_status fammm_projection_interaction(fammm_projection *projection,
                                          const fammm_carriers *variant, double overlap,
                                          double *out, fammm_error *err)
{
    const fammm_null *null = projection->null;
    const fammm_plan *plan = null->fit->plan;
    const size_t size = plan->size;
    double *entered = projection->entered, *image = projection->image;
    fammm_null_columns(null, variant, 1, projection->rows, out);
    for (size_t i = 0; i < plan->cov->n; i++)
        out[i] *= null->modifier[i] - overlap;
    FAMMM_TRY(fammm_plan_enter(plan, 1, out, entered, err));
    FAMMM_TRY(fammm_solver_solve(projection->solver, 1, entered, image, err));
    for (size_t j = 0; j < null->fit->design->p; j++)
        fammm_axpy(size, -fammm_dot(size, null->data + j * size, image), null->data + j * size,
                   entered);
    FAMMM_TRY(fammm_solver_solve(projection->solver, 1, entered, image, err));
    return fammm_plan_leave(plan, 1, image, out, err);
}
