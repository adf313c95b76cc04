/* quipu topology: the parts of the node, its PMUs and its PCI devices. */
#include "hwloc_glue/topology.h"
#include "framework/cli/cli.h"
#include "framework/util/sysfs.h"

#include <quipu/text.h>

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define CELL_MAX 512

static const struct qp_column columns[] = {
    QP_TEXT("type"), QP_NUMBER("index"),     QP_NUMBER("os_index"),
    QP_TEXT("cpus"), QP_TEXT("place"),       QP_NUMBER("bytes", .for_scripts = true),
    QP_TEXT("name"), QP_TEXT("description"), {0},
};

struct listing {
    struct qp_table table;
    const struct quipu_topology *topology;
    struct qp_cpuset allowed;
    bool brief;
};

/* A negative index and a size of 0 are left empty. */
struct row {
    const char *type;
    int64_t index;
    int64_t os_index;
    struct qp_cpuset cpus;
    char place[CELL_MAX]; /* what `quipu pin` calls it */
    uint64_t bytes;
    char name[CELL_MAX];
    char description[CELL_MAX];
};

static void add_row(struct listing *listing, const struct row *row)
{
    char *cpus = qp_cpuset_text(&row->cpus);

    qp_need_memory(cpus);
    qp_table_row(&listing->table,
                 (const char *const[]){row->type, qp_exact_index(row->index).text,
                                       qp_exact_index(row->os_index).text, cpus, row->place,
                                       row->bytes ? qp_exact_count(row->bytes).text : NULL,
                                       row->name, row->description});
    free(cpus);
}

static bool is_usable(const struct listing *listing, struct qp_cpuset cpus)
{
    qp_cpuset_intersect(&cpus, &listing->allowed);
    return qp_cpuset_count(&cpus) > 0;
}

/* The brief listing has one row for a run of like caches, and no kind when there is only one. */
static void list_parts(struct listing *listing)
{
    const struct quipu_topology *topology = listing->topology;
    int usable = 0;

    for (size_t i = 0; i < topology->part_count; i++) {
        const struct quipu_part *part = topology->parts[i];
        struct row row = {.type = part->name,
                          .index = part->index,
                          .os_index = part->os_index,
                          .cpus = qp_cpuset_of(part->cpus, part->cpu_count),
                          .bytes = part->bytes};

        snprintf(row.description, CELL_MAX, "%s%s%s",
                 part->bytes ? qp_human_capacity(part->bytes).text : "",
                 part->bytes && *part->description ? " " : "", part->description);
        usable = part->index == 0 ? 0 : usable;
        if (listing->brief && part->type == QUIPU_PART_CACHE) {
            const size_t first = i;

            for (; i + 1 < topology->part_count && topology->parts[i + 1]->index > 0 &&
                   topology->parts[i + 1]->bytes == part->bytes;
                 i++)
                for (uint32_t c = 0; c < topology->parts[i + 1]->cpu_count; c++)
                    qp_cpuset_add(&row.cpus, topology->parts[i + 1]->cpus[c]);
            row.index = row.os_index = QUIPU_NO_INDEX;
            quipu_text_append(row.description, CELL_MAX, " x ");
            quipu_text_append_number(row.description, CELL_MAX, i - first + 1);
        } else if (is_usable(listing, row.cpus)) {
            snprintf(row.place, CELL_MAX, "%s:%d", part->name, usable++);
        }
        if (!listing->brief || part->type != QUIPU_PART_CORE_KIND ||
            part->cpu_count < topology->cpu_count)
            add_row(listing, &row);
    }
}

static void list_hardware_threads(struct listing *listing)
{
    int usable = 0;

    for (size_t i = 0; i < listing->topology->cpu_count; i++) {
        const struct quipu_cpu *cpu = listing->topology->cpus[i];
        struct row row = {.type = "pu",
                          .index = (int64_t)i,
                          .os_index = cpu->os_index,
                          .cpus = qp_cpuset_of(&cpu->os_index, 1)};

        if (cpu->allowed)
            snprintf(row.place, CELL_MAX, "pu:%d", usable++);
        add_row(listing, &row);
    }
}

/* The length of uncore_cha_ in uncore_cha_12; 0 for a PMU that is not one of many boxes. */
static size_t box_stem(const char *name)
{
    const char *last = strrchr(name, '_');

    return last && last[1] && !last[1 + strspn(last + 1, "0123456789")] ? (size_t)(last + 1 - name)
                                                                        : 0;
}

