/* A variant's sums of the forms, less the products that scan/whiten.h and scan/crossing.h name. */
#include "scan/moments.h"

#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"
#include "scan/forms.h"
#include "scan/panel.h"
#include "scan/panel_tables.h"
#include "scan/solved.h"
#include "scan/whiten.h"

#include <math.h>
#include <string.h>

static constexpr int MOST_DIRECTIONS = 24; /* for stage 1, whose jets grow with the square */
/* B is a difference. Where its terms are this many times larger, single precision is not enough;
 * and less for a statistic in the tail. */
static constexpr double MOST_CANCELLED = 40.0;
static constexpr double MOST_CANCELLED_IN_TAIL = 8.0;
static constexpr double TAIL = 12.0;
static constexpr double AFFORDABLE_BYTES = 64e6;

struct fammm_tables {
    const fammm_null *null;
    fammm_directions directions;
    fammm_crossing crossing;
    fammm_families families;
    fammm_forms forms[2];
    size_t p, parts;
    /* For each tested column, a low g'V^-1 g for a unit of g'g. The variant's own can be mere
     * rounding error, where only probands carry it. */
    double least_precision[2];
    double *gram; /* for fammm_forms_whiten */
    double *r;    /* the jet of y'P y */
    fammm_arena arena;
};

struct fammm_moments {
    const fammm_tables *tables;
    fammm_adder *adder;
    fammm_panel panel;
    fammm_sheaf sheaves[2]; /* for each stage */
    bool is_follower;
    fammm_solved *solved; /* NULL if the quadratic forms are tabulated */
    size_t common_from;
    bool is_solver_rounded;
    bool *is_redone; /* at each place */
    double *squares; /* likewise */
    const fammm_carriers **listed;
    double **listed_sums;
    const double **linear[2]; /* each part's linear forms, for each column */
    double *weighed, *jets;
    fammm_arena arena;
};

/* out -= the jet of c'e */
FAMMM_INLINE void subtract_product(const fammm_tables *tables, int stage, const double *const *c,
                                   const double *const *e, double *out)
{
    const size_t p = tables->p, d = tables->directions.d;
    out[0] -= fammm_short_dot(p, c[0], e[0]);
    for (size_t t = 1; t < fammm_jet_start(d, stage + 1); t++)
        out[t] -= c == e ? 2.0 * fammm_short_dot(p, c[t], c[0])
                         : fammm_short_dot(p, c[t], e[0]) + fammm_short_dot(p, c[0], e[t]);
    for (size_t j = 1, t = 1 + d; stage == 1 && j <= d; j++)
        for (size_t l = 1; l <= j; l++, t++)
            out[t] -= fammm_short_dot(p, c[j], e[l]) + fammm_short_dot(p, c[l], e[j]);
}

static fammm_status tabulate(fammm_tables *tables, int stage, fammm_error *err)
{
    FAMMM_TRY(fammm_forms_tabulate(tables->null, &tables->directions, stage, &tables->forms[stage],
                                   tables->gram, err));
    fammm_forms_whiten(tables->forms, stage, tables->gram, tables->r);
    return fammm_panel_tabulate(&tables->forms[stage], stage ? nullptr : tables->null->bases, err);
}

static void find_least_precision(fammm_tables *tables)
{
    const fammm_null *null = tables->null;
    const fammm_fit *fit = null->fit;
    const size_t n = fit->cov->n;
    double variance = fammm_total_variance(fit->quantities, fit->theta, nullptr);
    for (size_t i = 0; fit->working_variance && i < n; i++)
        variance += fit->working_variance[i] / (double)n;
    tables->least_precision[0] = 0.01 / variance;
    if (null->modifier)
        tables->least_precision[1] = tables->least_precision[0] *
                                     fammm_short_dot(n, null->modifier, null->modifier) / (double)n;
}

