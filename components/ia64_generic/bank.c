#include "components/ia64_generic/bank.h"

#include "components/ia64_generic/system_wide.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SLOTS 64

/* Every kernel keeps this many bits in the register, even where the firmware claims more. */
#define SURE_WIDTH 32U

/* Above six instructions a clock at 2 GHz. */
#define MOST_IN_A_NANOSECOND 16

struct bank {
    const struct quipu_host *host;
    struct qp_ia64_context context;
    struct qp_ia64_keeper keeper; /* when `thread` is 0 */
    pid_t thread;
    uint32_t count;
    uint8_t numbers[SLOTS];
    int enabled;
    uint64_t serial;

    /* A user-level read gives a count's low bits. While the kernel's last totals are too recent
     * for a wrap since, the two together give the whole count. */
    atomic_flag totals_in_use;
    uint64_t mask;
    uint64_t totals_expire; /* on the host's clock */
    uint64_t totals[];
};

/* The serial of the bank that is loaded on this thread by itself. This model of thread-local
 * storage needs no allocation, so a signal handler can read it. */
static _Thread_local uint64_t loaded_here __attribute__((tls_model("initial-exec")));
static _Atomic uint64_t last_serial;

static pid_t calling_thread(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static int read_from_kernel(const struct bank *bank, uint64_t *counts)
{
    if (!bank->thread && bank->enabled)
        return qp_ia64_keeper_read(&bank->keeper, bank->numbers, counts, bank->count);
    return qp_ia64_context_transfer(&bank->context, QP_PERFMON_READ_PMDS, bank->numbers, counts,
                                    bank->count, NULL);
}

/* A thread that has lost its context reads zeros, so those are left for the kernel to confirm. */
static int read_at_user_level(const struct bank *bank, uint64_t *counts)
{
    uint64_t seen = 0;

    for (uint32_t i = 0; i < bank->count; i++) {
        const uint64_t low = qp_ia64_user_read(bank->numbers[i]);

        counts[i] = bank->totals[i] + ((low - bank->totals[i]) & bank->mask);
        seen |= low;
    }
    return seen != 0;
}

static int refresh_totals(struct bank *bank, uint64_t now)
{
    const int os_error = read_from_kernel(bank, bank->totals);

    bank->totals_expire = os_error == 0 ? now + bank->mask / MOST_IN_A_NANOSECOND : 0;
    return os_error;
}

static int read_own_thread(struct bank *bank, uint64_t *counts, uint64_t now)
{
    int os_error;

    if (now < bank->totals_expire && read_at_user_level(bank, counts))
        return 0;
    os_error = refresh_totals(bank, now);
    for (uint32_t i = 0; i < bank->count; i++)
        counts[i] = bank->totals[i];
    return os_error;
}

static uint32_t bank_read(void *self, uint64_t *reading, uint64_t now)
{
    uint64_t *counts = reading + QUIPU_READING_COUNTS;
    struct bank *bank = self;
    int os_error;

    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    if (loaded_here == bank->serial && !atomic_flag_test_and_set(&bank->totals_in_use)) {
        os_error = read_own_thread(bank, counts, now ? now : bank->host->now(bank->host));
        atomic_flag_clear(&bank->totals_in_use);
    } else {
        os_error = read_from_kernel(bank, counts);
    }
    return os_error == 0 ? QUIPU_EXACT : QUIPU_UNAVAILABLE | QUIPU_READ_FAILED;
}

static int order(const struct bank *bank, enum qp_perfmon_command command, struct quipu_error *err)
{
    return qp_ia64_explain(command, qp_ia64_context_command(&bank->context, command), err);
}

static int load(const struct bank *bank, struct quipu_error *err)
{
    return qp_ia64_explain(QP_PERFMON_LOAD_CONTEXT,
                           qp_ia64_context_load(&bank->context, bank->thread), err);
}

/* A thread starts and stops itself with one instruction, which keeps the call out of its counts. */
static int start_thread(struct bank *bank, struct quipu_error *err)
{
    int rc = load(bank, err);

    if (rc != 0)
        return rc;
    if (bank->thread == calling_thread()) {
        refresh_totals(bank, bank->host->now(bank->host));
        loaded_here = bank->serial;
        qp_ia64_user_start();
        return 0;
    }
    rc = order(bank, QP_PERFMON_START, err);
    if (rc != 0)
        qp_ia64_context_command(&bank->context, QP_PERFMON_UNLOAD_CONTEXT);
    return rc;
}

static int stop_thread(const struct bank *bank, struct quipu_error *err)
{
    int os_error = 0;

    if (loaded_here == bank->serial) {
        qp_ia64_user_stop();
        loaded_here = 0;
    } else {
        os_error = qp_ia64_context_command(&bank->context, QP_PERFMON_STOP);
    }
    /* When the thread has ended, the kernel has unloaded the context and kept its counts. */
    if (os_error == EINVAL)
        return 0;
    return os_error != 0 ? qp_ia64_explain(QP_PERFMON_STOP, os_error, err)
                         : order(bank, QP_PERFMON_UNLOAD_CONTEXT, err);
}

int qp_ia64_bank_enable(void *self, int on, struct quipu_error *err)
{
    struct bank *bank = self;
    int rc;

    if (!on == !bank->enabled)
        return 0;
    if (bank->thread)
        rc = on ? start_thread(bank, err) : stop_thread(bank, err);
    else
        rc = (on ? qp_ia64_keeper_start : qp_ia64_keeper_stop)(&bank->keeper, err);
    /* A keeper is gone after a stop, whatever the kernel said. */
    if (rc == 0 || (!on && !bank->thread))
        bank->enabled = on;
    return rc;
}

void qp_ia64_bank_abandon(void *self)
{
    struct bank *bank = self;

    qp_ia64_context_close(&bank->context);
    bank->host->release(bank->host, bank);
}

void qp_ia64_bank_close(void *self)
{
    struct quipu_error ignored;

    qp_ia64_bank_enable(self, 0, &ignored);
    qp_ia64_bank_abandon(self);
}

static int program(struct bank *bank, struct quipu_request *request, struct quipu_error *err)
{
    enum qp_perfmon_command command = QP_PERFMON_CREATE_CONTEXT;
    int os_error = qp_ia64_context_create(&bank->context, !bank->thread);
    uint64_t pmcs[SLOTS];

    for (uint32_t i = 0; i < bank->count; i++) {
        bank->numbers[i] = (uint8_t)request->counters[i]->slot;
        pmcs[i] = request->counters[i]->config[0];
    }
    if (os_error == 0) {
        command = QP_PERFMON_WRITE_PMCS;
        os_error = qp_ia64_context_transfer(&bank->context, command, bank->numbers, pmcs,
                                            bank->count, &request->culprit);
    }
    if (os_error == 0) {
        command = QP_PERFMON_WRITE_PMDS;
        os_error = qp_ia64_context_transfer(&bank->context, command, bank->numbers, bank->totals,
                                            bank->count, &request->culprit);
    }
    return qp_ia64_explain(command, os_error, err);
}

/* So that a target that cannot be counted shows now, and not at the start. */
static int try_thread(const struct bank *bank, struct quipu_error *err)
{
    const int rc = load(bank, err);

    /* The set that this thread is running may well be stopped before this one starts. */
    if (rc == QUIPU_EBUSY && loaded_here && bank->thread == calling_thread())
        return 0;
    return rc != 0 ? rc : order(bank, QP_PERFMON_UNLOAD_CONTEXT, err);
}

static pid_t thread_of(const struct quipu_target *target)
{
    if (target->kind == QUIPU_TARGET_CPU)
        return 0;
    return target->kind == QUIPU_TARGET_THREAD && target->id != 0 ? target->id : calling_thread();
}

int qp_ia64_bank_open(const struct qp_ia64_pmu *pmu, struct quipu_request *request,
                      struct quipu_bank *opened, struct quipu_error *err)
{
    const uint32_t width = pmu->pal.width < SURE_WIDTH ? pmu->pal.width : SURE_WIDTH;
    struct bank *bank;
    int rc;

    if (request->count > SLOTS) {
        request->culprit = SLOTS;
        return quipu_fail(err, QUIPU_EFULL, NULL, "there are not so many counters", NULL);
    }
    bank = pmu->host->allocate(pmu->host, sizeof *bank + request->count * sizeof *bank->totals);
    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    bank->host = pmu->host;
    bank->keeper.context = &bank->context;
    bank->keeper.cpu = request->target.id;
    bank->thread = thread_of(&request->target);
    bank->count = request->count;
    bank->serial = ++last_serial;
    bank->mask = (UINT64_C(1) << width) - 1;
    atomic_flag_clear(&bank->totals_in_use);

    rc = program(bank, request, err);
    if (rc == 0 && bank->thread)
        rc = try_thread(bank, err);
    if (rc != 0) {
        qp_ia64_bank_abandon(bank);
        return rc;
    }
    opened->self = bank;
    opened->read = bank_read;

    /* The kernel's totals then lose each carry out of a wider register's bit 31. */
    for (uint32_t i = 0; pmu->unknown_to_kernel && i < request->count; i++) {
        request->counters[i]->width = width;
        opened->max_interval_ns = bank->mask / MOST_IN_A_NANOSECOND;
    }
    return 0;
}
