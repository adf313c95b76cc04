/* What a kernel would do for registers that have none: extends narrow counters to 64 bits, and
 * lets banks take turns. */
#include "framework/core/set.h"

#define TURN_NS UINT64_C(10000000)

static uint32_t read_extended(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_bank *bank = self;
    uint64_t *counts = reading + QUIPU_READING_COUNTS;
    /* A read that interrupts another leaves the books to that one. */
    const bool nested = bank->extending;
    uint64_t elapsed = 0;
    uint32_t quality = 0;

    bank->extending = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    if (bank->enabled) {
        quality = bank->driver.read(bank->driver.self, reading, now);
        if (now > bank->last_read_at && (QP_BARE_METAL || !(quality & QUIPU_UNAVAILABLE)))
            elapsed = now - bank->last_read_at;
    }
    for (uint32_t i = 0; i < bank->count; i++) {
        struct qp_counter *counter = (struct qp_counter *)bank->counters[i];
        const bool fresh = bank->enabled && !(quality & QUIPU_UNAVAILABLE);
        const uint64_t raw = fresh ? counts[i] : counter->last_raw;

        counts[i] = counter->total + ((raw - counter->last_raw) & counter->mask);
        if (!nested) {
            counter->total = counts[i];
            counter->last_raw = raw;
        }
    }
    if (bank->site->turn) {
        reading[QUIPU_READING_ENABLED] = QP_BARE_METAL ? now : now - bank->site->between_turns;
        reading[QUIPU_READING_RUNNING] = bank->running + elapsed;
    }
    if (bank->driver.max_interval_ns && elapsed > bank->driver.max_interval_ns)
        bank->late_reads++;
    if (!nested) {
        bank->running += elapsed;
        bank->last_read_at = now;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bank->extending = nested;
    return quality;
}

/* Its total starts at 0 and takes each change, so it is the level itself. */
static bool is_gauge(const struct qp_counter *counter)
{
    return counter->first_user->event.kind != QUIPU_COUNTER;
}

void qp_bank_choose_reader(struct qp_bank *bank)
{
    bool extended = bank->site->turn || bank->driver.max_interval_ns;

    for (uint32_t i = 0; i < bank->count; i++) {
        struct qp_counter *counter = (struct qp_counter *)bank->counters[i];
        const uint32_t width = counter->spec.width;
        const uint32_t spare =
            width > 0 && width < 64 && (QP_BARE_METAL || !is_gauge(counter)) ? 64 - width : 0;

        counter->mask = UINT64_MAX >> spare;
        extended |= spare > 0;
    }
    bank->read = bank->driver.read;
    bank->self = bank->driver.self;
    if (extended) {
        bank->read = read_extended;
        bank->self = bank;
    }
}

/* Brings an extended bank's totals up to date. */
static void catch_up(struct qp_bank *bank)
{
    if (bank->read == read_extended)
        read_extended(bank, bank->scratch, bank->host->now(bank->host));
}

/* The registers may have held anything, so their present values are where this turn begins. */
static void begin_turn(struct qp_bank *bank)
{
    bank->last_read_at = bank->host->now(bank->host);
    bank->driver.read(bank->driver.self, bank->scratch, bank->last_read_at);
    for (uint32_t i = 0; i < bank->count; i++) {
        struct qp_counter *counter = (struct qp_counter *)bank->counters[i];

        if (!is_gauge(counter))
            counter->last_raw = bank->scratch[QUIPU_READING_COUNTS + i];
    }
}

int qp_bank_enable(struct qp_bank *bank, bool on, struct quipu_error *err)
{
    int (*const enable)(void *, int, struct quipu_error *) = bank->site->entry->ops.enable;
    int rc;

    if (bank->enabled == on || (!QP_BARE_METAL && !bank->opened))
        return 0;
    if (!on) {
        catch_up(bank);
        bank->enabled = false;
    }
    if (enable && (rc = enable(bank->driver.self, on, err)))
        return qp_complete_error(err, rc);
    if (on && bank->read == read_extended)
        begin_turn(bank);
    bank->enabled = on;
    return 0;
}

static int pass_turn(struct qp_site *site)
{
    const struct qp_bank *const before = site->turn;
    struct quipu_error err;
    int rc;

    err.cause[0] = '\0';
    rc = qp_bank_enable(site->turn, false, &err);
    site->turn = site->turn->next_at_site ? site->turn->next_at_site : site->banks;
    rc = rc ? rc : qp_bank_enable(site->turn, true, &err);
    if (!QP_BARE_METAL && rc == 0)
        site->between_turns += site->turn->last_read_at - before->last_read_at;
    return rc;
}

int quipu_set_poll(struct quipu_set *set)
{
    int result = 0;

    if (!set)
        return QUIPU_EINVAL;
    qp_notice_child(set);
    for (struct qp_site *site = set->sites; site && set->running; site = site->next) {
        const int rc = site->turn ? pass_turn(site) : 0;

        result = result ? result : rc;
        for (struct qp_bank *bank = site->banks; bank && !site->turn; bank = bank->next_at_site)
            catch_up(bank);
    }
    if (set->attached)
        set->overflow->poll(set);
    return result;
}

uint64_t quipu_set_poll_interval(const struct quipu_set *set)
{
    uint64_t shortest = UINT64_MAX;

    for (const struct qp_bank *bank = set ? set->banks : NULL; bank; bank = bank->next_in_set) {
        if (bank->site->turn && TURN_NS < shortest)
            shortest = TURN_NS;
        if (bank->driver.max_interval_ns && bank->driver.max_interval_ns < shortest)
            shortest = bank->driver.max_interval_ns;
    }
    return shortest == UINT64_MAX ? 0 : shortest;
}