static fammm_status start_tables(fammm_tables *tables, fammm_error *err)
{
    const size_t p = tables->p, d = tables->directions.d;
    find_least_precision(tables);
    FAMMM_TRY(fammm_crossing_start(tables->null, &tables->directions, &tables->crossing, err));
    FAMMM_TRY(fammm_families_start(&tables->crossing, &tables->families, err));
    for (int stage = 0; stage < 2; stage++)
        tables->forms[stage] = fammm_forms_shape(&tables->crossing, &tables->families, stage);
    const bool extends = d > 0 && d <= MOST_DIRECTIONS &&
                         fammm_forms_bytes(&tables->forms[1]) <=
                             fmax(AFFORDABLE_BYTES, 2.0 * fammm_forms_bytes(&tables->forms[0]));
    tables->parts = fammm_jet_start(d, extends ? 2 : 1);
    if (!extends)
        tables->forms[1] = (fammm_forms){};
    tables->gram = FAMMM_NEW(&tables->arena, double, (tables->parts * (p + 1) * (p + 1)));
    tables->r = FAMMM_NEW(&tables->arena, double, tables->parts);
    if (tables->arena.failed)
        return fammm_no_memory(err, "the scan's tables");
    FAMMM_TRY(fammm_crossing_reserve(&tables->crossing, tables->parts, err));
    return tabulate(tables, 0, err);
}

fammm_status fammm_tables_new(const fammm_null *null, const fammm_directions *directions,
                              fammm_tables **out, fammm_error *err)
{
    fammm_tables *tables = fammm_alloc(1, sizeof *tables);
    *out = nullptr;
    if (!tables)
        return fammm_no_memory(err, "the scan's tables");
    *tables = (fammm_tables){.null = null, .p = null->fit->design->p};
    if (directions)
        tables->directions = *directions;
    const fammm_status status = start_tables(tables, err);
    if (status == FAMMM_OK)
        *out = tables;
    else
        fammm_tables_free(tables);
    return status;
}

void fammm_tables_free(fammm_tables *tables)
{
    if (!tables)
        return;
    fammm_forms_release(&tables->forms[0]);
    fammm_forms_release(&tables->forms[1]);
    fammm_families_release(&tables->families);
    fammm_crossing_release(&tables->crossing);
    fammm_arena_release(&tables->arena);
    fammm_free(tables);
}

const fammm_forms *fammm_tables_forms(const fammm_tables *tables)
{
    return &tables->forms[0];
}

size_t fammm_tables_common_from(const fammm_tables *tables)
{
    return fammm_forms_common_from(&tables->forms[0]);
}

bool fammm_tables_can_extend(const fammm_tables *tables)
{
    return tables->forms[1].n_forms > 0;
}

fammm_status fammm_tables_extend(fammm_tables *tables, fammm_error *err)
{
    fammm_forms_release(&tables->forms[1]);
    return tabulate(tables, 1, err);
}

static fammm_status start_moments(fammm_moments *self, size_t capacity, fammm_error *err)
{
    const fammm_tables *tables = self->tables;
    const fammm_forms *forms = tables->forms;
    for (int i = 0; i < 2; i++) {
        self->sheaves[i].forms = &forms[i];
        self->sheaves[i].sums = FAMMM_NEW(&self->arena, double, (capacity * forms[i].stride));
        self->linear[i] = FAMMM_NEW(&self->arena, const double *, tables->parts);
    }
    self->listed = FAMMM_NEW(&self->arena, const fammm_carriers *, capacity);
    self->listed_sums = FAMMM_NEW(&self->arena, double *, capacity);
    self->weighed = FAMMM_NEW(&self->arena, double, (tables->parts * tables->crossing.q));
    self->jets = FAMMM_NEW(&self->arena, double, 5 * tables->parts);
    self->is_redone = FAMMM_NEW(&self->arena, bool, capacity);
    self->squares = FAMMM_NEW(&self->arena, double, capacity);
    self->common_from = SIZE_MAX;
    self->adder = fammm_adder_new(&tables->families, &tables->null->cohort);
    if (self->arena.failed || !self->adder)
        return fammm_no_memory(err, "a batch of variants");
    if (tables->families.member)
        return FAMMM_OK;
    return fammm_solved_new(tables->null, &tables->directions, fammm_tables_can_extend(tables),
                            capacity, &self->solved, err);
}

