/* Small workloads whose counts are known in advance. */
#ifndef QP_WORKLOADS_H
#define QP_WORKLOADS_H

#include <stdbool.h>
#include <stdint.h>

struct qp_workload {
    const char *event;
    const char *what;

    /* Does `size` units of work, and gives what the event should count for them. False when it
     * cannot be done here. */
    bool (*run)(uint64_t size, uint64_t *expected);
    uint64_t size;

    /* In thousandths of the expected count. Interrupts add a little to hardware counts. */
    uint32_t may_fall_short, may_exceed;
    bool user_mode_only;
};

/* The one that keeps the CPU busy for so long. */
bool qp_spin(uint64_t nanoseconds, uint64_t *expected);

/* Ends at a NULL event. */
extern const struct qp_workload qp_workloads[];

#endif
