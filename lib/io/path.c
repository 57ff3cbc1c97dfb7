/* Selects the POSIX strerror_r. */
#undef _GNU_SOURCE
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

#include "io/path.h"

#include "core/alloc.h"
#include "core/cell.h"
#include "core/error.h"

#include <string.h>

bool fammm_path_ends_with(const char *path, const char *suffix)
{
    const size_t length = strlen(path), wanted = strlen(suffix);
    return length >= wanted && fammm_same_word(path + length - wanted, suffix);
}

int fammm_path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

char *fammm_path_swap_ending(const char *path, const char *ending, const char *other)
{
    return fammm_format("%.*s%s", (int)(strlen(path) - strlen(ending)), path, other);
}

char *fammm_path_sibling(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return fammm_path_swap_ending(path, dot && !strchr(dot, '/') ? dot : "", suffix);
}

char *fammm_path_uncompressed(const char *path)
{
    const bool is_compressed =
        fammm_path_ends_with(path, ".gz") || fammm_path_ends_with(path, ".zst");
    return is_compressed ? fammm_path_sibling(path, "") : fammm_strdup(path);
}

void fammm_error_system(fammm_error *err, int code, const char *action, const char *name)
{
    char reason[96] = "unknown error";
    (void)strerror_r(code, reason, sizeof reason);
    /* A long name loses its start, so that the reason always fits. */
    const size_t length = strlen(name), most = 160;
    fammm_error_set(err, "cannot %s %s%s: %s", action, length > most ? "..." : "",
                    length > most ? name + length - most : name, reason);
}
