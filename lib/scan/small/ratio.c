/* V(h) turns singular at one h below the null fit's and at one above, on or beyond the bounds
 * unless a matrix is indefinite. With L and H those two matrices, V is a multiple of L + e^t H. In
 * t, the profile likelihood, beta and its variance are analytic within pi of the real line, since
 * each is made of sums c_i / (e^t + d_i) with positive c and d. So a tile of Chebyshev nodes gives
 * them to about 1e-9 over a stretch of t, and a few tiles cover the range. */
#include "scan/small/ratio.h"

#include "core/error.h"
#include "fit/attempt.h"
#include "linalg/dense.h"
#include "scan/exact.h"
#include "scan/small/chebyshev.h"
#include "scan/small/pencil.h"
#include "varcomp/ols.h"

#include <math.h>
#include <string.h>

/* Beyond these, variants seldom need a refit, and the tables would not repay their making. */
static constexpr double MOST_CUBES = 2.5e8;
static constexpr double MOST_BYTES = 64 << 20;
/* The most that a tile covers of t; and a step within one that tells the slope. */
static constexpr double STRETCH = 4.5;
static constexpr double NUDGE = 1e-4;
/* An eigenvalue of V at a bound, against its value at the centre: below the first it is zero, and
 * below the second the matrix is indefinite. */
static constexpr double SINGULAR = 1e-12;
static constexpr double INDEFINITE = -1e-7;
/* Towards a singular V, the range ends this far from the centre and past the null fit. A
 * likelihood that has levelled off there has its maximum in the limit. */
static constexpr double FROM_CENTRE = 16.0;
static constexpr double FROM_NULL = 2.0;
static constexpr double LEVEL = 0.02;
static constexpr double TO_SPIKE = 6.2; /* about where it begins */

struct fammm_ratio {
    const fammm_null *null;
    fammm_promise promise;
    bool is_global; /* the null fit took the highest maximum, and not just the one uphill */
    fammm_pencil pencil;
    fammm_chebyshev chebyshev;
    fammm_nodes nodes;
    double first, half_width; /* in t: the range's start, and half of a tile */
    double steepest[2];       /* each end is a maximum if the height rises to it by less */
    double cost;

    /* At the null fit. */
    size_t null_tile;
    double null_place, null_height;
    double *data;   /* T [X y], with X'V^-1 X = I and X'V^-1 y = 0 */
    double *solved; /* V^-1 times that */
    fammm_arena arena;
};

struct fammm_ratio_work {
    const fammm_ratio *ratio;
    double *rows, *dosage;
    fammm_entries units, pairs;
    fammm_tile_fit (*fits)[2];
};

typedef struct builder {
    double slope[2]; /* the greatest and the least, which make V singular below and above */
    double *weight, *data, *solved, *factor;
    fammm_ols ols;
    fammm_arena arena;
} builder;

/* The eigenvalue that vanishes at the lower or the upper singular point. */
static double margin(const fammm_ratio *self, const builder *room, int side, double h)
{
    return 1.0 + room->slope[side] * (h - self->pencil.centre);
}

static double coordinate(const fammm_ratio *self, const builder *room, double h)
{
    return log(fmax(margin(self, room, 0, h), 1e-16) / room->slope[0]) -
           log(fmax(margin(self, room, 1, h), 1e-16) / -room->slope[1]);
}

/* Recombine `data` in the builder so that it is white at t. False if rounding prevents it. */
static bool whiten(const fammm_ratio *self, builder *room, double t, fammm_null_node *out)
{
    const fammm_pencil *pencil = &self->pencil;
    const size_t size = pencil->size, p = self->null->fit->design->p;
    const double ratio = exp(t);
    double *x = room->data, *y = x + size * p, *beta = room->factor + p * p;
    *out = (fammm_null_node){.pairs = room->weight, .linear = room->solved};
    for (size_t i = 0; i < size; i++) {
        const double slope = pencil->slope[i];
        const double d = (1.0 - slope / room->slope[0]) + ratio * (1.0 - slope / room->slope[1]);
        room->weight[i] = pencil->sign[i] * (1.0 + ratio) / d;
        out->logdet -= pencil->sign[i] * log(fabs(room->weight[i]));
    }
    for (size_t i = 0; i < size * p; i++)
        room->solved[i] = room->weight[i % size] * x[i];
    fammm_lower_product(p, size, 1.0, x, room->solved, 0.0, room->factor);
    if (!fammm_cholesky(p, room->factor, p))
        return false;
    if (self->null->fit->options.method == FAMMM_METHOD_REML)
        out->logdet += fammm_cholesky_logdet(p, room->factor, p);
    fammm_divide_by_lower(true, size, p, room->factor, p, x, size);
    fammm_divide_by_lower(true, size, p, room->factor, p, room->solved, size);
    fammm_gemm(true, false, p, 1, size, 1.0, room->solved, size, y, size, 0.0, beta, p);
    fammm_gemm(false, false, size, 1, p, -1.0, x, size, beta, p, 1.0, y, size);
    for (size_t i = 0; i < size; i++)
        room->solved[i + size * p] = room->weight[i] * y[i];
    out->rss = fammm_dot(size, y, room->solved + size * p);
    return out->rss > 0.0;
}

