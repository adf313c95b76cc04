/* A context that counts a whole CPU.
 *
 * perfmon ties even such a context to the thread that loads it, and a thread holds only one. So
 * while it is loaded, each has a keeper: a thread that sleeps on that CPU, with signals blocked. */
#ifndef QP_IA64_SYSTEM_WIDE_H
#define QP_IA64_SYSTEM_WIDE_H

#include "components/ia64_generic/context.h"

#include <pthread.h>
#include <semaphore.h>

struct qp_ia64_keeper {
    const struct qp_ia64_context *context;
    int32_t cpu;
    enum qp_perfmon_command command; /* the last that it gave */
    int os_error;
    pthread_t thread;
    sem_t started;
    sem_t dismissed;
};

/* Loads and starts the context; stops and unloads it. */
int qp_ia64_keeper_start(struct qp_ia64_keeper *keeper, struct quipu_error *err);
int qp_ia64_keeper_stop(struct qp_ia64_keeper *keeper, struct quipu_error *err);

/* Visits the CPU to read the PMDs, then restores the caller's affinity. Returns 0 or an errno.
 * Safe in a signal handler. */
int qp_ia64_keeper_read(const struct qp_ia64_keeper *keeper, const uint8_t *numbers,
                        uint64_t *values, uint32_t count);

#endif
