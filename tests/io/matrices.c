/* One matrix in every format, and the faults of each. */
#include "core/ids.h"
#include "support/scratch.h"
#include "support/testing.h"

static const char *const PEOPLE[] = {"1", "2", "3"};
static const double EXPECTED[3][3] = {{1, 0.5, 0}, {0.5, 1, -0.25}, {0, -0.25, 1}};

typedef struct file {
    const char *name, *text;
} file;

/* The first of each is the one that is opened. */
static const file FORMATS[][3] = {
    {{"k.tsv", "id1\tid2\tvalue\n1\t1\t1\n2\t1\t0.5\n2\t2\t1\n3\t2\t-0.25\n3\t3\t1\n"}},
    {{"k.txt", "3 3 1\n2 3 -0.25\n3 2 -0.25\n2 2 1\n1 2 0.5\n1 1 1\n"}},
    {{"k.csv", "a;b;sharing\n1;1;1\n2;1;0,5\n2;2;1\n3;2;-0,25\n3;3;1\n"}},
    {{"k.csv", "\"\",\"Var1\",\"Var2\",\"Freq\"\n\"1\",1,1,1\n\"2\",2,1,.5\n\"3\",2,2,1\n\"4\",3,2,"
               "-.25\n\"5\",3,3,1\n"}},
    {{"k.csv", "id1,id2,matrix1,matrix2\nchecksum,checksum,0.123,\n1,1,1,1\n2,1,.5,0\n2,2,1,1\n3,2,"
               "-.25,0\n3,3,1,1\n"}},
    {{"k.csv", "\"\",\"1\",\"2\",\"3\"\n\"3\",0,-.25,1\n\"1\",1,.5,0\n\"2\",.5,1,-.25\n"}},
    {{"k.tsv", "id\t1\t2\t3\n1\t1\t\t\n2\t.5\t1\t\n3\t0\t-.25\t1\n"}},
    {{"k.txt", "1 2 3\n1 1 .5 0\n2 .5 1 -.25\n3 0 -.25 1\n"}},
    {{"k.grm.sp", "0\t0\t1\n1\t0\t0.5\n1\t1\t1\n2\t1\t-0.25\n2\t2\t1\n"},
     {"k.grm.id", "f 1\nf 2\nf 3\n"}},
    {{"k.grm", "1 1 9 1\n2 1 9 0.5\n2 2 9 1\n3 1 9 0\n3 2 9 -0.25\n3 3 9 1\n"},
     {"k.grm.id", "f 1\nf 2\nf 3\n"}},
    {{"k.rel", "1\n0.5\t1\n0\t-0.25\t1\n"}, {"k.rel.id", "#FID\tIID\n0\t1\n0\t2\n0\t3\n"}},
    {{"k.rel", "1 0 0\n0.5 1 0\n0 -0.25 1\n"}, {"k.rel.id", "#IID\n1\n2\n3\n"}},
    {{"k.cXX.txt", "1 .5 0\n.5 1 -.25\n0 -.25 1\n"},
     {"k.fam", "f 1 0 0 1 2\nf 2 0 0 1 2\nf 3 0 0 1 2\n"}},
    {{"k.kin0", "FID1 ID1 FID2 ID2 HetHet Kinship\nf 2 g 3 0.1 -0.125\n"},
     {"k.kin", "FID ID1 ID2 Phi HetHet Kinship\nf 1 2 0 0.1 0.25\n"}},
    {{"k.kin0", "#IID1\tIID2\tKINSHIP\n2\t1\t0.25\n3\t2\t-0.125\n"}},
    {{"phi2", "1 1 .4182 .4182\n1 1 1 1\n2 1 .5 0\n2 2 1 1\n3 2 -.25 0\n3 3 1 1\n"},
     {"pedindex.cde",
      "pedindex.out\n 2 IBDID IBDID I\n 1 BLANK BLANK C\n 2 FAMILY ID FAMID C\n 1 ID ID C\n"},
     {"pedindex.out", " 1 101\n 2 102\n 3  93\n"}},
};

