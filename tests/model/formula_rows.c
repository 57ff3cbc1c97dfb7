/* Which rows a model keeps, whose they are, and what its trait's values mean. */
#include "support/formula_case.h"

#include <stdio.h>

static const char *response(void)
{
    return print_values(made.design->n, made.design->y);
}

/* K is twice the identity. */
static void use_matrix(size_t n, const char *const *families, const char *const *people)
{
    const int64_t index[] = {0, 1, 2};
    fammm_ids *ids;
    fammm_matrix *matrix;
    ASSERT_OK(fammm_ids_new(n, families, people, &ids, &err));
    ASSERT_OK(fammm_matrix_from_pairs(n, n, index, index, (double[]){2, 2, 2}, ids, &matrix, &err));
    ASSERT_OK(fammm_formula_options_add_matrix(made.options, "K", matrix, &err));
    fammm_matrix_free(matrix);
    fammm_ids_free(ids);
}

START_TEST(each_stage_counts_its_losses_and_the_rows_can_be_written)
{
    fammm_ids *genotyped;
    use_table("fam,id,x,w,y/f,a,1,1,1/f,a,,1,2/g,b,1,1,NA/h,c,1,1,4/h,d,1,0,5/i,e,1,1,6/"
              "i,\"z\tz\",2,1,7");
    use_matrix(3, nullptr, (const char *[]){"z\tz", "a", "d"});
    ASSERT_OK(fammm_ids_new(4, nullptr, (const char *[]){"a", "d", "e", "z\tz"}, &genotyped, &err));
    fammm_formula_options_set_people(made.options, genotyped);
    fammm_ids_free(genotyped);
    fammm_formula_options_set_unmatched(made.options, FAMMM_UNMATCHED_DROP);
    use_option(FAMMM_FORMULA_WEIGHTS, "w");
    ASSERT_OK(build("y ~ x + (1 | gr(id, cov = K))"));
    assert_note("dropped 2 rows, 1 person, 1 family for missing values (1 in y, 1 in x)");
    assert_note("dropped 1 row, 1 person, 0 families for having no genotypes");
    assert_note("dropped 1 row, 1 person, 1 family for a weight of 0");
    assert_note("dropped 1 row, 1 person, 0 families for not being in the matrix K ('e')");
    assert_note("used 2 rows, 2 people, 2 families, from the table's 7 rows");
    ck_assert_int_eq(fammm_design_table_row(made.design, 1), 6);
    fammm_output *output;
    ASSERT_OK(fammm_output_open("used.tsv", &output, &err));
    ASSERT_OK(fammm_table_write(made.table, made.design, output, &err));
    ASSERT_OK(fammm_output_commit(1, &output, &err));
    fammm_output_free(output);
    assert_file_holds("used.tsv", "fam\tid\tx\tw\ty\nf\ta\t1\t1\t1\ni\t\"z\tz\"\t2\t1\t7\n");
}
END_TEST

START_TEST(people_whom_a_matrix_lacks_are_named_and_kept_only_on_request)
{
    use_matrix(2, nullptr, (const char *[]){"7", "8"});
    use_table("id y/007 1/008 2");
    ASSERT_FAILS(build("y ~ (1 | gr(id, cov = K))"), FAMMM_ERR_DATA,
                 "('007', '008') is among those ('7', '8')");
    use_table("id y/8 1/p 2/q 3/r NA");
    ASSERT_FAILS(build("y ~ (1 | gr(id, cov = K))"), FAMMM_ERR_DATA,
                 "K lacks 2 of the data's 'id': 'p', 'q';");
    fammm_formula_options_set_unmatched(made.options, FAMMM_UNMATCHED_UNRELATED);
    ASSERT_OK(build("y ~ (1 | gr(id, cov = K))"));
    const fammm_term *term = made.cov->terms;
    ck_assert_double_eq(fammm_matrix_get(term->matrix, term->level[1], term->level[1]), 2);
    ck_assert_double_eq(fammm_matrix_get(term->matrix, term->level[1], term->level[2]), 0);
    assert_note("taken as unrelated, for not being in the matrix K: 'p', 'q'");
}
END_TEST

