/* Turkish has a decimal comma, and its I is not the capital of i. */
#include "core/print.h"
#include "fammm_config.h"
#include "support/formula_case.h"
#include "support/genotype_files.h"
#include "support/scratch.h"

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

START_TEST(numbers_are_written_and_dosages_read_with_a_point)
{
    char text[FAMMM_NUMBER_ROOM];
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "turkish-test"));
    fammm_print_exact(text, 0.1 + 0.2);
    ck_assert_str_eq(text, "0.30000000000000004");
    fammm_print_real(text, 0.125, 2); /* a tie, which the C library rounds */
    ck_assert_str_eq(text, "0.12");
#if FAMMM_HAVE_HTSLIB
    fammm_error failure;
    const fammm_site *site;
    double dosage;
    write_text("A.VCF",
               "##fileformat=VCFv4.2\n##FORMAT=<ID=DS,Number=1,Type=Float,Description=\"\">\n"
               "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\n"
               "1\t1\tv\tA\tC\t.\t.\t.\tDS\t1.25e-1\n");
    fammm_genotypes *genotypes = open_genotype_file("A.VCF");
    ck_assert_int_eq(fammm_genotypes_next(genotypes, &site, &dosage, &failure), FAMMM_OK);
    ck_assert_double_eq(dosage, 0.125);
    fammm_genotypes_free(genotypes);
#endif
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_formula_case, end_formula_case);
    tcase_add_test(tests, a_hosts_locale_changes_nothing);
    tcase_add_test(tests, numbers_are_written_and_dosages_read_with_a_point);
}
