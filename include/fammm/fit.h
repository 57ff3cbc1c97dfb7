/* Fitting a model, and reading the result. */
#ifndef FAMMM_FIT_H
#define FAMMM_FIT_H

#include <fammm/cov.h>
#include <fammm/design.h>

FAMMM_BEGIN_DECLS

/** An immutable result. It holds its own copy of the model, and threads may share it. */
typedef struct fammm_fit fammm_fit;
/** How to fit, and with what threads and progress to refit for tests and intervals. */
typedef struct fammm_fit_options fammm_fit_options;

/** The criterion that is maximised. */
typedef enum fammm_method {
    FAMMM_METHOD_DEFAULT = 0, /**< REML if Gaussian, EP for a 0/1 trait, else Laplace. */
    FAMMM_METHOD_REML = 1,
    FAMMM_METHOD_ML = 2, /**< For other families, the default approximation. */
    FAMMM_METHOD_LAPLACE = 3,
    FAMMM_METHOD_EP = 4
} fammm_method;

/** The route to the maximum. Both reach the same one. */
typedef enum fammm_algorithm {
    FAMMM_ALGORITHM_AUTO = 0, /**< Newton steps on the average information. */
    FAMMM_ALGORITHM_IGLS = 1  /**< On the expected information: IGLS for ML, RIGLS for REML. */
} fammm_algorithm;

/** How V is factored. All give the same answer; forcing one is for tests and benchmarks. */
typedef enum fammm_backend {
    FAMMM_BACKEND_AUTO = 0,
    FAMMM_BACKEND_BLOCKS = 1,
    FAMMM_BACKEND_SPECTRAL = 2,
    FAMMM_BACKEND_SPARSE = 3
} fammm_backend;

/** Options at their defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_options_new(fammm_fit_options **out,
                                                             fammm_error *err);
FAMMM_API void fammm_fit_options_free(fammm_fit_options *options);
/** The defaults are FAMMM_METHOD_DEFAULT, FAMMM_ALGORITHM_AUTO and FAMMM_BACKEND_AUTO. */
FAMMM_API void fammm_fit_options_set_method(fammm_fit_options *options, fammm_method method);
FAMMM_API void fammm_fit_options_set_algorithm(fammm_fit_options *options,
                                               fammm_algorithm algorithm);
FAMMM_API void fammm_fit_options_set_backend(fammm_fit_options *options, fammm_backend backend);
/** The default is 200. */
FAMMM_API void fammm_fit_options_set_max_iterations(fammm_fit_options *options, size_t count);
/** For the refits of tests and intervals; one fit uses one thread. The default is 1. */
FAMMM_API void fammm_fit_options_set_threads(fammm_fit_options *options, size_t count);
/** @p fn is called after each iteration of a fit, or as the refits go. */
FAMMM_API void fammm_fit_options_set_progress(fammm_fit_options *options, fammm_progress_fn *fn,
                                              void *user);

/** Maximise the likelihood. Fixed effects that are aliased with earlier ones are dropped, with a
 * note. The inputs are only read, and may be freed once this returns.
 * @param cov       Over the observations of @p design, in the same order.
 * @param options   NULL for the defaults.
 * @retval FAMMM_ERR_NOT_IDENTIFIABLE  A term is a linear combination of the others.
 * @note Running out of iterations still gives a fit: ask fammm_fit_converged(). */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_new(const fammm_design *design,
                                                     const fammm_cov *cov,
                                                     const fammm_fit_options *options,
                                                     fammm_fit **out, fammm_error *err);
FAMMM_API void fammm_fit_free(fammm_fit *fit);

/** The three lists of estimates in a fit. */
typedef enum fammm_part {
    FAMMM_FIXED = 0,    /**< Coefficients of the fixed effects. */
    FAMMM_VARIANCE = 1, /**< Variances and correlations. */
    FAMMM_SHARE = 2     /**< Each term's share of the total variance, also within factor levels. */
} fammm_part;

/** Where an estimate stands. */
typedef enum fammm_state {
    FAMMM_STATE_FREE = 0,
    FAMMM_STATE_BOUNDARY = 1,   /**< Estimated, and on a bound: a variance of 0, say. */
    FAMMM_STATE_CONSTRAINED = 2 /**< Set to a number by a constraint. */
} fammm_state;

/** One estimate. */
typedef struct fammm_fit_estimate {
    const char *name;
    double value;      /**< NaN if there is none, as for a correlation beside a variance of 0. */
    double se;         /**< The standard error; NaN on a boundary or under a constraint. */
    fammm_state state; /**< Always FAMMM_STATE_FREE for a fixed effect. */
} fammm_fit_estimate;

/** The number of estimates in a part, and one of them. */
FAMMM_API size_t fammm_fit_count(const fammm_fit *fit, fammm_part part);
FAMMM_API fammm_fit_estimate fammm_fit_get(const fammm_fit *fit, fammm_part part, size_t i);

/** The rest of what a summary of the fit shows. */
typedef struct fammm_fit_info {
    fammm_family family;
    fammm_method method;   /**< The one used; never FAMMM_METHOD_DEFAULT. */
    fammm_backend backend; /**< The one used; never FAMMM_BACKEND_AUTO. */
    size_t rows, iterations;
    size_t degrees_of_freedom;      /**< Fixed effects plus free variance parameters. */
    double loglik, aic, bic;        /**< At the maximum, with lme4's constants. */
    const double *fixed_covariance; /**< Of the fixed effects' estimates: a square matrix. */
    size_t n_terms;
    const char *const *term_names; /**< With the residual last. */
    const size_t *term_levels;     /**< How many of each term's levels have observations. */
    size_t n_notes;
    const char *const *notes; /**< For a reader: rows and columns dropped, boundaries reached. */
} fammm_fit_info;
FAMMM_API fammm_fit_info fammm_fit_inspect(const fammm_fit *fit);

/** Whether the maximum was reached. */
FAMMM_API bool fammm_fit_converged(const fammm_fit *fit);

FAMMM_END_DECLS

#endif
