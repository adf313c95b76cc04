#include "components/x86_pmc/port.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

struct qp_x86_leaf qp_x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct qp_x86_leaf answer;

    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

uint64_t qp_x86_rdpmc(uint32_t index)
{
    uint32_t low, high;

    __asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return (uint64_t)high << 32 | low;
}
#else
struct qp_x86_leaf qp_x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    (void)leaf;
    (void)subleaf;
    return (struct qp_x86_leaf){0};
}

/* With no CPUID there are no counters, so no bank opens that could call this. */
uint64_t qp_x86_rdpmc(uint32_t index)
{
    (void)index;
    __builtin_unreachable();
}
#endif
