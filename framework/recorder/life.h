/* A marked thread's side of the hand-over: it asks `stat` for the registers, and keeps the tallies
 * of its whole life in the live file. Without a `stat` that listens, these calls do nothing. The
 * caller holds the process's lock, and runs uninterrupted. */
#ifndef QP_LIFE_H
#define QP_LIFE_H

#include "framework/recorder/live.h"

/* The calling thread's steps, in order. The first comes before any set is opened, trials too. */
void qp_life_ask(void);
uint32_t qp_life_set_flags(void);
void qp_life_begin(struct quipu_set *set); /* which has just started */
void qp_life_record(struct qp_live *live, struct qp_live_thread *thread);

/* These two need no lock. The second takes a region's last snapshot, and says when to call again.
 */
bool qp_life_has_begun(void);
uint64_t qp_life_store(const uint64_t *now);

/* Destroys the thread's set, which may be NULL, and gives the registers back. */
void qp_life_end(struct quipu_set *set);

/* At exit, for the threads that are still there. */
void qp_lives_end(void);

/* In a forked child. */
void qp_lives_forget(void);

#endif
