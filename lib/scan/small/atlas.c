/* The rows of a person that share their modifier have the same tested columns, so they make one
 * unit, and visits cost nothing. Each line has a tile, and one more holds the null fit. */
#include "scan/small/atlas.h"

#include "core/error.h"
#include "core/sizes.h"
#include "linalg/dense.h"
#include "scan/small/lines.h"

#include <math.h>
#include <string.h>

static constexpr double MOST_BYTES = 64 << 20;

typedef struct unit {
    size_t row;        /* any of its own */
    size_t rank;       /* within its block */
    size_t first_pair; /* with the block's first unit; the others follow, up to itself */
} unit;

struct fammm_atlas {
    const fammm_null *null;
    fammm_share_lines lines;
    fammm_nodes nodes;
    unit *units;
    size_t *unit_of; /* each row */
    size_t widest;   /* block, in units */
    bool is_usable;
    fammm_arena arena;
};

struct fammm_atlas_work {
    const fammm_atlas *atlas;
    double *rows, *dosage, *theta;
    fammm_crest *crests;
    fammm_entries units, pairs;
    fammm_tile_fit (*fits)[2];
};

static bool is_same_unit(const fammm_null *null, size_t i, size_t j)
{
    return null->person[i] == null->person[j] &&
           (!null->modifier || null->modifier[i] == null->modifier[j]);
}

static void find_units(fammm_atlas *self, const fammm_partition *blocks)
{
    fammm_nodes *nodes = &self->nodes;
    for (size_t b = 0; b < blocks->count; b++) {
        const size_t first = nodes->n_units;
        for (size_t i = blocks->start[b]; i < blocks->start[b + 1]; i++) {
            const size_t row = blocks->row[i];
            size_t u = first;
            while (u < nodes->n_units && !is_same_unit(self->null, row, self->units[u].row))
                u++;
            self->unit_of[row] = u;
            if (u < nodes->n_units)
                continue;
            self->units[nodes->n_units++] = (unit){row, u - first, nodes->n_pairs};
            nodes->n_pairs += u - first + 1;
        }
        self->widest = fammm_most(self->widest, nodes->n_units - first);
    }
}

typedef struct builder {
    fammm_likelihood *likelihood;
    double *probes, *solved; /* in the plan's basis; column j marks unit j of every block */
    double *rows, *summed;
    double *theta, *linear, *pairs;
    double highest; /* of the null model's heights so far */
    fammm_arena arena;
} builder;

/* From solutions in the plan's basis to their sums over each unit's rows. */
static fammm_status sum_units(const fammm_atlas *self, builder *room, size_t m,
                              const double *solved, double *out, fammm_error *err)
{
    const fammm_plan *plan = self->null->fit->plan;
    const size_t n = plan->cov->n, n_units = self->nodes.n_units;
    FAMMM_TRY(fammm_plan_leave(plan, m, solved, room->rows, err));
    memset(out, 0, n_units * m * sizeof *out);
    for (size_t j = 0; j < m; j++)
        for (size_t i = 0; i < n; i++)
            out[self->unit_of[i] + j * n_units] += room->rows[i + j * n];
    return FAMMM_OK;
}

/* An index of FAMMM_NONE only looks at the null model's height. */
static fammm_status set_node(fammm_atlas *self, builder *room, size_t index, const double *share,
                             fammm_error *err)
{
    fammm_likelihood *at = room->likelihood;
    const size_t p = at->p, n_units = self->nodes.n_units;
    double loglik, *root = at->beta_cov;
    fammm_blend_place(&self->lines.blend, share, room->theta);
    FAMMM_TRY(at->objective.value(&at->objective, room->theta, &loglik, err));
    if (!fammm_cholesky_root(p, root))
        return FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    const double logdet = at->logdet - (at->restricted ? fammm_cholesky_logdet(p, root, p) : 0.0);
    const fammm_null_node node = {room->pairs, room->linear, logdet, at->rss};
    room->highest = fmax(room->highest, fammm_node_height(self->null, &node));
    if (index == FAMMM_NONE)
        return FAMMM_OK;
    FAMMM_TRY(sum_units(self, room, p, at->solved, room->summed, err));
    fammm_gemm(false, false, n_units, p, p, 1.0, room->summed, n_units, root, p, 0.0, room->linear,
               n_units);
    FAMMM_TRY(
        sum_units(self, room, 1, at->solved + p * at->plan->size, room->linear + p * n_units, err));
    FAMMM_TRY(fammm_solver_solve(at->solver, self->widest, room->probes, room->solved, err));
    FAMMM_TRY(sum_units(self, room, self->widest, room->solved, room->summed, err));
    for (size_t u = 0; u < n_units; u++)
        for (size_t j = 0; j <= self->units[u].rank; j++)
            room->pairs[self->units[u].first_pair + j] = room->summed[u + j * n_units];
    fammm_nodes_set(&self->nodes, index, &node);
    return FAMMM_OK;
}

