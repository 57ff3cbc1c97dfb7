/* Decompressing one block of a known size. */
#ifndef FAMMM_IO_INFLATE_H
#define FAMMM_IO_INFLATE_H

#include "core/reader.h"

/* Numbered as in BGEN. */
typedef enum fammm_compression {
    FAMMM_UNCOMPRESSED,
    FAMMM_ZLIB,
    FAMMM_ZSTD
} fammm_compression;

/* The name of the library that this build lacks for it, or NULL. */
const char *fammm_inflate_lacks(fammm_compression compression);
/* FAMMM_ERR_FORMAT unless exactly `size` bytes result. The caller words the message. */
FAMMM_NODISCARD fammm_status fammm_inflate(fammm_compression compression, const uint8_t *from,
                                           size_t from_size, fammm_codec *codec, uint8_t *to,
                                           size_t size);

#endif
