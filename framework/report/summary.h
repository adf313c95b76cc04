/* What stat shows of a run's regions. */
#ifndef QP_SUMMARY_H
#define QP_SUMMARY_H

#include <stdio.h>

struct qp_source {
    const char *folder;
    const char *run_id; /* NULL: the newest */
};

/* Prints the region tree, its metrics, the MPI figures and the notes; nothing for a run without
 * regions. Says what goes wrong. */
void qp_summarize(FILE *out, const struct qp_source *source);

#endif
