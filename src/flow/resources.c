#include "flow/resources.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <tilealg/flow.h>

#include "base/text.h"

/* The positive number in a file's field, from 0. Infinite for a missing file, "max" or -1. */
static double read_limit(const char *folder, const char *name, int field)
{
    char path[PATH_MAX], text[64] = "";
    ta_format(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    char *next = fgets(text, sizeof text, file);
    (void)fclose(file);
    double value = 0;
    for (int i = 0; next && i <= field; i++)
        value = ta_strtod(next, &next);
    return value > 0 ? value : INFINITY;
}

/* Each version of cgroups has its own files. fmin() drops the NaN that two missing ones give. */
static void tighten(ta_quota *quota, const char *folder)
{
    quota->memory = fmin(quota->memory, read_limit(folder, "memory.max", 0));
    quota->memory = fmin(quota->memory, read_limit(folder, "memory.limit_in_bytes", 0));
    quota->cores = fmin(quota->cores, read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1));
    quota->cores = fmin(quota->cores, read_limit(folder, "cpu.cfs_quota_us", 0) /
                                          read_limit(folder, "cpu.cfs_period_us", 0));
}

ta_quota ta_cgroup_quota(const char *membership, const char *root)
{
    ta_quota quota = {INFINITY, INFINITY};
    FILE *file = fopen(membership, "re");
    if (!file)
        return quota;
    /* Lines are "id:controllers:/group". */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            char folder[PATH_MAX];
            ta_format(folder, sizeof folder, "%s/%s%s", root, controllers, group);
            tighten(&quota, folder);
        }
    }
    (void)fclose(file);
    return quota;
}

static ta_quota own_quota(void)
{
    return ta_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

int ta_usable_cores(void)
{
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                           : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin(fmin((double)cores, ceil(own_quota().cores)), TA_MAX_THREADS));
}

size_t ta_usable_memory(void)
{
    double bytes = fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), own_quota().memory);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        bytes = fmin(bytes, (double)limit.rlim_cur);
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        bytes = fmin(bytes, (double)limit.rlim_cur);
    return (size_t)fmin(bytes, (double)(SIZE_MAX / 2));
}
