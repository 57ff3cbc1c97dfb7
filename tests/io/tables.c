#include "core/table.h"
#include "fammm_config.h"
#include "io/lines.h"
#include "io/output.h"
#include "io/rows.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const SAME_TABLE[] = {
    "id\tage\ty\n007\t31\t1.5\nb\tNA\t-2.25\nc\t40\t3\n",
    "id,age,y\n007,31,1.5\nb,,-2.25\nc,40,3",
    "id;age;y\r\n007;31;1,5\r\nb;;-2,25\r\nc;40;3\r\n;;\r\n;;\r\n",
    "id age y\r007 31 1.5\rb . -2.25\rc 40 3\r",
    "  id  age \t y\n 007   31 1,5 \n\n   \n   b  n/a -2,25\n   c   40     3\n",
    "id, age , y\n007, 31, 1.5 \nb, NaN, -225e-2\r\nc, 40.0, +3\n\n\n",
    "\"id\",\"age\",\"y\"\n\"007\",\"31\",\"1,5\"\n\"b\",\"\",\"-2,25\"\n\"c\", \"40\" ,\"3\"\n",
    "\"\",\"id\",\"age\",\"y\"\n\"1\",\"007\",31,1.5\n\"2\",\"b\",NA,-2.25\n\"3\",\"c\",40,3\n",
    "\"id\" \"age\" \"y\"\n\"1\" \"007\" 31 1.5\n\"2\" \"b\" NA -2.25\n\"3\" \"c\" 40 3\n",
    "id\tage\ty\n1\t007\t31\t1.5\n2\tb\tNA\t-2.25\n5\tc\t40\t3\n",
    "\xEF\xBB\xBFID\tAge\tY\n007\t31\t1.5\nb\t#N/A\t-2.25\nc\t40\t3\n",
    "#ID\tage\ty\n007\t31\t1.5\nb\tNA\t-2.25\n# checked twice\nc\t40\t3\n",
    "## from a tool\n## version 2\n# id age y\n007 31 1.5\nb NA -2.25\nc 40 3\n",
    "# Source: a clinic\nid age y\n007 31 1.5\nb NA -2.25\nc 40 3\n",
    "Blood pressure study\n\nid age y\n007 31 1.5\nb NA -2.25\nc 40 3\n",
    "Visits of 2024, all sites\nid\tage\ty\n007\t31\t1.5\nb\tNA\t-2.25\nc\t40\t3\n",
    "Study 12,,\n,,\nid,age,y\n007,31,1.5\nb,,-2.25\nc,40,3\n",
    "Who,,Values\nid,age,y\n007,31,1.5\nb,,-2.25\nc,40,3\n",
    "sep=;\nid;age;y\n007;31;1.5\nb;;-2.25\nc;40;3\n",
    "id,age,y\n007,31,1.5,\nb,,-2.25,\nc,40,3,\n",
    "id,age,y,\n007,31,1.5\nb,,-2.25\nc,40,3\n",
    "y,age,note,id\n1.5,31,\"a \"\"b\"\",\n\nc\",007\n-2.25,,5\" tall,b\n3,40,\"x\" y,c\n",
    "id\tage\tseen by\ty\n007\t31\t\"a \\\"b\\\"\"\t1.5\nb\t\tx, y; z\t-2.25\nc\t40\t\t3\n",
};

static void assert_clean(const char *path)
{
    fammm_error err;
    fammm_table *table;
    const fammm_column *id;
    double age[3], y[3];
    ASSERT_OK(fammm_table_read(path, &table, &err));
    ck_assert_uint_eq(fammm_table_inspect(table).rows, 3);
    ASSERT_OK(fammm_table_require(table, "id", &id, &err));
    ASSERT_OK(fammm_table_get_numbers(table, "age", age, &err));
    ASSERT_OK(fammm_table_get_numbers(table, "y", y, &err));
    ck_assert_mem_eq(id->text, "007\0b\0c", 8);
    ck_assert(age[0] == 31 && isnan(age[1]) && age[2] == 40);
    ck_assert(y[0] == 1.5 && y[1] == -2.25 && y[2] == 3);
    fammm_table_free(table);
}

START_TEST(each_way_of_saving_gives_the_same_table)
{
    write_text("t.txt", SAME_TABLE[_i]);
    assert_clean("t.txt");
}
END_TEST

START_TEST(utf16_is_read_in_both_byte_orders)
{
    char bytes[200] = {};
    const char *text = SAME_TABLE[2];
    bytes[_i] = '\xFF';
    bytes[1 - _i] = '\xFE';
    for (size_t i = 0; text[i]; i++)
        bytes[2 * i + 2 + _i] = text[i];
    write_bytes("t.txt", bytes, 2 * strlen(text) + 2);
    assert_clean("t.txt");
}
END_TEST

