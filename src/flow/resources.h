/* What this process may really use, which in a container or a batch job is less than the machine has. */
#ifndef TA_FLOW_RESOURCES_H
#define TA_FLOW_RESOURCES_H

#include <stddef.h>

typedef struct {
    double cores, memory; /* infinite where there is no limit */
} ta_quota;

/* The tightest limits of the control groups in `membership` and their ancestors, as mounted at `root`. */
ta_quota ta_cgroup_quota(const char *membership, const char *root);

int ta_usable_cores(void);
size_t ta_usable_memory(void);

#endif
