/* A preload that lets stock PAPI count software events on a machine without a PMU, so that there is
 * something to compare the drop-in with. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PAPI wants exactly one core PMU, so the generic one stands in for it. */
pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    __typeof__(pfm_get_pmu_info) *next = dlsym(RTLD_NEXT, __func__);
    const pfm_err_t rc = next ? next(pmu, output) : PFM_ERR_NOTSUPP;

    if (rc == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT) {
        output->type = PFM_PMU_TYPE_CORE;
        output->num_cntrs = 6;
        output->num_fixed_cntrs = 0;
    } else if (rc == PFM_SUCCESS && output->type == PFM_PMU_TYPE_CORE) {
        output->is_present = 0;
    }
    return rc;
}

/* PAPI tries attach, multiplexing and domains on a hardware counter. Only those trials open a
 * group leader enabled, and they get the kernel's dummy event instead. */
long syscall(long sysno, ...)
{
    static long (*next)(long, ...);
    struct perf_event_attr trial = {0};
    long words[6];
    va_list arguments;

    if (!next)
        next = dlsym(RTLD_NEXT, __func__);
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_perf_event_open) {
        memcpy(&trial, (const void *)words[0], PERF_ATTR_SIZE_VER0);
        if (trial.type == PERF_TYPE_HARDWARE && !trial.disabled && (int)words[3] == -1) {
            trial.type = PERF_TYPE_SOFTWARE;
            trial.config = PERF_COUNT_SW_DUMMY;
            words[0] = (long)&trial;
        }
    }
    return next(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
