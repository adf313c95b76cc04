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

#endif
