/* A model of the kernel's perf events, with a core PMU, behind perf_event's port. On x86-64 it
 * also stands in for rdpmc, by catching the fault that the instruction raises. */
#ifndef MODELS_PERF_KERNEL_H
#define MODELS_PERF_KERNEL_H

#include "components/perf_event/port.h"

#include <stdbool.h>

#define PERF_KERNEL_WIDTH 48

/* Zero is a permissive kernel. Tests set the first part, and read the second. */
struct perf_kernel {
    int paranoia;       /* as an ordinary user meets it */
    uint32_t registers; /* a larger group is refused; 0 is 4, and 8 the most */
    uint32_t watchdogs; /* registers that are taken, which opening does not notice */
    bool no_pmu;
    bool no_user_reads;
    bool no_interrupts;
    uint32_t failing_call;   /* the call with this number, from 1, fails */
    uint32_t switch_in_read; /* the rdpmc with this number, from 1, comes after a switch */

    uint32_t calls;
    uint32_t reads;
    uint32_t id_checks;
    uint32_t rdpmcs;
    uint32_t forbidden_rdpmcs; /* that would have killed the program */
};

extern struct perf_kernel perf_kernel;

struct perf_kernel_event {
    struct perf_event_attr attr;
    int thread;
    int cpu;
    int leader; /* an index for perf_kernel_event */
};

void perf_kernel_reset(void);

/* The open events, oldest first; NULL past the last. */
const struct perf_kernel_event *perf_kernel_event(size_t index);
size_t perf_kernel_mappings(void);

/* Each running event counts `amount` times one more than the low four bits of its config. */
void perf_kernel_work(uint64_t amount);

/* Puts the running events on other registers, which start from `start`. */
void perf_kernel_switch(uint64_t start);

/* Takes all groups off the PMU, or puts them back. */
void perf_kernel_rotate(bool on);

/* Lets time pass, as far as the events know, and then switches. */
void perf_kernel_wait(uint64_t nanoseconds);

/* Makes the pages name `index`, whatever register they are on. */
void perf_kernel_show_index(uint32_t index);

/* False where rdpmc cannot be caught. */
bool perf_kernel_catch_rdpmc(void);

#endif
