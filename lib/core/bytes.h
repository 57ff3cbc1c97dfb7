/* A growing run of bytes, and integers stored lowest byte first. */
#ifndef FAMMM_CORE_BYTES_H
#define FAMMM_CORE_BYTES_H

#include "core/alloc.h"

#include <stdint.h>
#include <string.h>

static constexpr int FAMMM_BYTES_SLACK = 32; /* past the end, for readers that load whole words */

/* Start from {}, and release `data` with fammm_free. */
typedef struct fammm_bytes {
    uint8_t *data;
    size_t size, capacity;
} fammm_bytes;

/* Add `size` bytes for the caller to fill; NULL without memory. Earlier pointers become stale. */
static inline uint8_t *fammm_bytes_extend(fammm_bytes *bytes, size_t size)
{
    const size_t needed = bytes->size + size + FAMMM_BYTES_SLACK;
    if (size > SIZE_MAX / 4 ||
        (needed > bytes->capacity && !fammm_reserve(&bytes->data, &bytes->capacity, needed, 1)))
        return nullptr;
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

static inline bool fammm_bytes_append(fammm_bytes *bytes, const void *from, size_t size)
{
    uint8_t *to = fammm_bytes_extend(bytes, size);
    if (to && size)
        memcpy(to, from, size);
    return to != nullptr;
}

static inline uint64_t fammm_load(const uint8_t *at, size_t width)
{
    uint64_t value = 0;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    memcpy(&value, at, width);
    value = __builtin_bswap64(value);
#else
    /* A loop is vectorised only if it loads whole variables. */
    uint16_t two = 0;
    uint32_t four = 0;
    memcpy(width == 2 ? (void *)&two : width == 4 ? (void *)&four : (void *)&value, at, width);
    value |= two | four;
#endif
    return value;
}

static inline void fammm_store(uint8_t *at, uint64_t value, size_t width)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    memcpy(at, &value, width);
}

#define FAMMM_EACH_BYTE UINT64_C(0x0101010101010101)

/* The top bit of the lowest byte of a word that equals `byte`, and of none below it. */
static inline uint64_t fammm_mark_byte(uint64_t word, uint8_t byte)
{
    word ^= FAMMM_EACH_BYTE * byte;
    return (word - FAMMM_EACH_BYTE) & ~word & FAMMM_EACH_BYTE << 7;
}

/* Which byte that is, or 8. */
static inline size_t fammm_first_marked(uint64_t marks)
{
    return (size_t)__builtin_ctzll(marks | UINT64_C(1) << 63) / 8 + !marks;
}

#endif
