/* Finding each set's variants, from their descriptions alone. */
#include "scan/sets.h"

#include "core/error.h"
#include "core/ids.h"
#include "core/region.h"
#include "core/walk.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct finder {
    const fammm_sets *sets;
    fammm_selection *out;
    fammm_interval *tree; /* sorted; each range's middle interval is its root */
    bool *is_found;       /* for each marker */
    size_t *last_variant; /* 1 + the last that each named set took */
    size_t n_seen;
    fammm_set_member *members;
    size_t n_members, member_capacity, ordinal_capacity;
    fammm_arena arena;
} finder;

static int compare_intervals(const void *first, const void *second)
{
    const fammm_interval *a = first, *b = second;
    if (a->chromosome != b->chromosome)
        return a->chromosome < b->chromosome ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

// NOLINTNEXTLINE(misc-no-recursion): the tree is balanced
static int64_t find_reach(fammm_interval *tree, size_t count)
{
    if (count == 0)
        return INT64_MIN;
    fammm_interval *root = tree + count / 2;
    const int64_t left = find_reach(tree, count / 2), right = find_reach(root + 1, (count - 1) / 2);
    const int64_t below = left > right ? left : right;
    return root->reach = below > root->to ? below : root->to;
}

/* The first interval on that chromosome or a later one. */
static size_t chromosome_start(const finder *self, int32_t chromosome)
{
    size_t low = 0, high = self->sets->n_intervals;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (self->tree[middle].chromosome < chromosome)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static fammm_status start_finder(finder *self, fammm_error *err)
{
    const fammm_sets *sets = self->sets;
    self->tree = FAMMM_NEW(&self->arena, fammm_interval, sets->n_intervals);
    self->is_found = FAMMM_NEW(&self->arena, bool, fammm_ids_count(sets->markers));
    self->last_variant = FAMMM_NEW(&self->arena, size_t, fammm_ids_count(sets->names));
    if (self->arena.failed)
        return fammm_no_memory(err, "the sets");
    for (size_t i = 0; i < sets->n_intervals; i++)
        self->tree[i] = sets->intervals[i];
    qsort(self->tree, sets->n_intervals, sizeof *self->tree, compare_intervals);
    for (size_t first = 0, end = 0; first < sets->n_intervals; first = end) {
        end = chromosome_start(self, self->tree[first].chromosome + 1);
        find_reach(self->tree + first, end - first);
    }
    return fammm_ids_start(false, &self->out->windows, err);
}

/* Put the current variant in a set, once. */
static fammm_status take(finder *self, size_t set, double weight, fammm_error *err)
{
    const size_t variant = self->out->n_variants;
    if (set < fammm_ids_count(self->sets->names)) {
        if (self->last_variant[set] == variant + 1)
            return FAMMM_OK;
        self->last_variant[set] = variant + 1;
    }
    if (variant >= UINT32_MAX || set >= INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "there are over 2^31 sets or 2^32 variants in them");
    if (!fammm_reserve(&self->members, &self->member_capacity, self->n_members + 1,
                       sizeof *self->members))
        return fammm_no_memory(err, "the sets' members");
    self->members[self->n_members++] = (fammm_set_member){(uint32_t)variant, (int32_t)set, weight};
    return FAMMM_OK;
}

static fammm_status take_by_marker(finder *self, const char *name, fammm_error *err)
{
    const fammm_sets *sets = self->sets;
    const int32_t marker =
        sets->n_listings ? fammm_ids_find(sets->markers, nullptr, name) : FAMMM_ABSENT;
    if (marker < 0)
        return FAMMM_OK;
    self->is_found[marker] = true;
    for (size_t at = sets->latest[marker]; at; at = sets->listings[at - 1].earlier)
        FAMMM_TRY(
            take(self, (size_t)sets->listings[at - 1].set, sets->listings[at - 1].weight, err));
    return FAMMM_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): the tree is balanced
static fammm_status take_by_region(finder *self, const fammm_interval *tree, size_t count,
                                   int64_t position, fammm_error *err)
{
    const fammm_interval *root = tree + count / 2;
    if (count == 0 || root->reach < position)
        return FAMMM_OK;
    FAMMM_TRY(take_by_region(self, tree, count / 2, position, err));
    if (root->from > position)
        return FAMMM_OK;
    if (root->to >= position)
        FAMMM_TRY(take(self, (size_t)root->set, NAN, err));
    return take_by_region(self, root + 1, (count - 1) / 2, position, err);
}

/* Window k holds the positions k step + 1 to k step + size. */
static fammm_status take_by_window(finder *self, const char *chromosome, int64_t position,
                                   fammm_error *err)
{
    const int64_t size = self->sets->window, step = self->sets->step;
    if (size == 0 || position < 1 || position > INT64_MAX - size)
        return FAMMM_OK;
    for (int64_t k = position > size ? (position - size - 1) / step + 1 : 0; k * step < position;
         k++) {
        char name[320];
        int32_t window;
        (void)snprintf(name, sizeof name, "%.255s:%" PRId64 "-%" PRId64, chromosome, k * step + 1,
                       k * step + size);
        FAMMM_TRY(fammm_ids_intern(self->out->windows, nullptr, name, &window, err));
        FAMMM_TRY(take(self, fammm_ids_count(self->sets->names) + (size_t)window, NAN, err));
    }
    return FAMMM_OK;
}

static fammm_status consider(void *context, fammm_batch *batch, size_t i, fammm_error *err)
{
    finder *self = context;
    const fammm_variant *variant = &batch->variant[i];
    const size_t ordinal = self->n_seen++;
    fammm_selection *out = self->out;
    const size_t before = self->n_members;
    FAMMM_TRY(take_by_marker(self, variant->marker, err));
    if (self->sets->n_intervals) {
        const int32_t chromosome = fammm_ids_find(self->sets->chromosomes, nullptr,
                                                  fammm_chromosome_name(variant->chromosome));
        const size_t first = chromosome_start(self, chromosome);
        FAMMM_TRY(take_by_region(self, self->tree + first,
                                 chromosome_start(self, chromosome + 1) - first, variant->position,
                                 err));
    }
    FAMMM_TRY(take_by_window(self, variant->chromosome, variant->position, err));
    if (self->n_members == before)
        return FAMMM_OK;
    if (!fammm_reserve(&out->ordinal, &self->ordinal_capacity, out->n_variants + 1,
                       sizeof *out->ordinal))
        return fammm_no_memory(err, "the sets' members");
    out->ordinal[out->n_variants++] = ordinal;
    return FAMMM_OK;
}

/* Sort the members and the lost markers by set, noting the order in which the sets fill up. */
static fammm_status group(const finder *self, fammm_shard shard, fammm_error *err)
{
    const fammm_sets *sets = self->sets;
    fammm_selection *out = self->out;
    out->n_sets = fammm_ids_count(sets->names) + fammm_ids_count(out->windows);
    fammm_shard_range(shard, out->n_sets, &out->begin, &out->end);
    out->first_member = FAMMM_NEW(&out->arena, size_t, out->n_sets + 1);
    out->first_lost = FAMMM_NEW(&out->arena, size_t, out->n_sets + 1);
    out->members = FAMMM_NEW(&out->arena, fammm_set_member, self->n_members);
    out->lost = FAMMM_NEW(&out->arena, const char *, sets->n_listings);
    out->order = FAMMM_NEW(&out->arena, int32_t, out->n_sets);
    size_t *left = FAMMM_NEW(&out->arena, size_t, out->n_sets);
    if (out->arena.failed)
        return fammm_no_memory(err, "the sets' members");
    for (size_t i = 0; i < self->n_members; i++)
        left[self->members[i].set]++;
    for (size_t i = 0; i < sets->n_listings; i++)
        out->first_lost[sets->listings[i].set] += !self->is_found[sets->listings[i].marker];
    for (size_t s = 0; s < out->n_sets; s++) {
        out->first_member[s + 1] = out->first_member[s] + left[s];
        out->first_lost[s + 1] += out->first_lost[s];
    }
    for (size_t i = 0; i < self->n_members; i++) {
        const int32_t set = self->members[i].set;
        out->members[out->first_member[set + 1] - left[set]] = self->members[i];
        if (--left[set] == 0 && (uint64_t)set >= out->begin && (uint64_t)set < out->end)
            out->order[out->n_ordered++] = set;
    }
    for (size_t i = sets->n_listings; i-- > 0;) {
        const fammm_listing *listing = &sets->listings[i];
        if (!self->is_found[listing->marker])
            out->lost[--out->first_lost[listing->set]] =
                fammm_ids_id(sets->markers, (size_t)listing->marker);
    }
    return FAMMM_OK;
}

fammm_status fammm_selection_start(const fammm_sets *sets, fammm_genotypes *genotypes,
                                   fammm_selection *out, fammm_error *err)
{
    finder self = {.sets = sets, .out = out};
    *out = (fammm_selection){.sets = sets};
    const fammm_walk walk = {consider, &self, "the set tests were cancelled"};
    const fammm_shard shard = fammm_genotypes_swap_shard(genotypes, FAMMM_UNSHARDED);
    fammm_status status = start_finder(&self, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_walk(genotypes, &walk, err);
    if (status == FAMMM_OK)
        status = group(&self, shard, err);
    (void)fammm_genotypes_swap_shard(genotypes, shard);
    fammm_free(self.members);
    fammm_arena_release(&self.arena);
    return status;
}

void fammm_selection_release(fammm_selection *selection)
{
    fammm_ids_free(selection->windows);
    fammm_free(selection->ordinal);
    fammm_arena_release(&selection->arena);
    *selection = (fammm_selection){};
}

const char *fammm_selection_name(const fammm_selection *selection, size_t set)
{
    const size_t named = fammm_ids_count(selection->sets->names);
    return set < named ? fammm_ids_id(selection->sets->names, set)
                       : fammm_ids_id(selection->windows, set - named);
}
