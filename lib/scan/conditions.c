/* Finding the variants that a scan conditions on. */
#include "scan/scan.h"

#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/walk.h"

#include <inttypes.h>
#include <string.h>

typedef struct search {
    fammm_scan *scan;
    fammm_ids *wanted;
    bool by_site; /* some name may be CHR:POSITION:OTHER:EFFECT */
} search;

static fammm_status keep(const search *self, fammm_batch *batch, size_t v, int32_t place,
                         fammm_error *err)
{
    fammm_scan *scan = self->scan;
    const char *name = fammm_ids_id(self->wanted, (size_t)place);
    const fammm_variant *found = &batch->variant[v];
    if (scan->conditions[place].marker)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "cannot condition on %s: several variants have that name; choose one as "
                          "CHR:POSITION:OTHER:EFFECT, such as %s:%" PRId64 ":%s:%s",
                          name, found->chromosome, found->position, found->other_allele,
                          found->effect_allele);
    FAMMM_TRY(fammm_genotypes_decode(scan->genotypes, batch, v, err));
    if (found->untestable)
        return fammm_fail(err, FAMMM_ERR_DATA, "cannot condition on %s: %s", name,
                          found->untestable);
    const size_t n = fammm_genotypes_sample_count(scan->genotypes);
    const char *marker = fammm_arena_format(&scan->arena, "%s", name);
    double *dosage = FAMMM_NEW(&scan->arena, double, n);
    if (scan->arena.failed)
        return fammm_no_memory(err, "the variants to condition on");
    if (found->packed)
        fammm_calls_expand(n, found->packed, dosage);
    else
        memcpy(dosage, found->dosage, n * sizeof *dosage);
    scan->conditions[place] = (fammm_variant){.marker = marker, .dosage = dosage};
    return FAMMM_OK;
}

static fammm_status consider(void *context, fammm_batch *batch, size_t v, fammm_error *err)
{
    const search *self = context;
    const fammm_variant *variant = &batch->variant[v];
    int32_t place = fammm_ids_find(self->wanted, nullptr, variant->marker);
    if (place < 0 && self->by_site) {
        char *site = fammm_format("%s:%" PRId64 ":%s:%s", variant->chromosome, variant->position,
                                  variant->other_allele, variant->effect_allele);
        if (!site)
            return fammm_no_memory(err, "the variants to condition on");
        place = fammm_ids_find(self->wanted, nullptr, site);
        fammm_free(site);
    }
    return place < 0 ? FAMMM_OK : keep(self, batch, v, place, err);
}

static fammm_status find_all(search *self, const fammm_scan_options *options, fammm_error *err)
{
    fammm_scan *scan = self->scan;
    FAMMM_TRY(fammm_ids_start(false, &self->wanted, err));
    for (size_t c = 0; c < options->conditions.count; c++) {
        int32_t place;
        FAMMM_TRY(
            fammm_ids_intern(self->wanted, nullptr, options->conditions.text[c], &place, err));
        self->by_site |= strchr(options->conditions.text[c], ':') != nullptr;
    }
    scan->n_conditions = fammm_ids_count(self->wanted);
    scan->conditions = FAMMM_NEW(&scan->arena, fammm_variant, scan->n_conditions);
    if (!scan->conditions)
        return fammm_no_memory(err, "the variants to condition on");
    const fammm_walk walk = {consider, self, "the scan was cancelled"};
    fammm_genotypes_read_whole(scan->genotypes, true);
    const fammm_status status = fammm_genotypes_walk(scan->genotypes, &walk, err);
    fammm_genotypes_read_whole(scan->genotypes, false);
    FAMMM_TRY(status);
    for (size_t c = 0; c < scan->n_conditions; c++)
        if (!scan->conditions[c].marker)
            return fammm_fail(err, FAMMM_ERR_DATA, "cannot condition on %s: it is not in %s",
                              fammm_ids_id(self->wanted, c), fammm_genotypes_name(scan->genotypes));
    return FAMMM_OK;
}

fammm_status fammm_scan_find_conditions(fammm_scan *scan, const fammm_scan_options *options,
                                        fammm_error *err)
{
    search self = {.scan = scan};
    const fammm_status status = find_all(&self, options, err);
    fammm_ids_free(self.wanted);
    return status;
}
