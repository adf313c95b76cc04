#include "components/perf_event/port.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HIGH_DESCRIPTOR 512
#define SPARE_DESCRIPTORS 16

/* Moves the failure from errno into the result. */
static long settle(long result, int saved_errno)
{
    if (result < 0) {
        result = -errno;
        errno = saved_errno;
    }
    return result;
}

/* A descriptor stays valid above the soft limit, so the program's own limit can be put back. */
static int copy_past_soft_limit(int fd)
{
    struct rlimit limit;
    int copy;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) != 0)
        return -1;
    copy = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    setrlimit(RLIMIT_NOFILE, &limit);
    return copy;
}

/* The low numbers stay the program's: a closed stdout, and those that it gives to dup2. Where
 * no high one is left, the program must still be able to open a few files. */
static int move_high(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);

    if (copy < 0)
        copy = copy_past_soft_limit(fd);
    if (copy < 0)
        copy = fcntl(fd, F_DUPFD_CLOEXEC, fd + SPARE_DESCRIPTORS);
    qp_perf_port_close(fd);
    return copy < 0 ? -EMFILE : copy;
}

int qp_perf_port_open(const struct perf_event_attr *attr, int thread, int cpu, int leader)
{
    const int saved = errno;
    struct perf_event_attr copy = *attr; /* the kernel writes to it on E2BIG */
    int fd = (int)settle(
        syscall(SYS_perf_event_open, &copy, thread, cpu, leader, PERF_FLAG_FD_CLOEXEC), saved);

    if (fd >= 0)
        fd = move_high(fd);
    errno = saved;
    return fd;
}

/* Here and below, syscall avoids the cancellation points that close and read are. */
void qp_perf_port_close(int fd)
{
    const int saved = errno;

    settle(syscall(SYS_close, fd), saved);
}

#ifndef QP_PERF_INLINE_CALLS
long qp_perf_port_read(int fd, void *buffer, size_t size)
{
    const int saved = errno;

    return settle(syscall(SYS_read, fd, buffer, size), saved);
}

int qp_perf_port_control(int fd, unsigned long request, uintptr_t argument)
{
    const int saved = errno;

    return (int)settle(syscall(SYS_ioctl, fd, request, argument), saved);
}
#endif

int qp_perf_port_notify(int fd, int signal)
{
    const int saved = errno;
    const struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = (pid_t)syscall(SYS_gettid)};
    const int failed = fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, signal) != 0 ||
                       fcntl(fd, F_SETFL, O_ASYNC) != 0;

    return (int)settle(-failed, saved);
}

static size_t mapping_size(size_t ring_pages)
{
    return (1 + ring_pages) * (size_t)sysconf(_SC_PAGESIZE);
}

qp_perf_page *qp_perf_port_map(int fd, size_t ring_pages)
{
    const int saved = errno;
    qp_perf_page *page = mmap(NULL, mapping_size(ring_pages), PROT_READ, MAP_SHARED, fd, 0);

    errno = saved;
    if (page == MAP_FAILED)
        return NULL;
    (void)page->lock; /* fault it in now, and not inside a measurement */
    return page;
}

void qp_perf_port_unmap(qp_perf_page *page, size_t ring_pages)
{
    munmap((void *)page, mapping_size(ring_pages));
}

uint64_t qp_perf_port_time(void)
{
    struct timespec time = {0};

    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int read_setting(const char *path, int level)
{
    const int saved = errno;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[16] = "";

    if (fd >= 0) {
        if (read(fd, text, sizeof text - 1) > 0)
            level = (int)strtol(text, NULL, 10);
        close(fd);
    }
    errno = saved;
    return level;
}

int qp_perf_port_paranoia(void)
{
    return read_setting("/proc/sys/kernel/perf_event_paranoid", QP_PERF_NO_PARANOIA);
}

int qp_perf_port_watchdog(void)
{
    return read_setting("/proc/sys/kernel/nmi_watchdog", 0);
}
