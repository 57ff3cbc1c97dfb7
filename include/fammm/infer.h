/* Tests and intervals: on plain numbers, and on fits. */
#ifndef FAMMM_INFER_H
#define FAMMM_INFER_H

#include <fammm/fit.h>

FAMMM_BEGIN_DECLS

/** A Wald test. The layout is fixed; whatever does not apply is NaN. */
typedef struct fammm_wald {
    double estimate, se;   /**< Of a single contrast, less its value under the null. */
    double statistic;      /**< Z or t for a single contrast; chi-square or F for several. */
    double df;             /**< The number of independent contrasts. */
    double denominator_df; /**< Of t or F; NaN for Z and chi-square. */
    double p, log_p;       /**< Two-sided. The natural logarithm does not underflow. */
} fammm_wald;

/** Where a likelihood-ratio test's p-value comes from. */
typedef enum fammm_reference {
    FAMMM_REFERENCE_CHISQ = 0,    /**< The null is inside the full model's space. */
    FAMMM_REFERENCE_MIXTURE = 1,  /**< Chi-squares mixed, for a null on a boundary. */
    FAMMM_REFERENCE_EXACT = 2,    /**< Draws from the exact null of a restricted test. */
    FAMMM_REFERENCE_BOOTSTRAP = 3 /**< Refits to traits drawn from the null fit. */
} fammm_reference;

/** A likelihood-ratio test. The layout is fixed. */
typedef struct fammm_lrt {
    double loglik_null, loglik_full;
    double statistic; /**< Twice their difference, and never negative. */
    double lod;       /**< Their difference in base 10. */
    double df;        /**< The number of parameters that the null lacks. */
    double p, log_p;
    fammm_reference reference;
    const char *reference_name; /**< Such as "chi-square mixture"; never to be freed. */
    size_t simulations;         /**< The draws behind a simulated p-value, else 0. */
} fammm_lrt;

/** The test of Z = estimate / se against the normal distribution. */
FAMMM_API fammm_wald fammm_z_test(double estimate, double se);
/** The test of twice the gain in log-likelihood against chi-square with @p df. */
FAMMM_API fammm_lrt fammm_lr_test(double loglik_null, double loglik_full, double df);

/** How a Wald test allows for the variance parameters being estimated. */
typedef enum fammm_df {
    FAMMM_DF_NONE = 0,          /**< It does not: Z and chi-square. */
    FAMMM_DF_SATTERTHWAITE = 1, /**< t and F, for a Gaussian trait. */
    FAMMM_DF_KENWARD_ROGER = 2  /**< t and F with adjusted errors, for a REML fit. */
} fammm_df;

/** Test each fixed effect against zero.
 * @param[out] tests  One for each of fammm_fit_count(fit, FAMMM_FIXED). */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_test_fixed(const fammm_fit *fit, fammm_df df,
                                                            fammm_wald *tests, fammm_error *err);
/** Test jointly that each of @p count contrasts c has c'beta equal to its value. Contrasts that
 * follow from earlier ones are not counted.
 * @param contrasts  A column for each, with a row for each fixed effect.
 * @param values     NULL for zeros. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_test_contrasts(const fammm_fit *fit, fammm_df df,
                                                                size_t count,
                                                                const double *contrasts,
                                                                const double *values,
                                                                fammm_wald *test, fammm_error *err);
/** The same from text: linear equations in the coefficients' names, separated by semicolons, such
 * as "age + age:sexM = 0" or "visit2 = visit3; visit3 = 2 * visit4". "= 0" may be left out. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_test_hypothesis(const fammm_fit *fit, fammm_df df,
                                                                 const char *hypothesis,
                                                                 fammm_wald *test,
                                                                 fammm_error *err);

/** The likelihood-ratio test of two converged fits to the same observations by the same method.
 * Nesting is judged by the means and covariance matrices that the models can give, not by names.
 * @param simulations  How often to simulate the null distribution, from @p seed. With 0 it is
 *                     simulated only where no chi-square or mixture applies, 1,000 times.
 * @param options      NULL, or the threads and progress to use. Refits follow the fits' own method.
 * @retval FAMMM_ERR_MODEL  @p null is not a special case of @p full, or they are REML fits with
 *                          different fixed effects.
 * @retval FAMMM_ERR_DATA   Their observations differ. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_compare(const fammm_fit *null,
                                                         const fammm_fit *full, size_t simulations,
                                                         uint64_t seed,
                                                         const fammm_fit_options *options,
                                                         fammm_lrt *test, fammm_error *err);

/** Intervals for a part of a converged fit. Those of variances, correlations and shares profile
 * the criterion that was fitted, and end at a bound if they reach it; those of fixed effects are
 * Wald's. A quantity that the model fixes gets NaN.
 * @param level              The coverage, such as 0.95.
 * @param options            NULL, or the threads and progress to use.
 * @param[out] lower, upper  One for each of fammm_fit_count(fit, part). */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_intervals(const fammm_fit *fit, fammm_part part,
                                                           double level,
                                                           const fammm_fit_options *options,
                                                           double *lower, double *upper,
                                                           fammm_error *err);
/** The curve behind an interval: how far -2 log-likelihood rises when one variance, correlation or
 * share is held at each of @p count @p values, and the rest is refitted.
 * @param options        NULL, or the threads and progress to use.
 * @param[out] deviance  One for each value; infinite where the model cannot take it. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_profile(const fammm_fit *fit, fammm_part part,
                                                         size_t i, const fammm_fit_options *options,
                                                         size_t count, const double *values,
                                                         double *deviance, fammm_error *err);

FAMMM_END_DECLS

#endif
