/* Wakes a verb at fixed moments, until a signal comes or what it watches ends. Signals are taken
 * between samples and never by a handler, so no sample is torn or lost. */
#ifndef QP_TICKER_H
#define QP_TICKER_H

#include "framework/cli/child.h"
#include "framework/recorder/clock.h"

#include <quipu.h>

struct qp_ticker {
    uint64_t interval_ns;   /* 0: no ticks, only the end */
    struct qp_child *child; /* ends the wait when it ends; may be NULL */
    pid_t watched;          /* likewise; may be 0 */
    struct quipu_set *set;  /* polled as often as it asks; may be NULL */

    sigset_t original_mask; /* for qp_child_hold */
    uint64_t started_at;
    uint64_t next_tick;
};

enum qp_wake { QP_WAKE_TICK, QP_WAKE_SIGNAL, QP_WAKE_ENDED };

/* Call this first. It blocks SIGINT, SIGTERM, SIGHUP, SIGCHLD and SIGPIPE: a closed pipe then
 * shows as a failed write. */
void qp_ticker_take_signals(struct qp_ticker *ticker);

/* Ticks fall at whole intervals after `now`, so they do not drift; one that was missed is left
 * out. `now` is word 0 of a snapshot, or qp_monotonic_ns. */
void qp_ticker_start(struct qp_ticker *ticker, uint64_t now);

/* After QP_WAKE_ENDED the child has been reaped. */
enum qp_wake qp_ticker_wait(struct qp_ticker *ticker);

/* The verb's exit status: the child's if it has ended. Otherwise 0, and it is sent SIGTERM. */
int qp_ticker_finish(struct qp_ticker *ticker);

#endif
