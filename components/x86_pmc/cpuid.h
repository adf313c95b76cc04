/* Which CPU this is, and what counters it says it has. */
#ifndef QP_X86_CPUID_H
#define QP_X86_CPUID_H

#include <stdbool.h>
#include <stdint.h>

#define QP_X86_ID_MAX 40

struct qp_x86_identity {
    char vendor[13];
    uint32_t family, model, stepping;
};

struct qp_x86_geometry {
    uint32_t version;        /* Intel's PMU version. AMD: 2 with PerfMonV2, or else 1. 0: no PMU */
    uint32_t general, fixed; /* masks, which may have holes */
    uint32_t general_width, fixed_width;
    uint32_t missing; /* Intel: the architectural events that it lacks, in the order of leaf 0xA */
    bool core_extension; /* AMD: the six counters at 0xc0010200 */
    bool small_core;     /* Intel: the caller is on the small kind of core */
};

/* False on another architecture. */
bool qp_x86_read_identity(struct qp_x86_identity *identity);

/* Of the CPU that the caller is on. */
struct qp_x86_geometry qp_x86_read_geometry(bool amd);

/* The form that perf uses: "GenuineIntel-6-55-4". Parsing takes it without the stepping too. */
bool qp_x86_parse_identity(const char *text, struct qp_x86_identity *identity);
void qp_x86_identity_text(const struct qp_x86_identity *identity, char text[QP_X86_ID_MAX]);

bool qp_x86_is_amd(const struct qp_x86_identity *identity);
uint32_t qp_x86_low_bits(uint32_t count);

#endif
