#include "scan/finish.h"

#include "core/error.h"
#include "fit/attempt.h"
#include "fit/spike.h"
#include "scan/exact.h"
#include "scan/small/atlas.h"
#include "scan/small/memo.h"
#include "scan/small/ratio.h"

#include <pthread.h>
#include <string.h>

/* Beyond this, variants seldom need a refit, and no table would repay its making. */
static constexpr size_t MOST_ROWS = 2000;
/* Multiplications that take about as long as a climb with second derivatives. */
static constexpr double SECOND_ORDER_COST = 2e4;
/* In a small sample a climb predicts its own gain less well, so it goes this much further. */
static constexpr double SMALL_GAIN = 0.2;

struct fammm_survey {
    const fammm_null *null;
    fammm_promise promise;
    bool is_small; /* a fit of the model takes several starts */
    bool is_spike; /* the null fit is at it */
    double lead;
    fammm_blend blend; /* of no parts where it is of no use */
    pthread_mutex_t lock;
    bool is_tabulated;
    fammm_ratio *ratio; /* either may stay NULL */
    fammm_atlas *atlas;
};

struct fammm_finisher {
    fammm_survey *survey;
    fammm_exact exact;
    bool is_ready;
    fammm_ratio_work *ratio;
    fammm_atlas_work *atlas;
    fammm_memo memo;
    fammm_arena arena;
};

fammm_status fammm_survey_new(const fammm_null *null, const fammm_surface *surface,
                              fammm_promise promise, fammm_survey **out, fammm_error *err)
{
    fammm_survey *self = *out = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the scan");
    *self = (fammm_survey){.null = null, .promise = promise, .lock = PTHREAD_MUTEX_INITIALIZER};
    FAMMM_TRY(fammm_is_spike(null->fit, null->fit->theta, &self->is_spike, err));
    self->is_small = fammm_attempt_has_other_starts(null->fit);
    if (null->fit->cov->n <= MOST_ROWS)
        FAMMM_TRY(fammm_blend_start(null->fit, &self->blend, err));
    /* An atlas only replaces many starts, and a full refit uses no tables of a ratio. */
    if (self->blend.count > 2 ? !self->is_small : promise.tolerance == 0.0)
        self->blend.count = 0;
    if (promise.tolerance == 0.0)
        return FAMMM_OK;
    /* Searching one ratio is so cheap that no second maximum is left to chance. */
    return self->is_small && self->blend.count == 2
               ? FAMMM_OK
               : fammm_exact_lead(surface, !self->is_spike, &self->lead, err);
}

void fammm_survey_free(fammm_survey *survey)
{
    if (!survey)
        return;
    fammm_ratio_free(survey->ratio);
    fammm_atlas_free(survey->atlas);
    pthread_mutex_destroy(&survey->lock);
    fammm_free(survey);
}

double fammm_survey_lead(const fammm_survey *survey)
{
    return survey->lead;
}

static fammm_status tabulate(fammm_survey *self, fammm_error *err)
{
    if (self->blend.count == 2)
        FAMMM_TRY(fammm_ratio_new(self->null, &self->blend, self->promise, &self->ratio, err));
    if (self->blend.count > 2)
        FAMMM_TRY(fammm_atlas_new(self->null, &self->blend, &self->atlas, err));
    self->is_tabulated = true;
    return FAMMM_OK;
}

fammm_finisher *fammm_finisher_new(fammm_survey *survey)
{
    fammm_finisher *self = fammm_alloc(1, sizeof *self);
    if (self)
        *self = (fammm_finisher){.survey = survey,
                                 .exact = {.null = survey->null,
                                           .is_ratio = survey->promise.is_ratio,
                                           .shuns_spike = !survey->is_spike}};
    return self;
}

void fammm_finisher_free(fammm_finisher *finisher)
{
    if (!finisher)
        return;
    fammm_exact_release(&finisher->exact);
    fammm_arena_release(&finisher->arena);
    fammm_free(finisher);
}

/* One ratio is searched whatever the need, but an atlas only takes the place of many starts. */
static fammm_status get_ready(fammm_finisher *self, bool is_thorough, fammm_error *err)
{
    fammm_survey *survey = self->survey;
    if (self->is_ready || (!is_thorough && survey->blend.count != 2))
        return FAMMM_OK;
    pthread_mutex_lock(&survey->lock);
    const fammm_status status = survey->is_tabulated ? FAMMM_OK : tabulate(survey, err);
    pthread_mutex_unlock(&survey->lock);
    FAMMM_TRY(status);
    if (survey->ratio)
        self->ratio = fammm_ratio_work_new(survey->ratio, &self->arena);
    if (survey->atlas)
        self->atlas = fammm_atlas_work_new(survey->atlas, &self->arena);
    /* Without a lead every search starts at the null fit, so it depends on the dosages alone. */
    if (survey->promise.tolerance > 0.0 && survey->lead == 0.0)
        self->memo = fammm_memo_start(survey->null->cohort.n, &self->arena);
    self->is_ready = !self->arena.failed;
    return self->is_ready ? FAMMM_OK : fammm_no_memory(err, "a refit");
}

