/* What every test program shares. */
#ifndef FAMMM_TESTS_TESTING_H
#define FAMMM_TESTS_TESTING_H

#include <check.h>
#include <fammm/fammm.h>

/* Each test program defines this, and adds its tests to the case. */
void add_tests(TCase *tests);

/* Both expect a `fammm_error err` in scope. */
#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        const fammm_status asserted = (call);                                                      \
        ck_assert_msg(asserted == FAMMM_OK, "status %d: %s", asserted, err.message);               \
    } while (0)

/* The call fails with that status, and its message holds those words. */
#define ASSERT_FAILS(call, status, words)                                                          \
    assert_failure(call, status, &err, words, __FILE__, __LINE__)
void assert_failure(fammm_status got, fammm_status expected, const fammm_error *err,
                    const char *words, const char *file, int line);

/* Run the job with its first, second, ... allocation failing, until it needs no more. Each run
 * must give FAMMM_ERR_NO_MEMORY and a message; the sanitizer builds find any leak. */
typedef fammm_status allocating_job(void *context, fammm_error *err);
void fail_every_allocation(allocating_job *job, void *context);

#endif
