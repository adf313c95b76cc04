/* Sets two merged runs side by side, and judges what grew. */
#ifndef QP_COMPARE_H
#define QP_COMPARE_H

#include "framework/report/findings.h"

enum { QP_BEFORE, QP_AFTER, QP_RUNS };

/* An event or a metric to compare. */
struct qp_pair {
    const char *name;
    const char *unit;
    int32_t instance;
    bool is_metric;
    uint32_t ids[QP_RUNS]; /* among each run's measures or metrics; QP_NO_ID if it has none such */
};

struct qp_comparison {
    struct qp_analysis runs[QP_RUNS];
    struct qp_source sources[QP_RUNS];
    bool one_folder;
    char *events;      /* those to compare; NULL for all */
    const char *limit; /* as it was typed; NULL when nothing is judged */
    double limit_share;
    uint64_t noise_ms;
    uint64_t noise_count;
    struct qp_table table;
    QP_ARRAY(struct qp_pair) pairs; /* while it is printed */
    size_t judged;
    size_t failed;
    size_t lost; /* values that only one run has, or that were counted differently */
    struct qp_findings failures; /* the first few */
    const char *label;           /* of the region, until its first row has been shown */
};

/* Prints to stdout, and fills in the counts. */
void qp_print_comparison(struct qp_comparison *comparison, enum qp_format format);

/* An event of `events` for which neither run has any value, or NULL. */
const struct qp_event_record *qp_asked_but_uncounted(const struct qp_comparison *comparison);

#endif
