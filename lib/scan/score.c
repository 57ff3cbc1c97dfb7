/* The score test: generalised least squares with V held at the null fit. */
#include "scan/tester.h"

#include "core/error.h"
#include "scan/moments.h"

#include <math.h>

typedef struct score_test {
    fammm_procedure procedure;
    const fammm_null *null;
    fammm_tables *tables;
} score_test;

typedef struct score_tester {
    fammm_tester tester;
    const fammm_null *null;
    fammm_moments *moments;
} score_tester;

static void score(const fammm_null *null, const fammm_products *products, fammm_scan_result *result)
{
    const size_t m = fammm_result_columns(result, null, products);
    fammm_effect effects[2];
    double a = products->a[0][0], b = products->b[0][0], joint = 0.0;
    for (size_t g = 0; g < m; g++) {
        if (g == 1) {
            const double overlap = products->b[1][0] / b;
            a = products->a[1][0] - overlap * a;
            b = products->b[2][0] - overlap * products->b[1][0];
        }
        joint += a * a / b;
        effects[g] = (fammm_effect){a / b, 1.0 / sqrt(b), joint};
    }
    fammm_result_fill(result, false, m, effects);
}

static fammm_status test(fammm_tester *tester, const fammm_carriers *variants, size_t count,
                         const size_t *chosen, fammm_scan_result *results, fammm_error *err)
{
    const score_tester *self = (score_tester *)tester;
    FAMMM_TRY(fammm_moments_sum(self->moments, 0, variants, count, chosen, err));
    for (size_t v = 0; v < count; v++) {
        const fammm_products products = fammm_moments_products(self->moments, 0, chosen[v]);
        score(self->null, &products, &results[chosen[v]]);
    }
    return FAMMM_OK;
}

static void free_tester(fammm_tester *tester)
{
    fammm_moments_free(((score_tester *)tester)->moments);
    fammm_free(tester);
}

static fammm_status start(fammm_procedure *procedure, size_t capacity, fammm_tester **out,
                          fammm_error *err)
{
    const score_test *shared = (score_test *)procedure;
    score_tester *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_tester *)self;
    if (!self)
        return fammm_no_memory(err, "the score test");
    *self = (score_tester){.tester = {.test = test, .free = free_tester}, .null = shared->null};
    return fammm_moments_new(shared->tables, capacity, &self->moments, err);
}

static void free_test(fammm_procedure *procedure)
{
    fammm_tables_free(((score_test *)procedure)->tables);
    fammm_free(procedure);
}

fammm_status fammm_score_test_new(const fammm_null *null, fammm_procedure **out, fammm_error *err)
{
    score_test *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_procedure *)self;
    if (!self)
        return fammm_no_memory(err, "the score test");
    *self = (score_test){.procedure = {.start = start, .free = free_test}, .null = null};
    return fammm_tables_new(null, NULL, &self->tables, err);
}
