/* The PMU as the firmware describes it, in /proc/pal/cpu0/perfmon_info. */
#ifndef QP_IA64_PAL_H
#define QP_IA64_PAL_H

#include <quipu/types.h>

#include <stdio.h>

#define QP_IA64_REGISTERS 256
#define QP_IA64_FIRST_COUNTER 4 /* PMC0 to PMC3 hold the overflow bits */

enum qp_ia64_event { QP_IA64_CYCLES, QP_IA64_INSTRUCTIONS, QP_IA64_EVENTS };

struct qp_ia64_registers {
    uint64_t bits[QP_IA64_REGISTERS / 64];
};

struct qp_ia64_pal {
    uint32_t counters;
    uint32_t width;
    uint32_t codes[QP_IA64_EVENTS];
    struct qp_ia64_registers pmcs;
    struct qp_ia64_registers pmds;
    struct qp_ia64_registers capable[QP_IA64_EVENTS]; /* implemented counters only */
};

static inline int qp_ia64_has(const struct qp_ia64_registers *registers, uint32_t number)
{
    return (int)(registers->bits[number / 64] >> number % 64 & 1);
}

/* What the architecture promises of every model. */
extern const struct qp_ia64_pal qp_ia64_default_pal;

/* An error's cause names `path` and the line. */
int qp_ia64_pal_parse(FILE *file, const char *path, struct qp_ia64_pal *pal,
                      struct quipu_error *err);
int qp_ia64_pal_load(const char *path, struct qp_ia64_pal *pal, struct quipu_error *err);

/* Reads numbers and ranges, with blanks or commas between them. Returns why it cannot, or NULL. */
const char *qp_ia64_parse_registers(const char *text, struct qp_ia64_registers *registers);

#endif
