/* Where a process's threads really ran. Wrappers and OpenMP bind them after the start, so this
 * looks again and again, and weighs what it finds by CPU time. */
#ifndef QP_SURVEY_H
#define QP_SURVEY_H

#include "framework/util/pool.h"
#include "hwloc_glue/cpuset.h"

struct qp_affinity {
    struct qp_cpuset cpus;
    uint64_t busiest_ns; /* the most CPU time that a thread had when it was seen with these */
};

/* Starts as zeros. */
struct qp_survey {
    struct qp_cpuset cpus; /* empty until a thread has been seen */
    uint32_t thread_count; /* the most that one process had at once */
    QP_ARRAY(struct qp_affinity) seen;
};

void qp_survey_own_thread(struct qp_survey *survey);

/* Looks at each thread. A process that has ended, and is not yet reaped, still has its first. */
void qp_survey_process(struct qp_survey *survey, int32_t pid, bool with_descendants);

void qp_survey_free(struct qp_survey *survey);

#endif