static const struct {
    const char *text, *words;
} REFUSED[] = {
    {"", "t.txt is empty"},
    {"id,y\n", "a header but no rows"},
    {"id,x,y\na,1,2\n\nb,1\nc,1,2\n", "t.txt, line 4: 2 fields, but the table has 3"},
    {"id,x,y\na,1\nb,1,2\nc,1,2\n", "line 2: 2 fields"},
    {"id,x,y\na,1,2,5\nb,1,2,25\n", "must be in quotes"},
    {"id x y\na 1 2\nb  2\nc 1 2\n", "write NA"},
    {"x\ty\na\t1\t2\na\t1\t3\n", "the header has 2 names, but the rows have 3"},
    {"id,y\na,1\n\"b,2\nc,3\n", "line 3: a quote is never closed"},
    {"id,y\na,1\nb,2\nTotal,3\n", "line 4: the last row is named 'Total'"},
    {"id,y\n\"a\nb\",1\nc,high\n", "t.txt, line 4: 'high' in the column 'y' is not a number"},
    {"id,y\na,1\nb,Inf\n", "'Inf' in the column 'y'"},
    {"id\ty\na\t1,234\nb\t999\n", "line 2: '1,234' in the column 'y' is ambiguous"},
    {"id\ty\na\t1.5\nb\t2.5\nc\t1,5\n", "line 4: '1,5' in the column 'y' is ambiguous"},
    {"id;x;y\na;0,5;1.234\nb;1;999\n", "'1.234' in the column 'y' is ambiguous"},
    {"y,y\n1,2\n", "two columns named 'y'"},
    {"id,z\na,1\n", "there is no column 'y' in t.txt; it has id, z"},
};

START_TEST(a_doubtful_file_gets_a_message_with_its_cause)
{
    fammm_error err = {""};
    fammm_table *table;
    double y[4];
    write_text("t.txt", REFUSED[_i].text);
    if (fammm_table_read("t.txt", &table, &err) == FAMMM_OK)
        ck_assert_int_ne(fammm_table_get_numbers(table, "y", y, &err), FAMMM_OK);
    ck_assert_msg(strstr(err.message, REFUSED[_i].words), "%s", err.message);
    fammm_table_free(table);
}
END_TEST

START_TEST(other_files_are_refused)
{
    fammm_error err;
    fammm_table *table;
    write_bytes("t.xlsx", "PK\3\4\0\0", 6);
    ASSERT_FAILS(fammm_table_read("t.xlsx", &table, &err), FAMMM_ERR_FORMAT, "as CSV");
    ASSERT_FAILS(fammm_table_read("none", &table, &err), FAMMM_ERR_IO, "cannot open none");
    ASSERT_FAILS(fammm_table_read(".", &table, &err), FAMMM_ERR_IO, "cannot read .");
    const size_t size = FAMMM_MAX_LINE + (1 << 20);
    char *line = memset(malloc(size), 'x', size);
    write_bytes("long", line, size);
    free(line);
    ASSERT_FAILS(fammm_table_read("long", &table, &err), FAMMM_ERR_LIMIT, "line 1: longer");
}
END_TEST

static void write_counting(const char *path, const char *ending, int count)
{
    fammm_error err;
    fammm_output *output;
    ASSERT_OK(fammm_output_open(path, &output, &err));
    for (int i = 1; i <= count; i++) {
        fammm_output_number(output, i, 0, nullptr);
        fammm_output_text(output, ending, nullptr);
    }
    ASSERT_OK(fammm_output_commit(1, &output, &err));
    fammm_output_free(output);
}

/* Seven bytes a line, so some \r\n is cut by the end of a chunk. */
START_TEST(line_numbers_hold_across_chunks)
{
    fammm_error err;
    fammm_rows *rows;
    size_t count = 0;
    write_counting("t.txt", (const char *[]){"\r\n", "\r", "\n"}[_i], 99999);
    ASSERT_OK(fammm_rows_open("t.txt", 1, &rows, &err));
    while (rows->field && rows->line == count + 1 &&
           strtoul(*rows->field, nullptr, 10) == count + 1) {
        count++;
        if (fammm_rows_next(rows, &err) != FAMMM_OK)
            break;
    }
    ck_assert_uint_eq(count, 99999);
    fammm_rows_free(rows);
}
END_TEST

START_TEST(a_truncated_gzip_file_is_an_error)
{
#if FAMMM_HAVE_ZLIB
    fammm_error err;
    fammm_table *table;
    write_counting("t.gz", "\n", 50000);
    ASSERT_OK(fammm_table_read("t.gz", &table, &err));
    ck_assert_uint_eq(fammm_table_inspect(table).rows, 49999);
    fammm_table_free(table);
    ck_assert_int_eq(truncate("t.gz", 50000), 0);
    ASSERT_FAILS(fammm_table_read("t.gz", &table, &err), FAMMM_ERR_FORMAT, "truncated");
#endif
}
END_TEST

