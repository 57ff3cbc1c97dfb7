#include "scan/scan.h"

#include "core/error.h"
#include "core/parallel.h"

#include <math.h>

fammm_scan_options fammm_scan_defaults(void)
{
    return (fammm_scan_options){
        .tolerance = 1e-3,
        .saddlepoint = true,
        .filter = {[FAMMM_SCAN_MAX_MISSING] = 1.0, [FAMMM_SCAN_MAX_FREQUENCY] = 0.5},
        .threads = 1};
}

fammm_status fammm_scan_options_new(fammm_scan_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    *out = fammm_alloc(1, sizeof **out);
    if (!*out)
        return fammm_no_memory(err, "the scan's options");
    **out = fammm_scan_defaults();
    return FAMMM_OK;
}

void fammm_scan_options_free(fammm_scan_options *options)
{
    if (!options)
        return;
    fammm_free(options->interaction);
    fammm_strings_free(options->n_conditions, options->conditions);
    fammm_free(options);
}

void fammm_scan_options_set_test(fammm_scan_options *options, fammm_scan_test test)
{
    if (options)
        options->test = test;
}

void fammm_scan_options_set_ml(fammm_scan_options *options, bool use)
{
    if (options)
        options->ml = use;
}

void fammm_scan_options_set_tolerance(fammm_scan_options *options, double tolerance)
{
    if (options)
        options->tolerance = tolerance;
}

void fammm_scan_options_set_saddlepoint(fammm_scan_options *options, bool use)
{
    if (options)
        options->saddlepoint = use;
}

fammm_status fammm_scan_options_set_filter(fammm_scan_options *options, fammm_scan_filter filter,
                                           double limit, fammm_error *err)
{
    FAMMM_REQUIRE(options);
    static const struct {
        double most;
        const char *rule;
    } RANGES[] = {[FAMMM_SCAN_MIN_FREQUENCY] = {0.5, "a minor allele frequency is from 0 to 0.5"},
                  [FAMMM_SCAN_MIN_COUNT] = {INFINITY, "a minor allele count is 0 or more"},
                  [FAMMM_SCAN_MAX_MISSING] = {1.0, "a share of missing calls is from 0 to 1"},
                  [FAMMM_SCAN_MAX_FREQUENCY] = {0.5, "a minor allele frequency is from 0 to 0.5"}};
    if ((size_t)filter >= sizeof RANGES / sizeof *RANGES)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a scan has no filter %d", filter);
    if (!(limit >= 0.0 && limit <= RANGES[filter].most))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%s", RANGES[filter].rule);
    options->filter[filter] = limit;
    return FAMMM_OK;
}

fammm_status fammm_scan_options_set_interaction(fammm_scan_options *options, const char *name,
                                                fammm_error *err)
{
    FAMMM_REQUIRE(options);
    char *copy = name ? fammm_strdup(name) : NULL;
    if (name && !copy)
        return fammm_no_memory(err, "the scan's options");
    fammm_free(options->interaction);
    options->interaction = copy;
    return FAMMM_OK;
}

fammm_status fammm_scan_options_add_condition(fammm_scan_options *options, const char *marker,
                                              fammm_error *err)
{
    FAMMM_REQUIRE(options, marker);
    char *copy = fammm_strdup(marker);
    if (!copy || !fammm_reserve(&options->conditions, &options->condition_capacity,
                                options->n_conditions + 1, sizeof copy)) {
        fammm_free(copy);
        return fammm_no_memory(err, "the scan's options");
    }
    options->conditions[options->n_conditions++] = copy;
    return FAMMM_OK;
}

void fammm_scan_options_set_threads(fammm_scan_options *options, size_t count)
{
    if (options)
        options->threads = fammm_threads_allowed(count);
}

void fammm_scan_options_set_progress(fammm_scan_options *options, fammm_progress_fn *fn, void *user)
{
    if (!options)
        return;
    options->progress = fn;
    options->user = user;
}
