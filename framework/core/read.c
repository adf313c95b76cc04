/* Starting, reading and stopping. Nothing here locks or allocates. */
#include "framework/core/set.h"

#if !QP_BARE_METAL
#define qp_set_read quipu_set_read
#endif

static void mark_changing(struct quipu_set *set, bool changing)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!QP_BARE_METAL)
        set->changing = changing;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Reads a bank that can tell the time too, and gives it. NULL when none can just now: the time is
 * then the clock's. */
static const struct qp_bank *read_timekeeper(struct quipu_set *set, uint64_t *snapshot)
{
    struct qp_bank *const first = set->timekeeper, *bank = first;
    uint64_t told = 0;

    do {
        snapshot[0] = snapshot[bank->word] = 0;
        if (bank->driver.read_timed &&
            bank->driver.read_timed(bank->self, snapshot + bank->word + 1, snapshot)) {
            if (bank != first) {
                set->paired = set->paired ? bank : NULL;
                set->likely_word = set->twins ? bank->word : 0;
                set->timekeeper = bank;
            }
            return bank;
        }
        told = snapshot[0] > told ? snapshot[0] : told;
        bank = bank->next_in_set ? bank->next_in_set : set->banks;
    } while (bank != first);
    snapshot[0] = first->host->now(first->host);
    snapshot[0] = snapshot[0] > told ? snapshot[0] : told;
    return NULL;
}

/* A CPU that was offline when the set was made is not counted. */
__attribute__((noinline)) static void flag_new_cpus(struct quipu_set *set, uint64_t *snapshot)
{
    if (!set->gaps && set->context->platform->count_cpus(set->context) > set->cpu_count)
        set->gaps = QUIPU_PARTIAL;
    for (const struct qp_bank *bank = set->banks; bank; bank = bank->next_in_set)
        if (!(bank->counters[0]->flags & QUIPU_COUNTER_SHARED))
            snapshot[bank->word] |= set->gaps;
}

void qp_set_capture(struct quipu_set *set, uint64_t *snapshot)
{
    const struct qp_bank *done = NULL;
    uint64_t now;

    if (!QP_BARE_METAL && set->timekeeper)
        done = read_timekeeper(set, snapshot);
    else
        snapshot[0] = set->context->host.now(&set->context->host);
    now = snapshot[0];
    for (const struct qp_bank *bank = set->banks; bank; bank = bank->next_in_set)
        if (bank != done) {
            const uint32_t quality = bank->read(bank->self, snapshot + bank->word + 1, now);

            snapshot[bank->word] = (uint64_t)bank->late_reads << QP_LATE_READS_SHIFT | quality;
        }
    if (!QP_BARE_METAL && set->cpu_count)
        flag_new_cpus(set, snapshot);
}

__attribute__((always_inline)) static inline void capture(struct quipu_set *set, uint64_t *snapshot)
{
    if (QP_BARE_METAL ||
        !(set->flat && set->timekeeper
              ? qp_capture_flat(set->timekeeper->driver.read_timed, set->timekeeper->self, snapshot)
              : qp_capture_pair(set->is_pair ? set->timekeeper : NULL, snapshot)))
        qp_set_capture(set, snapshot);
}

int quipu_set_snapshot(struct quipu_set *set, uint64_t *snapshot)
{
    if (!set || !snapshot)
        return QUIPU_EINVAL;
    qp_notice_child(set);
    if (!set->running && !set->abandoned)
        return QUIPU_ESTATE;
    capture(set, snapshot);
    return 0;
}

__attribute__((always_inline)) static inline struct quipu_value
value_of(const struct quipu_set *set, const struct qp_value *from, const uint64_t *now)
{
    struct quipu_tally tally;

    qp_value_delta(from, set->base, now, &tally);
    if (!set->started && from->info.kind == QUIPU_GAUGE)
        tally.quality |= QUIPU_UNAVAILABLE | QUIPU_NEVER_RAN;
    if (!QP_BARE_METAL && set->changing)
        tally.quality |= QUIPU_UNAVAILABLE | QUIPU_READ_FAILED;
    return quipu_tally_value(&tally);
}

#if !QP_BARE_METAL
struct quipu_value qp_set_value(const struct quipu_set *set, size_t index, const uint64_t *now)
{
    return value_of(set, &set->values[index], now);
}
#endif

__attribute__((noinline)) int qp_set_give_values(const struct quipu_set *set, const uint64_t *now,
                                                 struct quipu_value *values)
{
    const size_t whole = QP_BARE_METAL || set->changing ? 0 : qp_whole_bank(set, set->base, now);
    const struct qp_value *from = set->values;

