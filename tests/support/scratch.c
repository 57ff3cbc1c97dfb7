#include "support/scratch.h"

#include <check.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX], before[PATH_MAX];

void enter_scratch_folder(void)
{
    const char *parent = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/fammm-test-XXXXXX", parent ? parent : "/tmp");
    ck_assert(getcwd(before, sizeof before) && mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void leave_scratch_folder(void)
{
    ck_assert(chdir(before) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

size_t count_scratch_files(void)
{
    glob_t found = {};
    (void)glob("*", 0, nullptr, &found);
    (void)glob(".[!.]*", GLOB_APPEND, nullptr, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot create %s", path);
    const size_t written = fwrite(bytes, 1, size, file);
    ck_assert(fclose(file) == 0 && written == size);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

char *read_bytes(const char *path, size_t *size)
{
    struct stat about = {};
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fstat(fileno(file), &about) == 0, "cannot read %s", path);
    char *bytes = calloc(about.st_size + 1, 1);
    ck_assert_ptr_nonnull(bytes);
    const size_t got = fread(bytes, 1, about.st_size, file);
    ck_assert(fclose(file) == 0 && got == (size_t)about.st_size);
    if (size)
        *size = got;
    return bytes;
}

void assert_file_holds(const char *path, const char *text)
{
    char *got = read_bytes(path, nullptr);
    ck_assert_str_eq(got, text);
    free(got);
}
