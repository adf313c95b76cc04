/* Overflow signals. A thread's own hardware counters stand still while its handler runs. That keeps
 * the handler out of the counts, and starts a counter again that the kernel has throttled. */
#include "components/perf_event/bank.h"

#include <signal.h>
#include <sys/resource.h>

/* The kernel kills a process whose queue of signals is full, so each member gets a part of it. */
#define QUEUE_PARTS 16
#define CREDIT_MAX (1 << 20)

/* After so many, the period is taken to be shorter than the way into and out of the handler. */
#define OVERRUNS_MAX 4

/* A signal takes no longer, but for rare delays, which stay below this share of the time. */
#define DELIVERY_NS 25000
#define STALL_SHARE 256

struct news {
    uint64_t overflows;
    uint64_t throttled_at, unthrottled_at; /* the first time; 0: never */
};

static bool samples(const struct qp_perf_bank *bank, uint32_t member)
{
    return bank->sample_rings >> member & 1;
}

/* The ring may have overwritten itself, so its words are searched and not walked. */
static struct news read_ring(const struct qp_perf_bank *bank, uint32_t member, uint64_t head)
{
    qp_perf_page *page = bank->pages[member];
    const volatile char *ring = (const volatile char *)page + page->data_offset;
    const uint64_t tail = bank->interrupts.members[member].head, size = page->data_size;
    const uint64_t from = head - tail > size ? head - size : tail;
    struct news news = {.overflows = (from - tail) / QP_PERF_RECORD_SIZE};

    for (uint64_t at = from; at < head; at += QP_PERF_RECORD_SIZE) {
        const volatile struct perf_event_header *header = (const volatile void *)(ring + at % size);
        const volatile uint64_t *word =
            (const volatile void *)(ring + (at + sizeof *header) % size);

        news.overflows += header->type == PERF_RECORD_SAMPLE && header->size == sizeof *header;
        if (header->size != sizeof *header + 3 * sizeof *word)
            continue;
        if (header->type == PERF_RECORD_THROTTLE && !news.throttled_at)
            news.throttled_at = *word;
        if (header->type == PERF_RECORD_UNTHROTTLE && news.throttled_at && !news.unthrottled_at)
            news.unthrottled_at = *word;
    }
    return news;
}

/* How long a throttled member has stood still. One that the kernel has just restarted, as it does
 * when the thread gets its CPU back, has only waited with the thread. */
static uint64_t stall_of(const struct qp_perf_bank *bank, struct news news)
{
    const uint64_t now = news.throttled_at ? bank->host->now(bank->host) : 0;

    if (now - news.throttled_at < DELIVERY_NS ||
        (news.overflows <= 1 && now - news.unthrottled_at < DELIVERY_NS))
        return 0;
    return now - news.throttled_at;
}

static bool is_spent(const struct qp_perf_interrupts *all, uint32_t member, struct news news)
{
    return all->members[member].spent + news.overflows >= all->credit;
}

/* A handler that has left by longjmp never resumes the counters. */
static bool handler_has_left(const struct qp_perf_bank *bank)
{
    const struct qp_perf_interrupts *all = &bank->interrupts;
    sigset_t blocked;

    return all->handler_frame && qp_perf_thread == bank->owner &&
           ((uintptr_t)__builtin_frame_address(0) > all->handler_frame ||
            (pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
             !sigismember(&blocked, all->signal)));
}

static uint32_t read_guarded(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_interrupts *all = &bank->interrupts;
    uint64_t stalled = all->stalled_ns;
    uint32_t quality;
    bool lost;

    if (handler_has_left(bank)) {
        all->handler_frame = all->suspensions = 0;
        all->lost = true;
        qp_perf_descriptor_control(bank->descriptors, PERF_EVENT_IOC_ENABLE, 0);
    }
    quality = all->read(bank, reading, now);
    lost = all->lost;
    for (uint32_t member = 0; !lost && bank->sample_rings >> member; member++)
        if (samples(bank, member)) {
            const struct news news = read_ring(bank, member, bank->pages[member]->data_head);

            lost = bank->enabled && is_spent(all, member, news);
            stalled += stall_of(bank, news);
        }
    lost |= stalled > (reading[QUIPU_READING_ENABLED] - all->enabled_at) / STALL_SHARE;
    return quality | (lost ? QUIPU_PARTIAL | QUIPU_THROTTLED : 0U);
}

static void suspend(void *self)
{
    struct qp_perf_bank *bank = self;

    qp_perf_port_control(bank->descriptors->fd, PERF_EVENT_IOC_DISABLE, 0);
    bank->interrupts.suspensions++;
}