START_TEST(ids_that_repeat_across_families_need_the_family_column)
{
    use_matrix(3, (const char *[]){"g", "f", "f"}, (const char *[]){"1", "2", "1"});
    use_table("#FID IID v y/f 1 a 1/g 1 a 2/f 2 a 3/f 1 a 4");
    ASSERT_FAILS(build("y ~ (1 | IID)"), FAMMM_ERR_DATA,
                 "line 3: the ID '1' repeats across families ('f' and 'g'): set the family-ID "
                 "option to FID");
    ASSERT_OK(build("y ~ (1 | fid/iid)"));
    use_option(FAMMM_FORMULA_FAMILY_ID, "FID");
    ASSERT_OK(build("y ~ (1 | gr(IID, cov = K)) + (1 | IID) + (1 | IID:v)"));
    ck_assert_str_eq(print_levels(&made.cov->terms[0]), "2 0 1 2");
    ck_assert_uint_eq(made.cov->terms[1].n_levels, 3);
    ck_assert_uint_eq(made.cov->terms[2].n_levels, 3);
    ck_assert_str_eq(fammm_ids_family(made.design->people, made.design->person[1]), "g");
}
END_TEST

START_TEST(repeated_ids_are_noted_unless_a_term_allows_for_them)
{
    use_table("id fam y/a f 1/a f 2/b f 3/NA f 4/NA f 5");
    ASSERT_OK(build("y ~ (1 | fam)"));
    ck_assert_uint_eq(made.design->n, 5);
    assert_note("IDs repeat (1 further row), but no term allows for repeated visits");
    use_table("id y/a 1/a 2");
    ASSERT_OK(build("y ~ (1 | id)"));
    ck_assert_uint_eq(made.design->notes.count, 0);
    use_matrix(1, nullptr, (const char *[]){"a"});
    ASSERT_OK(build("y ~ (1 | gr(id, cov = K))"));
    assert_note("only a term with a matrix links a person's visits");
}
END_TEST

START_TEST(a_second_model_takes_the_rows_of_the_first)
{
    use_table("x z y/1 1 1/NA 1 2/3 NA 3");
    ASSERT_OK(build("y ~ x"));
    fammm_design *first = made.design;
    made.design = nullptr;
    fammm_formula_options_set_rows(made.options, first);
    ASSERT_OK(build("y ~ 1"));
    ck_assert_str_eq(response(), "1 3");
    ASSERT_FAILS(build("y ~ z"), FAMMM_ERR_DATA, "must share their rows");
    fammm_design_free(first);
}
END_TEST

START_TEST(a_stray_word_is_an_error_with_its_line)
{
    use_table("x y/1 1/2 2/absent 3/4 4");
    ASSERT_FAILS(build("y ~ x"), FAMMM_ERR_DATA, "data.txt, line 4: 'absent' in the column 'x'");
    ASSERT_OK(build("y ~ factor(x)"));
    use_option(FAMMM_FORMULA_MISSING, "absent");
    ASSERT_OK(build("y ~ x"));
    ck_assert_str_eq(response(), "1 2 4");

    char text[2000] = "weight,y";
    for (int i = 0, used = 8; i < 50; i++)
        used += snprintf(text + used, sizeof text - used, "/%d kg,1", 50 + i);
    use_table(text);
    ASSERT_FAILS(build("y ~ weight"), FAMMM_ERR_DATA, "line 2: '50 kg'");
}
END_TEST

/* A column, what is left of it, and the note. */
static const char *const MINUS_NINE[][3] = {
    {"y/170/-9/182", "170 182", "taken as a missing-value code"},
    {"y/0.5/-1.2/-9.0/0.1", "0.5 -1.2 0.1", "taken as a missing-value code"},
    {"y/-9/-20.5/-9/30.1/-9/-999", "-20.5 30.1", "-999 in 'y' (1 row) was taken as a missing"},
    {"y/-12/-9/4/-3", "-12 -9 4 -3", "taken as a value"},
};

START_TEST(minus_nine_is_never_silently_a_measurement)
{
    use_table(MINUS_NINE[_i][0]);
    ASSERT_OK(build("y ~ 1"));
    ck_assert_str_eq(response(), MINUS_NINE[_i][1]);
    assert_note(MINUS_NINE[_i][2]);
}
END_TEST

START_TEST(a_lone_minus_nine_among_fractions_is_a_code)
{
    char text[1000] = "y/-9";
    for (int i = 0, used = 4; i < 40; i++)
        used += snprintf(text + used, sizeof text - used, "/%d.37", i - 20);
    use_table(text);
    ASSERT_OK(build("y ~ 1"));
    ck_assert_uint_eq(made.design->n, 40);
}
END_TEST

START_TEST(the_user_may_say_what_minus_nine_is)
{
    use_table("y sex/1 M/-9 F/3 -9/4 F");
    ASSERT_OK(build("y ~ sex"));
    ck_assert_str_eq(response(), "1 4");
    use_option(FAMMM_FORMULA_MISSING, "NA");
    ASSERT_OK(build("y ~ sex"));
    ck_assert_str_eq(response(), "1 -9 3 4");
}
END_TEST

