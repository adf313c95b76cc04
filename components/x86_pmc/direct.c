#include "components/x86_pmc/direct.h"

#include "components/x86_pmc/claims.h"
#include "components/x86_pmc/moves.h"
#include "components/x86_pmc/port.h"
#include "components/x86_pmc/registers.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define DEVICES "/dev/cpu"
#define CPUS_MAX 8192
#define RDPMC_FOR_ALL 2

/* No event rises by 2^9 a nanosecond: that is 64 operations a cycle at 8 GHz. */
#define FASTEST_RISE_BITS 9

/* A setting, or with `is_count` a counter's contents, which are only put back. */
struct change {
    struct qp_x86_setting setting;
    uint32_t counter; /* its place in the request */
    bool is_count;
    uint64_t saved;
};

struct bank {
    const struct quipu_host *host;
    struct qp_msr_device device;
    struct qp_x86_layout layout;
    int cpu;
    bool may_rdpmc;
    size_t count;
    struct quipu_counter *const *counters;
    struct qp_x86_claim claim;
    struct qp_x86_moves moves;
    size_t change_count;
    size_t made; /* the changes that are in the registers now */
    struct change changes[];
};

/* Counters outlive the process that enabled them, and would look busy to everyone after it. */
static struct bank *enabled_banks[256];

static int fail_on_cpu(int code, int os_error, int cpu, const char *cause, const char *remedy,
                       struct quipu_error *err)
{
    char text[QUIPU_ERROR_TEXT_MAX];

    snprintf(text, sizeof text, "on CPU %d, %s", cpu, cause);
    quipu_fail(err, code, NULL, text, remedy);
    err->os_error = os_error;
    return code;
}

/* msr-safe refuses with EACCES. The msr driver has EPERM for lockdown, and for its own switch. */
static const char *remedy_for_denial(const struct quipu_host *host, int rc)
{
    char setting[64];

    if (rc == -EACCES)
        return "add it to msr-safe's allowlist";
    host->read_sysfs(host, setting, sizeof setting, "module/msr/parameters/allow_writes");
    if (quipu_text_equal(setting, "off"))
        return "write `on` to /sys/module/msr/parameters/allow_writes";
    return "kernel lockdown forbids such writes, as under Secure Boot: boot without it, or leave "
           "x86_pmc.driver at perf";
}

static int fail_on_register(const struct bank *bank, int rc, uint32_t address,
                            struct quipu_error *err)
{
    char cause[64];

    if (rc == -EBADF)
        return fail_on_cpu(QUIPU_ESYSTEM, EBADF, bank->cpu, "the program closed the msr device",
                           "make a new set", err);
    snprintf(cause, sizeof cause, "register 0x%x is out of reach", address);
    if (rc == -EACCES || rc == -EPERM)
        return fail_on_cpu(QUIPU_EPERM, -rc, bank->cpu, cause, remedy_for_denial(bank->host, rc),
                           err);
    return fail_on_cpu(QUIPU_EUNAVAILABLE, -rc, bank->cpu, cause,
                       "a virtual machine needs its PMU passed through", err);
}

static int fail_busy(const struct bank *bank, const char *cause, struct quipu_error *err)
{
    return fail_on_cpu(QUIPU_EBUSY, 0, bank->cpu, cause,
                       "stop other profilers, and run `sysctl kernel.nmi_watchdog=0`", err);
}

static int open_device(int cpu, struct qp_msr_device *device, struct quipu_error *err)
{
    const int rc = qp_msr_open(DEVICES, cpu, device);

    if (rc == -EACCES || rc == -EPERM)
        return fail_on_cpu(QUIPU_EPERM, -rc, cpu, "this user may not write the msr device",
                           "run as root, or install msr-safe", err);
    if (rc == -ENOENT || rc == -ENXIO)
        return fail_on_cpu(QUIPU_EUNAVAILABLE, -rc, cpu, "there is no msr or msr_safe device",
                           "run `modprobe msr` as root", err);
    return rc ? fail_on_cpu(QUIPU_ESYSTEM, -rc, cpu, "the msr device does not open", NULL, err) : 0;
}

int qp_x86_direct_check(const struct qp_x86_machine *machine, struct quipu_error *err)
{
    struct qp_msr_device device;
    int rc;

    if (qp_x86_read_geometry(machine->amd).version == 0)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "CPUID says that this CPU has no counters",
                          "a virtual machine needs its PMU passed through");
    rc = open_device(sched_getcpu(), &device, err);
    if (rc == 0)
        qp_msr_close(&device);
    return rc;
}

