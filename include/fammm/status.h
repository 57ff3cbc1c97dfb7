/* Statuses, messages and progress: what every other header builds on.
 *
 * Matrices are column-major and indices start at 0. Arguments run inputs, outputs, error.
 * Inputs are copied unless a comment says otherwise. Every _free takes NULL. A handle that is
 * only read (passed as const) may be shared between threads. */
#ifndef FAMMM_STATUS_H
#define FAMMM_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define FAMMM_API __attribute__((visibility("default")))
#define FAMMM_NODISCARD __attribute__((warn_unused_result))
#else
#define FAMMM_API
#define FAMMM_NODISCARD
#endif

#ifdef __cplusplus
#define FAMMM_BEGIN_DECLS extern "C" {
#define FAMMM_END_DECLS }
#else
#define FAMMM_BEGIN_DECLS
#define FAMMM_END_DECLS
#endif

FAMMM_BEGIN_DECLS

/** The outcome of a call. Values never change; new ones may be added. */
typedef enum fammm_status {
    FAMMM_OK = 0,
    FAMMM_ERR_ARGUMENT = 1,              /**< An argument breaks the function's contract. */
    FAMMM_ERR_NO_MEMORY = 2,             /**< An allocation failed, or the job cannot fit. */
    FAMMM_ERR_IO = 3,                    /**< A file cannot be opened, read or written. */
    FAMMM_ERR_FORMAT = 4,                /**< A file is malformed, truncated or ambiguous. */
    FAMMM_ERR_PEDIGREE = 5,              /**< The pedigree is impossible. */
    FAMMM_ERR_MODEL = 6,                 /**< The formula, a term or a constraint is wrong. */
    FAMMM_ERR_DATA = 7,                  /**< The values or IDs do not suit the model. */
    FAMMM_ERR_NOT_IDENTIFIABLE = 8,      /**< The data cannot tell parameters apart. */
    FAMMM_ERR_NOT_POSITIVE_DEFINITE = 9, /**< The covariance matrix is not a valid one. */
    FAMMM_ERR_NUMERICAL = 10,            /**< The likelihood has no usable maximum. */
    FAMMM_ERR_CANCELLED = 11,            /**< A callback asked to stop. */
    FAMMM_ERR_UNSUPPORTED = 12,          /**< This build or this model lacks the feature. */
    FAMMM_ERR_LIMIT = 13                 /**< The input is beyond a documented limit. */
} fammm_status;

/** A failure's cause, for a person. The caller owns it, or passes NULL. The layout is fixed. */
typedef struct fammm_error {
    char message[256];
} fammm_error;

/** Reports long work, on the caller's thread. @p total is 0 when it is not known.
 * Returning nonzero stops the work with FAMMM_ERR_CANCELLED. */
typedef int fammm_progress_fn(size_t done, size_t total, void *user);

/** The library's version, such as "0.1.0". */
FAMMM_API const char *fammm_version(void);

/** The cores that the process may use, by its affinity and its container's CPU quota: a sensible
 * thread count. At least 1. */
FAMMM_API size_t fammm_available_cores(void);

FAMMM_END_DECLS

#endif
