/* The likelihood-ratio and Wald tests of a Gaussian trait. Each variant takes the cheapest of four
 * routes whose estimated error keeps the promise: first derivatives at the null fit, second
 * derivatives, one factorisation at the point that those found, or a full refit from there.
 * The last two, and the searches of small samples, are in finish.c. */
#include "scan/tester.h"

#include "core/error.h"
#include "scan/climb.h"
#include "scan/finish.h"
#include "scan/spare.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static constexpr int REFIT_BATCH = 16; /* variants, when every one is refitted */

typedef struct refit_test {
    fammm_procedure procedure;
    const fammm_null *null;
    bool is_ratio;
    double tolerance;
    fammm_surface surface; /* left empty at a tolerance of 0 */
    fammm_survey *survey;
    double lead; /* of the null's maximum over any other */
    fammm_tables *tables;
    fammm_spare *spare;
    /* Second derivatives are made by the first thread that needs them. */
    pthread_mutex_t lock;
    bool is_extended;
} refit_test;

typedef struct refit_tester {
    fammm_tester tester;
    refit_test *shared;
    fammm_moments *moments;
    fammm_climber *climber;
    fammm_finisher *finisher;
    fammm_spare_work spare;
    fammm_summit summits[2];
    size_t *pending;
    fammm_arena arena;
} refit_tester;

/* Gives the last stage that can be used. */
static fammm_status extend(refit_test *shared, int *stage, fammm_error *err)
{
    fammm_status status = FAMMM_OK;
    pthread_mutex_lock(&shared->lock);
    if (!shared->is_extended && fammm_tables_can_extend(shared->tables)) {
        if (!shared->surface.cubic)
            status = fammm_surface_extend(&shared->surface, err);
        if (shared->surface.cubic)
            status = fammm_tables_extend(shared->tables, err);
        shared->is_extended = status == FAMMM_OK;
    }
    *stage = shared->surface.cubic ? 1 : 0;
    pthread_mutex_unlock(&shared->lock);
    return status;
}

static fammm_promise promise_of(const refit_tester *self)
{
    return (fammm_promise){self->shared->is_ratio, self->shared->tolerance};
}

static void report(const refit_tester *self, size_t count, fammm_scan_result *result)
{
    const fammm_effect effects[] = {self->summits[0].effect, self->summits[1].effect};
    fammm_result_fill(result, self->shared->is_ratio, count, effects);
}

/* No expansion sees another maximum. There a variant's z may be larger by up to 3, and so its gain
 * by 3 z + 4.5. The summits of a climb that went too far are NaN. */
static bool stays_near(const refit_tester *self, size_t count)
{
    for (size_t m = 0; m < count; m++) {
        const double joint = self->summits[m].effect.joint, room = (self->shared->lead - 4.5) / 3.0;
        if (!(room > 0.0 && joint < room * room))
            return false;
    }
    return true;
}

/* Given probands, B is a difference, and only its second derivatives tell how straight it is. */
static bool can_trust(const refit_tester *self, int stage)
{
    return stage == 1 || !self->shared->null->fit->cov->is_proband ||
           self->shared->surface.directions.d == 0;
}

static bool suffices(const refit_tester *self, size_t count)
{
    return count == 0 || (stays_near(self, count) &&
                          fammm_summits_suffice(self->summits, count, promise_of(self)));
}

/* Set the summits of the `count` nested models that the variant allows. */
static fammm_status approximate(refit_tester *self, int stage, size_t place,
                                fammm_scan_result *result, size_t *count, fammm_error *err)
{
    const fammm_fit *fit = self->shared->null->fit;
    const fammm_products products = fammm_moments_products(self->moments, stage, place);
    *count = fammm_result_columns(result, self->shared->null, &products);
    for (size_t m = 1; m <= *count; m++) {
        fammm_summit *summit = &self->summits[m - 1];
        if (self->climber) {
            FAMMM_TRY(fammm_climb(self->climber, &products, stage, m, summit, err));
        } else {
            memcpy(summit->theta, fit->theta, fit->cov->n_theta * sizeof *fit->theta);
            summit->scale = 1.0;
        }
    }
    return FAMMM_OK;
}

static fammm_status finish(refit_tester *self, const fammm_carriers *variant, size_t count,
                           bool is_trusted, fammm_scan_result *result, fammm_error *err)
{
    fammm_finish job = {.count = count,
                        .summits = self->summits,
                        .remedies = {{FAMMM_EFFORT_ALL, 0.0}, {FAMMM_EFFORT_ALL, 0.0}}};
    if (stays_near(self, count) && is_trusted)
        fammm_summits_remedy(self->summits, count, promise_of(self), job.remedies);
    FAMMM_TRY(fammm_finisher_run(self->finisher, variant, &job, err));
    self->tester.tally[job.is_refit ? FAMMM_SCAN_REFITTED : FAMMM_SCAN_FACTORED]++;
    if (job.done < count) {
        bool is_shifted;
        FAMMM_TRY(
            fammm_spare_test(self->shared->spare, &self->spare, variant, result, &is_shifted, err));
        self->tester.tally[FAMMM_SCAN_SHIFTED] += is_shifted;
        if (is_shifted)
            return FAMMM_OK;
        result->status = "not_converged";
    }
    report(self, job.done, result);
    return FAMMM_OK;
}

