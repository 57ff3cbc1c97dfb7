/* Setting a scan up, and handing its results to a host. */
#include "scan/scan.h"

#include "core/error.h"
#include "scan/eigenbasis.h"
#include "scan/sets.h"

#include <math.h>

static fammm_status refuse_sets(const fammm_scan *scan, fammm_error *err)
{
    if (!scan->selection)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                      "a scan of sets has one trait, and no results for single variants");
}

static fammm_status start_trait(fammm_scan *scan, const fammm_fit *fit, fammm_trait *trait,
                                fammm_error *err)
{
    const fammm_scan_options *options = &scan->options;
    const bool is_gaussian = fit->design->family == FAMMM_GAUSSIAN;
    fammm_scan_test test = options->test;
    if (test == FAMMM_SCAN_DEFAULT)
        test = is_gaussian ? FAMMM_SCAN_LRT : FAMMM_SCAN_SCORE;
    const fammm_pace pace = fammm_genotypes_pace(scan->genotypes);
    const fammm_null_changes changes = {.needs_ml = test == FAMMM_SCAN_LRT || options->ml,
                                        .interaction = options->interaction,
                                        .n_conditions = scan->n_conditions,
                                        .conditions = scan->conditions,
                                        .progress = pace.progress,
                                        .user = pace.user};
    FAMMM_TRY(fammm_null_start(fit, scan->genotypes, &changes, &trait->null, err));
    trait->null.bases = &scan->bases;
    while (trait->leader < scan->n_traits &&
           !fammm_cohort_equals(&scan->traits[trait->leader]->null.cohort, &trait->null.cohort))
        trait->leader++;
    if (test == FAMMM_SCAN_SCORE)
        return fammm_score_test_new(&trait->null, options->saddlepoint, options->tolerance,
                                    &trait->procedure, err);
    if (!is_gaussian)
        return fammm_glmm_refit_test_new(&trait->null, test, options->tolerance, &trait->procedure,
                                         err);
    return fammm_refit_test_new(&trait->null, test, options->tolerance, &trait->procedure, err);
}

static void free_trait(fammm_trait *trait)
{
    if (trait->procedure)
        trait->procedure->free(trait->procedure);
    fammm_null_release(&trait->null);
    fammm_free(trait);
}

fammm_status fammm_scan_add_trait(fammm_scan *scan, const fammm_fit *fit, fammm_error *err)
{
    FAMMM_REQUIRE(scan, fit);
    FAMMM_TRY(refuse_sets(scan, err));
    if (!fammm_reserve(&scan->traits, &scan->trait_capacity, scan->n_traits + 1,
                       sizeof(fammm_trait *)))
        return fammm_no_memory(err, "the scan");
    fammm_trait *trait = fammm_alloc(1, sizeof *trait);
    if (!trait)
        return fammm_no_memory(err, "the scan");
    const fammm_status status = start_trait(scan, fit, trait, err);
    if (status == FAMMM_OK)
        scan->traits[scan->n_traits++] = trait;
    else
        free_trait(trait);
    return status;
}

static fammm_status start_scan(fammm_scan *scan, const fammm_fit *fit,
                               const fammm_scan_options *options, fammm_error *err)
{
    scan->options = *options;
    scan->options.conditions = (fammm_notes){};
    scan->options.interaction = nullptr;
    FAMMM_TRY(fammm_scan_options_set_text(&scan->options, FAMMM_SCAN_INTERACTION,
                                          options->interaction, err));
    if ((unsigned)options->test > FAMMM_SCAN_SCORE)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the scan's test is unknown");
    if (options->conditions.count)
        FAMMM_TRY(fammm_scan_find_conditions(scan, options, err));
    return fammm_scan_add_trait(scan, fit, err);
}

