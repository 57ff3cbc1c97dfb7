#include "model/design.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int N = 200;
static constexpr int P = 8;

static fammm_design *new_design(size_t p, const double *x)
{
    static const double Y[N];
    fammm_error err;
    fammm_design *design;
    ASSERT_OK(fammm_design_new(N, p, Y, x, nullptr, &design, &err));
    ASSERT_OK(fammm_design_drop_aliased(design, &err));
    return design;
}

START_TEST(aliased_columns_are_named_and_dropped_in_any_units)
{
    const double unit = (const double[]){1, 1e-200, 1e200}[_i];
    double x[P][N];
    for (int i = 0; i < N; i++) {
        x[0][i] = 1;
        x[1][i] = 0;
        x[2][i] = unit * sin(i);
        x[3][i] = 3 - 0.1 * sin(i);
        x[4][i] = cos(i) + 1e-6 * sin(3 * i); /* with x6, spans sin(3i) only just */
        x[5][i] = cos(i);
        x[6][i] = cos(i) + 1e-8 * sin(7 * i);
        x[7][i] = i;
    }
    fammm_design *design = new_design(P, *x);
    ck_assert_uint_eq(design->p, 5);
    ck_assert_uint_eq(design->notes.count, 3);
    for (size_t k = 0; k < 3; k++)
        ck_assert_ptr_nonnull(
            strstr(design->notes.text[k], ((const char *[]){"x2", "x4", "x7"})[k]));
    ck_assert_str_eq(design->names[4], "x8");
    ck_assert_mem_eq(design->x + 4 * N, x[7], sizeof x[7]);
    fammm_design_free(design);
}
END_TEST

/* R's qr() keeps year^2 and drops year^4 here; X'X alone could not tell. */
START_TEST(powers_of_a_year_are_judged_as_in_r)
{
    double x[4][N];
    for (int i = 0; i < N; i++)
        for (int j = 0; j < 4; j++)
            x[j][i] = pow(2000 + i % 10, j == 3 ? 4 : j);
    fammm_design *design = new_design(4, *x);
    ck_assert_uint_eq(design->p, 3);
    ck_assert_str_eq(design->names[2], "x3");
    fammm_design_free(design);
}
END_TEST

START_TEST(bad_values_are_refused)
{
    const double good[] = {0, 0.5}, bad[] = {1, NAN};
    fammm_error err;
    fammm_design *design;
    ASSERT_FAILS(fammm_design_new(2, 1, good, bad, nullptr, &design, &err), FAMMM_ERR_DATA,
                 "x1 is not finite at observation 1");
    ASSERT_OK(fammm_design_new(2, 0, good, nullptr, nullptr, &design, &err));
    ASSERT_FAILS(fammm_design_set_weights(design, good, &err), FAMMM_ERR_DATA, "not positive");
    ASSERT_FAILS(fammm_design_set_offset(design, bad, &err), FAMMM_ERR_DATA, "not finite");
    ASSERT_FAILS(fammm_design_set_family(design, FAMMM_POISSON, &err), FAMMM_ERR_DATA, "a count");
    ASSERT_FAILS(fammm_design_set_people(design, (int64_t[]){0, -1}, nullptr, &err),
                 FAMMM_ERR_ARGUMENT, "out of range");
    fammm_design_free(design);
}
END_TEST

static fammm_status build_and_copy(void *, fammm_error *err)
{
    const double v[] = {1, 2, 3};
    fammm_design *design, *copy = nullptr;
    fammm_status status = fammm_design_new(3, 1, v, v, nullptr, &design, err);
    if (status == FAMMM_OK)
        status = fammm_design_add_column(design, "again", v, err);
    if (status == FAMMM_OK)
        status = fammm_design_add_modifier(design, "time", v, err);
    if (status == FAMMM_OK)
        status = fammm_design_drop_aliased(design, err);
    if (status == FAMMM_OK)
        status = fammm_design_copy(design, 2, (int32_t[]){2, 0}, &copy, err);
    if (status == FAMMM_OK && (copy->p != 1 || copy->modifiers[0] != 3 || copy->person[0] != 2))
        status = FAMMM_ERR_DATA;
    fammm_design_free(design);
    fammm_design_free(copy);
    return status;
}

START_TEST(a_copy_of_some_rows_survives_failed_allocations)
{
    fail_every_allocation(build_and_copy, nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, aliased_columns_are_named_and_dropped_in_any_units, 0, 3);
    tcase_add_test(tests, powers_of_a_year_are_judged_as_in_r);
    tcase_add_test(tests, bad_values_are_refused);
    tcase_add_test(tests, a_copy_of_some_rows_survives_failed_allocations);
}
