/* Turns the members of a run into the node's result file. */
#ifndef QP_RECOVER_H
#define QP_RECOVER_H

#include "framework/recorder/live_reader.h"

#include <stdio.h>

/* Brings the results in `folder` up to date from what its runs hold in this node's memory, and
 * frees that memory for runs whose processes have all gone. */
int qp_recover(const char *folder, struct quipu_error *err);

/* The same for one run, unless another member has begun to do it since the monotonic time
 * `since_ns`. After a failure the memory stays, as long as a report can find it. */
int qp_run_publish(const struct qp_run *run, uint64_t since_ns, struct quipu_error *err);

/* Writes the node's result file to a stream, and changes nothing. */
int qp_run_write(const struct qp_run *run, FILE *out, struct quipu_error *err);

/* Visits the threads for which the `stat` with this key has made way. */
void qp_run_visit_lives(const struct qp_run *run, uint64_t stat_key, qp_life_visitor *visit,
                        void *arg);

#endif
