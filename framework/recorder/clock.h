#ifndef QP_CLOCK_H
#define QP_CLOCK_H

#include <stdint.h>
#include <time.h>

#define QP_NS_PER_SECOND UINT64_C(1000000000)

/* The clock of a snapshot's word 0. */
static inline uint64_t qp_monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * QP_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t qp_thread_cpu_ns(void)
{
    struct timespec time = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * QP_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* Snapshots are 1, 2, 4, ... 30 seconds apart, so a short job has one, and a long one few. */
#define QP_FIRST_SNAPSHOT_NS QP_NS_PER_SECOND
#define QP_LONGEST_SNAPSHOT_NS (30 * QP_NS_PER_SECOND)

#endif
