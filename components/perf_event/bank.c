/* A bank's life: open, enable, close. */
#include "components/perf_event/bank.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static uint64_t name_this_thread(void)
{
    static atomic_ulong named;

    if (!qp_perf_thread)
        qp_perf_thread = (uint64_t)atomic_fetch_add(&named, 1) + 1;
    return qp_perf_thread;
}

/* On a hybrid CPU, counting everywhere offers each kind's counters to the other kind too. */
static bool is_for_other_cpus(struct qp_perf *perf, const struct quipu_request *request)
{
    const struct quipu_core_kind *kind = qp_perf_kind_of(perf, request->counters[0]);

    return qp_perf_cpu_of(&request->target) != QUIPU_ALL &&
           request->counters[0]->flags & QUIPU_COUNTER_SOME_CPUS && kind && kind->cpus &&
           !qp_perf_list_has(kind->cpus, request->target.id);
}

static uint32_t read_nothing(void *self, uint64_t *reading, uint64_t now)
{
    const struct qp_perf_bank *bank = self;

    (void)now;
    memset(reading, 0, bank->words * sizeof *reading);
    return QUIPU_PARTIAL; /* unless the other kind has the event too */
}

static int map_switch_rings(struct qp_perf_bank *bank, struct quipu_request *request,
                            const struct qp_perf_layout *layout, struct quipu_error *err)
{
    for (uint32_t member = 0; member < bank->members; member++) {
        if (!layout->attrs[member].context_switch)
            continue;
        bank->pages[member] = qp_perf_port_map(bank->descriptors[member].fd, 1);
        if (!bank->pages[member]) {
            request->culprit = layout->counter[member];
            return quipu_fail(err, QUIPU_ELIMIT, NULL,
                              "no locked memory is left for the record of switches",
                              "raise `ulimit -l`");
        }
        bank->switch_rings |= UINT64_C(1) << member;
    }
    return 0;
}

static bool has_period(const struct qp_perf_layout *layout)
{
    for (uint32_t member = 0; member < layout->count; member++)
        if (layout->attrs[member].sample_period)
            return true;
    return false;
}

/* A thread's software banks that run on when stopped. Each adds a little to every switch and fault.
 */
#define FREE_RUNNERS_MAX 8
static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned free_runners;

static void choose_reader(struct qp_perf *perf, struct qp_perf_bank *bank,
                          const struct qp_perf_layout *layout, struct quipu_bank *opened)
{
    quipu_bank_reader *shortcut = NULL;

    bank->anchor.is_time[QUIPU_READING_ENABLED] = UINT64_MAX;
    bank->anchor.is_time[QUIPU_READING_RUNNING] = UINT64_MAX;
    if (layout->core) {
        shortcut = qp_perf_hardware_reader(perf, bank, layout, &opened->read_timed);
    } else if (layout->attrs[0].type == PERF_TYPE_SOFTWARE && !layout->attrs[0].pinned &&
               !has_period(layout)) {
        shortcut = qp_perf_software_reader(perf, bank, layout);
        bank->runs_freely = free_runners < FREE_RUNNERS_MAX;
        free_runners += bank->runs_freely;
        opened->flags |= bank->runs_freely ? QUIPU_BANK_FREE_RUNNING : 0U;
    }
    if (shortcut)
        opened->read = shortcut;
    /* Once a rival has pushed the group off, only its pages can be read. */
    for (uint32_t member = 0; bank->pinned && member < bank->members; member++)
        if (!bank->pages[member])
            bank->pages[member] = qp_perf_port_map(bank->descriptors[member].fd, 0);
    if (bank->sample_rings)
        qp_perf_guard_counts(bank, opened);
    else if (layout->core && shortcut && !bank->pinned)
        qp_perf_reserve_space(bank, opened);
}

static int contend(struct qp_perf *perf, struct qp_perf_bank *bank, struct quipu_request *request,
                   const struct qp_perf_layout *layout, struct quipu_bank *opened,
                   struct quipu_error *err)
{
    const struct quipu_core_kind *kind = qp_perf_kind_of(perf, request->counters[0]);

    bank->contends = true;
    bank->kind = kind ? (uint32_t)(kind - perf->kinds) : 0;
    bank->model = layout->attrs[0];
    bank->pinned = request->flags & QUIPU_REQUEST_PINNED &&
                   pthread_getcpuclockid(pthread_self(), &bank->cpu_clock) == 0;
    qp_perf_make_way(bank);
    return qp_perf_try_group(perf, request, layout, opened, err);
}

static int fill_bank(struct qp_perf *perf, struct quipu_request *request,
                     struct qp_perf_layout *layout, struct quipu_bank *opened,
                     struct quipu_error *err)
{
    struct qp_perf_bank *bank = opened->self;
    int rc = qp_perf_lay_out(perf, request, layout, err);
    const size_t size = layout->count * sizeof *layout->attrs;

