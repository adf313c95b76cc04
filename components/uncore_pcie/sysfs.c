/* The uncore PMUs as sysfs shows them. For another CPU, one made-up box stands for them all. */
#include "components/uncore_pcie/uncore.h"

#include <quipu/topology.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BOXES_MAX 1024
#define PLANNED_SLICE_TYPE 1000
#define PLANNED_STACK_TYPE 1001

static bool whole_number(const char *text, int32_t *number)
{
    uint64_t value;
    const char *rest = quipu_text_number(text, 10, &value);

    if (!rest || *rest || value >= INT32_MAX)
        return false;
    *number = (int32_t)value;
    return true;
}

/* FAMILY_N, or plain FAMILY when there is only one; not uncore_iio_free_running_N. */
static bool name_box(const char *family, const char *name, struct qp_pcie_box *box)
{
    const char *rest = quipu_text_after(name, family);

    *box = (struct qp_pcie_box){0};
    quipu_text_append(box->name, sizeof box->name, name);
    return rest && strlen(name) < sizeof box->name &&
           (!*rest || (*rest == '_' && whole_number(rest + 1, &box->number)));
}

struct search {
    const struct qp_pcie *pcie;
    const char *family;
    struct qp_pcie_boxes *boxes;
    struct quipu_error *err;
};

/* A box that was passed over would be missing from every sum. */
static int take_box(void *arg, const char *name)
{
    const struct search *search = arg;
    struct qp_pcie_box *box = &search->boxes->list[search->boxes->count];
    char line[QP_PCIE_LINE_MAX];
    int32_t type;

    if (!name_box(search->family, name, box))
        return 0;
    if (search->boxes->count == BOXES_MAX)
        return quipu_fail(search->err, QUIPU_ELIMIT, search->family,
                          "there are more than 1024 boxes", NULL);
    qp_pcie_read_line(search->pcie, line, QUIPU_SYSFS_PMUS "/%s/type", name);
    if (!whole_number(line, &type)) {
        snprintf(line, sizeof line, "the type of %s cannot be read", box->name);
        return quipu_fail(search->err, QUIPU_EUNAVAILABLE, NULL, line,
                          "see whether all of /sys is mounted");
    }
    box->type = (uint32_t)type;
    search->boxes->count++;
    return 0;
}

int qp_pcie_find_boxes(struct qp_pcie *pcie, const char *family, struct qp_pcie_boxes *boxes,
                       struct quipu_error *err)
{
    struct search search = {pcie, family, boxes, err};

    boxes->list = pcie->host->allocate(pcie->host, (BOXES_MAX + 1) * sizeof *boxes->list);
    if (!boxes->list)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    if (pcie->host->cpu) {
        quipu_text_append(boxes->list->name, sizeof boxes->list->name, family);
        boxes->list->type = boxes == &pcie->slices ? PLANNED_SLICE_TYPE : PLANNED_STACK_TYPE;
        boxes->count = 1;
        return 0;
    }
    return pcie->host->walk_sysfs(pcie->host, take_box, &search, QUIPU_SYSFS_PMUS);
}

/* A recorded tree may hold only the PMUs, and leave the CPUs to a replayed topology. */
static bool ask_topology(const struct qp_pcie *pcie, struct qp_pcie_die *die)
{
    const struct quipu_topology *topology = qp_pcie_topology(pcie);

    for (size_t i = 0; topology && i < topology->cpu_count; i++) {
        const struct quipu_cpu *cpu = topology->cpus[i];

        if (cpu->os_index == die->cpu && cpu->package && cpu->package->os_index >= 0) {
            die->socket = cpu->package->os_index;
            die->number = cpu->die ? cpu->die->os_index : 0;
            return true;
        }
    }
    return false;
}

