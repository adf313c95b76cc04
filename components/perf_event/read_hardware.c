/* A thread reads its own hardware counters from their registers, as linux/perf_event.h describes.
 *
 * The pages change only when the kernel moves the counters, so what they say is kept as a view. A
 * read that a context switch interrupts goes to the kernel and does not start over: under a
 * debugger every attempt would be interrupted. */
#include "components/perf_event/bank.h"
#include "components/perf_event/registers.h"

#define HOT static inline __attribute__((always_inline))
#define NO_LOCK UINT32_C(1)

/* The monotonic clock may be slewed, and the time-stamp counter is not. This bounds their drift. No
 * count rises by 2^32 in that time. */
#define CYCLE_HORIZON_NS UINT64_C(1000000)
#define MULTIPLIER_SHIFT 32

/* A barrier comes first. Through `volatile` the load would be an instruction of its own. */
HOT uint32_t lock_of(qp_perf_page *page)
{
    return ((const struct perf_event_mmap_page *)(uintptr_t)page)->lock;
}

/* The kernel starts a counter at a negative number, and the page's offset allows for that. Flipping
 * the top bit, and taking it from the offset, extends the sign. */
HOT uint64_t count_of(const struct qp_perf_register *from, uint64_t value, uint64_t top_bit)
{
    return (value ^ top_bit) + from->offset;
}

/* False when a page has changed since `version`, or a signal handler has replaced the view. */
HOT bool read_counts(const struct qp_perf_bank *bank, uint32_t version, uint32_t members,
                     bool within_horizon, uint64_t *counts)
{
    const struct qp_perf_view *const view = &bank->view;
    const uint64_t top_bit = view->top_bit;

    if (!QP_PERF_STALE_READ_IS_SAFE && view->registers->page->lock != view->lock)
        return false;
    qp_perf_fence();
#pragma GCC unroll 8
    for (uint32_t member = 0; member < members; member++) {
        const struct qp_perf_register *const from = &view->registers[member];
        const uint64_t value = qp_perf_read_register(from->counter, view->mask);

        counts[member] = within_horizon ? from->count + (uint32_t)((uint32_t)value - from->low)
                                        : count_of(from, value, top_bit);
    }
    qp_perf_fence();
    QP_PERF_BARRIER();
#pragma GCC unroll 8
    for (uint32_t member = 0; member < members; member++)
        version -= lock_of(view->registers[member].page);
    return version == bank->anchor.generation;
}

HOT uint32_t view_version(const struct qp_perf_bank *bank)
{
    const uint32_t version = bank->view.version;

    QP_PERF_BARRIER();
    return version;
}

/* If the turn ended between the look at the page and the read, the read would trap. */
static bool is_safe(qp_perf_page *page, uint32_t counter)
{
    return qp_perf_is_register(counter) &&
           !(QP_PERF_GRANT_IS_FOR_A_TURN && page->time_enabled != page->time_running);
}

/* It may be a little ahead of a clock that is being slowed. */
HOT uint64_t latest_told(const struct qp_perf_bank *bank)
{
    return bank->anchor.carried_to > bank->view.told ? bank->anchor.carried_to : bank->view.told;
}

static bool look_at_pages(struct qp_perf_bank *bank)
{
    struct qp_perf_view *view = &bank->view;
    qp_perf_page *leader = bank->pages[0];
    const uint32_t lock = leader->lock, width = leader->pmc_width;

    view->whole_owner = view->idle_owner = QP_PERF_NOBODY;
    view->lock = NO_LOCK;
    view->cycle_horizon = 0;
    view->guarded = false;
    view->told = latest_told(bank);
    QP_PERF_BARRIER();
    if (bank->reopening.times)
        return false;
    view->top_bit = UINT64_C(1) << ((width - 1) & 63);
    view->mask = 2 * view->top_bit - 1;
    view->version = bank->anchor.generation + 1;
    for (uint32_t member = 0; member < bank->members; member++) {
        qp_perf_page *page = bank->pages[member];
        const uint32_t own_lock = member ? page->lock : lock, counter = page->index - 1;
        const bool common =
            !bank->common_registers || qp_perf_is_among(counter, bank->common_registers);

        if (!is_safe(page, counter) || page->pmc_width != width ||
            (!common && !qp_perf_can_guard()))
            return false;
        view->guarded |= !common;
        view->version += own_lock;
        view->registers[member].counter = common ? counter : 0;
        view->registers[member].offset = (uint64_t)page->offset - view->top_bit;
    }
    view->time = leader->time_enabled;
    QP_PERF_BARRIER();
    view->lock = lock;
    if (view->time == leader->time_running && !bank->lost_ns && !view->guarded)
        view->whole_owner = bank->owner;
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
        leader->time_shift > MULTIPLIER_SHIFT || view->guarded || view->now < view->told ||
        !anchor_holds(bank, view->lock, view->now))
        return;
    view->cycles = qp_perf_cycles();
    view->multiplier = (uint64_t)leader->time_mult << (MULTIPLIER_SHIFT - leader->time_shift);
    view->enabled = bank->anchor.words[QUIPU_READING_ENABLED] + view->now - bank->anchor.at;
    view->running = bank->anchor.words[QUIPU_READING_RUNNING] + view->now - bank->anchor.at;
    for (uint32_t member = 0; member < bank->members; member++) {
        struct qp_perf_register *const to = &view->registers[member];
        const uint64_t value = qp_perf_read_register(to->counter, view->mask);

        to->low = (uint32_t)value;
        to->count = count_of(to, value, view->top_bit);
    }
    QP_PERF_BARRIER();
    view->cycle_horizon = (CYCLE_HORIZON_NS << MULTIPLIER_SHIFT) / view->multiplier;
}

