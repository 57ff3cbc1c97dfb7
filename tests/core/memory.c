#include "core/memory.h"
#include "core/limits.h"
#include "support/testing.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

static constexpr double MIB = 0x1p20;

static void write_within(const char *root, const char *name, const char *text)
{
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

START_TEST(the_tightest_ancestor_sets_the_limit_and_cached_files_are_free)
{
    char root[] = "/tmp/fammm-cgroup-XXXXXX";
    ck_assert(mkdtemp(root));
    ck_assert(isinf(fammm_cgroup_bytes(root)) && isinf(fammm_cgroup_cores(root)));
    write_within(root, "proc/self/cgroup", "0::/job/step\n");
    write_within(root, "sys/fs/cgroup/job/step/memory.max", "max\n");
    write_within(root, "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    write_within(root, "sys/fs/cgroup/job/memory.max", "1000\n");
    write_within(root, "sys/fs/cgroup/job/memory.current", "900\n");
    write_within(root, "sys/fs/cgroup/job/memory.stat",
                 "anon 300\ninactive_file 400\nactive_file 200\n");
    write_within(root, "sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    ck_assert_double_eq(fammm_cgroup_bytes(root), 700);
    ck_assert_double_eq(fammm_cgroup_cores(root), 2.5);

    /* Version 1 in a container, which sees the host's path but only its own folder. */
    write_within(root, "proc/self/cgroup",
                 "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
    write_within(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "500\n");
    write_within(root, "sys/fs/cgroup/memory/memory.usage_in_bytes", "100\n");
    write_within(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write_within(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "1000\n");
    ck_assert_double_eq(fammm_cgroup_bytes(root), 400);
    ck_assert(isinf(fammm_cgroup_cores(root)));
    write_within(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "3000\n");
    ck_assert_double_eq(fammm_cgroup_cores(root), 3);
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH), 0);
}
END_TEST

START_TEST(a_step_that_cannot_fit_is_refused_with_the_figure)
{
    fammm_error err;
    ASSERT_OK(fammm_memory_require(20 * MIB, 1, &err, "a small step"));
    ASSERT_FAILS(fammm_memory_require(0x1p50, 0, &err, "a matrix of order %d", 7),
                 FAMMM_ERR_NO_MEMORY, "a matrix of order 7 needs about 1048576 GiB of memory");
    ck_assert_uint_ge(fammm_available_cores(), 1);
}
END_TEST

#ifdef __linux__
START_TEST(an_address_space_limit_counts_what_is_already_mapped)
{
    fammm_error err;
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &before), 0);
    struct rlimit tight = before;
    tight.rlim_cur =
        (rlim_t)(1024 * fammm_read_figure("/proc/self", "status", "VmSize:", 0) + 50 * MIB);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &tight), 0);
    const double available = fammm_memory_available(0);
    const fammm_status status = fammm_memory_require(MIB, 2, &err, "a scan");
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &before), 0);
    ck_assert_double_eq_tol(available, 50 * MIB, 5 * MIB);
    ASSERT_FAILS(status, FAMMM_ERR_NO_MEMORY, "ulimit leaves only");
}
END_TEST
#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_tightest_ancestor_sets_the_limit_and_cached_files_are_free);
    tcase_add_test(tests, a_step_that_cannot_fit_is_refused_with_the_figure);
#ifdef __linux__
    tcase_add_test(tests, an_address_space_limit_counts_what_is_already_mapped);
#endif
}
