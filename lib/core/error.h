/* Reporting a failure. */
#ifndef FAMMM_CORE_ERROR_H
#define FAMMM_CORE_ERROR_H

#include <fammm/status.h>

/* Write the message, if the caller wants one. A message that is too long ends in "...". */
void fammm_error_set(fammm_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Continue a message, for lists of names. */
void fammm_error_append(fammm_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Put "source: " before the message. */
void fammm_error_name_source(fammm_error *err, const char *source);
/* Say that the argument at `place` among the comma-separated `names` is NULL. */
void fammm_error_null(fammm_error *err, const char *function, const char *names, size_t place);

/* Macros, so that static analysis sees which status comes back. */
#define fammm_fail(err, status, ...) (fammm_error_set(err, __VA_ARGS__), (status))
#define fammm_no_memory(err, what) fammm_fail(err, FAMMM_ERR_NO_MEMORY, "no memory for %s", what)
#define fammm_not_positive_definite(err)                                                           \
    fammm_fail(err, FAMMM_ERR_NOT_POSITIVE_DEFINITE,                                               \
               "the covariance matrix is not positive definite at these parameters")

/* Pass a failure up, from a function that holds nothing to release. */
#define FAMMM_TRY(call)                                                                            \
    do {                                                                                           \
        const fammm_status tried = (call);                                                         \
        if (tried != FAMMM_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

/* The first lines of a public function, with `err` in scope: refuse any of these that is NULL. */
#define FAMMM_REQUIRE(...)                                                                         \
    do {                                                                                           \
        const bool given[] = {__VA_ARGS__};                                                        \
        for (size_t place = 0; place < sizeof given / sizeof *given; place++)                      \
            if (!given[place])                                                                     \
                return fammm_error_null(err, __func__, #__VA_ARGS__, place), FAMMM_ERR_ARGUMENT;   \
    } while (0)
/* The same for where a result goes, which then is NULL unless the function succeeds. */
#define FAMMM_REQUIRE_OUT(out)                                                                     \
    do {                                                                                           \
        FAMMM_REQUIRE(out);                                                                        \
        *(out) = nullptr;                                                                          \
    } while (0)

#endif