/* Cut the range into tiles, and give the null fit's t. */
static double lay_out(fammm_ratio *self, const builder *room, const fammm_blend *blend)
{
    const double centre = coordinate(self, room, self->pencil.centre);
    const double null = coordinate(self, room, blend->share[1]);
    double end[2];
    for (int side = 0; side < 2; side++) {
        const double far = blend->is_shunned[side] ? TO_SPIKE : FROM_CENTRE;
        end[side] =
            side ? fmax(centre + far, null + FROM_NULL) : fmin(centre - far, null - FROM_NULL);
        /* A spike's bound is passed over like one that lies beyond a singular V. */
        const double left = blend->is_shunned[side] ? -INFINITY : margin(self, room, side, side);
        self->steepest[side] = left > SINGULAR ? INFINITY : left > INDEFINITE ? LEVEL : 0.0;
        if (left > SINGULAR)
            end[side] = coordinate(self, room, side);
    }
    const double tiles = fmax(ceil((end[1] - end[0]) / STRETCH), 1.0);
    self->nodes =
        (fammm_nodes){self->null, (size_t)tiles, self->pencil.size, self->pencil.size, nullptr};
    self->first = end[0];
    self->half_width = 0.5 * (end[1] - end[0]) / tiles;
    const double place = (null - end[0]) / (end[1] - end[0]) * tiles;
    const double tile = fmax(fmin(floor(place), tiles - 1.0), 0.0);
    self->null_tile = (size_t)tile;
    self->null_place = 2.0 * (place - tile) - 1.0;
    return null;
}

static bool tabulate(fammm_ratio *self, builder *room, double null)
{
    const size_t size = self->pencil.size, p = room->ols.p, bytes = size * (p + 1) * sizeof(double);
    fammm_null_node node;
    for (size_t k = 0; k <= p; k++)
        fammm_pencil_enter(&self->pencil, room->ols.columns + k * room->ols.n,
                           room->data + k * size);
    if (!whiten(self, room, null, &node))
        return false;
    self->null_height = fammm_node_height(self->null, &node);
    memcpy(self->data, room->data, bytes);
    memcpy(self->solved, room->solved, bytes);
    for (size_t j = 0; j < self->nodes.n_tiles * FAMMM_TILE; j++) {
        const size_t tile = j / FAMMM_TILE;
        const double x = (double)(2 * tile + 1) + self->chebyshev.node[j % FAMMM_TILE];
        memcpy(room->data, self->data, bytes);
        if (!whiten(self, room, self->first + self->half_width * x, &node))
            return false;
        fammm_nodes_set(&self->nodes, j, &node);
    }
    return true;
}

static fammm_status make_tables(fammm_ratio *self, builder *room, const fammm_blend *blend,
                                bool *is_usable, fammm_error *err)
{
    const size_t size = self->pencil.size, p = self->null->fit->design->p;
    for (size_t i = 0; i < size; i++) {
        room->slope[0] = fmax(room->slope[0], self->pencil.slope[i]);
        room->slope[1] = fmin(room->slope[1], self->pencil.slope[i]);
    }
    if (!(room->slope[0] > 1e-6 && room->slope[1] < -1e-6))
        return FAMMM_OK;
    fammm_chebyshev_start(&self->chebyshev);
    const double null = lay_out(self, room, blend);
    if (fammm_nodes_bytes(&self->nodes) > MOST_BYTES)
        return FAMMM_OK;
    self->cost += fammm_nodes_bytes(&self->nodes) / sizeof(double);
    fammm_nodes_make_room(&self->nodes, &self->arena);
    self->data = FAMMM_NEW(&self->arena, double, (size * (p + 1)));
    self->solved = FAMMM_NEW(&self->arena, double, (size * (p + 1)));
    room->weight = FAMMM_NEW(&room->arena, double, size);
    room->data = FAMMM_NEW(&room->arena, double, (size * (p + 1)));
    room->solved = FAMMM_NEW(&room->arena, double, (size * (p + 1)));
    room->factor = FAMMM_NEW(&room->arena, double, (p * (p + 1)));
    if (self->arena.failed || room->arena.failed)
        return fammm_no_memory(err, "the likelihood's tables");
    FAMMM_TRY(fammm_ols_start(self->null->fit->design, &room->ols, err));
    *is_usable = tabulate(self, room, null);
    return FAMMM_OK;
}

