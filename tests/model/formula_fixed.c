#include "support/formula_case.h"

#include <stdlib.h>
#include <string.h>

static const char TABLE[] = "y x z a b n/1 2 5 u q 10/2 4 6 v p 9/4 8 7 w q 10/8 1 9 u p 2";

/* The columns of R's model.matrix(). */
static const char *const CODINGS[][2] = {
    {"y ~ x + a + x:a", "(Intercept) x av aw x:av x:aw"},
    {"y ~ a*b", "(Intercept) av aw bq av:bq aw:bq"},
    {"y ~ b:a + x", "(Intercept) x bp:au bq:au bp:av bq:av bp:aw bq:aw"},
    {"y ~ a:b - 1", "au:bp av:bp aw:bp au:bq av:bq aw:bq"},
    {"y ~ 0 + x + a + b", "x au av aw bq"},
    {"y ~ 0 + a + a:x", "au av aw au:x av:x aw:x"},
    {"y ~ x:a + a", "(Intercept) av aw x:au x:av x:aw"},
    {"y ~ x + z - (x - b)", "(Intercept) z"},
    {"y ~ a/x", "(Intercept) av aw au:x av:x aw:x"},
    {"y ~ b %in% a + a", "(Intercept) av aw bq:au bq:av bq:aw"},
    {"y ~ (x + z + b)^2 - x:z", "(Intercept) x z bq x:bq z:bq"},
    {"y ~ (a + x):(b + z)",
     "(Intercept) au:bp av:bp aw:bp au:bq av:bq aw:bq au:z av:z aw:z x:bp x:bq x:z"},
    {"y ~ x*b*z - b", "(Intercept) x z x:bq x:z bq:z x:bq:z"},
    {"y ~ 0 + x:b + a", "au av aw x:bp x:bq"},
    {"y ~ a:x + a:b", "(Intercept) au:x av:x aw:x au:bq av:bq aw:bq"},
    {"y ~ -1 + x + 1", "(Intercept) x"},
    {"y ~ factor(n) + I(x^2) + I(x*z/2-1) + log(x+1)",
     "(Intercept) factor(n)9 factor(n)10 I(x^2) I(x * z/2 - 1) log(x + 1)"},
    {"y ~ I(x>3)*z", "(Intercept) I(x > 3)TRUE z I(x > 3)TRUE:z"},
    {"y ~ b + b:a + x:a:b",
     "(Intercept) bq bp:av bq:av bp:aw bq:aw bp:au:x bq:au:x bp:av:x bq:av:x bp:aw:x bq:aw:x"},
    {"y ~ 0 + x + x:a", "x x:au x:av x:aw"},
    {"y ~ I(a == 'v') + relevel(factor(n), '9')",
     "(Intercept) I(a == \"v\")TRUE relevel(factor(n), \"9\")2 relevel(factor(n), \"9\")10"},
    {"y ~ poly(x, 1) + b:poly(z,2)",
     "(Intercept) poly(x, 1) bp:poly(z, 2)1 bq:poly(z, 2)1 bp:poly(z, 2)2 bq:poly(z, 2)2"},
};

static const char *column(size_t j)
{
    return print_values(made.design->n, made.design->x + j * made.design->n);
}

START_TEST(effects_are_coded_and_named_as_in_r)
{
    use_table(TABLE);
    ASSERT_OK(build(CODINGS[_i][0]));
    ck_assert_str_eq(fixed_names(), CODINGS[_i][1]);
}
END_TEST

START_TEST(columns_hold_products_and_transforms)
{
    use_table(TABLE);
    ASSERT_OK(build("log2(y) ~ 0 + scale(y) + I(-x^2 + 2^-1 * (z - 1)) + a:b:x + offset(x) + "
                    "offset(sqrt(x^2))"));
    ck_assert_str_eq(print_values(4, made.design->y), "0 1 2 3");
    ck_assert_str_eq(print_values(4, made.design->offset), "4 8 16 2");
    ck_assert_str_eq(column(0), "-0.88833 -0.5653 0.080757 1.3729");
    ck_assert_str_eq(column(1), "-2 -13.5 -61 3");
    ck_assert_str_eq(made.design->names[7], "aw:bq:x");
    ck_assert_str_eq(column(7), "0 0 8 0");
    ck_assert_str_eq(column(3), "0 4 0 0");
}
END_TEST

