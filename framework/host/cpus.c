/* The online CPUs, read from sysfs so that a set for all of them needs no topology. */
#include "framework/host/host.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define CPU_NUMBER_MAX 65535

static bool add_range(struct qp_linux *context, uint64_t first, uint64_t last)
{
    int32_t *cpus;

    if (first > last || last > CPU_NUMBER_MAX)
        return false;
    cpus = realloc(context->cpus, (context->cpu_count + (size_t)(last - first) + 1) * sizeof *cpus);
    if (!cpus)
        return false;
    context->cpus = cpus;
    while (first <= last)
        cpus[context->cpu_count++] = (int32_t)first++;
    return true;
}

static bool add_list(struct qp_linux *context, const char *text)
{
    do {
        uint64_t first, last;

        text = quipu_text_number(text, 10, &first);
        last = first;
        if (text && *text == '-')
            text = quipu_text_number(text + 1, 10, &last);
        if (!text || !add_range(context, first, last))
            return false;
    } while (*text++ == ',');
    return true;
}

size_t qp_online_cpus(struct quipu *context, const int32_t **cpus)
{
    struct qp_linux *self = qp_linux_of(context);
    char path[PATH_MAX];
    char *line = NULL;
    size_t capacity = 0;
    FILE *file;

    snprintf(path, sizeof path, "%s/devices/system/cpu/online", context->host.sysfs_root);
    self->cpu_count = 0;
    file = fopen(path, "re");
    if (file) {
        if (getline(&line, &capacity, file) < 0 || !add_list(self, line))
            self->cpu_count = 0;
        free(line);
        fclose(file);
    }
    *cpus = self->cpus;
    return self->cpu_count;
}
