/* The second pass: variants are read in order and held as lists of carriers, and each set goes to
 * a thread once its last variant is in. */
#include "scan/sets_scan.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/walk.h"
#include "scan/pipeline.h"
#include "scan/sets_test.h"

#include <math.h>
#include <string.h>

/* A set with more members than this, usable or not, is not even read. */
static constexpr int MOST_MEMBERS = 20 * FAMMM_LARGEST_SET;

/* One block, with the lists behind it. An unusable variant has none. */
typedef struct held {
    fammm_carriers carriers;
    double default_weight;
} held;

typedef struct pass {
    const fammm_selection *selection;
    const fammm_scan *scan;
    const fammm_cohort *cohort;
    fammm_set_result *results;

    fammm_batch *batch;
    size_t batch_start; /* the ordinal of its first variant */
    size_t n_loaded, n_started, n_finished;
    held **held;     /* for each selected variant */
    uint32_t *users; /* its sets that have not finished */
    fammm_carriers found;
    size_t *set_in_slot;
    fammm_person_information *people;
    fammm_set_tester *testers;
    fammm_arena arena;
} pass;

static size_t member_count(const pass *self, size_t set)
{
    return self->selection->first_member[set + 1] - self->selection->first_member[set];
}

static const fammm_set_member *members_of(const pass *self, size_t set)
{
    return self->selection->members + self->selection->first_member[set];
}

static fammm_status report(const pass *self, fammm_error *err)
{
    if (fammm_genotypes_report(self->scan->genotypes, self->n_finished, self->selection->n_ordered))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the set tests were cancelled");
    return FAMMM_OK;
}

/* The Beta(1, 25) density at the minor allele's frequency; its sign turns the dosage to that
 * allele's. */
static double default_weight(double frequency)
{
    return frequency <= 0.5 ? 25.0 * pow(1.0 - frequency, 24.0) : -25.0 * pow(frequency, 24.0);
}

static fammm_status hold(pass *self, size_t place, fammm_error *err)
{
    fammm_carriers *found = &self->found;
    FAMMM_TRY(fammm_genotypes_decode(self->scan->genotypes, self->batch, place, err));
    fammm_carriers_find(self->cohort, &self->batch->variant[place], found);
    if (!found->untestable && !fammm_scan_passes(&self->scan->options, self->cohort->n, found))
        found->untestable = "filtered";
    const size_t count = found->untestable ? 0 : found->count;
    held *copy = fammm_alloc(1, sizeof *copy + count * (sizeof(double) + sizeof(int32_t)));
    if (!copy)
        return fammm_no_memory(err, "the variants of unfinished sets");
    *copy = (held){*found, default_weight(found->frequency)};
    copy->carriers.value = memcpy(copy + 1, found->value, count * sizeof(double));
    copy->carriers.person =
        memcpy(copy->carriers.value + count, found->person, count * sizeof(int32_t));
    self->held[self->n_loaded] = copy;
    return FAMMM_OK;
}

static fammm_status load_next(pass *self, fammm_error *err)
{
    const size_t ordinal = self->selection->ordinal[self->n_loaded];
    while (ordinal >= self->batch_start + self->batch->count) {
        self->batch_start += self->batch->count;
        FAMMM_TRY(fammm_genotypes_read(self->scan->genotypes, self->batch, err));
        if (self->batch->count == 0)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "%s has fewer variants than when the sets were matched to it",
                              fammm_genotypes_name(self->scan->genotypes));
        FAMMM_TRY(report(self, err));
    }
    if (self->users[self->n_loaded] > 0)
        FAMMM_TRY(hold(self, ordinal - self->batch_start, err));
    self->n_loaded++;
    return FAMMM_OK;
}

static fammm_status fill(void *context, size_t slot, bool *filled, fammm_error *err)
{
    pass *self = context;
    *filled = self->n_started < self->selection->n_ordered;
    if (!*filled)
        return FAMMM_OK;
    const size_t set = self->set_in_slot[slot] = (size_t)self->selection->order[self->n_started++];
    while (self->n_loaded <= members_of(self, set)[member_count(self, set) - 1].variant)
        FAMMM_TRY(load_next(self, err));
    return FAMMM_OK;
}

/* List the usable members. Without any, the status is the reason they share, if they share one. */
static size_t list_usable(const pass *self, size_t set, const fammm_carriers **variants,
                          double *weights)
{
    const char *reason = nullptr;
    size_t m = 0;
    for (size_t k = 0; k < member_count(self, set); k++) {
        const fammm_set_member member = members_of(self, set)[k];
        const held *variant = self->held[member.variant];
        const char *fault = member.weight == 0.0 ? "zero_weight" : variant->carriers.untestable;
        if (fault) {
            reason = !reason || strcmp(reason, fault) == 0 ? fault : "no_usable_variant";
            continue;
        }
        variants[m] = &variant->carriers;
        weights[m++] = isnan(member.weight) ? variant->default_weight : member.weight;
    }
    self->results[set].status = m ? "too_many_variants" : reason;
    return m;
}

