/* Testing sets of variants, such as the rare variants of each gene, against a fitted model. */
#ifndef FAMMM_SETS_H
#define FAMMM_SETS_H

#include <fammm/scan.h>

FAMMM_BEGIN_DECLS

/** Named sets of variants, given by markers, by regions or as sliding windows. */
typedef struct fammm_sets fammm_sets;

/** No sets yet. Each is made by the first addition under its name. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sets_new(fammm_sets **out, fammm_error *err);
/** Read a table with the columns set, marker and optionally weight; or BED intervals, of which
 * those that share a name make one set. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sets_read(const char *path, fammm_sets **out,
                                                       fammm_error *err);
FAMMM_API void fammm_sets_free(fammm_sets *sets);

/** Add every variant of that name.
 * @param weight  What multiplies the effect allele's dosage; or NaN for the default, which is the
 *                minor allele's dosage times the Beta(1, 25) density at its frequency.
 * @retval FAMMM_ERR_DATA  The set has that marker already, with another weight. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sets_add_marker(fammm_sets *sets, const char *set,
                                                             const char *marker, double weight,
                                                             fammm_error *err);
/** Add the variants at positions @p from to @p to, both included, with the default weights. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sets_add_region(fammm_sets *sets, const char *set,
                                                             const char *chromosome, int64_t from,
                                                             int64_t to, fammm_error *err);
/** Also make a set, named like "1:1-4000", of each window of @p size positions that holds a
 * variant.
 * @param step  From one window to the next: between size / 100 and size. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_sets_set_windows(fammm_sets *sets, int64_t size,
                                                              int64_t step, fammm_error *err);

/** Prepare a scan of sets, finding each set's variants in one pass over the source. The model is
 * refitted first if some of its people have no genotypes, or if there are variants to condition on.
 * The scan's notes name the markers not found. Run it by fammm_scan_run_sets() or
 * fammm_scan_write(). A shard of the source is taken as a share of the sets, so that none is cut.
 * @param fit,genotypes,sets  Borrowed.
 * @param options             NULL for the defaults. All are score tests, without interaction. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_from_sets(const fammm_fit *fit,
                                                            fammm_genotypes *genotypes,
                                                            const fammm_sets *sets,
                                                            const fammm_scan_options *options,
                                                            fammm_scan **out, fammm_error *err);

/** One set's tests. Only the library makes these, and it may add fields at the end. A number that
 * does not exist is NaN, and `status` says why. */
typedef struct fammm_set_result {
    const char *set;
    const char *status; /**< "ok", "no_variants", "monomorphic", ... */
    size_t n_variants;  /**< Those tested. */
    size_t n_unusable;  /**< Those found, but monomorphic, collinear, filtered or of weight 0. */
    size_t n_not_found;
    const char *const *not_found; /**< The markers that the source lacks. */
    /** Natural logarithms of the p-values. */
    double log_p_burden, log_p_skat, log_p_skato, log_p_acat;
    double beta, standard_error; /**< For one unit of the weighted sum of dosages. */
} fammm_set_result;

/** Receives a result, valid during the call. */
typedef int fammm_set_fn(const fammm_set_result *result, void *user);

/** Test the sets in a second pass, and then give the results in the order in which the sets were
 * made. A variant is held only until the last of its sets is complete. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_run_sets(fammm_scan *scan, fammm_set_fn *fn,
                                                           void *user, fammm_error *err);

FAMMM_END_DECLS

#endif
