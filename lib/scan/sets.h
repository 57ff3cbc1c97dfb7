/* Inside the definitions of sets, and which variants of a source they select. */
#ifndef FAMMM_SCAN_SETS_H
#define FAMMM_SCAN_SETS_H

#include "core/alloc.h"
#include "core/genotypes.h"
#include <fammm/sets.h>

typedef struct fammm_listing {
    int32_t set, marker;
    size_t earlier; /* 1 + the marker's previous listing, or 0 */
    double weight;  /* NaN for the default */
} fammm_listing;

typedef struct fammm_interval {
    int32_t set, chromosome;
    int64_t from, to;
    int64_t reach; /* in a search tree, the largest `to` below this interval */
} fammm_interval;

struct fammm_sets {
    fammm_ids *names, *markers, *chromosomes;
    size_t *latest, latest_capacity; /* 1 + each marker's last listing */
    fammm_listing *listings;
    size_t n_listings, listing_capacity;
    fammm_interval *intervals;
    size_t n_intervals, interval_capacity;
    int64_t window, step; /* 0 for none */
};

typedef struct fammm_set_member {
    uint32_t variant; /* among the selected ones */
    int32_t set;
    double weight;
} fammm_set_member;

/* The named sets come first, and then the windows. */
typedef struct fammm_selection {
    const fammm_sets *sets;
    fammm_ids *windows;
    size_t n_sets, n_variants;
    uint64_t begin, end; /* the sets of the source's shard */
    size_t *ordinal; /* how many variants the source, unsharded, gives before each selected one */
    /* Each set's members and lost markers start at its place in these. */
    size_t *first_member, *first_lost;
    fammm_set_member *members; /* in the source's order within a set */
    const char **lost;
    int32_t *order; /* the shard's sets with members, by their last variant */
    size_t n_ordered;
    fammm_arena arena;
} fammm_selection;

/* Read the source's descriptions once. Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_selection_start(const fammm_sets *sets,
                                                   fammm_genotypes *genotypes, fammm_selection *out,
                                                   fammm_error *err);
void fammm_selection_release(fammm_selection *selection);
const char *fammm_selection_name(const fammm_selection *selection, size_t set);

#endif
