#include "linalg/matrix.h"
#include "support/testing.h"

#include <math.h>

#define INDICES(...) ((const int64_t[]){__VA_ARGS__})
#define VALUES(...) ((const double[]){__VA_ARGS__})

static const char *const PEOPLE[] = {"a", "b", "c", "d"};

START_TEST(rounding_is_averaged_and_more_is_refused)
{
    fammm_error err;
    fammm_ids *ids;
    fammm_matrix *m;
    ASSERT_OK(fammm_ids_new(3, nullptr, PEOPLE, &ids, &err));
    ASSERT_OK(fammm_matrix_from_dense(2, VALUES(1, 0.500001, 0.5, 1), nullptr, &m, &err));
    ck_assert_double_eq_tol(fammm_matrix_get(m, 0, 1), 0.5000005, 1e-15);
    ck_assert_double_eq(fammm_matrix_get(m, 0, 1), fammm_matrix_get(m, 1, 0));
    ck_assert(isnan(fammm_matrix_get(m, 2, 0)));
    fammm_matrix_free(m);
    ASSERT_FAILS(
        fammm_matrix_from_dense(3, VALUES(1, .11, .2, .1, 1, .5, .2, .3, 1), ids, &m, &err),
        FAMMM_ERR_DATA, "'c' and 'b' is given as both 0.5 and 0.3");
    ASSERT_FAILS(fammm_matrix_from_pairs(2, 4, INDICES(0, 1, 0, 1), INDICES(0, 1, 1, 0),
                                         VALUES(1, 1, .5, .4), nullptr, &m, &err),
                 FAMMM_ERR_DATA, "not symmetric");
    ASSERT_FAILS(fammm_matrix_from_dense(2, VALUES(1, NAN, 0, 1), nullptr, &m, &err),
                 FAMMM_ERR_DATA, "not finite");
    ASSERT_FAILS(fammm_matrix_from_dense(1, VALUES(1), ids, &m, &err), FAMMM_ERR_ARGUMENT, "3 IDs");
    ASSERT_FAILS(
        fammm_matrix_from_pairs(2, 1, INDICES(0), INDICES(2), VALUES(1), nullptr, &m, &err),
        FAMMM_ERR_ARGUMENT, "outside");
    ASSERT_FAILS(fammm_matrix_from_pairs(3, 1, INDICES(0), INDICES(1), VALUES(.5), ids, &m, &err),
                 FAMMM_ERR_DATA, "lacks the diagonal");
    fammm_ids_free(ids);
}
END_TEST

static void assert_values(size_t count, const double *got, const double *expected)
{
    for (size_t k = 0; k < count; k++)
        ck_assert_double_eq(got[k], expected[k]);
}

START_TEST(an_indefinite_matrix_is_kept_as_it_is)
{
    fammm_error err;
    fammm_matrix *m;
    const double values[] = {1, 3, 3, -2};
    ASSERT_OK(fammm_matrix_from_dense(2, values, nullptr, &m, &err));
    assert_values(4, fammm_matrix_dense(m), values);
    fammm_matrix_free(m);
}
END_TEST

static int append_entry(size_t row, size_t column, double value, void *digits)
{
    *(double *)digits = 1000 * *(double *)digits + (double)(100 * row + 10 * column) + value;
    return row == 3;
}

static fammm_status build_sparse(void *matrix, fammm_error *err)
{
    return fammm_matrix_from_pairs(4, 6, INDICES(3, 0, 2, 1, 2, 0), INDICES(3, 2, 2, 1, 0, 0),
                                   VALUES(4, 5, 3, 2, 5, 1), nullptr, matrix, err);
}

START_TEST(pairs_in_any_order_give_sorted_columns)
{
    fammm_error err;
    fammm_matrix *m = nullptr, *part;
    double walked = 0.0, y[4];
    int32_t label[4];
    size_t count;
    fail_every_allocation(build_sparse, &m);
    ck_assert_ptr_nonnull(fammm_matrix_sparse(m));
    ASSERT_FAILS(fammm_matrix_walk(m, 0, nullptr, append_entry, &walked, &err), FAMMM_ERR_CANCELLED,
                 "cancel");
    ck_assert_double_eq(walked, 1112205223334.0);
    ASSERT_FAILS(fammm_matrix_walk(m, 2, INDICES(2, 2), append_entry, &walked, &err),
                 FAMMM_ERR_ARGUMENT, "twice");
    walked = 0.0;
    ASSERT_OK(fammm_matrix_walk(m, 2, INDICES(2, 0), append_entry, &walked, &err));
    ck_assert_double_eq(walked, 3105111.0);
    ASSERT_OK(fammm_matrix_restrict(m, 2, (int32_t[]){2, 0}, &part, &err));
    assert_values(4, fammm_matrix_dense(part), VALUES(3, 5, 5, 1));
    count = fammm_matrix_components(m, label);
    ck_assert(count == 3 && label[0] == 0 && label[1] == 1 && label[2] == 0 && label[3] == 2);
    ASSERT_OK(fammm_matrix_multiply(m, 1, VALUES(1, 1, 2, 1), y, &err));
    assert_values(4, y, VALUES(11, 2, 11, 4));
    fammm_matrix_free(m);
    fammm_matrix_free(part);
}
END_TEST

START_TEST(extra_rows_are_unrelated)
{
    fammm_error err;
    fammm_ids *ids;
    fammm_pedigree *pedigree;
    fammm_matrix *m, *longer;
    ASSERT_OK(fammm_ids_new(4, nullptr, PEOPLE, &ids, &err));
    ASSERT_OK(fammm_pedigree_new(2, INDICES(-1, 0), INDICES(-1, -1), nullptr, nullptr, nullptr,
                                 &pedigree, &err));
    ASSERT_OK(_i ? fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &m, &err)
                 : fammm_matrix_from_dense(2, VALUES(0.5, 0.5, 0.5, 1.5), nullptr, &m, &err));
    ASSERT_OK(fammm_matrix_extend(m, ids, &longer, &err));
    ck_assert_double_eq(fammm_matrix_get(longer, 1, 0), 0.5);
    ck_assert_double_eq(fammm_matrix_get(longer, 3, 3), 1.0);
    ck_assert_double_eq(fammm_matrix_get(longer, 3, 2), 0.0);
    ck_assert_double_eq(fammm_matrix_get(longer, 2, 1), 0.0);
    fammm_matrix_free(longer);
    fammm_matrix_free(m);
    fammm_pedigree_free(pedigree);
    fammm_ids_free(ids);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounding_is_averaged_and_more_is_refused);
    tcase_add_test(tests, an_indefinite_matrix_is_kept_as_it_is);
    tcase_add_test(tests, pairs_in_any_order_give_sorted_columns);
    tcase_add_loop_test(tests, extra_rows_are_unrelated, 0, 2);
}
