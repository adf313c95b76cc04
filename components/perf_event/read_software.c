/* A thread reads its own software events without a system call.
 *
 * Until the thread next leaves its CPU, which changes the lock on a mapped page, its clocks
 * grow with the monotonic clock and its switches and migrations stand still. Page faults show in
 * a ring. Whatever cannot be told that way is asked of the kernel, and becomes the new anchor. */
#include "components/perf_event/bank.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A record costs a fault about half of what the ring saves a read. So the ring is armed only once
 * reads have outweighed faults for a while, and then for only so many faults. */
#define FAULTS_PER_READ 2
#define CREDIT_TO_ARM 32
#define CREDIT_MAX 128
#define FAULTS_PER_ARMING 32

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void arm_if_worthwhile(struct qp_perf_fault_ring *ring)
{
    const uint64_t head = ring->page->data_head;

    if (head < ring->end || ring->credit < CREDIT_TO_ARM)
        return;
    if (qp_perf_descriptor_control(&ring->descriptor, PERF_EVENT_IOC_REFRESH, FAULTS_PER_ARMING) ==
        0)
        ring->end = head + FAULTS_PER_ARMING * QP_PERF_RECORD_SIZE;
    else
        ring->credit = 0;
}

static uint64_t most_faults(const struct qp_perf_bank *bank)
{
    uint64_t most = 0;

    for (uint32_t i = QUIPU_READING_COUNTS; i < bank->words; i++)
        if ((bank->anchor.words[i] & bank->faults.is_fault[i]) > most)
            most = bank->anchor.words[i];
    return most;
}

static uint32_t read_anchor_and_ring(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_fault_ring *ring = &bank->faults;
    const uint64_t old_faults = most_faults(bank), old_head = ring->head;
    uint64_t faults, recorded;
    uint32_t quality;

    ring->bearable = 0;
    if (bank->enabled)
        arm_if_worthwhile(ring);
    ring->head = ring->page->data_head;
    quality = qp_perf_read_anchor(bank, reading, now);

    faults = most_faults(bank) - old_faults;
    recorded = (ring->head - old_head) / QP_PERF_RECORD_SIZE;
    ring->credit += FAULTS_PER_READ * (ring->reads + 1);
    ring->credit -= smaller(ring->credit, faults > recorded ? faults : recorded);
    ring->credit = smaller(ring->credit, CREDIT_MAX);
    ring->reads = 0;

    /* A fault during the read may or may not be in the anchor. */
    QP_PERF_BARRIER();
    if (ring->page->data_head == ring->head && ring->head < ring->end)
        ring->bearable = ring->tells_counts ? (ring->end - ring->head) / QP_PERF_RECORD_SIZE : 1;
    return quality;
}

static uint32_t read_slowly(struct qp_perf_bank *bank, uint64_t *reading, uint64_t now)
{
    return qp_perf_replace_anchor(bank, reading, now,
                                  bank->faults.page ? read_anchor_and_ring : qp_perf_read_anchor);
}

static uint32_t read_software(void *self, uint64_t *reading, uint64_t now)
{
    struct qp_perf_bank *bank = self;
    struct qp_perf_anchor *anchor = &bank->anchor;
    struct qp_perf_fault_ring *ring = &bank->faults;
    uint64_t until, elapsed, faults = 0;
    uint32_t generation;

    if (!now && bank->counts_time)
        now = bank->host->now(bank->host);
    generation = anchor->generation & ~UINT32_C(1);
    QP_PERF_BARRIER();
    until = now ? now : anchor->carried_to;
    elapsed = until - anchor->at;
    if (ring->page) {
        faults = (ring->page->data_head - ring->head) / QP_PERF_RECORD_SIZE;
        if (faults >= ring->bearable)
            return read_slowly(bank, reading, now);
    }
    if (qp_perf_thread != bank->owner || elapsed >= anchor->horizon ||
        anchor->switch_page->lock != anchor->lock)
        return read_slowly(bank, reading, now);
    for (uint32_t i = 0, words = bank->words; i < words; i++)
        reading[i] =
            anchor->words[i] + (elapsed & anchor->is_time[i]) + (faults & ring->is_fault[i]);
    if (!qp_perf_carry(anchor, generation, until))
        return read_slowly(bank, reading, now);
    ring->reads++;
    return qp_perf_scaling(reading);
}

static bool open_ring(struct qp_perf_fault_ring *ring, int thread, uint32_t domain)
{
    struct perf_event_attr attr;

    memset(&attr, 0, sizeof attr);
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_period = 1;
    attr.disabled = 1;
    qp_perf_set_domain(&attr, domain);
    if (qp_perf_descriptor_open(&ring->descriptor, &attr, thread, -1, -1) != 0)
        return false;
    ring->page = qp_perf_port_map(ring->descriptor.fd, 1);
    if (!ring->page)
        qp_perf_descriptors_close(&ring->descriptor, 1);
    return ring->page;
}

