/* Finding the variants that a scan conditions on. */
#include "scan/scan.h"

#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"

#include <inttypes.h>
#include <string.h>

enum {
    SEARCH_BYTES = 1 << 20
};

typedef struct search {
    fammm_scan *scan;
    fammm_ids *wanted;
    bool by_site; /* some name may be CHR:POSITION:OTHER:EFFECT */
    fammm_batch *batch;
} search;

static fammm_status keep(const search *self, size_t v, int32_t place, fammm_error *err)
{
    fammm_scan *scan = self->scan;
    const char *name = fammm_ids_id(self->wanted, (size_t)place);
    const fammm_variant *found = &self->batch->variant[v];
    if (scan->conditions[place].marker)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "cannot condition on %s: several variants have that name; choose one as "
                          "CHR:POSITION:OTHER:EFFECT, such as %s:%" PRId64 ":%s:%s",
                          name, found->chromosome, found->position, found->other_allele,
                          found->effect_allele);
    FAMMM_TRY(fammm_genotypes_decode(scan->genotypes, self->batch, v, err));
    if (found->untestable)
        return fammm_fail(err, FAMMM_ERR_DATA, "cannot condition on %s: %s", name,
                          found->untestable);
    const size_t n = fammm_genotypes_sample_count(scan->genotypes);
    char *marker = FAMMM_NEW(&scan->arena, char, strlen(name) + 1);
    double *dosage = FAMMM_NEW(&scan->arena, double, n);
    if (!marker || !dosage)
        return fammm_no_memory(err, "the variants to condition on");
    memcpy(marker, name, strlen(name) + 1);
    if (found->packed)
        fammm_calls_expand(n, found->packed, dosage);
    else
        memcpy(dosage, found->dosage, n * sizeof *dosage);
    scan->conditions[place] = (fammm_variant){.marker = marker, .dosage = dosage};
    return FAMMM_OK;
}

static fammm_status consider(const search *self, size_t v, fammm_error *err)
{
    const fammm_variant *variant = &self->batch->variant[v];
    int32_t place = fammm_ids_find(self->wanted, NULL, variant->marker);
    if (place < 0 && self->by_site) {
        char *site = fammm_format("%s:%" PRId64 ":%s:%s", variant->chromosome, variant->position,
                                  variant->other_allele, variant->effect_allele);
        if (!site)
            return fammm_no_memory(err, "the variants to condition on");
        place = fammm_ids_find(self->wanted, NULL, site);
        fammm_free(site);
    }
    return place < 0 ? FAMMM_OK : keep(self, v, place, err);
}

static fammm_status read_all(search *self, fammm_error *err)
{
    fammm_genotypes *genotypes = self->scan->genotypes;
    const fammm_scan_options *options = &self->scan->options;
    FAMMM_TRY(fammm_batch_new(
        genotypes, 1 + SEARCH_BYTES / fammm_genotypes_variant_bytes(genotypes), &self->batch, err));
    FAMMM_TRY(fammm_genotypes_rewind(genotypes, err));
    do {
        FAMMM_TRY(fammm_genotypes_read(genotypes, self->batch, err));
        for (size_t v = 0; v < self->batch->count; v++)
            FAMMM_TRY(consider(self, v, err));
        size_t done, total;
        fammm_genotypes_progress(genotypes, &done, &total);
        if (options->progress && options->progress(done, total, options->user))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "the scan was cancelled");
    } while (self->batch->count > 0);
    return FAMMM_OK;
}

static fammm_status find_all(search *self, const fammm_scan_options *options, fammm_error *err)
{
    fammm_scan *scan = self->scan;
    FAMMM_TRY(fammm_ids_start(false, &self->wanted, err));
    for (size_t c = 0; c < options->n_conditions; c++) {
        int32_t place;
        FAMMM_TRY(fammm_ids_intern(self->wanted, NULL, options->conditions[c], &place, err));
        self->by_site |= strchr(options->conditions[c], ':') != NULL;
    }
    scan->n_conditions = fammm_ids_count(self->wanted);
    scan->conditions = FAMMM_NEW(&scan->arena, fammm_variant, scan->n_conditions);
    if (!scan->conditions)
        return fammm_no_memory(err, "the variants to condition on");
    fammm_genotypes_read_whole(scan->genotypes, true);
    const fammm_status status = read_all(self, err);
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
    fammm_batch_free(self.batch);
    fammm_ids_free(self.wanted);
    return status;
}
