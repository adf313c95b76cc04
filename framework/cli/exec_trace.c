#include "framework/cli/exec_trace.h"

#include "framework/recorder/launcher.h"
#include "hwloc_glue/cpuset.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On a node, where each rank has its own. They are locked memory, so many must be small. */
#define RINGS_MAX 4096
#define LARGE_RINGS_MAX 128
#define LARGE_RING_BYTES 65536
#define SMALL_RING_BYTES 16384

/* The kernel takes the counters away a few instructions after it names the new program. */
#define SAME_EXEC_NS 2000000

/* The start of the records that are asked for. Each ends in the time. */
struct record {
    struct perf_event_header header;
    uint32_t pid, parent_or_tid;
    char name[16]; /* of PERF_RECORD_COMM */
};

struct qp_exec_ring {
    int fd;
    struct perf_event_mmap_page *page;
    uint32_t exec_pid; /* if the last record was an exec's */
    uint64_t exec_ns;
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void add_ring(struct qp_exec_trace *trace, int32_t process, int32_t cpu)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .inherit = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .comm = 1,
                                   .comm_exec = 1,
                                   .mmap = 1,
                                   .task = 1,
                                   .sample_id_all = 1,
                                   .sample_type = PERF_SAMPLE_TIME,
                                   .watermark = 1,
                                   .wakeup_watermark = (uint32_t)trace->ring_bytes / 4};
    const size_t size = page_bytes() + trace->ring_bytes;
    struct qp_exec_ring ring = {
        .fd = (int)syscall(SYS_perf_event_open, &attr, process, cpu, -1, PERF_FLAG_FD_CLOEXEC)};

    if (ring.fd < 0)
        return;
    ring.page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    if (ring.page != MAP_FAILED && QP_APPEND(trace->rings, ring)) {
        /* By edge, since it stays readable once the process has gone. */
        epoll_ctl(trace->wake, EPOLL_CTL_ADD, ring.fd,
                  &(struct epoll_event){.events = EPOLLIN | EPOLLET});
        return;
    }
    if (ring.page != MAP_FAILED)
        munmap(ring.page, size);
    close(ring.fd);
}

void qp_exec_trace_begin(struct qp_exec_trace *trace, int32_t process)
{
    const struct qp_launch launch = qp_launch_find();
    struct qp_cpuset cpus = {{0}};
    size_t node_rings;

    if (launch.local_ranks > 1)
        qp_cpuset_get_affinity(0, &cpus);
    else
        for (int32_t cpu = (int32_t)sysconf(_SC_NPROCESSORS_CONF); cpu-- > 0;)
            qp_cpuset_add(&cpus, cpu);
    node_rings = qp_cpuset_count(&cpus) * (size_t)launch.local_ranks;
    if (node_rings > RINGS_MAX || (trace->wake = epoll_create1(EPOLL_CLOEXEC)) <= 0)
        return;
    trace->ring_bytes = node_rings > LARGE_RINGS_MAX ? SMALL_RING_BYTES : LARGE_RING_BYTES;
    trace->ring_bytes = trace->ring_bytes < page_bytes() ? page_bytes() : trace->ring_bytes;
    for (int32_t cpu = -1; (cpu = qp_cpuset_next(&cpus, cpu)) >= 0;)
        add_ring(trace, process, cpu);
}

/* Records are whole words, and may wrap around. */
static void copy_words(const struct qp_exec_trace *trace, const struct qp_exec_ring *ring,
                       uint64_t from, void *to, size_t size)
{
    const char *const data = (const char *)ring->page + ring->page->data_offset;

    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy((char *)to + at, data + (from + at) % trace->ring_bytes, sizeof(uint64_t));
}

/* A program that keeps its counters is mapped next. One that loses them seems to exit instead. */
static void read_ring(struct qp_exec_trace *trace, struct qp_exec_ring *ring)
{
    const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    struct record record;

    for (uint64_t at = ring->page->data_tail, ns; at < head; at += record.header.size) {
        copy_words(trace, ring, at, &record, sizeof record);
        copy_words(trace, ring, at + record.header.size - sizeof ns, &ns, sizeof ns);
        trace->lost_counters |= record.header.type == PERF_RECORD_EXIT && ring->exec_pid &&
                                record.pid == ring->exec_pid && ns - ring->exec_ns < SAME_EXEC_NS;
        ring->exec_pid = 0;
        if (record.header.type == PERF_RECORD_COMM &&
            record.header.misc & PERF_RECORD_MISC_COMM_EXEC) {
            ring->exec_pid = record.pid;
            ring->exec_ns = ns;
            trace->ran_launcher |= qp_remote_launcher_named(record.name);
        }
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

void qp_exec_trace_read(struct qp_exec_trace *trace)
{
    for (struct epoll_event edge; trace->wake > 0 && epoll_wait(trace->wake, &edge, 1, 0) > 0;)
        continue;
    for (size_t i = 0; i < trace->rings.count; i++)
        read_ring(trace, &trace->rings.items[i]);
}

void qp_exec_trace_end(struct qp_exec_trace *trace)
{
    for (size_t i = 0; i < trace->rings.count; i++) {
        munmap(trace->rings.items[i].page, page_bytes() + trace->ring_bytes);
        close(trace->rings.items[i].fd);
    }
    if (trace->wake > 0)
        close(trace->wake);
    free(trace->rings.items);
    *trace = (struct qp_exec_trace){0};
}
