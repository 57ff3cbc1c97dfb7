/* The likelihood is often sharp in the residual's share and flat in the rest, and such a ridge
 * would give a plain grid many false peaks. So each point of a lattice over the other parts is a
 * line, along which a tile of nodes interpolates in t, the log of their sum over the residual, as
 * in ratio.c. A line's peak is a start unless a neighbouring line has a higher one nearby. One more
 * tile holds the null fit.
 *
 * The rows of a person that share their modifier have the same tested columns, so they make one
 * unit, and visits cost nothing. */
#include "scan/small/atlas.h"

#include "core/error.h"
#include "core/sizes.h"
#include "linalg/dense.h"
#include "scan/small/chebyshev.h"
#include "scan/small/lattice.h"

#include <math.h>
#include <string.h>

enum {
    MOST_STARTS = 12,
    MOST_PEAKS = FAMMM_MARKS / 2 + 2 /* on a line */
};
/* The usual range of t. Past its ends the likelihood is nearly linear in the shares. */
static const double FIRST = -5.0, LAST = 7.0, LONGEST = 15.0;
/* In the residual's share, how far apart two lines' peaks can be on one ridge. */
static const double NEARBY = 0.2;
/* In height, more than a peak can gain between lines; and the error that interpolation may have. */
static const double HOPELESS = 6.0, ROUGH = 0.02;
static const double MOST_BYTES = 128 << 20;

typedef struct unit {
    size_t row;        /* any of its own */
    size_t rank;       /* within its block */
    size_t first_pair; /* with the block's first unit; the others follow, up to itself */
} unit;

struct fammm_atlas {
    const fammm_null *null;
    fammm_blend blend;
    size_t residual;           /* its part */
    double middle, half_width; /* of t's range */
    fammm_lattice lattice;
    fammm_chebyshev chebyshev;
    fammm_nodes nodes;
    unit *units;
    size_t *unit_of; /* each row */
    size_t widest;   /* block, in units */
    fammm_arena arena;
};

typedef struct peak {
    double residual; /* its share */
    double height, scale;
    bool is_open; /* the likelihood may rise much further, towards a singular V */
} peak;

typedef struct line {
    size_t count;
    peak peaks[MOST_PEAKS];
} line;