static void resume(void *self)
{
    struct qp_perf_bank *bank = self;

    bank->interrupts.handler_frame = 0;
    if (bank->interrupts.suspensions && --bank->interrupts.suspensions == 0)
        qp_perf_port_control(bank->descriptors->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Only while the group is off, which a refresh of its leader would end. */
static uint64_t take_news(struct qp_perf_bank *bank, uint32_t member, bool slow_down)
{
    struct qp_perf_interrupts *all = &bank->interrupts;
    const uint64_t head = bank->pages[member]->data_head;
    const struct news news = read_ring(bank, member, head);
    const uint64_t spent = all->members[member].spent + news.overflows;

    all->lost |= news.overflows > 1 && is_spent(all, member, news);
    all->stalled_ns += stall_of(bank, news);
    all->members[member].head = head;
    all->members[member].spent = spent < all->credit ? (uint32_t)spent : all->credit;
    if (slow_down && news.overflows) {
        all->members[member].period *= 2;
        qp_perf_descriptor_control(bank->descriptors + member, PERF_EVENT_IOC_PERIOD,
                                   (uintptr_t)&all->members[member].period);
    }
    if (spent > all->credit / 2) {
        qp_perf_descriptor_control(bank->descriptors + member, PERF_EVENT_IOC_REFRESH,
                                   all->members[member].spent);
        qp_perf_descriptor_control(bank->descriptors, PERF_EVENT_IOC_DISABLE, 0);
        all->members[member].spent = 0;
    }
    return news.overflows;
}

static bool is_pending(int signal)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

void qp_perf_acknowledge(void *self)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_interrupts *all = &bank->interrupts;
    uint64_t overflows = 0;

    if (!all->suspensions)
        return;
    all->handler_frame = (uintptr_t)__builtin_frame_address(0);
    for (uint32_t member = 0; bank->sample_rings >> member; member++)
        if (samples(bank, member))
            overflows += take_news(bank, member, all->overruns == OVERRUNS_MAX);
    all->overruns = overflows > !all->overruns && is_pending(all->signal)
                        ? all->overruns % OVERRUNS_MAX + 1
                        : 0;
}

/* A refresh lets the group run for a moment, and no handler is ready to suspend it yet. */
void qp_perf_restart_interrupts(struct qp_perf_bank *bank)
{
    struct qp_perf_interrupts *all = &bank->interrupts;
    sigset_t own, before;

    if (!bank->sample_rings)
        return;
    sigemptyset(&own);
    sigaddset(&own, all->signal);
    pthread_sigmask(SIG_BLOCK, &own, &before);
    for (uint32_t member = 0; bank->sample_rings >> member; member++)
        if (samples(bank, member)) {
            take_news(bank, member, false);
            all->enabled_at = bank->pages[member]->time_enabled;
        }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    all->overruns = 0;
    all->stalled_ns = 0;
    all->lost = false;
}

static bool map_ring(struct qp_perf_bank *bank, uint32_t member, uint64_t period)
{
    struct rlimit queue = {0, 0};
    const rlim_t part = getrlimit(RLIMIT_SIGPENDING, &queue) ? 0 : queue.rlim_cur / QUEUE_PARTS;

    if (member >= QP_PERF_REGISTERS_MAX ||
        !(bank->pages[member] = qp_perf_port_map(bank->descriptors[member].fd, 1)))
        return false;
    bank->sample_rings |= UINT64_C(1) << member;
    bank->interrupts.credit = part < 2 ? 2 : part > CREDIT_MAX ? CREDIT_MAX : (uint32_t)part;
    bank->interrupts.members[member].period = period;
    bank->interrupts.members[member].spent = bank->interrupts.credit; /* until the first enable */
    return true;
}

/* Either every period interrupts, or none does and the framework uses a timer. */
int qp_perf_arrange_interrupts(struct qp_perf_bank *bank, struct quipu_request *request,
                               const struct qp_perf_layout *layout, struct quipu_bank *opened,
                               struct quipu_error *err)
{
    bool any = false, all = true;

    for (uint32_t member = 0; member < bank->members; member++) {
        const uint64_t period = layout->attrs[member].sample_period;
        const uint32_t counter = qp_perf_counter_of(layout, member);
        bool works = !period || !layout->core || map_ring(bank, member, period);

        for (size_t group = 0; period && works && group < bank->groups; group++)
            works = qp_perf_port_notify(bank->descriptors[group * bank->members + member].fd,
                                        request->signal) == 0;
        if (!works) {
            request->culprit = counter;
            return quipu_fail(err, QUIPU_ESYSTEM, NULL, "its overflow cannot be signalled", NULL);
        }
        any |= period != 0;
        all &= layout->counter[member] == QP_PERF_NO_COUNTER ||
               request->counters[counter]->period == period;
    }
    bank->interrupts.signal = request->signal;
    if (any && all)
        opened->flags |= QUIPU_BANK_INTERRUPTS;
    return 0;
}

void qp_perf_guard_counts(struct qp_perf_bank *bank, struct quipu_bank *opened)
{
    bank->interrupts.read = opened->read;
    opened->read = read_guarded;
    opened->read_timed = NULL;
    opened->suspend = suspend;
    opened->resume = resume;
}
