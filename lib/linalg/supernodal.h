/* Sparse positive definite matrices: analysed once, then factored, solved with and selectively
 * inverted many times. */
#ifndef FAMMM_LINALG_SUPERNODAL_H
#define FAMMM_LINALG_SUPERNODAL_H

#include "core/alloc.h"
#include <fammm/status.h>

/* Rough seconds for the analysis, for a factorisation with its selected inverse and for one column
 * of a solve; and the bytes of the analysis with one factor. */
typedef struct fammm_supernodal_work {
    double analysis, iteration, column, bytes;
} fammm_supernodal_work;

/* Before the analysis: the work if nothing fills in, for `slots` distinct entries among the pairs.
 */
fammm_supernodal_work fammm_supernodal_least_work(double n, double pairs, double slots);

/* A fill-reducing order, and the shape of L in it. Immutable, so threads share it.
 *
 * Supernode s is the columns first[s] to first[s + 1], which have the same ascending rows,
 * rows[row_start[s]] onwards, and are stored as one dense block from value_start[s]. */
typedef struct fammm_analysis {
    size_t n;
    int32_t *position; /* of each of the caller's rows; all else is in the new order */
    size_t n_slots;    /* the distinct entries of the matrix's lower triangle */
    int64_t *start, *index;

    size_t n_supernodes;
    const int64_t *first, *row_start, *rows, *value_start;
    int32_t *owner;       /* the supernode of each column */
    size_t tallest;       /* the most rows below a supernode's own columns */
    size_t largest_panel; /* the most values in them */
    fammm_supernodal_work work;
    void *symbolic; /* CHOLMOD's */
    fammm_arena arena;
} fammm_analysis;

/* Whether this build has CHOLMOD. Without it, an analysis gives FAMMM_ERR_UNSUPPORTED. */
bool fammm_supernodal_is_available(void);

/* The non-zeros are the listed pairs, of either triangle and with any repeats; every diagonal entry
 * must be among them. slot[p] receives the place of pair p in an array of values. */
FAMMM_NODISCARD fammm_status fammm_analysis_new(size_t n, size_t n_pairs, const int32_t *row,
                                                const int32_t *column, int32_t *slot,
                                                fammm_analysis **out, fammm_error *err);
void fammm_analysis_free(fammm_analysis *analysis);

/* Right-hand sides go through L together, as a panel whose rows are contiguous. */
static constexpr int FAMMM_NARROW_PANEL = 4;
static constexpr int FAMMM_WIDE_PANEL = 16;

/* One thread's factor. */
typedef struct fammm_supernodal {
    const fammm_analysis *analysis;
    double *values;  /* by slot: the caller fills in the matrix */
    double *inverse; /* by slot: the same entries of its inverse, after fammm_supernodal_invert */
    double *panel;   /* n rows of `width` values, by position */
    double *l, *z, *work;
    int64_t *places;
    bool is_inverted;
} fammm_supernodal;

/* Everything comes from the arena; an earlier failure in it is reported too. */
FAMMM_NODISCARD fammm_status fammm_supernodal_start(fammm_supernodal *factor,
                                                    const fammm_analysis *analysis,
                                                    fammm_arena *arena, fammm_error *err);
/* FAMMM_ERR_NOT_POSITIVE_DEFINITE also for a pivot that is only rounding error. */
FAMMM_NODISCARD fammm_status fammm_supernodal_factor(fammm_supernodal *factor, double *logdet,
                                                     fammm_error *err);
/* Solve in place in the panel; `width` is that of fammm_panel_width. */
void fammm_supernodal_solve(fammm_supernodal *factor, size_t width);
/* About twice the work of the factorisation; free if already done. */
void fammm_supernodal_invert(fammm_supernodal *factor);

/* The width of the next panel, when so many columns are left. */
static inline size_t fammm_panel_width(size_t columns)
{
    return columns > 2 * (size_t)FAMMM_NARROW_PANEL ? FAMMM_WIDE_PANEL : FAMMM_NARROW_PANEL;
}

typedef struct fammm_supernode {
    size_t first, width; /* its columns */
    size_t below, height;
    const int64_t *rows_below;
    size_t offset; /* of its block, which is height by width */
} fammm_supernode;

static inline fammm_supernode fammm_supernode_at(const fammm_analysis *analysis, size_t s)
{
    const size_t width = analysis->first[s + 1] - analysis->first[s];
    const size_t height = analysis->row_start[s + 1] - analysis->row_start[s];
    return (fammm_supernode){.first = analysis->first[s],
                             .width = width,
                             .below = height - width,
                             .height = height,
                             .rows_below = analysis->rows + analysis->row_start[s] + width,
                             .offset = analysis->value_start[s]};
}

/* The first place from `from` on whose row is at least `row`, which must exist. Gallops. */
static inline size_t fammm_seek_row(const int64_t *rows, size_t from, size_t count, int64_t row)
{
    size_t step = 1;
    while (from + step <= count && rows[from + step - 1] < row) {
        from += step;
        step *= 2;
    }
    while ((step /= 2) > 0)
        from += from + step <= count && rows[from + step - 1] < row ? step : 0;
    return from;
}

#endif
