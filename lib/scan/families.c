#include "scan/forms.h"

#include "core/alloc.h"
#include "core/error.h"

/* Beyond this, a family's table leaves the cache and the solver's matrix products are faster. */
enum {
    LARGEST_FAMILY = 1000
};
static const size_t MOST_PAIRS = (size_t)1 << 28;

/* `family` labels each person, and `place` is zeroed scratch for each of the `count` labels. */
static fammm_status arrange(fammm_families *self, const int32_t *family, size_t count,
                            uint32_t *place, fammm_error *err)
{
    for (size_t i = 0; i < self->n; i++) {
        const size_t rank = place[family[i]]++;
        self->n_pairs += rank;
        self->largest = rank < self->largest ? self->largest : rank + 1;
    }
    if (self->largest > LARGEST_FAMILY || self->n_pairs > MOST_PAIRS)
        return FAMMM_OK;
    self->member = fammm_alloc(self->n, sizeof *self->member);
    self->people = fammm_alloc(self->n, sizeof *self->people);
    self->size = fammm_alloc(self->n, sizeof *self->size);
    fammm_member *next = fammm_alloc(count, sizeof *next);
    if (!self->member || !self->people || !self->size || !next) {
        fammm_free(next);
        return fammm_no_memory(err, "the families");
    }
    uint32_t first = 0, row = 0;
    for (size_t i = 0; i < self->n; i++) {
        fammm_member *own = &next[family[i]];
        self->size[i] = place[family[i]];
        if (own->rank == 0) {
            *own = (fammm_member){first, 0, row};
            first += self->size[i];
            row += self->size[i] * (self->size[i] - 1) / 2;
        }
        self->member[i] = *own;
        self->people[own->first + own->rank] = (int32_t)i;
        own->row += own->rank++;
    }
    fammm_free(next);
    return FAMMM_OK;
}

fammm_status fammm_families_start(const fammm_null *null, fammm_families *out, fammm_error *err)
{
    const fammm_cov *cov = null->fit->cov;
    *out = (fammm_families){.n = null->cohort.n};
    if (null->fit->plan->backend != FAMMM_BACKEND_BLOCKS)
        return FAMMM_OK;
    fammm_arena arena = {0};
    int32_t *label = FAMMM_NEW(&arena, int32_t, cov->n);
    int32_t *family = FAMMM_NEW(&arena, int32_t, out->n);
    uint32_t *place = FAMMM_NEW(&arena, uint32_t, out->n);
    size_t count = 0;
    fammm_status status = arena.failed
                              ? fammm_no_memory(err, "the families")
                              : fammm_cov_components(cov, out->n, null->person, label, &count, err);
    for (size_t i = 0; status == FAMMM_OK && i < cov->n; i++)
        family[null->person[i]] = label[i];
    if (status == FAMMM_OK)
        status = arrange(out, family, count, place, err);
    fammm_arena_release(&arena);
    return status;
}

void fammm_families_release(fammm_families *families)
{
    fammm_free(families->member);
    fammm_free(families->people);
    fammm_free(families->size);
    *families = (fammm_families){0};
}
