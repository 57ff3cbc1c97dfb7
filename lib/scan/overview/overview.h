/* Inside an overview: histograms of the heights, a grid over the genome, and the lead variants. */
#ifndef FAMMM_SCAN_OVERVIEW_H
#define FAMMM_SCAN_OVERVIEW_H

#include "core/alloc.h"
#include "core/ids.h"
#include "core/region.h"
#include <fammm/overview.h>

static constexpr int FAMMM_BANDS = FAMMM_BAND_VERY_COMMON + 1;
static constexpr int FAMMM_MAX_LEADS = 64;

typedef struct fammm_ranks {
    size_t count;
    struct fammm_rank_bin *bins; /* NULL while empty */
} fammm_ranks;

FAMMM_NODISCARD fammm_status fammm_ranks_add(fammm_ranks *ranks, double height, fammm_error *err);

typedef struct fammm_grid_point {
    int64_t position;
    float height;
    uint32_t chromosome; /* from 1; 0 marks an empty slot */
} fammm_grid_point;

/* The highest point of each occupied cell, in a hash table. Start from {}. */
typedef struct fammm_grid {
    fammm_grid_point *slots;
    size_t capacity, count;
    unsigned x_shift, y_shift; /* how often the cells have doubled in each direction */
} fammm_grid;

/* `length` is the genome's, as far as it is known. */
FAMMM_NODISCARD fammm_status fammm_grid_add(fammm_grid *grid, fammm_grid_point point, double length,
                                            fammm_error *err);

typedef struct fammm_extent {
    int64_t first, last;
} fammm_extent;

typedef struct fammm_lead {
    char *marker;
    size_t chromosome;
    int64_t position;
    double height;
} fammm_lead;

struct fammm_overview {
    char *marker;        /* NULL for any */
    fammm_region region; /* without a chromosome for all */
    char *trait_seen;    /* in the files so far, when none was chosen */
    size_t untested, zeros;
    fammm_ranks ranks[FAMMM_BANDS];

    fammm_ids *names; /* of the chromosomes, in order of appearance */
    fammm_extent *extents;
    size_t extents_capacity;
    int32_t current; /* the last variant's chromosome */
    double length;   /* the sum of the extents */
    fammm_grid grid;
    fammm_lead leads[FAMMM_MAX_LEADS]; /* the strongest first */
    size_t n_leads;

    fammm_map map; /* the last one made */
    fammm_arena map_memory;
};

#endif
