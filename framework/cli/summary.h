/* What stat shows of a run's regions. Both functions say what goes wrong, and return an exit
 * status. Neither gives anything for a run without regions. */
#ifndef QP_SUMMARY_H
#define QP_SUMMARY_H

#include <stdio.h>

struct qp_source {
    const char *folder;
    const char *run_id; /* NULL: the newest */
    FILE *stream;       /* instead of a folder: one whole result file that can seek */
};

/* The region tree, its metrics, the MPI figures and the notes, as text. */
int qp_summarize(FILE *out, const struct qp_source *source);

/* Cells for a table: an event or a metric of one call path, over all threads and ranks. */
struct qp_summary_row {
    const char *region;
    const char *calls;
    const char *event;
    const char *value;
    const char *unit;
    const char *quality;
    const char *coverage; /* from 0 to 1 */
    const char *reason;
};

typedef void qp_summary_visitor(const struct qp_summary_row *row, void *arg);
int qp_visit_summary(const struct qp_source *source, qp_summary_visitor *visit, void *arg);

#endif
