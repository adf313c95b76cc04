/* A thread reads its own hardware counters from their registers, as linux/perf_event.h describes.
 *
 * The pages change only when the kernel moves the counters, so what they say is kept as a view. A
 * read that a context switch interrupts goes to the kernel and does not start over: under a
 * debugger every attempt would be interrupted. */
#include "components/perf_event/bank.h"
#include "components/perf_event/registers.h"

#define HOT static inline __attribute__((always_inline))
#define NO_LOCK UINT32_C(1)
#define UNROLLED 8

/* The monotonic clock may be slewed, and the time-stamp counter is not. This bounds their drift. */
#define CYCLE_HORIZON_NS UINT64_C(1000000)
#define MULTIPLIER_SHIFT 32

/* The kernel starts a counter at a negative number, and the page's offset allows for that. Flipping
 * the top bit, and taking it from the offset, extends the sign. */
HOT uint32_t read_count(const struct qp_perf_view *view, uint32_t member, uint64_t top_bit,
                        uint64_t *counts)
{
    const struct qp_perf_register *const from = &view->registers[member];

    counts[member] = (qp_perf_read_register(from->counter, view->mask) ^ top_bit) + from->offset;
    return from->page->lock;
}

/* False when a page has changed since `version`, or a signal handler has replaced the view. The
 * counters are read before any of that is looked at. */
HOT bool read_counts(const struct qp_perf_bank *bank, uint32_t version, bool alone,
                     uint64_t *counts)
{
    const struct qp_perf_view *const view = &bank->view;
    const uint64_t top_bit = view->top_bit;
    const uint32_t members = alone ? 1 : bank->members;
    uint32_t member = 0;

    qp_perf_fence();
#pragma GCC unroll 8
    for (; member < UNROLLED; member++) {
        version -= read_count(view, member, top_bit, counts);
        if (member + 1 == members)
            break;
    }
    for (; member >= UNROLLED && member < members; member++)
        version -= read_count(view, member, top_bit, counts);
    qp_perf_fence();
    QP_PERF_BARRIER();
    return version == bank->anchor.generation;
}

/* A register holds this thread's count only for this thread: another would read its own CPU's. */
HOT bool may_read(const struct qp_perf_bank *bank, uint32_t lock)
{
    return qp_perf_thread == bank->owner && bank->view.registers->page->lock == lock;
}

HOT uint32_t view_version(const struct qp_perf_bank *bank)
{
    const uint32_t version = bank->view.version;

    QP_PERF_BARRIER();
    return version;
}

/* If the turn ended between the look at the page and the read, the read would trap. So would one of
 * a register that the thread's next kind of core lacks. */
static bool is_safe(const struct qp_perf_bank *bank, qp_perf_page *page, uint32_t counter)
{
    return qp_perf_is_register(counter) &&
           !(QP_PERF_GRANT_IS_FOR_A_TURN && page->time_enabled != page->time_running) &&
           (!bank->common_registers || qp_perf_is_among(counter, bank->common_registers));
}

static bool look_at_pages(struct qp_perf_bank *bank)
{
    struct qp_perf_view *view = &bank->view;
    qp_perf_page *leader = bank->pages[0];
    const uint32_t lock = leader->lock, width = leader->pmc_width;

    view->lock = view->whole_lock = view->idle_lock = NO_LOCK;
    view->cycle_horizon = 0;
    QP_PERF_BARRIER();
    view->top_bit = UINT64_C(1) << ((width - 1) & 63);
    view->mask = 2 * view->top_bit - 1;
    view->version = bank->anchor.generation + 1;
    for (uint32_t member = 0; member < bank->members; member++) {
        qp_perf_page *page = bank->pages[member];

        view->version += member ? page->lock : lock;
        view->registers[member].counter = page->index - 1;
        view->registers[member].offset = (uint64_t)page->offset - view->top_bit;
        if (!is_safe(bank, page, view->registers[member].counter) || page->pmc_width != width)
            return false;
    }
    view->time = leader->time_enabled;
    QP_PERF_BARRIER();
    view->whole_lock = view->time == leader->time_running && !bank->lost_ns ? lock : NO_LOCK;
    view->lock = lock;
    return true;
}

/* The pages' times date from the last switch, so true ones are carried forward from the anchor. */
static bool anchor_holds(const struct qp_perf_bank *bank, uint32_t lock, uint64_t now)
{
    return bank->anchor.lock == lock && now - bank->anchor.at < bank->anchor.horizon;
}

