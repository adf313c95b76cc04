/* Reading by system call: one read for each group. */
#include "components/perf_event/bank.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* The monotonic clock may be slewed, and the kernel's is not. This bounds how far they drift. */
#define HORIZON_NS 50000000

/* By more than this, two clocks of the kernel's do not differ. */
#define OFFLINE_LAG_NS 1000000
#define DRIFT_SHARE 512

#define CHILD_RETRIES 2000
#define CHILD_RETRY_NS 100000

struct group_reading {
    uint64_t members;
    uint64_t enabled;
    uint64_t running;
    struct {
        uint64_t count;
        uint64_t id;
    } member[QP_PERF_MEMBERS_MAX];
};

/* No call gives a perf event's counts and is harmless on any other file, so it takes two. */
__attribute__((always_inline)) static inline long
read_if_ours(const struct qp_perf_bank *bank, const struct qp_perf_descriptor *leader,
             struct group_reading *group, size_t size)
{
    if (!bank->trusts_descriptors && !qp_perf_descriptor_is_ours(leader))
        return -EBADF;
    return qp_perf_port_read(leader->fd, group, size);
}

/* While a thread that inherited the group exits, it has only some of the members. */
__attribute__((cold)) static long read_once_child_is_gone(const struct qp_perf_bank *bank,
                                                          const struct qp_perf_descriptor *leader,
                                                          struct group_reading *group, size_t size)
{
    long got = -ECHILD;

    for (int i = 0; got == -ECHILD && i < CHILD_RETRIES; i++) {
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, CHILD_RETRY_NS}, NULL);
        got = read_if_ours(bank, leader, group, size);
    }
    return got;
}

__attribute__((always_inline)) static inline bool
read_group(const struct qp_perf_bank *bank, const struct qp_perf_descriptor *leader,
           uint64_t *reading, bool adds)
{
    struct group_reading group;
    const size_t size =
        offsetof(struct group_reading, member) + bank->members * sizeof *group.member;
    long got = read_if_ours(bank, leader, &group, size);

    if (got == -ECHILD)
        got = read_once_child_is_gone(bank, leader, &group, size);
    if (got < 0 || (size_t)got != size || group.member[0].id != leader->id)
        return false;
    reading[QUIPU_READING_ENABLED] = group.enabled + (adds ? reading[QUIPU_READING_ENABLED] : 0);
    reading[QUIPU_READING_RUNNING] = group.running + (adds ? reading[QUIPU_READING_RUNNING] : 0);
    for (uint32_t i = bank->counter[0] == QP_PERF_NO_COUNTER; i < bank->members; i++) {
        uint64_t *count = reading + QUIPU_READING_COUNTS + bank->counter[i];

        *count = group.member[i].count + (adds ? *count : 0);
    }
    return true;
}

/* A switch leaves one record as the thread goes, and one as it comes back. */
static void count_switch_records(const struct qp_perf_bank *bank, uint64_t *reading)
{
    for (uint32_t i = 0; bank->switch_rings >> i; i++)
        if (bank->switch_rings >> i & 1)
            reading[QUIPU_READING_COUNTS + bank->counter[i]] =
                (bank->pages[i]->data_head / QP_PERF_RECORD_SIZE + 1) / 2;
}

/* The core takes differences before it looks at the quality. */
__attribute__((cold)) static uint32_t fail_reading(const struct qp_perf_bank *bank,
                                                   uint64_t *reading)
{
    memset(reading, 0, bank->words * sizeof *reading);
    return QP_PERF_READ_FAILED;
}

__attribute__((always_inline)) static inline uint32_t finish_reading(struct qp_perf_bank *bank,
                                                                     uint64_t *reading)
{
    struct qp_perf_reopening *reopening = &bank->reopening;

    reading[QUIPU_READING_ENABLED] += bank->lost_ns;
    if (!bank->owner)
        return qp_perf_scaling(reading);
    for (uint32_t i = 0; i < bank->words; i++)
        reopening->last[i] = reading[i] += reopening->origin[i];
    return qp_perf_scaling(reading) | reopening->times;
}

