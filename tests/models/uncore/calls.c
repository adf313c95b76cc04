/* The system calls of the model, which the linker puts in the place of the port's syscall().
 *
 * Each event has a real descriptor, so that limits and dup work as they do in the kernel; its
 * offset is the event's id. Events of other PMUs go to the real kernel. */
#include "tests/models/uncore/model.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_TYPE 100
#define TYPES_MAX 256
#define DIES_MAX 32
#define CPUS_MAX 1024
#define EVENTS_MAX (1 << 18)
#define READ_FORMAT                                                                                \
    (PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |                         \
     PERF_FORMAT_TOTAL_TIME_RUNNING)

long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);
uint64_t __wrap_qp_perf_port_time(void);

static struct box *boxes[TYPES_MAX][DIES_MAX];
static size_t die_plus_one[CPUS_MAX];
static uint64_t step = 1;
static char clock_file[4096];

static struct event {
    struct group *group;
} events[EVENTS_MAX];
static uint64_t last_id;
static uint64_t reads;

static void take_line(char *line, struct box **box)
{
    char *at = line + strcspn(line, " ");
    uint64_t words[3];

    for (size_t i = 0; i < 3; i++)
        words[i] = strtoull(at, &at, 0);
    if (strncmp(line, "step ", 5) == 0) {
        step = words[0];
    } else if (strncmp(line, "cpu ", 4) == 0 && words[0] < CPUS_MAX && words[1] < DIES_MAX) {
        die_plus_one[words[0]] = (size_t)words[1] + 1;
    } else if (strncmp(line, "box ", 4) == 0 && words[0] - FIRST_TYPE < TYPES_MAX &&
               words[1] < DIES_MAX && (*box = calloc(1, sizeof **box))) {
        (*box)->driver = (enum driver)words[2];
        boxes[words[0] - FIRST_TYPE][words[1]] = *box;
    } else if (strncmp(line, "flow ", 5) == 0 && *box && (*box)->flow_count < BOX_FLOWS_MAX) {
        (*box)->flows[(*box)->flow_count++] = (struct flow){words[0], words[1], words[2]};
    } else {
        abort();
    }
}

__attribute__((constructor)) static void load_machine(void)
{
    const char *path = getenv("UNCORE_MODEL");
    const char *clock = getenv("UNCORE_MODEL_CLOCK");
    FILE *file = path ? fopen(path, "re") : NULL;
    struct box *box = NULL;
    char line[128];

    if (!file)
        abort();
    while (fgets(line, sizeof line, file))
        take_line(line, &box);
    fclose(file);
    snprintf(clock_file, sizeof clock_file, "%s", clock ? clock : "");
}

/* For the tests that count system calls. */
__attribute__((destructor)) static void write_statistics(void)
{
    const char *path = getenv("UNCORE_MODEL_STATISTICS");
    FILE *file = path ? fopen(path, "we") : NULL;

    if (file) {
        fprintf(file, "%llu %llu\n", (unsigned long long)last_id, (unsigned long long)reads);
        fclose(file);
    }
}

