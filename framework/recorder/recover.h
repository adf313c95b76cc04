/* Finds the counts that no member is left to publish. */
#ifndef QP_RECOVER_H
#define QP_RECOVER_H

#include "framework/recorder/run.h"

/* Brings the results in `folder` up to date from what its runs hold in this node's memory, and
 * frees that memory for runs whose processes have all gone. */
int qp_recover(const char *folder, struct quipu_error *err);

/* Publishes and removes this user's scratch folders whose runs have died, whatever their output
 * folder. Waits for nobody. */
void qp_clear_dead_runs(void);

/* A process that has changed its user is a guest: it has a scratch folder of its own, and leaves
 * that to the run if it may not write the results. The second is false if any could not be had. */
bool qp_run_has_guests(const struct qp_run *run);
bool qp_run_publish_guests(const struct qp_run *run);

#endif