static void set_clock(struct qp_perf_bank *bank)
{
    struct qp_perf_view *view = &bank->view;
    qp_perf_page *leader = bank->pages[0];

    view->now = bank->host->now(bank->host);
    if (!QP_PERF_HAS_CYCLES || !leader->cap_user_time || !leader->time_mult ||
        leader->time_shift > MULTIPLIER_SHIFT || !anchor_holds(bank, view->lock, view->now))
        return;
    view->cycles = qp_perf_cycles();
    view->multiplier = (uint64_t)leader->time_mult << (MULTIPLIER_SHIFT - leader->time_shift);
    view->enabled_lag = bank->anchor.at - bank->anchor.words[QUIPU_READING_ENABLED];
    view->running_lag = bank->anchor.at - bank->anchor.words[QUIPU_READING_RUNNING];
    QP_PERF_BARRIER();
    view->cycle_horizon = (CYCLE_HORIZON_NS << MULTIPLIER_SHIFT) / view->multiplier;
}

/* A group that is off its registers stays so until the thread is switched, or its turn comes. */
static uint32_t renew_idle(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    const uint32_t lock = bank->pages[0]->lock,
                   switches = bank->switches ? bank->switches->lock : 0;
    const bool idle = bank->switches && !bank->pages[0]->index;
    const uint32_t quality = qp_perf_read_anchor(bank, reading, now);

    bank->view.switch_lock = switches;
    QP_PERF_BARRIER();
    bank->view.idle_lock = idle ? lock : NO_LOCK;
    return quality;
}

/* Gives QUIPU_UNAVAILABLE alone when it has renewed the view, but has read nothing. */
static uint32_t renew(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    uint32_t quality = QUIPU_UNAVAILABLE;

    if (!look_at_pages(bank))
        return renew_idle(bank, reading, now);
    if (!now && bank->view.whole_lock != NO_LOCK)
        return quality;
    if (!anchor_holds(bank, bank->view.lock, now ? now : bank->host->now(bank->host)))
        quality = qp_perf_read_anchor(bank, reading, now);
    set_clock(bank);
    return quality;
}

HOT bool read_whole(const struct qp_perf_bank *bank, uint64_t *reading, bool alone)
{
    const uint32_t version = view_version(bank);

    if (!may_read(bank, bank->view.whole_lock))
        return false;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = bank->view.time;
    return read_counts(bank, version, alone, reading + QUIPU_READING_COUNTS);
}

static bool read_carried(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    struct qp_perf_anchor *anchor = &bank->anchor;
    const uint32_t version = view_version(bank);

    if (!may_read(bank, bank->view.lock) || !anchor_holds(bank, bank->view.lock, now))
        return false;
    reading[QUIPU_READING_ENABLED] = anchor->words[QUIPU_READING_ENABLED] + now - anchor->at;
    reading[QUIPU_READING_RUNNING] = anchor->words[QUIPU_READING_RUNNING] + now - anchor->at;
    anchor->carried_to = now;
    return read_counts(bank, version, false, reading + QUIPU_READING_COUNTS);
}

__attribute__((noinline)) static uint32_t read_slowly(struct qp_perf_bank *bank, uint64_t *reading,
                                                      uint64_t now)
{
    const bool asked_for_time = now;
    uint32_t quality;

    if (!now && bank->view.whole_lock == NO_LOCK)
        now = bank->host->now(bank->host);
    /* With the time-stamp counter, a renewal makes the next reads the shortest. */
    if (now &&
        !(asked_for_time && bank->view.multiplier &&
          (!bank->view.cycle_horizon || now - bank->view.now > CYCLE_HORIZON_NS / 2)) &&
        read_carried(bank, reading, now))
        return qp_perf_scaling(reading);
    quality = qp_perf_replace_anchor(bank, reading, asked_for_time ? now : 0, renew);
    if (quality != QUIPU_UNAVAILABLE)
        return quality;
    if (!asked_for_time && read_whole(bank, reading, false))
        return QUIPU_EXACT;
    return read_carried(bank, reading, now ? now : bank->host->now(bank->host))
               ? qp_perf_scaling(reading)
               : qp_perf_replace_anchor(bank, reading, now, qp_perf_read_kernel);
}