fammm_status fammm_moments_new(const fammm_tables *tables, size_t capacity, fammm_moments **out,
                               fammm_error *err)
{
    fammm_moments *moments = fammm_alloc(1, sizeof *moments);
    *out = nullptr;
    if (!moments)
        return fammm_no_memory(err, "a batch of variants");
    moments->tables = tables;
    const fammm_status status = start_moments(moments, capacity, err);
    if (status == FAMMM_OK)
        *out = moments;
    else
        fammm_moments_free(moments);
    return status;
}

void fammm_moments_free(fammm_moments *moments)
{
    if (!moments)
        return;
    fammm_adder_free(moments->adder);
    fammm_panel_release(&moments->panel);
    fammm_solved_free(moments->solved);
    fammm_arena_release(&moments->arena);
    fammm_free(moments);
}

void fammm_moments_allow_rounding(fammm_moments *moments)
{
    moments->common_from = fammm_tables_common_from(moments->tables);
    moments->is_solver_rounded = moments->solved && fammm_solved_allow_rounding(moments->solved);
}

void fammm_moments_follow(fammm_moments *moments, fammm_moments *leader)
{
    if (!moments || !leader || moments->common_from != leader->common_from ||
        !fammm_families_equal(&moments->tables->families, &leader->tables->families))
        return;
    moments->is_follower = true;
    moments->sheaves[0].next = leader->sheaves[0].next;
    leader->sheaves[0].next = &moments->sheaves[0];
}

/* Turn the first parts of the triangle G'R^-1 G into G'V^-1 G, given each column's linear forms. */
static void subtract_crossing(const fammm_moments *self, size_t parts, const double **const *linear,
                              double *const *b)
{
    const fammm_crossing *crossing = &self->tables->crossing;
    const size_t m = self->tables->null->m == 1 ? 1 : 2, offset = self->tables->p + 1;
    for (size_t g = 0; g < m; g++) {
        fammm_crossing_multiply(crossing, parts, linear[g], offset, self->weighed);
        for (size_t h = g; h < m; h++)
            fammm_crossing_subtract(crossing, parts, linear[h], offset, self->weighed, b[g + h]);
    }
}

/* From the values alone, which is much less work than the jets. */
static bool needs_redoing(const fammm_moments *self, const fammm_carriers *variant,
                          const double *sums)
{
    const fammm_forms *forms = &self->tables->forms[0];
    const size_t p = self->tables->p, m = self->tables->null->m;
    const double *c = sums + forms->first_linear;
    const double *other = c + forms->columns;
    double own[] = {sums[0], sums[1], sums[2]};
    if (forms->crossing->q)
        subtract_crossing(self, 1, (const double **[]){&c, &other},
                          (double *[]){own, own + 1, own + 2});
    double b = own[0] - fammm_short_dot(p, c, c), a = c[p], statistic = 0.0;
    bool is_unfit_for_tail = false;
    for (size_t g = 0; g < m; g++) {
        if (g == 1) {
            const double shared = own[1] - fammm_short_dot(p, c, other);
            a = other[p] - shared / b * a;
            b = own[2] - fammm_short_dot(p, other, other) - shared / b * shared;
        }
        if (!(b > 0.0))
            return true;
        const double diagonal = variant->squares * (forms->pair ? forms->rounded.unit[2 * g]
                                                                : self->tables->least_precision[g]);
        const double terms = diagonal > sums[2 * g] ? diagonal : sums[2 * g];
        if (terms > MOST_CANCELLED * b)
            return true;
        is_unfit_for_tail |= terms > MOST_CANCELLED_IN_TAIL * b;
        statistic += a * a / b;
    }
    return is_unfit_for_tail && statistic > TAIL;
}

