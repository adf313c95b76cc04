/* quipu pcie: a grid of events is sampled again and again, and printed in one of several ways. */
#ifndef QP_PCIE_H
#define QP_PCIE_H

#include "framework/cli/cli.h"

#define QP_PCIE_COLUMNS_MAX 4

/* What a grid's subjects are, and its columns. */
enum qp_pcie_view {
    QP_PCIE_SOCKETS, /* one subject; bytes read and written */
    QP_PCIE_DETAIL,  /* each kind of request and each sum; total, miss and hit */
    QP_PCIE_DEVICES  /* each port; bytes in and out, read and written */
};

struct qp_pcie_subject {
    char *name;    /* "PCIRdCur", "read-bytes"; or what narrows an event to a port, ":device=..." */
    char *devices; /* behind a port */
    bool is_sum;
};

struct qp_pcie_cell {
    const struct quipu_event_info *event;
    struct quipu_value value;
    double seconds;
    double rate; /* a second */
};

struct qp_pcie_row {
    const struct qp_pcie_subject *subject; /* NULL in the total of all ports */
    int32_t socket;                        /* QUIPU_ALL in a total */
    struct qp_pcie_cell cells[QP_PCIE_COLUMNS_MAX];
};

struct qp_pcie_set;

struct qp_pcie_grid {
    enum qp_pcie_view view;
    const char *const *columns; /* their headings */
    size_t column_count;
    struct qp_pcie_subject *subjects;
    size_t subject_count;
    struct qp_pcie_row *rows; /* by socket, then subject; the totals come last */
    size_t row_count;
    struct qp_pcie_set *sets;
    size_t set_count;
};

/* Starts the counters. Returns 0, or an exit status after a message. Close it either way. */
int qp_pcie_grid_open(struct qp_pcie_grid *grid, struct quipu *context, enum qp_pcie_view view);

/* Fills the cells with what was counted since the last sample. */
void qp_pcie_grid_sample(struct qp_pcie_grid *grid);
void qp_pcie_grid_close(struct qp_pcie_grid *grid);

struct qp_pcie_run {
    struct qp_common common;
    enum qp_pcie_view view;
    uint64_t interval_ns; /* 0: one sample, when the command ends */
    uint64_t count;       /* 0: no limit */
    char **command;       /* may be NULL */
    const char *file;     /* NULL: standard output */
    void (*print)(struct qp_pcie_run *run, const struct qp_pcie_grid *grid);

    /* May be NULL. Called once the counters work, and before the command starts. */
    void (*introduce)(const struct qp_pcie_run *run, const struct qp_pcie_grid *grid);

    /* pcm-pcie's -B and -e. */
    bool with_bytes;
    bool with_outcomes;

    FILE *out;
    uint64_t samples; /* printed so far */
    struct qp_table stream;
};

/* Samples and prints until it is time to stop. Returns the exit status. */
int qp_pcie_measure(struct qp_pcie_run *run);

/* pcie_print.c */
void qp_pcie_print(struct qp_pcie_run *run, const struct qp_pcie_grid *grid);

/* pcie_pcm.c: the command, when it is called pcm-pcie. */
int qp_pcie_run_as_pcm(int argc, char **argv);

#endif
