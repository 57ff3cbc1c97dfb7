/* File names, and the system's reasons for refusing them. */
#ifndef FAMMM_IO_PATH_H
#define FAMMM_IO_PATH_H

#include <fammm/status.h>

/* In any letter case. */
bool fammm_path_ends_with(const char *path, const char *suffix);
/* With the final slash; 0 for a bare name. */
int fammm_path_folder_length(const char *path);
/* `path`, which ends with `ending`, with `other` in its place; NULL without memory. */
char *fammm_path_swap_ending(const char *path, const char *ending, const char *other);
/* `path` with its last extension replaced by `suffix`; NULL without memory. */
char *fammm_path_sibling(const char *path, const char *suffix);

/* `path` without any ".gz" or ".zst"; NULL without memory. */
char *fammm_path_uncompressed(const char *path);

/* Write "cannot <action> <name>: <the reason for errno `code`>". */
void fammm_error_system(fammm_error *err, int code, const char *action, const char *name);
#define fammm_fail_system(err, code, action, name)                                                 \
    (fammm_error_system(err, code, action, name), FAMMM_ERR_IO)

#endif
