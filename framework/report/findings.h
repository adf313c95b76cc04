/* What a reader of a report should be told, in sentences. */
#ifndef QP_FINDINGS_H
#define QP_FINDINGS_H

#include "framework/report/analysis.h"

enum qp_topic {
    QP_ABOUT_FILES = 1 << 0,  /* damage */
    QP_ABOUT_RUN = 1 << 1,    /* what is unfinished, missing or mismatched */
    QP_ABOUT_VALUES = 1 << 2, /* what is unavailable or flagged */
    QP_ABOUT_PLACEMENT = 1 << 3,
    QP_ABOUT_BALANCE = 1 << 4,
    QP_ABOUT_ALL = (1 << 5) - 1
};

/* Starts as zeros. */
struct qp_findings {
    QP_ARRAY(const char *) sentences;
    struct qp_pool pool;
};

void qp_find(struct qp_findings *findings, struct qp_analysis *analysis, uint32_t topics);
void qp_findings_free(struct qp_findings *findings);

/* Text gets them under a title. For other formats, and always for damage, they are messages. */
void qp_print_findings(struct qp_analysis *analysis, uint32_t topics);

/* "finished", "unfinished" and so on, for the run as a whole. */
struct qp_word qp_run_state(const struct qp_analysis *analysis);

enum qp_binding_kind {
    QP_BINDING_UNKNOWN,
    QP_BINDING_OWN,      /* cores that no other bound rank has */
    QP_BINDING_NONE,     /* free to run anywhere on its node */
    QP_BINDING_OVERLAPS, /* with other ranks, on cores enough for all of them */
    QP_BINDING_CROWDED,  /* with more ranks than cores */
    QP_BINDING_KINDS
};

extern const char *const qp_binding_names[QP_BINDING_KINDS];

/* One enum qp_binding_kind for each of merge.ranks, for the caller to free. */
uint8_t *qp_judge_bindings(const struct qp_merge *merge);

/* For the files that make findings. */
__attribute__((format(printf, 2, 3))) void qp_add_finding(struct qp_findings *findings,
                                                          const char *format, ...);
void qp_find_about_values(struct qp_findings *findings, struct qp_analysis *analysis);
void qp_find_about_placement(struct qp_findings *findings, struct qp_analysis *analysis);
void qp_find_about_balance(struct qp_findings *findings, struct qp_analysis *analysis);

#endif
