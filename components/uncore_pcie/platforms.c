/* Encodings from Intel's uncore manuals and event lists, as Linux's intel_uncore driver takes them.
 */
#include "components/uncore_pcie/platforms.h"

#define READ QP_PCIE_READ
#define WRITE QP_PCIE_WRITE
#define CPU QP_PCIE_CPU

#define TOR_INSERTS(umask) (UINT64_C(0x35) | (umask) << 8)

/* Up to Broadwell: all requests with the filter's opcode, and those that missed. */
#define CBOX(flags, filter) TOR_INSERTS(0x01) | (flags), TOR_INSERTS(0x03) | (flags), 0, filter
#define SNB(opcode) CBOX(0, UINT64_C(opcode) << 23)
#define IVB(opcode) CBOX(0, UINT64_C(opcode) << 52)

/* The cores send these opcodes too. Thread 0x3e is the I/O hub; without tid_en it is dropped. */
#define FROM_IO(opcode) CBOX(1 << 19, UINT64_C(opcode) << 52 | 0x3e)

/* Skylake: the umask has the origin and the outcome. The filter has the opcode, and must ask for
 * local and remote, near and far memory, or nothing matches. */
#define SKX(origin, filter)                                                                        \
    0, TOR_INSERTS(0x20 | (origin)), TOR_INSERTS(0x10 | (origin)), UINT64_C(0x33) << 32 | (filter)
#define SKX_IO(opcode) SKX(0x04, UINT64_C(opcode) << 41)
#define SKX_UNCACHED(opcode) SKX(0x01, UINT64_C(opcode) << 41 | UINT64_C(1) << 62)

/* From Ice Lake on all of that is in a longer umask, so any four events count together. */
#define ICX(origin, extension) (TOR_INSERTS(origin) | UINT64_C(extension) << 32)
#define ICX_IO(miss, hit) 0, ICX(0x04, miss), ICX(0x04, hit), 0
#define ICX_UNCACHED(miss) 0, ICX(0x01, miss), 0, 0

#define DEVICE_READS "Reads of memory by devices"
#define DEVICE_LINE_WRITES "Writes of whole lines by devices"
#define UNCACHED_READS "Uncached reads by CPUs, as of a device's registers"
#define UNCACHED_WRITES "Uncached writes by CPUs, as to a device's registers"

/* clang-format off */
#define BRIDGE_REQUESTS(ENCODE)                                                                    \
    {"PCIeRdCur", DEVICE_READS, READ, ENCODE(0x19e)},                                              \
    {"PCIeNSRd", "Non-snooping reads by devices", READ, ENCODE(0x1e4)},                            \
    {"PCIeWiLF", "Writes by devices that bypass the cache", WRITE, ENCODE(0x194)},                 \
    {"PCIeItoM", "Writes by devices into the cache", WRITE, ENCODE(0x19c)},                        \
    {"PCIeNSWr", "Non-snooping partial writes by devices", WRITE, ENCODE(0x1e5)},                  \
    {"PCIeNSWrF", "Non-snooping writes of whole lines by devices", WRITE, ENCODE(0x1e6)}

#define LAKE_REQUESTS                                                                              \
    {"PCIRdCur", DEVICE_READS, READ, ICX_IO(0xc8f3fe, 0xc8f3fd)},                                  \
    {"ItoM", DEVICE_LINE_WRITES, WRITE, ICX_IO(0xcc43fe, 0xcc43fd)},                               \
    {"ItoMCacheNear", "Partial writes by devices", WRITE, ICX_IO(0xcd43fe, 0xcd43fd)},             \
    {"UCRdF", UNCACHED_READS, CPU, ICX_UNCACHED(0xc877de)},                                        \
    {"WiL", UNCACHED_WRITES, CPU, ICX_UNCACHED(0xc87fde)}
/* clang-format on */

