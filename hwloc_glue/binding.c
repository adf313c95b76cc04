#include "hwloc_glue/binding.h"

#include "framework/util/sysfs.h"

#define CPU_FILE "devices/system/cpu/cpu%d/topology/"

/* Reads a file in sysfs as a list; leaves `list` empty on failure. */
__attribute__((format(printf, 3, 4))) static void
read_list(const char *root, struct qp_cpuset *list, const char *format, ...)
{
    char text[QP_SYSFS_LINE_MAX];
    va_list arguments;

    va_start(arguments, format);
    qp_sysfs_vline(root, text, sizeof text, format, arguments);
    va_end(arguments);
    if (!qp_cpuset_parse(list, text))
        *list = (struct qp_cpuset){0};
}

/* One CPU speaks for its siblings, so that a package costs two files and a core one. */
static void find_packages_and_cores(const struct qp_cpuset *cpus, const char *root,
                                    struct qp_binding *binding)
{
    struct qp_cpuset in_known_package = {0};
    struct qp_cpuset in_known_core = {0};
    struct qp_cpuset list;

    for (int32_t cpu = qp_cpuset_next(cpus, -1); cpu >= 0; cpu = qp_cpuset_next(cpus, cpu)) {
        if (!qp_cpuset_has(&in_known_package, cpu)) {
            read_list(root, &list, CPU_FILE "physical_package_id", cpu);
            qp_cpuset_unite(&binding->packages, &list);
            read_list(root, &list, CPU_FILE "core_siblings_list", cpu);
            qp_cpuset_unite(&in_known_package, &list);
        }
        if (!qp_cpuset_has(&in_known_core, cpu)) {
            read_list(root, &list, CPU_FILE "thread_siblings_list", cpu);
            qp_cpuset_add(&binding->cores, qp_cpuset_next(&list, -1));
            qp_cpuset_unite(&in_known_core, &list);
        }
    }
}

static void find_numa_nodes(const struct qp_cpuset *cpus, const char *root, struct qp_cpuset *found)
{
    struct qp_cpuset nodes;
    struct qp_cpuset list;

    read_list(root, &nodes, "devices/system/node/online");
    for (int32_t node = qp_cpuset_next(&nodes, -1); node >= 0;
         node = qp_cpuset_next(&nodes, node)) {
        read_list(root, &list, "devices/system/node/node%d/cpulist", node);
        qp_cpuset_intersect(&list, cpus);
        if (qp_cpuset_count(&list) > 0)
            qp_cpuset_add(found, node);
    }
}

void qp_binding_describe(const struct qp_cpuset *cpus, const char *sysfs_root,
                         struct qp_binding *binding)
{
    const char *root = sysfs_root ? sysfs_root : "/sys";
    struct qp_cpuset online;

    *binding = (struct qp_binding){0};
    find_packages_and_cores(cpus, root, binding);
    find_numa_nodes(cpus, root, &binding->numa_nodes);
    read_list(root, &online, "devices/system/cpu/online");
    binding->bound = !qp_cpuset_includes(cpus, &online);
}
