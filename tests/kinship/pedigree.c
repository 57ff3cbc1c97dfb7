#include "support/testing.h"

#define NONE FAMMM_NO_PARENT
#define INDICES(...) ((const int64_t[]){__VA_ARGS__})
#define TEXTS(...) ((const char *const[]){__VA_ARGS__})

START_TEST(impossible_links_are_named)
{
    fammm_error err;
    fammm_pedigree *p;
    const int64_t *none = INDICES(NONE, NONE, NONE);
    const fammm_sex sex[] = {FAMMM_SEX_FEMALE, FAMMM_SEX_MALE, FAMMM_SEX_UNKNOWN};
    ASSERT_FAILS(
        fammm_pedigree_new(3, INDICES(NONE, 3, NONE), none, nullptr, nullptr, nullptr, &p, &err),
        FAMMM_ERR_PEDIGREE, "individual 1 has father 3");
    ASSERT_FAILS(
        fammm_pedigree_new(3, none, INDICES(NONE, NONE, 2), nullptr, nullptr, nullptr, &p, &err),
        FAMMM_ERR_PEDIGREE, "individual 2 is a child of individual 2");
    ASSERT_FAILS(
        fammm_pedigree_new(3, INDICES(NONE, NONE, 0), none, sex, nullptr, nullptr, &p, &err),
        FAMMM_ERR_PEDIGREE, "individual 0 is female, but the father of individual 2");
    ASSERT_FAILS(fammm_pedigree_new(3, INDICES(NONE, 0, NONE), INDICES(NONE, NONE, 0), nullptr,
                                    nullptr, nullptr, &p, &err),
                 FAMMM_ERR_PEDIGREE,
                 "both the father of individual 1 and the mother of individual 2");
    ASSERT_FAILS(fammm_pedigree_new(3, INDICES(NONE, NONE, 0), none, nullptr, INDICES(0, 7, 7),
                                    nullptr, &p, &err),
                 FAMMM_ERR_PEDIGREE, "different parents");
    ASSERT_FAILS(fammm_pedigree_new(3, none, none, sex, INDICES(7, 7, 0), nullptr, &p, &err),
                 FAMMM_ERR_PEDIGREE, "differ in sex");
    ASSERT_FAILS(fammm_pedigree_new(3, nullptr, none, nullptr, nullptr, nullptr, &p, &err),
                 FAMMM_ERR_ARGUMENT, "'father' is NULL");
    ck_assert_ptr_null(p);
}
END_TEST

static fammm_status relate_twins_children(void *matrix, fammm_error *err)
{
    fammm_pedigree *pedigree;
    fammm_status status = fammm_pedigree_from_ids(
        4, nullptr, TEXTS("c1", "c2", "t1", "t2"), TEXTS("t1", "t2", "dad", "dad"),
        TEXTS(nullptr, "0", "", ""), nullptr, TEXTS(nullptr, "0", "x", "x"), &pedigree, err);
    if (status == FAMMM_OK)
        status = fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, matrix, err);
    fammm_pedigree_free(pedigree);
    return status;
}

/* The children of identical twins are half siblings, and the twins' rows are equal. */
START_TEST(twin_status_carries_to_descendants)
{
    fammm_matrix *a = nullptr;
    fail_every_allocation(relate_twins_children, &a);
    ck_assert_str_eq(fammm_ids_id(fammm_matrix_inspect(a).ids, 4), "dad");
    ck_assert_double_eq(fammm_matrix_get(a, 0, 1), 0.25);
    for (size_t i = 0; i < 5; i++)
        ck_assert_double_eq(fammm_matrix_get(a, 2, i), fammm_matrix_get(a, 3, i));
    fammm_matrix_free(a);
}
END_TEST

static constexpr int MANY = 1200;

typedef struct half_sibs {
    int64_t father[MANY], mother[MANY];
    fammm_matrix *phi;
} half_sibs;

static fammm_status compute_kinship(void *context, fammm_error *err)
{
    half_sibs *h = context;
    return fammm_kinship_compute(MANY, h->father, h->mother, &h->phi, err);
}

/* One family gives a dense matrix; a hundred, taken in turns, a sparse one. */
START_TEST(large_matrices_are_right_in_either_form)
{
    static half_sibs h;
    const int64_t families = _i ? 100 : 1;
    for (int64_t i = 0; i < MANY; i++) {
        h.father[i] = i < families ? NONE : i % families;
        h.mother[i] = NONE;
    }
    fail_every_allocation(compute_kinship, &h);
    size_t wrong = 0;
    for (int64_t i = 0; i < MANY; i++)
        for (int64_t j = 0; j < MANY; j++) {
            const double related = i < families || j < families ? 0.25 : 0.125;
            const double expected = i == j ? 0.5 : related * ((i - j) % families == 0);
            wrong += fammm_matrix_get(h.phi, i, j) != expected;
        }
    ck_assert_uint_eq(wrong, 0);
    fammm_matrix_free(h.phi);
}
END_TEST

START_TEST(a_matrix_too_large_to_store_is_refused_with_the_figure)
{
    constexpr int SIZE = 2000000;
    static int64_t father[SIZE], mother[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        mother[i] = NONE; /* all are half siblings, through individual 0 */
    father[0] = NONE;
    fammm_error err;
    fammm_matrix *phi;
    ASSERT_FAILS(fammm_kinship_compute(SIZE, father, mother, &phi, &err), FAMMM_ERR_NO_MEMORY,
                 "a matrix of order 2000000 needs");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, impossible_links_are_named);
    tcase_add_test(tests, twin_status_carries_to_descendants);
    tcase_add_loop_test(tests, large_matrices_are_right_in_either_form, 0, 2);
    tcase_add_test(tests, a_matrix_too_large_to_store_is_refused_with_the_figure);
}
