/* Reading a binary file at any offset, through a window that widens while reads are in order. */
#ifndef FAMMM_IO_BINARY_H
#define FAMMM_IO_BINARY_H

#include "core/bytes.h"

#include <fammm/status.h>

/* Start from {}. */
typedef struct fammm_binary {
    const char *path; /* borrowed; NULL while closed */
    int descriptor;
    uint64_t size;
    uint8_t *window;
    uint64_t window_start;
    size_t window_size;
} fammm_binary;

/* Only a regular file is accepted. */
FAMMM_NODISCARD fammm_status fammm_binary_open(const char *path, fammm_binary *file,
                                               fammm_error *err);
void fammm_binary_close(fammm_binary *file);

/* Each fails, before allocating, if the range passes the end of the file. */
FAMMM_NODISCARD fammm_status fammm_binary_check(const fammm_binary *file, uint64_t offset,
                                                uint64_t size, fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_binary_read(fammm_binary *file, uint64_t offset, size_t size,
                                               void *to, fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_binary_append(fammm_binary *file, uint64_t offset, size_t size,
                                                 fammm_bytes *to, fammm_error *err);
/* An integer of `width` bytes, lowest first; `offset` moves past it. */
FAMMM_NODISCARD fammm_status fammm_binary_integer(fammm_binary *file, uint64_t *offset,
                                                  size_t width, uint64_t *value, fammm_error *err);

#endif
