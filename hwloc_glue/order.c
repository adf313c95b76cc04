/* The orders compact and scatter, and the dealing of places to a node's ranks. */
#include "hwloc_glue/node.h"

#include <stdlib.h>
#include <string.h>

#define LEVELS 5 /* package, NUMA node, L3 cache, core, hardware thread */

/* The path to a CPU: which package, which NUMA node of that package, and so on. */
struct position {
    int32_t cpu;
    int32_t path[LEVELS];
};

void qp_places_compact(const struct qp_node *node, struct qp_places *places)
{
    for (size_t i = 0; i < node->topology->cpu_count; i++)
        if (qp_cpuset_has(&node->allowed, node->topology->cpus[i]->os_index))
            qp_places_add(places, node->topology->cpus[i]->os_index, true);
}

/* For each CPU number, the part of this name that holds it. NULL when memory is short. */
static const struct quipu_part **map_parts(const struct quipu_topology *topology, const char *name)
{
    const struct quipu_part **map = calloc(QP_CPUS_MAX, sizeof *map);

    for (size_t i = 0; map && topology && i < topology->part_count; i++) {
        const struct quipu_part *part = topology->parts[i];

        for (uint32_t c = 0; strcmp(part->name, name) == 0 && c < part->cpu_count; c++)
            if (part->cpus[c] >= 0 && part->cpus[c] < QP_CPUS_MAX)
                map[part->cpus[c]] = part;
    }
    return map;
}

static size_t find_positions(const struct qp_node *node, const struct quipu_part *const *caches,
                             struct position *positions)
{
    const void *previous[LEVELS] = {0};
    size_t count = 0;

    for (size_t i = 0; i < node->topology->cpu_count; i++) {
        const struct quipu_cpu *cpu = node->topology->cpus[i];

        if (!qp_cpuset_has(&node->allowed, cpu->os_index))
            continue;
        const void *parts[LEVELS] = {cpu->package, cpu->numa_node, caches[cpu->os_index], cpu->core,
                                     cpu};

        positions[count].cpu = cpu->os_index;
        for (size_t level = 0; count > 0 && level < LEVELS; level++) {
            const bool moved = parts[level] != previous[level];

            positions[count].path[level] = positions[count - 1].path[level] + moved;
            if (moved)
                break;
        }
        memcpy(previous, parts, sizeof previous);
        count++;
    }
    return count;
}

/* Paths compared from their end, so that the package changes fastest. */
static int compare_scattered(const void *left, const void *right)
{
    const struct position *a = left;
    const struct position *b = right;

    for (size_t level = LEVELS; level-- > 0;)
        if (a->path[level] != b->path[level])
            return a->path[level] - b->path[level];
    return 0;
}

bool qp_places_scatter(const struct qp_node *node, struct qp_places *places)
{
    struct position *positions = calloc(node->topology->cpu_count + 1, sizeof *positions);
    const struct quipu_part **caches = map_parts(node->topology, "l3");
    const bool enough_memory = positions && caches;

    if (enough_memory) {
        const size_t count = find_positions(node, caches, positions);

        qsort(positions, count, sizeof *positions, compare_scattered);
        for (size_t i = 0; i < count; i++)
            qp_places_add(places, positions[i].cpu, true);
        places->scattered = true;
    }
    free(positions);
    free(caches);
    return enough_memory;
}

static int32_t first_cpu(const struct qp_places *places, size_t place)
{
    return places->cpus[places->starts[place]];
}

static bool starts_a_core(const struct qp_places *places, size_t place,
                          const struct quipu_part *const *cores)
{
    const struct quipu_part *core = cores[first_cpu(places, place)];

    return place == 0 || !core || core != cores[first_cpu(places, place - 1)];
}

/* Cuts the list into runs of like length, between cores where there are enough of them. */
static void cut(const struct qp_places *places, const struct quipu_part *const *cores, size_t ranks,
                size_t *share_of_cpu)
{
    size_t units = 0;
    size_t unit = 0;

    for (size_t place = 0; place < places->count; place++)
        units += starts_a_core(places, place, cores);
    const bool whole_cores = units >= ranks;

    units = whole_cores ? units : places->count;
    for (size_t place = 0; place < places->count; place++) {
        unit += place > 0 && (!whole_cores || starts_a_core(places, place, cores));
        for (size_t at = places->starts[place]; units > 0 && at < places->starts[place + 1]; at++)
            share_of_cpu[places->cpus[at]] = unit * ranks / units;
    }
}

/* Ranks take the shares in the order in which the list first reaches them. */
static void keep_share(struct qp_places *places, const size_t *share_of_cpu, size_t rank)
{
    const size_t end = places->starts[places->count];
    struct qp_cpuset reached = {0};
    struct qp_cpuset kept = {0};
    size_t share = 0;

    for (size_t at = 0, taken = 0; at < end && taken <= rank; at++) {
        share = share_of_cpu[places->cpus[at]];
        taken += !qp_cpuset_has(&reached, (int32_t)share);
        qp_cpuset_add(&reached, (int32_t)share);
    }
    for (size_t at = 0; at < end; at++)
        if (share_of_cpu[places->cpus[at]] == share)
            qp_cpuset_add(&kept, places->cpus[at]);
    qp_places_keep(places, &kept);
}

bool qp_places_share(const struct qp_node *node, size_t rank, size_t ranks,
                     struct qp_places *places)
{
    if (ranks > places->count) {
        const struct qp_cpuset place = qp_places_cpus(places, (int32_t)(rank % places->count));

        qp_places_keep(places, &place);
        places->crowded = true;
        return true;
    }

    const struct quipu_part **cores = map_parts(node->topology, "core");
    size_t *share_of_cpu = calloc(QP_CPUS_MAX, sizeof *share_of_cpu);
    struct qp_places compact;
    const bool enough_memory = qp_places_init(&compact, node) && cores && share_of_cpu;

    if (enough_memory) {
        /* Scattered ranks lie far apart, but the CPUs of one rank stay together. */
        if (places->scattered)
            qp_places_compact(node, &compact);
        cut(places->scattered ? &compact : places, cores, ranks, share_of_cpu);
        keep_share(places, share_of_cpu, rank);
    }
    qp_places_free(&compact);
    free(share_of_cpu);
    free(cores);
    return enough_memory;
}
