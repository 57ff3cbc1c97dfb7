/* Setting a scan of sets up, and handing its results to a host. */
#include "scan/sets_scan.h"

#include "core/error.h"

#include <math.h>

static constexpr int NAMED_MARKERS = 10; /* in the note; each set's result has them all */

static fammm_status note_lost(const fammm_scan *scan, fammm_notes *notes, fammm_error *err)
{
    const fammm_selection *selection = scan->selection;
    const size_t lost = selection->first_lost[selection->n_sets];
    if (lost == 0)
        return FAMMM_OK;
    fammm_error list = {""};
    for (size_t i = 0; i < lost && i < NAMED_MARKERS; i++)
        fammm_error_append(&list, "%s%s", i ? ", " : "", selection->lost[i]);
    return fammm_notes_add(notes, err, "%zu of the sets' %zu markers %s not found in %s: %s%s",
                           lost, selection->sets->n_listings, lost == 1 ? "was" : "were",
                           fammm_genotypes_name(scan->genotypes), list.message,
                           lost > NAMED_MARKERS ? ", ...; the results name them all" : "");
}

static fammm_status select_sets(fammm_scan *scan, const fammm_sets *sets, fammm_error *err)
{
    fammm_notes *notes = &scan->traits[0]->null.notes;
    scan->selection = FAMMM_NEW(&scan->arena, fammm_selection, 1);
    if (!scan->selection)
        return fammm_no_memory(err, "the set tests");
    FAMMM_TRY(fammm_selection_start(sets, scan->genotypes, scan->selection, err));
    if (scan->selection->n_variants == 0)
        FAMMM_TRY(fammm_notes_add(notes, err, "no variant of %s is in any set",
                                  fammm_genotypes_name(scan->genotypes)));
    return note_lost(scan, notes, err);
}

fammm_status fammm_scan_from_sets(const fammm_fit *fit, fammm_genotypes *genotypes,
                                  const fammm_sets *sets, const fammm_scan_options *options,
                                  fammm_scan **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(fit, genotypes, sets);
    fammm_scan_options chosen = options ? *options : fammm_scan_defaults();
    if (chosen.interaction)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "sets have no test of an interaction");
    chosen.test = FAMMM_SCAN_SCORE;
    fammm_scan *scan;
    FAMMM_TRY(fammm_scan_new(fit, genotypes, &chosen, &scan, err));
    const fammm_status status = select_sets(scan, sets, err);
    if (status == FAMMM_OK)
        *out = scan;
    else
        fammm_scan_free(scan);
    return status;
}

static fammm_set_result blank_result(const fammm_selection *selection, size_t set)
{
    const size_t lost = selection->first_lost[set + 1] - selection->first_lost[set];
    return (fammm_set_result){.set = fammm_selection_name(selection, set),
                              .status = lost ? "markers_not_found" : "no_variants",
                              .n_not_found = lost,
                              .not_found = selection->lost + selection->first_lost[set],
                              .log_p_burden = NAN,
                              .log_p_skat = NAN,
                              .log_p_skato = NAN,
                              .log_p_acat = NAN,
                              .beta = NAN,
                              .standard_error = NAN};
}

fammm_status fammm_scan_run_sets(fammm_scan *scan, fammm_set_fn *fn, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(scan, fn);
    if (!scan->selection)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "this scan was not made from sets");
    const size_t count = scan->selection->n_sets;
    fammm_set_result *results = fammm_alloc(count, sizeof *results);
    if (!results)
        return fammm_no_memory(err, "the sets' results");
    for (size_t s = 0; s < count; s++)
        results[s] = blank_result(scan->selection, s);
    fammm_status status = fammm_set_scan_pass(scan, results, err);
    for (size_t s = scan->selection->begin; status == FAMMM_OK && s < scan->selection->end; s++)
        if (fn(&results[s], user))
            status = fammm_fail(err, FAMMM_ERR_CANCELLED, "the set tests were cancelled");
    fammm_free(results);
    return status;
}
