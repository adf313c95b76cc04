/* Where a set of CPUs lies, from a few sysfs files: cheap enough to record with every run. */
#ifndef QP_BINDING_H
#define QP_BINDING_H

#include "hwloc_glue/cpuset.h"

/* All by the kernel's numbers. What sysfs does not tell stays empty. */
struct qp_binding {
    struct qp_cpuset packages;
    struct qp_cpuset cores; /* each by its lowest CPU, as core numbers repeat between packages */
    struct qp_cpuset numa_nodes;
    bool bound; /* some CPU that is online is left out */
};

/* `sysfs_root` is NULL for /sys. Allocates nothing. */
void qp_binding_describe(const struct qp_cpuset *cpus, const char *sysfs_root,
                         struct qp_binding *binding);

#endif
