#include "scan/small/lines.h"

#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static constexpr int OUTLIERS = 2;
static constexpr int MOST_PEAKS = FAMMM_MARKS / 2 + 2; /* on a line */
/* The usual range of t. Past its ends the likelihood is nearly linear in the shares. */
static constexpr double FIRST = -5.0;
static constexpr double LAST = 7.0;
static constexpr double LONGEST = 15.0;
static constexpr double LEAST_WEIGHT = 0.03;
/* In shares: how far apart the residual's can be along one ridge, how far apart two starts must be,
 * and what the ends of t's range leave of a variance. */
static constexpr double NEARBY = 0.2;
static constexpr double APART = 0.2;
static constexpr double NOTHING = 0.007;
/* In height: more than a peak can gain between lines; the depth of a plateau; the error that
 * interpolation may have; and a slope in t that is not about to level off. */
static constexpr double HOPELESS = 6.0;
static constexpr double PLATEAU = 0.15;
static constexpr double ROUGH = 0.02;
static constexpr double STEEP = 0.1;

typedef struct peak {
    double height, scale;
    bool is_open; /* the likelihood may rise much further, towards a singular V */
    double share[FAMMM_MOST_PARTS];
} peak;

struct fammm_crest {
    size_t count;
    peak peaks[MOST_PEAKS];
};

bool fammm_share_lines_suit(const fammm_fit *fit)
{
    const fammm_term *residual = &fit->cov->terms[fit->cov->residual];
    const fammm_tie *tie = fit->space->tie + residual->first;
    for (size_t k = 1; k < residual->count; k++)
        if (tie[k].variable != FAMMM_NONE && tie[k].variable != tie[0].variable)
            return false;
    return tie[0].variable != FAMMM_NONE;
}

void fammm_share_lines_start(const fammm_blend *blend, fammm_arena *arena, fammm_share_lines *out)
{
    const fammm_fit *fit = blend->fit;
    out->blend = *blend;
    fammm_chebyshev_start(&out->chebyshev);
    out->residual = fit->space->tie[fit->cov->terms[fit->cov->residual].first].variable;
    const double share = blend->share[out->residual];
    /* A part that is much smaller than another at the null fit needs finer steps. */
    double weight[FAMMM_MOST_PARTS];
    for (size_t k = 0; k + 1 < blend->count; k++)
        weight[k] = sqrt(blend->share[k + (k >= out->residual)] + fmax(share, LEAST_WEIGHT));
    out->lattice = fammm_lattice_start(blend->count - 1, weight, arena);
    const double last = share > 0.0 ? fmax(LAST, 2.5 - log(share)) : LAST;
    out->half_width = 0.5 * fmin(last - FIRST, LONGEST);
    out->middle = last - out->half_width;
}

void fammm_share_lines_shares(const fammm_share_lines *lines, size_t point, double x, double *share)
{
    const double residual = 1.0 / (1.0 + exp(lines->middle + lines->half_width * x));
    const double *others = lines->lattice.share[point];
    for (size_t k = 0; k < lines->blend.count; k++)
        share[k] = k == lines->residual ? residual : (1.0 - residual) * *others++;
}

fammm_crest *fammm_crests_new(const fammm_share_lines *lines, fammm_arena *arena)
{
    return FAMMM_NEW(arena, fammm_crest, lines->lattice.count);
}

static void add_peak(const fammm_share_lines *lines, size_t point, double x, peak found,
                     fammm_crest *out)
{
    fammm_share_lines_shares(lines, point, x, found.share);
    out->peaks[out->count++] = found;
}

/* Where an indefinite matrix cuts a line short, or nearly, only its nodes can be trusted. */
static void find_highest_nodes(const fammm_share_lines *lines, size_t point,
                               const fammm_tile_fit *fit, fammm_crest *out)
{
    const double *height = fit->height;
    for (size_t j = 0; j < FAMMM_TILE; j++)
        if (!isnan(height[j]) && !(j > 0 && height[j - 1] >= height[j]) &&
            !(j + 1 < FAMMM_TILE && height[j + 1] > height[j]))
            add_peak(lines, point, lines->chebyshev.node[j],
                     (peak){height[j], fit->scale[j], true, {}}, out);
}

