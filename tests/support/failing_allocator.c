/* The linker sends the library's allocations here (--wrap), so that it needs no hook of its own. */
#include "support/testing.h"

#include <errno.h>
#include <stdatomic.h>

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
int real_memalign(void **block, size_t alignment, size_t size) __asm__("__real_posix_memalign");
/* NOLINTBEGIN(misc-use-internal-linkage): the linker needs them */
void *test_malloc(size_t size) __asm__("__wrap_malloc");
void *test_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *test_realloc(void *block, size_t size) __asm__("__wrap_realloc");
int test_memalign(void **block, size_t alignment, size_t size) __asm__("__wrap_posix_memalign");
/* NOLINTEND(misc-use-internal-linkage) */

static atomic_long countdown; /* the allocation that takes it from 1 to 0 fails */

static bool should_fail(void)
{
    return atomic_fetch_sub(&countdown, 1) == 1;
}

void *test_malloc(size_t size)
{
    return should_fail() ? nullptr : real_malloc(size);
}

void *test_calloc(size_t count, size_t size)
{
    return should_fail() ? nullptr : real_calloc(count, size);
}

void *test_realloc(void *block, size_t size)
{
    return should_fail() ? nullptr : real_realloc(block, size);
}

int test_memalign(void **block, size_t alignment, size_t size)
{
    return should_fail() ? ENOMEM : real_memalign(block, alignment, size);
}

void fail_every_allocation(allocating_job *job, void *context)
{
    for (long failing = 1;; failing++) {
        fammm_error err = {""};
        atomic_store(&countdown, failing);
        const fammm_status status = job(context, &err);
        const bool reached = atomic_exchange(&countdown, 0) <= 0;
        if (!reached) {
            ck_assert_msg(status == FAMMM_OK, "%s", err.message);
            ck_assert_int_gt(failing, 1);
            return;
        }
        ck_assert_msg(status == FAMMM_ERR_NO_MEMORY && err.message[0],
                      "failing allocation %ld gave status %d: %s", failing, status, err.message);
    }
}