static bool ring_records_a_fault(const struct qp_perf_fault_ring *ring)
{
    const size_t size = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *fresh =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t recorded = 0;

    if (fresh == MAP_FAILED)
        return false;
    /* Where all memory is locked, a new mapping is filled at once and does not fault. */
    munlock((void *)fresh, size);
    /* A first try may meet other faults too, such as one for a sanitizer's shadow of the page. */
    for (int tries = 0; tries < 3 && recorded != QP_PERF_RECORD_SIZE; tries++) {
        uint64_t head;

        madvise((void *)fresh, size, MADV_DONTNEED);
        head = ring->page->data_head;
        *fresh = 1;
        recorded = ring->page->data_head - head;
    }
    munmap((void *)fresh, size);
    return recorded == QP_PERF_RECORD_SIZE;
}

static bool lock_shows_a_sleep(qp_perf_page *page)
{
    const uint32_t lock = page->lock;

    for (long ns = 1000; page->lock == lock && ns <= 1000000; ns *= 10)
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, ns}, NULL);
    return page->lock != lock;
}

/* The kernel promises neither trick, so both are tried once before they are relied on. */
bool qp_perf_shortcut_works(struct qp_perf *perf)
{
    struct qp_perf_fault_ring ring;

    if (perf->software_shortcut == QP_PERF_UNTRIED && open_ring(&ring, 0, QUIPU_DOMAIN_USER)) {
        const bool works = qp_perf_port_control(ring.descriptor.fd, PERF_EVENT_IOC_REFRESH,
                                                FAULTS_PER_ARMING) == 0 &&
                           ring_records_a_fault(&ring) && lock_shows_a_sleep(ring.page);

        perf->software_shortcut = works ? QP_PERF_WORKS : QP_PERF_FAILS;
        qp_perf_port_unmap(ring.page, 1);
        qp_perf_descriptors_close(&ring.descriptor, 1);
    }
    return perf->software_shortcut == QP_PERF_WORKS;
}

static bool counts_faults(const struct perf_event_attr *attr)
{
    return attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
           attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

static uint32_t domain_of(const struct perf_event_attr *attr)
{
    return (attr->exclude_user ? 0 : QUIPU_DOMAIN_USER) |
           (attr->exclude_kernel ? 0 : QUIPU_DOMAIN_KERNEL);
}

/* Sorts the counters by what makes them grow, and gives the domain in which faults matter. False
 * when something else makes one grow. */
static bool sort_counters(struct qp_perf_bank *bank, const struct qp_perf_layout *layout,
                          uint32_t *fault_domain)
{
    bank->faults.tells_counts = true;
    for (uint32_t i = 0; i < layout->count; i++) {
        const struct perf_event_attr *attr = &layout->attrs[i];

        if (qp_perf_is_clock(attr)) {
            bank->anchor.is_time[QUIPU_READING_COUNTS + i] = UINT64_MAX;
            bank->counts_time = true;
        } else if (counts_faults(attr)) {
            bank->faults.is_fault[QUIPU_READING_COUNTS + i] = UINT64_MAX;
            if (attr->config != PERF_COUNT_SW_PAGE_FAULTS ||
                (*fault_domain && *fault_domain != domain_of(attr)))
                bank->faults.tells_counts = false;
            *fault_domain |= domain_of(attr);
        } else if (!attr->context_switch && !qp_perf_needs_kernel_mode(attr)) {
            return false;
        }
    }
    return true;
}

quipu_bank_reader *qp_perf_software_reader(struct qp_perf *perf, struct qp_perf_bank *bank,
                                           const struct qp_perf_layout *layout)
{
    uint64_t reading[QP_PERF_WORDS_MAX] = {0};
    uint32_t fault_domain = 0;

    if (!sort_counters(bank, layout, &fault_domain) || !qp_perf_shortcut_works(perf))
        return NULL;
    /* The kernel rewrites each mapped page at each switch, so one is all that there should be. */
    if (bank->switch_rings)
        bank->anchor.switch_page = bank->pages[__builtin_ctzll(bank->switch_rings)];
    else
        bank->anchor.switch_page = bank->pages[0] = qp_perf_port_map(bank->descriptors[0].fd, 0);
    if (!bank->anchor.switch_page)
        return NULL;
    if (fault_domain && !open_ring(&bank->faults, QP_PERF_CALLER, fault_domain))
        return NULL;
    read_software(bank, reading, 0); /* its code must not fault in during a measurement */
    return read_software;
}