static int count_like_boxes(struct dirent *const *pmus, int count)
{
    const size_t stem = box_stem(pmus[0]->d_name);
    int boxes = 1;

    while (stem && boxes < count && box_stem(pmus[boxes]->d_name) == stem &&
           strncmp(pmus[boxes]->d_name, pmus[0]->d_name, stem) == 0)
        boxes++;
    return boxes;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void list_pmus(struct listing *listing, const char *sysfs_root)
{
    char folder[PATH_MAX];
    char text[PATH_MAX];
    struct dirent **pmus = NULL;
    int count;

    snprintf(folder, sizeof folder, "%s/bus/event_source/devices", sysfs_root);
    count = scandir(folder, &pmus, is_visible, versionsort);
    for (int i = 0, boxes; i < count; i += boxes) {
        const char *name = pmus[i]->d_name;
        struct row row = {.type = "pmu", .index = i, .os_index = QUIPU_NO_INDEX};
        uint64_t type;

        boxes = listing->brief ? count_like_boxes(pmus + i, count - i) : 1;
        quipu_text_append(row.name, CELL_MAX, name);
        if (boxes > 1) {
            snprintf(row.name, CELL_MAX, "%.*s*", (int)box_stem(name), name);
            snprintf(row.description, CELL_MAX, "%d boxes", boxes);
        } else if (!qp_sysfs_line(folder, text, sizeof text, "%s/type", name) &&
                   quipu_text_number(text, 10, &type)) {
            row.os_index = (int64_t)type;
        }
        if (!qp_sysfs_line(folder, text, sizeof text, "%s/cpumask", name) ||
            !qp_sysfs_line(folder, text, sizeof text, "%s/cpus", name))
            qp_cpuset_parse(&row.cpus, text);
        add_row(listing, &row);
    }
    while (count > 0)
        free(pmus[--count]);
    free(pmus);
}

static void list_devices(struct listing *listing)
{
    int64_t counts[2] = {0};

    for (size_t i = 0; i < listing->topology->device_count; i++) {
        const struct quipu_device *device = listing->topology->devices[i];
        struct row row = {.type = device->is_bridge ? "bridge" : "pci",
                          .index = counts[device->is_bridge]++,
                          .os_index = QUIPU_NO_INDEX,
                          .cpus = qp_cpuset_of(device->cpus, device->cpu_count)};

        if (device->is_bridge && listing->brief)
            continue;
        qp_device_address(device, row.name);
        if (is_usable(listing, row.cpus))
            snprintf(row.place, CELL_MAX, "%s=%.400s", device->names[0] ? "os" : "pci",
                     device->names[0] ? device->names[0] : row.name);
        qp_device_describe(device, row.description, CELL_MAX);
        add_row(listing, &row);
    }
}

static void list(struct listing *listing)
{
    const struct quipu_topology *topology = listing->topology;
    const char *sysfs_root = getenv("QUIPU_SYSFS_ROOT");

    listing->allowed = qp_topology_allowed(topology);
    if (listing->table.human)
        printf("packages: %zu, NUMA nodes: %zu, cores: %zu, CPUs: %zu, of which allowed: %zu\n\n",
               qp_topology_count(topology, "package"), qp_topology_count(topology, "numa"),
               qp_topology_count(topology, "core"), topology->cpu_count,
               qp_cpuset_count(&listing->allowed));
    list_parts(listing);
    if (!listing->brief)
        list_hardware_threads(listing);

    /* This machine's PMUs do not belong in another's topology. */
    if (sysfs_root && *sysfs_root)
        list_pmus(listing, sysfs_root);
    else if (!(topology->flags & QUIPU_TOPOLOGY_REPLAYED))
        list_pmus(listing, "/sys");
    list_devices(listing);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        QP_HELP_OPTION, QP_FORMAT_OPTION, {"all", no_argument, NULL, QP_OPTION_OWN}, {0}};
    struct qp_common common = {0};
    struct listing listing = {.brief = true};
    struct quipu_topology *topology;
    struct quipu_error err;

    while (qp_next_option(argc, argv, "", options, &common) != -1)
        listing.brief = false;
    if (optind < argc)
        qp_usage_error("'%s' is not an option", argv[optind]);
    if (qp_topology_load(&topology, &err) != 0)
        return qp_say_error(&err);
    listing.topology = topology;
    listing.brief &= common.format == QP_FORMAT_TEXT;
    qp_table_begin(&listing.table, stdout, common.format, columns);
    list(&listing);
    qp_topology_free(topology);
    qp_table_end(&listing.table);
    return QP_EXIT_OK;
}

const struct qp_verb qp_verb_topology = {
    .name = "topology",
    .summary = "packages, NUMA nodes, cores, PMUs and PCI devices",
    .help = "Usage: quipu topology [--all] [--format text|csv|json]\n"
            "Lists the whole node. 'place' is what 'quipu pin' calls a part; it is empty where\n"
            "this process is allowed no CPU. A PMU's os_index is its perf_event type.\n\n"
            "  --all  also each cache, hardware thread, PMU box and bridge, as CSV and JSON do\n\n"
            "Example:\n"
            "  quipu topology --format csv\n",
    .run = run,
};