static const struct qp_pcie_request sandy_bridge[] = {BRIDGE_REQUESTS(SNB), {0}};
static const struct qp_pcie_request ivy_bridge[] = {BRIDGE_REQUESTS(IVB), {0}};

static const struct qp_pcie_request haswell[] = {
    {"PCIRdCur", DEVICE_READS, READ, IVB(0x19e)},
    {"RFO", "Partial writes by devices, which read the line first", READ | WRITE, FROM_IO(0x180)},
    {"CRd", "Code reads, the cores' own included", READ, IVB(0x181)},
    {"DRd", "Data reads, the cores' own included", READ, IVB(0x182)},
    {"ItoM", DEVICE_LINE_WRITES, WRITE, FROM_IO(0x1c8)},
    {"PRd", UNCACHED_READS, CPU, IVB(0x187)},
    {"WiL", UNCACHED_WRITES, CPU, IVB(0x18f)},
    {0},
};

static const struct qp_pcie_request skylake[] = {
    {"PCIRdCur", DEVICE_READS, READ, SKX_IO(0x21e)},
    {"RFO", "Partial writes by devices, which read the line first", READ | WRITE, SKX_IO(0x200)},
    {"CRd", "Code reads by devices", READ, SKX_IO(0x201)},
    {"DRd", "Data reads by devices that keep the line", READ, SKX_IO(0x202)},
    {"ItoM", DEVICE_LINE_WRITES, WRITE, SKX_IO(0x248)},
    {"PRd", UNCACHED_READS, CPU, SKX_UNCACHED(0x207)},
    {"WiL", UNCACHED_WRITES, CPU, SKX_UNCACHED(0x20f)},
    {0},
};

static const struct qp_pcie_request ice_lake[] = {LAKE_REQUESTS, {0}};

static const struct qp_pcie_request rapids[] = {
    LAKE_REQUESTS,
    {"WCiL", "Partial streaming writes by CPUs", CPU, ICX_UNCACHED(0xc86ffe)},
    {"WCiLF", "Streaming writes of whole lines by CPUs", CPU, ICX_UNCACHED(0xc867fe)},
    {0},
};

#define CBOX_PMU(slots, bits) "uncore_cbox", slots, "filter_opc", bits
#define CHA_PMU "uncore_cha", 0xf, "umask", "config:8-15,32-"

/* clang-format off */
const struct qp_pcie_platform qp_pcie_platforms[] = {
    {"Sandy Bridge-EP", CBOX_PMU(0x3, "config1:23-31"), sandy_bridge, {0}, {45}},
    {"Ivy Bridge-EP", CBOX_PMU(0x3, "config1:52-60"), ivy_bridge, {0}, {62}},
    {"Haswell or Broadwell", CBOX_PMU(0xf, "config1:52-60"), haswell, {0}, {63, 79, 86}},
    {"Skylake or Cascade Lake", "uncore_cha", 0xf, "filter_opc0", "config1:41-50", skylake,
     {4, 44, 0}, {85}},
    {"Ice Lake", CHA_PMU, ice_lake, {8, 48, 2}, {106, 108}},
    {"Snow Ridge", CHA_PMU, ice_lake, {8, 48, -1}, {134}},
    {"Sapphire or Emerald Rapids", CHA_PMU, rapids, {8, 48, 1}, {143, 207}},
    {"Granite Rapids or Sierra Forest", CHA_PMU, rapids, {8, 48, 2}, {173, 174, 175}},
    {"Grand Ridge", CHA_PMU, rapids, {8, 48, -1}, {182}},
    {0},
};
/* clang-format on */

const struct qp_pcie_platform *qp_pcie_platform_of(uint32_t family, uint32_t model)
{
    for (const struct qp_pcie_platform *platform = qp_pcie_platforms; platform->name; platform++)
        for (const uint8_t *known = platform->models; *known; known++)
            if (family == 6 && *known == model)
                return platform;
    return NULL;
}
