#include "io/output.h"
#include "fammm_config.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#if FAMMM_HAVE_ZLIB
#include <zlib.h>
#endif

static fammm_status save(const char *path, const char *text, int copies, fammm_error *err)
{
    fammm_output *output;
    fammm_status status = fammm_output_open(path, &output, err);
    for (int i = 0; status == FAMMM_OK && i < copies; i++)
        fammm_output_text(output, text, nullptr);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    fammm_output_free(output);
    return status;
}

START_TEST(a_file_changes_only_on_commit)
{
    fammm_error err;
    fammm_output *output;
    struct stat about;
    ASSERT_OK(save("a", "old", 1, &err));
    ck_assert_int_eq(chmod("a", 0640), 0);
    ASSERT_OK(fammm_output_open("a", &output, &err));
    for (int i = 0; i < 100000; i++)
        fammm_output_number(output, i, 0, nullptr);
    assert_file_holds("a", "old");
    fammm_output_free(output);
    assert_file_holds("a", "old");
    ASSERT_OK(save("a", "new", 2, &err));
    assert_file_holds("a", "newnew");
    ck_assert(stat("a", &about) == 0 && (about.st_mode & 0777) == 0640);
    ck_assert_uint_eq(count_scratch_files(), 1);
}
END_TEST

START_TEST(running_out_of_room_keeps_every_earlier_file)
{
    fammm_error err;
    fammm_output *pair[2];
    struct rlimit before;
    write_text("a", "old");
    ASSERT_OK(fammm_output_open("a", &pair[0], &err));
    ASSERT_OK(fammm_output_open("b", &pair[1], &err));
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){40000, before.rlim_max}), 0);
    for (int i = 0; i < 5000; i++)
        fammm_output_text(pair[i > 0], "0123456789", nullptr);
    const fammm_status status = fammm_output_commit(2, pair, &err);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &before), 0);
    ASSERT_FAILS(status, FAMMM_ERR_IO, "cannot write b: File too large");
    fammm_output_free(pair[0]);
    fammm_output_free(pair[1]);
    assert_file_holds("a", "old");
    ck_assert_uint_eq(count_scratch_files(), 1);
    if (access("/dev/full", W_OK) == 0)
        ASSERT_FAILS(save("/dev/full", "x", 1, &err), FAMMM_ERR_IO, "No space left");
}
END_TEST

START_TEST(a_killed_process_leaves_no_result)
{
    const pid_t child = fork();
    if (child == 0) {
        fammm_output *output;
        if (fammm_output_open("a", &output, nullptr) == FAMMM_OK)
            for (int i = 0; i < 100000; i++)
                fammm_output_text(output, "row\n", nullptr);
        (void)raise(SIGKILL);
    }
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    ck_assert_int_ne(access("a", F_OK), 0);
#ifdef O_TMPFILE
    const int unnamed = open(".", O_TMPFILE | O_WRONLY, 0600);
    if (unnamed >= 0 && close(unnamed) == 0)
        ck_assert_uint_eq(count_scratch_files(), 0);
#endif
}
END_TEST

START_TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    fammm_error err;
    fammm_output *output;
    int ends[2];
    ck_assert(signal(SIGPIPE, SIG_DFL) != SIG_ERR && pipe(ends) == 0 && close(ends[0]) == 0);
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    ASSERT_OK(fammm_output_open(path, &output, &err));
    ASSERT_OK(fammm_output_text(output, "x", &err));
    ASSERT_FAILS(fammm_output_commit(1, &output, &err), FAMMM_ERR_IO, ": Broken pipe");
    fammm_output_free(output);
    ck_assert_int_eq(close(ends[1]), 0);
}
END_TEST

