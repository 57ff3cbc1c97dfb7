/* The CRC-32 of gzip and PNG, here so that a build without zlib has it too. */
#ifndef FAMMM_IO_CRC_H
#define FAMMM_IO_CRC_H

#include <stddef.h>
#include <stdint.h>

typedef struct fammm_crc {
    uint32_t value; /* of the bytes so far */
    uint32_t table[8][256];
} fammm_crc;

void fammm_crc_start(fammm_crc *crc);
void fammm_crc_add(fammm_crc *crc, const uint8_t *bytes, size_t size);

#endif