static void write_files(const file *files)
{
    for (size_t k = 0; k < 3 && files[k].name; k++)
        write_text(files[k].name, files[k].text);
}

static fammm_status read_and_free(void *path, fammm_error *err)
{
    fammm_matrix *matrix;
    const fammm_status status = fammm_matrix_read(path, &matrix, err);
    fammm_matrix_free(matrix);
    return status;
}

static void assert_reads_as_expected(const char *path)
{
    fammm_error err;
    fammm_matrix *matrix;
    fail_every_allocation(read_and_free, (void *)path);
    ASSERT_OK(fammm_matrix_read(path, &matrix, &err));
    const fammm_ids *ids = fammm_matrix_inspect(matrix).ids;
    ck_assert_uint_eq(fammm_matrix_inspect(matrix).order, 3);
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            ck_assert_double_eq(fammm_matrix_get(matrix, fammm_ids_find(ids, nullptr, PEOPLE[i]),
                                                 fammm_ids_find(ids, nullptr, PEOPLE[j])),
                                EXPECTED[i][j]);
    fammm_matrix_free(matrix);
}

START_TEST(every_format_gives_the_same_matrix)
{
    write_files(FORMATS[_i]);
    assert_reads_as_expected(FORMATS[_i][0].name);
}
END_TEST

