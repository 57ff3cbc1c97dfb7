#include "core/memory.h"

#include "core/error.h"
#include "core/limits.h"

#include <dlfcn.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static constexpr double KIB = 1024;
static constexpr double MIB = 0x1p20;
static constexpr double GIB = 0x1p30;
/* Below this, reading /proc and /sys would show in the step's time. */
static constexpr double SMALL_STEP = 16 * 0x1p20;

/* OpenBLAS retries a failed mapping of its buffer for ever. Each further thread also has a stack
 * and a heap of its own. */
static double reserved_address_space(size_t blas_callers)
{
    const double buffer = dlsym(RTLD_DEFAULT, "openblas_get_parallel") ? 130 * MIB : 0;
    const double thread = 72 * MIB;
    return blas_callers ? (double)blas_callers * (buffer + thread) - thread : 0;
}

static double left_under(int resource, const char *usage, size_t blas_callers)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - reserved_address_space(blas_callers) -
           fmax(0, KIB * fammm_read_figure("/proc/self", "status", usage, 0));
}

static double address_space_left(size_t blas_callers)
{
    return fmin(left_under(RLIMIT_AS, "VmSize:", blas_callers),
                left_under(RLIMIT_DATA, "VmData:", blas_callers));
}

static double machine_left(void)
{
    const double bytes = KIB * (fammm_read_figure("/proc", "meminfo", "MemAvailable:", 0) +
                                fammm_read_figure("/proc", "meminfo", "SwapFree:", 0));
    return isnan(bytes) ? (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) : bytes;
}

double fammm_memory_available(size_t blas_callers)
{
    return fmin(address_space_left(blas_callers), fmin(machine_left(), fammm_cgroup_bytes("")));
}

/* In whole numbers, which no locale changes. */
static void append_size(fammm_error *err, double bytes)
{
    const bool large = bytes >= 10 * GIB;
    fammm_error_append(err, "%.0f %s", ceil(bytes / (large ? GIB : MIB)), large ? "GiB" : "MiB");
}

fammm_status fammm_memory_require(double bytes, size_t blas_callers, fammm_error *err,
                                  const char *format, ...)
{
    const double address_space = address_space_left(blas_callers);
    const double group = bytes > SMALL_STEP ? fammm_cgroup_bytes("") : INFINITY;
    const double machine = bytes > SMALL_STEP ? machine_left() : INFINITY;
    const double least = fmin(address_space, fmin(group, machine));
    if (bytes <= least)
        return FAMMM_OK;

    char step[sizeof(fammm_error)];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(step, sizeof step, format, args);
    va_end(args);
    const double reserve = least == address_space ? reserved_address_space(blas_callers) : 0;
    fammm_error_set(err, "%s needs about ", step);
    append_size(err, bytes + reserve);
    fammm_error_append(err, " of memory, but %s leaves only ",
                       least == address_space ? "ulimit"
                       : least == group       ? "the container's or job's limit"
                                              : "this machine");
    append_size(err, fmax(0, least + reserve));
    return FAMMM_ERR_NO_MEMORY;
}
