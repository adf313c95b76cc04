#include "hwloc_glue/binding.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Reads ROOT/devices/system/FOLDER, NUMBER and FILE as a list; leaves `list` empty on failure. */
static void read_list(const char *root, const char *folder, int32_t number, const char *file,
                      struct qp_cpuset *list)
{
    char text[PATH_MAX];
    ssize_t length = -1;
    int fd;

    if (number < 0)
        snprintf(text, sizeof text, "%s/devices/system/%s/%s", root, folder, file);
    else
        snprintf(text, sizeof text, "%s/devices/system/%s%d/%s", root, folder, (int)number, file);
    fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        length = read(fd, text, sizeof text - 1);
        close(fd);
    }
    text[length > 0 ? length : 0] = '\0';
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
            read_list(root, "cpu/cpu", cpu, "topology/physical_package_id", &list);
            qp_cpuset_unite(&binding->packages, &list);
            read_list(root, "cpu/cpu", cpu, "topology/core_siblings_list", &list);
            qp_cpuset_unite(&in_known_package, &list);
        }
        if (!qp_cpuset_has(&in_known_core, cpu)) {
            read_list(root, "cpu/cpu", cpu, "topology/thread_siblings_list", &list);
            qp_cpuset_add(&binding->cores, qp_cpuset_next(&list, -1));
            qp_cpuset_unite(&in_known_core, &list);
        }
    }
}

static void find_numa_nodes(const struct qp_cpuset *cpus, const char *root, struct qp_cpuset *found)
{
    struct qp_cpuset nodes;
    struct qp_cpuset list;

    read_list(root, "node", -1, "online", &nodes);
    for (int32_t node = qp_cpuset_next(&nodes, -1); node >= 0;
         node = qp_cpuset_next(&nodes, node)) {
        read_list(root, "node/node", node, "cpulist", &list);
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
    read_list(root, "cpu", -1, "online", &online);
    binding->bound = !qp_cpuset_includes(cpus, &online);
}