static uint32_t read_one(void *self, uint64_t *reading, uint64_t now)
{
    if (now)
        return read_slowly(self, reading, now);
    return read_whole(self, reading, true) ? QUIPU_EXACT : read_slowly(self, reading, 0);
}

static uint32_t read_several(void *self, uint64_t *reading, uint64_t now)
{
    if (now)
        return read_slowly(self, reading, now);
    return read_whole(self, reading, false) ? QUIPU_EXACT : read_slowly(self, reading, 0);
}

/* On a hybrid CPU, the group of the kind that the thread is not on. */
static uint32_t read_perhaps_idle(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_anchor *anchor = &bank->anchor;
    const uint32_t generation = anchor->generation & ~UINT32_C(1);
    uint64_t elapsed;

    QP_PERF_BARRIER();
    elapsed = now - anchor->at;
    if (elapsed >= anchor->horizon || !may_read(bank, bank->view.idle_lock) ||
        bank->switches->lock != bank->view.switch_lock)
        return read_several(bank, reading, now);
    reading[QUIPU_READING_ENABLED] = anchor->words[QUIPU_READING_ENABLED] + elapsed;
    for (size_t word = bank->words; --word > QUIPU_READING_ENABLED;)
        reading[word] = anchor->words[word];
    QP_PERF_BARRIER();
    return anchor->generation == generation ? QUIPU_SCALED : read_slowly(bank, reading, now);
}

static uint64_t read_timed(void *self, uint64_t *reading)
{
    struct qp_perf_bank *bank = self;
    const struct qp_perf_view *view = &bank->view;
    const uint32_t version = view_version(bank);
    uint64_t now;

    if (!may_read(bank, view->lock) ||
        (now = qp_perf_cycles() - view->cycles) >= view->cycle_horizon)
        return 0;
    now = view->now + (now * view->multiplier >> MULTIPLIER_SHIFT);
    reading[QUIPU_READING_ENABLED] = now - view->enabled_lag;
    reading[QUIPU_READING_RUNNING] = now - view->running_lag;
    bank->anchor.carried_to = now;
    return read_counts(bank, version, false, reading + QUIPU_READING_COUNTS) ? now : 0;
}

/* The pages of a group on the other kind of core do not show that the thread was switched. */
static void watch_switches(struct qp_perf *perf, struct qp_perf_bank *bank)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};

    qp_perf_set_domain(&attr, QUIPU_DOMAIN_USER);
    if (!qp_perf_shortcut_works(perf) ||
        qp_perf_descriptor_open(&bank->switch_event, &attr, 0, -1, -1) != 0)
        return;
    if (!(bank->switches = qp_perf_port_map(bank->switch_event.fd, 0)))
        qp_perf_descriptors_close(&bank->switch_event, 1);
}

quipu_bank_reader *qp_perf_hardware_reader(struct qp_perf *perf, struct qp_perf_bank *bank,
                                           const struct qp_perf_layout *layout,
                                           quipu_timed_reader **timed)
{
    const bool hybrid = qp_perf_count_kinds(perf) > 1;
    quipu_bank_reader *reader = bank->members == 1 ? read_one : read_several;
    uint64_t reading[QP_PERF_WORDS_MAX] = {0};

    if (!QP_PERF_HAS_REGISTERS || layout->top_down || bank->members > QP_PERF_REGISTERS_MAX ||
        (hybrid && !(bank->common_registers = qp_perf_common_registers())))
        return NULL;
    for (uint32_t i = 0; i < bank->members; i++) {
        if (qp_perf_grant_is_false(&layout->attrs[i]))
            return NULL;
        if (!bank->pages[i])
            bank->pages[i] = qp_perf_port_map(bank->descriptors[i].fd, 0);
        if (!bank->pages[i] || !(bank->pages[i]->cap_user_rdpmc || QP_PERF_GRANT_IS_FOR_A_TURN))
            return NULL;
        bank->view.registers[i].page = bank->pages[i];
    }
    bank->view.lock = bank->view.whole_lock = bank->view.idle_lock = NO_LOCK;
    bank->anchor.witness = bank->pages[0];
    if (hybrid)
        watch_switches(perf, bank);
    reader = bank->switches ? read_perhaps_idle : reader;
    *timed = QP_PERF_HAS_CYCLES ? read_timed : NULL;
    reader(bank, reading, 0); /* its code must not fault in during a measurement */
    return reader;
}
