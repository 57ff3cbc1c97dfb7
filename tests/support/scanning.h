/* Scans of a random study, with their results kept in memory. */
#ifndef FAMMM_TESTS_SCANNING_H
#define FAMMM_TESTS_SCANNING_H

#include "support/oracle.h"

/* `count` variants for each of the study's people, to release with free(). They include rare ones,
 * ones whose effect allele is the major one, missing calls and, if asked, fractional dosages. */
double *scanning_variants(study *s, size_t count, bool fractional);
/* Let the first two of them act on the trait: moderately, and hugely. */
void scanning_add_effects(study *s, const double *variants);
/* One variant as a column over the rows, with the analysed people's mean for a missing call. */
void scanning_column(const study *s, const double *dosage, const double *modifier, double *column);

/* NULL if the back end does not suit the model, or a small study has no maximum. */
fammm_fit *scanning_fit(const study *s, fammm_method method, fammm_backend backend);

/* `interaction` may be NULL. */
fammm_scan_options *scanning_options(fammm_scan_test test, const char *interaction,
                                     double tolerance);

typedef struct scanned {
    size_t count;
    fammm_scan_result *result; /* with no text but the status; release with free() */
    fammm_scan_info info;      /* only its counts outlast the scan */
} scanned;

/* Both must succeed. */
scanned scanning_run(fammm_scan *scan);
scanned scanning_dosages(const fammm_fit *fit, size_t n_samples, size_t count,
                         const double *variants, const fammm_scan_options *options);

/* The largest error of `got`, as a multiple of what the default tolerance allows. */
double scanning_excess(const fammm_scan_result *got, const fammm_scan_result *exact);
void scanning_expect_same_bits(const fammm_scan_result *got, const fammm_scan_result *expected);
/* The estimates and statistics that follow from the dense fits with one and two tested columns. */
fammm_scan_result scanning_expected(bool is_ratio, double null_loglik, size_t count,
                                    const oracle_result *fits);

#endif
