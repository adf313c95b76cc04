#include "framework/cli/instances.h"

#include "framework/cli/cli.h"
#include "hwloc_glue/topology.h"

#include <stdlib.h>
#include <string.h>

/* The core or package that holds `cpu`, by the number that shared events use too. */
static int32_t holder_of(const struct quipu_topology *topology, int32_t cpu, uint32_t by)
{
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct quipu_cpu *known = topology->cpus[i];

        if (known->os_index == cpu && by == QUIPU_SCOPE_CORE && known->core)
            return known->core->index;
        if (known->os_index == cpu && by == QUIPU_SCOPE_PACKAGE && known->package)
            return known->package->os_index;
    }
    return QUIPU_NO_INDEX;
}

static void make_label(const struct quipu_event_info *event, const struct quipu_topology *topology,
                       uint32_t by, char label[QP_LABEL_MAX])
{
    const bool per_cpu = event->scope == QUIPU_SCOPE_CPU && topology;
    const int32_t holder = per_cpu ? holder_of(topology, event->instance, by) : QUIPU_NO_INDEX;

    if (event->instance == QUIPU_ALL)
        snprintf(label, QP_LABEL_MAX, "all");
    else if (holder != QUIPU_NO_INDEX)
        snprintf(label, QP_LABEL_MAX, "%s%d", quipu_scope_name(by), (int)holder);
    else
        snprintf(label, QP_LABEL_MAX, "%s%d", quipu_scope_name(event->scope), (int)event->instance);
}

int qp_instances_find(struct qp_instances *instances, const struct quipu_set *set, uint32_t by)
{
    const size_t size = quipu_set_size(set);
    struct quipu_topology *topology = NULL;
    struct quipu_error err;

    if (by != QUIPU_SCOPE_CPU && qp_topology_load_cpus(&topology, &err))
        return qp_say_error(&err);
    instances->set = set;
    instances->labels = qp_allocate_or_exit(size, sizeof *instances->labels);
    instances->of_value = qp_allocate_or_exit(size, sizeof *instances->of_value);
    for (size_t i = 0; i < size; i++) {
        char *label = instances->labels[instances->count];
        size_t known = 0;

        make_label(quipu_set_describe(set, i), topology, by, label);
        while (strcmp(instances->labels[known], label) != 0)
            known++;
        instances->of_value[i] = known;
        instances->count += known == instances->count;
    }
    qp_topology_free(topology);
    return QP_EXIT_OK;
}

void qp_instances_free(struct qp_instances *instances)
{
    free(instances->labels);
    free(instances->of_value);
}

size_t qp_end_of_name(const struct quipu_set *set, size_t first)
{
    const char *name = quipu_set_describe(set, first)->name;
    size_t end = first + 1;

    while (end < quipu_set_size(set) && quipu_set_describe(set, end)->name == name)
        end++;
    return end;
}

bool qp_instance_sum(const struct qp_instances *instances, size_t instance,
                     const struct quipu_value *values, size_t first, size_t end,
                     struct quipu_value *sum)
{
    bool found = false;

    *sum = (struct quipu_value){.coverage = QUIPU_FULL_COVERAGE};
    for (size_t i = first; i < end; i++)
        if (instances->of_value[i] == instance) {
            found = true;
            sum->count += values[i].count;
            sum->quality |= values[i].quality;
            sum->coverage = values[i].coverage < sum->coverage ? values[i].coverage : sum->coverage;
        }
    if (sum->quality & QUIPU_UNAVAILABLE)
        sum->count = QUIPU_NO_COUNT;
    return found;
}
