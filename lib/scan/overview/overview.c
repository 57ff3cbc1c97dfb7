/* Taking results into an overview. */
#include "scan/overview/overview.h"

#include "core/alloc.h"
#include "core/error.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int MAX_CHROMOSOMES = 250000;
static constexpr int LOCUS = 1000000; /* bases on each side of a lead variant */
static constexpr double MAX_HEIGHT = 1e15;

void fammm_overview_free(fammm_overview *overview)
{
    if (!overview)
        return;
    fammm_free(overview->marker);
    fammm_arena_release(&overview->map_memory);
    for (size_t band = 0; band < FAMMM_BANDS; band++)
        fammm_free(overview->ranks[band].bins);
    for (size_t i = 0; i < overview->n_leads; i++)
        fammm_free(overview->leads[i].marker);
    fammm_free(overview->trait_seen);
    fammm_ids_free(overview->names);
    fammm_free(overview->extents);
    fammm_free(overview->grid.slots);
    fammm_free(overview);
}

static fammm_status start(fammm_overview *self, const char *region, const char *marker,
                          fammm_error *err)
{
    if (region) /* 23 stays apart from X, as it must for cattle */
        FAMMM_TRY(fammm_region_parse(region, fammm_chromosome_trim, &self->region, err));
    self->marker = marker ? fammm_strdup(marker) : nullptr;
    if (marker && !self->marker)
        return fammm_no_memory(err, "an overview");
    return fammm_ids_start(false, &self->names, err);
}

fammm_status fammm_overview_new(const char *region, const char *marker, fammm_overview **out,
                                fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    fammm_overview *self = fammm_alloc(1, sizeof *self);
    const fammm_status status =
        self ? start(self, region, marker, err) : fammm_no_memory(err, "an overview");
    if (status == FAMMM_OK)
        *out = self;
    else
        fammm_overview_free(self);
    return status;
}

static bool is_chosen(const fammm_overview *self, const fammm_site *site, bool placed)
{
    const char *marker = self->marker;
    if (marker && !(site && site->marker && strcmp(site->marker, marker) == 0))
        return false;
    const fammm_region *region = &self->region;
    return !*region->chromosome ||
           (placed && site->position >= region->from && site->position <= region->to &&
            strcmp(fammm_chromosome_trim(site->chromosome), region->chromosome) == 0);
}

static fammm_band band_of(double frequency)
{
    const double minor = fmin(frequency, 1.0 - frequency) + 1e-12; /* 1 - 0.8 is below 0.2 */
    return (fammm_band)(FAMMM_BAND_VERY_RARE + (minor >= 0.001) + (minor >= 0.01) +
                        (minor >= 0.05) + (minor >= 0.2));
}

/* Make the site's chromosome the current one, and stretch it to the site. */
static fammm_status visit_chromosome(fammm_overview *self, const fammm_site *site, fammm_error *err)
{
    const char *name = fammm_chromosome_trim(site->chromosome);
    const size_t known = fammm_ids_count(self->names);
    if (!known || strcmp(name, fammm_ids_id(self->names, (size_t)self->current)) != 0) {
        if (known == MAX_CHROMOSOMES && fammm_ids_find(self->names, nullptr, name) < 0)
            return fammm_fail(err, FAMMM_ERR_LIMIT, "more than the limit of %d chromosomes",
                              MAX_CHROMOSOMES);
        if (!fammm_reserve(&self->extents, &self->extents_capacity, known + 1,
                           sizeof *self->extents))
            return fammm_no_memory(err, "an overview");
        self->extents[known] = (fammm_extent){site->position, site->position};
        FAMMM_TRY(fammm_ids_intern(self->names, nullptr, name, &self->current, err));
    }
    fammm_extent *extent = &self->extents[self->current];
    const int64_t before = extent->last - extent->first;
    extent->first = site->position < extent->first ? site->position : extent->first;
    extent->last = site->position > extent->last ? site->position : extent->last;
    self->length += (double)(extent->last - extent->first - before);
    return FAMMM_OK;
}

static bool same_locus(const fammm_lead *a, const fammm_lead *b)
{
    return a->chromosome == b->chromosome && llabs(a->position - b->position) <= LOCUS;
}

/* A lead replaces the weaker ones of its locus. */
static fammm_status offer_lead(fammm_overview *self, const fammm_site *site, double height,
                               fammm_error *err)
{
    fammm_lead *leads = self->leads;
    if (self->n_leads == FAMMM_MAX_LEADS && height <= leads[FAMMM_MAX_LEADS - 1].height)
        return FAMMM_OK;
    fammm_lead lead = {nullptr, (size_t)self->current, site->position, height};
    size_t place = 0;
    for (; place < self->n_leads && leads[place].height >= height; place++)
        if (same_locus(&leads[place], &lead))
            return FAMMM_OK;
    lead.marker = fammm_strdup(site->marker && strcmp(site->marker, ".") != 0 ? site->marker : "");
    if (!lead.marker)
        return fammm_no_memory(err, "an overview");
    size_t kept = place;
    for (size_t i = place; i < self->n_leads; i++)
        if (same_locus(&leads[i], &lead) || kept == FAMMM_MAX_LEADS - 1)
            fammm_free(leads[i].marker);
        else
            leads[kept++] = leads[i];
    memmove(leads + place + 1, leads + place, (kept - place) * sizeof *leads);
    leads[place] = lead;
    self->n_leads = kept + 1;
    return FAMMM_OK;
}

fammm_status fammm_overview_add(fammm_overview *overview, const fammm_site *site, double frequency,
                                double log_p, fammm_error *err)
{
    FAMMM_REQUIRE(overview);
    if (log_p > 0.0)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the p-value is above 1");
    if (frequency < 0.0 || frequency > 1.0)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the frequency %g is not from 0 to 1",
                          frequency);
    const bool placed = site && site->chromosome && *site->chromosome && site->position >= 0;
    if (!is_chosen(overview, site, placed))
        return FAMMM_OK;
    if (isnan(log_p)) {
        overview->untested++;
        return FAMMM_OK;
    }
    overview->zeros += isinf(log_p) != 0;
    const double height = fmin(fabs(isinf(log_p) ? log(DBL_TRUE_MIN) : log_p) / M_LN10, MAX_HEIGHT);
    FAMMM_TRY(fammm_ranks_add(&overview->ranks[FAMMM_BAND_ALL], height, err));
    if (!isnan(frequency))
        FAMMM_TRY(fammm_ranks_add(&overview->ranks[band_of(frequency)], height, err));
    if (!placed)
        return FAMMM_OK;
    FAMMM_TRY(visit_chromosome(overview, site, err));
    const fammm_grid_point point = {site->position, (float)height, (uint32_t)overview->current + 1};
    FAMMM_TRY(fammm_grid_add(&overview->grid, point, overview->length, err));
    return offer_lead(overview, site, height, err);
}
