/* RISC-V kernels have a legacy mode, kernel.perf_user_access=2, that is not what it seems. */
#include "components/perf_event/bank.h"

#include <stdio.h>

static bool in_legacy_mode(void)
{
    int level = EOF;
#ifdef __riscv
    FILE *setting = fopen("/proc/sys/kernel/perf_user_access", "re");

    if (setting) {
        level = fgetc(setting);
        fclose(setting);
    }
#endif
    return level == '2';
}

/* Cycles and instructions go on the fixed counters, which cannot leave a mode out. */
bool qp_perf_ignores_domain(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && attr->config <= PERF_COUNT_HW_INSTRUCTIONS &&
           in_legacy_mode();
}

/* The kernel takes any event with the config of those two for them. Its page then names a register
 * that the program may not read. */
bool qp_perf_grant_is_false(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_HARDWARE && attr->config <= PERF_COUNT_HW_INSTRUCTIONS &&
           in_legacy_mode();
}
