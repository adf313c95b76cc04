#include "components/x86_pmc/machine.h"

#include "components/x86_pmc/libpfm.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

/* The kernel numbers the small cores' PMU as it boots. A plan shows the usual number. */
#define USUAL_SMALL_CORE_TYPE 10

static const char *const hybrid_pmus[QP_X86_KINDS_MAX] = {"cpu_core", "cpu_atom", "cpu_lowpower"};

long qp_x86_pmu_number(const struct quipu_host *host, const char *pmu, const char *file)
{
    char path[PATH_MAX], text[24] = "";
    uint64_t number;
    ssize_t length;
    int fd;

    snprintf(path, sizeof path, "%s/bus/event_source/devices/%s/%s", host->sysfs_root, pmu, file);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length <= 0 || !quipu_text_number(text, 10, &number) || number > INT32_MAX)
        return -1;
    return (long)number;
}

uint64_t qp_x86_slots_of(const struct qp_x86_geometry *geometry)
{
    return (uint64_t)geometry->fixed << QP_X86_FIRST_FIXED | geometry->general;
}

/* `index` counts the kinds from the biggest. `cpu` is NULL for a model that is not listed. */
static struct qp_x86_kind *add_kind(struct qp_x86_machine *machine, const struct qp_x86_cpu *cpu,
                                    size_t index, const char *pmu_name, long type)
{
    struct qp_x86_kind *kind = &machine->kinds[machine->kind_count++];
    const size_t column = index > 0;
    struct qp_x86_geometry usual = {0};

    kind->core = cpu ? qp_x86_core_at(cpu->core[column]) : qp_x86_unknown_core(machine->amd);
    kind->pmu_name = pmu_name;
    kind->type = (uint32_t)type;
    usual.general = qp_x86_low_bits(kind->core->general);
    usual.fixed = qp_x86_low_bits(kind->core->fixed);
    kind->slots = qp_x86_slots_of(&usual);
    if (cpu)
        quipu_text_append(kind->libpfm, sizeof kind->libpfm, cpu->libpfm[column]);
    return kind;
}

static const struct qp_x86_cpu *adopt(struct qp_x86_machine *machine,
                                      const struct qp_x86_identity *identity)
{
    qp_x86_identity_text(identity, machine->id);
    machine->amd = qp_x86_is_amd(identity);
    return qp_x86_find_cpu(identity);
}

/* An old CPU that only libpfm4 knows by name. */
static void describe_by_libpfm(struct qp_x86_machine *machine, const char *name)
{
    struct qp_x86_kind *kind;

    if (!qp_libpfm_has_core(name))
        return;
    quipu_text_append(machine->id, sizeof machine->id, name);
    machine->amd = quipu_text_after(name, "amd64") != NULL;
    kind = add_kind(machine, NULL, 0, "cpu", PERF_TYPE_RAW);
    quipu_text_append(kind->libpfm, sizeof kind->libpfm, name);
}

static void describe(struct qp_x86_machine *machine, const char *name)
{
    const char *id = qp_x86_id_of_name(name);
    struct qp_x86_identity identity;
    const struct qp_x86_cpu *cpu;

    if (!qp_x86_parse_identity(id ? id : name, &identity)) {
        describe_by_libpfm(machine, name);
        return;
    }
    cpu = adopt(machine, &identity);
    if (cpu && cpu->kind_count > 1 && !machine->direct) {
        add_kind(machine, cpu, 0, hybrid_pmus[0], PERF_TYPE_RAW);
        add_kind(machine, cpu, 1, hybrid_pmus[1], USUAL_SMALL_CORE_TYPE);
    } else {
        add_kind(machine, cpu, 0, "cpu", PERF_TYPE_RAW);
    }
}

static void find_hybrid_kinds(struct qp_x86_machine *machine, const struct qp_x86_cpu *cpu)
{
    for (size_t i = 0; i < QP_X86_KINDS_MAX; i++) {
        const long type = qp_x86_pmu_number(machine->host, hybrid_pmus[i], "type");

        if (type >= 0)
            add_kind(machine, cpu, i, hybrid_pmus[i], type);
    }
}

static void detect(struct qp_x86_machine *machine)
{
    struct qp_x86_identity identity;
    struct qp_x86_geometry geometry;
    const struct qp_x86_cpu *cpu;
    struct qp_x86_kind *kind;
    long type;

    if (!qp_x86_read_identity(&identity))
        return;
    cpu = adopt(machine, &identity);
    type = qp_x86_pmu_number(machine->host, "cpu", "type");
    /* CPUID speaks of one kind of core, so it is asked only when one kind is counted on. */
    if (type < 0 && !machine->direct)
        find_hybrid_kinds(machine, cpu);
    machine->kernel_has_pmu = type >= 0 || machine->kind_count > 0;
    if (machine->kind_count > 0)
        return;
    geometry = qp_x86_read_geometry(machine->amd);
    kind = add_kind(machine, cpu, geometry.small_core, "cpu", type < 0 ? PERF_TYPE_RAW : type);
    machine->missing = geometry.missing;
    machine->small_core = geometry.small_core;
    if (geometry.version && (machine->kernel_has_pmu || machine->direct))
        kind->slots = qp_x86_slots_of(&geometry);
}

void qp_x86_machine_identify(struct qp_x86_machine *machine)
{
    machine->kind_count = 0;
    for (size_t i = 0; i < QP_X86_KINDS_MAX; i++)
        machine->kinds[i] = (struct qp_x86_kind){0};
    if (machine->host->cpu)
        describe(machine, machine->host->cpu);
    else
        detect(machine);
}
