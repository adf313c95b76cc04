/* quipu pcie: a measurement whose rows are shown as lines, each of one socket and subject. */
#ifndef QP_PCIE_H
#define QP_PCIE_H

#include "framework/cli/measurement.h"
#include "framework/output/layout.h"

#define QP_PCIE_COLUMNS_MAX 4

/* What the subjects are, and the columns. */
enum qp_pcie_view {
    QP_PCIE_SOCKETS, /* one subject; bytes read and written */
    QP_PCIE_DETAIL,  /* each kind of request and each sum; total, miss and hit */
    QP_PCIE_DEVICES  /* each port; bytes in and out, read and written */
};

struct qp_pcie_subject {
    const char
        *name; /* "PCIRdCur", "read-bytes"; or what narrows an event to a port, ":device=..." */
    const char *devices; /* behind a port, or "" */
    const char *summary;
    bool is_sum;
};

struct qp_pcie_run {
    struct qp_measurement measurement; /* without an interval: one sample, when the command ends */
    enum qp_pcie_view view;
    const char *file; /* NULL: standard output */
    void (*print)(struct qp_pcie_run *run);

    /* May be NULL. Called once the counters work, and before the command starts. */
    void (*introduce)(const struct qp_pcie_run *run);

    /* pcm-pcie's -B and -e. */
    bool with_bytes;
    bool with_outcomes;

    const char *const *columns; /* their headings */
    size_t column_count;
    QP_ARRAY(struct qp_pcie_subject) subjects;
    QP_ARRAY(size_t) subject_of; /* each event of the block */
    struct qp_pool pool;

    FILE *out;
    struct qp_layout stream;
};

/* pcie_events.c. Returns 0, or an exit status after a message. */
int qp_pcie_count(struct qp_pcie_run *run);

/* Makes the rows of the last sample: by socket, subject and column, and then their totals. */
void qp_pcie_make_rows(struct qp_pcie_run *run);

/* NULL in the total of all ports. */
const struct qp_pcie_subject *qp_pcie_subject_of(const struct qp_pcie_run *run,
                                                 const struct qp_value_row *row);

/* pcie.c: samples and prints until it is time to stop. Returns the exit status. */
int qp_pcie_measure(struct qp_pcie_run *run);

/* pcie_print.c */
void qp_pcie_print(struct qp_pcie_run *run);

/* pcie_pcm.c: the command, when it is called pcm-pcie. */
int qp_pcie_run_as_pcm(int argc, char **argv);

#endif
