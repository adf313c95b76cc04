/* The parts of `quipu stat`: stat.c reads the options, stat_run.c measures one run of the command,
 * and stat_table.c prints what the runs counted. */
#ifndef QP_STAT_H
#define QP_STAT_H

#include "framework/cli/adapters.h"
#include "framework/cli/child.h"
#include "framework/cli/cli.h"
#include "framework/metrics/groups.h"
#include "framework/recorder/run.h"
#include "hwloc_glue/places.h"

/* One figure over the runs so far. */
struct qp_spread {
    double mean, squares; /* the sum of squared distances from the mean */
    double least, most;
    uint32_t quality, coverage;
    char first[QP_NUMBER_TEXT_MAX]; /* the first run's, with every digit */
    char reason[QUIPU_MESSAGE_MAX];
};

struct qp_stat {
    struct qp_common common;
    char *const *command;
    char *events, *groups; /* as given; NULL when not */
    const char *output;    /* NULL: kept only if there are regions or ranks */
    const char *pin;
    bool whole_machine;

    struct quipu *context;
    struct qp_selection selection;
    struct qp_places places;
    struct qp_launch launch;
    qp_adapter_set adapters; /* those that suit the command */
    sigset_t signals, original_mask;

    /* Of the latest run. */
    struct qp_run run;
    struct qp_child child;
    struct quipu_set *set;
    uint32_t sequence;
    bool interrupted, saved, has_regions;
    FILE *unsaved; /* its result file, when the folder would not take it */

    uint64_t runs;
    struct qp_spread wall;
    struct qp_spread *figures; /* the events, then the metrics */
};

/* Blocks the signals that are passed on to the command. */
void qp_stat_take_signals(struct qp_stat *stat);

/* Returns 0 when the command ran, however it ended; otherwise an exit status, after a message. */
int qp_stat_run(struct qp_stat *stat);

/* False when memory ran out. */
bool qp_stat_add_run(struct qp_stat *stat, uint64_t wall_ns, const struct quipu_tally *tallies);
void qp_stat_print(const struct qp_stat *stat, FILE *out);

#endif
