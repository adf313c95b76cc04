/* Field positions: Intel SDM volume 2, CPUID; AMD APM volume 3, appendix E. */
#include "components/x86_pmc/cpuid.h"

#include "components/x86_pmc/port.h"

#define LEAF_FEATURES 0x7
#define LEAF_PERFMON 0xa
#define LEAF_CORE_KIND 0x1a
#define LEAF_PERFMON_EXTENDED 0x23
#define LEAF_EXTENDED 0x80000000
#define LEAF_AMD_FEATURES 0x80000001
#define LEAF_AMD_PERFMON 0x80000022

#define SMALL_CORE 0x20
#define ARCHITECTURAL_EVENTS 7

uint32_t qp_x86_low_bits(uint32_t count)
{
    return count >= 32 ? UINT32_MAX : (UINT32_C(1) << count) - 1;
}

static uint32_t field(uint32_t word, uint32_t first, uint32_t bits)
{
    return word >> first & qp_x86_low_bits(bits);
}

/* Past its last leaf, an Intel CPU answers with the contents of that one. */
static struct qp_x86_leaf leaf_or_zero(uint32_t leaf, uint32_t subleaf)
{
    if (qp_x86_cpuid(leaf & LEAF_EXTENDED, 0).eax < leaf)
        return (struct qp_x86_leaf){0};
    return qp_x86_cpuid(leaf, subleaf);
}

/* Each version only adds to the one before, so a newer one is read as the newest known. */
static struct qp_x86_geometry intel_geometry(void)
{
    const struct qp_x86_leaf perfmon = leaf_or_zero(LEAF_PERFMON, 0);
    struct qp_x86_geometry geometry = {.version = field(perfmon.eax, 0, 8)};

    if (geometry.version == 0)
        return geometry;
    geometry.general = qp_x86_low_bits(field(perfmon.eax, 8, 8));
    geometry.general_width = field(perfmon.eax, 16, 8);
    geometry.missing = (perfmon.ebx | ~qp_x86_low_bits(field(perfmon.eax, 24, 8))) &
                       qp_x86_low_bits(ARCHITECTURAL_EVENTS);
    if (geometry.version >= 2) {
        geometry.fixed = qp_x86_low_bits(field(perfmon.edx, 0, 5));
        geometry.fixed_width = field(perfmon.edx, 5, 8);
    }
    if (geometry.version >= 5)
        geometry.fixed |= perfmon.ecx;
    if (field(leaf_or_zero(LEAF_FEATURES, 1).eax, 8, 1) &&
        field(leaf_or_zero(LEAF_PERFMON_EXTENDED, 0).eax, 1, 1)) {
        const struct qp_x86_leaf counters = qp_x86_cpuid(LEAF_PERFMON_EXTENDED, 1);

        geometry.general = counters.eax;
        geometry.fixed = counters.ebx;
    }
    geometry.small_core = field(leaf_or_zero(LEAF_CORE_KIND, 0).eax, 24, 8) == SMALL_CORE;
    return geometry;
}

/* The four legacy counters have no CPUID bit, so a hypervisor cannot say that it hides them. */
static struct qp_x86_geometry amd_geometry(void)
{
    const struct qp_x86_leaf perfmon = leaf_or_zero(LEAF_AMD_PERFMON, 0);
    struct qp_x86_geometry geometry = {.version = 1, .general_width = 48};

    geometry.core_extension = field(leaf_or_zero(LEAF_AMD_FEATURES, 0).ecx, 23, 1);
    geometry.general = qp_x86_low_bits(geometry.core_extension ? 6 : 4);
    if (field(perfmon.eax, 0, 1)) {
        geometry.version = 2;
        geometry.general = qp_x86_low_bits(field(perfmon.ebx, 0, 4));
    }
    return geometry;
}

struct qp_x86_geometry qp_x86_read_geometry(bool amd)
{
    return amd ? amd_geometry() : intel_geometry();
}
