#include "scan/forms.h"

#include "core/alloc.h"
#include "core/buckets.h"
#include "core/error.h"

#include <math.h>
#include <string.h>

/* Beyond this, a family's table leaves the cache and the solver's matrix products are faster. */
static constexpr int LARGEST_FAMILY = 1000;
static constexpr size_t MOST_PAIRS = (size_t)1 << 28;
static constexpr size_t WINDOW = 1024; /* people */

typedef struct census {
    int32_t *family; /* of each person */
    int32_t *size;   /* of each family */
    size_t count;
    fammm_member *next; /* of each family */
    fammm_arena arena;
} census;

static fammm_status take_census(const fammm_null *null, const fammm_cov *cov, census *self,
                                fammm_families *out, fammm_error *err)
{
    int32_t *label = FAMMM_NEW(&self->arena, int32_t, cov->n);
    self->family = FAMMM_NEW(&self->arena, int32_t, out->n);
    self->size = FAMMM_NEW(&self->arena, int32_t, out->n);
    self->next = FAMMM_NEW(&self->arena, fammm_member, out->n);
    if (self->arena.failed)
        return fammm_no_memory(err, "the families");
    FAMMM_TRY(fammm_cov_components(cov, out->n, null->person, label, &self->count, err));
    for (size_t i = 0; i < cov->n; i++)
        self->family[null->person[i]] = label[i];
    /* Numbered afresh in the order of their first members, which is that of the samples. */
    int32_t *number = memset(label, -1, self->count * sizeof *label), next = 0;
    for (size_t i = 0; i < out->n; i++) {
        if (number[self->family[i]] < 0)
            number[self->family[i]] = next++;
        self->family[i] = number[self->family[i]];
        const size_t rank = self->size[self->family[i]]++;
        out->n_pairs += rank;
        out->largest = rank < out->largest ? out->largest : rank + 1;
    }
    return FAMMM_OK;
}

/* Families of one size lie together, so that loops over them are predictable; but only within a
 * window of neighbours, whose dosages stay in the cache meanwhile. */
static fammm_status arrange(census *self, fammm_families *out, fammm_error *err)
{
    int32_t *start = FAMMM_NEW(&self->arena, int32_t, out->largest + 2);
    int32_t *order = FAMMM_NEW(&self->arena, int32_t, WINDOW);
    out->member = fammm_alloc(out->n, sizeof *out->member);
    out->size = fammm_alloc(out->n, sizeof *out->size);
    if (self->arena.failed || !out->member || !out->size)
        return fammm_no_memory(err, "the families");
    uint32_t row = 0, next = 0;
    for (size_t from = 0, to = 0; from < self->count; from = to) {
        for (size_t people = 0; to < self->count && people < WINDOW; to++)
            people += self->size[to];
        memset(start, 0, (out->largest + 2) * sizeof *start);
        fammm_sort_by_key(to - from, self->size + from, out->largest + 1, start, order);
        for (size_t k = 0; k < to - from; k++) {
            self->next[from + order[k]].first = next;
            next += self->size[from + order[k]];
        }
    }
    for (size_t i = 0; i < out->n; i++) {
        fammm_member *own = &self->next[self->family[i]];
        const uint32_t size = out->size[i] = self->size[self->family[i]];
        if (own->rank == 0) {
            *own = (fammm_member){own->first, 0, row, size > 1 ? (uint32_t)++out->n_related : 0};
            row += size * (size - 1) / 2;
        }
        out->member[i] = *own;
        out->place[i] = own->first + own->rank;
        out->people[out->place[i]] = (int32_t)i;
        out->rank[out->place[i]] = (uint16_t)own->rank;
        own->row += own->rank++;
    }
    return FAMMM_OK;
}

static bool can_be_tabulated(const fammm_families *families)
{
    return families->largest <= LARGEST_FAMILY && families->n_pairs <= MOST_PAIRS;
}

fammm_status fammm_families_count_pairs(const fammm_null *null, const fammm_cov *cov, double *pairs,
                                        fammm_error *err)
{
    census self = {};
    fammm_families families = {.n = null->cohort.n};
    const fammm_status status = take_census(null, cov, &self, &families, err);
    fammm_arena_release(&self.arena);
    *pairs = can_be_tabulated(&families) ? (double)families.n_pairs : INFINITY;
    return status;
}

fammm_status fammm_families_start(const fammm_crossing *crossing, fammm_families *out,
                                  fammm_error *err)
{
    const fammm_null *null = crossing->null;
    const size_t n = null->cohort.n;
    *out = (fammm_families){.n = n,
                            .people = fammm_alloc(n, sizeof *out->people),
                            .place = fammm_alloc(n, sizeof *out->place),
                            .rank = fammm_alloc(n, sizeof *out->rank)};
    if (!out->people || !out->place || !out->rank)
        return fammm_no_memory(err, "the families");
    for (size_t i = 0; i < n; i++) {
        out->people[i] = (int32_t)i;
        out->place[i] = (uint32_t)i;
    }
    if (!crossing->plan->is_blockwise)
        return FAMMM_OK;
    census self = {};
    fammm_status status = take_census(null, crossing->plan->cov, &self, out, err);
    if (status == FAMMM_OK && can_be_tabulated(out))
        status = arrange(&self, out, err);
    fammm_arena_release(&self.arena);
    return status;
}

void fammm_families_release(fammm_families *families)
{
    fammm_free(families->member);
    fammm_free(families->size);
    fammm_free(families->people);
    fammm_free(families->place);
    fammm_free(families->rank);
    *families = (fammm_families){};
}

bool fammm_families_equal(const fammm_families *a, const fammm_families *b)
{
    return a->n == b->n && memcmp(a->people, b->people, a->n * sizeof *a->people) == 0 &&
           memcmp(a->rank, b->rank, a->n * sizeof *a->rank) == 0;
}
