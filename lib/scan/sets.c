/* Defining sets. */
#include "scan/sets.h"

#include "core/error.h"
#include "core/ids.h"
#include "core/region.h"

#include <inttypes.h>
#include <math.h>

static constexpr int MOST_OVERLAP = 100; /* windows that hold one position */

fammm_status fammm_sets_new(fammm_sets **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    fammm_sets *sets = fammm_alloc(1, sizeof *sets);
    if (!sets)
        return fammm_no_memory(err, "the sets");
    fammm_status status = fammm_ids_start(false, &sets->names, err);
    if (status == FAMMM_OK)
        status = fammm_ids_start(false, &sets->markers, err);
    if (status == FAMMM_OK)
        status = fammm_ids_start(false, &sets->chromosomes, err);
    if (status == FAMMM_OK)
        *out = sets;
    else
        fammm_sets_free(sets);
    return status;
}

void fammm_sets_free(fammm_sets *sets)
{
    if (!sets)
        return;
    fammm_ids_free(sets->names);
    fammm_ids_free(sets->markers);
    fammm_ids_free(sets->chromosomes);
    fammm_free(sets->latest);
    fammm_free(sets->listings);
    fammm_free(sets->intervals);
    fammm_free(sets);
}

fammm_status fammm_sets_add_marker(fammm_sets *sets, const char *set, const char *marker,
                                   double weight, fammm_error *err)
{
    FAMMM_REQUIRE(sets, set, marker);
    if (!*set || !*marker || isinf(weight))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "a set's member needs both names and a finite weight");
    const size_t known = fammm_ids_count(sets->markers);
    if (!fammm_reserve(&sets->latest, &sets->latest_capacity, known + 1, sizeof *sets->latest) ||
        !fammm_reserve(&sets->listings, &sets->listing_capacity, sets->n_listings + 1,
                       sizeof *sets->listings))
        return fammm_no_memory(err, "the sets");
    sets->latest[known] = 0;
    const size_t known_sets = fammm_ids_count(sets->names);
    fammm_listing listing = {.weight = weight};
    FAMMM_TRY(fammm_ids_intern(sets->markers, nullptr, marker, &listing.marker, err));
    FAMMM_TRY(fammm_ids_intern(sets->names, nullptr, set, &listing.set, err));
    listing.earlier = sets->latest[listing.marker];
    for (size_t at = (size_t)listing.set < known_sets ? listing.earlier : 0; at;
         at = sets->listings[at - 1].earlier) {
        const fammm_listing *other = &sets->listings[at - 1];
        if (other->set != listing.set)
            continue;
        if (other->weight == weight || (isnan(other->weight) && isnan(weight)))
            return FAMMM_OK;
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "set '%s' has marker '%s' twice, with different weights", set, marker);
    }
    sets->listings[sets->n_listings++] = listing;
    sets->latest[listing.marker] = sets->n_listings;
    return FAMMM_OK;
}

fammm_status fammm_sets_add_region(fammm_sets *sets, const char *set, const char *chromosome,
                                   int64_t from, int64_t to, fammm_error *err)
{
    FAMMM_REQUIRE(sets, set, chromosome);
    if (!*set || !*chromosome)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a region needs a name and a chromosome");
    if (from < 0 || to < from - 1)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "a region of set '%s' starts below 0, or ends before it starts", set);
    if (!fammm_reserve(&sets->intervals, &sets->interval_capacity, sets->n_intervals + 1,
                       sizeof *sets->intervals))
        return fammm_no_memory(err, "the sets");
    fammm_interval interval = {.from = from, .to = to};
    FAMMM_TRY(fammm_ids_intern(sets->chromosomes, nullptr, fammm_chromosome_name(chromosome),
                               &interval.chromosome, err));
    FAMMM_TRY(fammm_ids_intern(sets->names, nullptr, set, &interval.set, err));
    sets->intervals[sets->n_intervals++] = interval;
    return FAMMM_OK;
}

fammm_status fammm_sets_set_windows(fammm_sets *sets, int64_t size, int64_t step, fammm_error *err)
{
    FAMMM_REQUIRE(sets);
    if (size < 1 || size > INT32_MAX || step > size ||
        step < (size + MOST_OVERLAP - 1) / MOST_OVERLAP)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "windows of %" PRId64 " with a step of %" PRId64
                          ": the size must be from 1 to "
                          "2^31 - 1, and the step from a hundredth of it to all of it",
                          size, step);
    sets->window = size;
    sets->step = step;
    return FAMMM_OK;
}