struct fammm_atlas_work {
    const fammm_atlas *atlas;
    double *rows, *dosage, *theta;
    line *lines;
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

/* Each of several residual variances can have a peak at 0 that is too narrow for the lattice. */
static bool has_one_residual(const fammm_fit *fit)
{
    const fammm_term *residual = &fit->cov->terms[fit->cov->residual];
    const fammm_tie *tie = fit->space->tie + residual->first;
    for (size_t k = 1; k < residual->count; k++)
        if (tie[k].variable != FAMMM_NONE && tie[k].variable != tie[0].variable)
            return false;
    return tie[0].variable != FAMMM_NONE;
}

static void find_range(fammm_atlas *self)
{
    const fammm_fit *fit = self->null->fit;
    self->residual = fit->space->tie[fit->cov->terms[fit->cov->residual].first].variable;
    const double share = self->blend.share[self->residual];
    const double last = share > 0.0 ? fmax(LAST, 2.5 - log(share)) : LAST;
    self->half_width = 0.5 * fmin(last - FIRST, LONGEST);
    self->middle = last - self->half_width;
}

static double residual_share(const fammm_atlas *self, double x)
{
    return 1.0 / (1.0 + exp(self->middle + self->half_width * x));
}

static void find_shares(const fammm_atlas *self, size_t point, double residual, double *share)
{
    const double *others = self->lattice.share[point];
    for (size_t k = 0; k < self->blend.count; k++)
        share[k] = k == self->residual ? residual : (1.0 - residual) * *others++;
}

typedef struct builder {
    fammm_likelihood *likelihood;
    double *probes, *solved; /* in the plan's basis; column j marks unit j of every block */
    double *rows, *summed;
    double *theta, *linear, *pairs;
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

static fammm_status set_node(fammm_atlas *self, builder *room, size_t index, const double *share,
                             fammm_error *err)
{
    fammm_likelihood *at = room->likelihood;
    const size_t p = at->p, n_units = self->nodes.n_units;
    double loglik, *root = at->beta_cov;
    fammm_blend_place(&self->blend, share, room->theta);
    FAMMM_TRY(at->objective.value(&at->objective, room->theta, &loglik, err));
    if (!fammm_cholesky(p, root, p))
        return FAMMM_ERR_NOT_POSITIVE_DEFINITE;
    for (size_t j = 0; j < p; j++)
        memset(root + j * p, 0, j * sizeof *root);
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
    const double logdet = at->logdet - (at->restricted ? fammm_cholesky_logdet(p, root, p) : 0.0);
    fammm_nodes_set(&self->nodes, index,
                    &(fammm_null_node){room->pairs, room->linear, logdet, at->rss});
    return FAMMM_OK;
}

static fammm_status tabulate(fammm_atlas *self, builder *room, fammm_error *err)
{
    const fammm_plan *plan = self->null->fit->plan;
    const size_t n = plan->cov->n, p = self->null->fit->design->p, n_units = self->nodes.n_units;
    const size_t width = fammm_most(self->widest, p), count = self->lattice.count * FAMMM_TILE;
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
    for (size_t j = 0; j <= count; j++) {
        double share[FAMMM_MOST_PARTS];
        const double x = self->chebyshev.node[j % FAMMM_TILE];
        if (j < count)
            find_shares(self, j / FAMMM_TILE, residual_share(self, x), share);
        const fammm_status status =
            set_node(self, room, j, j < count ? share : self->blend.share, err);
        if (status != FAMMM_ERR_NOT_POSITIVE_DEFINITE)
            FAMMM_TRY(status);
    }
    return FAMMM_OK;
}

static fammm_status start(fammm_atlas *self, fammm_error *err)
{
    const fammm_null *null = self->null;
    const fammm_cov *cov = null->fit->cov;
    find_range(self);
    fammm_chebyshev_start(&self->chebyshev);
    self->lattice = fammm_lattice_start(self->blend.count - 1, &self->arena);
    self->nodes = (fammm_nodes){.null = null, .n_tiles = self->lattice.count + 1};
    self->units = FAMMM_NEW(&self->arena, unit, cov->n);
    self->unit_of = FAMMM_NEW(&self->arena, size_t, cov->n);
    fammm_partition blocks;
    FAMMM_TRY(fammm_partition_start(cov, null->cohort.n, null->person, &self->arena, &blocks, err));
    find_units(self, &blocks);
    if (fammm_nodes_bytes(&self->nodes) > MOST_BYTES)
        return FAMMM_OK;
    builder room = {0};
    const fammm_status status = tabulate(self, &room, err);
    fammm_likelihood_free(room.likelihood);
    fammm_arena_release(&room.arena);
    return status;
}

fammm_status fammm_atlas_new(const fammm_null *null, const fammm_blend *blend, fammm_atlas **out,
                             fammm_error *err)
{
    *out = NULL;
    if (!has_one_residual(null->fit))
        return FAMMM_OK;
    fammm_atlas *self = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the likelihood's tables");
    *self = (fammm_atlas){.null = null, .blend = *blend};
    const fammm_status status = start(self, err);
    if (status == FAMMM_OK && self->nodes.values)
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
        .lines = FAMMM_NEW(arena, line, atlas->lattice.count),
        .theta = FAMMM_NEW(arena, double, (MOST_STARTS * null->fit->cov->n_theta)),
        .units = fammm_entries_room(nodes->n_units, null->m, arena),
        .pairs = fammm_entries_room(nodes->n_pairs, 2 * null->m - 1, arena),
        .fits = fammm_arena_alloc(arena, nodes->n_tiles, sizeof *filled.fits)};
    if (arena->failed)
        return NULL;
    *work = filled;
    return work;
}

/* Pair the last listed unit with itself and with those of its block, which start at `first`. */
static void list_pairs(fammm_atlas_work *work, size_t first, size_t count)
{
    const fammm_entries *units = &work->units;
    fammm_entries *pairs = &work->pairs;
    const size_t last = units->count - 1;
    const unit *all = work->atlas->units;
    for (size_t e = first; e <= last; e++, pairs->count++) {
        pairs->index[pairs->count] =
            (uint32_t)(all[units->index[last]].first_pair + all[units->index[e]].rank);
        for (size_t g = 0; g < count; g++)
            for (size_t h = g; h < count; h++)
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
        for (size_t g = 0; g < count; g++)
            units->value[g][units->count] = own[g * n];
        units->index[units->count++] = (uint32_t)u;
        list_pairs(work, first, count);
    }
    for (size_t tile = 0; tile < self->nodes.n_tiles; tile++)
        fammm_nodes_fit(&self->nodes, tile, units, &work->pairs, count, work->fits[tile]);
}

static void add_peak(const fammm_atlas *self, const fammm_tile_fit *fit, double x, bool is_open,
                     line *out)
{
    double weight[FAMMM_TILE];
    fammm_chebyshev_weights(&self->chebyshev, x, weight);
    out->peaks[out->count++] =
        (peak){residual_share(self, x), fammm_dot(FAMMM_TILE, weight, fit->height),
               fammm_dot(FAMMM_TILE, weight, fit->scale), is_open};
}

/* Where an indefinite matrix cuts a line short, or nearly, only its nodes can be trusted. */
static void find_highest_nodes(const fammm_atlas *self, const fammm_tile_fit *fit, line *out)
{
    const double *height = fit->height;
    for (size_t j = 0; j < FAMMM_TILE; j++)
        if (!isnan(height[j]) && !(j > 0 && height[j - 1] >= height[j]) &&
            !(j + 1 < FAMMM_TILE && height[j + 1] > height[j]))
            out->peaks[out->count++] = (peak){residual_share(self, self->chebyshev.node[j]),
                                              height[j], fit->scale[j], true};
}

static void find_peaks(const fammm_atlas *self, const fammm_tile_fit *fit, line *out)
{
    out->count = 0;
    if (!(fammm_chebyshev_tail(&self->chebyshev, fit->height) < ROUGH)) {
        find_highest_nodes(self, fit, out);
        return;
    }
    fammm_peaks peaks;
    fammm_chebyshev_peaks(&self->chebyshev, fit->height, &peaks);
    if (peaks.slope[0] <= 0.0)
        add_peak(self, fit, -1.0, false, out);
    for (size_t k = 0; k < peaks.count; k++)
        add_peak(self, fit, peaks.x[k], false, out);
    if (peaks.slope[1] > 0.0)
        add_peak(self, fit, 1.0, peaks.slope[1] > 0.1 * self->half_width, out);
}

/* Ties go to the earlier line. */
static bool is_overtopped(const fammm_atlas_work *work, size_t point, const peak *own)
{
    const fammm_lattice *lattice = &work->atlas->lattice;
    for (size_t k = 0; k < lattice->degree; k++) {
        const size_t next = lattice->neighbours[k + point * lattice->degree];
        const line *beside = &work->lines[next];
        for (const peak *other = beside->peaks; other < beside->peaks + beside->count; other++)
            if (next != point && other->is_open == own->is_open &&
                fabs(other->residual - own->residual) < NEARBY &&
                (next < point ? other->height >= own->height : other->height > own->height))
                return true;
    }
    return false;
}

fammm_starts fammm_atlas_starts(fammm_atlas_work *work, size_t m)
{
    const fammm_atlas *self = work->atlas;
    const fammm_cov *cov = self->null->fit->cov;
    const size_t count = self->lattice.count;
    double highest = -INFINITY, share[FAMMM_MOST_PARTS];
    for (size_t point = 0; point < count; point++) {
        line *own = &work->lines[point];
        find_peaks(self, &work->fits[point][m - 1], own);
        for (const peak *top = own->peaks; top < own->peaks + own->count; top++)
            highest = top->is_open ? highest : fmax(highest, top->height);
    }
    fammm_starts starts = {0, work->theta, sqrt(work->fits[count][m - 1].volume[0])};
    for (size_t point = 0; point < count; point++) {
        const line *own = &work->lines[point];
        for (const peak *top = own->peaks; top < own->peaks + own->count; top++) {
            if ((!top->is_open && top->height < highest - HOPELESS) ||
                is_overtopped(work, point, top))
                continue;
            if (starts.count == MOST_STARTS)
                return (fammm_starts){0};
            double *theta = work->theta + starts.count++ * cov->n_theta;
            find_shares(self, point, top->residual, share);
            fammm_blend_place(&self->blend, share, theta);
            fammm_cov_scale(cov, top->scale, theta);
        }
    }
    return starts;
}
