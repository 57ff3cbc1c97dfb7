#include "core/alloc.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static constexpr int CACHE_LINE = 64;
static constexpr int HUGE_PAGE = 2 << 20;

struct fammm_arena_block {
    struct fammm_arena_block *next;
    max_align_t data[];
};

/* At least 1, or 0 if no block can be that large. */
static size_t byte_count(size_t count, size_t size)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, size) || bytes > PTRDIFF_MAX / 2)
        return 0;
    return bytes ? bytes : 1;
}

/* Touching a large block page by page can cost more than the work done in it. Only a hint. */
static void *with_huge_pages(void *block, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    const size_t skipped = -(uintptr_t)block % HUGE_PAGE;
    if (block && bytes >= skipped + HUGE_PAGE)
        (void)madvise((char *)block + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE,
                      MADV_HUGEPAGE);
#else
    (void)bytes;
#endif
    return block;
}

void *fammm_alloc(size_t count, size_t size)
{
    const size_t bytes = byte_count(count, size);
    return bytes ? with_huge_pages(calloc(1, bytes), bytes) : nullptr;
}

void *fammm_alloc_aligned(size_t count, size_t size)
{
    const size_t bytes = byte_count(count, size);
    void *block = nullptr;
    return bytes && posix_memalign(&block, CACHE_LINE, bytes) == 0 ? with_huge_pages(block, bytes)
                                                                   : nullptr;
}

void *fammm_resize(void *block, size_t count, size_t size)
{
    const size_t bytes = byte_count(count, size);
    if (!bytes)
        return nullptr;
    return block ? realloc(block, bytes) : with_huge_pages(malloc(bytes), bytes);
}

void *fammm_duplicate(const void *block, size_t count, size_t size)
{
    void *copy = fammm_resize(nullptr, count, size);
    if (copy && count)
        memcpy(copy, block, count * size);
    return copy;
}

char *fammm_strdup(const char *text)
{
    return fammm_duplicate(text, strlen(text) + 1, 1);
}

char *fammm_vformat(const char *format, va_list args)
{
    va_list measured;
    va_copy(measured, args);
    const int length = vsnprintf(nullptr, 0, format, measured);
    va_end(measured);
    char *text = length < 0 ? nullptr : fammm_alloc((size_t)length + 1, 1);
    if (text)
        (void)vsnprintf(text, (size_t)length + 1, format, args);
    return text;
}

char *fammm_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = fammm_vformat(format, args);
    va_end(args);
    return text;
}

void fammm_free(void *block)
{
    free(block);
}

int fammm_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return 1;
    size_t larger = *capacity < 8 ? 16 : 2 * *capacity;
    if (larger < needed)
        larger = needed;
    void *block;
    memcpy(&block, array, sizeof block);
    block = fammm_resize(block, larger, size);
    if (!block)
        return 0;
    memcpy(array, &block, sizeof block);
    *capacity = larger;
    return 1;
}

char **fammm_strings_copy(size_t count, const char *const *strings)
{
    char **copy = fammm_alloc(count, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it has `count` places */
        copy[i] = fammm_strdup(strings[i]);
        if (!copy[i]) {
            fammm_strings_free(i, copy);
            return nullptr;
        }
    }
    return copy;
}

void fammm_strings_free(size_t count, char **strings)
{
    for (size_t i = 0; strings && i < count; i++)
        free(strings[i]);
    free(strings);
}

void *fammm_arena_alloc(fammm_arena *arena, size_t count, size_t size)
{
    const size_t bytes = byte_count(count, size);
    struct fammm_arena_block *block = bytes ? calloc(1, sizeof *block + bytes) : nullptr;
    if (!block) {
        arena->failed = 1;
        return nullptr;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return with_huge_pages(block->data, bytes);
}

const char *fammm_arena_format(fammm_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(nullptr, 0, format, args) + 1;
    va_end(args);
    char *text = FAMMM_NEW(arena, char, size);
    if (!text)
        return "";
    va_start(args, format);
    (void)vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void fammm_arena_release(fammm_arena *arena)
{
    struct fammm_arena_block *block = arena->blocks;
    *arena = (fammm_arena){};
    while (block) {
        struct fammm_arena_block *next = block->next;
        free(block);
        block = next;
    }
}