    if (rc)
        return rc;
    bank->members = layout->count;
    bank->owner = layout->own ? name_this_thread() : 0;
    bank->waits_for_exec = layout->attrs[0].enable_on_exec;
    memcpy(bank->counter, layout->counter, sizeof bank->counter);
    if ((rc = qp_perf_open_groups(perf, request, layout, bank, err)) ||
        (layout->core && (rc = contend(perf, bank, request, layout, opened, err))) ||
        (rc = map_switch_rings(bank, request, layout, err)))
        return rc;
    if (!(request->flags & QUIPU_REQUEST_TIMES_ONLY)) {
        if ((rc = qp_perf_arrange_interrupts(bank, request, layout, opened, err)))
            return rc;
        qp_perf_note_grants(request, layout);
    }
    if (layout->own && !has_period(layout)) {
        if (!(bank->reopening.attrs = bank->host->allocate(bank->host, size)))
            return qp_perf_out_of_memory(err);
        memcpy(bank->reopening.attrs, layout->attrs, size);
    }
    if (request->target.flags & QUIPU_TARGET_ON_CPU) {
        opened->read = qp_perf_read_on_cpu;
    } else if (request->target.kind == QUIPU_TARGET_CPU) {
        opened->read = qp_perf_read_whole_cpu;
        opened->flags |= QUIPU_BANK_KEEPS_TIME;
    } else if (layout->own) {
        choose_reader(perf, bank, layout, opened);
    }
    return 0;
}

int qp_perf_bank_open(void *state, struct quipu_request *request, struct quipu_bank *opened,
                      struct quipu_error *err)
{
    struct qp_perf *perf = state;
    const struct quipu_host *host = perf->host;
    struct qp_perf_bank *bank = host->allocate(host, sizeof *bank);
    struct qp_perf_layout layout = {0};
    int rc = 0;

    if (!bank)
        return qp_perf_out_of_memory(err);
    memset(bank, 0, sizeof *bank); /* so that no read is the first to touch one of its pages */
    bank->host = host;
    bank->trusts_descriptors = perf->trusts_descriptors;
    bank->words = QUIPU_READING_COUNTS + request->count;
    opened->self = bank;
    opened->read = qp_perf_read_kernel;
    host->take_sysfs_failure(host);
    if (is_for_other_cpus(perf, request))
        opened->read = read_nothing;
    else
        rc = fill_bank(perf, request, &layout, opened, err);
    if (!rc)
        rc = qp_perf_check_sysfs(perf, err);
    if (rc)
        qp_perf_bank_close(bank);
    return rc;
}

int qp_perf_bank_enable(void *self, int on, struct quipu_error *err)
{
    struct qp_perf_bank *bank = self;
    const bool comes_later = on && (bank->waits_for_exec || bank->sample_rings);
    int failure = 0;

    qp_perf_drop_anchor(bank);
    bank->waits_for_exec = false;
    bank->interrupts.handler_frame = 0;
    bank->interrupts.suspensions = on && bank->sample_rings;
    if (on && bank->contends) {
        qp_perf_make_way(bank);
        qp_perf_note_enable(bank);
        qp_perf_restart_interrupts(bank);
    }
    if (on && bank->pinned)
        qp_perf_note_cpu_time(bank);
    bank->enabled = false;
    if (!comes_later)
        failure = qp_perf_switch_groups(bank, on);
    if (failure == -EBADF && qp_perf_reopen(bank))
        failure = qp_perf_switch_groups(bank, on);
    if (!on && bank->pinned)
        qp_perf_reschedule(&bank->model);
    bank->enabled = on && !failure;
    if (!failure)
        return 0;
    quipu_fail(err, QUIPU_ESYSTEM, NULL,
               failure == -EBADF ? "the program has closed the counter's descriptor"
                                 : "the kernel would not start or stop the counter",
               "make the set again");
    err->os_error = -failure;
    return QUIPU_ESYSTEM;
}

static void release(struct qp_perf_bank *bank)
{
    if (bank->runs_freely && bank->owner == qp_perf_thread)
        free_runners--;
    if (bank->faults.page)
        qp_perf_descriptors_close(&bank->faults.descriptor, 1);
    if (bank->switches)
        qp_perf_descriptors_close(&bank->switch_event, 1);
    qp_perf_close_groups(bank);
    bank->host->release(bank->host, bank->reopening.attrs);
    bank->host->release(bank->host, bank);
}

/* A forked child has the descriptors, but not the mappings. */
void qp_perf_bank_abandon(void *self)
{
    qp_perf_leave_space(self, true);
    release(self);
}

void qp_perf_bank_close(void *self)
{
    struct qp_perf_bank *bank = self;
    struct quipu_error ignored;

    qp_perf_leave_space(bank, false);
    bank->reopening.barred = true;
    /* A child's copy of the descriptors would keep the counters busy, and their signals coming. */
    if (bank->enabled)
        qp_perf_bank_enable(bank, 0, &ignored);
    for (uint32_t member = 0; member < bank->members; member++)
        if (bank->pages[member])
            qp_perf_port_unmap(bank->pages[member],
                               (bank->switch_rings | bank->sample_rings) >> member & 1);
    if (bank->faults.page)
        qp_perf_port_unmap(bank->faults.page, 1);
    if (bank->switches)
        qp_perf_port_unmap(bank->switches, 0);
    release(bank);
}