/* A group that is off its registers stays so until the thread is switched, or its turn comes. */
static uint32_t renew_idle(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    uint32_t quality;
    bool idle = false;

    if (bank->switches) {
        bank->view.version =
            bank->anchor.generation + 1 + bank->switches->lock + bank->pages[0]->lock;
        idle = !bank->pages[0]->index;
    }
    quality = qp_perf_read_anchor(bank, reading, now);
    if (idle)
        bank->view.idle_owner = bank->owner;
    return quality;
}

/* Gives QUIPU_UNAVAILABLE alone when it has renewed the view, but has read nothing. */
static uint32_t renew(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    uint32_t quality = QUIPU_UNAVAILABLE;

    if (!look_at_pages(bank))
        return renew_idle(bank, reading, now);
    if (!now && bank->view.whole_owner != QP_PERF_NOBODY)
        return quality;
    if (!anchor_holds(bank, bank->view.lock, now ? now : bank->host->now(bank->host)))
        quality = qp_perf_read_anchor(bank, reading, now);
    set_clock(bank);
    return quality;
}

/* A register holds this thread's count only for this thread: another would read its own CPU's. */
HOT bool read_whole(const struct qp_perf_bank *bank, uint32_t members, uint64_t *reading)
{
    const uint32_t version = view_version(bank);

    if (qp_perf_thread != bank->view.whole_owner)
        return false;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = bank->view.time;
    return read_counts(bank, version, members, false, reading + QUIPU_READING_COUNTS);
}

/* A read of a register that the thread's next kind of core lacks would kill it. So the view does
 * not name such a one, and this takes it from the page. */
static bool read_guarded(const struct qp_perf_bank *bank, uint32_t version, uint64_t *counts)
{
    qp_perf_fence();
    for (uint32_t member = 0; member < bank->members; member++) {
        const struct qp_perf_register *const from = &bank->view.registers[member];
        const uint32_t lock = from->page->lock, counter = from->page->index - 1;
        uint64_t value;

        if (!qp_perf_is_register(counter) ||
            !qp_perf_read_guarded(from->page, lock, counter, &value))
            return false;
        counts[member] = count_of(from, value, bank->view.top_bit);
        version -= from->page->lock;
    }
    qp_perf_fence();
    return version == bank->anchor.generation;
}

static bool read_carried(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    struct qp_perf_anchor *anchor = &bank->anchor;
    const uint32_t version = view_version(bank);

    if (qp_perf_thread != bank->owner || bank->pages[0]->lock != bank->view.lock ||
        !anchor_holds(bank, bank->view.lock, now))
        return false;
    reading[QUIPU_READING_ENABLED] = anchor->words[QUIPU_READING_ENABLED] + now - anchor->at;
    reading[QUIPU_READING_RUNNING] = anchor->words[QUIPU_READING_RUNNING] + now - anchor->at;
    anchor->carried_to = now;
    if (bank->view.guarded)
        return read_guarded(bank, version, reading + QUIPU_READING_COUNTS);
    return read_counts(bank, version, bank->members, false, reading + QUIPU_READING_COUNTS);
}

/* With the time-stamp counter, a renewal lets the next reads be timed ones. */
static bool clock_is_due(const struct qp_perf_view *view, uint64_t now)
{
    return view->multiplier && !view->guarded &&
           (!view->cycle_horizon || (int64_t)(now - view->now) > (int64_t)CYCLE_HORIZON_NS / 2);
}

__attribute__((noinline)) static uint32_t read_slowly(struct qp_perf_bank *bank, uint64_t *reading,
                                                      uint64_t asked)
{
    const struct quipu_host *host = bank->host;
    uint32_t quality;
    uint64_t now;

    /* It waits for its turn, or this kernel keeps the registers to itself. */
    if (!bank->pages[0]->index && bank->view.lock == NO_LOCK && !bank->switches)
        return qp_perf_read_kernel(bank, reading, asked);
    now = asked || bank->view.whole_owner != QP_PERF_NOBODY ? asked : host->now(host);
    if (now && !(asked && clock_is_due(&bank->view, now)) && read_carried(bank, reading, now))
        return qp_perf_scaling(reading);
    quality = qp_perf_replace_anchor(bank, reading, asked, renew);
    if (quality != QUIPU_UNAVAILABLE)
        return quality;
    if (!asked && read_whole(bank, bank->members, reading))
        return QUIPU_EXACT;
    now = now ? now : host->now(host);
    return read_carried(bank, reading, now)
               ? qp_perf_scaling(reading)
               : qp_perf_replace_anchor(bank, reading, now, qp_perf_read_kernel);
}