static bool read_clock(uint64_t *now)
{
    const int fd = *clock_file ? open(clock_file, O_RDONLY | O_CLOEXEC) : -1;
    char text[32] = "";

    if (fd < 0)
        return false;
    *now = read(fd, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
    close(fd);
    return true;
}

static long refuse(int error)
{
    errno = error;
    return -1;
}

/* 0 for a descriptor that is not the model's. */
static uint64_t id_of(int fd)
{
    const off_t id = lseek(fd, 0, SEEK_CUR);

    return id > 0 && (uint64_t)id <= last_id && events[id].group ? (uint64_t)id : 0;
}

static long join(struct box *box, struct group *group, const struct perf_event_attr *attr)
{
    int fd;

    group->counters[group->count] = box_program(box, attr->config, attr->config1);
    if (group->box != box || !box_fits(group->counters, group->count + 1))
        return refuse(EINVAL);
    if (last_id + 1 == EVENTS_MAX)
        abort();
    if ((fd = memfd_create("event", MFD_CLOEXEC)) < 0)
        return -1;
    events[++last_id].group = group;
    group->counters[group->count++].id = last_id;
    lseek(fd, (off_t)last_id, SEEK_SET);
    return fd;
}

static long open_event(const struct perf_event_attr *attr, int thread, int cpu, int leader)
{
    struct group *group;
    struct box *box;
    long fd;

    if (cpu >= 0 && (cpu >= CPUS_MAX || !die_plus_one[cpu]))
        return refuse(ENODEV);
    if (cpu < 0 || thread != -1 || attr->sample_period || attr->exclude_user ||
        attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle || attr->exclude_host ||
        attr->exclude_guest || attr->read_format != READ_FORMAT)
        return refuse(EINVAL);

    /* Any CPU of a die leads to the same box. */
    if (!(box = boxes[attr->type - FIRST_TYPE][die_plus_one[cpu] - 1]))
        return refuse(EINVAL);
    if (leader >= 0)
        return id_of(leader) ? join(box, events[id_of(leader)].group, attr) : refuse(EINVAL);
    if (!(group = calloc(1, sizeof *group)))
        return refuse(ENOMEM);
    group->box = box;
    if ((fd = join(box, group, attr)) < 0)
        free(group);
    return fd;
}

static void advance(struct group *group, uint64_t by)
{
    uint64_t now;

    if (!read_clock(&now))
        now = group->since + by;
    if (group->enabled) {
        group->running -= box_running_time(group, group->time);
        group->time += now - group->since;
        group->running += box_running_time(group, group->time);
    }
    group->since = now;
}

/* Groups are stopped one by one but at one instant, so each keeps its turn until it is closed. */
static long control(uint64_t id, unsigned long request, uint64_t *argument)
{
    struct group *group = events[id].group;
    struct box *box = group->box;
    size_t place = 0;

    if (request == PERF_EVENT_IOC_ID) {
        *argument = id;
        return 0;
    }
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE)
        return refuse(ENOTTY);
    advance(group, 0);
    group->enabled = request == PERF_EVENT_IOC_ENABLE;
    while (place < box->group_count && box->groups[place] != group)
        place++;
    if (place == BOX_GROUPS_MAX)
        abort();
    if (place == box->group_count)
        box->groups[box->group_count++] = group;
    return 0;
}

static long read_group(struct group *group, uint64_t *words, size_t size)
{
    const size_t needed = (3 + 2 * group->count) * sizeof *words;

    if (size < needed)
        return refuse(ENOSPC);
    reads++;
    advance(group, step);
    words[0] = group->count;
    words[1] = group->time;
    words[2] = group->running;
    for (size_t i = 0; i < group->count; i++) {
        const long double traffic = (long double)box_traffic(group->box, &group->counters[i]);

        words[3 + 2 * i] = (uint64_t)(traffic * (long double)words[2] / (long double)step);
        words[4 + 2 * i] = group->counters[i].id;
    }
    return (long)needed;
}

/* The port also closes a descriptor that it has copied, but before the group has a turn to lose. */
static void close_event(uint64_t id)
{
    const struct group *group = events[id].group;
    struct box *box = group->box;

    for (size_t i = 0; group->counters[0].id == id && i < box->group_count; i++)
        if (box->groups[i] == group)
            box->groups[i] = box->groups[--box->group_count];
}

static long open_any_event(const struct perf_event_attr *attr, int thread, int cpu, int leader,
                           unsigned long flags)
{
    long fd;

    if (attr->type - FIRST_TYPE < TYPES_MAX)
        return open_event(attr, thread, cpu, leader);
    fd = __real_syscall(SYS_perf_event_open, attr, thread, cpu, leader, flags);

    /* The component's probe must pass even where the real kernel refuses everything. */
    if (fd < 0 && attr->type == PERF_TYPE_SOFTWARE && !attr->read_format)
        return memfd_create("probe", MFD_CLOEXEC);
    return fd;
}

long __wrap_syscall(long number, ...)
{
    uintptr_t a[5];
    va_list args;
    uint64_t id;

    va_start(args, number);
    for (size_t i = 0; i < 5; i++)
        a[i] = va_arg(args, uintptr_t);
    va_end(args);
    if (number == SYS_perf_event_open)
        return open_any_event((void *)a[0], (int)a[1], (int)a[2], (int)a[3], (unsigned)a[4]);
    id = number == SYS_read || number == SYS_ioctl || number == SYS_close ? id_of((int)a[0]) : 0;
    if (id && number == SYS_read)
        return read_group(events[id].group, (void *)a[1], a[2]);
    if (id && number == SYS_ioctl)
        return control(id, a[1], (void *)a[2]);
    if (id)
        close_event(id);
    return __real_syscall(number, a[0], a[1], a[2], a[3], a[4]);
}

/* No clock of the host's keeps pace with the model's time. */
uint64_t __wrap_qp_perf_port_time(void)
{
    return 0;
}
