#include "support/formula_case.h"

#include <string.h>

static const char TABLE[] = "fam id visit sex age y/"
                            "f b 1 M 30 1/f b 2 M 32 2/f a 1 F 41 3/f a 3 F 45 4/"
                            "g 7 2 F 50 5/g 007 1 M 60 6";

static fammm_pedigree *pedigree;

static void start(void)
{
    start_formula_case();
    use_table(TABLE);
    write_text("p.txt", "id father mother sex\na 0 0 F\n007 0 0 M\n7 0 0 F\nb 007 a M\n");
    ASSERT_OK(fammm_pedigree_read("p.txt", &pedigree, &err));
    fammm_formula_options_set_pedigree(made.options, pedigree);
}

static void end(void)
{
    end_formula_case();
    fammm_pedigree_free(pedigree);
}

/* Formula, residual, parameters. */
static const char *const NAMED[][3] = {
    {"y ~ (1 | fam/id)", nullptr, "var(fam) var(fam:id) var(residual)"},
    {"y ~ (1 | id) + (1 | gr(id, cov = A)) + (0 + age | id) + (1 | gr(id, X))", nullptr,
     "var(id) var(id.A) var(id.2) var(id.X) var(residual)"},
    {"y ~ (age | id)", nullptr,
     "var(id,(Intercept)) var(id,age) cor(id,(Intercept),age) var(residual)"},
    {"y ~ (1 + age || id)", nullptr, "var(id,(Intercept)) var(id,age) var(residual)"},
    {"y ~ (0 + sex | gr(id, cov = D))", "diag(0 + sex)",
     "var(id.D,sexF) var(id.D,sexM) cor(id.D,sexF,sexM) var(residual,sexF) var(residual,sexM)"},
    {"y ~ cs(0 + visit | id)", nullptr, "var(id) cor(id) var(residual)"},
    {"y ~ car1(age | id)", nullptr, "var(id) cor(id) var(residual)"},
    {"y ~ 1", "toep(0 + visit | id)", "var(residual) cor(residual,lag1) cor(residual,lag2)"},
    {"y ~ 1", "arh1(0 + factor(visit) | fam:id)",
     "var(residual,factor(visit)1) var(residual,factor(visit)2) var(residual,factor(visit)3) "
     "cor(residual)"},
    {"y ~ 1", "diag(0 + visit | fam)",
     "var(residual,visit1) var(residual,visit2) var(residual,visit3)"},
};

START_TEST(terms_and_parameters_have_their_stated_names)
{
    use_option(FAMMM_FORMULA_RESIDUAL, NAMED[_i][1]);
    ASSERT_OK(build(NAMED[_i][0]));
    ck_assert_str_eq(parameter_names(), NAMED[_i][2]);
}
END_TEST

START_TEST(levels_are_sorted_text_or_the_rows_of_a_matrix)
{
    ASSERT_OK(build("y ~ (1 | id) + (1 | sex:fam) + (1 | gr(id, cov = A))"));
    const fammm_term *terms = made.cov->terms;
    ck_assert_str_eq(print_levels(&terms[0]), "2 2 1 1 0 3");
    ck_assert_str_eq(fammm_ids_id(terms[0].labels, 3), "007");
    ck_assert_str_eq(print_levels(&terms[1]), "2 2 0 0 1 3");
    ck_assert_str_eq(fammm_ids_id(terms[1].labels, 1), "F:g");
    ck_assert_double_eq(fammm_matrix_get(terms[2].matrix, terms[2].level[0], terms[2].level[5]),
                        0.5);
    ck_assert_double_eq(fammm_matrix_get(terms[2].matrix, terms[2].level[0], terms[2].level[4]), 0);
    ck_assert_uint_eq(made.design->notes.count, 0);
    ASSERT_OK(build("y ~ (1 | id)"));
    assert_note("no term uses the pedigree");
}
END_TEST