HOT uint32_t read_members(void *self, uint32_t members, uint64_t *reading, uint64_t now)
{
    if (now)
        return read_slowly(self, reading, now);
    return read_whole(self, members, reading) ? QUIPU_EXACT : read_slowly(self, reading, 0);
}

HOT bool read_members_timed(struct qp_perf_bank *bank, uint32_t members, uint64_t *reading,
                            uint64_t *now)
{
    const struct qp_perf_view *view = &bank->view;
    const uint32_t version = view_version(bank);
    uint64_t time;

    if (qp_perf_thread == bank->owner &&
        (time = qp_perf_cycles() - view->cycles) < view->cycle_horizon) {
        time = time * view->multiplier >> MULTIPLIER_SHIFT;
        reading[QUIPU_READING_ENABLED] = view->enabled + time;
        reading[QUIPU_READING_RUNNING] = view->running + time;
        time += view->now;
        if (read_counts(bank, version, members, true, reading + QUIPU_READING_COUNTS)) {
            *now = bank->anchor.carried_to = time;
            return true;
        }
    }
    *now = latest_told(bank);
    return false;
}

/* A loop would be a third of a read. */
#define DEFINE_READERS(name, members)                                                              \
    static uint32_t read_##name(void *self, uint64_t *reading, uint64_t now)                       \
    {                                                                                              \
        return read_members(self, members, reading, now);                                          \
    }                                                                                              \
    static int read_##name##_timed(void *self, uint64_t *reading, uint64_t *now)                   \
    {                                                                                              \
        return QP_PERF_HAS_CYCLES && read_members_timed(self, members, reading, now);              \
    }
DEFINE_READERS(any, ((const struct qp_perf_bank *)self)->members)
DEFINE_READERS(1, 1)
DEFINE_READERS(2, 2)
DEFINE_READERS(3, 3)
DEFINE_READERS(4, 4)
DEFINE_READERS(5, 5)
DEFINE_READERS(6, 6)

static const struct {
    quipu_bank_reader *plain;
    quipu_timed_reader *timed;
} readers[] = {{read_any, read_any_timed}, {read_1, read_1_timed}, {read_2, read_2_timed},
               {read_3, read_3_timed},     {read_4, read_4_timed}, {read_5, read_5_timed},
               {read_6, read_6_timed}};

/* On a hybrid CPU, one group is of a kind of core that the thread is not on. */
static uint32_t read_perhaps_idle(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    const struct qp_perf_anchor *anchor = &bank->anchor;
    uint32_t version = view_version(bank);
    const uint64_t elapsed = now - anchor->at;
    size_t member = bank->members;

    if (qp_perf_thread != bank->view.idle_owner || elapsed >= anchor->horizon)
        return read_slowly(bank, reading, now);
    reading[QUIPU_READING_ENABLED] = anchor->words[QUIPU_READING_ENABLED] + elapsed;
    reading[QUIPU_READING_RUNNING] = anchor->words[QUIPU_READING_RUNNING];
    do
        reading[QUIPU_READING_COUNTS + member - 1] =
            anchor->words[QUIPU_READING_COUNTS + member - 1];
    while (--member);
    QP_PERF_BARRIER();
    version -= lock_of(bank->pages[0]) + lock_of(bank->switches);
    return version == anchor->generation ? QUIPU_SCALED : read_slowly(bank, reading, now);
}

/* The pages of a group on the other kind of core do not show that the thread was switched. */
static void watch_switches(struct qp_perf *perf, struct qp_perf_bank *bank)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};

    qp_perf_set_domain(&attr, QUIPU_DOMAIN_USER);
    if (!qp_perf_shortcut_works(perf) ||
        qp_perf_descriptor_open(&bank->switch_event, &attr, QP_PERF_CALLER, -1, -1) != 0)
        return;
    if (!(bank->switches = qp_perf_port_map(bank->switch_event.fd, 0)))
        qp_perf_descriptors_close(&bank->switch_event, 1);
}

quipu_bank_reader *qp_perf_hardware_reader(struct qp_perf *perf, struct qp_perf_bank *bank,
                                           const struct qp_perf_layout *layout,
                                           quipu_timed_reader **timed)
{
    const bool hybrid = qp_perf_count_kinds(perf) > 1;
    const size_t choice = bank->members < sizeof readers / sizeof *readers ? bank->members : 0;
    quipu_bank_reader *reader;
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
    bank->view.whole_owner = bank->view.idle_owner = QP_PERF_NOBODY;
    bank->view.lock = NO_LOCK;
    bank->anchor.switch_page = bank->pages[0];
    if (hybrid)
        watch_switches(perf, bank);
    reader = bank->switches ? read_perhaps_idle : readers[choice].plain;
    *timed = QP_PERF_HAS_CYCLES ? readers[choice].timed : NULL;
    reader(bank, reading, 0); /* its code must not fault in during a measurement */
    return reader;
}