fammm_status fammm_finisher_is_quick(fammm_finisher *finisher, bool *out, fammm_error *err)
{
    FAMMM_TRY(get_ready(finisher, false, err));
    *out = finisher->ratio && fammm_ratio_cost(finisher->survey->ratio) < SECOND_ORDER_COST;
    return FAMMM_OK;
}

/* The next of the nested models. */
static fammm_status refit_model(fammm_finisher *self, fammm_finish *job, bool *found,
                                fammm_error *err)
{
    const fammm_cov *cov = self->survey->null->fit->cov;
    const size_t m = job->done + 1;
    fammm_remedy remedy = job->remedies[m - 1];
    if (self->survey->is_small)
        remedy.gain *= SMALL_GAIN;
    fammm_summit *summit = &job->summits[m - 1];
    const bool has_atlas = self->atlas && remedy.effort == FAMMM_EFFORT_ALL;
    fammm_maximum best = {summit->theta, remedy.effort == FAMMM_EFFORT_NONE, summit->effect, 0.0,
                          0.0};
    /* From the smaller model's maximum, the larger one cannot end up lower. */
    if (m == 2 && remedy.effort == FAMMM_EFFORT_ALL)
        memcpy(summit->theta, job->summits[0].theta, cov->n_theta * sizeof *summit->theta);
    else
        fammm_cov_scale(cov, summit->scale, summit->theta);
    /* A full refit keeps all the usual starts, so the atlas can only add to what it finds. */
    const bool is_full = self->survey->promise.tolerance == 0.0;
    if (is_full)
        FAMMM_TRY(fammm_exact_test(&self->exact, m, remedy, &best, err));
    if (has_atlas)
        FAMMM_TRY(
            fammm_exact_improve(&self->exact, m, fammm_atlas_starts(self->atlas, m), &best, err));
    if (!is_full && !best.is_found)
        FAMMM_TRY(fammm_exact_test(&self->exact, m, remedy, &best, err));
    summit->effect = best.effect;
    *found = best.is_found;
    return FAMMM_OK;
}

static fammm_status refit(fammm_finisher *self, const fammm_carriers *variant, fammm_finish *job,
                          fammm_error *err)
{
    FAMMM_TRY(fammm_exact_load(&self->exact, variant, job->count, err));
    if (self->atlas && job->remedies[0].effort == FAMMM_EFFORT_ALL)
        fammm_atlas_load(self->atlas, variant, job->count);
    job->done = 0;
    for (bool found = true; found && job->done < job->count; job->done += found)
        FAMMM_TRY(refit_model(self, job, &found, err));
    return FAMMM_OK;
}

static void recall(const fammm_memo_entry *entry, fammm_finish *job)
{
    job->is_refit = true;
    job->done = entry->done;
    for (size_t m = 0; m < entry->done; m++)
        job->summits[m].effect = entry->effects[m];
}

fammm_status fammm_finisher_run(fammm_finisher *finisher, const fammm_carriers *variant,
                                fammm_finish *job, fammm_error *err)
{
    FAMMM_TRY(get_ready(finisher, job->remedies[0].effort == FAMMM_EFFORT_ALL, err));
    fammm_memo_entry searched = {};
    if (finisher->ratio &&
        fammm_ratio_test(finisher->ratio, variant, job->count, searched.effects, &searched.done)) {
        recall(&searched, job);
        return FAMMM_OK;
    }
    fammm_memo_entry *kept =
        finisher->memo.size ? fammm_memo_find(&finisher->memo, variant) : nullptr;
    if (kept && kept->count == job->count) {
        recall(kept, job);
        return FAMMM_OK;
    }
    job->is_refit = job->remedies[0].effort > FAMMM_EFFORT_VALUE ||
                    job->remedies[job->count - 1].effort > FAMMM_EFFORT_VALUE;
    FAMMM_TRY(refit(finisher, variant, job, err));
    if (kept)
        *kept = (fammm_memo_entry){
            job->count, job->done, {job->summits[0].effect, job->summits[1].effect}};
    return FAMMM_OK;
}