START_TEST(a_file_without_a_header_keeps_its_first_row)
{
    fammm_error err;
    fammm_rows *rows;
    write_text("t.fam", "f1 a\t0 0 1 -9\nf1 b\t0 0 2 -9\n");
    ASSERT_OK(fammm_rows_open("t.fam", 3, &rows, &err));
    ck_assert_uint_eq(rows->width, 6);
    ck_assert_str_eq(rows->field[1], "a");
    fammm_rows_free(rows);
    write_text("t.fam", "f1 a 0 0 1\nf1 b 0 0 2 -9\nf1 c 0 0 2 -9\n");
    ASSERT_OK(fammm_rows_open("t.fam", 3, &rows, &err));
    ASSERT_FAILS(fammm_rows_next(rows, &err), FAMMM_ERR_FORMAT, "line 2: 6 fields");
    fammm_rows_free(rows);
}
END_TEST

static constexpr int UNEVEN_ROWS = 300;
static constexpr int UNEVEN_COLUMNS = 40;
static constexpr int LONGEST_CELL = 150;

/* Columns grow or shrink down the file, so its start is a poor guide to their sizes. */
static const char *uneven_cell(size_t i, size_t j, char *text)
{
    const size_t longest[] = {3, 20, 1 + i / 2, LONGEST_CELL - i / 2};
    const size_t length = 1 + (i * 2654435761U + j * 40503U) / 7 % longest[j % 4];
    for (size_t k = 0; k < length; k++)
        text[k] = (char)('0' + (i + j + k) % 10);
    text[length] = '\0';
    return text;
}

static void write_uneven(const char *path, char separator)
{
    static const char *const DRESS[][2] = {{"", ""},     {"", ""},   {"", ""},      {" ", ""},
                                           {"\"", "\""}, {"", "  "}, {" \"", "\" "}};
    char text[LONGEST_CELL + 1];
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    for (size_t j = 0; j < UNEVEN_COLUMNS; j++)
        (void)fprintf(file, "x%zu%c", j, j + 1 < UNEVEN_COLUMNS ? separator : '\n');
    for (size_t i = 0; i < UNEVEN_ROWS; i++)
        for (size_t j = 0; j < UNEVEN_COLUMNS; j++) {
            const char *const *dress = DRESS[(i + j * j) % 7];
            (void)fprintf(file, "%s%s%s%c", dress[0], uneven_cell(i, j, text), dress[1],
                          j + 1 < UNEVEN_COLUMNS ? separator : '\n');
        }
    ck_assert_int_eq(fclose(file), 0);
}

START_TEST(cells_of_any_length_and_place_are_kept)
{
    fammm_error err;
    fammm_table *table;
    char text[LONGEST_CELL + 1];
    size_t wrong = 0;
    write_uneven("t.txt", "\t,; "[_i]);
    ASSERT_OK(fammm_table_read("t.txt", &table, &err));
    ck_assert_uint_eq(fammm_table_inspect(table).rows, UNEVEN_ROWS);
    ck_assert_uint_eq(fammm_table_inspect(table).columns, UNEVEN_COLUMNS);
    for (size_t j = 0; j < UNEVEN_COLUMNS; j++) {
        fammm_cursor cursor = {.column = &table->columns[j]};
        for (size_t i = 0; i < UNEVEN_ROWS; i++)
            wrong += strcmp(fammm_cursor_next(&cursor), uneven_cell(i, j, text)) != 0;
        wrong += cursor.at != cursor.column->used;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert(table->columns[3].lodged && !table->columns[2].lodged);
    fammm_table_free(table);
}
END_TEST

static fammm_status read_table(void *path, fammm_error *err)
{
    fammm_table *table;
    const fammm_status status = fammm_table_read(path, &table, err);
    fammm_table_free(table);
    return status;
}

START_TEST(reading_survives_failed_allocations)
{
    char path[] = "t.txt";
    write_text(path, "id note\n1 a \"two\nlines\"\n2 b \"x\"\n3 c y\n4 d z\n");
    fail_every_allocation(read_table, path);
    write_bytes(path, "\xFF\xFEy\0\n\0z\0", 8);
    fail_every_allocation(read_table, path);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_loop_test(tests, each_way_of_saving_gives_the_same_table, 0,
                        sizeof SAME_TABLE / sizeof *SAME_TABLE);
    tcase_add_loop_test(tests, utf16_is_read_in_both_byte_orders, 0, 2);
    tcase_add_loop_test(tests, a_doubtful_file_gets_a_message_with_its_cause, 0,
                        sizeof REFUSED / sizeof *REFUSED);
    tcase_add_test(tests, other_files_are_refused);
    tcase_add_loop_test(tests, line_numbers_hold_across_chunks, 0, 3);
    tcase_add_test(tests, a_truncated_gzip_file_is_an_error);
    tcase_add_test(tests, a_file_without_a_header_keeps_its_first_row);
    tcase_add_loop_test(tests, cells_of_any_length_and_place_are_kept, 0, 4);
    tcase_add_test(tests, reading_survives_failed_allocations);
}
