/* PAPI_get_hardware_info. The shape of the machine comes from hwloc, and the CPU's name and rate
 * from the kernel. */
#include "framework/papi/machine.h"

#include "framework/papi/events.h"
#include "hwloc_glue/topology.h"

#include <quipu/text.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#define CPUINFO "/proc/cpuinfo"
#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq/"
#define CALIBRATION_NS 1000000

bool qp_papi_proc_field(const char *path, const char *key, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    while (file && !found && getline(&line, &capacity, file) > 0) {
        char *rest = strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;

        found = rest && (!*key || rest[strspn(rest, " \t")] == ':');
        if (found) {
            rest[strcspn(rest, "\n")] = '\0';
            qp_papi_copy_text(text, size, rest + strspn(rest, " \t:"));
        }
    }
    free(line);
    if (file)
        fclose(file);
    return found;
}

long long qp_papi_proc_number(const char *path, const char *key)
{
    char text[PAPI_MIN_STR_LEN];
    uint64_t number;

    if (!qp_papi_proc_field(path, key, text, sizeof text) || !quipu_text_number(text, 10, &number))
        return 0;
    return (long long)number;
}

/* For a kernel that does not tell: the cycles of a short spin, over its CPU time. */
static int measure_mhz(void)
{
    QP_PAPI_LOCKED;
    struct quipu_value values[2];
    struct quipu_set *set;
    int mhz = 0;

    if (!qp_papi_context() ||
        quipu_set_create(qp_papi_context(), "cycles,task-clock", NULL, &set, NULL) != 0)
        return 0;
    if (!quipu_set_describe(set, 0)->problem && quipu_set_start(set, NULL) == 0) {
        for (const long long end = PAPI_get_real_nsec() + CALIBRATION_NS;
             PAPI_get_real_nsec() < end;)
            continue;
        if (quipu_set_stop(set, values, NULL) == 0 && values[1].count &&
            !((values[0].quality | values[1].quality) & QUIPU_UNAVAILABLE))
            mhz = (int)((values[0].count * 1000 + values[1].count / 2) / values[1].count);
    }
    quipu_set_destroy(set);
    return mhz;
}

int qp_papi_cpu_mhz(void)
{
    static _Atomic int known = -1;
    int mhz = known, unknown = -1;

    if (mhz >= 0)
        return mhz;
    mhz = (int)(qp_papi_proc_number(CPUFREQ "cpuinfo_max_freq", "") / 1000);
    if (!mhz)
        mhz = (int)qp_papi_proc_number(CPUINFO, "cpu MHz");
    if (!mhz)
        mhz = (int)qp_papi_proc_number(CPUINFO, "clock");
    if (!mhz)
        mhz = measure_mhz();

    /* All threads must agree, or the clocks in cycles would jump. */
    atomic_compare_exchange_strong(&known, &unknown, mhz);
    return known;
}

const struct quipu_topology *qp_papi_topology(void)
{
    QP_PAPI_LOCKED;
    static struct quipu_topology *topology;
    struct quipu_error err;

    if (!topology && qp_topology_load_cpus(&topology, &err) != 0)
        topology = NULL;
    return topology;
}

static void name_arm_vendor(PAPI_hw_info_t *info)
{
    static const char *const names[] = {[PAPI_VENDOR_ARM_ARM] = "ARM_ARM",
                                        [PAPI_VENDOR_ARM_BROADCOM] = "ARM_BROADCOM",
                                        [PAPI_VENDOR_ARM_CAVIUM] = "ARM_CAVIUM",
                                        [PAPI_VENDOR_ARM_FUJITSU] = "ARM_FUJITSU",
                                        [PAPI_VENDOR_ARM_HISILICON] = "ARM_HISILICON",
                                        [PAPI_VENDOR_ARM_APM] = "ARM_APM",
                                        [PAPI_VENDOR_ARM_QUALCOMM] = "ARM_QUALCOMM"};
    const size_t implementer = (size_t)info->vendor;
    const bool known = implementer < QP_LENGTH(names) && names[implementer];

    QP_SET_TEXT(info->vendor_string, known ? names[implementer] : "ARM");
    if (!known)
        info->vendor = PAPI_VENDOR_ARM;
}

static void identify_arm(PAPI_hw_info_t *info)
{
    name_arm_vendor(info);
    info->cpuid_family = (int)qp_papi_proc_number(CPUINFO, "CPU architecture");
    info->cpuid_model = (int)qp_papi_proc_number(CPUINFO, "CPU part");
    info->cpuid_stepping = (int)qp_papi_proc_number(CPUINFO, "CPU variant");
    info->revision = (float)qp_papi_proc_number(CPUINFO, "CPU revision");
    snprintf(info->model_string, sizeof info->model_string, "ARMv%d part %#x", info->cpuid_family,
             (unsigned)info->cpuid_model);
}