/* At equal steps the orthogonal polynomials are whole numbers, over their lengths. */
START_TEST(polynomials_are_orthonormal_or_raw)
{
    use_table("y x b/1 2001 p/2 2003 q/NA 7 p/4 2002 q/8 2004 p");
    ASSERT_OK(build("y ~ poly(x, degree = 3) + poly(x - 2000, 2, raw = TRUE):b"));
    ck_assert_str_eq(column(1), "-0.67082 0.22361 -0.22361 0.67082"); /* -3 1 -1 3 */
    ck_assert_str_eq(column(2), "0.5 -0.5 -0.5 0.5");
    ck_assert_str_eq(column(3), "-0.22361 -0.67082 0.67082 0.22361");
    ck_assert_str_eq(made.design->names[7], "poly(x - 2000, 2, raw = TRUE)2:bq");
    ck_assert_str_eq(column(7), "0 9 4 0");
    ASSERT_OK(build("y ~ (0 + poly(x, 2) || b)"));
    ck_assert_str_eq(parameter_names(), "var(b,poly(x, 2)1) var(b,poly(x, 2)2) var(residual)");
}
END_TEST

START_TEST(a_level_is_compared_or_made_the_reference)
{
    use_table(TABLE);
    ASSERT_OK(build("y ~ relevel(a, ref = \"v\") + I(x * (a != 'u')) + I(`x` > `z`)"));
    ck_assert_str_eq(made.design->names[1], "relevel(a, ref = \"v\")u");
    ck_assert_str_eq(column(1), "1 0 0 1");
    ck_assert_str_eq(column(2), "0 0 1 0");
    ck_assert_str_eq(column(3), "0 4 8 0");
    ck_assert_str_eq(column(4), "0 0 1 0");
}
END_TEST

START_TEST(a_placeholder_taken_as_a_level_is_noted)
{
    use_table("y sex home/1 F 0/2 ? 0/3 M 0/4 F 0/5 M 0/6 F 1/7 M 2/8 F 3/9 M 4/1 F 5/2 M 6/3 F "
              "7/4 M 8/5 F unknown");
    ASSERT_OK(build("y ~ sex + (1 | home)"));
    assert_note("'?' was taken as a level of 'sex'");
    assert_note("'unknown' was taken as a level of 'home'");
    assert_note("the 5 rows whose 'home' is 0 were taken as one group");
}
END_TEST

START_TEST(transforms_and_levels_see_only_the_rows_used)
{
    use_table("y g/3 b/1 c/5 NA/3 b/9 c/NA a");
    ASSERT_OK(build("rint(y) ~ g"));
    ck_assert_str_eq(print_values(4, made.design->y), "0 -1.0491 0 1.0491");
    ck_assert_str_eq(fixed_names(), "(Intercept) gc");
}
END_TEST

START_TEST(numeric_levels_merge_but_codes_do_not)
{
    use_table("y,visit,batch,body mass,g/1,2.0,007,1,M/2,10,7,2,m/3,2,10,3,M/4,1,7,4,M");
    ASSERT_OK(build("y ~ factor(visit) + as.factor(batch) + `body mass` + factor(y > 2) + g"));
    ck_assert_str_eq(fixed_names(), "(Intercept) factor(visit)2 factor(visit)10 as.factor(batch)7 "
                                    "as.factor(batch)10 `body mass` factor(y > 2)TRUE gm");
    assert_note("'M' and 'm' are different levels of 'g'");
}
END_TEST

START_TEST(a_factor_with_one_level_is_named_and_dropped)
{
    use_table("y sex/1 F/2 F/NA M");
    ASSERT_OK(build("y ~ sex"));
    ck_assert_str_eq(fixed_names(), "(Intercept)");
    assert_note("the effect sex was dropped");
}
END_TEST

static const char *const MISTAKES[][2] = {
    {"y x", "expected '~' at 'x', character 3"},
    {"y ~ x +", "at the end of 'y ~ x +'"},
    {"y ~ (x + z", "expected ')'"},
    {"y ~ x z", "expected '+' or the end"},
    {"y ~ `x", "a closing quote"},
    {"y ~ x^2", "write I(x^2)"},
    {"y ~ I(a == 'U')", "there is no level \"U\"; there are u, v, w"},
    {"y ~ I(a < 'v')", "by == or !="},
    {"y ~ I(log(x) == '1')", "compared with a column"},
    {"y ~ relevel(a, v)", "write relevel(column, ref"},
    {"y ~ relevel(a, 'z')", "there is no level"},
    {"y ~ log(relevel(a, 'v'))", "cannot be used here"},
    {"y ~ poly(x, 4)", "needs 5 distinct values, but the rows used have 4"},
    {"y ~ poly(x, z)", "write poly(x, degree)"},
    {"y ~ poly(x, 26)", "from 1 to 25"},
    {"y ~ log(poly(x, 2))", "cannot be used here"},
    {"y ~ factor(poly(x, 2))", "cannot be used here"},
    {"poly(y, 2) ~ x", "cannot be used here"},
    {"y ~ car1(poly(x, 2) | a)", "cannot be used here"},
    {"y ~ x > 2", "written I(x > 2)"},
    {"y ~ 2 * x", "the number 2 is not a term"},
    {"y ~ x + 1 | a", "in parentheses"},
    {"y ~ x * (1 | a)", "can only be added"},
    {"y ~ y + x", "both the response and a covariate"},
    {"y ~ w", "no column 'w' in data.txt; it has y, x, z"},
    {"y ~ spline(x)", "no function spline()"},
    {"y ~ log(x, 2)", "one plain argument"},
    {"y ~ log(factor(x))", "factor(x) cannot be used here"},
    {"y ~ log(a)", "line 2: 'u' in the column 'a' is not a number"},
    {"y ~ log(x - 1)", "line 5: log(x - 1) is not finite (x is 1)"},
    {"y ~ scale(x - x)", "does not vary"},
    {"a ~ x", "'u' in the column 'a' is not a number, nor a word such as yes"},
    {"cbind(y, x) ~ z", "the binomial family"},
};