    for (size_t i = 0, word = whole + QP_BANK_HEADER_WORDS; whole && i < set->value_count; i++) {
        values[i] = set->flat_base[i];
        values[i].count = now[word + i] - set->base[word + i];
    }
    for (size_t left = whole ? 0 : set->value_count; left > 0; left--, from++, values++) {
        const struct quipu_value value = value_of(set, from, now);

        /* Member by member, as in qp_flat_value. */
        values->count = value.count;
        values->quality = value.quality;
        values->coverage = value.coverage;
    }
    if (!QP_BARE_METAL && !whole && set->bounds_parts)
        qp_parts_bound_values(set, values - set->value_count);
    return 0;
}

const uint64_t *qp_set_latest(struct quipu_set *set, uint64_t on_stack[QP_STACK_WORDS])
{
    uint64_t *snapshot = set->words <= QP_STACK_WORDS ? on_stack : set->last;

    qp_notice_child(set);
    if (!set->running && !set->abandoned)
        return set->last;
    capture(set, snapshot);
    return snapshot;
}

__attribute__((noinline)) static int read_in_full(struct quipu_set *set, struct quipu_value *values)
{
    uint64_t on_stack[QP_STACK_WORDS];

    if (!set || !values)
        return QUIPU_EINVAL;
    if (qp_set_only_plans(set))
        return QUIPU_ESTATE;
    return qp_set_give_values(set, qp_set_latest(set, on_stack), values);
}

/* Apart, and given the counts, so that the flat read keeps no register for the snapshot's start. */
#if !QP_BARE_METAL
__attribute__((noinline))
#endif
static int
give_flagged_values(const struct quipu_set *set, uint32_t quality, uint64_t *counts,
                    struct quipu_value *values)
{
    uint64_t *const now = counts - QP_FLAT_COUNTS;

    if (!QP_BARE_METAL)
        now[0] = 0; /* nobody has read the clock */
    now[QP_FIRST_BANK_WORD] = quality;
    return qp_set_give_values(set, now, values);
}

QP_UNPROTECTED int qp_set_read(struct quipu_set *set, struct quipu_value *values)
{
    uint64_t now[QP_STACK_WORDS];
    const uint64_t *count = now + QP_FLAT_COUNTS, *origin;
    const struct quipu_value *base, *end;
    uint32_t quality;

    if (__builtin_expect(!set || !values || !set->flat_read || qp_in_unseen_child(), 0))
        return read_in_full(set, values);
    quality = set->flat_read(set->flat_self, now + QP_FIRST_BANK_WORD + 1, 0);
    if (__builtin_expect(quality != 0, 0))
        return give_flagged_values(set, quality, now + QP_FLAT_COUNTS, values);
    base = set->flat_base;
    end = set->flat_end;
    origin = set->base + QP_FLAT_COUNTS;
    do
        if (QP_BARE_METAL) {
            qp_flat_value(base, *count++, values++);
        } else {
            *values = *base;
            values++->count = *count++ - *origin++;
        }
    while (++base != end);
    return 0;
}

static inline void copy_base(struct quipu_set *set)
{
    const uint64_t *count = set->base + QP_FLAT_COUNTS;
    const struct qp_value *value = set->values;

    for (struct quipu_value *base = set->flat_base; base != set->flat_end; base++, value++)
        *base = (struct quipu_value){*count++, value->info.quality, QUIPU_FULL_COVERAGE};
}

/* Makes `base` ready for the flat read, unless the bank had something to say about it. */
static inline void flatten_base(struct quipu_set *set)
{
    if (!set->flat || !set->running || set->base[QP_FIRST_BANK_WORD] != 0) {
        qp_set_unflatten(set);
        if (!QP_BARE_METAL && set->running && set->is_pair)
            set->paired = set->timekeeper;
        return;
    }
    if (QP_BARE_METAL)
        copy_base(set);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a flat set has a bank */
    set->flat_self = set->banks->self;
    if (!QP_BARE_METAL)
        set->flat_read_timed = set->banks->driver.read_timed;
    set->flat_read = set->banks->read;
    if (QP_BARE_METAL && set->value_count == 1) {
        set->lone_base = set->flat_base[0];
        set->lone_read = set->flat_read;
    }
}

static inline bool had_no_rival(const struct quipu_set *set, const struct qp_bank *bank,
                                const uint64_t *now)
{
    return qp_ran_throughout(bank->word, set->base, now) ||
           (set->twins && bank->other && qp_ran_throughout(bank->other->word, set->base, now));
}