static void identify_x86(PAPI_hw_info_t *info)
{
    if (strcmp(info->vendor_string, "GenuineIntel") == 0)
        info->vendor = PAPI_VENDOR_INTEL;
    else if (strcmp(info->vendor_string, "AuthenticAMD") == 0)
        info->vendor = PAPI_VENDOR_AMD;
    info->cpuid_family = (int)qp_papi_proc_number(CPUINFO, "cpu family");
    info->cpuid_model = (int)qp_papi_proc_number(CPUINFO, "model");
    info->cpuid_stepping = (int)qp_papi_proc_number(CPUINFO, "stepping");
    info->revision = (float)info->cpuid_stepping;
}

static void identify(PAPI_hw_info_t *info)
{
    static const char *const model_keys[] = {"model name", "uarch", "cpu", "isa"};

    if (qp_papi_proc_field(CPUINFO, "vendor_id", info->vendor_string, sizeof info->vendor_string))
        identify_x86(info);
    else if ((info->vendor = (int)qp_papi_proc_number(CPUINFO, "CPU implementer")))
        identify_arm(info);
    else
        QP_SET_TEXT(info->vendor_string, "unknown");
    info->model = info->cpuid_model;
    for (size_t i = 0; i < QP_LENGTH(model_keys); i++)
        if (qp_papi_proc_field(CPUINFO, model_keys[i], info->model_string,
                               sizeof info->model_string))
            break;
}

static void find_hypervisor(PAPI_hw_info_t *info)
{
#if defined(__x86_64__) || defined(__i386__)
    unsigned unused, name[3];

    __cpuid(1, unused, name[0], name[1], name[2]);
    info->virtualized = name[1] >> 31 != 0;
    if (info->virtualized) {
        __cpuid(0x40000000, unused, name[0], name[1], name[2]);
        memcpy(info->virtual_vendor_string, name, sizeof name);
    }
#else
    info->virtualized = qp_papi_proc_field("/sys/hypervisor/type", "", info->virtual_vendor_string,
                                           sizeof info->virtual_vendor_string);
#endif
}

static void add_cache(PAPI_mh_info_t *hierarchy, const struct quipu_part *part)
{
    static const int types[] = {[QUIPU_CACHE_UNIFIED] = PAPI_MH_TYPE_UNIFIED,
                                [QUIPU_CACHE_DATA] = PAPI_MH_TYPE_DATA,
                                [QUIPU_CACHE_INSTRUCTION] = PAPI_MH_TYPE_INST};
    const int level = (int)part->cache_level;
    PAPI_mh_cache_info_t *cache;

    if (level < 1 || level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
        return;
    cache = hierarchy->level[level - 1].cache;
    for (int i = 1; i < PAPI_MH_MAX_LEVELS && cache->type != PAPI_MH_TYPE_EMPTY; i++)
        cache++;
    cache->type = types[part->cache_type];
    cache->size = part->bytes > INT_MAX ? INT_MAX : (int)part->bytes;
    cache->line_size = (int)part->line_bytes;
    cache->num_lines = part->line_bytes ? (int)(part->bytes / part->line_bytes) : 0;
    cache->associativity = part->ways < 0 ? SHRT_MAX : part->ways;
    if (hierarchy->levels < level)
        hierarchy->levels = level;
}

static int count_parts(const struct quipu_topology *topology, const char *name, int otherwise)
{
    const size_t count = topology ? qp_topology_count(topology, name) : 0;

    return count ? (int)count : otherwise;
}

static void describe_shape(PAPI_hw_info_t *info)
{
    const struct quipu_topology *topology = qp_papi_topology();
    int cores;

    info->totalcpus = (int)(topology ? (long)topology->cpu_count : sysconf(_SC_NPROCESSORS_ONLN));
    cores = count_parts(topology, "core", info->totalcpus);
    info->sockets = count_parts(topology, "package", 1);
    info->nnodes = count_parts(topology, "numa", 1);
    info->cores = cores / info->sockets;
    info->threads = (info->totalcpus + cores - 1) / cores;
    info->ncpu = info->totalcpus / info->nnodes;
    for (size_t i = 0; topology && i < topology->part_count; i++)
        if (topology->parts[i]->type == QUIPU_PART_CACHE && topology->parts[i]->index == 0)
            add_cache(&info->mem_hierarchy, topology->parts[i]);
}

const PAPI_hw_info_t *qp_papi_hardware(void)
{
    QP_PAPI_LOCKED;
    static PAPI_hw_info_t info;

    if (info.totalcpus)
        return &info;
    identify(&info);
    find_hypervisor(&info);
    describe_shape(&info);
    info.clock_mhz = info.cpu_max_mhz = qp_papi_cpu_mhz();
    info.mhz = (float)info.cpu_max_mhz;
    info.cpu_min_mhz = (int)(qp_papi_proc_number(CPUFREQ "cpuinfo_min_freq", "") / 1000);
    if (!info.cpu_min_mhz)
        info.cpu_min_mhz = info.cpu_max_mhz;
    return &info;
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    return qp_papi_level ? qp_papi_hardware() : NULL;
}
