#include "core/ids.h"
#include "support/scratch.h"
#include "support/testing.h"

/* A[a, b] of the pedigree in `text`; a family is NULL where the ID alone is the key. */
static double relate(const char *text, const char *family_a, const char *a, const char *family_b,
                     const char *b)
{
    fammm_error err;
    fammm_pedigree *pedigree;
    fammm_matrix *matrix;
    write_text("pedigree", text);
    ASSERT_OK(fammm_pedigree_read("pedigree", &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &matrix, &err));
    const fammm_ids *ids = fammm_pedigree_inspect(pedigree).ids;
    const double value = fammm_matrix_get(matrix, fammm_ids_find(ids, family_a, a),
                                          fammm_ids_find(ids, family_b, b));
    fammm_matrix_free(matrix);
    fammm_pedigree_free(pedigree);
    return value;
}

/* In each, 3 and 4 are full siblings. */
static const char *const SIBLINGS[] = {
    "id\tfather\tmother\n1\t0\t0\n2\t0\t0\n3\t1\t2\n4\t1\t2\n",
    "id father mother\n4 1 2\n3 1 2\n4 1 2\n2 NA NA\n",
    "Animal;Sire;Dam\r\n3;1;2\r\n4;1;2\r\n1;;\r\n",
    "FAMID,SEX,MO,FA,EGO,MZTWIN,HHID\nf,M,,,1,,h\nf, F ,,,2,,h\nf,U,2,1,3,,h\nf,f,2,1,4,,h\n",
    "\"\",\"id\",\"dadid\",\"momid\"\n\"1\",3,1,2\n\"2\",4,1,2\n",
    "famid pid fid mid\nf 3 1 2\nf 4 1 2\n",
    "FID IID PID MID\nf 3 1 2\nf 4 1 2\n",
    "#FID\tIID\tPAT\tMAT\tSEX\nf\t3\t1\t2\tM\nf\t4\t1\t2\tNA\n",
    "#IID\tPAT\tMAT\n3\t1\t2\n4\t1\t2\n",
    "0 3 father mother 1 -9\n0 4 father mother 0 -9\n",
    "1 1 0 0 1 -9\n2 2 0 0 2 -9\n3 3 1 2 1 -9\n4 4 1 2 1 -9\n",
    "1 1 0 0 1 2 1 2\n1 2 0 0 2 1 0 0\n1 3 1 2 1 0 1 1\n1 4 1 2 2 2 1 2\n",
    "1 1 0 0 3 0 0 1 1 2\n1 2 0 0 3 0 0 2 0 1\n1 3 1 2 0 4 4 1 0 1\n1 4 1 2 0 0 0 2 0 2\n",
    "id father mother sex\n1 0 0 0\n2 0 0 1\n3 1 2 1\n4 1 2 0\n",
    "id father mother\n0 -1 -1\n1 -1 -1\n3 0 1\n4 0 1\n",
    "id father mother\n1 000 000\n2 0.0 0.0\n3 1 2\n4 1 2\n",
    "id father mother twin\n3 1 2 DZ\n4 1 2 DZ\n",
};

START_TEST(every_layout_gives_the_same_siblings)
{
    ck_assert_double_eq(relate(SIBLINGS[_i], nullptr, "3", nullptr, "4"), 0.5);
}
END_TEST

START_TEST(ids_and_twin_codes_may_repeat_across_families)
{
    const char *text =
        "fam id father mother mztwin\na 3 1 2 1\na 4 1 2 1\nb 3 1 2 1\nb 4 1 2 1\nb 5 1 2 0\n";
    ck_assert_double_eq(relate(text, "a", "3", "a", "4"), 1.0);
    ck_assert_double_eq(relate(text, "a", "3", "b", "3"), 0.0);
    ck_assert_double_eq(relate(text, "b", "3", "b", "5"), 0.5);
    ck_assert_double_eq(relate("id fa mo mz\nx p q 0.0\ny p q 0.0\n", nullptr, "x", nullptr, "y"),
                        0.5);
    ck_assert_double_eq(relate("id fa mo\nx -9.0 p\ny -9.0 q\n", nullptr, "x", nullptr, "y"), 0.0);
    ck_assert_double_eq(relate("a x 1 2 1 -9\nb y 1 2 1 -9\n", nullptr, "x", nullptr, "y"), 0.0);
    ck_assert_double_eq(
        relate("fam id fa mo mz\nx x 0 0 1\ny y 0 0 1\n", nullptr, "x", nullptr, "y"), 1.0);
}
END_TEST

