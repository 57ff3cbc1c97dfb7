/* A way to test variants against a null model. A scan picks one for each trait, in scan.c. */
#ifndef FAMMM_SCAN_TESTER_H
#define FAMMM_SCAN_TESTER_H

#include "scan/moments.h"
#include <fammm/scan.h>

enum {
    FAMMM_SCAN_TESTED,
    FAMMM_SCAN_UNTESTABLE,
    FAMMM_SCAN_FILTERED,
    FAMMM_SCAN_SECOND_ORDER,
    FAMMM_SCAN_FACTORED,
    FAMMM_SCAN_REFITTED,
    FAMMM_SCAN_SHIFTED,
    FAMMM_SCAN_TALLIES
};

/* One thread's share of a test; the first member of each implementation. */
typedef struct fammm_tester fammm_tester;
struct fammm_tester {
    /* Test the `count` variants whose places are `chosen`, into the same places of `results`. Those
     * come with NaN for every estimate and the status "ok"; the scan derives any log_p that is left
     * NaN from its statistic. No result may depend on the other variants. */
    fammm_status (*test)(fammm_tester *self, const fammm_carriers *variants, size_t count,
                         const size_t *chosen, fammm_scan_result *results, fammm_error *err);
    void (*free)(fammm_tester *self);
    /* Its own, if `test` always starts by summing all the chosen variants there; or NULL. */
    fammm_moments *moments;
    size_t tally[FAMMM_SCAN_TALLIES]; /* from FAMMM_SCAN_SECOND_ORDER on */
};

/* What the threads share; likewise a first member. */
typedef struct fammm_procedure fammm_procedure;
struct fammm_procedure {
    /* Places will be below `capacity`. Free `out` on failure too, unless it is NULL. */
    fammm_status (*start)(fammm_procedure *self, size_t capacity, fammm_tester **out,
                          fammm_error *err);
    void (*free)(fammm_procedure *self);
    size_t most_variants; /* in a batch, where each is slow; 0 for no limit */
    size_t common_from;   /* hard calls with this many carriers may come unlisted; 0 for none */
};

/* In these the null model must outlive the result. Free `out` on failure too, unless it is NULL. */

/* The score test of any family, with beta = g'P y / g'P g and the error (g'P g)^-1/2. With
 * `saddlepoint`, those of a binomial or Poisson trait are replaced in the tail. */
FAMMM_NODISCARD fammm_status fammm_score_test_new(const fammm_null *null, bool saddlepoint,
                                                  double tolerance, fammm_procedure **out,
                                                  fammm_error *err);
/* The likelihood-ratio or Wald test of a Gaussian trait. */
FAMMM_NODISCARD fammm_status fammm_refit_test_new(const fammm_null *null, fammm_scan_test kind,
                                                  double tolerance, fammm_procedure **out,
                                                  fammm_error *err);
/* The same for a binomial or Poisson trait. */
FAMMM_NODISCARD fammm_status fammm_glmm_refit_test_new(const fammm_null *null, fammm_scan_test kind,
                                                       double tolerance, fammm_procedure **out,
                                                       fammm_error *err);

/* The model with the first one or two tested columns. */
typedef struct fammm_effect {
    double beta, se; /* of the last column */
    double joint;    /* the statistic of all its columns */
} fammm_effect;

/* Above this a Wald statistic is owed five digits, and its error is first order in theta's. So its
 * refit goes on until the gain that is left is smaller by the second number. */
static constexpr double FAMMM_WALD_HIT = 12.0;
static constexpr double FAMMM_WALD_HIT_GAIN = 1e-4;

/* The last of p estimates, with the Wald statistic b'C^-1 b of the last m, which is 1 or 2. */
fammm_effect fammm_wald_effect(size_t p, const double *beta, const double *beta_cov, size_t m);

/* Fill in the estimates and statistics from the first `count` of the nested models. With a
 * likelihood ratio, the interaction's statistic is the difference of the joint ones. */
void fammm_result_fill(fammm_scan_result *result, bool is_ratio, size_t count,
                       const fammm_effect *effects);

/* How many of the null's tested columns are not collinear; otherwise this sets the status. */
static inline size_t fammm_result_columns(fammm_scan_result *result, const fammm_null *null,
                                          const fammm_products *products)
{
    if (products->columns < null->m)
        result->status = products->columns ? "interaction_collinear" : "collinear";
    return products->columns;
}

#endif