/* -1 when the calling thread may run on several. */
static int pinned_cpu(void)
{
    cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof allowed, allowed) || CPU_COUNT_S(sizeof allowed, allowed) != 1)
        return -1;
    return sched_getcpu();
}

/* Linux does not know of us, and takes a counter that it thinks is free. */
static bool was_taken(const struct bank *bank, uint32_t counter)
{
    for (size_t i = 0; i < bank->made; i++) {
        const struct change *change = &bank->changes[i];
        uint64_t value;

        if (change->counter == counter && change->setting.in_use &&
            qp_msr_read(&bank->device, change->setting.address, &value) == 0 &&
            (value & change->setting.mask) != change->setting.value)
            return true;
    }
    return false;
}

/* Through rdpmc, looking for a thief would cost a hundred reads; it is left to the stop. */
static uint32_t read_bank(void *self, uint64_t *reading, uint64_t now)
{
    struct bank *bank = self;
    const int saved_errno = errno;
    bool failed = sched_getcpu() != bank->cpu;

    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    for (size_t i = 0; i < bank->count; i++) {
        const uint32_t slot = (uint32_t)bank->counters[i]->slot;
        uint64_t *count = &reading[QUIPU_READING_COUNTS + i];

        *count = 0;
        if (!failed && bank->may_rdpmc)
            *count = qp_x86_rdpmc(qp_x86_rdpmc_index(slot));
        else if (!failed)
            failed = qp_msr_read(&bank->device, qp_x86_count_address(&bank->layout, slot), count);
    }
    for (uint32_t i = 0; i < bank->count && !failed && !bank->may_rdpmc; i++)
        failed = was_taken(bank, i);
    failed |= qp_x86_has_moved(&bank->moves, now);
    errno = saved_errno;
    return failed ? QUIPU_UNAVAILABLE | QUIPU_READ_FAILED : 0;
}

/* Whether some enabled counter reads the second register at `address`. */
static bool extra_is_busy(const struct bank *bank, uint32_t address)
{
    for (uint32_t slot = 0; slot < QP_X86_FIRST_FIXED && !bank->layout.amd; slot++) {
        uint64_t select;

        if (bank->layout.geometry.general >> slot & 1 &&
            qp_msr_read(&bank->device, qp_x86_control_of(&bank->layout, slot).address, &select) ==
                0 &&
            select & QP_X86_ENABLE && qp_x86_extra_address(select) == address)
            return true;
    }
    return false;
}

/* Saves each register, and fails when one has a user. `*culprit` is the counter concerned. */
static int inspect(struct bank *bank, uint32_t *culprit, struct quipu_error *err)
{
    for (struct change *change = bank->changes; change < bank->changes + bank->change_count;
         change++) {
        const struct qp_x86_setting *setting = &change->setting;
        const struct quipu_counter *counter = bank->counters[change->counter];
        const int rc = qp_msr_read(&bank->device, setting->address, &change->saved);

        *culprit = change->counter;
        if (rc)
            return fail_on_register(bank, rc, setting->address, err);
        if (change->saved & setting->in_use)
            return fail_busy(bank, "something else is using the counter that it needs", err);
        if (counter->config[1] && setting->address == qp_x86_extra_address(counter->config[0]) &&
            extra_is_busy(bank, setting->address))
            return fail_busy(bank, "something else is using its second register", err);
    }
    return 0;
}

/* Other counters' bits share some registers, and stay as they are now. */
static int write_bits(const struct bank *bank, const struct qp_x86_setting *setting, uint64_t bits)
{
    uint64_t value = 0;
    const int rc = ~setting->mask ? qp_msr_read(&bank->device, setting->address, &value) : 0;

    return rc ? rc
              : qp_msr_write(&bank->device, setting->address,
                             (value & ~setting->mask) | (bits & setting->mask));
}

/* Undoes the changes, last first, but for those of a counter that now has another user. */
static int restore(struct bank *bank, struct quipu_error *err)
{
    uint32_t counter = UINT32_MAX;
    bool taken = false, stuck = false;
    int result = 0;

    for (; bank->made > 0; bank->made--) {
        const struct change *change = &bank->changes[bank->made - 1];
        int rc;

        if (change->counter != counter)
            taken = was_taken(bank, counter = change->counter);
        rc = taken ? 0 : write_bits(bank, &change->setting, change->saved);
        if (result == 0 && taken)
            result = fail_busy(bank, "something else took a counter, so the counts are wrong", err);
        if (result == 0 && rc)
            result = fail_on_register(bank, rc, change->setting.address, err);
        stuck |= rc != 0;
    }
    qp_x86_claim_release(&bank->claim, stuck);
    return result;
}