fammm_status fammm_moments_sum(fammm_moments *moments, int stage, const fammm_carriers *variants,
                               size_t count, const size_t *chosen, fammm_error *err)
{
    const fammm_forms *forms = &moments->tables->forms[stage];
    const fammm_carriers **listed = moments->listed;
    double **sums = moments->listed_sums;
    for (size_t v = 0; v < count; v++) {
        listed[v] = &variants[chosen[v]];
        moments->squares[chosen[v]] = listed[v]->squares;
        sums[v] = moments->sheaves[stage].sums + chosen[v] * forms->stride;
    }
    fammm_forms_add_rare(forms, moments->adder, moments->common_from, variants, count, chosen,
                         moments->sheaves[stage].sums);
    if (stage == 1 || !moments->is_follower)
        FAMMM_TRY(fammm_panel_add(&moments->panel, &moments->sheaves[stage], moments->common_from,
                                  variants, count, chosen, err));
    for (size_t v = 0; stage == 1 && v < count; v++)
        if (moments->is_redone[chosen[v]])
            fammm_forms_add_exactly(forms, moments->adder, listed[v], sums[v]);
    if (moments->solved)
        FAMMM_TRY(fammm_solved_add(moments->solved, stage, count, chosen, listed, sums, err));
    for (size_t v = 0; stage == 0 && v < count; v++) {
        const bool is_rounded =
            moments->is_solver_rounded || listed[v]->count >= moments->common_from;
        moments->is_redone[chosen[v]] = is_rounded && needs_redoing(moments, listed[v], sums[v]);
        if (!moments->is_redone[chosen[v]])
            continue;
        fammm_forms_add_exactly(forms, moments->adder, listed[v], sums[v]);
        if (moments->solved)
            FAMMM_TRY(fammm_solved_redo(moments->solved, chosen[v], listed[v], sums[v], err));
    }
    return FAMMM_OK;
}

/* Start a and B as the plain sums, and point at the linear forms. */
FAMMM_INLINE void gather(fammm_moments *self, int last_stage, size_t place, double *const *a,
                         double *const *b, const size_t m)
{
    const fammm_tables *tables = self->tables;
    const size_t p = tables->p;
    size_t t = 0;
    for (int stage = 0; stage <= last_stage; stage++) {
        const double *quadratic = self->sheaves[stage].sums + place * tables->forms[stage].stride;
        const double *linear = quadratic + tables->forms[stage].first_linear;
        for (; t < fammm_jet_start(tables->directions.d, stage + 1); t++) {
            for (size_t f = 0; f < 2 * m - 1; f++)
                b[f][t] = *quadratic++;
            for (size_t g = 0; g < m; g++, linear += tables->forms[0].columns) {
                self->linear[g][t] = linear;
                a[g][t] = linear[p];
            }
        }
    }
}

FAMMM_INLINE fammm_products find_products(fammm_moments *moments, int stage, size_t place,
                                          const size_t m)
{
    const fammm_tables *tables = moments->tables;
    const size_t parts = tables->parts;
    double *const a[] = {moments->jets, moments->jets + parts};
    double *const b[] = {a[1] + parts, a[1] + 2 * parts, a[1] + 3 * parts};
    gather(moments, stage, place, a, b, m);
    if (tables->crossing.q)
        subtract_crossing(moments, fammm_jet_start(tables->directions.d, stage + 1),
                          moments->linear, b);
    const double *least = tables->least_precision, squares = moments->squares[place];
    const double whole[] = {b[0][0] > least[0] * squares ? b[0][0] : least[0] * squares,
                            b[2][0] > least[1] * squares ? b[2][0] : least[1] * squares};
    for (size_t g = 0; g < m; g++)
        for (size_t h = g; h < m; h++)
            subtract_product(tables, stage, moments->linear[g], moments->linear[h], b[g + h]);
    size_t columns = whole[0] > 0.0 && b[0][0] > FAMMM_LEAST_SHARE * whole[0];
    if (m == 2 && columns && whole[1] > 0.0)
        columns += b[2][0] - b[1][0] * b[1][0] / b[0][0] > FAMMM_LEAST_SHARE * whole[1];
    return (fammm_products){{a[0], a[1]}, {b[0], b[1], b[2]}, tables->r, columns};
}

FAMMM_VECTORISED fammm_products fammm_moments_products(fammm_moments *moments, int stage,
                                                       size_t place)
{
    if (moments->tables->null->m == 2)
        return find_products(moments, stage, place, 2);
    return stage == 0 ? find_products(moments, 0, place, 1) : find_products(moments, 1, place, 1);
}
