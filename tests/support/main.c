#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

void assert_failure(fammm_status got, fammm_status expected, const fammm_error *err,
                    const char *words, const char *file, int line)
{
    ck_assert_msg(got == expected, "%s:%d: status %d, expected %d: %s", file, line, got, expected,
                  got == FAMMM_OK ? "" : err->message);
    ck_assert_msg(strstr(err->message, words), "%s:%d: \"%s\" lacks \"%s\"", file, line,
                  err->message, words);
}

int main(int argc, char **argv)
{
    Suite *suite = suite_create(argc > 0 ? argv[0] : "test");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 0); /* Meson keeps the time */
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