START_TEST(links_pipes_and_descriptors_stay_what_they_are)
{
    fammm_error err;
    char text[32] = "";
    ck_assert(mkdir("d", 0700) == 0 && symlink("../real", "d/link") == 0);
    ASSERT_OK(save("d/link", "first", 1, &err));
    ASSERT_OK(save("d/link", "second", 1, &err));
    assert_file_holds("real", "second");

    const int appending = open("real", O_WRONLY | O_APPEND);
    (void)snprintf(text, sizeof text, "/dev/fd/%d", appending);
    ASSERT_OK(save(text, "+", 1, &err));
    ck_assert_int_eq(close(appending), 0);
    assert_file_holds("real", "second+");

    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    const int reading = open("fifo", O_RDONLY | O_NONBLOCK);
    ASSERT_OK(save("fifo", "abc", 1, &err));
    ck_assert(read(reading, text, sizeof text) == 3 && close(reading) == 0);

    ASSERT_FAILS(save("d", "x", 1, &err), FAMMM_ERR_IO, "Is a directory");
    ASSERT_FAILS(save("absent/a", "x", 1, &err), FAMMM_ERR_IO, "absent/a: No such file");
}
END_TEST

START_TEST(a_stream_keeps_its_order_and_stays_open)
{
    fammm_error err;
    fammm_output *output;
    FILE *stream = fopen("a", "w");
    ck_assert(stream && fputs("<", stream) >= 0);
    ASSERT_OK(fammm_output_from_stream(stream, "a", &output, &err));
    ASSERT_OK(fammm_output_number(output, 2.0 / 3, 3, &err));
    ASSERT_OK(fammm_output_commit(1, &output, &err));
    fammm_output_free(output);
    ck_assert(fputs(">", stream) >= 0 && fclose(stream) == 0);
    assert_file_holds("a", "<0.667>");
}
END_TEST

START_TEST(a_gz_name_gives_a_gzip_file)
{
    fammm_error err;
#if FAMMM_HAVE_ZLIB
    static char text[400001];
    ASSERT_OK(save("a.gz", "row\n", 100000, &err));
    gzFile file = gzopen("a.gz", "r");
    ck_assert(gzread(file, text, sizeof text) == 400000 && !gzdirect(file));
    ck_assert_int_eq(gzclose(file), Z_OK);
    ck_assert_str_eq(text + 399996, "row\n");
#else
    ASSERT_FAILS(save("a.gz", "row\n", 1, &err), FAMMM_ERR_UNSUPPORTED, "zlib");
#endif
}
END_TEST

static fammm_status save_once(void *, fammm_error *err)
{
    return save("a", "x", 1, err);
}

static fammm_status save_cell(void *text, fammm_error *err)
{
    fammm_output *output;
    fammm_status status = fammm_output_open("a", &output, err);
    if (status == FAMMM_OK) {
        fammm_output_leading_cell(output, text);
        status = fammm_output_commit(1, &output, err);
    }
    fammm_output_free(output);
    return status;
}

START_TEST(a_cell_of_any_length_is_quoted_or_the_output_fails)
{
    char text[200] = {}, expected[2 * sizeof text + 4] = {};
    const size_t length = 125 + (size_t)_i;
    memset(text, '"', length);
    memset(expected, '"', 2 * length + 2);
    expected[2 * length + 2] = '\t';
    fail_every_allocation(save_cell, text);
    assert_file_holds("a", expected);
}
END_TEST

START_TEST(failed_allocations_are_reported)
{
    fail_every_allocation(save_once, nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_test(tests, a_file_changes_only_on_commit);
    tcase_add_test(tests, running_out_of_room_keeps_every_earlier_file);
    tcase_add_test(tests, a_killed_process_leaves_no_result);
    tcase_add_test(tests, a_closed_pipe_is_an_error_and_no_signal);
    tcase_add_test(tests, links_pipes_and_descriptors_stay_what_they_are);
    tcase_add_test(tests, a_stream_keeps_its_order_and_stays_open);
    tcase_add_test(tests, a_gz_name_gives_a_gzip_file);
    tcase_add_loop_test(tests, a_cell_of_any_length_is_quoted_or_the_output_fails, 0, 4);
    tcase_add_test(tests, failed_allocations_are_reported);
}
