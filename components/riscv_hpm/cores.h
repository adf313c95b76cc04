/* What each core's event selectors mean. */
#ifndef RISCV_HPM_CORES_H
#define RISCV_HPM_CORES_H

#include <quipu/component.h>

/* Counter n is CSR 0xC00 + n, and bit n of every mask. */
enum { HPM_CYCLE, HPM_TIME, HPM_INSTRET, HPM_FIRST_PROGRAMMABLE, HPM_COUNTERS = 32 };

#define HPM_BIT(n) (UINT32_C(1) << (n))
#define HPM_PROGRAMMABLE (UINT32_MAX << HPM_FIRST_PROGRAMMABLE)

/* Firmware has nobody to read a description, and little room for one. */
#define HPM_DESCRIBES __STDC_HOSTED__

enum hpm_event_flags {
    HPM_FIXED = 1 << 0,   /* `selector` is the number of a fixed counter */
    HPM_GENERIC = 1 << 1, /* one of perf's names, which on Linux are perf_event's */
    HPM_ALIAS = 1 << 2,
    HPM_ESTIMATE = 1 << 3,
    HPM_EMULATED = 1 << 4, /* QEMU counts it */
    HPM_PLUS_NEXT = 1 << 5 /* the next row has the second term of a sum */
};

struct hpm_event {
    const char *name; /* NULL ends a table */
    uint32_t selector;
    uint32_t flags; /* enum hpm_event_flags */
#if HPM_DESCRIBES
    const char *summary;
#endif
};

enum hpm_core_flags {
    HPM_SBI_NUMBERS = 1 << 0, /* its selectors are the SBI's event numbers */

    /* It counts only HPM_EMULATED events, each on one counter at a time. On RV32 the halves of a
     * programmable counter do not carry. */
    HPM_QEMU = 1 << 1
};

struct hpm_core {
    const char *name;
    const struct hpm_event *events;
    uint32_t flags;    /* enum hpm_core_flags */
    uint32_t counters; /* the programmable ones, as usually built */
    uint32_t width;    /* of those */
};

enum { HPM_CORE_UNKNOWN, HPM_CORE_SBI, HPM_CORE_QEMU, HPM_CORE_U74, HPM_CORE_CVA6, HPM_CORES };
extern const struct hpm_core qp_hpm_cores[HPM_CORES];

/* The names that every core has. */
extern const struct hpm_event qp_hpm_fixed_events[];

/* NULL when there is no such core. */
const struct hpm_core *qp_hpm_core_named(const char *name);
const struct hpm_core *qp_hpm_core_identified(unsigned long vendor, unsigned long architecture);

/* The SBI's event numbers for cycles and instructions, from the fixed counter's. */
static inline uint32_t hpm_sbi_selector(uint32_t fixed_counter)
{
    return fixed_counter == HPM_CYCLE ? 1 : 2;
}

#endif
