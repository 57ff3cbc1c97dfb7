/* One pass over the genotypes: batches are read in order, tested on any thread, and delivered in
 * order. */
#include "scan/scan.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/sizes.h"
#include "dist/tails.h"
#include "scan/moments.h"
#include "scan/pipeline.h"

#include <math.h>
#include <string.h>

static constexpr int MOST_VARIANTS = 512; /* in a batch */
static constexpr int FEWEST_VARIANTS = 32;
static constexpr int MOST_RESULTS = 16384;
static constexpr int BATCH_BYTES = 4 << 20;
/* Where variants are large, fewer than these would leave many vector lanes empty. */
static constexpr int ENOUGH_VARIANTS = 256;
static constexpr int MOST_BATCH_BYTES = 48 << 20;
static constexpr int BATCH_BYTES_A_SAMPLE = 130; /* so that hard calls fill a batch at any size */
/* A thread tests a group of variants once their carriers nearly fill its pool. */
static constexpr int POOL_CARRIERS = 1 << 18;
static constexpr int POOL_COHORTS = 8;

static const char TESTED[] = "ok";

typedef struct slot {
    fammm_batch *batch;
    size_t first; /* the number of variants before it */
    size_t done, total;
    size_t tally[FAMMM_SCAN_TALLIES];
    fammm_scan_result *results; /* trait after trait; one that is filtered out has no status */
    fammm_page page;
} slot;

typedef struct worker {
    fammm_tester **testers; /* for each trait; NULL until the thread gets work */
    fammm_carriers *variants;
    size_t *chosen;
    int32_t *people;
    double *values;
    fammm_arena arena;
} worker;

typedef struct pass {
    fammm_scan *scan;
    const fammm_sink *sink;
    size_t capacity, pool, n_read;
    slot *slots;
    worker *workers;
} pass;

static fammm_status fill(void *context, size_t index, bool *filled, fammm_error *err)
{
    pass *self = context;
    slot *job = &self->slots[index];
    fammm_genotypes *genotypes = self->scan->genotypes;
    if (!job->batch) {
        const size_t count = self->capacity * self->scan->n_traits;
        job->results = fammm_alloc(count, sizeof *job->results);
        job->page.rows = fammm_alloc(count, sizeof(fammm_scan_result *));
        if (!job->results || !job->page.rows)
            return fammm_no_memory(err, "a batch of variants");
        FAMMM_TRY(fammm_batch_new(genotypes, self->capacity, &job->batch, err));
    }
    FAMMM_TRY(fammm_genotypes_read(genotypes, job->batch, err));
    fammm_genotypes_progress(genotypes, &job->done, &job->total);
    job->first = self->n_read;
    self->n_read += job->batch->count;
    *filled = job->batch->count > 0;
    return FAMMM_OK;
}

static void release_worker(worker *own, size_t n_traits)
{
    for (size_t t = 0; own->testers && t < n_traits; t++)
        if (own->testers[t])
            own->testers[t]->free(own->testers[t]);
    fammm_arena_release(&own->arena);
    *own = (worker){};
}

static fammm_status start_worker(const pass *self, worker *own, fammm_error *err)
{
    const fammm_scan *scan = self->scan;
    own->testers = FAMMM_NEW(&own->arena, fammm_tester *, scan->n_traits);
    own->variants = FAMMM_NEW(&own->arena, fammm_carriers, self->capacity);
    own->chosen = FAMMM_NEW(&own->arena, size_t, self->capacity);
    own->people = FAMMM_NEW(&own->arena, int32_t, self->pool);
    own->values = FAMMM_NEW(&own->arena, double, self->pool);
    fammm_status status =
        own->arena.failed ? fammm_no_memory(err, "a batch of variants") : FAMMM_OK;
    for (size_t t = 0; status == FAMMM_OK && t < scan->n_traits; t++) {
        fammm_procedure *procedure = scan->traits[t]->procedure;
        status = procedure->start(procedure, self->capacity, &own->testers[t], err);
        const size_t leader = scan->traits[t]->leader;
        if (status == FAMMM_OK && leader != t)
            fammm_moments_follow(own->testers[t]->moments, own->testers[leader]->moments);
    }
    if (status != FAMMM_OK)
        release_worker(own, scan->n_traits);
    return status;
}

/* A variant whose alleles cannot be counted passes, unless a filter asks about them. */
bool fammm_scan_passes(const fammm_scan_options *options, size_t n, const fammm_carriers *variant)
{
    const double *limit = options->filter, frequency = variant->frequency;
    const double minor = frequency < 0.5 ? frequency : 1.0 - frequency, slack = 1e-12;
    return (limit[FAMMM_SCAN_MIN_FREQUENCY] == 0.0 ||
            minor + slack >= limit[FAMMM_SCAN_MIN_FREQUENCY]) &&
           (limit[FAMMM_SCAN_MAX_FREQUENCY] == 0.5 ||
            minor - slack <= limit[FAMMM_SCAN_MAX_FREQUENCY]) &&
           (limit[FAMMM_SCAN_MIN_COUNT] == 0.0 ||
            variant->minor_count >= limit[FAMMM_SCAN_MIN_COUNT]) &&
           (double)variant->n_missing <= (limit[FAMMM_SCAN_MAX_MISSING] + slack) * (double)n;
}

