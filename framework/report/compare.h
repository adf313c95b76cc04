/* Sets two merged runs side by side, and judges what grew. */
#ifndef QP_COMPARE_H
#define QP_COMPARE_H

#include "framework/report/notes.h"

enum { QP_BEFORE, QP_AFTER, QP_RUNS };

/* An event or a metric to compare. */
struct qp_pair {
    struct qp_value_row like; /* the whole program's */
    uint32_t rows[QP_RUNS];   /* its place among each run's rows; QP_NO_ID if it has none such */
    bool counted;             /* somewhere, in either run */
};

struct qp_comparison {
    struct qp_analysis runs[QP_RUNS];
    struct qp_source sources[QP_RUNS];
    bool with_repeats[QP_RUNS]; /* the run stands for all those of its `stat -r` */
    struct qp_index spread_keys;
    QP_ARRAY(struct qp_spread) spreads; /* over the other repeats */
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
    size_t lost;              /* values that only one run has, or that were counted differently */
    size_t not_whole;         /* values that are partial or missing in both */
    struct qp_notes failures; /* the first few */
    struct qp_value_row
        uncounted; /* an event of `events` that neither run has a value for; or zeros */
};

/* Prints to stdout, and fills in the counts. */
void qp_print_comparison(struct qp_comparison *comparison, enum qp_format format);

/* Where `events` has a name that neither run knows, or NULL. */
const char *qp_unknown_name(struct qp_comparison *comparison);

#endif