static uint64_t cpu_time(const struct qp_perf_bank *bank)
{
    const int saved = errno;
    struct timespec time = {0};

    clock_gettime(bank->cpu_clock, &time);
    errno = saved;
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A pinned group that a rival has pushed off cannot be read, and waits to be enabled again. Its
 * pages still have its counts, and the thread's CPU time tells how long it has missed. */
__attribute__((cold)) static uint32_t read_displaced(struct qp_perf_bank *bank, uint64_t *reading)
{
    uint64_t since;

    if (!bank->pinned)
        return fail_reading(bank, reading);
    for (uint32_t i = 0; i < bank->members; i++)
        if (!bank->pages[i])
            return fail_reading(bank, reading);
    since = cpu_time(bank) - bank->cpu_origin;
    reading[QUIPU_READING_ENABLED] = bank->pages[0]->time_enabled;
    reading[QUIPU_READING_RUNNING] = bank->pages[0]->time_running;
    for (uint32_t i = bank->counter[0] == QP_PERF_NO_COUNTER; i < bank->members; i++)
        reading[QUIPU_READING_COUNTS + bank->counter[i]] = (uint64_t)bank->pages[i]->offset;
    if (bank->enabled) {
        since -= reading[QUIPU_READING_ENABLED] + bank->reopening.origin[QUIPU_READING_ENABLED];
        bank->lost_ns = (int64_t)since > (int64_t)bank->lost_ns ? since : bank->lost_ns + 1;
        qp_perf_switch_groups(bank, true);
    }
    return finish_reading(bank, reading);
}

__attribute__((cold)) static uint32_t read_after_failure(struct qp_perf_bank *bank,
                                                         uint64_t *reading)
{
    if (qp_perf_has_its_descriptors(bank))
        return read_displaced(bank, reading);
    if (!qp_perf_reopen(bank) || qp_perf_switch_groups(bank, bank->enabled) != 0)
        return fail_reading(bank, reading) | QUIPU_CLOSED;
    if (bank->pinned)
        bank->cpu_origin = cpu_time(bank) - bank->reopening.origin[QUIPU_READING_ENABLED];
    return qp_perf_read_kernel(bank, reading, 0);
}

uint32_t qp_perf_read_kernel(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;

    (void)now;
    for (size_t i = 0; i < bank->groups; i++)
        if (!read_group(bank, bank->descriptors + i * bank->members, reading, i > 0))
            return read_after_failure(bank, reading);
    count_switch_records(bank, reading);
    return finish_reading(bank, reading);
}

void qp_perf_note_cpu_time(struct qp_perf_bank *bank)
{
    uint64_t reading[QP_PERF_WORDS_MAX];

    qp_perf_read_kernel(bank, reading, 0);
    bank->cpu_origin = cpu_time(bank) - reading[QUIPU_READING_ENABLED];
}

/* When a CPU goes offline, the kernel does not say what became of its events. It breaks groups up,
 * and only the last reading is left. It stops the other events for good, or moves those of a socket
 * to another CPU after a while; either way their time falls behind the clock. */
uint32_t qp_perf_read_whole_cpu(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    uint64_t *const last = bank->anchor.words;
    const uint64_t began = qp_perf_port_time(), passed = began - bank->last_read_at;
    const size_t size = bank->words * sizeof *reading;
    const uint32_t quality = qp_perf_read_kernel(bank, reading, now);
    uint64_t enabled, missed;

    if (quality & QUIPU_UNAVAILABLE) {
        if ((quality & QUIPU_CLOSED) || bank->members == 1)
            return quality;
        memcpy(reading, last, size);
        bank->went_offline = true;
    }
    enabled = reading[QUIPU_READING_ENABLED];
    missed = passed - (enabled - last[QUIPU_READING_ENABLED]);
    if (bank->last_read_at && !bank->went_offline &&
        (enabled == last[QUIPU_READING_ENABLED] ||
         (int64_t)missed > (int64_t)(OFFLINE_LAG_NS + passed / DRIFT_SHARE))) {
        if (qp_perf_read_kernel(bank, reading, now) & QUIPU_UNAVAILABLE)
            return QP_PERF_READ_FAILED;
        bank->went_offline = reading[QUIPU_READING_ENABLED] == enabled;
        missed = bank->went_offline ? 0 : missed;
        bank->lost_ns += missed;
        reading[QUIPU_READING_ENABLED] += missed;
    }
    memcpy(last, reading, size);
    bank->last_read_at = bank->enabled ? qp_perf_port_time() : 0;
    return qp_perf_scaling(reading) |
           (bank->went_offline ? QUIPU_PARTIAL | QUIPU_WENT_OFFLINE : 0U);
}

/* The group never takes turns, so when it was not running, the thread was on another CPU. */
uint32_t qp_perf_read_on_cpu(void *self, uint64_t *reading, uint64_t now)
{
    const uint32_t quality = qp_perf_read_kernel(self, reading, now);

    reading[QUIPU_READING_RUNNING] = reading[QUIPU_READING_ENABLED];
    return quality & ~(uint32_t)QUIPU_SCALED;
}

/* Keeps the times from falling behind those that were carried forward. */
static uint32_t read_onward(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    const uint32_t quality = qp_perf_read_kernel(bank, reading, now);

    if (quality & QUIPU_UNAVAILABLE)
        return quality;
    for (uint32_t i = 0; bank->anchor.carried_to > bank->anchor.at && i < bank->words; i++)
        if (reading[i] < qp_perf_time_shown(&bank->anchor, i))
            reading[i] = qp_perf_time_shown(&bank->anchor, i);
    return qp_perf_scaling(reading) | bank->reopening.times;
}

void qp_perf_drop_anchor(struct qp_perf_bank *bank)
{
    bank->anchor.horizon = bank->view.cycle_horizon = bank->last_read_at = 0;
    QP_PERF_BARRIER();
}

uint32_t qp_perf_read_anchor(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_anchor *anchor = &bank->anchor;
    uint32_t quality;

    qp_perf_drop_anchor(bank);
    anchor->lock = anchor->switch_page->lock;
    quality = read_onward(bank, reading, now);
    if (quality & QUIPU_UNAVAILABLE)
        return quality;
    /* Taken after the reading, so that a time carried forward is never ahead of the kernel's. */
    anchor->at = bank->host->now(bank->host);
    anchor->carried_to = anchor->at;
    QP_PERF_BARRIER();
    for (uint32_t i = 0; i < bank->words; i++)
        anchor->words[i] = reading[i];
    QP_PERF_BARRIER();
    anchor->horizon = bank->enabled && !bank->reopening.times ? HORIZON_NS : 0;
    return quality;
}

uint32_t qp_perf_replace_anchor(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now,
                                quipu_bank_reader *replace)
{
    uint32_t quality;

    if (qp_perf_thread != bank->owner || bank->anchor.generation & 1)
        return read_onward(bank, reading, now);
    bank->anchor.generation++;
    QP_PERF_BARRIER();
    quality = replace(bank, reading, now);
    QP_PERF_BARRIER();
    bank->anchor.generation++;
    return quality;
}
