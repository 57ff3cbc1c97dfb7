/* What figures show of a scan, gathered in one pass and in bounded memory. */
#ifndef FAMMM_OVERVIEW_H
#define FAMMM_OVERVIEW_H

#include <fammm/genotypes.h>

FAMMM_BEGIN_DECLS

/** A summary of any number of results, given in any order. A height is -log10 of a p-value. */
typedef struct fammm_overview fammm_overview;

/** No results yet.
 * @param region  NULL, or "CHR" or "CHR:FROM-TO" to use only those; a "chr" prefix does not matter.
 * @param marker  NULL, or a name to use only the variants that have it. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_overview_new(const char *region, const char *marker,
                                                          fammm_overview **out, fammm_error *err);
FAMMM_API void fammm_overview_free(fammm_overview *overview);

/** Add one result.
 * @param site       NULL, or without a chromosome, for a variant that has no place on the map.
 * @param frequency  Of either allele, or NaN.
 * @param log_p      The natural logarithm, or NaN for a variant that was not tested.
 * @retval FAMMM_ERR_LIMIT  There are more than 250,000 chromosomes. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_overview_add(fammm_overview *overview,
                                                          const fammm_site *site, double frequency,
                                                          double log_p, fammm_error *err);
/** Add the rows of a scan's table, gzipped or not. doc/figures.md lists the columns' names.
 * @param trait     NULL, or which of several that the file holds.
 * @param column    NULL, or another column of p-values, such as "p_joint".
 * @param progress  NULL, or told of the rows read. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_overview_add_file(fammm_overview *overview,
                                                               const char *path, const char *trait,
                                                               const char *column,
                                                               fammm_progress_fn *progress,
                                                               void *user, fammm_error *err);

/** Variants by the frequency of the minor allele. A band includes its lower end. */
typedef enum fammm_band {
    FAMMM_BAND_ALL = 0,
    FAMMM_BAND_VERY_RARE = 1,  /**< Below 0.001. */
    FAMMM_BAND_RARE = 2,       /**< 0.001 to 0.01. */
    FAMMM_BAND_LOW = 3,        /**< 0.01 to 0.05. */
    FAMMM_BAND_COMMON = 4,     /**< 0.05 to 0.2. */
    FAMMM_BAND_VERY_COMMON = 5 /**< 0.2 and above. */
} fammm_band;

/** The variants of a band. Only FAMMM_BAND_ALL counts the untested and the zeros. */
typedef struct fammm_overview_info {
    size_t count;    /**< Those that have a p-value. */
    size_t untested; /**< Those that have none. */
    size_t zeros;    /**< Those with p = 0, which is taken as 5e-324, the least double. */
    /** The genomic inflation factor: the median p-value as a chi-square with one degree of freedom,
     * over its expectation. Within 0.002 of exact near 1. NaN for an empty band. */
    double inflation;
} fammm_overview_info;
/** This one goes through a histogram, in well under a millisecond. */
FAMMM_API fammm_overview_info fammm_overview_inspect(const fammm_overview *overview,
                                                     fammm_band band);

/** The height of one rank. The layout is fixed. */
typedef struct fammm_qq_point {
    double expected, observed;
    double lower, upper; /**< 95% limits for independent variants without an effect. */
} fammm_qq_point;

/** The points of a quantile-quantile plot, from the smallest p-value to the largest. Ranks are
 * skipped only as needed to fit @p capacity, and evenly along the axis. Gives their number. */
FAMMM_API size_t fammm_overview_qq(const fammm_overview *overview, fammm_band band, size_t capacity,
                                   fammm_qq_point *points);

/** A chromosome on the map's axis, where a position lies at offset + position. The layout is
 * fixed. */
typedef struct fammm_map_chromosome {
    const char *name;
    int64_t first, last; /**< The extreme positions of its variants. */
    double offset;
} fammm_map_chromosome;

/** One variant, or a column of variants so close that their dots would touch. The layout is fixed.
 */
typedef struct fammm_map_mark {
    double x, low, high;
    size_t chromosome;
} fammm_map_mark;

/** The strongest variant within a million bases. The layout is fixed. */
typedef struct fammm_map_lead {
    const char *marker; /**< Empty if it has no name. */
    size_t chromosome;
    int64_t position;
    double height;
} fammm_map_lead;

/** The variants along the genome, thinned to a thousandth of its length. Only the library makes
 * these, and it may add fields at the end. */
typedef struct fammm_map {
    size_t n_chromosomes, n_marks, n_leads;
    const fammm_map_chromosome *chromosomes; /**< Numbered ones, X, Y, XY, MT, then the others. */
    const fammm_map_mark *marks;
    const fammm_map_lead *leads; /**< The strongest first; at least one, and up to 64. */
} fammm_map;

/** Lay the variants out.
 * @param[out] out  It belongs to the overview, and is valid until any call that may change that.
 * @retval FAMMM_ERR_DATA  No variant has both a p-value and a position. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_overview_map(fammm_overview *overview,
                                                          const fammm_map **out, fammm_error *err);

FAMMM_END_DECLS

#endif