static fammm_status test_pending(refit_tester *self, const fammm_carriers *variants, size_t count,
                                 fammm_scan_result *results, fammm_error *err)
{
    int stage = 0;
    bool is_quick;
    FAMMM_TRY(fammm_finisher_is_quick(self->finisher, &is_quick, err));
    if (self->climber && !is_quick)
        FAMMM_TRY(extend(self->shared, &stage, err));
    const bool is_trusted = can_trust(self, stage);
    if (stage == 1)
        FAMMM_TRY(fammm_moments_sum(self->moments, 1, variants, count, self->pending, err));
    for (size_t v = 0; v < count; v++) {
        const size_t place = self->pending[v];
        size_t models;
        FAMMM_TRY(approximate(self, stage, place, &results[place], &models, err));
        if (models == 0 || (is_trusted && suffices(self, models))) {
            self->tester.tally[FAMMM_SCAN_SECOND_ORDER] += models > 0;
            report(self, models, &results[place]);
        } else {
            FAMMM_TRY(finish(self, &variants[place], models, is_trusted, &results[place], err));
        }
    }
    return FAMMM_OK;
}

static fammm_status test(fammm_tester *tester, const fammm_carriers *variants, size_t count,
                         const size_t *chosen, fammm_scan_result *results, fammm_error *err)
{
    refit_tester *self = (refit_tester *)tester;
    FAMMM_TRY(fammm_moments_sum(self->moments, 0, variants, count, chosen, err));
    size_t n_pending = 0;
    for (size_t v = 0; v < count; v++) {
        size_t models;
        FAMMM_TRY(approximate(self, 0, chosen[v], &results[chosen[v]], &models, err));
        if (can_trust(self, 0) && suffices(self, models))
            report(self, models, &results[chosen[v]]);
        else
            self->pending[n_pending++] = chosen[v];
    }
    return n_pending ? test_pending(self, variants, n_pending, results, err) : FAMMM_OK;
}

static void free_tester(fammm_tester *tester)
{
    refit_tester *self = (refit_tester *)tester;
    fammm_moments_free(self->moments);
    fammm_climber_free(self->climber);
    fammm_finisher_free(self->finisher);
    fammm_spare_work_release(&self->spare);
    fammm_arena_release(&self->arena);
    fammm_free(self);
}

static fammm_status start(fammm_procedure *procedure, size_t capacity, fammm_tester **out,
                          fammm_error *err)
{
    refit_test *shared = (refit_test *)procedure;
    refit_tester *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_tester *)self;
    if (!self)
        return fammm_no_memory(err, "a batch of variants");
    *self = (refit_tester){.tester = {.test = test, .free = free_tester},
                           .shared = shared,
                           .finisher = fammm_finisher_new(shared->survey)};
    self->pending = FAMMM_NEW(&self->arena, size_t, capacity);
    for (size_t m = 0; m < 2; m++)
        self->summits[m].theta = FAMMM_NEW(&self->arena, double, shared->null->fit->cov->n_theta);
    if (self->arena.failed || !self->finisher)
        return fammm_no_memory(err, "a batch of variants");
    if (shared->lead > 0.0)
        FAMMM_TRY(fammm_climber_new(&shared->surface, shared->is_ratio, shared->tolerance,
                                    &self->climber, err));
    FAMMM_TRY(fammm_moments_new(shared->tables, capacity, &self->moments, err));
    if (shared->tolerance >= FAMMM_ROUNDED_TOLERANCE)
        fammm_moments_allow_rounding(self->moments);
    self->tester.moments = self->moments;
    return FAMMM_OK;
}

static void free_test(fammm_procedure *procedure)
{
    refit_test *self = (refit_test *)procedure;
    fammm_spare_free(self->spare);
    fammm_survey_free(self->survey);
    fammm_tables_free(self->tables);
    fammm_surface_release(&self->surface);
    pthread_mutex_destroy(&self->lock);
    fammm_free(self);
}

fammm_status fammm_refit_test_new(const fammm_null *null, fammm_scan_test kind, double tolerance,
                                  fammm_procedure **out, fammm_error *err)
{
    refit_test *self = fammm_alloc(1, sizeof *self);
    *out = (fammm_procedure *)self;
    if (!self)
        return fammm_no_memory(err, "the scan");
    *self = (refit_test){.procedure = {.start = start,
                                       .free = free_test,
                                       .most_variants = tolerance > 0.0 ? 0 : REFIT_BATCH},
                         .null = null,
                         .is_ratio = kind == FAMMM_SCAN_LRT,
                         .tolerance = tolerance,
                         .spare = fammm_spare_new(null, kind, tolerance),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!self->spare)
        return fammm_no_memory(err, "the scan");
    if (tolerance > 0.0)
        FAMMM_TRY(fammm_surface_start(null, &self->surface, err));
    FAMMM_TRY(fammm_survey_new(null, &self->surface, (fammm_promise){self->is_ratio, tolerance},
                               &self->survey, err));
    self->lead = fammm_survey_lead(self->survey);
    FAMMM_TRY(fammm_tables_new(null, &self->surface.directions, &self->tables, err));
    self->procedure.common_from = fammm_tables_common_from(self->tables);
    return FAMMM_OK;
}
