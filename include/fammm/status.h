/* Statuses, messages and progress, and the rules that hold for every function.
 *
 * - Arguments run inputs, outputs, error. Matrices are column-major and indices start at 0.
 * - A function that can fail returns a fammm_status. It then fills in `err`, unless that is NULL,
 *   and sets any new handle to NULL.
 * - `_new`, `_from_`, `_read` and `_open` give a handle, for the matching `_free`. A `const` handle
 *   or string that a function returns belongs to the handle that it came from.
 * - Inputs are copied, and may be freed at once, unless a comment says "borrowed": that input must
 *   outlive the handle, unchanged.
 * - `options`, when only read, `progress` and `user` may always be NULL. Any other NULL that a
 *   comment does not allow gives FAMMM_ERR_ARGUMENT. A function without a status ignores a NULL
 *   handle, and for that or an index out of range gives 0, false, NULL, NaN or FAMMM_ABSENT, also
 * in the fields of a structure.
 * - `_inspect` gives a handle's facts and `_get` one of its items, by value and in constant time
 *   unless a comment says otherwise. Their structures never change, and what those point to belongs
 *   to the handle, until it is changed or freed.
 * - A setter without a status leaves its value to be checked when the options are used.
 * - `_write` appends to a fammm_output, which the caller commits. `_save` takes a path, for a
 *   result of several files; none gets its name before all are complete.
 * - Threads may share any handle that all of them pass as `const`. Otherwise a handle is for one
 *   thread at a time.
 * - Threads and progress are set in two places: on a genotype source for all work that reads it,
 *   and in a fit's options for fits, tests and intervals. The library starts threads only if the
 *   count is above 1, and ends them before it returns. 0 means 1, the most is 1,024, and no result
 *   depends on the count.
 * - Every callback is made on the caller's thread. It must return, not throw or jump; nonzero
 *   stops the work with FAMMM_ERR_CANCELLED. */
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

/** A failure's cause, for a person. The caller owns it, or passes NULL. The layout is fixed.
 * Messages and notes name a setting in words that suit any host, such as "the family-ID option" for
 * FAMMM_FORMULA_FAMILY_ID or "the method EP". */
typedef struct fammm_error {
    char message[256];
} fammm_error;

/** Reports long work, and may stop it. @p total is 0 when it is not known. */
typedef int fammm_progress_fn(size_t done, size_t total, void *user);

/** As a count of threads: the cores that the process may use, by its affinity and CPU quota. */
#define FAMMM_ALL_CORES SIZE_MAX

/** The library's version, such as "0.1.0". */
FAMMM_API const char *fammm_version(void);

FAMMM_END_DECLS

#endif
