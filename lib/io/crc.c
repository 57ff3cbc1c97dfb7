#include "io/crc.h"

#include "core/bytes.h"

/* table[k][b] is the remainder of byte b followed by k zero bytes. */
void fammm_crc_start(fammm_crc *crc)
{
    crc->value = 0;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320U : 0);
        crc->table[0][byte] = remainder;
    }
    for (size_t k = 1; k < 8; k++)
        for (size_t byte = 0; byte < 256; byte++) {
            const uint32_t shorter = crc->table[k - 1][byte];
            crc->table[k][byte] = shorter >> 8 ^ crc->table[0][shorter & 0xFF];
        }
}

void fammm_crc_add(fammm_crc *crc, const uint8_t *bytes, size_t size)
{
    uint32_t remainder = ~crc->value;
    for (; size >= 8; bytes += 8, size -= 8) {
        const uint64_t word = fammm_load(bytes, 8) ^ remainder;
        remainder = 0;
        for (size_t k = 0; k < 8; k++)
            remainder ^= crc->table[7 - k][word >> 8 * k & 0xFF];
    }
    for (; size; bytes++, size--)
        remainder = remainder >> 8 ^ crc->table[0][(remainder ^ *bytes) & 0xFF];
    crc->value = ~remainder;
}
