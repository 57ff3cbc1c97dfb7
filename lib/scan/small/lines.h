/* Lines through the shares of a blend, and the starts that a likelihood along them suggests.
 *
 * The likelihood is often sharp in the residual's share and flat in the rest, and such a ridge
 * would give a plain grid many false peaks. So each point of a lattice over the other parts is a
 * line, along which a tile of nodes interpolates in t, the log of their sum over the residual. */
#ifndef FAMMM_SCAN_SMALL_LINES_H
#define FAMMM_SCAN_SMALL_LINES_H

#include "scan/small/chebyshev.h"
#include "scan/small/lattice.h"

static constexpr int FAMMM_MOST_STARTS = 14;

/* Immutable. */
typedef struct fammm_share_lines {
    fammm_blend blend;
    size_t residual;           /* its part */
    double middle, half_width; /* of t's range */
    fammm_lattice lattice;
    fammm_chebyshev chebyshev;
} fammm_share_lines;

/* Whether the residual has one free variance. Each of several can have a peak at 0 that is too
 * narrow for the lattice. */
bool fammm_share_lines_suit(const fammm_fit *fit);
/* For a blend of 3 parts or more that suits. Check the arena afterwards. */
void fammm_share_lines_start(const fammm_blend *blend, fammm_arena *arena, fammm_share_lines *out);
/* The shares at x, from -1 to 1, along the line of a lattice point. */
void fammm_share_lines_shares(const fammm_share_lines *lines, size_t point, double x,
                              double *share);

/* The peaks along one line. */
typedef struct fammm_crest fammm_crest;

/* One for each line. */
fammm_crest *fammm_crests_new(const fammm_share_lines *lines, fammm_arena *arena);
/* Set that point's crest. */
void fammm_share_lines_trace(const fammm_share_lines *lines, size_t point,
                             const fammm_tile_fit *fit, fammm_crest *crests);
/* Set theta for each start, and give their number; 0 if there would be too many. The first node of
 * `null` is at the null fit. */
size_t fammm_share_lines_choose(const fammm_share_lines *lines, const fammm_crest *crests,
                                const fammm_tile_fit *null, double *theta);

#endif
