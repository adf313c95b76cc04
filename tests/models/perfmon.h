/* An IA-64 kernel with perfmon 2.0, and its PMU, behind the driver's port. Threads, CPUs and
 * descriptors are the host's own. Nothing counts until a test says that work was done. */
#ifndef MODELS_PERFMON_H
#define MODELS_PERFMON_H

#include <quipu/types.h>

#include <sys/types.h>

struct perfmon_machine {
    uint32_t counters;
    uint32_t width;
    uint32_t version;
    int unknown_to_kernel;
    int failing_command; /* it gets `failure`, after `grace` successes */
    int failure;
    uint32_t grace;
    uint64_t calls;
};

/* Itanium 2, until a test changes it. */
QUIPU_API struct perfmon_machine *perfmon_model_machine(void);

/* Work at privilege `level`, by the calling thread on its present CPU, or by the thread named. */
QUIPU_API void perfmon_model_work(uint32_t level, uint64_t cycles, uint64_t instructions);
QUIPU_API void perfmon_model_work_on(pid_t thread, int cpu, uint32_t level, uint64_t cycles,
                                     uint64_t instructions);

/* How many contexts have an open descriptor. */
QUIPU_API uint32_t perfmon_model_contexts(void);

#endif
