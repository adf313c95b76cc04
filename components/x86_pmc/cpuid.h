/* What counters the CPU says that it has. */
#ifndef QP_X86_CPUID_H
#define QP_X86_CPUID_H

#include <stdbool.h>
#include <stdint.h>

struct qp_x86_geometry {
    uint32_t version;        /* Intel's PMU version. AMD: 2 with PerfMonV2, or else 1. 0: no PMU */
    uint32_t general, fixed; /* masks, which may have holes */
    uint32_t general_width, fixed_width;
    uint32_t missing; /* Intel: the architectural events that it lacks, in the order of leaf 0xA */
    bool core_extension; /* AMD: the six counters at 0xc0010200 */
    bool small_core;     /* Intel: the caller is on the small kind of core */
};

/* Of the CPU that the caller is on. */
struct qp_x86_geometry qp_x86_read_geometry(bool amd);

uint32_t qp_x86_low_bits(uint32_t count);

#endif
