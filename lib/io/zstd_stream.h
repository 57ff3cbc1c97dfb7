/* The bytes of a Zstandard file. */
#ifndef FAMMM_IO_ZSTD_STREAM_H
#define FAMMM_IO_ZSTD_STREAM_H

#include <fammm/status.h>

typedef struct fammm_zstd_stream fammm_zstd_stream;

/* `path` is borrowed. Release `out` even after a failure. */
FAMMM_NODISCARD fammm_status fammm_zstd_stream_open(const char *path, fammm_zstd_stream **out,
                                                    fammm_error *err);
void fammm_zstd_stream_free(fammm_zstd_stream *stream);
FAMMM_NODISCARD fammm_status fammm_zstd_stream_read(fammm_zstd_stream *stream, char *bytes,
                                                    size_t size, size_t *got, fammm_error *err);

#endif
