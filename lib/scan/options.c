#include "scan/scan.h"

#include "core/error.h"

#include <math.h>

fammm_scan_options fammm_scan_defaults(void)
{
    return (fammm_scan_options){
        .tolerance = 1e-3,
        .saddlepoint = true,
        .filter = {[FAMMM_SCAN_MAX_MISSING] = 1.0, [FAMMM_SCAN_MAX_FREQUENCY] = 0.5}};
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
    fammm_notes_release(&options->conditions);
    fammm_free(options);
}

void fammm_scan_options_set_test(fammm_scan_options *options, fammm_scan_test test)
{
    if (options)
        options->test = test;
}

fammm_status fammm_scan_options_set_number(fammm_scan_options *options, fammm_scan_number which,
                                           double value, fammm_error *err)
{
    FAMMM_REQUIRE(options);
    static const struct {
        double most;
        const char *rule;
    } RANGES[] = {[FAMMM_SCAN_MIN_FREQUENCY] = {0.5, "a minor allele frequency is from 0 to 0.5"},
                  [FAMMM_SCAN_MIN_COUNT] = {INFINITY, "a minor allele count is 0 or more"},
                  [FAMMM_SCAN_MAX_MISSING] = {1.0, "a share of missing calls is from 0 to 1"},
                  [FAMMM_SCAN_MAX_FREQUENCY] = {0.5, "a minor allele frequency is from 0 to 0.5"},
                  [FAMMM_SCAN_TOLERANCE] = {1.0, "the scan's tolerance must be from 0 to 1"}};
    if ((size_t)which >= sizeof RANGES / sizeof *RANGES)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a scan has no number %d", which);
    if (!(value >= 0.0 && value <= RANGES[which].most))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%s", RANGES[which].rule);
    *(which == FAMMM_SCAN_TOLERANCE ? &options->tolerance : &options->filter[which]) = value;
    return FAMMM_OK;
}

fammm_status fammm_scan_options_set_flag(fammm_scan_options *options, fammm_scan_flag which,
                                         bool on, fammm_error *err)
{
    FAMMM_REQUIRE(options);
    if ((unsigned)which > FAMMM_SCAN_SADDLEPOINT)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a scan has no flag %d", which);
    *(which == FAMMM_SCAN_ML ? &options->ml : &options->saddlepoint) = on;
    return FAMMM_OK;
}

static fammm_status set_interaction(fammm_scan_options *options, const char *name, fammm_error *err)
{
    char *copy = name ? fammm_strdup(name) : nullptr;
    if (name && !copy)
        return fammm_no_memory(err, "the scan's options");
    fammm_free(options->interaction);
    options->interaction = copy;
    return FAMMM_OK;
}

fammm_status fammm_scan_options_set_text(fammm_scan_options *options, fammm_scan_text which,
                                         const char *text, fammm_error *err)
{
    FAMMM_REQUIRE(options);
    if (which == FAMMM_SCAN_INTERACTION)
        return set_interaction(options, text, err);
    if (which != FAMMM_SCAN_CONDITION)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a scan has no text %d", which);
    if (text)
        return fammm_notes_add(&options->conditions, err, "%s", text);
    fammm_notes_release(&options->conditions);
    return FAMMM_OK;
}
