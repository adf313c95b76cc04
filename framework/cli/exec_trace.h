/* Hears from the kernel of each program that a process and its later descendants run. The kernel
 * writes those records for an inherited event only if there is one for each CPU. */
#ifndef QP_EXEC_TRACE_H
#define QP_EXEC_TRACE_H

#include "framework/util/pool.h"

#include <stdint.h>

/* Starts as zeros. */
struct qp_exec_trace {
    QP_ARRAY(struct qp_exec_ring) rings;
    size_t ring_bytes;
    int wake; /* 0, or readable when a ring fills */

    bool lost_counters; /* a setuid or unreadable program was run */
    bool ran_launcher;  /* one whose tasks are not its children */
};

/* It covers the CPUs that it can, which may be none. */
void qp_exec_trace_begin(struct qp_exec_trace *trace, int32_t process);

/* Brings the two answers up to date. */
void qp_exec_trace_read(struct qp_exec_trace *trace);
void qp_exec_trace_end(struct qp_exec_trace *trace);

#endif
