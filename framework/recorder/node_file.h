/* Turns the members of a run into the node's result file. That file is the store for those that
 * have ended: each new one carries their blocks over from the last. */
#ifndef QP_NODE_FILE_H
#define QP_NODE_FILE_H

#include "framework/recorder/live_reader.h"

#include <stdio.h>

/* Publishes what is in the scratch folder, if there is one, unless another member has begun to do
 * it since the monotonic time `since_ns`. After a failure the memory stays, as long as a report can
 * find it. */
int qp_run_publish(const struct qp_run *run, uint64_t since_ns, struct quipu_error *err);

/* The same for a member. 0 says that its own counts are saved, whatever became of that folder. */
int qp_live_publish(struct qp_live *live, const struct qp_run *run, uint64_t since_ns,
                    struct quipu_error *err);

/* Saves the member's block alone, in a file of its own. */
int qp_live_save(const struct qp_live *live, const struct qp_run *run, struct quipu_error *err);

/* For an ended member that leaves the node's file to another: saves its block alone, and gives its
 * scratch space back. */
int qp_live_retire(struct qp_live *live, const struct qp_run *run, struct quipu_error *err);

/* Retires the forked members that have ended without doing so, when enough may have piled up. */
void qp_run_sweep(const struct qp_run *run, int scratch);

/* Writes the node's result file to a stream, and changes nothing. */
int qp_run_write(const struct qp_run *run, FILE *out, struct quipu_error *err);

/* Visits the threads for which the `stat` with this key has made way. */
void qp_run_visit_lives(const struct qp_run *run, uint64_t stat_key, qp_life_visitor *visit,
                        void *arg);

bool qp_any_member_runs(int scratch);

#endif