static fammm_status start(fammm_ratio *self, const fammm_blend *blend, bool *is_usable,
                          fammm_error *err)
{
    fammm_partition blocks;
    FAMMM_TRY(fammm_partition_start(blend->fit->cov, 0, nullptr, &self->arena, &blocks, err));
    double cubes = 0.0;
    for (size_t b = 0; b < blocks.count; b++) {
        const double order = (double)(blocks.start[b + 1] - blocks.start[b]);
        self->cost += 0.5 * order * order;
        cubes += order * order * order;
    }
    if (cubes > MOST_CUBES)
        return FAMMM_OK;
    FAMMM_TRY(fammm_pencil_start(blend, &blocks, &self->arena, &self->pencil, err));
    builder room = {};
    const fammm_status status = make_tables(self, &room, blend, is_usable, err);
    fammm_ols_release(&room.ols);
    fammm_arena_release(&room.arena);
    return status;
}

fammm_status fammm_ratio_new(const fammm_null *null, const fammm_blend *blend,
                             fammm_promise promise, fammm_ratio **out, fammm_error *err)
{
    *out = nullptr;
    fammm_ratio *self = fammm_alloc(1, sizeof *self);
    if (!self)
        return fammm_no_memory(err, "the likelihood's tables");
    self->null = null;
    self->promise = promise;
    self->is_global = fammm_attempt_has_other_starts(null->fit);
    bool is_usable = false;
    const fammm_status status = start(self, blend, &is_usable, err);
    if (is_usable)
        *out = self;
    else
        fammm_ratio_free(self);
    return status;
}

void fammm_ratio_free(fammm_ratio *ratio)
{
    if (ratio)
        fammm_arena_release(&ratio->arena);
    fammm_free(ratio);
}

double fammm_ratio_cost(const fammm_ratio *ratio)
{
    return ratio->cost;
}

fammm_ratio_work *fammm_ratio_work_new(const fammm_ratio *ratio, fammm_arena *arena)
{
    const fammm_null *null = ratio->null;
    const size_t size = ratio->pencil.size;
    fammm_ratio_work *work = FAMMM_NEW(arena, fammm_ratio_work, 1);
    const fammm_ratio_work filled = {
        .ratio = ratio,
        .rows = FAMMM_NEW(arena, double, (null->m * null->fit->cov->n)),
        .dosage = FAMMM_NEW(arena, double, null->cohort.n),
        .units = fammm_entries_room(size, null->m, arena),
        .pairs = fammm_entries_room(size, 2 * null->m - 1, arena),
        .fits = fammm_arena_alloc(arena, ratio->nodes.n_tiles, sizeof *filled.fits)};
    if (arena->failed)
        return nullptr;
    *work = filled;
    work->units.count = work->pairs.count = size;
    for (uint32_t i = 0; i < size; i++)
        work->units.index[i] = work->pairs.index[i] = i;
    return work;
}

/* Taking off what X explains at the null fit changes no result, and spares B a cancellation. */
static void enter(fammm_ratio_work *work, const fammm_carriers *variant, size_t count)
{
    const fammm_ratio *self = work->ratio;
    const fammm_design *design = self->null->fit->design;
    const size_t size = self->pencil.size;
    fammm_null_columns(self->null, variant, count, work->dosage, work->rows);
    for (size_t g = 0; g < count; g++) {
        double *own = work->units.value[g];
        fammm_pencil_enter(&self->pencil, work->rows + g * design->n, own);
        for (size_t k = 0; k < design->p; k++)
            fammm_axpy(size, -fammm_dot(size, self->solved + k * size, own), self->data + k * size,
                       own);
        for (size_t h = 0; h <= g; h++)
            for (size_t i = 0; i < size; i++)
                work->pairs.value[g + h][i] = own[i] * work->units.value[h][i];
    }
}

typedef struct peak {
    const fammm_tile_fit *fit; /* NULL for none */
    size_t tile;
    double x, height, weight[FAMMM_TILE];
} peak;