START_TEST(binary_files_are_told_apart_by_size)
{
    fammm_error err;
    fammm_matrix *matrix;
    const float triangle[] = {1, 0.5F, 1, 0, -0.25F, 1};
    write_text("k.grm.id", "f 1\nf 2\nf 3\n");
    write_text("k.rel.id", "f 1\nf 2\nf 3\n");
    write_bytes("k.grm.bin", triangle, sizeof triangle);
    write_bytes("k.rel.bin", EXPECTED, sizeof EXPECTED);
    assert_reads_as_expected("k.grm.bin");
    assert_reads_as_expected("k.rel.bin");
    write_bytes("k.grm.bin", triangle, sizeof triangle - 4);
    ASSERT_FAILS(fammm_matrix_read("k.grm.bin", &matrix, &err), FAMMM_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(small_square_tables_are_not_taken_for_pairs)
{
    static const char *const TABLES[] = {",a,b\na,1,0.5\nb,0.5,2\n", "a,b\n1,0.5\n0.5,2\n",
                                         "id,id1,id2\nid1,1,0.5\nid2,0.5,2\n"};
    fammm_error err;
    fammm_matrix *matrix;
    write_text("k.csv", TABLES[_i]);
    ASSERT_OK(fammm_matrix_read("k.csv", &matrix, &err));
    ck_assert_double_eq(fammm_matrix_get(matrix, 0, 1), 0.5);
    ck_assert_double_eq(fammm_matrix_get(matrix, 1, 1), 2.0);
    fammm_matrix_free(matrix);
}
END_TEST

static const struct {
    file files[3];
    fammm_status status;
    const char *words;
} FAULTS[] = {
    {{{"k", "id1 id2 value\na b 0.5\n"}},
     FAMMM_ERR_DATA,
     "k: the list of pairs lacks the diagonal"},
    {{{"k", "id1 id2 value\na a 1\nb b one\n"}},
     FAMMM_ERR_FORMAT,
     "k, line 3: 'one' is not a number"},
    {{{"k", "id1 id2 value\n"}}, FAMMM_ERR_FORMAT, "no entries"},
    {{{"k", "id1,id2,matrix1\na,a,-1\n"}}, FAMMM_ERR_FORMAT, "phi2"},
    {{{"k", ",a,b\na,1,0.5\nb,0.4,1\n"}},
     FAMMM_ERR_DATA,
     "not symmetric: the entry for 'b' and 'a'"},
    {{{"k", ",a,b\na,1,NA\nb,NA,1\n"}}, FAMMM_ERR_DATA, "is missing"},
    {{{"k", ",X1,X2\n1,1,0\n2,0,1\n"}}, FAMMM_ERR_FORMAT, "'1' has a row, but no column"},
    {{{"k", ",a,b,c\na,1,0,0\nb,0,1,0\n"}}, FAMMM_ERR_FORMAT, "not a square table"},
    {{{"k.king", "0.25\n"}}, FAMMM_ERR_UNSUPPORTED, "--make-king-table"},
    {{{"k.cXX.txt", "1\n"}}, FAMMM_ERR_IO, "in k.fam"},
    {{{"k.grm.sp", "1 1 1\n"}, {"k.grm.id", "f a\n"}}, FAMMM_ERR_FORMAT, "counted from 0"},
    {{{"k.grm.sp", "0 0 1\n"}, {"k.grm.id", "f a\nf b\n"}}, FAMMM_ERR_DATA, "'b' with itself"},
    {{{"k.rel", "1\n"}, {"k.rel.id", "f a\nf a\n"}},
     FAMMM_ERR_FORMAT,
     "line 2: 'a' is listed twice"},
    {{{"k.rel", "1\n"}, {"k.rel.id", "f a\nf b\n"}}, FAMMM_ERR_FORMAT, "fewer rows"},
    {{{"k.kin0", "FID1 ID1 FID2 ID2 Kinship\nf a g c 0\nf b g c 0\n"}},
     FAMMM_ERR_FORMAT,
     ".kin file"},
    {{{"k.kin0", "#IID1 IID2 KINSHIP\nb a 0\nc a high\n"}}, FAMMM_ERR_FORMAT, "line 3"},
};

START_TEST(faults_are_named)
{
    fammm_error err;
    fammm_matrix *matrix;
    write_files(FAULTS[_i].files);
    ASSERT_FAILS(fammm_matrix_read(FAULTS[_i].files[0].name, &matrix, &err), FAULTS[_i].status,
                 FAULTS[_i].words);
}
END_TEST

static int cancel(size_t, size_t, void *)
{
    return 1;
}

static fammm_status save(const fammm_matrix *matrix, const char *path, fammm_progress_fn *progress,
                         fammm_error *err)
{
    fammm_output *output;
    fammm_status status = fammm_output_open(path, &output, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_write(matrix, output, progress, nullptr, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    fammm_output_free(output);
    return status;
}

static fammm_status convert(void *path, fammm_error *err)
{
    fammm_matrix *matrix;
    fammm_status status = fammm_matrix_read(FORMATS[0][0].name, &matrix, err);
    if (status == FAMMM_OK)
        status = save(matrix, path, nullptr, err);
    fammm_matrix_free(matrix);
    return status;
}

START_TEST(what_is_saved_reads_back_and_a_cancelled_save_leaves_nothing)
{
    char paths[][16] = {"out.tsv", "out.grm.sp", "out.grm.bin"};
    fammm_error err;
    fammm_matrix *matrix;
    write_files(FORMATS[0]);
    ASSERT_OK(fammm_matrix_read(FORMATS[0][0].name, &matrix, &err));
    ASSERT_FAILS(save(matrix, paths[_i], cancel, &err), FAMMM_ERR_CANCELLED, "cancelled");
    fammm_matrix_free(matrix);
    ck_assert_uint_eq(count_scratch_files(), 1);
    fail_every_allocation(convert, paths[_i]);
    assert_reads_as_expected(paths[_i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_loop_test(tests, every_format_gives_the_same_matrix, 0,
                        sizeof FORMATS / sizeof *FORMATS);
    tcase_add_test(tests, binary_files_are_told_apart_by_size);
    tcase_add_loop_test(tests, small_square_tables_are_not_taken_for_pairs, 0, 3);
    tcase_add_loop_test(tests, faults_are_named, 0, sizeof FAULTS / sizeof *FAULTS);
    tcase_add_loop_test(tests, what_is_saved_reads_back_and_a_cancelled_save_leaves_nothing, 0, 3);
}