fammm_status fammm_scan_new(const fammm_fit *fit, fammm_genotypes *genotypes,
                            const fammm_scan_options *options, fammm_scan **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(fit, genotypes);
    fammm_scan *scan = fammm_alloc(1, sizeof *scan);
    if (!scan)
        return fammm_no_memory(err, "the scan");
    scan->genotypes = genotypes;
    const fammm_scan_options defaults = fammm_scan_defaults();
    const fammm_status status = start_scan(scan, fit, options ? options : &defaults, err);
    if (status == FAMMM_OK)
        *out = scan;
    else
        fammm_scan_free(scan);
    return status;
}

void fammm_scan_free(fammm_scan *scan)
{
    if (!scan)
        return;
    for (size_t t = 0; t < scan->n_traits; t++)
        free_trait(scan->traits[t]);
    fammm_free(scan->traits);
    if (scan->selection)
        fammm_selection_release(scan->selection);
    fammm_eigenbases_free(scan->bases);
    fammm_free(scan->options.interaction);
    fammm_arena_release(&scan->arena);
    fammm_free(scan);
}

fammm_scan_info fammm_scan_inspect(const fammm_scan *scan, size_t trait)
{
    if (!scan || trait >= scan->n_traits)
        return (fammm_scan_info){};
    const fammm_null *null = &scan->traits[trait]->null;
    return (fammm_scan_info){.null = null->fit,
                             .n_notes = null->notes.count,
                             .notes = (const char *const *)null->notes.text,
                             .tested = scan->tally[FAMMM_SCAN_TESTED],
                             .untestable = scan->tally[FAMMM_SCAN_UNTESTABLE],
                             .filtered = scan->tally[FAMMM_SCAN_FILTERED],
                             .second_order = scan->tally[FAMMM_SCAN_SECOND_ORDER],
                             .factored = scan->tally[FAMMM_SCAN_FACTORED],
                             .refitted = scan->tally[FAMMM_SCAN_REFITTED],
                             .shifted = scan->tally[FAMMM_SCAN_SHIFTED]};
}

typedef struct receiver {
    fammm_scan_fn *fn;
    void *user;
} receiver;

static fammm_status hand_over(void *context, const fammm_page *page, fammm_error *err)
{
    const receiver *host = context;
    for (size_t i = 0; i < page->count; i++)
        if (host->fn(page->rows[i], host->user))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "the scan was cancelled");
    return FAMMM_OK;
}

fammm_status fammm_scan_run(fammm_scan *scan, fammm_scan_fn *fn, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(scan, fn);
    FAMMM_TRY(refuse_sets(scan, err));
    receiver host = {fn, user};
    return fammm_scan_pour(scan, &(fammm_sink){.take = hand_over, .context = &host}, err);
}

typedef struct arrays {
    size_t n_variants;
    double *column[3];
} arrays;

static fammm_status store(void *context, const fammm_page *page, fammm_error *err)
{
    const arrays *host = context;
    for (size_t i = 0; i < page->count; i++) {
        const fammm_scan_result *next = page->rows[i];
        if (next->variant >= host->n_variants)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                              "the arrays have room for %zu variants, but there are more",
                              host->n_variants);
        const double values[] = {next->beta, next->standard_error, next->log_p};
        for (size_t c = 0; c < 3; c++)
            if (host->column[c])
                host->column[c][next->variant + next->trait * host->n_variants] = values[c];
    }
    return FAMMM_OK;
}

fammm_status fammm_scan_collect(fammm_scan *scan, size_t n_variants, double *beta,
                                double *standard_error, double *log_p, fammm_error *err)
{
    FAMMM_REQUIRE(scan);
    FAMMM_TRY(refuse_sets(scan, err));
    arrays host = {n_variants, {beta, standard_error, log_p}};
    for (size_t c = 0; c < 3; c++)
        for (size_t i = 0; host.column[c] && i < n_variants * scan->n_traits; i++)
            host.column[c][i] = NAN;
    return fammm_scan_pour(scan, &(fammm_sink){.take = store, .context = &host}, err);
}
