/* Where RISC-V kernels do other than they say, mostly at kernel.perf_user_access=2. */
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

/* A firmware event has no register, yet its page names the cycle counter. And in legacy mode any
 * event with the config of those two is taken for them, and names a register that traps. */
bool qp_perf_grant_is_false(const struct perf_event_attr *attr)
{
#ifdef __riscv
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE && attr->config >> 63)
        return true;
#endif
    return attr->type != PERF_TYPE_HARDWARE && attr->config <= PERF_COUNT_HW_INSTRUCTIONS &&
           in_legacy_mode();
}
