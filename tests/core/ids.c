#include "core/ids.h"
#include "support/testing.h"

#include <stdio.h>

static const char *const FAMILIES[] = {"f1", "f1", "f2", "f3"};
static const char *const PEOPLE[] = {"1", "007", "1", "1"};

START_TEST(an_id_alone_is_the_key_where_it_is_unique)
{
    fammm_error err;
    fammm_ids *ids;
    ASSERT_OK(fammm_ids_new(4, FAMILIES, PEOPLE, &ids, &err));
    ck_assert_int_eq(fammm_ids_find(ids, nullptr, "007"), 1);
    ck_assert_int_eq(fammm_ids_find(ids, nullptr, "7"), FAMMM_ABSENT);
    ck_assert_int_eq(fammm_ids_find(ids, nullptr, "1"), FAMMM_AMBIGUOUS);
    ck_assert_int_eq(fammm_ids_find(ids, "f1", "1"), 0);
    ck_assert_int_eq(fammm_ids_find(ids, "f3", "1"), 3);
    ck_assert_int_eq(fammm_ids_find(ids, "f2", "007"), FAMMM_ABSENT);
    fammm_ids_free(ids);
}
END_TEST

START_TEST(matching_explains_why_it_cannot)
{
    fammm_error err;
    fammm_ids *list, *repeated, *stranger, *twice;
    int64_t position[4];
    ASSERT_OK(fammm_ids_new(4, FAMILIES, PEOPLE, &list, &err));
    ASSERT_OK(fammm_ids_new(1, nullptr, PEOPLE, &repeated, &err));
    ASSERT_OK(fammm_ids_new(1, nullptr, (const char *[]){"7"}, &stranger, &err));
    ASSERT_FAILS(fammm_ids_match(repeated, list, "a.fam", position, &err), FAMMM_ERR_DATA,
                 "the family-ID option");
    ASSERT_FAILS(fammm_ids_match(list, repeated, "a.tsv", position, &err), FAMMM_ERR_DATA,
                 "a.tsv names no families");
    ASSERT_FAILS(fammm_ids_match(stranger, list, "a.fam", position, &err), FAMMM_ERR_DATA,
                 "('7') is among those ('1', '007'");
    ASSERT_FAILS(fammm_ids_new(4, nullptr, PEOPLE, &twice, &err), FAMMM_ERR_DATA,
                 "'1' is listed twice");
    fammm_ids_free(list);
    fammm_ids_free(repeated);
    fammm_ids_free(stranger);
}
END_TEST

/* Person i is ID i % 7 of family i / 7, and each is offered twice. */
static fammm_status intern_many(void *wrong, fammm_error *err)
{
    fammm_ids *ids;
    fammm_status status = fammm_ids_start(true, &ids, err);
    for (int i = 0; status == FAMMM_OK && i < 2000; i++) {
        char family[16], id[16];
        int32_t position;
        (void)snprintf(family, sizeof family, "%d", i % 1000 / 7);
        (void)snprintf(id, sizeof id, "%d", i % 1000 % 7);
        status = fammm_ids_intern(ids, family, id, &position, err);
        *(int *)wrong += status == FAMMM_OK && position != i % 1000;
    }
    fammm_ids_free(ids);
    return status;
}

START_TEST(positions_survive_growth_and_failed_allocations)
{
    int wrong = 0;
    fail_every_allocation(intern_many, &wrong);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(matching_does_not_depend_on_the_order)
{
    static const char *const LETTERS[] = {"a", "b", "c", "d", "e", "f",
                                          "g", "h", "i", "j", "k", "l"};
    static const char *const SOUGHT[] = {"b", "c", "d", "f", "x", "y",
                                         "a", "g", "h", "l", "z", "e"};
    static const int64_t EXPECTED[] = {1, 2, 3, 5, -1, -1, 0, 6, 7, 11, -1, 4};
    fammm_error err;
    fammm_ids *list, *wanted;
    int64_t position[12];
    ASSERT_OK(fammm_ids_new(12, nullptr, LETTERS, &list, &err));
    ASSERT_OK(fammm_ids_new(12, nullptr, SOUGHT, &wanted, &err));
    ASSERT_OK(fammm_ids_match(wanted, list, "letters", position, &err));
    ck_assert_mem_eq(position, EXPECTED, sizeof position);
    fammm_ids_free(list);
    fammm_ids_free(wanted);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, matching_does_not_depend_on_the_order);
    tcase_add_test(tests, an_id_alone_is_the_key_where_it_is_unique);
    tcase_add_test(tests, matching_explains_why_it_cannot);
    tcase_add_test(tests, positions_survive_growth_and_failed_allocations);
}
