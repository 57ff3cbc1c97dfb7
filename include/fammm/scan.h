/* Testing each variant of a genotype source against a fitted model. */
#ifndef FAMMM_SCAN_H
#define FAMMM_SCAN_H

#include <fammm/fit.h>
#include <fammm/genotypes.h>
#include <fammm/output.h>

FAMMM_BEGIN_DECLS

/** Fits matched to a genotype source, ready to run. */
typedef struct fammm_scan fammm_scan;
/** How to scan. A scan takes a copy. Threads and progress are the genotype source's. */
typedef struct fammm_scan_options fammm_scan_options;

/** The test of each variant. */
typedef enum fammm_scan_test {
    FAMMM_SCAN_DEFAULT = 0, /**< The likelihood ratio for a Gaussian trait, else the score. */
    FAMMM_SCAN_LRT = 1,     /**< Variance parameters refitted by ML with each variant. */
    FAMMM_SCAN_WALD = 2,    /**< Refitted by the fit's own criterion. */
    FAMMM_SCAN_SCORE = 3    /**< Held at the fit. */
} fammm_scan_test;

/** The options that are numbers. The first four are filters, which count the analysed people once
 * each: a variant that fails one gets no result, and by default none fails. */
typedef enum fammm_scan_number {
    FAMMM_SCAN_MIN_FREQUENCY = 0, /**< Of the minor allele, from 0 to 0.5. */
    FAMMM_SCAN_MIN_COUNT = 1,     /**< Of the minor allele. */
    FAMMM_SCAN_MAX_MISSING = 2,   /**< The share of people without a call, from 0 to 1. */
    FAMMM_SCAN_MAX_FREQUENCY = 3, /**< Of the minor allele, from 0 to 0.5. */
    /** How far a result may be from that of a converged refit. At the default, 1e-3: the statistic
     * within 1e-3 max(1, statistic), and a relative 1e-5 below p = 1e-4; beta within 0.002 standard
     * errors; the standard error within 0.1%. All scale with it; 0 refits every variant. */
    FAMMM_SCAN_TOLERANCE = 4
} fammm_scan_number;

/** The options that are on or off. */
typedef enum fammm_scan_flag {
    FAMMM_SCAN_ML = 0, /**< Off: refit a REML null by ML for any test, as an LRT always does. */
    FAMMM_SCAN_SADDLEPOINT = 1 /**< On: the tail of a binomial or Poisson trait's score test. */
} fammm_scan_flag;

/** The options that are text. */
typedef enum fammm_scan_text {
    /** Also test each variant's interaction with this modifier or fixed effect of the design. A
     * modifier that the model lacks is added to it, with a note. */
    FAMMM_SCAN_INTERACTION = 0,
    /** Adds the variant of this name to the covariates, whatever the source's region or shard. */
    FAMMM_SCAN_CONDITION = 1
} fammm_scan_text;

/** Options at their defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_options_new(fammm_scan_options **out,
                                                              fammm_error *err);
FAMMM_API void fammm_scan_options_free(fammm_scan_options *options);
/** The default is FAMMM_SCAN_DEFAULT. */
FAMMM_API void fammm_scan_options_set_test(fammm_scan_options *options, fammm_scan_test test);
/** Set a number.
 * @retval FAMMM_ERR_ARGUMENT  The value is out of range; the message gives the range. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_options_set_number(fammm_scan_options *options,
                                                                     fammm_scan_number which,
                                                                     double value,
                                                                     fammm_error *err);
/** Turn an option on or off. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_options_set_flag(fammm_scan_options *options,
                                                                   fammm_scan_flag which, bool on,
                                                                   fammm_error *err);
/** Set a text, or add to it. NULL removes all that it held. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_options_set_text(fammm_scan_options *options,
                                                                   fammm_scan_text which,
                                                                   const char *text,
                                                                   fammm_error *err);

/** Prepare to test every variant against @p fit. The model is refitted first if some of its people
 * have no genotypes, if covariates are added, or if the test needs ML.
 * @param fit,genotypes  Borrowed.
 * @param options        NULL for the defaults.
 * @retval FAMMM_ERR_DATA       The fit and the genotypes share nobody.
 * @retval FAMMM_ERR_NUMERICAL  The null model has not converged. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_new(const fammm_fit *fit,
                                                      fammm_genotypes *genotypes,
                                                      const fammm_scan_options *options,
                                                      fammm_scan **out, fammm_error *err);
/** Test another fit, which is borrowed, in the same pass over the genotypes. Traits are
 * numbered from 0, in the order given. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_add_trait(fammm_scan *scan, const fammm_fit *fit,
                                                            fammm_error *err);
FAMMM_API void fammm_scan_free(fammm_scan *scan);

/** One variant's test for one trait. Only the library makes these, and it may add fields at the
 * end. A number that does not exist is NaN, and `status` says why. */
typedef struct fammm_scan_result {
    size_t variant; /**< Its place, from 0, among those of the region and shard. */
    size_t trait;
    const char *chromosome, *marker, *effect_allele, *other_allele;
    int64_t position;
    const char *status;  /**< "ok", "monomorphic", "collinear", ... */
    size_t n, n_missing; /**< The analysed people, and those of them who were given the mean. */
    double effect_allele_frequency, minor_allele_count;
    double beta, standard_error; /**< For one copy of the effect allele, without any interaction. */
    double statistic;            /**< On the scale of chi-square with one degree of freedom. */
    double log_p;                /**< The natural logarithm, which cannot underflow. */
    double beta_interaction, standard_error_interaction;
    double statistic_interaction, log_p_interaction;
    double statistic_joint, log_p_joint; /**< Of both effects, on two degrees of freedom. */
} fammm_scan_result;

/** Receives a result, valid during the call. */
typedef int fammm_scan_fn(const fammm_scan_result *result, void *user);

/** Run the scan from the source's start. Results come in the source's order, trait by trait within
 * a variant. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_run(fammm_scan *scan, fammm_scan_fn *fn,
                                                      void *user, fammm_error *err);
/** Run it into arrays of @p n_variants rows and a column for each trait; any may be NULL. A variant
 * without a result gets NaN.
 * @retval FAMMM_ERR_ARGUMENT  The source has more variants. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_collect(fammm_scan *scan, size_t n_variants,
                                                          double *beta, double *standard_error,
                                                          double *log_p, fammm_error *err);
/** Run it into a tab-separated table that starts with GWAS-SSF's columns. The caller commits.
 * A scan of sets gives a row for each set instead, and no column of traits.
 * @param traits       NULL, or each trait's name, for a last column; needed with several traits.
 * @param with_header  False to continue a table that another scan began. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_scan_write(fammm_scan *scan, const char *const *traits,
                                                        bool with_header, fammm_output *output,
                                                        fammm_error *err);

/** One trait of a scan, and what became of the variants of the last run, over all traits. */
typedef struct fammm_scan_info {
    const fammm_fit *null; /**< What the trait's variants are tested against. */
    size_t n_notes;
    const char *const *notes; /**< For a reader: people dropped, covariates added. */
    size_t tested;
    size_t untestable; /**< They have a result, whose status is not "ok". */
    size_t filtered;
    size_t second_order; /**< Of those tested, how many needed second derivatives, */
    size_t factored;     /**< one factorisation of their own, */
    size_t refitted;     /**< or a full refit. */
    /** Those tested with a constant added to a centred matrix, for want of a regular maximum. */
    size_t shifted;
} fammm_scan_info;
FAMMM_API fammm_scan_info fammm_scan_inspect(const fammm_scan *scan, size_t trait);

FAMMM_END_DECLS

#endif