/* If the null fit has missed a higher maximum, the atlas would credit it to every variant. Besides
 * the nodes, the likely places are the lines' ends, at a residual of 0. */
static fammm_status set_nodes(fammm_atlas *self, builder *room, fammm_error *err)
{
    const size_t count = self->lines.lattice.count;
    fammm_status status = set_node(self, room, count * FAMMM_TILE, self->lines.blend.share, err);
    const double at_fit = room->highest;
    for (size_t point = 0; point < count; point++)
        for (size_t j = 0; j <= FAMMM_TILE; j++) {
            if (status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
                FAMMM_TRY(status);
            double share[FAMMM_MOST_PARTS];
            const bool is_node = j < FAMMM_TILE;
            fammm_share_lines_shares(&self->lines, point,
                                     is_node ? self->lines.chebyshev.node[j] : INFINITY, share);
            status =
                set_node(self, room, is_node ? j + point * FAMMM_TILE : FAMMM_NONE, share, err);
        }
    self->is_usable = room->highest < at_fit + 1e-4;
    for (size_t k = 0; k < self->lines.blend.count; k++) /* it is higher, but climbs pass it over */
        self->is_usable |= self->lines.blend.is_shunned[k];
    return status == FAMMM_ERR_NOT_POSITIVE_DEFINITE ? FAMMM_OK : status;
}

static fammm_status tabulate(fammm_atlas *self, builder *room, fammm_error *err)
{
    const fammm_plan *plan = self->null->fit->plan;
    const size_t n = plan->cov->n, p = self->null->fit->design->p, n_units = self->nodes.n_units;
    const size_t width = fammm_most(self->widest, p);
    fammm_nodes_make_room(&self->nodes, &self->arena);
    room->probes = FAMMM_NEW(&room->arena, double, (plan->size * width));
    room->solved = FAMMM_NEW(&room->arena, double, (plan->size * width));
    room->rows = FAMMM_NEW(&room->arena, double, (n * width));
    room->summed = FAMMM_NEW(&room->arena, double, (n_units * width));
    room->theta = FAMMM_NEW(&room->arena, double, plan->cov->n_theta);
    room->linear = FAMMM_NEW(&room->arena, double, (n_units * (p + 1)));
    room->pairs = FAMMM_NEW(&room->arena, double, self->nodes.n_pairs);
    if (self->arena.failed || room->arena.failed)
        return fammm_no_memory(err, "the likelihood's tables");
    FAMMM_TRY(fammm_null_likelihood(self->null, 0, &room->likelihood, err));
    for (size_t i = 0; i < n; i++)
        room->rows[i + self->units[self->unit_of[i]].rank * n] = 1.0;
    FAMMM_TRY(fammm_plan_enter(plan, self->widest, room->rows, room->probes, err));
    return set_nodes(self, room, err);
}

static fammm_status start(fammm_atlas *self, const fammm_blend *blend, fammm_error *err)
{
    const fammm_null *null = self->null;
    const fammm_cov *cov = null->fit->cov;
    fammm_share_lines_start(blend, &self->arena, &self->lines);
    self->nodes = (fammm_nodes){.null = null, .n_tiles = self->lines.lattice.count + 1};
    self->units = FAMMM_NEW(&self->arena, unit, cov->n);
    self->unit_of = FAMMM_NEW(&self->arena, size_t, cov->n);
    fammm_partition blocks;
    FAMMM_TRY(fammm_partition_start(cov, null->cohort.n, null->person, &self->arena, &blocks, err));
    find_units(self, &blocks);
    if (fammm_nodes_bytes(&self->nodes) > MOST_BYTES)
        return FAMMM_OK;
    builder room = {.highest = -INFINITY};
    const fammm_status status = tabulate(self, &room, err);
    fammm_likelihood_free(room.likelihood);
    fammm_arena_release(&room.arena);
    return status;
}

fammm_status fammm_atlas_new(const fammm_null *null, const fammm_blend *blend, fammm_atlas **out,
                             fammm_error *err)
{
    *out = nullptr;
    if (!fammm_share_lines_suit(null->fit))
        return FAMMM_OK;
    fammm_atlas *self = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the likelihood's tables");
    *self = (fammm_atlas){.null = null};
    const fammm_status status = start(self, blend, err);
    if (status == FAMMM_OK && self->is_usable)
        *out = self;
    else
        fammm_atlas_free(self);
    return status;
}

void fammm_atlas_free(fammm_atlas *atlas)
{
    if (atlas)
        fammm_arena_release(&atlas->arena);
    fammm_free(atlas);
}

fammm_atlas_work *fammm_atlas_work_new(const fammm_atlas *atlas, fammm_arena *arena)
{
    const fammm_null *null = atlas->null;
    const fammm_nodes *nodes = &atlas->nodes;
    fammm_atlas_work *work = FAMMM_NEW(arena, fammm_atlas_work, 1);
    const fammm_atlas_work filled = {
        .atlas = atlas,
        .rows = FAMMM_NEW(arena, double, (null->m * null->fit->cov->n)),
        .dosage = FAMMM_NEW(arena, double, null->cohort.n),
        .crests = fammm_crests_new(&atlas->lines, arena),
        .theta = FAMMM_NEW(arena, double, (FAMMM_MOST_STARTS * null->fit->cov->n_theta)),
        .units = fammm_entries_room(nodes->n_units, null->m, arena),
        .pairs = fammm_entries_room(nodes->n_pairs, 2 * null->m - 1, arena),
        .fits = fammm_arena_alloc(arena, nodes->n_tiles, sizeof *filled.fits)};
    if (arena->failed)
        return nullptr;
    *work = filled;
    return work;
}

/* Pair the last listed unit with itself and with those of its block, which start at `first`. */
static void list_pairs(fammm_atlas_work *work, size_t first, size_t count)
{
    const fammm_entries *units = &work->units;
    fammm_entries *pairs = &work->pairs;
    const size_t last = units->count - 1, columns = count == 1 ? 1 : 2;
    const unit *all = work->atlas->units;
    for (size_t e = first; e <= last; e++, pairs->count++) {
        pairs->index[pairs->count] =
            (uint32_t)(all[units->index[last]].first_pair + all[units->index[e]].rank);
        for (size_t g = 0; g < columns; g++)
            for (size_t h = g; h < columns; h++)
                pairs->value[g + h][pairs->count] =
                    units->value[g][last] * units->value[h][e] +
                    (e < last ? units->value[g][e] * units->value[h][last] : 0.0);
    }
}

void fammm_atlas_load(fammm_atlas_work *work, const fammm_carriers *variant, size_t count)
{
    const fammm_atlas *self = work->atlas;
    const size_t n = self->null->fit->cov->n;
    fammm_entries *units = &work->units;
    fammm_null_columns(self->null, variant, count, work->dosage, work->rows);
    units->count = work->pairs.count = 0;
    for (size_t u = 0, first = 0; u < self->nodes.n_units; u++) {
        const double *own = work->rows + self->units[u].row;
        first = self->units[u].rank == 0 ? units->count : first;
        if (*own == 0.0)
            continue;
        units->value[0][units->count] = own[0];
        if (count == 2)
            units->value[1][units->count] = own[n];
        units->index[units->count++] = (uint32_t)u;
        list_pairs(work, first, count);
    }
    for (size_t tile = 0; tile < self->nodes.n_tiles; tile++)
        fammm_nodes_fit(&self->nodes, tile, units, &work->pairs, count, work->fits[tile]);
}

fammm_starts fammm_atlas_starts(fammm_atlas_work *work, size_t m)
{
    const fammm_share_lines *lines = &work->atlas->lines;
    const size_t count = lines->lattice.count;
    for (size_t point = 0; point < count; point++)
        fammm_share_lines_trace(lines, point, &work->fits[point][m - 1], work->crests);
    const fammm_tile_fit *null = &work->fits[count][m - 1];
    return (fammm_starts){fammm_share_lines_choose(lines, work->crests, null, work->theta),
                          work->theta, sqrt(null->volume[0])};
}