void fammm_share_lines_trace(const fammm_share_lines *lines, size_t point,
                             const fammm_tile_fit *fit, fammm_crest *crests)
{
    const size_t last = FAMMM_TILE - 1;
    fammm_crest *out = &crests[point];
    out->count = 0;
    if (!(fammm_chebyshev_tail(&lines->chebyshev, fit->height) < ROUGH)) {
        find_highest_nodes(lines, point, fit, out);
        return;
    }
    fammm_peaks peaks;
    fammm_chebyshev_peaks(&lines->chebyshev, fit->height, &peaks);
    if (peaks.slope[0] <= 0.0)
        add_peak(lines, point, -1.0, (peak){fit->height[0], fit->scale[0], false, {}}, out);
    for (size_t k = 0; k < peaks.count; k++) {
        double weight[FAMMM_TILE];
        fammm_chebyshev_weights(&lines->chebyshev, peaks.x[k], weight);
        add_peak(lines, point, peaks.x[k],
                 (peak){fammm_dot(FAMMM_TILE, weight, fit->height),
                        fammm_dot(FAMMM_TILE, weight, fit->scale),
                        false,
                        {}},
                 out);
    }
    const bool is_steep = peaks.slope[1] > STEEP * lines->half_width;
    if (peaks.slope[1] > 0.0)
        add_peak(lines, point, 1.0, (peak){fit->height[last], fit->scale[last], is_steep, {}}, out);
}

/* Whether a neighbouring line has a higher peak nearby. Ties go to the earlier line. */
static bool is_overtopped(const fammm_share_lines *lines, const fammm_crest *crests, size_t point,
                          const peak *own)
{
    const fammm_lattice *lattice = &lines->lattice;
    const size_t residual = lines->residual;
    for (size_t k = 0; k < lattice->degree; k++) {
        const size_t next = lattice->neighbours[k + point * lattice->degree];
        const fammm_crest *beside = &crests[next];
        for (const peak *other = beside->peaks; other < beside->peaks + beside->count; other++)
            if (next != point && other->is_open == own->is_open &&
                fabs(other->share[residual] - own->share[residual]) < NEARBY &&
                (next < point ? other->height >= own->height : other->height > own->height))
                return true;
    }
    return false;
}

/* In the shares, with more for each variance that is about 0 in only one of the two. */
static double distance(size_t parts, const peak *a, const peak *b)
{
    double sum = 0.0;
    for (size_t k = 0; k < parts; k++)
        sum += fabs(a->share[k] - b->share[k]) +
               ((a->share[k] < NOTHING) != (b->share[k] < NOTHING) ? APART : 0.0);
    return sum;
}

/* On a plateau, maxima can lie closer together than the lines. So of the peaks above `least`, give
 * the one that is farthest from those chosen; or NULL if none is apart from them. */
static const peak *find_outlier(const fammm_share_lines *lines, const fammm_crest *crests,
                                double least, size_t count, const peak *const *chosen)
{
    const peak *outlier = nullptr;
    double farthest = APART;
    for (const fammm_crest *own = crests; own < crests + lines->lattice.count; own++)
        for (const peak *next = own->peaks; next < own->peaks + own->count; next++) {
            double nearest = next->height > least ? INFINITY : 0.0;
            for (size_t i = 0; i < count && nearest > farthest; i++)
                nearest = fmin(nearest, distance(lines->blend.count, next, chosen[i]));
            if (nearest > farthest) {
                farthest = nearest;
                outlier = next;
            }
        }
    return outlier;
}

/* Gives their number, or 0 if there are too many. */
static size_t choose(const fammm_share_lines *lines, const fammm_crest *crests, double highest,
                     const peak **chosen)
{
    size_t count = 0;
    for (size_t point = 0; point < lines->lattice.count; point++) {
        const fammm_crest *own = &crests[point];
        for (const peak *next = own->peaks; next < own->peaks + own->count; next++) {
            if ((!next->is_open && next->height < highest - HOPELESS) ||
                is_overtopped(lines, crests, point, next))
                continue;
            if (count == FAMMM_MOST_STARTS - OUTLIERS - 1)
                return 0;
            chosen[count++] = next;
        }
    }
    for (size_t extra = 0; count > 0 && extra < OUTLIERS; extra++) {
        chosen[count] = find_outlier(lines, crests, highest - PLATEAU, count, chosen);
        count += chosen[count] != nullptr;
    }
    return count;
}

size_t fammm_share_lines_choose(const fammm_share_lines *lines, const fammm_crest *crests,
                                const fammm_tile_fit *null, double *theta)
{
    const fammm_cov *cov = lines->blend.fit->cov;
    double highest = -INFINITY;
    for (const fammm_crest *own = crests; own < crests + lines->lattice.count; own++)
        for (const peak *next = own->peaks; next < own->peaks + own->count; next++)
            highest = next->is_open ? highest : fmax(highest, next->height);
    const peak *chosen[FAMMM_MOST_STARTS];
    size_t count = choose(lines, crests, highest, chosen);
    /* If the null fit's shares beat every line, a ridge runs between them. */
    peak own = {null->height[0], null->scale[0], false, {}};
    memcpy(own.share, lines->blend.share, sizeof own.share);
    if (count > 0 && own.height > highest + ROUGH)
        chosen[count++] = &own;
    for (size_t i = 0; i < count; i++, theta += cov->n_theta) {
        fammm_blend_place(&lines->blend, chosen[i]->share, theta);
        fammm_cov_scale(cov, chosen[i]->scale, theta);
    }
    return count;
}
