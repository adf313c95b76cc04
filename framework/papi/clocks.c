/* PAPI's clocks. Its "cycles" are time at a fixed rate, and not the work of a core. */
#include "framework/papi/machine.h"

/* Where the rate is not known, a cycle is a nanosecond. */
static long long cycles(clockid_t clock)
{
    const long long mhz = qp_papi_cpu_mhz();
    const long long time = (long long)qp_clock_ns(clock);

    return mhz ? time / 1000 * mhz + time % 1000 * mhz / 1000 : time;
}

long long PAPI_get_real_nsec(void)
{
    return (long long)qp_clock_ns(CLOCK_MONOTONIC);
}

long long PAPI_get_real_usec(void)
{
    return (long long)qp_clock_ns(CLOCK_MONOTONIC) / 1000;
}

long long PAPI_get_real_cyc(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return (long long)__builtin_ia32_rdtsc();
#else
    return cycles(CLOCK_MONOTONIC);
#endif
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)qp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void)
{
    return (long long)qp_clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles(CLOCK_THREAD_CPUTIME_ID);
}
