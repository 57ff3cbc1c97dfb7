/* The score test: generalised least squares with V held at the null fit. */
#include "scan/score.h"

#include "core/error.h"
#include "scan/saddlepoint.h"

#include <math.h>

typedef struct score_tester {
    fammm_tester tester;
    const fammm_score_test *shared;
    fammm_moments *moments;
    fammm_projection projection;
    fammm_saddlepoint saddlepoint[2];
    fammm_carriers listed;
    fammm_arena arena;
} score_tester;

/* For tested column g, of which `overlap` times the dosage has been taken off. */
static fammm_status find_tail(score_tester *self, const fammm_carriers *variant, size_t g,
                              double overlap, double a, double b, fammm_tail *tail,
                              fammm_error *err)
{
    fammm_saddlepoint *saddlepoint = &self->saddlepoint[g];
    variant = fammm_carriers_list(variant, &self->listed);
    if (g == 0)
        return fammm_saddlepoint_test(saddlepoint, &self->projection, variant, a, b, tail, err);
    FAMMM_TRY(fammm_projection_interaction(&self->projection, variant, overlap,
                                           saddlepoint->adjusted, err));
    *tail = fammm_saddlepoint_solve(saddlepoint, saddlepoint->units->count, nullptr, a, b);
    return FAMMM_OK;
}

static fammm_status score(score_tester *self, const fammm_carriers *variant,
                          const fammm_products *products, fammm_scan_result *result,
                          fammm_error *err)
{
    const size_t m = fammm_result_columns(result, self->shared->null, products);
    fammm_effect effects[2];
    double a = products->a[0][0], b = products->b[0][0], overlap = 0.0, joint = 0.0;
    for (size_t g = 0; g < m; g++) {
        if (g == 1) {
            overlap = products->b[1][0] / b;
            a = products->a[1][0] - overlap * a;
            b = products->b[2][0] - overlap * products->b[1][0];
        }
        const double variance = 1.0 / b;
        fammm_tail tail = {a * a * variance, a * variance};
        double se = sqrt(b) * variance; /* the root need not wait for the division */
        if (self->shared->has_saddlepoint && tail.statistic > FAMMM_SADDLEPOINT_FROM) {
            FAMMM_TRY(find_tail(self, variant, g, overlap, a, b, &tail, err));
            se = fabs(tail.beta) / sqrt(tail.statistic);
        }
        joint += tail.statistic;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there are two columns at most */
        effects[g] = (fammm_effect){tail.beta, se, joint};
    }
    fammm_result_fill(result, false, m, effects);
    return FAMMM_OK;
}

static fammm_status test(fammm_tester *tester, const fammm_carriers *variants, size_t count,
                         const size_t *chosen, fammm_scan_result *results, fammm_error *err)
{
    score_tester *self = (score_tester *)tester;
    FAMMM_TRY(fammm_moments_sum(self->moments, 0, variants, count, chosen, err));
    for (size_t v = 0; v < count; v++) {
        const fammm_products products = fammm_moments_products(self->moments, 0, chosen[v]);
        FAMMM_TRY(score(self, &variants[chosen[v]], &products, &results[chosen[v]], err));
    }
    return FAMMM_OK;
}

static void free_tester(fammm_tester *tester)
{
    score_tester *self = (score_tester *)tester;
    fammm_moments_free(self->moments);
    fammm_projection_release(&self->projection);
    fammm_arena_release(&self->arena);
    for (size_t g = 0; g < 2; g++)
        fammm_saddlepoint_release(&self->saddlepoint[g]);
    fammm_free(self);
}

static fammm_status start(fammm_procedure *procedure, size_t capacity, fammm_tester **out,
                          fammm_error *err)
{
    const fammm_score_test *shared = (fammm_score_test *)procedure;
    score_tester *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_tester *)self;
    if (!self)
        return fammm_no_memory(err, "the score test");
    *self = (score_tester){.tester = {.test = test, .free = free_tester}, .shared = shared};
    FAMMM_TRY(fammm_moments_new(shared->tables, capacity, &self->moments, err));
    if (shared->may_round)
        fammm_moments_allow_rounding(self->moments);
    self->tester.moments = self->moments;
    if (!shared->has_saddlepoint)
        return FAMMM_OK;
    self->listed = fammm_carriers_room(&shared->null->cohort, &self->arena);
    if (self->arena.failed)
        return fammm_no_memory(err, "the score test");
    for (size_t g = 0; g < shared->null->m; g++)
        FAMMM_TRY(fammm_saddlepoint_start(&shared->units[g], &self->saddlepoint[g], err));
    return fammm_projection_start(shared->null, fammm_tables_forms(shared->tables), 1,
                                  &self->projection, err);
}

static void free_test(fammm_procedure *procedure)
{
    fammm_score_test *self = (fammm_score_test *)procedure;
    fammm_tables_free(self->tables);
    for (size_t g = 0; g < 2; g++)
        fammm_units_release(&self->units[g]);
    fammm_free(self);
}

fammm_status fammm_score_test_new(const fammm_null *null, bool saddlepoint, double tolerance,
                                  fammm_procedure **out, fammm_error *err)
{
    fammm_score_test *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_procedure *)self;
    if (!self)
        return fammm_no_memory(err, "the score test");
    *self = (fammm_score_test){.procedure = {.start = start, .free = free_test},
                               .null = null,
                               .may_round = tolerance >= FAMMM_ROUNDED_TOLERANCE,
                               .has_saddlepoint =
                                   saddlepoint && null->fit->design->family != FAMMM_GAUSSIAN};
    for (size_t g = 0; self->has_saddlepoint && g < null->m; g++)
        FAMMM_TRY(fammm_units_start(null, g == 1, &self->units[g], err));
    FAMMM_TRY(fammm_tables_new(null, nullptr, &self->tables, err));
    self->procedure.common_from = fammm_tables_common_from(self->tables);
    return FAMMM_OK;
}