/* Of the model with m + 1 columns. */
static peak peak_at(const fammm_ratio_work *work, size_t m, size_t tile, double x)
{
    peak out = {.fit = &work->fits[tile][m], .tile = tile, .x = x};
    fammm_chebyshev_weights(&work->ratio->chebyshev, x, out.weight);
    out.height = fammm_dot(FAMMM_TILE, out.weight, out.fit->height);
    return out;
}

/* One pass up the range. */
typedef struct sweep {
    const fammm_ratio_work *work;
    size_t m;
    const peak *start;
    double uphill; /* 0 for the highest peak; or 1 or -1 for the nearest that way of the start */
    peak best;
} sweep;

static void consider(sweep *pass, size_t tile, double x)
{
    const double offset = 2.0 * ((double)tile - (double)pass->start->tile) + x - pass->start->x;
    if (pass->uphill * offset < -10.0 * NUDGE || (pass->uphill > 0.0 && pass->best.fit))
        return;
    const peak next = peak_at(pass->work, pass->m, tile, x);
    if (pass->uphill != 0.0 || next.height > pass->best.height)
        pass->best = next;
}

/* False if a value is missing. */
static bool find_peak(const fammm_ratio_work *work, size_t m, const peak *start, peak *out)
{
    const fammm_ratio *self = work->ratio;
    sweep pass = {.work = work, .m = m, .start = start, .best.height = -INFINITY};
    if (!self->is_global)
        pass.uphill =
            copysign(1.0, peak_at(work, m, start->tile, start->x + NUDGE).height - start->height);
    double slope = 0.0;
    for (size_t tile = 0; tile < self->nodes.n_tiles; tile++) {
        fammm_peaks peaks;
        fammm_chebyshev_peaks(&self->chebyshev, work->fits[tile][m].height, &peaks);
        const double first = peaks.slope[0] / self->half_width;
        if (!isfinite(first))
            return false;
        if (!(first > 0.0) && (tile == 0 ? -first < self->steepest[0] : slope > 0.0))
            consider(&pass, tile, -1.0);
        for (size_t k = 0; k < peaks.count; k++)
            consider(&pass, tile, peaks.x[k]);
        slope = peaks.slope[1] / self->half_width;
    }
    if (slope > 0.0 && slope < self->steepest[1])
        consider(&pass, self->nodes.n_tiles - 1, 1.0);
    *out = pass.best;
    return true;
}

static double interpolate(const peak *at, const double *values)
{
    return fammm_dot(FAMMM_TILE, at->weight, values);
}

/* Whether no tile is so rough that it could hide a peak. */
static bool is_smooth(const fammm_ratio_work *work, size_t m)
{
    const fammm_ratio *self = work->ratio;
    for (size_t tile = 0; tile < self->nodes.n_tiles; tile++)
        if (!(fammm_chebyshev_tail(&self->chebyshev, work->fits[tile][m].height) < 1e-4))
            return false;
    return true;
}

bool fammm_ratio_test(fammm_ratio_work *work, const fammm_carriers *variant, size_t count,
                      fammm_effect *effects, size_t *done)
{
    const fammm_ratio *self = work->ratio;
    enter(work, variant, count);
    for (size_t tile = 0; tile < self->nodes.n_tiles; tile++)
        fammm_nodes_fit(&self->nodes, tile, &work->units, &work->pairs, count, work->fits[tile]);
    /* The larger model starts from the smaller one's maximum. */
    peak top = {.tile = self->null_tile, .x = self->null_place};
    for (*done = 0; *done < count; ++*done) {
        const peak start = peak_at(work, *done, top.tile, top.x);
        if (!find_peak(work, *done, &start, &top))
            return false;
        /* Uphill of the start, the likelihood may rise all the way to a singular V. */
        const double at_null = peak_at(work, *done, self->null_tile, self->null_place).height;
        if (top.height < fmin(start.height, at_null) - 2e-6)
            return is_smooth(work, *done);
        /* Under REML it is level if the variant takes the last contrast that informs the ratio. */
        if (fabs(top.height - start.height) < 1e-9)
            top = start;
        const double se = sqrt(interpolate(&top, top.fit->variance));
        const double change =
            interpolate(&top, top.fit->volume) / interpolate(&start, start.fit->volume);
        if (!(change > 0.0 && se > 0.0) || fammm_is_degenerate(sqrt(change)) ||
            fammm_chebyshev_tail(&self->chebyshev, top.fit->height) >
                0.01 * self->promise.tolerance)
            return false;
        effects[*done] = (fammm_effect){interpolate(&top, top.fit->beta), se,
                                        self->promise.is_ratio ? top.height - self->null_height
                                                               : interpolate(&top, top.fit->wald)};
    }
    return true;
}
