/* Reading the limits that Linux and its control groups set. Elsewhere there are none. */
#ifndef FAMMM_CORE_LIMITS_H
#define FAMMM_CORE_LIMITS_H

#include <stddef.h>

/* By the process's affinity and its container's CPU quota; at least 1. */
size_t fammm_available_cores(void);

/* Word `position` after `key` on the first line of folder/name that starts with `key`, as a whole
 * number. NaN for a missing file or key, or a word such as "max" or "-1". */
double fammm_read_figure(const char *folder, const char *name, const char *key, int position);

/* The least that the process's control group or any of its ancestors leaves it, under version 1 or
 * 2; infinite without a limit. /proc and /sys are sought under `root`, which is "" outside tests.
 */
double fammm_cgroup_bytes(const char *root);
double fammm_cgroup_cores(const char *root);

#endif