START_TEST(a_visit_that_everybody_missed_still_counts_as_a_lag)
{
    use_table("id visit y/a v1 1/a v2 NA/a v3 2/b v1 3/b v3 4");
    ASSERT_OK(build("y ~ ar1(0 + visit | id)"));
    ck_assert_int_eq(made.cov->terms->column[1] - made.cov->terms->column[0], 2);
    use_table("id visit y/a v1 1/a v2 5/a v10 2");
    ASSERT_OK(build("y ~ ar1(0 + visit | id)"));
    assert_note("follow the order v1, v10, v2");
}
END_TEST

static const char *const MISTAKES[][3] = {
    {"y ~ (1 | gr(id, cov = K))", nullptr, "no matrix K: set the matrix option"},
    {"y ~ (1 | gr(id, by = A))", nullptr, "write gr(column, cov = matrix)"},
    {"y ~ (1 | fam/gr(id, cov = A))", nullptr, "one column as its group"},
    {"y ~ (1 | log(age))", nullptr, "a group is a column"},
    {"y ~ (0 | id)", nullptr, "no columns"},
    {"y ~ ar1(visit | id)", nullptr, "write 0 +"},
    {"y ~ ar7(0 + visit | id)", nullptr, "unknown pattern 'ar7'"},
    {"y ~ car1(age + visit | id)", nullptr, "one time"},
    {"y ~ 1", "ar1(0 + visit)", "a residual is like"},
    {"y ~ 1", "us(0 + sex | id)", "line 5: sex repeats within 'a'"},
    {"y ~ 1", "us(0 + sex:fam | id)", "repeats within 'a'"},
};

START_TEST(a_mistake_is_named)
{
    use_option(FAMMM_FORMULA_RESIDUAL, MISTAKES[_i][1]);
    ck_assert_int_ne(build(MISTAKES[_i][0]), FAMMM_OK);
    ck_assert_msg(strstr(err.message, MISTAKES[_i][2]), "%s", err.message);
}
END_TEST

static fammm_status build_everything(void *, fammm_error *error)
{
    fammm_design *design;
    fammm_cov *cov;
    fammm_status status = fammm_formula_build(
        made.table,
        "rint(y) ~ sex * scale(age) + factor(age > 40) + offset(age / 2) + (1 | fam/id) + "
        "(1 + age | gr(id, cov = A))",
        made.options, &design, &cov, error);
    fammm_output *output = nullptr;
    if (status == FAMMM_OK)
        status = fammm_output_open("used.tsv", &output, error);
    if (status == FAMMM_OK)
        status = fammm_table_write(made.table, design, output, error);
    fammm_output_free(output);
    fammm_design_free(design);
    fammm_cov_free(cov);
    return status;
}

START_TEST(building_survives_failed_allocations)
{
    use_table("fam id visit sex age y first/f b 1 M 30 1 yes/f b 2 M -9 2 no/f a 1 F 41 3 no/"
              "f a 3 F 45 4 no/g new 2 F 50 5 NA");
    use_option(FAMMM_FORMULA_RESIDUAL, "ar1(0 + visit | id)");
    use_option(FAMMM_FORMULA_CONSTRAINT, "var(fam) = 1");
    use_option(FAMMM_FORMULA_WEIGHTS, "visit");
    use_option(FAMMM_FORMULA_MODIFIER, "sex");
    use_option(FAMMM_FORMULA_PROBAND, "first");
    fammm_formula_options_set_unmatched(made.options,
                                        _i ? FAMMM_UNMATCHED_DROP : FAMMM_UNMATCHED_UNRELATED);
    fail_every_allocation(build_everything, nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, end);
    tcase_add_loop_test(tests, terms_and_parameters_have_their_stated_names, 0,
                        sizeof NAMED / sizeof *NAMED);
    tcase_add_test(tests, levels_are_sorted_text_or_the_rows_of_a_matrix);
    tcase_add_test(tests, a_visit_that_everybody_missed_still_counts_as_a_lag);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, sizeof MISTAKES / sizeof *MISTAKES);
    tcase_add_loop_test(tests, building_survives_failed_allocations, 0, 2);
}
