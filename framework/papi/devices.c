/* PAPI's device calls. GPUs are found on the PCI bus, so their number and names are known, but
 * nothing that takes the vendor's runtime. */
#include "framework/papi/machine.h"

#define DISPLAY_CLASS 0x03
#define ACCELERATOR_CLASS 0x12

struct device_type {
    const char *vendor;
    uint16_t pci_vendor;
    PAPI_dev_attr_e first, name, last; /* its attributes */
};

static const struct device_type types[] = {
    [PAPI_DEV_TYPE_ID__CPU] = {NULL, 0, PAPI_DEV_ATTR__CPU_CHAR_NAME, PAPI_DEV_ATTR__CPU_CHAR_NAME,
                               PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA},
    [PAPI_DEV_TYPE_ID__CUDA] = {"NVIDIA", 0x10de, PAPI_DEV_ATTR__CUDA_ULONG_UID,
                                PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME,
                                PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM},
    [PAPI_DEV_TYPE_ID__ROCM] = {"AMD/ATI", 0x1002, PAPI_DEV_ATTR__ROCM_ULONG_UID,
                                PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME,
                                PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MINOR},
};

static const struct device_type *const cpu_type = &types[PAPI_DEV_TYPE_ID__CPU];

/* NULL past the last. */
static const struct quipu_device *gpu_at(const struct device_type *type, int index)
{
    const struct quipu_topology *topology = qp_papi_topology(true);

    for (size_t i = 0; topology && i < topology->device_count; i++) {
        const struct quipu_device *device = topology->devices[i];
        const int class = device->class_id >> 8;

        if (device->vendor_id == type->pci_vendor &&
            (class == DISPLAY_CLASS || class == ACCELERATOR_CLASS) && index-- == 0)
            return device;
    }
    return NULL;
}

/* PAPI has all the CPUs as one device. */
static int count_of(const struct device_type *type)
{
    int count = 0;

    if (type == cpu_type)
        return 1;
    while (gpu_at(type, count))
        count++;
    return count;
}

int PAPI_enum_dev_type(int enum_modifier, void **handle)
{
    static QP_THREAD_LOCAL unsigned next;

    if (!handle)
        return qp_papi_result(PAPI_EINVAL);
    if (enum_modifier == PAPI_DEV_TYPE_ENUM__FIRST) {
        next = 0;
        *handle = (void *)types;
        return PAPI_OK;
    }
    while (next < QP_LENGTH(types) && !(enum_modifier & 1 << next))
        next++;
    *handle = next < QP_LENGTH(types) ? (void *)&types[next] : NULL;
    next = *handle ? next + 1 : 0;
    return *handle ? PAPI_OK : PAPI_EINVAL;
}

static int objection_to(const void *handle, const void *value)
{
    for (size_t i = 0; i < QP_LENGTH(types); i++)
        if (handle == &types[i] && value)
            return qp_papi_level ? PAPI_OK : PAPI_ENOINIT;
    return PAPI_EINVAL;
}

static const char *status_of(const struct device_type *type)
{
    if (type == cpu_type)
        return "Device Initialized";
    return count_of(type) ? "On the PCI bus; only the names are known" : "None on the PCI bus";
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attr, void *value)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    const struct device_type *type = handle;
    const int objection = objection_to(handle, value);

    if (objection != PAPI_OK)
        return qp_papi_result(objection);
    switch (attr) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        *(int *)value = (int)(type - types);
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        *(int *)value = type == cpu_type ? hardware->vendor : type->pci_vendor;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        *(const char **)value = type == cpu_type ? hardware->vendor_string : type->vendor;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        *(int *)value = count_of(type);
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        *(const char **)value = status_of(type);
        return PAPI_OK;
    default:
        return qp_papi_result(PAPI_ENOSUPP);
    }
}

/* The attributes come as four quantities, each for L1i, L1d, L2 and L3. */
static int cache_attribute(const PAPI_mh_info_t *hierarchy, int position)
{
    const int which = position % 4;
    const int wanted = which == 0 ? PAPI_MH_TYPE_INST : PAPI_MH_TYPE_DATA;
    const PAPI_mh_cache_info_t *cache = hierarchy->level[which ? which - 1 : 0].cache;

    for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++, cache++) {
        const int quantities[] = {cache->size, cache->line_size, cache->num_lines,
                                  cache->associativity};

        if (cache->type & wanted)
            return quantities[position / 4];
    }
    return 0;
}

/* `id` is a CPU for the affinity, and a node otherwise. */
static int numa_attribute(PAPI_dev_attr_e attr, int id)
{
    const struct quipu_topology *topology = qp_papi_topology(false);

    if (!topology)
        return PAPI_ENOSUPP;
    if (attr == PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY) {
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (topology->cpus[i]->os_index == id && topology->cpus[i]->numa_node)
                return topology->cpus[i]->numa_node->index;
        return PAPI_EINVAL;
    }
    for (size_t i = 0; i < topology->part_count; i++) {
        const struct quipu_part *part = topology->parts[i];

        if (part->type == QUIPU_PART_NUMA_NODE && part->index == id)
            return (int)(attr == PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA ? part->cpu_count
                                                                      : part->bytes >> 20);
    }
    return PAPI_EINVAL;
}

static int cpu_attribute(const PAPI_hw_info_t *hardware, PAPI_dev_attr_e attr, int id)
{
    switch (attr) {
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return hardware->sockets;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return hardware->nnodes;
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return hardware->cores;
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return hardware->totalcpus;
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return hardware->cpuid_family;
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return hardware->cpuid_model;
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return hardware->cpuid_stepping;
    default:
        break;
    }
    if (attr > PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
        return numa_attribute(attr, id);
    return cache_attribute(&hardware->mem_hierarchy,
                           (int)attr - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE);
}

static int gpu_attribute(const struct device_type *type, int id, PAPI_dev_attr_e attr, void *value)
{
    const struct quipu_device *gpu = gpu_at(type, id);

    if (!gpu)
        return PAPI_EINVAL;
    if (attr == type->name) {
        *(const char **)value = gpu->description;
        return PAPI_OK;
    }
    /* papi_hardware_avail prints the value whatever the result. */
    if (attr == type->first)
        *(unsigned long *)value = ULONG_MAX;
    else
        *(unsigned *)value = UINT_MAX;
    return PAPI_ENOSUPP;
}

int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attr, void *value)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    const struct device_type *type = handle;
    int answer = objection_to(handle, value);

    if (answer != PAPI_OK)
        return qp_papi_result(answer);
    if (attr < type->first || attr > type->last)
        return qp_papi_result(PAPI_ENOSUPP);
    if (type != cpu_type)
        return qp_papi_result(gpu_attribute(type, id, attr, value));
    if (attr == type->name) {
        *(const char **)value = hardware->model_string;
        return PAPI_OK;
    }
    answer = cpu_attribute(hardware, attr, id);
    if (answer < 0)
        return qp_papi_result(answer);
    *(unsigned *)value = (unsigned)answer;
    return PAPI_OK;
}
