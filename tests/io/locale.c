/* Turkish has a decimal comma, and its I is not the capital of i. */
#include "support/formula_case.h"

#include <locale.h>

START_TEST(a_hosts_locale_changes_nothing)
{
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "turkish-test"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    use_table("IID DOSE y/a 0.50 1.25/b 1.5 0.1000000000000000055511151231257827/c 1.5 2.5e-100");
    use_option(FAMMM_FORMULA_CONSTRAINT, "var(residual) = 0.5");
    ASSERT_OK(build("y ~ factor(dose) + I(dose * 0.25)"));
    ck_assert_str_eq(fixed_names(), "(Intercept) factor(dose)1.5 I(dose * 0.25)");
    ck_assert(made.design->y[1] == 0.1 && made.design->y[2] == 2.5e-100);
    ck_assert_double_eq(made.design->x[6], 0.125);
    ck_assert_ptr_nonnull(made.design->people);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_formula_case, end_formula_case);
    tcase_add_test(tests, a_hosts_locale_changes_nothing);
}