static fammm_status work(void *context, size_t slot, size_t worker, fammm_error *err)
{
    const pass *self = context;
    const size_t set = self->set_in_slot[slot], count = member_count(self, set);
    fammm_set_result *result = &self->results[set];
    fammm_set_tester *tester = &self->testers[worker];
    if (count > MOST_MEMBERS) {
        result->status = "too_many_variants";
        return FAMMM_OK;
    }
    double *weights = fammm_alloc(count, sizeof *weights + sizeof(const fammm_carriers *));
    if (!weights)
        return fammm_no_memory(err, "a set's variants");
    const fammm_carriers **variants = (const fammm_carriers **)(weights + count);
    const size_t m = list_usable(self, set, variants, weights);
    const bool is_testable = m > 0 && m <= FAMMM_LARGEST_SET;
    const fammm_status status =
        is_testable ? fammm_set_test(tester, m, variants, weights, result, err) : FAMMM_OK;
    result->n_unusable = count - (is_testable ? result->n_variants : m);
    fammm_free(weights);
    return status;
}

static fammm_status drain(void *context, size_t slot, fammm_error *err)
{
    pass *self = context;
    const size_t set = self->set_in_slot[slot], count = member_count(self, set);
    for (size_t k = 0; count <= MOST_MEMBERS && k < count; k++) {
        const size_t variant = members_of(self, set)[k].variant;
        if (--self->users[variant] == 0) {
            fammm_free(self->held[variant]);
            self->held[variant] = nullptr;
        }
    }
    self->n_finished++;
    return report(self, err);
}

static fammm_status run(pass *self, size_t threads, fammm_error *err)
{
    const size_t n = self->cohort->n + FAMMM_CARRIERS_SLACK;
    self->held = FAMMM_NEW(&self->arena, held *, self->selection->n_variants);
    self->users = FAMMM_NEW(&self->arena, uint32_t, self->selection->n_variants);
    self->found = fammm_carriers_room(self->cohort, &self->arena);
    self->set_in_slot = FAMMM_NEW(&self->arena, size_t, fammm_pipeline_slots(threads));
    self->testers = FAMMM_NEW(&self->arena, fammm_set_tester, threads);
    const fammm_score_test *shared = (const fammm_score_test *)self->scan->traits[0]->procedure;
    if (shared->has_saddlepoint)
        self->people = fammm_person_information_new(shared->null);
    if (self->arena.failed || (shared->has_saddlepoint && !self->people))
        return fammm_no_memory(err, "the set tests");
    FAMMM_TRY(fammm_memory_require((double)(threads * n) * (2 * FAMMM_PANEL + 8) * sizeof(double),
                                   threads, err, "testing sets on %zu threads", threads));
    for (size_t w = 0; w < threads; w++)
        FAMMM_TRY(fammm_set_tester_start(shared, self->people, &self->testers[w], err));
    for (size_t set = self->selection->begin; set < self->selection->end; set++)
        for (size_t k = 0; member_count(self, set) <= MOST_MEMBERS && k < member_count(self, set);
             k++)
            self->users[members_of(self, set)[k].variant]++;
    FAMMM_TRY(fammm_walk_start(self->scan->genotypes, &self->batch, err));
    return fammm_pipeline_run(&(fammm_pipeline){threads, self, fill, work, drain}, err);
}

fammm_status fammm_set_scan_pass(const fammm_scan *scan, fammm_set_result *results,
                                 fammm_error *err)
{
    const size_t wanted = fammm_genotypes_pace(scan->genotypes).threads;
    const size_t jobs = scan->selection->n_ordered;
    const size_t threads = wanted < jobs ? wanted : jobs;
    pass self = {.selection = scan->selection,
                 .scan = scan,
                 .cohort = &scan->traits[0]->null.cohort,
                 .results = results};
    const fammm_shard shard = fammm_genotypes_swap_shard(scan->genotypes, FAMMM_UNSHARDED);
    const fammm_status status = jobs ? run(&self, threads, err) : FAMMM_OK;
    (void)fammm_genotypes_swap_shard(scan->genotypes, shard);
    for (size_t v = 0; v < self.n_loaded; v++)
        fammm_free(self.held[v]);
    for (size_t w = 0; self.testers && w < threads; w++)
        fammm_set_tester_release(&self.testers[w]);
    fammm_free(self.people);
    fammm_batch_free(self.batch);
    fammm_arena_release(&self.arena);
    return status;
}