static const char *const BINARY[][2] = {
    {"y/1/0/NA/1", "1 is a case and 0 a control"},
    {"y/2/1/-9/2", "2 is a case and 1 a control"},
    {"y/2/1/0/2", "0 is missing"},
    {"y/TRUE/FALSE/NA/TRUE", "TRUE is a case and FALSE a control"},
    {"y/Yes/no/-9/yes", "yes is a case and no a control"},
};

START_TEST(binary_traits_are_read_in_each_coding)
{
    use_table(BINARY[_i][0]);
    fammm_formula_options_set_family(made.options, FAMMM_BINOMIAL);
    ASSERT_OK(build("y ~ 1"));
    ck_assert_str_eq(response(), "1 0 1");
    assert_note(BINARY[_i][1]);
}
END_TEST

START_TEST(a_trait_must_suit_its_family)
{
    use_table("y k n p w/0 1 4 0.25 yes/1 0 0 0 no/2 3 3 1 maybe/0 1 2 0.5 no");
    ASSERT_OK(build("y ~ 1"));
    ck_assert_str_eq(response(), "0 1 2 0");
    fammm_formula_options_set_family(made.options, FAMMM_POISSON);
    ASSERT_FAILS(build("p ~ 1"), FAMMM_ERR_DATA, "line 2: p is not a count");
    fammm_formula_options_set_family(made.options, FAMMM_BINOMIAL);
    ASSERT_FAILS(build("y ~ 1"), FAMMM_ERR_DATA, "line 4: the binary trait 'y' is 2 here");
    ASSERT_FAILS(build("w ~ 1"), FAMMM_ERR_DATA, "line 4: 'maybe'");
    ASSERT_FAILS(build("p ~ 1"), FAMMM_ERR_DATA, "gives trials (p is 0.25)");
    ASSERT_FAILS(build("cbind(k, k - n) ~ 1"), FAMMM_ERR_DATA, "k - n is not a count");
    ASSERT_OK(build("cbind(k, n - k) ~ 1"));
    ck_assert_str_eq(response(), "0.25 1 0.5");
    ck_assert_str_eq(print_values(3, made.design->weights), "4 3 2");
    use_option(FAMMM_FORMULA_WEIGHTS, "n");
    ASSERT_OK(build("p ~ 1"));
    ck_assert_str_eq(response(), "0.25 1 0.5");
    ASSERT_FAILS(build("k ~ 1"), FAMMM_ERR_DATA, "a proportion of the trials");
}
END_TEST

START_TEST(modifiers_and_probands_follow_the_rows)
{
    use_table("sex first y/M yes 1/NA no 2/F NA 3/M no 4");
    use_option(FAMMM_FORMULA_MODIFIER, "sex");
    use_option(FAMMM_FORMULA_PROBAND, "first");
    ASSERT_OK(build("~ 1"));
    ck_assert_str_eq(response(), "0 0 0");
    ck_assert_str_eq(print_values(3, made.design->modifiers), "1 0 1");
    ck_assert(made.cov->is_proband[0] && !made.cov->is_proband[1] && !made.cov->is_proband[2]);
    use_option(FAMMM_FORMULA_PROBAND, "y");
    ASSERT_FAILS(build("~ 1"), FAMMM_ERR_DATA, "line 4: y must be 1 for a proband");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_formula_case, end_formula_case);
    tcase_add_test(tests, each_stage_counts_its_losses_and_the_rows_can_be_written);
    tcase_add_test(tests, people_whom_a_matrix_lacks_are_named_and_kept_only_on_request);
    tcase_add_test(tests, ids_that_repeat_across_families_need_the_family_column);
    tcase_add_test(tests, repeated_ids_are_noted_unless_a_term_allows_for_them);
    tcase_add_test(tests, a_second_model_takes_the_rows_of_the_first);
    tcase_add_test(tests, a_stray_word_is_an_error_with_its_line);
    tcase_add_loop_test(tests, minus_nine_is_never_silently_a_measurement, 0,
                        sizeof MINUS_NINE / sizeof *MINUS_NINE);
    tcase_add_test(tests, a_lone_minus_nine_among_fractions_is_a_code);
    tcase_add_test(tests, the_user_may_say_what_minus_nine_is);
    tcase_add_loop_test(tests, binary_traits_are_read_in_each_coding, 0,
                        sizeof BINARY / sizeof *BINARY);
    tcase_add_test(tests, a_trait_must_suit_its_family);
    tcase_add_test(tests, modifiers_and_probands_follow_the_rows);
}
