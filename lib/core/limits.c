#include "core/limits.h"

#include <fammm/status.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr int LONGEST_PATH = 4096;

static FILE *open_within(const char *folder, const char *name)
{
    char path[LONGEST_PATH];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < LONGEST_PATH ? fopen(path, "re") : nullptr;
}

static double whole_number_at(char *text, int position)
{
    for (;; position--) {
        text += strspn(text, " \t");
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strspn stays within the text */
        if (*text < '0' || *text > '9')
            return NAN;
        const double value = (double)strtoull(text, &text, 10);
        if (position == 0)
            return value;
    }
}

double fammm_read_figure(const char *folder, const char *name, const char *key, int position)
{
    FILE *file = open_within(folder, name);
    if (!file)
        return NAN;
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    (void)fclose(file);
    return found ? whole_number_at(line + strlen(key), position) : NAN;
}

/* What one group allows; NaN without a limit, which fmin() passes over. */
typedef double allowance_fn(const char *group, bool unified);

/* The usage includes cached files, which the kernel gives back on demand. */
static double spare_bytes(const char *group, bool unified)
{
    const double limit =
        fammm_read_figure(group, unified ? "memory.max" : "memory.limit_in_bytes", "", 0);
    if (!(limit < 0x1p60))
        return NAN;
    const double usage =
        fammm_read_figure(group, unified ? "memory.current" : "memory.usage_in_bytes", "", 0);
    const double cached =
        fammm_read_figure(group, "memory.stat", unified ? "active_file" : "total_active_file", 0) +
        fammm_read_figure(group, "memory.stat", unified ? "inactive_file" : "total_inactive_file",
                          0);
    return limit - fmax(0, usage - fmax(0, cached));
}

static double quota_in_cores(const char *group, bool unified)
{
    return fammm_read_figure(group, unified ? "cpu.max" : "cpu.cfs_quota_us", "", 0) /
           fammm_read_figure(group, unified ? "cpu.max" : "cpu.cfs_period_us", "", unified);
}

/* A line of /proc/self/cgroup is "0::/path" in version 2, or "4:cpu,cpuacct:/path". In a container
 * the path may be the host's, and only the top of the mount exists; the walk up reaches it too. */
static double least_along(const char *root, char *line, const char *controller,
                          allowance_fn *allowance)
{
    char *names = strchr(line, ':'), *path = names ? strchr(names + 1, ':') : nullptr;
    if (!path)
        return NAN;
    const bool unified = path == names + 1;
    char listed[64];
    (void)snprintf(listed, sizeof listed, ",%s,", controller);
    *names = *path++ = ',';
    const char *match = strstr(names, listed);
    if (!unified && (!match || match >= path))
        return NAN;

    double least = NAN;
    for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stays within the text */
        *end = '\0';
        char group[LONGEST_PATH];
        if (snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root, unified ? "" : controller,
                     path) < LONGEST_PATH)
            least = fmin(least, allowance(group, unified));
    }
    return least;
}

static double least_allowance(const char *root, const char *controller, allowance_fn *allowance)
{
    double least = INFINITY;
    FILE *file = open_within(root, "proc/self/cgroup");
    if (!file)
        return least;
    char line[LONGEST_PATH];
    while (fgets(line, sizeof line, file))
        least = fmin(least, least_along(root, line, controller, allowance));
    (void)fclose(file);
    return least;
}

double fammm_cgroup_bytes(const char *root)
{
    return least_allowance(root, "memory", spare_bytes);
}

double fammm_cgroup_cores(const char *root)
{
    return least_allowance(root, "cpu", quota_in_cores);
}

size_t fammm_available_cores(void)
{
    double cores = (double)sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) == 0)
        cores = CPU_COUNT(&set);
#endif
    return (size_t)fmax(1, fmin(cores, ceil(fammm_cgroup_cores(""))));
}
