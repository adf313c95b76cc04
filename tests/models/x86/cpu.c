#include "tests/models/x86/cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define COUNT_MASK ((UINT64_C(1) << 48) - 1)
#define USER_BIT 0x10000U
#define KERNEL_BIT 0x20000U
#define ENABLE_BIT 0x400000U
#define MERGE_EVENT UINT64_C(0xf004000ff)

struct model *model;

static const struct {
    uint32_t signature, general, fixed, version;
} cpus[] = {
    [MODEL_SKYLAKE] = {0x50654, 4, 3, 4},    [MODEL_SAPPHIRE_RAPIDS] = {0x806f8, 8, 4, 5},
    [MODEL_ALDER_LAKE] = {0x90672, 6, 3, 5}, [MODEL_ZEN3] = {0xa00f11, 6, 0, 1},
    [MODEL_ZEN4] = {0xa10f11, 6, 0, 2},
};

static bool is_amd(void)
{
    return model->cpu >= MODEL_ZEN3;
}

void model_set_leaf(uint32_t leaf, uint32_t subleaf, struct qp_x86_leaf answer)
{
    size_t i = 0;

    while (i < model->leaf_count &&
           (model->leaves[i].leaf != leaf || model->leaves[i].subleaf != subleaf))
        i++;
    model->leaf_count += i == model->leaf_count;
    model->leaves[i].leaf = leaf;
    model->leaves[i].subleaf = subleaf;
    model->leaves[i].answer = answer;
}

static void add_registers(uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        model->registers[model->register_count++] = (struct model_register){first + i, 0};
}

void model_reset(enum model_cpu cpu)
{
    const uint32_t general = cpus[cpu].general, fixed = cpus[cpu].fixed;

    if (!model)
        model =
            mmap(NULL, sizeof *model, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (model == MAP_FAILED)
        abort();
    memset(model, 0, sizeof *model);
    model->cpu = cpu;
    model_set_leaf(1, 0, (struct qp_x86_leaf){.eax = cpus[cpu].signature});
    if (is_amd()) {
        model_set_leaf(0, 0, (struct qp_x86_leaf){0x10, 0x68747541, 0x444d4163, 0x69746e65});
        model_set_leaf(0x80000000, 0, (struct qp_x86_leaf){.eax = 0x80000023});
        model_set_leaf(0x80000001, 0, (struct qp_x86_leaf){.ecx = 1U << 23});
        model_set_leaf(0x80000022, 0,
                       (struct qp_x86_leaf){.eax = cpu == MODEL_ZEN4, .ebx = 0x4106});
        add_registers(0xc0010200, 2 * general);
        add_registers(0xc0000301, cpu == MODEL_ZEN4);
        return;
    }
    model_set_leaf(0, 0, (struct qp_x86_leaf){0x20, 0x756e6547, 0x6c65746e, 0x49656e69});
    model_set_leaf(0xa, 0,
                   (struct qp_x86_leaf){.eax = 0x07300000 | general << 8 | cpus[cpu].version,
                                        .edx = 48 << 5 | fixed});
    add_registers(0x186, general);
    add_registers(0x4c1, general);
    add_registers(0x309, fixed);
    add_registers(0x38d, 1);
    add_registers(0x38f, 1);
    add_registers(0x1a6, 2);
    add_registers(0x3f6, 2);
}

uint64_t *model_register(uint32_t address)
{
    if (!is_amd() && address >= 0xc1 && address < 0xc9)
        address += 0x400;
    for (size_t i = 0; i < model->register_count; i++)
        if (model->registers[i].address == address)
            return &model->registers[i].value;
    return NULL;
}

static uint64_t *general_count(uint32_t number)
{
    return model_register(is_amd() ? 0xc0010201 + 2 * number : 0x4c1 + number);
}

static uint64_t general_select(uint32_t number)
{
    return *model_register(is_amd() ? 0xc0010200 + 2 * number : 0x186 + number);
}

static bool globally_enabled(uint32_t bit)
{
    const uint64_t *control = model_register(is_amd() ? 0xc0000301 : 0x38f);

    return !control || *control >> bit & 1;
}

/* Hardware does not complain of a broken constraint. It counts wrongly. */
static bool can_count(uint32_t number, uint64_t event)
{
    const uint64_t code = event & 0xff;

    if (is_amd())
        return code != 0x03 || (number % 2 == 0 && general_select(number + 1) == MERGE_EVENT);
    if (model->cpu == MODEL_SAPPHIRE_RAPIDS && code != 0x2e && code != 0x3c &&
        (code < 0x90 || code >> 4 == 0xd))
        return number < 4;
    return event != 0x4a4 || number == 0;
}

void model_happen(uint64_t event, uint64_t extra, uint64_t times)
{
    static const uint64_t fixed_events[] = {0xc0, 0x3c, 0x300, 0x400};
    const uint64_t wanted = event | ENABLE_BIT | USER_BIT;

    for (uint32_t i = 0; i < cpus[model->cpu].general; i++)
        if ((general_select(i) & ~(uint64_t)KERNEL_BIT) == wanted && globally_enabled(i) &&
            can_count(i, event) && (!extra || *model_register(0x1a6) == extra))
            *general_count(i) = (*general_count(i) + times) & COUNT_MASK;
    for (uint32_t i = 0; i < cpus[model->cpu].fixed && i < 4; i++)
        if (event == fixed_events[i] && globally_enabled(32 + i) &&
            *model_register(0x38d) >> (4 * i + 1) & 1)
            *model_register(0x309 + i) = (*model_register(0x309 + i) + times) & COUNT_MASK;
}

struct qp_x86_leaf qp_x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = 0; i < model->leaf_count; i++)
        if (model->leaves[i].leaf == leaf && model->leaves[i].subleaf == subleaf)
            return model->leaves[i].answer;
    return (struct qp_x86_leaf){0};
}

/* The model's kernel never allows it. */
uint64_t qp_x86_rdpmc(uint32_t index)
{
    (void)index;
    abort();
}

int qp_msr_open(const char *folder, int cpu, struct qp_msr_device *device)
{
    (void)folder;
    model->opens++;
    model->open_devices++;
    *device = (struct qp_msr_device){.fd = cpu};
    return 0;
}

int qp_msr_read(const struct qp_msr_device *device, uint32_t address, uint64_t *value)
{
    const uint64_t *reg = model_register(address);

    (void)device;
    if (!reg)
        return -EIO;
    *value = *reg;
    model_happen(0x3c, 0, model->cycles_per_read);
    return 0;
}

int qp_msr_write(const struct qp_msr_device *device, uint32_t address, uint64_t value)
{
    uint64_t *reg = model_register(address);

    (void)device;
    if (++model->writes == model->failing_write)
        return model->locked_down ? -EPERM : -EACCES;
    if (!reg)
        return -EIO;
    /* The old addresses take 32 bits, and extend their sign. */
    *reg = address < 0xc9 ? (uint64_t)(int64_t)(int32_t)value & COUNT_MASK : value;
    return 0;
}

void qp_msr_close(struct qp_msr_device *device)
{
    model->open_devices--;
    device->fd = -1;
}

const char *qp_msr_notes_folder(void)
{
    return model->notes_folder;
}
