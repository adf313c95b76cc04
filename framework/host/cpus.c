/* The online CPUs, read from sysfs so that a set for all of them needs no topology. */
#include "framework/host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define CPU_NUMBER_MAX 65535
#define LIST_MAX 4096 /* a file in sysfs */

static bool read_list(const struct quipu *context, char text[LIST_MAX + 1])
{
    const int saved = errno;
    ssize_t length = -1;
    int fd;

    text[0] = '\0';
    quipu_text_append(text, LIST_MAX, context->host.sysfs_root);
    quipu_text_append(text, LIST_MAX, "/devices/system/cpu/online");
    if ((fd = open(text, O_RDONLY | O_CLOEXEC)) >= 0) {
        length = read(fd, text, LIST_MAX);
        close(fd);
    }
    text[length > 0 ? length : 0] = '\0';
    errno = saved;
    return length > 0;
}

/* Gives their number, or 0 for a malformed list. `cpus` may be NULL. */
static size_t parse_list(const char *text, int32_t *cpus)
{
    size_t count = 0;

    do {
        uint64_t first, last;

        text = quipu_text_number(text, 10, &first);
        last = first;
        if (text && *text == '-')
            text = quipu_text_number(text + 1, 10, &last);
        if (!text || first > last || last > CPU_NUMBER_MAX)
            return 0;
        for (; first <= last; first++, count++)
            if (cpus)
                cpus[count] = (int32_t)first;
    } while (*text++ == ',');
    return count;
}

size_t qp_count_cpus(struct quipu *context)
{
    char text[LIST_MAX + 1];

    return read_list(context, text) ? parse_list(text, NULL) : 0;
}

size_t qp_online_cpus(struct quipu *context, const int32_t **cpus)
{
    struct qp_linux *self = qp_linux_of(context);
    char text[LIST_MAX + 1];
    const size_t count = read_list(context, text) ? parse_list(text, NULL) : 0;

    free(self->cpus);
    *cpus = self->cpus = count ? calloc(count, sizeof *self->cpus) : NULL;
    return self->cpus ? parse_list(text, self->cpus) : 0;
}
