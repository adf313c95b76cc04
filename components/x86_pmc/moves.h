/* Notices that a thread has been on another CPU, also after it has come back. */
#ifndef QP_X86_MOVES_H
#define QP_X86_MOVES_H

#include <stdbool.h>
#include <stdint.h>

struct qp_x86_moves {
    char path[48]; /* the scheduler's account of the thread */
    uint64_t migrations, switches, asked_at;
    bool moved;
};

/* Watches the calling thread from now on. */
void qp_x86_moves_begin(struct qp_x86_moves *moves);

/* Once true, it stays so. `now` is in nanoseconds, or 0. Safe in a signal handler. */
bool qp_x86_has_moved(struct qp_x86_moves *moves, uint64_t now);

#endif