static void claim_counters(struct bank *bank)
{
    struct qp_x86_setting controls[QP_X86_SLOTS_MAX] = {{0}};
    size_t count = 0;

    for (size_t i = 0; i < bank->change_count && count < QP_X86_SLOTS_MAX; i++)
        if (bank->changes[i].setting.in_use)
            controls[count++] = bank->changes[i].setting;
    qp_x86_claim(&bank->claim, bank->cpu, controls, count);
}

static int program(struct bank *bank, struct quipu_error *err)
{
    struct quipu_error ignored;
    uint32_t culprit;
    int rc = inspect(bank, &culprit, err);

    if (rc == 0)
        claim_counters(bank);
    while (rc == 0 && bank->made < bank->change_count) {
        const struct change *change = &bank->changes[bank->made];

        rc = change->is_count ? 0 : write_bits(bank, &change->setting, change->setting.value);
        if (rc == 0) {
            bank->made++;
        } else {
            rc = fail_on_register(bank, rc, change->setting.address, err);
            restore(bank, &ignored);
        }
    }
    return rc;
}

static bool swap_enabled(struct bank *from, struct bank *to)
{
    for (size_t i = 0; i < sizeof enabled_banks / sizeof *enabled_banks; i++)
        if (__sync_bool_compare_and_swap(&enabled_banks[i], from, to))
            return true;
    return false;
}

__attribute__((destructor)) static void restore_at_exit(void)
{
    struct quipu_error ignored;

    for (size_t i = 0; i < sizeof enabled_banks / sizeof *enabled_banks; i++) {
        struct bank *bank = __atomic_exchange_n(&enabled_banks[i], NULL, __ATOMIC_SEQ_CST);

        if (bank)
            restore(bank, &ignored);
    }
}

int qp_x86_direct_enable(void *self, int on, struct quipu_error *err)
{
    struct bank *bank = self;
    int rc;

    if (!on)
        return swap_enabled(bank, NULL) ? restore(bank, err) : 0;
    qp_x86_moves_begin(&bank->moves);
    if (sched_getcpu() != bank->cpu)
        return fail_on_cpu(QUIPU_ESTATE, 0, bank->cpu, "the set's thread is no longer running",
                           "pin the thread there again, or make a new set", err);
    if (!swap_enabled(NULL, bank))
        return quipu_fail(err, QUIPU_ELIMIT, NULL, "256 sets are running on the MSR driver",
                          "stop some");
    rc = program(bank, err);
    if (rc)
        swap_enabled(bank, NULL);
    return rc;
}

static uint64_t find_busy_slots(const struct bank *bank)
{
    const uint64_t present = qp_x86_slots_of(&bank->layout.geometry);
    uint64_t busy = 0;

    for (uint32_t slot = 0; slot < QP_X86_SLOTS_MAX; slot++) {
        const struct qp_x86_setting control = qp_x86_control_of(&bank->layout, slot);
        uint64_t value;

        if (present >> slot & 1 &&
            (qp_msr_read(&bank->device, control.address, &value) || value & control.in_use))
            busy |= UINT64_C(1) << slot;
    }
    return busy;
}

static void add_count(struct bank *bank, uint32_t counter, uint32_t slot)
{
    bank->changes[bank->change_count++] = (struct change){
        .setting = {.address = qp_x86_count_address(&bank->layout, slot), .mask = UINT64_MAX},
        .counter = counter,
        .is_count = true};
}

static int add_counter(struct bank *bank, uint32_t index, struct quipu_error *err)
{
    const struct qp_x86_geometry *geometry = &bank->layout.geometry;
    struct quipu_counter *counter = bank->counters[index];
    const uint32_t slot = (uint32_t)counter->slot;
    const uint32_t extra = counter->config[1] ? qp_x86_extra_address(counter->config[0]) : 0;
    struct qp_x86_setting settings[QP_X86_SETTINGS_PER_COUNTER];
    size_t count;

    if (slot >= QP_X86_SLOTS_MAX || !(qp_x86_slots_of(geometry) >> slot & 1))
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "this core has no counter for it", NULL);
    if (counter->config[1] && (!extra || bank->layout.amd))
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "the MSR driver does not know its second register",
                          "count it with x86_pmc.driver=perf");
    if (extra == QP_X86_LOAD_LATENCY)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "a load-latency event stands still unless it is sampled",
                          "count PAPI_LD_INS, or sample it with `perf mem`");
    for (size_t i = 0; i < bank->change_count && extra; i++)
        if (bank->changes[i].setting.address == extra &&
            bank->changes[i].setting.value != counter->config[1])
            return quipu_fail(err, QUIPU_EFULL, NULL, "its second register is taken", NULL);
    add_count(bank, index, slot);
    if (counter->flags & QUIPU_COUNTER_PAIRED)
        add_count(bank, index, slot + 1);
    count = qp_x86_settings_of(&bank->layout, counter, settings);
    for (size_t i = 0; i < count; i++)
        bank->changes[bank->change_count++] =
            (struct change){.setting = settings[i], .counter = index};
    counter->width = slot >= QP_X86_FIRST_FIXED ? geometry->fixed_width : geometry->general_width;
    counter->domain = counter->domain ? counter->domain : QUIPU_DOMAIN_BOTH;
    /* Nothing saves the counters when the kernel runs something else on this CPU. */
    counter->quality = QUIPU_SHARED;
    return 0;
}