static bool locate(struct qp_pcie *pcie, struct qp_pcie_die *die)
{
    struct qp_pcie_dies *known = &pcie->known_dies;
    char line[QP_PCIE_LINE_MAX];

    for (size_t i = 0; i < known->count; i++)
        if (known->list[i].cpu == die->cpu) {
            *die = known->list[i];
            return true;
        }
    qp_pcie_read_line(pcie, line, "devices/system/cpu/cpu%d/topology/die_id", die->cpu);
    whole_number(line, &die->number);
    qp_pcie_read_line(pcie, line, "devices/system/cpu/cpu%d/topology/physical_package_id",
                      die->cpu);
    if (!whole_number(line, &die->socket) && !ask_topology(pcie, die))
        return false;
    if (known->count < QP_PCIE_DIES_MAX)
        known->list[known->count++] = *die;
    return true;
}

static int by_socket(const void *left, const void *right)
{
    const struct qp_pcie_die *a = left;
    const struct qp_pcie_die *b = right;

    return a->socket != b->socket ? a->socket - b->socket : a->cpu - b->cpu;
}

static bool read_cpu_list(const char *at, struct qp_pcie_dies *dies)
{
    dies->count = 0;
    for (uint32_t cpu, last; quipu_text_range(&at, &cpu, &last);) {
        if (last >= QP_PCIE_CPUS_MAX || dies->count + last - cpu >= QP_PCIE_DIES_MAX)
            return false;
        while (cpu <= last)
            dies->list[dies->count++] = (struct qp_pcie_die){.cpu = (int32_t)cpu++};
    }
    return dies->count && !*at && at[-1] != ',';
}

int qp_pcie_find_dies(struct qp_pcie *pcie, const struct qp_pcie_box *box,
                      struct qp_pcie_dies *dies, struct quipu_error *err)
{
    char line[QP_PCIE_LINE_MAX];

    if (pcie->host->cpu) {
        *dies = (struct qp_pcie_dies){.count = 1};
        return 0;
    }
    qp_pcie_read_line(pcie, line, QUIPU_SYSFS_PMUS "/%s/cpumask", box->name);
    if (!read_cpu_list(line, dies)) {
        snprintf(line, sizeof line, "the cpumask of %s is not a list of CPUs", box->name);
        return quipu_fail(err, QUIPU_EFORMAT, NULL, line, "see whether all of /sys is mounted");
    }
    for (size_t i = 0; i < dies->count; i++)
        if (!locate(pcie, &dies->list[i])) {
            snprintf(line, sizeof line, "the socket of CPU %d is not known", dies->list[i].cpu);
            return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, line,
                              "see whether all of /sys is mounted");
        }
    qsort(dies->list, dies->count, sizeof *dies->list, by_socket);
    return 0;
}

struct walk {
    struct qp_pcie_dies dies;
    size_t next;
};

/* Each box has a cpumask of its own, and may be missing from some dies. */
static int visit_in_order(struct qp_pcie_boxes boxes, struct walk *walks,
                          qp_pcie_box_visitor *visit, void *arg)
{
    int rc = 0;

    for (int32_t socket = 0, next; rc == 0 && socket < INT32_MAX; socket = next) {
        next = INT32_MAX;
        for (size_t b = 0; b < boxes.count; b++)
            for (struct walk *walk = &walks[b]; rc == 0 && walk->next < walk->dies.count;
                 walk->next++) {
                const struct qp_pcie_die *die = &walk->dies.list[walk->next];

                if (die->socket > socket) {
                    next = die->socket < next ? die->socket : next;
                    break;
                }
                rc = visit(&boxes.list[b], die, arg);
            }
    }
    return rc;
}

int qp_pcie_visit_boxes(struct qp_pcie *pcie, struct qp_pcie_boxes boxes,
                        qp_pcie_box_visitor *visit, void *arg, struct quipu_error *err)
{
    struct walk *walks = pcie->host->allocate(pcie->host, (boxes.count + 1) * sizeof *walks);
    int rc = 0;

    if (!walks)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    for (size_t b = 0; rc == 0 && b < boxes.count; b++)
        rc = qp_pcie_find_dies(pcie, &boxes.list[b], &walks[b].dies, err);
    if (rc == 0)
        rc = visit_in_order(boxes, walks, visit, arg);
    pcie->host->release(pcie->host, walks);
    return rc;
}
