#include "fuzz.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr int MOST_FILES = 4;
static constexpr int LONGEST_NAME = 32;

static char folder[PATH_MAX - 2 * LONGEST_NAME];

static void empty_folder(void)
{
    DIR *listing = opendir(folder);
    const int descriptor = listing ? dirfd(listing) : -1;
    if (descriptor < 0)
        abort();
    for (const struct dirent *entry; (entry = readdir(listing)) != nullptr;)
        (void)unlinkat(descriptor, entry->d_name, 0);
    (void)closedir(listing);
}

static void remove_folder(void)
{
    empty_folder();
    (void)rmdir(folder);
}

static void prepare_folder(void)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(folder, sizeof folder, "%s/fammm-fuzz-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder) || atexit(remove_folder) != 0)
            abort();
    }
    empty_folder();
}

/* Only a plain name is taken, so that nothing is written outside the folder. */
static const uint8_t *take_name(const uint8_t *at, const uint8_t *end, char path[PATH_MAX])
{
    char line[LONGEST_NAME + 1] = "", name[LONGEST_NAME + 1];
    const uint8_t *ending = memchr(at, '\n', end - at < LONGEST_NAME ? end - at : LONGEST_NAME);
    if (!ending)
        return nullptr;
    memcpy(line, at, ending - at);
    if (sscanf(line, "==> %32[A-Za-z0-9_.]", name) != 1 || name[0] == '.')
        return nullptr;
    (void)snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return ending + 1;
}

const char *unpack_files(const uint8_t *data, size_t size)
{
    static char path[MOST_FILES][PATH_MAX];
    const uint8_t *end = data + size;
    size_t count = 0;
    prepare_folder();
    while (count < MOST_FILES && data < end &&
           (data = take_name(data, end, path[count])) != nullptr) {
        const uint8_t *next = memmem(data, end - data, "\n==> ", 5);
        FILE *file = fopen(path[count++], "wb");
        if (!file)
            abort();
        (void)fwrite(data, 1, (next ? next : end) - data, file);
        (void)fclose(file);
        data = next ? next + 1 : end;
    }
    return count ? path[0] : nullptr;
}

char *as_text(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    if (!text)
        abort();
    return text;
}

bool succeeded(fammm_status status, fammm_error *err)
{
    if (status != FAMMM_OK && !err->message[0])
        abort();
    err->message[0] = '\0';
    return status == FAMMM_OK;
}