START_TEST(a_mistake_is_named)
{
    use_table(TABLE);
    ck_assert_int_ne(build(MISTAKES[_i][0]), FAMMM_OK);
    ck_assert_msg(strstr(err.message, MISTAKES[_i][1]), "%s", err.message);
    ck_assert(!made.design && !made.cov);
}
END_TEST

static fammm_status build_repeated(const char *piece, size_t count)
{
    char *formula = malloc(count * strlen(piece) + 10), *end = stpcpy(formula, "y ~ ");
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, piece);
    (void)stpcpy(end, "x");
    const fammm_status status = build(formula);
    free(formula);
    return status;
}

START_TEST(limits_are_refused_at_once)
{
    use_table(TABLE);
    ASSERT_OK(build_repeated("x + ", 20000));
    ASSERT_FAILS(build_repeated("x + ", 50000), FAMMM_ERR_LIMIT, "longer than");
    for (size_t k = 0; k < 5; k++)
        ASSERT_FAILS(build_repeated((const char *[]){"(", "-", "x:", "x^", "I("}[k], 20000),
                     FAMMM_ERR_LIMIT, "deeper than");
    ASSERT_FAILS(build("y ~ a*b*c*d*e*f*g*h*i*j*k*l*m*n*o*p*q*r*s*t"), FAMMM_ERR_LIMIT, "expands");

    constexpr int ROWS = 20000;
    static double counting[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        counting[i] = (double)i;
    fammm_table_free(made.table);
    ASSERT_OK(fammm_table_new(ROWS, &made.table, &err));
    ASSERT_OK(fammm_table_add_numbers(made.table, "y", counting, &err));
    ASSERT_FAILS(build("y ~ factor(y)"), FAMMM_ERR_LIMIT, "factor(y) has too many levels");
}
END_TEST

START_TEST(a_hosts_factor_keeps_its_order_and_stays_a_factor)
{
    fammm_ids *labels;
    use_table(TABLE);
    ASSERT_OK(fammm_ids_new(4, nullptr, (const char *[]){"unused", "3", "1", "2"}, &labels, &err));
    ASSERT_FAILS(fammm_table_add_factor(made.table, "f", (int64_t[]){2, 1, 4, 1}, labels, &err),
                 FAMMM_ERR_ARGUMENT, "no level 4");
    ASSERT_OK(
        fammm_table_add_factor(made.table, "f", (int64_t[]){2, 1, 3, FAMMM_ABSENT}, labels, &err));
    fammm_ids_free(labels);
    ASSERT_OK(build("y ~ f"));
    ck_assert_str_eq(fixed_names(), "(Intercept) f1 f2");
    ck_assert_str_eq(column(1), "1 0 0");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_formula_case, end_formula_case);
    tcase_add_loop_test(tests, effects_are_coded_and_named_as_in_r, 0,
                        sizeof CODINGS / sizeof *CODINGS);
    tcase_add_test(tests, columns_hold_products_and_transforms);
    tcase_add_test(tests, polynomials_are_orthonormal_or_raw);
    tcase_add_test(tests, a_level_is_compared_or_made_the_reference);
    tcase_add_test(tests, a_placeholder_taken_as_a_level_is_noted);
    tcase_add_test(tests, transforms_and_levels_see_only_the_rows_used);
    tcase_add_test(tests, numeric_levels_merge_but_codes_do_not);
    tcase_add_test(tests, a_hosts_factor_keeps_its_order_and_stays_a_factor);
    tcase_add_test(tests, a_factor_with_one_level_is_named_and_dropped);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, sizeof MISTAKES / sizeof *MISTAKES);
    tcase_add_test(tests, limits_are_refused_at_once);
}
