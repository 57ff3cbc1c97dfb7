#include "support/formula_case.h"

#include <math.h>

static fammm_status join(const char *text, const char *family)
{
    fammm_table *other;
    write_text("more.txt", text);
    ASSERT_OK(fammm_table_read("more.txt", &other, &err));
    const fammm_status status = fammm_table_join(made.table, other, nullptr, family, &err);
    fammm_table_free(other);
    return status;
}

static const char *numbers(const char *name)
{
    double values[8];
    ASSERT_OK(fammm_table_get_numbers(made.table, name, values, &err));
    return print_values(fammm_table_inspect(made.table).rows, values);
}

START_TEST(a_persons_value_goes_to_each_visit)
{
    use_table("id visit y/a 1 5/b 1 6/a 2 7/7 1 8");
    ASSERT_OK(join("#FID IID pc1 pc2\n0 b 0.2 1\n0 007 0.3 2\n0 a 0.1 x\n", nullptr));
    ck_assert_str_eq(numbers("pc1"), "0.1 0.2 0.1 nan");
    ASSERT_FAILS(build("y ~ log(pc2)"), FAMMM_ERR_DATA, "more.txt, line 4: 'x'");
    ASSERT_OK(build("y ~ pc1"));
    assert_note("more.txt has no row for 1 of the data's 4 rows");
}
END_TEST

START_TEST(shared_columns_tell_repeated_ids_apart)
{
    use_table("id visit y/a 1 5/b 1 6/a 2 7/b 3 8");
    ASSERT_OK(join("id visit bmi\na 2.0 22\nb 2 23\nb 1 24\na 1 21\n", nullptr));
    ck_assert_str_eq(numbers("bmi"), "21 24 22 nan");
    ck_assert_uint_eq(fammm_table_inspect(made.table).columns, 4);
    ASSERT_FAILS(join("id z\na 1\na 2\n", nullptr), FAMMM_ERR_DATA, "line 3: the ID 'a' repeats");
    ASSERT_FAILS(join("id z\nq 1\n", nullptr), FAMMM_ERR_DATA, "('a', 'b') is among those ('q')");
    ck_assert_uint_eq(fammm_table_inspect(made.table).columns, 4);
}
END_TEST

START_TEST(families_join_the_key_on_request)
{
    use_table("fam id y/f 1 5/g 1 6");
    ASSERT_OK(join("FID IID x\ng 1 2\nf 1 1\n", "fam"));
    ck_assert_str_eq(numbers("x"), "1 2");
    ASSERT_FAILS(join("id z\n1 2\n", "fam"), FAMMM_ERR_DATA, "names no families");
}
END_TEST

START_TEST(a_column_that_disagrees_cannot_be_used)
{
    use_table("id age y/a 30 5/b 40 6");
    ASSERT_OK(join("id age y\na 30 5.0\nb 41 NA\n", nullptr));
    ASSERT_OK(build("y ~ 1"));
    ASSERT_FAILS(build("y ~ age"), FAMMM_ERR_DATA, "'age' differs between data.txt and more.txt");
}
END_TEST

static fammm_status join_arrays(void *result, fammm_error *error)
{
    fammm_table *table = nullptr, *other = nullptr;
    fammm_status status = fammm_table_new(2, &table, error);
    if (status == FAMMM_OK)
        status = fammm_table_add_numbers(table, "id", (double[]){12, 11}, error);
    if (status == FAMMM_OK)
        status = fammm_table_add_text(table, "visit", (const char *[]){"2", nullptr}, error);
    if (status == FAMMM_OK)
        status = fammm_table_read("more.txt", &other, error);
    if (status == FAMMM_OK)
        status = fammm_table_add_numbers(other, "x", (double[]){1, 2, 3}, error);
    if (status == FAMMM_OK)
        status = fammm_table_join(table, other, "id", nullptr, error);
    if (status == FAMMM_OK)
        status = fammm_table_get_numbers(table, "x", result, error);
    fammm_table_free(table);
    fammm_table_free(other);
    return status;
}

START_TEST(a_hosts_arrays_join_and_survive_failed_allocations)
{
    double x[2];
    write_text("more.txt", "id visit\n11 1\n12 1\n12 2\n");
    fail_every_allocation(join_arrays, x);
    ck_assert(x[0] == 3 && isnan(x[1]));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_formula_case, end_formula_case);
    tcase_add_test(tests, a_persons_value_goes_to_each_visit);
    tcase_add_test(tests, shared_columns_tell_repeated_ids_apart);
    tcase_add_test(tests, families_join_the_key_on_request);
    tcase_add_test(tests, a_column_that_disagrees_cannot_be_used);
    tcase_add_test(tests, a_hosts_arrays_join_and_survive_failed_allocations);
}