__attribute__((always_inline)) static inline void rebase(struct quipu_set *set, const uint64_t *now)
{
    for (const struct qp_bank *bank = set->banks; !QP_BARE_METAL && bank; bank = bank->next_in_set)
        set->took_turns |= bank->driver.park && !had_no_rival(set, bank, now);
    for (size_t i = 0; i < set->words; i++)
        set->base[i] = now[i];
    flatten_base(set);
}

#if !QP_BARE_METAL
void qp_set_rebase(struct quipu_set *set, const uint64_t *now)
{
    rebase(set, now);
}
#endif

static int restart(struct quipu_set *set, struct quipu_value *values)
{
    uint64_t on_stack[QP_STACK_WORDS];
    const uint64_t *now;

    if (!set)
        return QUIPU_EINVAL;
    if (qp_set_only_plans(set))
        return QUIPU_ESTATE;
    now = qp_set_latest(set, on_stack);
    if (values)
        qp_set_give_values(set, now, values);
    rebase(set, now);
    return 0;
}

int quipu_set_lap(struct quipu_set *set, struct quipu_value *values)
{
    return values ? restart(set, values) : QUIPU_EINVAL;
}

int quipu_set_reset(struct quipu_set *set)
{
    return restart(set, NULL);
}

/* A bank that has had its registers to itself is in nobody's way, and the next start then needs no
 * system call. */
static bool park(struct quipu_set *set, struct qp_bank *bank)
{
    if (QP_BARE_METAL || !bank->driver.park || !bank->enabled || set->attached || set->took_turns ||
        !had_no_rival(set, bank, set->last) || !bank->driver.park(bank->driver.self))
        return false;
    bank->enabled = false;
    return true;
}

static bool unpark(struct qp_bank *bank)
{
    return !QP_BARE_METAL && bank->driver.park && (bank->enabled = bank->driver.unpark(bank->self));
}

/* Goes on after a failure, and returns the first. */
static inline int disable_banks(struct quipu_set *set, struct quipu_error *err)
{
    int result = 0;

    for (struct qp_bank *bank = set->banks; bank; bank = bank->next_in_set)
        if ((!(bank->driver.flags & QUIPU_BANK_FREE_RUNNING) || set->attached ||
             bank->site->turn) &&
            !park(set, bank)) {
            const int rc = qp_bank_enable(bank, false, err);

            result = result ? result : rc;
        }
    return result;
}

static int refuse_state(const struct quipu_set *set, const char *cause, struct quipu_error *err)
{
    if (!set)
        return qp_fail(err, QUIPU_EINVAL, NULL, "the set is NULL", NULL);
    if (set->abandoned)
        return qp_fail(err, QUIPU_ESTATE, NULL, "the set has lost its counters, as after fork",
                       "make a new one");
    return qp_fail(err, QUIPU_ESTATE, NULL, qp_set_only_plans(set) ? "the set is a plan" : cause,
                   NULL);
}

int quipu_set_start(struct quipu_set *set, struct quipu_error *err)
{
    struct quipu_error ignored;
    int rc = 0;

    qp_notice_child(set);
    if (!set || set->running || set->abandoned || qp_set_only_plans(set))
        return refuse_state(set, "the set is running already", err);
    err = err ? err : &ignored;
    qp_clear_error(err);
    for (struct qp_bank *bank = set->banks; bank && rc == 0; bank = bank->next_in_set)
        if (!unpark(bank) && (!bank->site->turn || bank->site->turn == bank))
            rc = qp_bank_enable(bank, true, err);
    if (rc == 0 && set->attached)
        rc = set->overflow->start(set, err);
    if (rc) {
        disable_banks(set, &ignored);
        return rc;
    }
    mark_changing(set, true);
    capture(set, set->base);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!QP_BARE_METAL)
        set->took_turns = false;
    set->running = set->started = true;
    mark_changing(set, false);
    flatten_base(set);
    if (!QP_BARE_METAL && set->attached)
        set->overflow->let_go(set);
    return 0;
}

int quipu_set_stop(struct quipu_set *set, struct quipu_value *values, struct quipu_error *err)
{
    struct quipu_error ignored;

    qp_notice_child(set);
    if (!set || !set->running)
        return refuse_state(set, "the set is not running", err);
    err = err ? err : &ignored;
    if (!QP_BARE_METAL && set->attached) {
        set->overflow->settle(set);
        if (!set->running) /* its handler has stopped it */
            return values ? qp_set_give_values(set, set->last, values) : 0;
    }
    qp_set_unflatten(set);
    mark_changing(set, true);
    set->running = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    capture(set, set->last);
    mark_changing(set, false);
    if (set->attached)
        set->overflow->stop(set);
    if (values)
        qp_set_give_values(set, set->last, values);
    qp_clear_error(err);
    return disable_banks(set, err);
}