static bool kernel_allows_rdpmc(const struct quipu_host *host)
{
    char level[8];

    if (host->read_sysfs(host, level, sizeof level, QUIPU_SYSFS_PMUS "/cpu/rdpmc") != 0)
        host->read_sysfs(host, level, sizeof level, QUIPU_SYSFS_PMUS "/cpu_core/rdpmc");
    return level[0] == '0' + RDPMC_FOR_ALL;
}

static int prepare(struct qp_x86_machine *machine, struct bank *bank, struct quipu_request *request,
                   struct quipu_error *err)
{
    uint64_t busy, ignored;
    int rc = 0;

    bank->layout.amd = machine->amd;
    bank->layout.geometry = qp_x86_read_geometry(machine->amd);
    bank->layout.full_width_writes =
        !machine->amd && qp_msr_read(&bank->device, QP_X86_FULL_WIDTH_ALIAS, &ignored) == 0;
    bank->may_rdpmc = kernel_allows_rdpmc(machine->host);
    qp_x86_clear_dead_claims(&bank->device, bank->cpu);
    /* The names were resolved for the counters that were idle then, on the core that we were on. */
    busy = find_busy_slots(bank);
    if (bank->layout.geometry.small_core != machine->small_core) {
        qp_x86_machine_identify(machine);
        return QUIPU_EAGAIN;
    }
    if (busy != machine->busy) {
        machine->busy = busy;
        return QUIPU_EAGAIN;
    }
    for (uint32_t i = 0; i < request->count && rc == 0; i++)
        rc = add_counter(bank, request->culprit = i, err);
    return rc ? rc : inspect(bank, &request->culprit, err);
}

static uint64_t wrap_interval(const struct bank *bank)
{
    uint32_t width = 63;

    for (size_t i = 0; i < bank->count; i++)
        width = bank->counters[i]->width < width ? bank->counters[i]->width : width;
    return UINT64_C(1) << (width > FASTEST_RISE_BITS ? width - FASTEST_RISE_BITS : 0);
}

int qp_x86_direct_open(struct qp_x86_machine *machine, struct quipu_request *request,
                       struct quipu_bank *opened, struct quipu_error *err)
{
    const size_t changes = request->count * (QP_X86_SETTINGS_PER_COUNTER + 2);
    const struct quipu_host *host = machine->host;
    const int cpu = pinned_cpu();
    struct bank *bank;
    int rc;

    if (request->target.kind != QUIPU_TARGET_SELF || request->target.flags)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "the MSR driver counts only the thread that asks",
                          "leave x86_pmc.driver at perf to count anything else");
    if (cpu < 0)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "the MSR driver needs a thread that is pinned to one CPU",
                          "start the program with `quipu pin CPU --`");
    bank = host->allocate(host, sizeof *bank + changes * sizeof *bank->changes);
    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    *bank = (struct bank){.host = host,
                          .device.fd = -1,
                          .cpu = cpu,
                          .count = request->count,
                          .counters = request->counters};
    rc = open_device(cpu, &bank->device, err);
    if (rc == 0)
        rc = prepare(machine, bank, request, err);
    if (rc) {
        qp_x86_direct_close(bank);
        return rc;
    }
    opened->self = bank;
    opened->read = read_bank;
    opened->max_interval_ns = wrap_interval(bank);
    return 0;
}

void qp_x86_direct_abandon(void *self)
{
    struct bank *bank = self;

    swap_enabled(bank, NULL);
    if (bank->device.fd >= 0)
        qp_msr_close(&bank->device);
    bank->host->release(bank->host, bank);
}

void qp_x86_direct_close(void *self)
{
    struct quipu_error ignored;

    qp_x86_direct_enable(self, 0, &ignored);
    qp_x86_direct_abandon(self);
}