static void start_result(const fammm_variant *site, const fammm_carriers *variant, size_t n,
                         fammm_scan_result *result)
{
    static const fammm_scan_result BLANK = {
        .beta = NAN,
        .standard_error = NAN,
        .statistic = NAN,
        .log_p = NAN,
        .beta_interaction = NAN,
        .standard_error_interaction = NAN,
        .statistic_interaction = NAN,
        .log_p_interaction = NAN,
        .statistic_joint = NAN,
        .log_p_joint = NAN,
    };
    *result = BLANK;
    result->chromosome = site->chromosome;
    result->marker = site->marker;
    result->effect_allele = site->effect_allele;
    result->other_allele = site->other_allele;
    result->position = site->position;
    result->status = variant->untestable ? variant->untestable : TESTED;
    result->n = n;
    result->n_missing = variant->n_missing;
    result->effect_allele_frequency = variant->frequency;
    result->minor_allele_count = variant->minor_count;
}

static void add_tail(double statistic, double df, double *log_p)
{
    if (isnan(*log_p) && !isnan(statistic))
        *log_p = fammm_chisq_log_tail(statistic, df);
}

/* Variants `from` to `to` of the batch, whose carriers are in the pool. */
static fammm_status test_group(const pass *self, worker *own, slot *job, size_t trait, size_t from,
                               size_t to, fammm_error *err)
{
    const size_t n = self->scan->traits[trait]->null.cohort.n;
    fammm_scan_result *results = job->results + trait * job->batch->count;
    size_t count = 0;
    for (size_t v = from; v < to; v++) {
        start_result(&job->batch->variant[v], &own->variants[v], n, &results[v]);
        results[v].variant = job->first + v;
        results[v].trait = trait;
        if (!fammm_scan_passes(&self->scan->options, n, &own->variants[v]))
            results[v].status = nullptr;
        else if (!own->variants[v].untestable)
            own->chosen[count++] = v;
    }
    fammm_tester *tester = own->testers[trait];
    FAMMM_TRY(tester->test(tester, own->variants, count, own->chosen, results, err));
    for (size_t c = 0; c < count; c++) {
        fammm_scan_result *result = &results[own->chosen[c]];
        add_tail(result->statistic, 1.0, &result->log_p);
        add_tail(result->statistic_interaction, 1.0, &result->log_p_interaction);
        add_tail(result->statistic_joint, 2.0, &result->log_p_joint);
    }
    return FAMMM_OK;
}

static size_t listing_limit(const fammm_scan *scan, size_t leader)
{
    size_t limit = 0;
    for (size_t t = leader; t < scan->n_traits; t++) {
        const size_t own = scan->traits[t]->procedure->common_from;
        if (scan->traits[t]->leader == leader)
            limit = fammm_most(limit, own ? own : SIZE_MAX);
    }
    return limit;
}

/* Traits with the same people share the lists of carriers. */
static fammm_status test_cohort(const pass *self, worker *own, slot *job, size_t leader,
                                fammm_error *err)
{
    const fammm_scan *scan = self->scan;
    const fammm_cohort *cohort = &scan->traits[leader]->null.cohort;
    const size_t limit = listing_limit(scan, leader);
    for (size_t from = 0, to = 0; from < job->batch->count; from = to) {
        for (size_t used = 0;
             to < job->batch->count && used + cohort->n + FAMMM_CARRIERS_SLACK <= self->pool;
             to++) {
            if (leader == 0) /* only now, so that it is counted while it is in the cache */
                FAMMM_TRY(fammm_genotypes_decode(scan->genotypes, job->batch, to, err));
            own->variants[to].person = own->people + used;
            own->variants[to].value = own->values + used;
            fammm_carriers_find_below(cohort, &job->batch->variant[to], limit, &own->variants[to]);
            used += own->variants[to].person ? own->variants[to].count : 0;
        }
        for (size_t t = leader; t < scan->n_traits; t++)
            if (scan->traits[t]->leader == leader)
                FAMMM_TRY(test_group(self, own, job, t, from, to, err));
    }
    return FAMMM_OK;
}

static void lay_out_page(const pass *self, slot *job)
{
    const size_t variants = job->batch->count, traits = self->scan->n_traits;
    size_t count = 0, tested = 0;
    for (size_t v = 0; v < variants; v++)
        for (size_t t = 0; t < traits; t++) {
            const fammm_scan_result *result = &job->results[v + t * variants];
            job->page.rows[count] = result;
            count += result->status != nullptr;
            tested += result->status == TESTED;
        }
    job->page.count = count;
    job->tally[FAMMM_SCAN_TESTED] = tested;
    job->tally[FAMMM_SCAN_UNTESTABLE] = count - tested;
    job->tally[FAMMM_SCAN_FILTERED] = variants * traits - count;
}

