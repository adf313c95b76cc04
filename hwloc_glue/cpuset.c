#include "hwloc_glue/cpuset.h"

#include <quipu/text.h>

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long bit_of(int32_t cpu)
{
    return 1UL << cpu % QP_CPUSET_WORD_BITS;
}

void qp_cpuset_add(struct qp_cpuset *set, int32_t cpu)
{
    if (cpu >= 0 && cpu < QP_CPUS_MAX)
        set->words[cpu / QP_CPUSET_WORD_BITS] |= bit_of(cpu);
}

bool qp_cpuset_has(const struct qp_cpuset *set, int32_t cpu)
{
    return cpu >= 0 && cpu < QP_CPUS_MAX && (set->words[cpu / QP_CPUSET_WORD_BITS] & bit_of(cpu));
}

struct qp_cpuset qp_cpuset_of(const int32_t *cpus, size_t count)
{
    struct qp_cpuset set = {0};

    for (size_t i = 0; i < count; i++)
        qp_cpuset_add(&set, cpus[i]);
    return set;
}

int32_t qp_cpuset_next(const struct qp_cpuset *set, int32_t cpu)
{
    for (cpu++; cpu < QP_CPUS_MAX; cpu += QP_CPUSET_WORD_BITS - cpu % QP_CPUSET_WORD_BITS) {
        const unsigned long rest = set->words[cpu / QP_CPUSET_WORD_BITS] & ~(bit_of(cpu) - 1);

        if (rest)
            return cpu - cpu % QP_CPUSET_WORD_BITS + __builtin_ctzl(rest);
    }
    return -1;
}

size_t qp_cpuset_count(const struct qp_cpuset *set)
{
    size_t count = 0;

    for (int32_t i = 0; i < QP_CPUSET_WORDS; i++)
        count += (size_t)__builtin_popcountl(set->words[i]);
    return count;
}

bool qp_cpuset_includes(const struct qp_cpuset *set, const struct qp_cpuset *subset)
{
    for (int32_t i = 0; i < QP_CPUSET_WORDS; i++)
        if (subset->words[i] & ~set->words[i])
            return false;
    return true;
}

void qp_cpuset_unite(struct qp_cpuset *set, const struct qp_cpuset *other)
{
    for (int32_t i = 0; i < QP_CPUSET_WORDS; i++)
        set->words[i] |= other->words[i];
}

void qp_cpuset_intersect(struct qp_cpuset *set, const struct qp_cpuset *other)
{
    for (int32_t i = 0; i < QP_CPUSET_WORDS; i++)
        set->words[i] &= other->words[i];
}

const char *qp_cpuset_parse(struct qp_cpuset *set, const char *text)
{
    const char *const start = text;

    *set = (struct qp_cpuset){0};
    for (uint32_t cpu, last; quipu_text_range(&text, &cpu, &last);) {
        if (last >= QP_CPUS_MAX)
            return NULL;
        while (cpu <= last)
            qp_cpuset_add(set, (int32_t)cpu++);
    }
    return text == start || text[-1] == ',' ? NULL : text;
}

char *qp_cpuset_text(const struct qp_cpuset *set)
{
    const size_t size = qp_cpuset_count(set) * sizeof "8191" + 1;
    char *text = calloc(1, size);
    size_t at = 0;

    for (int32_t cpu = qp_cpuset_next(set, -1); text && cpu >= 0; cpu = qp_cpuset_next(set, cpu)) {
        at += (size_t)snprintf(text + at, size - at, "%s%d", at ? "," : "", (int)cpu);
        if (!qp_cpuset_has(set, cpu + 1))
            continue;
        while (qp_cpuset_has(set, cpu + 1))
            cpu++;
        at += (size_t)snprintf(text + at, size - at, "-%d", (int)cpu);
    }
    return text;
}

int qp_cpuset_get_affinity(int32_t thread, struct qp_cpuset *set)
{
    *set = (struct qp_cpuset){0};
    return sched_getaffinity(thread, sizeof *set, (cpu_set_t *)set) == 0 ? 0 : errno;
}

int qp_cpuset_bind(const struct qp_cpuset *set)
{
    return sched_setaffinity(0, sizeof *set, (const cpu_set_t *)set) == 0 ? 0 : errno;
}
