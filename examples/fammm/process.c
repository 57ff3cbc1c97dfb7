#include "process.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For a step that cannot be cancelled, such as an eigendecomposition. */
static constexpr int GRACE_SECONDS = 5;

static volatile sig_atomic_t received;
static char **command_line;

#if defined(__linux__) && defined(__GLIBC__)
/* OpenBLAS starts a spinning thread for each core that it sees when it is loaded, before main().
 * .preinit_array runs earlier still, so show it one core, and take the others back in main(). */
static cpu_set_t all_cores;
static bool narrowed;

static void narrow_affinity(void)
{
    const int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof all_cores, &all_cores) != 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    narrowed = sched_setaffinity(0, sizeof one, &one) == 0;
}
__attribute__((section(".preinit_array"),
               used)) static void (*const PREINIT)(void) = narrow_affinity;

static void restore_affinity(void)
{
    if (narrowed)
        (void)sched_setaffinity(0, sizeof all_cores, &all_cores);
}

/* Faulting the heap in page by page can take a fifth of a short run, so ask for huge pages at its
 * start. Once glibc has unmapped a block, it takes smaller ones from the heap, and keeps those. */
static void widen_heap(void)
{
    const size_t bytes = 16 << 20, page = 2 << 20;
    char *volatile block = malloc(bytes + page);
    free(block);
    block = malloc(bytes);
    if (block)
        (void)madvise(block + -(uintptr_t)block % page, bytes - page, MADV_HUGEPAGE);
    free(block);
}
#else
static void restore_affinity(void)
{
}

static void widen_heap(void)
{
}
#endif

/* Which BLAS is behind libblas, and whether htslib is there, is known only at run time. */
static void call_if_loaded(const char *name, int argument)
{
    void (*function)(int);
    *(void **)&function = dlsym(RTLD_DEFAULT, name);
    if (function)
        function(argument);
}

static void on_interrupt(int number)
{
    if (!received)
        alarm(GRACE_SECONDS);
    received = number;
}

static void on_alarm(int number)
{
    (void)signal(received ? received : number, SIG_DFL);
    (void)raise(received ? received : number);
}

void prepare_process(char **argv)
{
    command_line = argv;
    restore_affinity();
    widen_heap();
    call_if_loaded("openblas_set_num_threads", 1);
    call_if_loaded("hts_set_log_level", 0);

    /* Without SA_RESTART, so that a read that waits on a pipe returns. */
    const struct sigaction interrupt = {.sa_handler = on_interrupt};
    (void)sigaction(SIGINT, &interrupt, nullptr);
    (void)sigaction(SIGTERM, &interrupt, nullptr);
    (void)signal(SIGALRM, on_alarm);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

/* Without /proc, a program that was found on the PATH looks there again. */
void hand_over(const char *name)
{
    char self[PATH_MAX], other[2 * PATH_MAX];
    pass_on_interrupt();
    if (!realpath("/proc/self/exe", self) &&
        !(strchr(*command_line, '/') && realpath(*command_line, self))) {
        (void)execvp(name, command_line);
        return;
    }
    (void)snprintf(other, sizeof other, "%.*s/%s", (int)(strrchr(self, '/') - self), self, name);
    (void)execv(other, command_line);
}

bool interrupted(void)
{
    return received != 0;
}

void pass_on_interrupt(void)
{
    if (received)
        on_alarm(SIGALRM);
}
