/* Checked allocation. Nothing else in the library calls malloc. */
#ifndef FAMMM_CORE_ALLOC_H
#define FAMMM_CORE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

/* Zeroed; NULL on overflow or failure, and never for a count of 0. */
void *fammm_alloc(size_t count, size_t size) __attribute__((malloc));
/* Not zeroed, and aligned to a cache line. Cannot be resized. */
void *fammm_alloc_aligned(size_t count, size_t size) __attribute__((malloc));
/* The new part is not zeroed. On failure, NULL, and the old block is still valid. */
void *fammm_resize(void *block, size_t count, size_t size);
void *fammm_duplicate(const void *block, size_t count, size_t size);
char *fammm_strdup(const char *text);
char *fammm_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *fammm_vformat(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
void fammm_free(void *block);

/* Make room for `needed` items in *(T **)array, doubling; 0 on failure, with the array intact. */
int fammm_reserve(void *array, size_t *capacity, size_t needed, size_t size);

/* A list of strings, each its own block. */
char **fammm_strings_copy(size_t count, const char *const *strings);
void fammm_strings_free(size_t count, char **strings);

/* Allocations that are checked together and released together. Start from {}. */
typedef struct fammm_arena {
    struct fammm_arena_block *blocks;
    int failed; /* some allocation returned NULL */
} fammm_arena;

void *fammm_arena_alloc(fammm_arena *arena, size_t count, size_t size); /* zeroed */
void fammm_arena_release(fammm_arena *arena);
/* Text in an arena. If that fails, the arena says so and the text is empty. */
const char *fammm_arena_format(fammm_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define FAMMM_NEW(arena, type, count) ((type *)fammm_arena_alloc(arena, count, sizeof(type)))

#endif