static fammm_status work(void *context, size_t index, size_t thread, fammm_error *err)
{
    const pass *self = context;
    const fammm_scan *scan = self->scan;
    slot *job = &self->slots[index];
    worker *own = &self->workers[thread];
    if (!own->testers)
        FAMMM_TRY(start_worker(self, own, err));
    for (size_t t = 0; t < scan->n_traits; t++)
        if (scan->traits[t]->leader == t)
            FAMMM_TRY(test_cohort(self, own, job, t, err));
    lay_out_page(self, job);
    return self->sink->prepare ? self->sink->prepare(self->sink->context, &job->page, err)
                               : FAMMM_OK;
}

static fammm_status drain(void *context, size_t index, fammm_error *err)
{
    const pass *self = context;
    const slot *job = &self->slots[index];
    for (size_t i = 0; i < FAMMM_SCAN_TALLIES; i++)
        self->scan->tally[i] += job->tally[i];
    FAMMM_TRY(self->sink->take(self->sink->context, &job->page, err));
    if (fammm_genotypes_report(self->scan->genotypes, job->done, job->total))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the scan was cancelled");
    return FAMMM_OK;
}

/* A batch should take well under a second, so that progress shows and cancelling is prompt. */
static size_t batch_capacity(const fammm_scan *scan)
{
    const size_t bytes = fammm_genotypes_variant_bytes(scan->genotypes);
    const size_t samples = fammm_genotypes_sample_count(scan->genotypes);
    const size_t budget = fammm_most(MOST_BATCH_BYTES, BATCH_BYTES_A_SAMPLE * samples);
    const size_t enough = fammm_least(ENOUGH_VARIANTS, budget / bytes);
    size_t capacity =
        fammm_least(fammm_most(BATCH_BYTES / bytes, enough), MOST_RESULTS / scan->n_traits);
    capacity = fammm_least(fammm_most(capacity, FEWEST_VARIANTS), MOST_VARIANTS);
    for (size_t t = 0; t < scan->n_traits; t++)
        if (scan->traits[t]->procedure->most_variants)
            capacity = fammm_least(capacity, scan->traits[t]->procedure->most_variants);
    return capacity;
}

static size_t pool_size(const fammm_scan *scan, size_t capacity)
{
    size_t room = 0;
    for (size_t t = 0; t < scan->n_traits; t++)
        room = fammm_most(room, scan->traits[t]->null.cohort.n + FAMMM_CARRIERS_SLACK);
    return fammm_least(fammm_most(POOL_COHORTS * room, POOL_CARRIERS), capacity * room);
}

static fammm_status run_pass(pass *self, fammm_error *err)
{
    const fammm_scan *scan = self->scan;
    const size_t threads = fammm_genotypes_pace(scan->genotypes).threads;
    const double batches = (double)fammm_pipeline_slots(threads) * (double)self->capacity *
                           (double)fammm_genotypes_variant_bytes(scan->genotypes);
    const double pools = (double)threads * (double)self->pool * (sizeof(int32_t) + sizeof(double));
    FAMMM_TRY(
        fammm_memory_require(batches + pools, threads, err, "a scan on %zu threads", threads));
    FAMMM_TRY(fammm_genotypes_rewind(scan->genotypes, err));
    const fammm_pipeline pipeline = {threads, self, fill, work, drain};
    return fammm_pipeline_run(&pipeline, err);
}

fammm_status fammm_scan_pour(fammm_scan *scan, const fammm_sink *sink, fammm_error *err)
{
    const size_t threads = fammm_genotypes_pace(scan->genotypes).threads,
                 n_slots = fammm_pipeline_slots(threads);
    pass self = {.scan = scan,
                 .sink = sink,
                 .capacity = batch_capacity(scan),
                 .slots = fammm_alloc(n_slots, sizeof *self.slots),
                 .workers = fammm_alloc(threads, sizeof *self.workers)};
    self.pool = pool_size(scan, self.capacity);
    memset(scan->tally, 0, sizeof scan->tally);
    const fammm_status status =
        self.slots && self.workers ? run_pass(&self, err) : fammm_no_memory(err, "the scan");
    for (size_t w = 0; self.workers && w < threads; w++) {
        for (size_t t = 0; self.workers[w].testers && t < scan->n_traits; t++)
            for (size_t i = 0; i < FAMMM_SCAN_TALLIES; i++)
                scan->tally[i] += self.workers[w].testers[t]->tally[i];
        release_worker(&self.workers[w], scan->n_traits);
    }
    for (size_t s = 0; self.slots && s < n_slots; s++) {
        fammm_batch_free(self.slots[s].batch);
        fammm_free(self.slots[s].results);
        fammm_free(self.slots[s].page.rows);
        fammm_free(self.slots[s].page.text);
    }
    fammm_free(self.slots);
    fammm_free(self.workers);
    return status;
}
