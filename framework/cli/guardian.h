/* Some launchers end a job with SIGKILL to each rank's process group, and a report from another
 * node would then have only the last snapshot. A guardian waits outside that group, and publishes
 * the run if its `stat` vanishes. */
#ifndef QP_GUARDIAN_H
#define QP_GUARDIAN_H

#include "framework/recorder/run.h"

#include <sys/types.h>

struct qp_guardian {
    pid_t pid; /* not above 0 when there is none */
    int channel;
};

/* A run can do without one, so failure is silent. */
void qp_guardian_start(struct qp_guardian *guardian, const struct qp_run *run);
void qp_guardian_dismiss(struct qp_guardian *guardian);

#endif