START_TEST(ancestors_link_their_descendants_across_family_names)
{
    const char *text = "fam id father mother\na x p 0\nb y q 0\na p top 0\nb q top 0\nc top 0 0\n";
    ck_assert_double_eq(relate(text, nullptr, "x", nullptr, "y"), 0.0625);
    ck_assert_double_eq(relate("id fa mo\n007 0 0\nx 7 0\n", nullptr, "007", nullptr, "x"), 0.0);
}
END_TEST

static const struct {
    const char *text;
    fammm_status status;
    const char *words;
} FAULTS[] = {
    {"id father mother\nx a 0\na b 0\nb 0 c\nc a 0\n", FAMMM_ERR_PEDIGREE,
     "'a' (line 3) is a child of 'b' (line 4) is a child of 'c' (line 5) is a child of 'a'"},
    {"id father mother\na 0 0\nb 0 0\na b 0\n", FAMMM_ERR_PEDIGREE,
     "pedigree: 'a' is on line 2 and on line 4, with different fathers"},
    {"f a 0 0 1\nf a 0 0 2\n", FAMMM_ERR_PEDIGREE, "different sexes"},
    {"f a 0 0 2\nf b a 0 1\n", FAMMM_ERR_PEDIGREE,
     "'a' (line 1) is female, but the father of 'b' (line 2)"},
    {"fam id father mother\na x 1 2\nb y 1 2\n", FAMMM_ERR_PEDIGREE,
     "named in families 'a' and 'b'"},
    {"id,father,mother\n1,,\n2,1.0,\n", FAMMM_ERR_PEDIGREE, "write it as '1'"},
    {"id,father,mother\n100000,,\n2,1e+05,\n", FAMMM_ERR_PEDIGREE, "write it as '100000'"},
    {"id,father,mother\n1,,\n,1,\n", FAMMM_ERR_PEDIGREE, "line 3 has no individual ID"},
    {"id father mother\n0 0 0\n", FAMMM_ERR_PEDIGREE, "both as an ID"},
    {"id father mater\n1 0 0\n", FAMMM_ERR_FORMAT, "no column is named 'mother'"},
    {"id,father,mother\n1,#REF!,\n", FAMMM_ERR_FORMAT, "line 2: '#REF!' is a spreadsheet's"},
    {"1 0 0\n2 1 0\n", FAMMM_ERR_FORMAT, "needs a header"},
    {"id father mother\n", FAMMM_ERR_FORMAT, "no rows"},
};

START_TEST(faults_are_named)
{
    fammm_error err;
    fammm_pedigree *pedigree;
    write_text("pedigree", FAULTS[_i].text);
    ASSERT_FAILS(fammm_pedigree_read("pedigree", &pedigree, &err), FAULTS[_i].status,
                 FAULTS[_i].words);
}
END_TEST

static fammm_status copy_pedigree(void *, fammm_error *err)
{
    fammm_pedigree *pedigree;
    fammm_output *output = nullptr;
    fammm_status status = fammm_pedigree_read("pedigree", &pedigree, err);
    if (status == FAMMM_OK)
        status = fammm_output_open("copy", &output, err);
    if (status == FAMMM_OK)
        status = fammm_pedigree_write(pedigree, FAMMM_PEDIGREE_MEMBERS, output, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    fammm_output_free(output);
    fammm_pedigree_free(pedigree);
    return status;
}

START_TEST(a_pedigree_is_written_as_it_was_understood)
{
    write_text("pedigree", "fam,id,fa,mo,sex,mztwin\nf,\"a\"\"\",p,,F,t\nf,b,p,,,t\n");
    fail_every_allocation(copy_pedigree, nullptr);
    assert_file_holds("copy", "fam\tid\tfather\tmother\tsex\tmztwin\nf\t\"a\"\"\"\tp\tNA\t2\t1\n"
                              "f\tb\tp\tNA\t2\t1\nf\tp\tNA\tNA\t1\t0\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_loop_test(tests, every_layout_gives_the_same_siblings, 0,
                        sizeof SIBLINGS / sizeof *SIBLINGS);
    tcase_add_test(tests, ids_and_twin_codes_may_repeat_across_families);
    tcase_add_test(tests, ancestors_link_their_descendants_across_family_names);
    tcase_add_loop_test(tests, faults_are_named, 0, sizeof FAULTS / sizeof *FAULTS);
    tcase_add_test(tests, a_pedigree_is_written_as_it_was_understood);
}
